"""What a tutor would add about a slip, once an edit has shown what kind it is.

A sentence says what the student's code does, or what idea is missing. It never quotes the solution.
"""

import re
from functools import lru_cache

from grader.grading.diagnosis.edits.change import Meaning

# Each pattern is looked for in a line such as "missing-step: trips > _0.drop_duplicates()", which has the slip's id,
# the code at fault and the code that mends it. The first that fits is used.
_EXPLANATIONS = {
    r"predict > .*(predict_proba|decision_function)": "`predict` gives class labels, where scores are needed.",
    r"predict > a threshold": "`predict` always cuts at a probability of one half.",
    r"argument-nan_policy": "Missing values get into the test, and spoil its result.",
    r"predict_proba > predict$": "`predict_proba` gives probabilities, where class labels are needed.",
    r"fit_transform > (_0\.)?transform": "The test rows must be scaled as the training rows were, and not fitted anew.",
    r"^wrong-variable: \w*tr(ain)?\w* > \w*te": "That variable holds the training rows.",
    r"^wrong-variable: (?!\w*t[er])\w+ > \w*train": "That variable holds the test rows too.",
    r"^wrong-variable: \w*te(st)?\w* > \w*tr": "That variable holds the test rows.",
    r"^extra-step: fillna": "Filling the gaps makes them count as if they were real values.",
    r"^extra-step: dropna": "That drops rows which this question needs.",
    r"ttest_ind > .*ttest_rel": "That test takes the two samples to be independent.",
    r"ttest_rel > .*ttest_ind": "That test takes the two samples to be paired.",
    r": (count|size) > (_0\.)?(count|size)": "`size` counts all rows, and `count` only those with a value.",
    r"^missing-step: .*> .*drop_duplicates": "Repeated rows are still in.",
    r"^missing-step: .*> .*\b(dropna|notna|notnull)\(": "Rows with missing values are still in.",
    r"^missing-step: .*> .*\b(fillna|interpolate|ffill)\(": "Check how the gaps in the data are filled.",
    r"^missing-step: .*> .*\.str\.(lower|upper|title|capitalize|casefold|strip)\(": (
        "Text that is spelt in different ways still counts as different."
    ),
    r"^missing-step: .*> (round\(_0, \d\)|_0\.round\(\d\))$": "It isn't rounded as the question asks.",
    r"^missing-step: .*> .*add_constant": "The model has no intercept.",
    r"^missing-step: .*> .*Scaler": "The features aren't standardised at this step.",
    r"^missing-(step|root): .*> [^~]*\b(?![^']*~)(log(?!it)|exp)\w*\(": (
        "The value isn't on the scale that is asked for."
    ),
    r"^missing-step: .*> .*\bn(larg|small)est\(": "Check which end of the order is asked for.",
    r"^missing-step: .*> .*\bsort": "It isn't in the order that the next step needs.",
    r"^wrong-function: .*> _0(\.loc)?\[.*([<>]|[=!]=|isin|between)": "Check which rows or entries it should keep.",
    r"^missing-step: .*> _0(\.loc)?\[.*([<>]|[=!]=|isin|between)": "It still has rows that the question leaves out.",
    r"^missing-step: .*> (.*\.query\(|_0(\.loc)?\[.*\.str\.(contains|startswith|endswith))": (
        "It still has rows that the question leaves out."
    ),
    r"^missing-step: .*> .*\b(replace|mask)\(.*nan": "A value that stands for a missing one still counts as real.",
    r"^missing-step: .*> _0\['\w+'\]$": "That takes in the whole table, where one column is meant.",
    r"^missing-step: .*> .*\b(reindex|asfreq)\(": "It has no rows for the labels or dates that the data lack.",
    r"^missing-step: .*> .*\bset_index\((?!.*\b(resample|rolling)\()": (
        "pandas lines values up by their index, so check what the index holds."
    ),
    r"^missing-step: .*> .*\b(merge|join)\(": "It needs something from another table.",
    r"^missing-step: .*> .*\b(melt|stack)\(": "The table is still in wide form, where long form is needed.",
    r"^missing-step: .*> .*\b(pivot|unstack)\(": "The table is still in long form, where wide form is needed.",
    r"^missing-step: .*> .*\bn?unique\(": "Repeats are counted more than once.",
    r"^missing-step: .*(cdf|sf|pval).* > (2 \* _0|_0 [*/] 2)$": "Check whether the test is one-sided or two-sided.",
    r"^missing-step: .*> (10{3,} \* _0|_0 [*/] (10{3,}|60|3600))$": "It isn't in the units that are asked for.",
    r"^missing-step: .*> (100 \* _0|_0 \* 100)$": "It is a fraction, where a percentage is needed.",
    r"^wrong-function: (glm|ols|GLM|OLS|[pP]robit) > .*[lL]ogit|argument-family": (
        "Check which kind of regression is asked for."
    ),
    r"^wrong-function: (ols|OLS) > .*(wls|WLS)\(": "That fit gives all rows the same weight.",
    r"^wrong-argument: '[^']*~": "Check the formula's terms against those in the question.",
    r"argument-subset": "Check which columns decide whether a row is dropped.",
    r"argument-axis": "It works along the wrong axis: rows in place of columns, or the reverse.",
    r"argument-normalize": "Check whether counts or shares are needed, and shares of what.",
    r"argument-ddof": "Check whether the spread is that of a sample or of a whole population.",
    r"argument-equal_var": "Check what the test assumes about the two variances.",
    r"argument-alternative": "Check whether the test is one-sided or two-sided.",
    r"argument-correction": "Check whether a continuity correction is asked for.",
    r"argument-how": "Check what the join does with rows that have no partner.",
    r"argument-replace": "Check whether a row may be drawn more than once.",
    r"argument-stratify": "Check whether both parts are to have the same mix of classes.",
    r"argument-right": "Check which bin a value falls into when it lies just on an edge.",
    r"argument-keep": "Check which of the repeated rows is kept.",
    r"argument-(ascending|reverse)": "The order is the wrong way round.",
    r"argument-weights|^wrong-function: mean > .*average": "Check whether all rows are to have the same weight.",
    r"argument-(center|min_periods|window)": "Check which rows each window covers.",
    r"^missing-count": "It is a total, where a mean is needed.",
    r"argument-scoring": "Check which measure the model is scored by.",
    r"argument-(dayfirst|format)": "Check how the dates are read.",
    r"^wrong-\w+: .*> .*\b(percentile|quantile|ppf)\(": "Check how much of the distribution lies in each tail.",
    r"^wrong-arguments: (plot|scatter|barh?|hist) ": "Check what goes on each axis, and how it was worked out.",
    r"^wrong-rows": "Check which rows it may learn from.",
    r"^wrong-condition": "It keeps other rows than the question asks for.",
}


@lru_cache(4096)
def explanation_of(meaning: Meaning) -> str:
    """Returns a sentence on the slip that an edit mends, or "" if there is nothing to add to its name."""
    # Where the solution's step takes the place of another function, that step is also what the code lacks.
    is_replaced = meaning.mends.id == "wrong-function" and meaning.makes and meaning.makes.what == "step"
    ids = (meaning.mends.id, "missing-step") if is_replaced else (meaning.mends.id,)
    lines = [f"{each}: {meaning.mends.text} > {meaning.makes.text if meaning.makes else ''}" for each in ids]
    fitting = [pattern for line in lines for pattern in _EXPLANATIONS if re.search(pattern, line)]
    # A step that cleans in several ways at once doesn't show which of them was lacking.
    is_unclear = (
        len(fitting) > 1 and all(each.startswith("^missing-step") for each in fitting) and ".assign(" in lines[0]
    )
    return _EXPLANATIONS[fitting[0]] if fitting and not is_unclear else ""
