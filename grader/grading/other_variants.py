"""Finds which other students' data a wrong value would be right for, as a sign of copying.

Only the instructor is told.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.common.results import Mark
from grader.common.run_protocol import Run
from grader.grading.diagnosis.code_slice import own_statements
from grader.grading.question_code import NotebookCode
from grader.marking.feedback_lines import is_typed
from grader.marking.keys import Key
from grader.questions.kinds.value import is_distinctive


def with_other_variants(marks: Sequence[Mark], run: Run, key: Key, work: NotebookCode) -> tuple[Mark, ...]:
    """Returns the marks with `other_variants` set. `key` is the exercise's, with all of its variants."""
    by_variant = (key.questions, *(variant.questions for variant in key.variants))

    def fitting(mark: Mark) -> tuple[int, ...]:
        question, answer = work.solution_code.questions[mark.id], run.answers.get(mark.id)
        if mark.verdict != "wrong" or not answer or question.KIND != "number" or question.bounds:
            return ()
        if question.is_right(answer.value, 0):
            return ()
        others = ((at, one) for at, each in enumerate(by_variant) for one in each)
        found = tuple(at for at, each in others if each.id == mark.id and each.is_right(answer.value, 0))
        if not found or is_distinctive(answer.value):
            return found
        # A small count says something only if it is typed, and fits one variant.
        return found if len(found) == 1 and all(map(is_typed, own_statements(work, question))) else ()

    return tuple(
        replace(mark, other_variants=fitting(mark)) if mark.id in work.solution_code.questions else mark
        for mark in marks
    )
