"""Chooses the variant of the data on which a notebook is graded, so that honest work never loses marks over its id."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.results import GradedSubmission
from grader.common.student_ids import edition_in, id_typed_in, unquoted_id_in, variant_for
from grader.marking.keys import Key
from grader.marking.submission_notes import UNQUOTED_ID, WITHOUT_ID

# Grades the notebook on the data of this id, among so many variants. It also gives the id that the run found.
GradeAs: TypeAlias = Callable[[str, int], tuple[GradedSubmission, str]]


def on_its_variant(key: Key, cells: Sequence[Cell], grade_as: GradeAs) -> GradedSubmission:
    """Grades the notebook on the variant for the id that it sets. An id without quotes is tried both ways."""
    text = "\n".join(cell.source for cell in cells if cell.kind == "code")
    count, _ = edition_in(text) or (len(key.variants), "")
    # Its text nearly always tells the id, but only a run is sure to.
    guess = id_typed_in(text)
    graded, found = grade_as(guess, count)
    if found and variant_for(found, count) != variant_for(guess, count):
        graded, _ = grade_as(found, count)
    result = replace(graded.result, typed_id=found or guess)
    if not result.typed_id and (unquoted := unquoted_id_in(text)):  # They may have worked with it, or without.
        other, _ = grade_as(unquoted, count)
        graded = max(other, graded, key=lambda graded: graded.result.score or 0)
        result = replace(graded.result, notes=(*graded.result.notes, UNQUOTED_ID))
    elif not result.typed_id:
        result = replace(result, notes=(*result.notes, WITHOUT_ID))
    return replace(graded, result=result)
