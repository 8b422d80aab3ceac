"""Finds which grades a run of `grader grade` has changed, with people's marks included."""

from collections.abc import Sequence

from grader.common.base import Record, digest
from grader.common.results import Result
from grader.gradebook.class_results import ClassResults
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.store import Gradebook


class Total(Record, frozen=True):
    """One student's total for an exercise, as it was last reported."""

    score: float
    max_score: float
    unmarked: tuple[str, ...]  # The questions that have no score.
    automatic: str  # A digest of the grader's own scores, which no person's mark changes.


class ChangedGrade(Record, frozen=True):
    result: Result
    before: Total
    now: Total


def remember_totals(book: Gradebook) -> None:
    """Brings the remembered totals up to date with the marks that people have given since the last run.

    A total whose automatic scores have changed is left alone: a run was interrupted before it could report that move.
    """
    reported = book.recall("totals", dict[str, Total])
    now = _totals(ClassResults(book, takes_outdated=True).everyone())
    same = {key: total for key, (_, total) in now.items() if reported.get(key, total).automatic == total.automatic}
    book.remember("totals", reported | same)


def changed_grades(book: Gradebook, found: Sequence[CurrentResult]) -> list[ChangedGrade]:
    """Returns the grades whose score, maximum or undecided questions have changed, and remembers the new."""
    before, now = book.recall("totals", dict[str, Total]), _totals(found)
    book.remember("totals", before | {key: total for key, (_, total) in now.items()})
    moves = (ChangedGrade(result, before[key], total) for key, (result, total) in now.items() if key in before)
    return [move for move in moves if _as_reported(move.before) != _as_reported(move.now)]


def _as_reported(total: Total) -> tuple[float, float, set[str]]:
    return total.score, total.max_score, set(total.unmarked)


def _totals(found: Sequence[CurrentResult]) -> dict[str, tuple[Result, Total]]:
    return {
        f"{result.sender.key}/{result.result.exercise}": (
            result.result,
            Total(
                round(result.result.score, 6),
                result.result.max_score or 0,
                tuple(mark.id for mark in result.result.outstanding),
                digest([(mark.id, mark.score, mark.max_score) for mark in result.automatic.questions]),
            ),
        )
        for result in found
        if result.result.score is not None
    }
