"""Finds the answers that depend on a line which fails only on the grading machine, and leaves them to a person.

Such a line may be `input()`, an import of a package that isn't installed here, or any line in a cell that the saved
notebook shows running without an error. What the answer was on the student's machine can't be known here.
"""

import re
from collections.abc import Iterator, Sequence
from importlib import metadata

from grader.common.machine_errors import is_machine_error, lacks_software
from grader.common.plain_values import Raised, Seq
from grader.common.results import Mark
from grader.common.run_protocol import Failure, Run
from grader.common.wording import code
from grader.grading.for_review.undecided import for_a_person, is_full
from grader.grading.question_code import Excerpt, NotebookCode
from grader.marking.missing_answers import describe_failure
from grader.notebooks.dataflow.statements import Statement
from grader.questions.base import Question

_ONLY_STYLES_OR_SAVES = re.compile(r"[\w.]*\b(style\.use|set_style|set_theme|savefig|show|to_\w+|write_\w+)\(")
# As in `df['age'].fillna(0, inplace=True)`, `df['age'].loc[3] = 0` and `df.age[df.age < 0] = 0`.
_CHAINED_ASSIGNMENT = re.compile(
    r"""^\s* (?P<table>\w+) (\[('[^']*'|\w+)\] | \.(?!i?loc\b|i?at\b)\w+)  # One column of a table, and then:
    ( \.(fillna|replace|clip|interpolate|where|mask|[fb]fill)\(.*inplace=True  # a method that works in place,
    | \.i?loc\[.*\]\ [-+*/]?=\                                                # or some rows that are set,
    | \[.*\b(?P=table)\b.*(isna|isnull|[<>]|==|!=).*\]\ [-+*/]?=\              # also by a mask from that table.
    )""",
    re.MULTILINE | re.VERBOSE,
)
_TEXT_AS_OBJECT = re.compile(
    r"\.dtypes?(\.name|\.kind|\[.*?\])? (==|!=|is) '?(object|O)\b|is_object_dtype"
)  # Since pandas 3, a column of text has the dtype `str`.


def with_machine_differences(marks: Sequence[Mark], work: NotebookCode) -> tuple[Mark, ...]:
    """Returns the marks, with those left to a person that may be different on the student's machine."""
    return tuple(mark if mark.by_person or mark.verdict == "to_review" else _reconsidered(mark, work) for mark in marks)


def _reconsidered(mark: Mark, work: NotebookCode) -> Mark:
    """Returns the mark as undecided if a line behind its answer may behave differently here. Else it is unchanged."""
    question, run = work.solution_code.questions[mark.id], work.run
    if is_full(mark):
        return _right_so_far(mark, question, work) if run.skipped else mark
    if mark.verdict == "unanswered" and work.placement.work.get(mark.id) == ():  # Its cells are as handed out.
        return mark
    if error := next(_errors_in_calls(question, run), None):
        why = f"Your code gave {code(error, 300)} when it was called here, which it may not do on your machine."
        return for_a_person(mark, why, work.own_statements(question))
    if mark.verdict == "unanswered" and not run.failures:
        return mark
    excerpt = work.excerpt(question, ())
    if mark.verdict == "unanswered" and not excerpt.own:
        return mark
    for statement, failure in _failing_only_here(excerpt, work):
        if not _ONLY_STYLES_OR_SAVES.match(failure.code):
            return for_a_person(mark, _why(statement, failure, work), excerpt.own_statements)
    for statement in excerpt.own_statements:
        if what := _differs_in_silence(statement):
            return for_a_person(
                mark, f"Your answer depends on cell {statement.cell + 1}, {what}.", excerpt.own_statements
            )
    return mark


def _differs_in_silence(statement: Statement) -> str:
    """Says how a statement that raised no error may still have done something else on the student's machine."""
    if "input" in statement.effects.reads:  # Its error was caught.
        return "which calls `input()`, and nobody is there to answer during grading"
    found = _CHAINED_ASSIGNMENT.search(statement.text) or _TEXT_AS_OBJECT.search(statement.text)
    if found and int(metadata.version("pandas").split(".")[0]) >= 3:
        return f"where {code(statement.text, 120)} does something else here than it did before pandas 3"
    return ""


def _right_so_far(mark: Mark, question: Question, work: NotebookCode) -> Mark:
    """Returns a full mark unchanged, unless a skipped assignment would have replaced its value or an input to it."""
    excerpt = work.excerpt(question, work.before(question))
    needed = excerpt.flow.needs(excerpt.names).union(*(excerpt.flow.reads[at] for at in excerpt.behind))
    for statement, failure in _failing_only_here(excerpt, work):
        was_run_again = mark.verdict == "carried" and statement.is_unsure
        if statement.skipped and statement.effects.sets & needed and not (statement.is_import or was_run_again):
            return for_a_person(mark, _why(statement, failure, work), excerpt.own_statements)
    return mark


def _failing_only_here(excerpt: Excerpt, work: NotebookCode) -> Iterator[tuple[Statement, Failure]]:
    """Yields the failed statements behind an answer that may have worked on the student's machine."""
    for statement in (excerpt.flow.statements[at] for at in excerpt.behind if at not in excerpt.put_in):
        cell, failure = work.placement.cells[statement.cell], work.failures.get(statement.cell)
        if cell.source in work.bundle.lesson and not (failure and failure.stop != "error"):
            continue  # It is the course's own cell, so it fails for the solution too, which manages without it.
        if statement.skipped:
            if _opens_a_secret(statement.skipped, work):
                return
            if all(failure.error != cell.saved_error for failure in work.run.skipped[statement.cell]):
                yield statement, statement.skipped
        elif statement.is_unsure and failure and failure.stop != "error":  # It exceeded a limit.
            yield from [(statement, failure)] if cell.ran_cleanly or "input(" in cell.source else []


def _opens_a_secret(failure: Failure, work: NotebookCode) -> bool:
    """Whether the line asks for a private file or a solution, which the student's machine can't have had either."""
    names = [name.rpartition("/")[2] for name in work.bundle.private_data]
    return any(each in failure.message for each in (*names, "solutions/"))


def _errors_in_calls(question: Question, run: Run) -> Iterator[str]:
    """Yields the errors in a function's calls or a question's tests that are due to this machine."""
    answer = run.answers.get(question.id)
    results = answer.value.items if answer and isinstance(answer.value, Seq) else ()
    yield from (raised.error for raised in results if isinstance(raised, Raised) and is_machine_error(raised.error))
    # A file that a test can't open is usually one that the student should have written.
    said = (result.message for (name, _), result in run.tests.items() if name == question.id and result.share < 1)
    yield from (
        each for message in said for each in re.findall(r"`(\w+Error\b[^`]*)`", message) if lacks_software(each)
    )


def _why(statement: Statement, failure: Failure, work: NotebookCode) -> str:
    message = describe_failure(f"Cell {statement.cell + 1}", failure, work.bundle.key.limits)
    if work.placement.cells[statement.cell].ran_cleanly:
        return f"{message} Your answer depends on it, and your saved notebook shows that it ran on your machine."
    return f"{message} Your answer depends on it, and it may well work on your machine."
