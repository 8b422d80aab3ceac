"""Runs one of an exercise's tests in a namespace, which is the test kernel's or the notebook's own."""

import ast
import io
import linecache
import re
import warnings
from collections.abc import Callable, Collection
from contextlib import redirect_stderr, redirect_stdout
from itertools import zip_longest
from typing import Any

import numpy as np
from IPython.core.getipython import get_ipython
from IPython.lib.pretty import pretty

from grader.common.exercise_tests import ExerciseTest
from grader.common.run_protocol import TestResult
from grader.common.wording import code
from grader.testing import nose_tools
from grader.testing.assertion_rewriter import AssertionRewriter
from grader.testing.failure_messages import FailureExplainer

_MOST_PRINTED = 1_000_000  # characters
# They change how a cell is shown, and not whether it passes.
_IDLE_MAGIC = re.compile(r"^(%%(time|capture)[ \t]*$|%(matplotlib|load_ext|reload_ext|autoreload|config)\b.*)", re.M)
_CHECK = re.compile(r" ([=!<>]=|[<>]|in|is) |(close|equals?|isinstance|all)\(")
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(True|False)_|(?:u?int\d+|float\d+|str_)\(([^()]*)\))")
_DOCTEST_EQUALS: tuple[object, ...] = (
    (["True"], []),
    (["True"], ["1"]),
    (["False"], ["0"]),
)  # What is shown, and what was saved.


class CappedOutput(io.StringIO):
    """A text stream that keeps only about the first million characters."""

    def write(self, text: str) -> int:
        if self.tell() < _MOST_PRINTED:
            super().write(text[:_MOST_PRINTED])
        return len(text)


def without_idle_magics(source: str) -> str:
    """Returns the code without the IPython magics that make no difference to whether a test passes."""
    return _IDLE_MAGIC.sub("", source)


def run_test(
    test: ExerciseTest,
    namespace: dict[str, Any],
    student_names: Collection[str] = (),
    on_statement: Callable[[bool], None] = lambda is_hidden: None,
) -> TestResult:
    """Runs a test one statement at a time, and returns its share of the points and any message.

    A hidden test's failure shows the values of `student_names` and no others. `on_statement` is called before each
    statement, and is told whether it is hidden.
    """
    nose_tools.install()
    names = dict(namespace) if test.is_apart else namespace
    unset = [name for name in test.none_if_unset if name not in names]
    names.update(dict.fromkeys(unset))
    source, rewriter = _as_python(test.source), AssertionRewriter()
    explainer = FailureExplainer(test, rewriter, names, student_names)
    printed, errors, last = CappedOutput(), CappedOutput(), None
    linecache.cache[rewriter.file] = (0, None, source.splitlines(keepends=True), rewriter.file)
    try:
        with redirect_stdout(printed), redirect_stderr(errors), warnings.catch_warnings(record=True):
            for statement in (statements := ast.parse(source).body):
                on_statement(explainer.enter(statement))
                last = eval(rewriter.compiled(statement), names)
                # A doctest fails at any check that shows `False`, and not only at its last.
                is_false = test.shows is not None and (last is False or last is np.False_)
                if is_false and statement is not statements[-1] and _CHECK.search(ast.unparse(statement)):
                    return explainer.mismatch("")
            last = None if test.source.rstrip().endswith(";") else last
            texts = (
                [repr(last), pretty(last)]
                if last is not None and (test.gives_score or test.shows is not None)
                else [""]
            )
    except (KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # pytest's failures are no `Exception`.
        return explainer.failure(error, printed.getvalue(), unset)
    if _reports_failure(test, errors.getvalue()):
        return explainer.mismatch(f"It reported {code(errors.getvalue()[-300:], 300)}.")
    if test.shows is not None and not any(_is_as_saved(test, printed.getvalue(), text) for text in texts):
        got, wanted = (printed.getvalue() + texts[0]).strip(), (test.prints + test.shows).strip()
        is_plain = (texts[0].removeprefix("np.").rstrip("_"), wanted) == ("False", "True")
        got, wanted = _from_difference(got, wanted)
        return explainer.mismatch("" if is_plain else f"It gave {_quoted(got)}, where {_quoted(wanted)} is expected.")
    share = _share(texts[0], test.points) if test.gives_score else 1
    return TestResult(share, "" if share == 1 else f"The test gave {code(texts[0])} of its points.")


def is_score_from_numpy(result: TestResult) -> bool:
    """Whether the test's last value was a NumPy number, which nbgrader takes as a score only with NumPy 1."""
    return result.message.startswith("The test gave `np.")


def _as_python(source: str) -> str:
    """Returns a test's code with any IPython magics translated into Python."""
    source = without_idle_magics(source)
    try:
        ast.parse(source)
    except SyntaxError:
        return str(shell.transform_cell(source)) if (shell := get_ipython()) else source
    return source


def _reports_failure(case: ExerciseTest, text: str) -> bool:
    """Whether the test failed by writing to stderr. Most text there is a warning or a progress bar."""
    is_own = re.search(r"file *= *(sys\.)?stderr|stderr\.write", case.source) and text.strip()
    return bool(is_own or re.search(r"^FAILED \((failures|errors)=", text, re.MULTILINE))


def _is_as_saved(case: ExerciseTest, printed: str, shown: str) -> bool:
    """Whether a doctest printed and showed what its author saved."""

    def plain(text: str) -> list[str]:
        return [line.rstrip() for line in _NUMPY_SCALAR.sub(r"\1\2", text).strip().splitlines()]

    wanted = plain(case.prints + (case.shows or ""))
    # A stray print costs nothing where none is looked for. With no saved output, a comparison need only hold.
    readings = [plain(printed + shown), *([] if case.prints else [plain(shown)])]
    return any(reading == wanted or (reading, wanted) in _DOCTEST_EQUALS for reading in readings)


def _share(text: str, points: float) -> float:
    """Returns the share of the points that a test's last value stands for, as nbgrader reads it. Other text gives 1.

    Until NumPy 2, `np.float64(0.5)` was shown as `0.5`, so it counts as that.
    """
    try:
        score = float(_NUMPY_SCALAR.sub(r"\1\2", text))
    except ValueError:
        return 1
    return score / points if 0 <= score < points else 1


def _from_difference(got: str, wanted: str) -> tuple[str, str]:
    """Returns both texts from just before their first difference, since a long text is shown cut short."""
    same = next((at for at, pair in enumerate(zip_longest(got, wanted)) if pair[0] != pair[1]), 0)
    return (f"…{got[same - 20 :]}", f"…{wanted[same - 20 :]}") if same > 60 else (got, wanted)


def _quoted(text: str) -> str:
    return code(text) if text else "nothing"
