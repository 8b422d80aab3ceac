"""Explains why an answer is missing: which cell failed first, or where the student put the answer instead."""

import difflib
import re
from collections.abc import Sequence

from grader.common.base import Cell, Limits
from grader.common.machine_errors import is_machine_error
from grader.common.results import Verdict
from grader.common.run_protocol import CallStep, CollectStep, Failure, Run
from grader.common.wording import code, explain_error
from grader.marking.keys import Key
from grader.marking.written_answers import own_lines
from grader.notebooks.cell_results import bindings_in
from grader.questions.base import Question


def describe_failure(subject: str, failure: Failure, limits: Limits | None = None) -> str:
    """Returns a sentence or two about one failed step. `subject` names the step, as in "Cell 3"."""
    line = f" at line {failure.line}, {code(failure.code, 120)}" if failure.line and failure.code else ""
    if failure.stop == "error":
        error = f"{failure.error}: {failure.message}".removesuffix(": ")
        if failure.only_here:
            place = f"line {failure.line}, {code(failure.code, 120)}," if line else "a line,"
            advice = explain_error(error) if is_machine_error(error) else ""
            return f"{subject} skipped {place} which gave {code(error, 300)}.{advice}"
        return f"{subject} stopped{line}{',' if line else ''} with {code(error, 300)}.{explain_error(error)}"
    limit = (
        {
            "time": f" of {limits.cell_seconds:g} s",
            "notebook-time": f" of {limits.notebook_seconds:g} s",
            "memory": f" of {limits.memory_mb:,} MB",
            "processes": f" of {limits.processes}",
            "disk": f" of {limits.disk_mb:,} MB",
        }.get(failure.stop, "")
        if limits
        else ""
    )
    return (
        subject
        + {
            "time": f" ran past the time limit{limit} and was stopped{line}. Look for a loop that never ends.",
            "notebook-time": f" didn't finish: the notebook as a whole passed its time limit{limit}.",
            "crash": " crashed Python itself, so the notebook was run again without it.",
            "memory": f" passed the memory limit{limit}, so the notebook was run again without it.",
            "processes": f" passed the limit{limit} on processes, so the notebook was run again without it.",
            "disk": f" passed the disk limit{limit}, so the notebook was run again without it.",
            "output": " sent far more output than the limit, so the notebook was run again without it.",
        }[failure.stop]
    )


def explain(key: Key, question: Question, cells: Sequence[Cell], run: Run) -> tuple[Verdict, str]:
    """Returns the verdict and feedback for a question whose answer wasn't found."""
    name = question.id
    if failure := run.failures.get(CallStep(name)):
        return _verdict(failure), describe_failure(f"Calling {code(name)}", failure)
    if cause := failure_behind(name, cells, run):
        return cause
    if question.is_unnamed and cells:
        return "unanswered", "The cells under this question don't show, print or set a result for it."
    if question.is_unnamed:  # This is a student's `check`, which sees only variables.
        advice = f"To check your answer here, call it {code(name)}."
        return "to_review", f"This check can't see what your cells show. Grading will. {advice}"
    taken = {each.id for each in key.questions}.union(key.stub_names)
    student_names = {name.casefold().replace("_", ""): name for name in run.names if name not in taken}
    if close := difflib.get_close_matches(name.casefold().replace("_", ""), student_names, n=1, cutoff=0.86):
        return (
            "unanswered",
            f"{code(name)} isn't set, but {code(student_names[close[0]])} is. Use the name exactly as asked, capitals "
            "too.",
        )
    for index, cell in enumerate(cells):
        if cell.kind != "code" and _binds("\n".join(own_lines(key, cell)), name):
            return (
                "unanswered",
                (
                    f"Cell {index + 1} has {code(name)} in it, but is a {cell.kind} cell, so it never ran. Make it a"
                    " code cell."
                ),
            )
    if CollectStep() not in run.failures and not run.names and run.left_out:
        return "error", "The notebook crashed too many times for the grader to get this far."
    return "unanswered", question.explain_blank(is_set=name in run.names)


def failure_behind(name: str, cells: Sequence[Cell], run: Run) -> tuple[Verdict, str] | None:
    """Returns the verdict and feedback for the failed cell that `name` depends on, or None if none failed."""
    if not (failed := failed_cells(name, cells, run)):
        return None
    first, own = failed
    needed = (
        f" Cell {own + 1}, which {'has your answer' if bindings_in(cells[own].source) else f'sets {code(name)}'}, "
        "needed it."
        if first != own
        else ""
    )
    return _verdict(run.cell_failures[first]), describe_failure(f"Cell {first + 1}", run.cell_failures[first]) + needed


def failed_cells(name: str, cells: Sequence[Cell], run: Run) -> tuple[int, int] | None:
    """Returns the indexes of the first failed cell that `name` needed, and of the one that should have set it."""
    failed = {index: failure for index, failure in run.cell_failures.items() if index < len(cells)}
    if name in run.answers:  # A cell goes on after a line that fails only here, so that line wasn't in its way.
        failed = {step: failure for step, failure in failed.items() if not failure.only_here}
    own = max((index for index in failed if _binds(cells[index].source, name)), default=None)
    if own is None:
        return None
    first = own
    while failed[first].stop == "error":
        failure = failed[first]
        unknown = re.findall(r"name '(\w+)' is not defined", failure.message)
        needed = unknown or (re.findall(r"\w+", failure.code) if "llipsis" in failure.message else [])
        earlier = [
            index for index in failed if index < first and any(_binds(cells[index].source, each) for each in needed)
        ]
        if not earlier:
            break
        first = max(earlier)
    return first, own


def _verdict(failure: Failure) -> Verdict:
    return "timeout" if failure.stop in ("time", "notebook-time") else "error"


def _binds(source: str, name: str) -> bool:
    """Whether the code seems to set the name.

    This goes by text, since a failed cell may not parse, and affects no score.
    """
    if any(binding.question == name for binding in bindings_in(source)):
        return True
    word = re.compile(rf"(?<![\w.]){re.escape(name)}\b")
    statement = re.compile(
        rf"\b(def|class|import|as|for)\b.*\b{re.escape(name)}\b|\b{re.escape(name)}\.(append|extend)\("
    )
    for line in source.splitlines():
        if name not in line:
            continue
        line = line[:300].partition("#")[0]
        target, equals, value = line.partition("=")
        assigns = equals and word.search(target) and "(" not in target.strip(" (") and not value.startswith("=")
        if (assigns and value.strip() != "...") or (not equals and statement.search(line)) or f"def {name}(" in line:
            return True
    return False
