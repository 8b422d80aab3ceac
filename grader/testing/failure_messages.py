"""Writes the message for a failed test. For a hidden test it shows no code, and no value but the student's own."""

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

from grader.common.exercise_tests import ExerciseTest
from grader.common.machine_errors import remark_on_version
from grader.common.run_protocol import SourceLine, TestResult
from grader.common.wording import code, explain_error, listed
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


class FailureExplainer:
    """Follows a test from statement to statement, so that it can explain a failure in any of them."""

    def __init__(
        self, case: ExerciseTest, rewriter: AssertionRewriter, names: Mapping[str, Any], student_names: Collection[str]
    ) -> None:
        self.case = case
        self.rewriter = rewriter
        self.names = names
        self.student_names = {
            name: name for name in student_names
        }  # What a hidden test may show, and under which label.
        self.is_hidden = False  # From the first hidden line on, since later ones may use its values.
        self.line = 0
        self.statements: list[ast.stmt] = []

    def enter(self, statement: ast.stmt) -> bool:
        """Notes that this statement runs next, and which of the student's names it sets.

        Returns whether it is hidden.
        """
        self.line = statement.lineno
        nodes = list(ast.walk(statement))
        self.statements += sorted((node for node in nodes if isinstance(node, ast.stmt)), key=lambda each: each.lineno)
        passed_on = (
            list(ast.walk(statement.args))
            if isinstance(statement, ast.FunctionDef) and statement.name == WRAPPER
            else []
        )
        set_here = [node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)]
        set_here += [node.arg for node in nodes if isinstance(node, ast.arg) and node not in passed_on]
        self.student_names = {name: label for name, label in self.student_names.items() if name not in set_here}
        for node in nodes:
            match node:
                case ast.Assign([ast.Name(name)], ast.Call() as call) if set_here.count(name) == 1 and (
                    label := self._student_label(call)
                ):
                    self.student_names[name] = label
        self.is_hidden |= any(number <= (statement.end_lineno or 0) for number in self.case.hidden)
        return self.is_hidden

    def mismatch(self, detail: str) -> TestResult:
        """Returns the result for a test that raised no error, but showed or printed the wrong thing."""
        return self._result([self._statement_at(self.line)], "" if self.is_hidden else detail)

    def failure(self, error: BaseException, printed: str, unset: Collection[str] = ()) -> TestResult:
        """Returns the result for a test that raised an error.

        `unset` are the names for which the test got None, because the notebook doesn't set them.
        """
        lines = self._lines_of(error) or [self.line]
        statement = self._statement_at(lines[-1])
        text = str(error).strip()
        name = f"{type(error).__name__}: {text}{remark_on_version(error)}".removesuffix(": ")
        source_line = _student_line(error)
        used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)} if statement else set()
        if not source_line and (missing := next((each for each in unset if each in used), "")):
            return TestResult(0, f"{code(missing)} isn't set.", missing=missing)
        if hasattr(error, RAISED_BY) or (source_line and not self.is_hidden):
            detail = (
                "Your code raised "
                f"{code(name, 300)}{f' at {code(source_line.code)}' if source_line else ''}.{explain_error(name)}"
            )
        elif isinstance(error, NameError) and (not self.is_hidden or error.name in self.student_names):
            return TestResult(0, f"{code(error.name or text)} isn't set.", missing=error.name or "")
        elif self.is_hidden:
            is_meant = isinstance(error, AssertionError) or isinstance(statement, ast.Raise)
            detail = self._fixed_message(statement) if is_meant else f"It stopped with {code(type(error).__name__)}."
            detail = "Your code didn't raise the error that is expected." if "DID NOT RAISE" in text else detail
        elif isinstance(error, AssertionError) or isinstance(statement, ast.Raise) or not isinstance(error, Exception):
            detail = _quoted_message(text) if text else ""
        else:
            detail = f"It stopped with {code(name, 300)}.{explain_error(name)}"
        if printed.strip() and not self.is_hidden:
            detail += f" It printed {code(printed.strip()[-400:], 400)}."
        outcome = "failed"
        if isinstance(statement, ast.Raise):
            statement, outcome = self._reason_for(statement, error)
        callers = [self._statement_at(lines[0])] if lines[0] != lines[-1] else []
        result = self._result([statement, *callers], detail, outcome)
        return replace(result, raised_at=source_line)

    def _lines_of(self, error: BaseException | None) -> list[int]:
        """Returns the test's own lines in the error's traceback, outermost first."""
        frames = traceback.walk_tb(error.__traceback__) if error else ()
        return [line for frame, line in frames if frame.f_code.co_filename == self.rewriter.file]

    def _reason_for(self, raising: ast.Raise, error: BaseException) -> tuple[ast.stmt | None, str]:
        """Returns the `if` or the statement in a `try` that led to a `raise`, and a phrase for what it did."""
        around = (statement for statement in reversed(self.statements) if raising in ast.walk(statement))
        found = next((each for each in around if isinstance(each, ast.If | ast.Try)), None)
        if isinstance(found, ast.Try):
            caught = self._lines_of(error.__context__)
            if caught or len(found.body) > 1:
                return self._statement_at(caught[-1]) if caught else None, "failed"
            return found.body[0], "raised no error" if raising in found.orelse else "failed"
        return found if isinstance(found, ast.If) and raising in found.body else None, "failed"

    def _result(self, statements: list[ast.stmt | None], detail: str, outcome: str = "failed") -> TestResult:
        """Returns the failed result. `statements` has the one that failed, and perhaps then the call that led there."""
        texts = [_headline(statement) for statement in statements if statement]
        texts = [code(text) for text in texts if not text.startswith((WRAPPER, "raise "))]
        opening = "A hidden test failed" if self.is_hidden else f"{' in '.join(texts) or 'The test'} {outcome}"
        values = list(itertools.islice(dict.fromkeys(self._values_in(statements[0])), _MOST_VALUES))
        return TestResult(0, f"{opening}{f': {listed(values)}' if values else ''}. {detail.strip()}".strip())

    def _statement_at(self, line: int) -> ast.stmt | None:
        around = [statement for statement in self.statements if statement.lineno <= line <= (statement.end_lineno or 0)]
        return around[-1] if around else None

    def _values_in(self, statement: ast.stmt | None) -> Iterator[str]:
        """Yields a phrase such as "`total` is `3`" for each value in the statement that is worth showing, and may
        be.
        """
        part: Any = getattr(statement, "test", statement)
        told: list[str] = []
        for node, value in self.rewriter.values_in(part) if part else ():
            label = self._student_label(node) if self.is_hidden else ast.unparse(node)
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

    def _student_label(self, node: ast.expr) -> str:
        """Returns a name for an expression whose value is the student's own, or "" for any other.

        That is their variable, their function's result, or a part of either. Only these may be shown for a hidden test.
        """
        match node:
            case ast.Name(name):
                return self.student_names.get(name, "")
            case ast.Call(ast.Name(name)) if self.student_names.get(name) == name:
                return f"{name}(…)"
            case ast.Call(ast.Name("len"), [inner]) if label := self._student_label(inner):
                return f"len({label})"
            case ast.Attribute(inner, name) if label := self._student_label(inner):
                return f"{label}.{name}"
            case ast.Call(ast.Attribute() as method, [], []) if label := self._student_label(method):
                return f"{label}()"  # With arguments, it could give back what the test expects.
        return ""

    def _is_typed_out(self, node: ast.expr) -> bool:
        """Whether the expression is only a literal, such as `np.array([1, 2])`, so that its value says nothing new."""
        called = [call.func for call in ast.walk(node) if isinstance(call, ast.Call)]
        names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        is_libraries = (
            inspect.ismodule(self.names.get(name.id))
            or (name in called and name.id in ("set", "list", "dict", "tuple", "range"))
            for name in names
        )
        return (
            all(is_libraries)
            and not any(name.id in self.student_names for name in names)
            and "random" not in ast.unparse(node)
        )

    def _fixed_message(self, statement: ast.stmt | None) -> str:
        """Returns the author's message in a hidden `assert` or `raise`, unless it could give away a value of the
        test.
        """
        match statement:
            case ast.Assert(msg=ast.Constant(str(text))) | ast.Raise(ast.Call(args=[ast.Constant(str(text))])):
                constants = (
                    node for one in self.statements for node in ast.walk(one) if isinstance(node, ast.Constant)
                )
                secrets = {str(constant.value) for constant in constants if constant.value != text}
                words_in_text = set(re.findall(r"\w+(?:\.\d+)?", text))
                return (
                    ""
                    if any(secret in words_in_text or (len(secret) > 3 and secret in text) for secret in secrets)
                    else _quoted_message(text)
                )
        return ""


def _student_line(error: BaseException) -> SourceLine | None:
    """Returns the line of the student's code that raised the error, or None if the test itself did."""
    match getattr(error, RAISED_BY, None):
        case int(line), str(text) if 0 < line < 2**31 and text:
            return SourceLine(line, text[:400].encode(errors="replace").decode())
    # In the test kernel, anything else that raises is a helper of the course's, which has no lines to show.
    return raised_at(error, vars(sys.modules["__main__"]))


def _text_of(value: Any) -> str:
    """Returns a short text of a value that is the same in every run."""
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


def _quoted_message(text: str) -> str:
    return f"It says {code(text, 500)}{'' if text.endswith(('.', '!', '?')) else '.'}"


def _headline(statement: ast.stmt) -> str:
    """Returns the code to quote for a failed statement: an `assert` without its message, or an `if` without its
    body.
    """
    match statement:
        case ast.Assert(test):
            return f"assert {ast.unparse(test)}"
        case ast.If(test):
            return f"if {ast.unparse(test)}: raise"
    return ast.unparse(statement)
