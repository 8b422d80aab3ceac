"""Widens a question for a student who takes a quantile from a table, rounds on the way, or keeps harmless columns.

With a few dozen rows or more, 1.96 standard errors give nearly the interval that the t distribution does. And a result
from rounded parts can be nearer to the solution's than a rounding is, without being a rounding of it.
"""

import re

import numpy as np
from msgspec.structs import replace

from grader.grading.extra_columns import may_have_extra_columns
from grader.grading.question_code import NotebookCode
from grader.marking.keys import Key
from grader.notebooks.dataflow.statements import any_has
from grader.questions.kinds.value import ValueQuestion
from grader.questions.registry import AnyQuestion
from grader.values.content import Array, Content, count_of, reals_in
from grader.values.conversion import content_of

_NORMAL = r"\bnorm\.(ppf|interval|isf)\(|\bzconfint"
_QUANTILE = re.compile(rf"(?<![\w.])(1\.[6-9]|2\.[0-7])\d+\b|{_NORMAL}")
_NORMAL_QUANTILE = re.compile(rf"(?<![\w.])(1\.(6[45]|96|959)|2\.(3[23]|5[78]))\d*\b|{_NORMAL}")
_TYPED_NORMAL = re.compile(r"(?<![\w.])(1\.96|1\.645|2\.576)\b")
_FROM_A_LIBRARY = re.compile(r"conf_?int\(|confidence_interval\(")
_GLM = re.compile(r"\b(glm|GLM)\(")  # Its intervals take the normal quantile.
_INTERVAL = re.compile(r"(?i)interval|conf_?int|confidence|_ci\b|\bci\b|ppf|isf|summary_frame|1\.96")
_ROUNDS = re.compile(r"\bround\(")
RULES_OUT_THE_NORMAL = re.compile(
    r"(?i)\bt\W{1,3}(dist|interval|based|quantile|crit|confid|CI|ppf)|\bstudent(.?s)?\W{1,3}t\b|\bWelch"
    r"|\b(exact|prediction)\W+(\S+ ){0,2}?(interval|limits|bounds|CI\b|method|distribution|quantile|critical)"
)
# How far each end of an interval may be off, as a share of its width.
_NORMAL_FOR_T = 0.01  # At 95%, that allows it from about 60 rows up.
_FROM_A_TABLE = 0.0013  # The right quantile, to two decimals.
# How far a number in any other answer may be off, as a share of itself.
_ROUNDED_QUANTILE, _ROUNDED_PART = 2e-4, 2e-5


def with_allowances(key: Key, work: NotebookCode) -> Key:
    """Returns the key with each question widened as far as this student's way needs, and the prompt allows."""
    questions = (_with_their_columns(question, work) for question in key.questions)
    sources = [cell.source for cell in work.placement.cells if cell.kind == "code"]
    if any(each.search(source) for source in sources for each in (_QUANTILE, _ROUNDS, _GLM, _FROM_A_LIBRARY)):
        questions = (_widened(question, work) for question in questions)
    return replace(key, questions=tuple(questions))


def _with_their_columns(question: AnyQuestion, work: NotebookCode) -> AnyQuestion:
    is_allowed = type(question) is ValueQuestion and may_have_extra_columns(question, work)
    return replace(question, extra_columns=True) if is_allowed else question


def _widened(question: AnyQuestion, work: NotebookCode) -> AnyQuestion:
    if type(question) is not ValueQuestion or question.has_tolerance or question.bounds or question.precision:
        return question
    answer, right = work.run.answers.get(question.id), content_of(question.right)
    numbers = reals_in(right)
    # A tolerance replaces the rule on rounding, so only an answer that needs it gets one. A count never does.
    if not answer or (numbers == numbers.round()).all() or question.is_right(answer.value, 0):
        return question
    own = work.own_statements(question)
    has_quantile = any_has(_QUANTILE, own)
    is_normal = any_has(_NORMAL_QUANTILE, own) or any_has(_GLM, own)
    if is_an_interval(question, right, work) and (has_quantile or is_normal):
        is_strict = (
            any_has(_QUANTILE, work.solution_code.own_statements(question))
            or RULES_OUT_THE_NORMAL.search(work.bundle.prompts.get(question.id, ""))
            or not (is_normal and has_the_centre(reals_in(content_of(answer.value)), numbers))
        )
        return replace(question, tolerance=(_FROM_A_TABLE if is_strict else _NORMAL_FOR_T) * float(np.ptp(numbers)))
    # The solution may be the one with the rounded quantile, while the student's library has the exact one.
    has_quantile |= any_has(_FROM_A_LIBRARY, own) and any_has(
        _TYPED_NORMAL, work.solution_code.own_statements(question)
    )
    if not (has_quantile or any_has(_ROUNDS, own)):
        return question
    widened = replace(question, relative_tolerance=_ROUNDED_QUANTILE if has_quantile else _ROUNDED_PART)
    return widened if widened.is_right(answer.value, 0) else question


def is_an_interval(question: ValueQuestion, right: Content, work: NotebookCode) -> bool:
    """Whether the right answer is two numbers, and the solution's code shows that they are an interval's ends."""
    is_a_pair = len(reals_in(right)) == count_of(right) == 2
    return is_a_pair and any_has(_INTERVAL, work.solution_code.own_statements(question))


def has_the_centre(ends: Array, right: Array) -> bool:
    """Whether an interval has the right centre, as it is or on a log scale. Another quantile changes only its width."""
    if len(ends) != 2:
        return False
    gaps = [ends.mean() - right.mean()]
    gaps += [np.sqrt(ends.prod()) - np.sqrt(right.prod())] if min(*ends, *right) > 0 else []
    return bool(min(map(abs, gaps)) <= _FROM_A_TABLE * np.ptp(right))
