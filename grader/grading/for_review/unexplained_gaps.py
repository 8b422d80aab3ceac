"""Leaves a wrong answer to a person if it is very near the right one, and diagnosis has found no slip in its code.

Two right ways to integrate a curve may agree to only five digits. A tree breaks a tie between two splits by the order
of the columns, which a prompt seldom fixes, and so its scores may differ by some percent.
"""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from grader.common.results import Mark
from grader.common.wording import code
from grader.grading.diagnosis.generated_mistakes import has_long_numbers
from grader.grading.for_review.lucky_matches import is_compared_loosely
from grader.grading.for_review.undecided import for_a_person
from grader.grading.question_code import NotebookCode
from grader.marking.feedback_lines import is_typed
from grader.notebooks.dataflow.statements import any_has
from grader.questions.kinds.value import ValueQuestion
from grader.values.conversion import content_of
from grader.values.numbers import within

_TREES = re.compile(r"\b(DecisionTree|RandomForest|ExtraTrees|GradientBoosting)\w+\(")
_FOR_TREES, _FIVE_DIGITS = within(relative=0.1), within(relative=1e-5)


def with_unexplained_gaps(marks: Sequence[Mark], work: NotebookCode) -> tuple[Mark, ...]:
    """Returns the marks, with such an answer left to a person."""
    return tuple(
        _reconsidered(mark, work) if mark.verdict in ("wrong", "partial") and not mark.mistake else mark
        for mark in marks
    )


def _reconsidered(mark: Mark, work: NotebookCode) -> Mark:
    question, answer = work.solution_code.questions[mark.id], work.run.answers.get(mark.id)
    if (
        not (answer and isinstance(question, ValueQuestion))
        or mark.has_slip_credit
        or question.is_right(answer.value, 0)
    ):
        return mark
    own, solution = work.own_statements(question), work.solution_code.own_statements(question)
    if question.KIND == "figure":  # At a wide tolerance, one line could pass for two.
        sizes = [len(getattr(content_of(each), "series", ())) for each in (answer.value, question.right)]
        if sizes[0] != sizes[1]:
            return mark
    elif not (is_compared_loosely(question) and has_long_numbers(question)):
        return mark
    if (
        any_has(_TREES, own)
        and any_has(_TREES, solution)
        and question.matches(answer.value, question.right, _FOR_TREES)
    ):
        why = "is near the solution's, and the order of your columns may explain the rest"
    elif not all(map(is_typed, own)) and question.matches(answer.value, question.right, _FIVE_DIGITS):
        why = "agrees with the solution's to five digits, but no further"
    else:
        return mark
    return replace(for_a_person(mark, f"Your {code(mark.id)} {why}.", own), where=None)
