"""Runs one test in a namespace: the judge's, or the notebook's own."""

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

from grader.common.exercise_tests import Case
from grader.common.run_protocol import CaseResult
from grader.common.wording import code
from grader.testing import nose_tools
from grader.testing.assertion_rewriter import AssertionRewriter
from grader.testing.failure_messages import Account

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


class Printed(io.StringIO):
    def write(self, text: str) -> int:
        if self.tell() < _MOST_PRINTED:
            super().write(text[:_MOST_PRINTED])
        return len(text)


def without_idle_magics(source: str) -> str:
    return _IDLE_MAGIC.sub("", source)


def run_case(
    case: Case,
    namespace: dict[str, Any],
    theirs: Collection[str] = (),
    on_statement: Callable[[bool], None] = lambda is_hidden: None,
) -> CaseResult:
    """A hidden test's failure shows the values of `theirs`, the student's names, and no others."""
    nose_tools.stand_in()
    names = dict(namespace) if case.is_apart else namespace
    unset = [name for name in case.none_if_unset if name not in names]
    names.update(dict.fromkeys(unset))
    source, witness = _as_python(case.source), AssertionRewriter()
    account = Account(case, witness, names, theirs)
    printed, complaints, last = Printed(), Printed(), None
    linecache.cache[witness.file] = (0, None, source.splitlines(keepends=True), witness.file)
    try:
        with redirect_stdout(printed), redirect_stderr(complaints), warnings.catch_warnings(record=True):
            for statement in (statements := ast.parse(source).body):
                on_statement(account.enter(statement))
                last = eval(witness.compiled(statement), names)
                # A doctest fails at any check that shows `False`, and not only at its last.
                is_false = case.shows is not None and (last is False or last is np.False_)
                if is_false and statement is not statements[-1] and _CHECK.search(ast.unparse(statement)):
                    return account.mismatch("")
            last = None if case.source.rstrip().endswith(";") else last
            texts = (
                [repr(last), pretty(last)]
                if last is not None and (case.gives_score or case.shows is not None)
                else [""]
            )
    except (KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # pytest's failures are no `Exception`.
        return account.failure(error, printed.getvalue(), unset)
    if _complains(case, complaints.getvalue()):
        return account.mismatch(f"It reported {code(complaints.getvalue()[-300:], 300)}.")
    if case.shows is not None and not any(_is_as_saved(case, printed.getvalue(), text) for text in texts):
        got, wanted = (printed.getvalue() + texts[0]).strip(), (case.prints + case.shows).strip()
        is_plain = (texts[0].removeprefix("np.").rstrip("_"), wanted) == ("False", "True")
        got, wanted = _from_difference(got, wanted)
        return account.mismatch("" if is_plain else f"It gave {_quoted(got)}, where {_quoted(wanted)} is expected.")
    share = _share(texts[0], case.points) if case.gives_score else 1
    return CaseResult(share, "" if share == 1 else f"The test gave {code(texts[0])} of its points.")


def is_score_from_numpy(result: CaseResult) -> bool:
    """Whether the test's last value was a NumPy number, which nbgrader takes as a score only with NumPy 1."""
    return result.words.startswith("The test gave `np.")


def _as_python(source: str) -> str:
    source = without_idle_magics(source)
    try:
        ast.parse(source)
    except SyntaxError:
        return str(shell.transform_cell(source)) if (shell := get_ipython()) else source
    return source


def _complains(case: Case, text: str) -> bool:
    """Some tests fail without raising. Anything else on stderr is a warning or a progress bar."""
    is_own = re.search(r"file *= *(sys\.)?stderr|stderr\.write", case.source) and text.strip()
    return bool(is_own or re.search(r"^FAILED \((failures|errors)=", text, re.MULTILINE))


def _is_as_saved(case: Case, printed: str, shown: str) -> bool:
    def plain(text: str) -> list[str]:
        return [line.rstrip() for line in _NUMPY_SCALAR.sub(r"\1\2", text).strip().splitlines()]

    wanted = plain(case.prints + (case.shows or ""))
    # A stray print costs nothing where none is looked for. With no saved output, a comparison need only hold.
    readings = [plain(printed + shown), *([] if case.prints else [plain(shown)])]
    return any(each == wanted or (each, wanted) in _DOCTEST_EQUALS for each in readings)


def _share(text: str, points: float) -> float:
    """nbgrader reads a cell's last value as its score. Until NumPy 2, `np.float64(0.5)` was shown as `0.5` too."""
    try:
        score = float(_NUMPY_SCALAR.sub(r"\1\2", text))
    except ValueError:
        return 1
    return score / points if 0 <= score < points else 1


def _from_difference(got: str, wanted: str) -> tuple[str, str]:
    """A long text is cut short when it is shown, so it must start near where the two part."""
    same = next((at for at, pair in enumerate(zip_longest(got, wanted)) if pair[0] != pair[1]), 0)
    return (f"…{got[same - 20 :]}", f"…{wanted[same - 20 :]}") if same > 60 else (got, wanted)


def _quoted(text: str) -> str:
    return code(text) if text else "nothing"
