"""Notices an answer that differs from the solution only by a convention that the prompt does not settle."""

import re

import numpy as np

from grader.grading.allowances import RULES_OUT_THE_NORMAL, has_the_centre
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.statements import any_has
from grader.questions.kinds.value import ValueQuestion
from grader.values.content import Array, Content, reals_in
from grader.values.conversion import content_of
from grader.values.numbers import within

_SPREAD = re.compile(r"\b(nan)?(std|var|stdev|variance|zscore)\(")
_SETTLES_THE_DIVISOR = re.compile(r"(?i)\b(sample|population|ddof|unbiased|bessel|n ?[-\u2212] ?1)\b|\bby \W?n\b|\{n\}")
_LEAST_SQUARES = re.compile(r"\bLinearRegression\(")
_TWICE = re.compile(r"(?<![\w.])2(\.0)? \* |[^*]\* 2(\.0)?(?![\w.])")
_WELCH = re.compile(r"equal_var=False|usevar=.unequal")
_CUTS_OFF = re.compile(r"\b(int|floor|round)\(")
_T_DISTRIBUTION = re.compile(r"\bt\.(sf|cdf|ppf|isf|interval)\(")
_SCALES = re.compile(r"Scaler\(")


def open_convention(question: ValueQuestion, actual: Content, expected: Content, work: NotebookCode) -> str:
    """Returns words for the student's convention, or "" if their answer differs in some other way."""
    solution = work.solution_code.statements_for(question)
    if question.KIND == "model":  # Scaling changes the coefficients of least squares, but none of its predictions.
        own = work.own_statements(question)
        is_scaled = any_has(_SCALES, own) and not any_has(_SCALES, solution)
        is_alike = any_has(_LEAST_SQUARES, own) and any_has(_LEAST_SQUARES, solution)
        return "is fitted to scaled features" if is_scaled and is_alike else ""
    if question.IS_CAPTURED_WHOLE and _is_two_standard_errors(question, reals_in(actual), reals_in(expected), work):
        return "seems to use 2 standard errors for 95%"
    if question.IS_CAPTURED_WHOLE and any_has(_WELCH, solution) and _has_whole_degrees(question, actual, work):
        return "seems to take a whole number for the degrees of freedom"
    is_open = question.IS_CAPTURED_WHOLE and not any(map(_SETTLES_THE_DIVISOR.search, work.solution_code.prose))
    is_other = is_open and work.bundle.prompts.get(question.id) and any_has(_SPREAD, solution)
    return "makes another choice between n and n - 1" if is_other and _has_other_divisor(actual, expected) else ""


def _is_two_standard_errors(question: ValueQuestion, theirs: Array, ours: Array, work: NotebookCode) -> bool:
    """Whether it is the right interval, but for a 2 in place of a quantile for 95% from about 20 rows or more."""
    if len(ours) != 2 or not has_the_centre(theirs, ours) or theirs[0] >= theirs[1]:
        return False
    is_open = not RULES_OUT_THE_NORMAL.search(work.bundle.prompts.get(question.id, ""))
    quantile = 2 * (ours[1] - ours[0]) / (theirs[1] - theirs[0])
    return is_open and 1.959 < quantile < 2.1 and any_has(_TWICE, work.own_statements(question))


def _has_whole_degrees(question: ValueQuestion, actual: Content, work: NotebookCode) -> bool:
    """Whether it is Welch's test by hand, and as near as a textbook's rounding of the degrees of freedom leaves it."""
    own, is_near = work.own_statements(question), within(relative=0.01)
    is_by_hand = any_has(_T_DISTRIBUTION, own) and any_has(_CUTS_OFF, own)
    return is_by_hand and not question.difference(actual, content_of(question.right), is_near)


def _has_other_divisor(actual: Content, expected: Content) -> bool:
    """Whether all numbers are off by one factor, which is n / (n - 1), its root or its inverse for some whole n."""
    theirs, ours = reals_in(actual), reals_in(expected)
    if theirs.shape != ours.shape or not (usable := np.isfinite(ours) & (abs(ours) > 1e-9)).any():
        return False
    factors = theirs[usable] / ours[usable]
    if not (np.allclose(factors, factors[0], 1e-9, 0) and 0.5 < factors[0] < 2 and factors[0] != 1):
        return False
    factor = max(factors[0], 1 / factors[0])
    return any(abs((n := each / (each - 1)) - round(n)) < 1e-4 and n > 2.5 for each in (factor, factor**2))
