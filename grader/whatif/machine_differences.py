"""Finds the answers that depend on a line which fails only on the grading machine, and leaves them to a person.

Such a line may be `input()`, an import of a package that isn't installed here, or any line in a cell that the saved
notebook shows running without an error. What the answer was on the student's machine can't be known here.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from grader.marking.flow import Statement
from grader.marking.missing import describe
from grader.model.machine_errors import is_machine_error, lacks_software
from grader.model.protocol import Failure, Run
from grader.model.results import Mark
from grader.questions.question import Question
from grader.values.plain import Raised, Seq
from grader.whatif.undecided import for_a_person, is_full
from grader.whatif.work import Excerpt, Work
from grader.wording import code

_ONLY_STYLES_OR_SAVES = re.compile(r"[\w.]*\b(style\.use|set_style|set_theme|savefig|show|to_\w+|write_\w+)\(")


def with_machine_differences(marks: Sequence[Mark], work: Work) -> tuple[Mark, ...]:
    return tuple(mark if mark.by_person or mark.verdict == "to_review" else _reconsidered(mark, work) for mark in marks)


def _reconsidered(mark: Mark, work: Work) -> Mark:
    question, run = work.worked.questions[mark.id], work.run
    if is_full(mark):
        return _right_so_far(mark, question, work) if run.skipped else mark
    if error := next(_errors_in_calls(question, run), None):
        why = f"Your code gave {code(error, 300)} when it was called here, which it may not do on your machine."
        return for_a_person(mark, why, work.excerpt(question, ()).own_statements)
    if not run.failures:
        return mark
    excerpt = work.excerpt(question, ())
    if mark.verdict == "unanswered" and not excerpt.own:
        return mark
    for statement, failure in _failing_only_here(excerpt, work):
        if not _ONLY_STYLES_OR_SAVES.match(failure.code):
            return for_a_person(mark, _why(statement, failure, work), excerpt.own_statements)
    return mark


def _right_so_far(mark: Mark, question: Question, work: Work) -> Mark:
    """A right value stands, unless a skipped assignment would have replaced it or something that it came from."""
    excerpt = work.excerpt(question, work.before(question))
    for statement, failure in _failing_only_here(excerpt, work):
        was_run_again = mark.verdict == "carried" and statement.is_unsure
        if statement.skipped and statement.effects.sets - {"*"} and not (statement.is_import or was_run_again):
            return for_a_person(mark, _why(statement, failure, work), excerpt.own_statements)
    if mark.verdict == "carried" and any(_failing_only_here(work.excerpt(question, ()), work)):
        return replace(mark, feedback="Your method is right, so you get full marks here.")  # No slip is known.
    return mark


def _failing_only_here(excerpt: Excerpt, work: Work) -> Iterator[tuple[Statement, Failure]]:
    """Of the statements that an answer comes from, those that may have worked on the student's machine."""
    for statement in (excerpt.flow.statements[at] for at in excerpt.behind if at not in excerpt.put_in):
        cell, failure = work.placement.cells[statement.cell], work.failures.get(statement.cell)
        if cell.source in work.bundle.lesson and not (failure and failure.stop != "error"):
            continue  # The solution gets its answers though the same line fails for it.
        if statement.skipped:
            if all(each.error != cell.saved_error for each in work.run.skipped[statement.cell]):
                yield statement, statement.skipped
        elif statement.is_unsure and failure and failure.stop != "error" and cell.ran_cleanly:
            yield statement, failure


def _errors_in_calls(question: Question, run: Run) -> Iterator[str]:
    """The machine's errors inside a function that was called on the cases, or in a test."""
    answer = run.answers.get(question.id)
    results = answer.value.items if answer and isinstance(answer.value, Seq) else ()
    yield from (each.error for each in results if isinstance(each, Raised) and is_machine_error(each.error))
    # A file that a test can't open is usually one that the student should have written.
    said = (each.words for (name, _), each in run.cases.items() if name == question.id and each.share < 1)
    yield from (each for words in said for each in re.findall(r"`(\w+Error\b[^`]*)`", words) if lacks_software(each))


def _why(statement: Statement, failure: Failure, work: Work) -> str:
    words = describe(f"Cell {statement.cell + 1}", failure, work.bundle.key.limits)
    if work.placement.cells[statement.cell].ran_cleanly:
        return f"{words} Your answer depends on it, and your saved notebook shows that it ran on your machine."
    return f"{words} Your answer depends on it, and it may well work on your machine."
