"""Leaves an answer to a person if it isn't the solution's, and its question was asked with `review_if_wrong=True`."""

from collections.abc import Sequence

from grader.common.results import Mark
from grader.grading.diagnosis.code_slice import own_statements
from grader.grading.for_review.undecided import for_a_person
from grader.grading.question_code import NotebookCode
from grader.questions import captions

_WHY = "Your answer differs from the solution's, but this question may have other right answers."
_OF_CAPTIONS = {mistake.id for mistake in captions.MISTAKES}  # The data are then the solution's.


def with_open_questions(marks: Sequence[Mark], work: NotebookCode) -> tuple[Mark, ...]:
    questions = work.solution_code.questions
    return tuple(
        for_a_person(mark, _WHY, own_statements(work, questions[mark.id]))
        if questions[mark.id].is_reviewed_if_wrong
        and mark.verdict in ("wrong", "partial")
        and mark.mistake not in _OF_CAPTIONS
        else mark
        for mark in marks
    )
