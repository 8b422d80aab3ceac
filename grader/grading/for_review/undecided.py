"""Takes the score off an answer that the grader can't mark fairly, so that a person marks it."""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.common.results import Mark
from grader.common.wording import code
from grader.marking.feedback import RIGHT_METHOD
from grader.notebooks.dataflow.statements import Statement


def is_full(mark: Mark) -> bool:
    return mark.verdict in ("correct", "carried")


def for_a_person(mark: Mark, why: str, work: Sequence[Statement]) -> Mark:
    """Returns the mark as `to_review`, with the cells of the student's `work` for the marker to read."""
    return replace(
        mark,
        verdict="to_review",
        score=None if mark.max_score else 0,
        mistake=None,
        feedback=f"{why} A person will mark this answer." if mark.max_score else why,
        hint="",
        cells=tuple(sorted({statement.cell + 1 for statement in work})),
    )


def without_blame(marks: Sequence[Mark]) -> tuple[Mark, ...]:
    """Removes the advice to mend an earlier answer from a carried mark, if a person has yet to mark that answer."""
    undecided = [code(mark.id) for mark in marks if mark.verdict == "to_review"]
    return tuple(
        replace(mark, feedback=RIGHT_METHOD)
        if mark.verdict == "carried" and any(name in mark.feedback for name in undecided)
        else mark
        for mark in marks
    )
