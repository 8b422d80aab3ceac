"""Treats equal wrong answers alike across a class. A group is the answers to one question that have the same value.

If grading proved for one of them that only one step is wrong, they all get that credit. And a person can give them all
one mark, which also holds for answers that are handed in later.
"""

from collections.abc import Container, Iterable, Mapping
from typing import TypeAlias

from msgspec.structs import replace

from grader.common.results import Mark, Result
from grader.common.wording import EARNS_PART, ONE_STEP_GIVES, code, format_points
from grader.gradebook.doubts import Doubt, Remedy
from grader.gradebook.journal import GroupMark, HandMark, Journal, Subject
from grader.gradebook.manual_marks import with_hand_mark

SharedCredit: TypeAlias = Mapping[tuple[Subject, int | None], float]  # The score, by group and variant of the data.


def group_subject(exercise: str, mark: Mark) -> Subject:
    """Returns the key under which the journal holds a person's mark for this answer's group."""
    return Subject("group", "", exercise, f"{mark.group} {mark.id}")


def shared_credit(results: Iterable[Result]) -> SharedCredit:
    """Returns the score of each group in which some answer was shown to have just one wrong step."""
    scores: dict[tuple[Subject, int | None], float] = {}
    for result in results:
        for mark in (mark for mark in result.questions if mark.has_slip_credit and mark.group):
            key = group_subject(result.exercise or "", mark), result.variant
            scores[key] = max(scores.get(key, 0), mark.score or 0)
    return scores


def with_shared_credit(result: Result, credit: SharedCredit) -> Result:
    """Returns an automatic result in which each wrong answer has at least the score of its group."""

    def raised(mark: Mark) -> Mark:
        score = credit.get((group_subject(result.exercise or "", mark), result.variant), 0) if mark.group else 0
        if score <= (mark.score or 0):
            return mark
        reason = "" if mark.score else f"\n{ONE_STEP_GIVES}, {EARNS_PART}"
        return replace(mark, verdict="partial", score=score, feedback=mark.feedback + reason)

    return _with_marks(result, list(map(raised, result.questions))) if credit else result


def with_group_marks(result: Result, journal: Journal, marked_alone: Container[str]) -> tuple[Result, list[Doubt]]:
    """Returns the result with people's marks for its answers' groups, and a doubt for any that is out of other points.

    `marked_alone` are the questions that a person has marked for this student alone. Those marks come first.
    """
    marks, doubts = [], []
    for mark in result.questions:
        subject = group_subject(result.exercise or "", mark)
        given = journal.value(subject) if mark.group and mark.id not in marked_alone else None
        if isinstance(given, GroupMark):
            is_in_doubt = given.out_of != mark.max_score
            doubts += [_points_changed(subject, given, mark.max_score)] if is_in_doubt else []
            mark = with_hand_mark(mark, HandMark(given.score, given.comment, given.out_of), is_in_doubt)
        marks.append(mark)
    return _with_marks(result, marks), doubts


def _points_changed(subject: Subject, given: GroupMark, points: float) -> Doubt:
    scaled = replace(given, score=round(given.score * points / (given.out_of or 1), 6), out_of=points)
    name, score, was, now = code(given.question), *map(format_points, (given.score, given.out_of, points))
    return Doubt(
        f"{name} in {subject.exercise} is now worth {now}, and a group was marked out of {was}",
        f"{name} is in a group that was given {score} out of {was}, and is now worth {now}.",
        (
            Remedy(f"Scale the group's mark to {format_points(scaled.score)}", {subject: scaled}, "Scale all"),
            Remedy("Remove the group's mark", {subject: None}, "Remove all these marks"),
        ),
    )


def _with_marks(result: Result, marks: list[Mark]) -> Result:
    if tuple(marks) == result.questions:
        return result
    return replace(result, questions=tuple(marks), score=round(sum(mark.score or 0 for mark in marks), 6))
