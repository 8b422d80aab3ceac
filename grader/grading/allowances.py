"""Widens a question for one student whose code takes a quantile from a table, or rounds a number on the way.

With a few dozen rows or more, 1.96 standard errors give nearly the interval that the t distribution does. And a result
from rounded parts can be nearer to the solution's than a rounding is, without being a rounding of it.
"""

import re

import numpy as np
from msgspec.structs import replace

from grader.grading.question_code import NotebookCode
from grader.marking.keys import Key
from grader.questions.kinds.value import ValueQuestion
from grader.questions.registry import AnyQuestion
from grader.values.content import count_of, numbers_in
from grader.values.conversion import content_of

_QUANTILE = re.compile(r"(?<![\w.])(1\.[6-9]|2\.[0-7])\d+\b|\bnorm\.(ppf|interval|isf)\(")
_ROUNDS = re.compile(r"\bround\(")
_RULES_OUT_THE_NORMAL = re.compile(
    r"(?i)\bt\W{1,3}(dist|interval|based|quantile|crit|confid|CI)|\bexact|\bstudent|\bWelch|\bprediction"
)
# How far each end of an interval may be off, as a share of its width.
_NORMAL_FOR_T = 0.01  # At 95%, that allows it from about 60 rows up.
_FROM_A_TABLE = 0.0013  # The right quantile, to two decimals.
# How far a number in any other answer may be off, as a share of itself.
_ROUNDED_QUANTILE, _ROUNDED_PART = 2e-4, 2e-5


def with_allowances(key: Key, work: NotebookCode) -> Key:
    """Returns the key with a tolerance on each question that this student approximates, where the prompt allows it."""
    sources = [cell.source for cell in work.placement.cells if cell.kind == "code"]
    if not any(_QUANTILE.search(source) or _ROUNDS.search(source) for source in sources):
        return key
    return replace(key, questions=tuple(_widened(question, work) for question in key.questions))


def _widened(question: AnyQuestion, work: NotebookCode) -> AnyQuestion:
    if type(question) is not ValueQuestion or question.has_tolerance or question.bounds or question.precision:
        return question
    answer, right = work.run.answers.get(question.id), content_of(question.right)
    numbers = np.concatenate([[], *(each.ravel() for each in numbers_in(right) if each.dtype.kind == "f")])
    # A tolerance replaces the rule on rounding, so only an answer that needs it gets one. A count never does.
    if not answer or (numbers == numbers.round()).all() or question.is_right(answer.value, 0):
        return question
    has_quantile = _uses(_QUANTILE, question, work)
    if has_quantile and len(numbers) == count_of(right) == 2:
        prompt = work.bundle.prompts.get(question.id, "")
        is_strict = _uses(_QUANTILE, question, work.solution_code) or _RULES_OUT_THE_NORMAL.search(prompt)
        return replace(question, tolerance=(_FROM_A_TABLE if is_strict else _NORMAL_FOR_T) * float(np.ptp(numbers)))
    if not (has_quantile or _uses(_ROUNDS, question, work)):
        return question
    widened = replace(question, relative_tolerance=_ROUNDED_QUANTILE if has_quantile else _ROUNDED_PART)
    return widened if widened.is_right(answer.value, 0) else question


def _uses(pattern: re.Pattern[str], question: ValueQuestion, work: NotebookCode) -> bool:
    return any(pattern.search(statement.text) for statement in work.own_statements(question))
