"""Says why a test failed. Of a hidden one it tells no source, and no value but the student's own."""

import ast
import inspect
import itertools
import re
import reprlib
import sys
import traceback
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.common.exercise_tests import Case
from grader.common.run_protocol import CaseResult, Spot
from grader.common.wording import code, in_plain_words, listed
from grader.testing.assertion_rewriter import AssertionRewriter
from grader.testing.function_calls import raised_at

RAISED_BY = "_grader_raised_by"  # On an exception from the student's kernel: their line, if it is known.
WRAPPER = "__test__"  # The name of a test that is written as a function.
_MOST_VALUES = 5
_BRIEF = 60  # characters. A longer value is left out if one that was made from it is shown.


class _Brief(reprlib.Repr):
    def repr1(self, x: Any, level: int) -> str:
        return super().repr1(x.item() if type(x).__module__ == "numpy" and isinstance(x, np.generic) else x, level)


_brief = _Brief()
vars(_brief).update(maxlist=12, maxtuple=12, maxset=12, maxdict=8, maxstring=160, maxother=200, maxlong=60)


class Account:
    """Follows a test from statement to statement."""

    def __init__(
        self, case: Case, witness: AssertionRewriter, names: Mapping[str, Any], theirs: Collection[str]
    ) -> None:
        self.case = case
        self.witness = witness
        self.names = names
        self.theirs = {name: name for name in theirs}  # What a hidden test may show, and under which label.
        self.is_hidden = False  # From the first hidden line on, since later ones may use its values.
        self.line = 0
        self.statements: list[ast.stmt] = []

    def enter(self, statement: ast.stmt) -> bool:
        """Whether this statement is hidden."""
        self.line = statement.lineno
        nodes = list(ast.walk(statement))
        self.statements += sorted((each for each in nodes if isinstance(each, ast.stmt)), key=lambda each: each.lineno)
        passed_on = (
            list(ast.walk(statement.args))
            if isinstance(statement, ast.FunctionDef) and statement.name == WRAPPER
            else []
        )
        set_here = [each.id for each in nodes if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load)]
        set_here += [each.arg for each in nodes if isinstance(each, ast.arg) and each not in passed_on]
        self.theirs = {name: label for name, label in self.theirs.items() if name not in set_here}
        for node in nodes:
            match node:
                case ast.Assign([ast.Name(name)], ast.Call() as call) if set_here.count(name) == 1 and (
                    label := self._own_label(call)
                ):
                    self.theirs[name] = label
        self.is_hidden |= any(number <= (statement.end_lineno or 0) for number in self.case.hidden)
        return self.is_hidden

    def mismatch(self, words: str) -> CaseResult:
        """For a test that ran to its end."""
        return self._result([self._statement_at(self.line)], "" if self.is_hidden else words)

    def failure(self, error: BaseException, printed: str, unset: Collection[str] = ()) -> CaseResult:
        """`unset` are the names for which the test got None, because the notebook doesn't set them."""
        lines = self._lines_of(error) or [self.line]
        statement = self._statement_at(lines[-1])
        text = str(error).strip()
        name = f"{type(error).__name__}: {text}".removesuffix(": ")
        spot = _their_line(error)
        used = {each.id for each in ast.walk(statement) if isinstance(each, ast.Name)} if statement else set()
        if not spot and (missing := next((each for each in unset if each in used), "")):
            return CaseResult(0, f"{code(missing)} isn't set.", missing=missing)
        if hasattr(error, RAISED_BY) or (spot and not self.is_hidden):
            words = (
                f"Your code raised {code(name, 300)}{f' at {code(spot.code)}' if spot else ''}.{in_plain_words(name)}"
            )
        elif isinstance(error, NameError) and (not self.is_hidden or error.name in self.theirs):
            return CaseResult(0, f"{code(error.name or text)} isn't set.", missing=error.name or "")
        elif self.is_hidden:
            is_meant = isinstance(error, AssertionError) or isinstance(statement, ast.Raise)
            words = self._fixed_message(statement) if is_meant else f"It stopped with {code(type(error).__name__)}."
            words = "Your code didn't raise the error that is expected." if "DID NOT RAISE" in text else words
        elif isinstance(error, AssertionError) or isinstance(statement, ast.Raise) or not isinstance(error, Exception):
            words = _said(text) if text else ""
        else:
            words = f"It stopped with {code(name, 300)}.{in_plain_words(name)}"
        if printed.strip() and not self.is_hidden:
            words += f" It printed {code(printed.strip()[-400:], 400)}."
        outcome = "failed"
        if isinstance(statement, ast.Raise):
            statement, outcome = self._reason_for(statement, error)
        callers = [self._statement_at(lines[0])] if lines[0] != lines[-1] else []
        result = self._result([statement, *callers], words, outcome)
        return replace(result, raised_at=spot)

    def _lines_of(self, error: BaseException | None) -> list[int]:
        frames = traceback.walk_tb(error.__traceback__) if error else ()
        return [line for frame, line in frames if frame.f_code.co_filename == self.witness.file]

    def _reason_for(self, raising: ast.Raise, error: BaseException) -> tuple[ast.stmt | None, str]:
        """The statement that led to it, and what that did."""
        around = (each for each in reversed(self.statements) if raising in ast.walk(each))
        found = next((each for each in around if isinstance(each, ast.If | ast.Try)), None)
        if isinstance(found, ast.Try):
            caught = self._lines_of(error.__context__)
            if caught or len(found.body) > 1:
                return self._statement_at(caught[-1]) if caught else None, "failed"
            return found.body[0], "raised no error" if raising in found.orelse else "failed"
        return found if isinstance(found, ast.If) and raising in found.body else None, "failed"

    def _result(self, statements: list[ast.stmt | None], words: str, outcome: str = "failed") -> CaseResult:
        """The first of `statements` is the one that failed, and a second is the call that led there."""
        texts = [_headline(each) for each in statements if each]
        texts = [code(each) for each in texts if not each.startswith((WRAPPER, "raise "))]
        opening = "A hidden test failed" if self.is_hidden else f"{' in '.join(texts) or 'The test'} {outcome}"
        values = list(itertools.islice(dict.fromkeys(self._values_in(statements[0])), _MOST_VALUES))
        return CaseResult(0, f"{opening}{f': {listed(values)}' if values else ''}. {words.strip()}".strip())

    def _statement_at(self, line: int) -> ast.stmt | None:
        around = [each for each in self.statements if each.lineno <= line <= (each.end_lineno or 0)]
        return around[-1] if around else None

    def _values_in(self, statement: ast.stmt | None) -> Iterator[str]:
        part: Any = getattr(statement, "test", statement)
        told: list[str] = []
        for node, value in self.witness.values_in(part) if part else ():
            label = self._own_label(node) if self.is_hidden else ast.unparse(node)
            is_verdict = label == ast.unparse(getattr(statement, "value", part)) and type(value).__name__ in (
                "bool",
                "bool_",
            )
            if (
                not label
                or label.startswith("print(")
                or self._is_typed_out(node)
                or (is_verdict and not self.is_hidden)
            ):
                continue
            if (
                inspect.ismodule(value)
                or inspect.isroutine(value)
                or (inspect.isclass(value) and isinstance(node, ast.Name))
            ):
                continue
            text = _text_of(value)
            is_made_here = isinstance(node, ast.Call) and text == f"<__main__.{ast.unparse(node.func)} object>"
            if is_made_here or (text.startswith("<__main__.") and f"{ast.unparse(node)}." in ast.unparse(part)):
                continue  # That `Stack()` is a Stack is no news, nor is the `stack` of `stack.pop()`.
            if len(text) <= _BRIEF or not any(label in each for each in told):
                told.append(label)
                yield f"{code(label, 80)} is {code(text)}"

    def _own_label(self, node: ast.expr) -> str:
        """For the student's variable or the result of their function, or a part of either."""
        match node:
            case ast.Name(name):
                return self.theirs.get(name, "")
            case ast.Call(ast.Name(name)) if self.theirs.get(name) == name:
                return f"{name}(…)"
            case ast.Call(ast.Name("len"), [inner]) if label := self._own_label(inner):
                return f"len({label})"
            case ast.Attribute(inner, name) if label := self._own_label(inner):
                return f"{label}.{name}"
            case ast.Call(ast.Attribute() as method, [], []) if label := self._own_label(method):
                return f"{label}()"  # With arguments, it could give back what the test expects.
        return ""

    def _is_typed_out(self, node: ast.expr) -> bool:
        """Such as `np.array([1, 2])`, whose value says nothing new."""
        called = [each.func for each in ast.walk(node) if isinstance(each, ast.Call)]
        names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        is_libraries = (
            inspect.ismodule(self.names.get(each.id))
            or (each in called and each.id in ("set", "list", "dict", "tuple", "range"))
            for each in names
        )
        return (
            all(is_libraries)
            and not any(each.id in self.theirs for each in names)
            and "random" not in ast.unparse(node)
        )

    def _fixed_message(self, statement: ast.stmt | None) -> str:
        """The author's words, unless a value is put into them or they repeat one from the test."""
        match statement:
            case ast.Assert(msg=ast.Constant(str(text))) | ast.Raise(ast.Call(args=[ast.Constant(str(text))])):
                constants = (
                    each for one in self.statements for each in ast.walk(one) if isinstance(each, ast.Constant)
                )
                secrets = {str(each.value) for each in constants if each.value != text}
                words = set(re.findall(r"\w+(?:\.\d+)?", text))
                return "" if any(each in words or (len(each) > 3 and each in text) for each in secrets) else _said(text)
        return ""


def _their_line(error: BaseException) -> Spot | None:
    match getattr(error, RAISED_BY, None):
        case int(line), str(text) if 0 < line < 2**31 and text:
            return Spot(line, text[:400].encode(errors="replace").decode())
    # In the judge, what raises outside the test is a helper of the course's, which was run from a string with no lines.
    return raised_at(error, vars(sys.modules["__main__"]))


def _text_of(value: Any) -> str:
    if value is ...:
        return "..."
    try:
        if type(value).__name__ in ("DataFrame", "Series") and value.size > 12:
            return f"a {type(value).__name__} of shape {value.shape}"
        if type(value).__name__ in ("DataFrame", "Series") and value.index.is_unique and hasattr(type(value), "iloc"):
            return f"{type(value).__name__}({value.to_dict()})"
        return re.sub(r" at 0x[0-9a-f]+>", ">", _brief.repr(value))  # An address differs from run to run.
    except KeyboardInterrupt:
        raise
    except BaseException:  # It is the student's own `__repr__`.
        return f"<{type(value).__name__}>"


def _said(text: str) -> str:
    return f"It says {code(text, 500)}{'' if text.endswith(('.', '!', '?')) else '.'}"


def _headline(statement: ast.stmt) -> str:
    match statement:
        case ast.Assert(test):
            return f"assert {ast.unparse(test)}"
        case ast.If(test):
            return f"if {ast.unparse(test)}: raise"
    return ast.unparse(statement)
