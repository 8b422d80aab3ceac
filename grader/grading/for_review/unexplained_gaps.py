"""Leaves a wrong answer to a person if it is very near the right one, and diagnosis has found no slip in its code.

Two right ways to integrate a curve may agree to only five digits. A tree breaks a tie between two splits by the order
of the columns, which a prompt seldom fixes, and so its scores may differ by some percent. Two
right simulations with the same seed differ if they use their random numbers in another order.
"""

import re
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from grader.common.plain_values import Value
from grader.common.results import Mark
from grader.common.wording import code
from grader.grading.diagnosis.generated_mistakes import has_long_numbers
from grader.grading.for_review.lucky_matches import NOT_NOISE, is_compared_loosely
from grader.grading.for_review.method_doubts import DRAWS, MAY_DRAW
from grader.grading.for_review.undecided import for_a_person
from grader.grading.question_code import NotebookCode
from grader.marking.evidence import Evidence
from grader.marking.feedback_lines import is_typed
from grader.notebooks.dataflow.statements import any_has
from grader.questions.kinds.value import ValueQuestion
from grader.questions.prompts import asks_for_an_interval
from grader.values.content import reals_in
from grader.values.conversion import content_of
from grader.values.figures.drawing import Drawing
from grader.values.numbers import within

_TREES = re.compile(r"\b(DecisionTree|RandomForest|ExtraTrees|GradientBoosting)\w+\(")
_BY_CHANCE = 0.1  # As a share of a number, or of an interval's width.
_FOR_TREES = within(relative=0.1)


def with_unexplained_gaps(marks: Sequence[Mark], work: NotebookCode, evidence: Evidence) -> tuple[Mark, ...]:
    """Returns the marks, with such an answer left to a person."""
    return tuple(_reconsidered(mark, work, evidence) if _is_unexplained(mark) else mark for mark in marks)


def _is_unexplained(mark: Mark) -> bool:
    return mark.verdict in ("wrong", "partial") and not (mark.mistake or mark.has_slip_credit)


def _reconsidered(mark: Mark, work: NotebookCode, evidence: Evidence) -> Mark:
    question, answer = work.solution_code.questions[mark.id], work.run.answers.get(mark.id)
    if not (answer and isinstance(question, ValueQuestion)) or question.is_right(answer.value, 0):
        return mark
    substituted = evidence.substituted(question, 0)
    corrected = substituted and substituted.answer
    if not (why := _how_near(question, (corrected or answer).value, work)):
        return mark
    opening = "With the right earlier answers, your" if corrected else "Your"
    return replace(for_a_person(mark, f"{opening} {code(mark.id)} {why}.", work.own_statements(question)), where=None)


def _how_near(question: ValueQuestion, value: Value, work: NotebookCode) -> str:
    """Returns the rest of a sentence on how near the value is and why, or "" if it isn't near enough."""
    actual, expected = content_of(value), content_of(question.right)
    if isinstance(expected, Drawing):  # At a wide tolerance, one line could pass for two.
        if not isinstance(actual, Drawing) or len(actual.series) != len(expected.series):
            return ""
    elif not (is_compared_loosely(question) and has_long_numbers(question)):
        return ""  # A count must be exact, and a stated tolerance already says what is near enough.
    own, solution = work.added_statements(question), work.solution_code.added_statements(question)
    if all(map(is_typed, own)) or question.is_right(value, 0):
        return ""
    if any_has(DRAWS, solution) and any_has(MAY_DRAW, own) and 0 < len(right := reals_in(expected)) <= 2:
        is_an_interval = len(right) == 2 and asks_for_an_interval(work.bundle.prompts.get(question.id, ""))
        chance = within(absolute=_BY_CHANCE * float(np.ptp(right))) if is_an_interval else within(relative=_BY_CHANCE)
        if question.matches(value, question.right, chance):
            return "is near the solution's, and other random draws may explain the rest"
    has_trees = all(any_has(_TREES, side.own_statements(question)) for side in (work, work.solution_code))
    if has_trees and question.matches(value, question.right, _FOR_TREES):
        return "is near the solution's, and the order of your columns may explain the rest"
    is_near = question.matches(value, question.right, NOT_NOISE)
    return "agrees with the solution's to five digits or more, but not exactly" if is_near else ""
