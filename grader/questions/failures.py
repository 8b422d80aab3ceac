"""Watches the values in a test's assertions, and says why it failed. Of a hidden test it tells no source or value."""

import ast
import builtins
import copy
import inspect
import itertools
import reprlib
import traceback
from collections.abc import Collection, Iterator
from types import CodeType
from typing import Any

import numpy as np

from grader.model.cases import Case
from grader.model.protocol import CaseResult
from grader.wording import code, in_plain_words, listed

RAISED_BY = "_grader_raised_by"  # On an exception from the student's kernel: their line, if it is known.
_SEE = "__grader_see__"
_MOST_VALUES = 5
_BRIEF = 60  # characters. A longer value is left out if one that was made from it is shown.
_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_WORTH_SHOWING = (ast.Name, ast.Call, ast.Attribute, ast.Subscript, ast.BinOp, ast.ListComp, ast.DictComp, ast.Tuple)
_numbers = itertools.count(1)
_brief = reprlib.Repr()
vars(_brief).update(maxlist=12, maxtuple=12, maxset=12, maxdict=8, maxstring=160, maxother=200, maxlong=60)


class Witness(ast.NodeTransformer):
    def __init__(self, case: Case, source: str, theirs: Collection[str]) -> None:
        self.case = case
        self.source = source
        self.file = f"<test {next(_numbers)}>"
        self.theirs = set(theirs)
        self.is_hidden = False  # From the first hidden line on, since later ones may use its values.
        self.line = 0
        self.statements: list[ast.stmt] = []
        self.watched: list[ast.expr] = []
        self.values: dict[int, Any] = {}
        vars(builtins)[_SEE] = self._see

    def enter(self, statement: ast.stmt) -> bool:
        """Whether this statement is hidden."""
        self.line = statement.lineno
        nodes = list(ast.walk(statement))
        self.statements += [each for each in nodes if isinstance(each, ast.stmt)]
        self.theirs -= {each.id for each in nodes if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load)}
        self.theirs -= {each.arg for each in nodes if isinstance(each, ast.arg)}
        self.is_hidden |= any(number <= (statement.end_lineno or 0) for number in self.case.hidden)
        return self.is_hidden

    def compiled(self, statement: ast.stmt) -> CodeType:
        """For `eval`, which then gives an expression's value."""
        changed = ast.fix_missing_locations(self.visit(_with_types_equal(copy.deepcopy(statement))))
        if isinstance(changed, ast.Expr):
            return compile(ast.Expression(changed.value), self.file, "eval")
        return compile(ast.Module([changed], []), self.file, "exec")

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.test = self._watching(node.test)
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        node.value = self._watching(node.value)
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        node.test = self._watching(node.test)
        node.body, node.orelse = [*map(self.visit, node.body)], [*map(self.visit, node.orelse)]
        return node

    def _watching(self, node: Any, is_callee: bool = False) -> Any:
        original, number = copy.deepcopy(node), len(self.watched)
        is_shown = isinstance(node, _WORTH_SHOWING) and not is_callee and any(_names(node))
        self.watched += [original] if is_shown else []
        for field, child in () if isinstance(node, (*_SCOPES, ast.NamedExpr, ast.JoinedStr)) else ast.iter_fields(node):
            if isinstance(child, ast.expr | ast.keyword):
                setattr(node, field, self._watching(child, field == "func"))
            elif isinstance(child, list):
                child[:] = [
                    self._watching(each) if isinstance(each, ast.expr | ast.keyword) else each for each in child
                ]
        if not is_shown or (isinstance(node, ast.Tuple) and any(isinstance(each, ast.Slice) for each in node.elts)):
            return node
        arguments = [ast.Constant(self.file), ast.Constant(number), node]
        return ast.copy_location(ast.Call(ast.Name(_SEE, ast.Load()), arguments, []), node)

    def _see(self, file: str, number: int, value: Any) -> Any:
        if file == self.file:  # A function from an earlier test may still be in use.
            self.values[number] = value
        return value

    def mismatch(self, words: str) -> CaseResult:
        """For a test that ran to its end."""
        return self._result(self.line, "" if self.is_hidden else words)

    def failure(self, error: BaseException, printed: str) -> CaseResult:
        frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        lines = [line for each, line in frames if each.co_filename == self.file] or [self.line]
        statement = self._statement_at(lines[-1])
        text, is_theirs = str(error).strip(), hasattr(error, RAISED_BY)
        name = f"{type(error).__name__}: {text}".removesuffix(": ")
        if is_theirs:
            line = str(getattr(error, RAISED_BY))
            words = f"Your code raised {code(name, 300)}{f' at {code(line)}' if line else ''}.{in_plain_words(name)}"
        elif isinstance(error, NameError) and (not self.is_hidden or error.name in self.theirs):
            return CaseResult(0, f"{code(error.name or text)} isn't set.", missing=error.name or "")
        elif self.is_hidden:
            words = _fixed_message(statement) or (
                "" if isinstance(error, AssertionError) else f"It stopped with {code(type(error).__name__)}."
            )
        elif isinstance(error, AssertionError) or isinstance(statement, ast.Raise):
            words = _said(text) if text else ""
        else:
            words = f"It stopped with {code(name, 300)}.{in_plain_words(name)}"
        if printed.strip() and not self.is_hidden:
            words += f" It printed: {code(printed.strip()[-400:], 400)}."
        return self._result(lines[-1], words.strip(), called_at=lines[0])

    def _result(self, line: int, words: str, called_at: int = 0) -> CaseResult:
        statement = self._statement_at(line)
        if isinstance(statement, ast.Raise):  # The reason is in the `if` or `try` around it.
            around = (each for each in reversed(self.statements) if statement in ast.walk(each))
            statement = next((each for each in around if isinstance(each, ast.If | ast.Try)), statement)
        if self.is_hidden:
            opening = "A hidden test failed"
        else:
            shown = [statement, *([self._statement_at(called_at)] if called_at not in (0, line) else [])]
            texts = [_headline(each) for each in shown if each]
            texts = [code(each) for each in texts if not each.startswith(("__test__(", "raise "))]
            opening = f"{' in '.join(texts)} failed" if texts else "The test failed"
        values = list(itertools.islice(dict.fromkeys(self._values_in(statement)), _MOST_VALUES))
        return CaseResult(0, f"{opening}{f': {listed(values)}' if values else ''}. {words}".strip())

    def _statement_at(self, line: int) -> ast.stmt | None:
        around = [each for each in self.statements if each.lineno <= line <= (each.end_lineno or 0)]
        return around[-1] if around else None

    def _values_in(self, statement: ast.stmt | None) -> Iterator[str]:
        part: Any = getattr(statement, "test", statement)
        told: list[str] = []
        whole = getattr(statement, "value", part)
        for number, node in enumerate(self.watched) if part else ():
            if number not in self.values or not part.lineno <= node.lineno <= (part.end_lineno or 0):
                continue
            value, label = self.values[number], ast.unparse(node)
            if self.is_hidden:
                subject = node.func if isinstance(node, ast.Call) else node
                if not (isinstance(subject, ast.Name) and subject.id in self.theirs):
                    continue
                label = subject.id + ("" if subject is node else "(…)")
            elif whole and label == ast.unparse(whole) and type(value).__name__ in ("bool", "bool_"):
                continue
            if inspect.ismodule(value) or inspect.isroutine(value) or (text := _text_of(value)) == label:
                continue
            if len(text) <= _BRIEF or not any(label in each for each in told):
                told.append(label)
                yield f"{code(label, 80)} is {code(text)}"


def _names(node: ast.AST) -> Iterator[str]:
    return (each.id for each in ast.walk(node) if isinstance(each, ast.Name))


def _text_of(value: Any) -> str:
    if value is ...:
        return "..."
    try:
        if type(value).__name__ in ("DataFrame", "Series") and value.size > 12:
            return f"a {type(value).__name__} of shape {value.shape}"
        if type(value).__module__ == "numpy" and isinstance(value, np.generic):
            return _brief.repr(value.item())
        return _brief.repr(value)
    except BaseException:  # It is the student's own `__repr__`.
        return f"<{type(value).__name__}>"


def _fixed_message(statement: ast.stmt | None) -> str:
    """The author's words, unless a value is put into them or they repeat one that the test looks for."""
    match statement:
        case ast.Assert(test, ast.Constant(str(text))):
            secrets = (str(each.value) for each in ast.walk(test) if isinstance(each, ast.Constant))
            words = {word.strip(".,;:!?'\"`()[]{}") for word in text.split()}
            return "" if any(each in words or (len(each) > 3 and each in text) for each in secrets) else _said(text)
        case ast.Raise(ast.Call(args=[ast.Constant(str(text))])) if not any(map(str.isdigit, text)):
            return _said(text)
    return ""


def _said(text: str) -> str:
    return f"It says {code(text, 500)}{'' if text.endswith(('.', '!', '?')) else '.'}"


def _headline(statement: ast.stmt) -> str:
    match statement:
        case ast.Assert(test):
            return f"assert {ast.unparse(test)}"
        case ast.If(test):
            return f"if {ast.unparse(test)}: raise"
        case ast.Try([first, *_]):
            return ast.unparse(first)
    return ast.unparse(statement)


def _with_types_equal(statement: ast.stmt) -> ast.stmt:
    """The class of a handle equals the library's, and is another object."""
    for node in ast.walk(statement):
        match node:
            case ast.Compare(ast.Call(ast.Name("type")), [ast.Is() | ast.IsNot() as operator]):
                node.ops = [ast.Eq() if isinstance(operator, ast.Is) else ast.NotEq()]
    return statement
