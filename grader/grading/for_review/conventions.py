"""Notices an answer that differs from the solution only by a convention that the prompt does not settle."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from grader.grading.allowances import RULES_OUT_THE_NORMAL, has_the_centre, is_an_interval
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.statements import Statement, any_has
from grader.questions.kinds.value import ValueQuestion
from grader.questions.open_choices import leaves_open
from grader.questions.prompts import asks_for_an_interval
from grader.values.content import Array, Content, numbers_in, reals_in
from grader.values.conversion import content_of
from grader.values.numbers import PERCENT, largest_in, within

_SPREAD = re.compile(r"\b(nan)?(std|var|stdev|variance|zscore)\(")
_SETTLES_THE_DIVISOR = re.compile(
    r"(?i)\b(sample|population)\W+(standard dev|(co)?variance|std|sd\b)|\b(ddof|unbiased|bessel|n ?[-\u2212] ?1)\b"
    r"|\bby \W?n\b|\{n\}"
)
_HINTS_AT_THE_DIVISOR = re.compile(r"(?i)\b(sample|population)\b|\.(std|var)\b")  # Only in the question's own prompt.
DEFAULTS = r"\bdefaults\b|(.s|the) default\b|default (setting|argument|option|parameter)"
_TWICE = re.compile(r"(?<![\w.])2(\.0)? \* |[^*]\* 2(\.0)?(?![\w.])")
_WELCH = re.compile(r"equal_var=False|usevar=.unequal")
_CUTS_OFF = re.compile(r"\b(int|floor|round)\(")
_T_DISTRIBUTION = re.compile(r"\bt\.(sf|cdf|ppf|isf|interval)\(")
_QUANTILES = re.compile(r"(quantile|percentile|iqr)\(")
_OWN_RULE_FOR_QUANTILES = re.compile(r"quantiles\(|(quantile|percentile|iqr)\(.*\b(method|interpolation)=")
_NAMES_A_RULE_FOR_QUANTILES = re.compile(rf"(?i)interpolat|\.(quantile|percentile)\b|`(quantile|percentile)|{DEFAULTS}")
_BY_SKLEARN = re.compile(r"\b(LogisticRegression|PoissonRegressor)\(")
_BY_STATSMODELS = re.compile(r"(?i)\b(logit|poisson|glm)\(")
_RESAMPLES = re.compile(r"bootstrap\(|resample\(|\.choices?\(|replace=True")
_NAMES_A_METHOD = re.compile(
    rf"{RULES_OUT_THE_NORMAL.pattern}|normal|Wald|Wilson|\bz\b|formula|standard error|bootstrap|resampl"
)
_GIVES_A_QUANTILE = re.compile(r"\b[12]\.\d\d")
_FOLDS = re.compile(r"\w*KFold\([^()]*\)|\bcv=\d+")
_NAMES_THE_FOLDS = re.compile(r"(?i)(stratifi|shuffl)ed (\w+ )?folds|kfold\(")  # Anywhere in the exercise.
_SETTLES_THE_FOLDS = re.compile(rf"(?i)stratif|shuffl|kfold|cv ?=|random.state|seed|`(cv|folds|kf)`|{DEFAULTS}")
_BY_OTHER_FOLDS = 0.15  # How far a score may be from the solution's, as a share of the largest score.
_COMPONENTS = re.compile(r"\b(PCA|TruncatedSVD|svd|eigh?)\(")
_CLUSTERS = re.compile(r"fit_predict\(|\.labels_\b|fcluster\(")
_SETTLES_ALL_RATES = re.compile(
    r"(?i)\b(rates|shares|answers|all|every|each)\b[^.]*\b(fractions|percentages|proportions)\b"
)
_OTHER_INTERVALS = re.compile(r"proportion_c\w+|wilson|\bt(?=\.(?:interval|ppf|isf)\()")
_OTHER_INTERVAL_ERROR = 0.06  # As a share of the width. The ends of a 90% interval are 0.08 from those for 95%.
_BY_Z_FOR_T = 0.042  # How much narrower z makes a 95% interval from 30 rows, which textbooks allow.
_BOOTSTRAP_ERROR = 0.08  # How far each end may be from the solution's, as a share of the width.


def open_convention(question: ValueQuestion, actual: Content, expected: Content, work: NotebookCode) -> str:
    """Returns words for the student's convention, or "" if their answer differs in some other way."""
    solution, prompt = work.solution_code.statements_for(question), work.bundle.prompts.get(question.id, "")
    if not question.IS_CAPTURED_WHOLE:
        return ""
    if leaves_percent_open(prompt, work) and not question.difference(expected, actual, PERCENT):
        return "is a fraction and not a percentage"
    if _is_two_standard_errors(question, actual, expected, work):
        return "seems to use 2 standard errors for 95%"
    if any_has(_WELCH, solution) and _has_whole_degrees(question, actual, work):
        return "seems to take a whole number for the degrees of freedom"
    if _is_a_bootstrap(question, reals_in(actual), reals_in(expected), work):
        return "seems to be a bootstrap interval"
    if _is_another_standard_interval(question, reals_in(actual), reals_in(expected), work):
        return "seems to be another standard interval"
    if _has_nearly_the_width(question, reals_in(actual), expected, work):
        return "has the right centre, and seems to take another quantile or standard error for its width"
    if _has_another_constant(question, actual, work):
        return "seems to take a slightly different value for a constant"
    if _is_from_another_solver(question, actual, work):
        return "seems to come from another library's solver"
    if _has_other_folds(question, actual, work):
        return "seems to come from other folds"
    if has_components(question, work) and _is_right_but_for_signs(actual, expected):
        return "has other signs for its components"
    if any_has(_CLUSTERS, solution) and _is_renumbered(actual, expected):
        return "numbers the clusters in another way"
    if _has_other_quantiles(question, reals_in(actual), reals_in(expected), work):
        return "seems to follow another rule for quantiles"
    if not (prompt and any_has(_SPREAD, solution)):
        return ""
    is_settled = _HINTS_AT_THE_DIVISOR.search(prompt) or any(map(_SETTLES_THE_DIVISOR.search, work.solution_code.prose))
    is_other = not is_settled and _has_other_divisor(actual, expected, work.own_statements(question), solution)
    return "makes another choice between n and n - 1" if is_other else ""


def leaves_percent_open(prompt: str, work: NotebookCode) -> bool:
    """Whether neither the prompt nor a general instruction says if a rate is a fraction or a percentage."""
    general = (text for text in work.solution_code.prose if _SETTLES_ALL_RATES.search(text))
    return leaves_open(prompt, "percent") and not any(general)


def _is_near_an_open_interval(prompt: str, theirs: Array, ours: Array, share_of_width: float) -> bool:
    """Whether the prompt asks for an interval and names no method, and each end is that near to the solution's."""
    if not (len(theirs) == len(ours) == 2 and asks_for_an_interval(prompt)) or _NAMES_A_METHOD.search(prompt):
        return False
    return bool(abs(theirs - ours).max() < share_of_width * np.ptp(ours))


def _is_a_bootstrap(question: ValueQuestion, theirs: Array, ours: Array, work: NotebookCode) -> bool:
    """Whether it is nearly the solution's interval and comes from resampling, where the prompt names no method."""
    is_near = _is_near_an_open_interval(work.bundle.prompts.get(question.id, ""), theirs, ours, _BOOTSTRAP_ERROR)
    return is_near and any_has(_RESAMPLES, work.own_statements(question))


def _is_another_standard_interval(question: ValueQuestion, theirs: Array, ours: Array, work: NotebookCode) -> bool:
    """Whether it is nearly the solution's normal interval, and is Wilson's, the exact one or a t interval."""
    prompt = work.bundle.prompts.get(question.id, "")
    if not _is_near_an_open_interval(prompt, theirs, ours, _OTHER_INTERVAL_ERROR):
        return False
    own, solution = (
        {found for each in side.added_statements(question) for found in _OTHER_INTERVALS.findall(each.text)}
        for side in (work, work.solution_code)
    )
    is_of_a_share = bool(re.search(r"(?i)\b(proportion|share|rate|fraction)\b", prompt))
    return own != solution and (is_of_a_share or not solution)


def _has_nearly_the_width(question: ValueQuestion, theirs: Array, expected: Content, work: NotebookCode) -> bool:
    """Whether an interval is as near as z for t, or n - 1 for n, leaves it, and the prompt doesn't rule those out."""
    ours, prompt = reals_in(expected), work.bundle.prompts.get(question.id, "")
    if not (prompt and is_an_interval(question, expected, work) and has_the_centre(theirs, ours)):
        return False
    is_open = not any(each.search(prompt) for each in (RULES_OUT_THE_NORMAL, _HINTS_AT_THE_DIVISOR, _GIVES_A_QUANTILE))
    is_open &= not any_has(_WELCH, work.solution_code.own_statements(question))  # It goes with an earlier test.
    return is_open and math.isclose(theirs[1] - theirs[0], ours[1] - ours[0], rel_tol=_BY_Z_FOR_T)


def _is_from_another_solver(question: ValueQuestion, actual: Content, work: NotebookCode) -> bool:
    """Whether it is within 2%, and one side fits with scikit-learn, which has a penalty, and one with statsmodels."""
    is_open = not re.search(r"(?i)statsmodels|scikit|sklearn|penal|regulari", work.bundle.prompts.get(question.id, ""))
    if not is_open or question.difference(actual, content_of(question.right), within(relative=0.02)):
        return False
    sides = work.added_statements(question), work.solution_code.added_statements(question)
    return any(any_has(_BY_SKLEARN, one) and any_has(_BY_STATSMODELS, other) for one, other in (sides, sides[::-1]))


def _has_other_folds(question: ValueQuestion, actual: Content, work: NotebookCode) -> bool:
    """Whether it is near the solution's score, and from as many folds, which are shuffled or stratified otherwise."""
    prompt, right = work.bundle.prompts.get(question.id, ""), content_of(question.right)
    if _NAMES_THE_FOLDS.search(work.solution_code.stub_text) or _SETTLES_THE_FOLDS.search(prompt):
        return False
    theirs, ours = (
        {found for one in side.own_statements(question) for found in _FOLDS.findall(one.text)}
        for side in (work, work.solution_code)
    )
    counts = [
        {(re.findall(r"(?:\(|n_splits=|cv=)(\d+)", each) or ["5"])[0] for each in side} for side in (theirs, ours)
    ]
    is_other = theirs != ours and counts[0] == counts[1]
    return is_other and not question.difference(actual, right, within(absolute=_BY_OTHER_FOLDS * largest_in(right)))


def has_components(question: ValueQuestion, work: NotebookCode) -> bool:
    """Whether the solution's answer rests on principal components or the like, each of which may have either sign."""
    return any_has(_COMPONENTS, work.solution_code.own_statements(question))


def _is_right_but_for_signs(actual: Content, expected: Content) -> bool:
    """Whether several numbers are right but for their signs. A single one, such as a variance, has only one sign."""
    theirs, ours = reals_in(actual), reals_in(expected)
    is_mixed = len(theirs) == len(ours) > 1 and ours.min() < 0 and not np.allclose(theirs, ours, 1e-5)
    return is_mixed and np.allclose(abs(theirs), abs(ours), 1e-5)


def _is_renumbered(actual: Content, expected: Content) -> bool:
    """Whether both put many rows into the same few groups, whatever number each gives to a group."""
    theirs, ours = ([one for part in numbers_in(each) for one in part.ravel().tolist()] for each in (actual, expected))
    pairs = set(zip(theirs, ours, strict=False))
    return len(theirs) == len(ours) and 1 < len(pairs) == len(set(theirs)) == len(set(ours)) <= len(ours) / 3


def _has_other_quantiles(question: ValueQuestion, theirs: Array, ours: Array, work: NotebookCode) -> bool:
    """Whether it is within 2% of the solution's quantiles, and its code interpolates between values in another way."""
    is_open = not _NAMES_A_RULE_FOR_QUANTILES.search(work.bundle.prompts.get(question.id, ""))
    is_near = len(theirs) == len(ours) > 0 and np.allclose(theirs, ours, 0.02, 0)
    is_own_rule = any_has(_OWN_RULE_FOR_QUANTILES, work.added_statements(question))
    return is_open and is_near and is_own_rule and any_has(_QUANTILES, work.solution_code.statements_for(question))


def _has_another_constant(question: ValueQuestion, actual: Content, work: NotebookCode) -> bool:
    """Whether both its value and a constant that students aren't told are within 1% of the solution's.

    One may divide pounds by 2.2, and the other multiply them by 0.4536.
    """
    solution, own = work.solution_code.statements_for(question), work.own_statements(question)
    theirs, ours = (_constants_in(statement.text for statement in side) for side in (own, solution))
    untold = ours - theirs - _constants_in([work.solution_code.stub_text])
    forms = (form for each in theirs - ours for form in (each, 1 / each))
    has_another = any(math.isclose(form, each, rel_tol=0.01) for form in forms for each in untold)
    return has_another and not question.difference(actual, content_of(question.right), within(relative=0.01))


def _constants_in(texts: Iterable[str]) -> set[float]:
    """Returns the numbers with decimals, and the days of a year, but no levels such as 0.95 and no quantiles."""
    found = {float(each) for text in texts for each in re.findall(r"(?<![\w.])(?:\d+\.\d+|365)(?!\w|\.\d)", text)}
    return {each for each in found if each and not (0.89 < each <= 1 or 1.6 < each <= 2.1)}


def _is_two_standard_errors(question: ValueQuestion, actual: Content, expected: Content, work: NotebookCode) -> bool:
    """Whether it is the right interval, but for a 2 in place of a quantile for 95% from about 20 rows or more."""
    theirs, ours = reals_in(actual), reals_in(expected)
    if not is_an_interval(question, expected, work) or not has_the_centre(theirs, ours) or theirs[0] >= theirs[1]:
        return False
    prompt = work.bundle.prompts.get(question.id, "")
    is_open = not RULES_OUT_THE_NORMAL.search(prompt) and "1.96" not in prompt
    quantile = 2 * (ours[1] - ours[0]) / (theirs[1] - theirs[0])
    return is_open and 1.959 < quantile < 2.1 and any_has(_TWICE, work.own_statements(question))


def _has_whole_degrees(question: ValueQuestion, actual: Content, work: NotebookCode) -> bool:
    """Whether it is Welch's test by hand, and as near as a textbook's rounding of the degrees of freedom leaves it."""
    own, is_near = work.own_statements(question), within(relative=0.01)
    is_by_hand = any_has(_T_DISTRIBUTION, own) and any_has(_CUTS_OFF, own)
    return is_by_hand and not question.difference(actual, content_of(question.right), is_near)


def _has_other_divisor(
    actual: Content, expected: Content, own: Sequence[Statement], solution: Sequence[Statement]
) -> bool:
    """Whether all numbers are off by one factor, which is n / (n - 1), its root or its inverse for some whole n."""
    theirs, ours = reals_in(actual), reals_in(expected)
    if theirs.shape != ours.shape or not (usable := np.isfinite(ours) & (abs(ours) > 1e-9)).any():
        return False
    factors = theirs[usable] / ours[usable]
    if not (np.allclose(factors, factors[0], 1e-9, 0) and 0.5 < factors[0] < 2 and factors[0] != 1):
        return False
    if any(math.isclose(one, factors[0] * other) for one in _multipliers(own) for other in _multipliers(solution)):
        return False  # Two standard deviations for three are off by 2 / 3 too.
    factor = max(factors[0], 1 / factors[0])
    return any(abs((n := each / (each - 1)) - round(n)) < 1e-4 and n > 2.5 for each in (factor, factor**2))


def _multipliers(statements: Sequence[Statement]) -> list[float]:
    """Returns the typed numbers that something is multiplied by."""
    found = (re.findall(r"(?<![\w.])(\d+\.?\d*) \* | \* (\d+\.?\d*)", each.text) for each in statements)
    return [float(before or after) for pairs in found for before, after in pairs]
