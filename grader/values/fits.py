"""A fitted model as content. Two are equal if they are the same fit, however they were specified.

Names and the order of terms and rows never count, so everything here is sorted. statsmodels keeps the data with the
model, and its fits are compared by their fitted values. scikit-learn keeps only what was learned, such as coefficients.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.common.plain_values import Typed
from grader.common.wording import counted
from grader.values.adapters.adapter import Capturer, ConvertPart
from grader.values.compare import Comparison, SelfComparing
from grader.values.content import Array, Content
from grader.values.differences import Difference, wrong_form

FIT = "fit"  # The `type` of a plain value that holds one.
LINEAR = "linear"  # The family of every model that is described by its coefficients.
_MOST_KEPT = 200  # Longer arrays are kept as so many quantiles.


@dataclass(frozen=True, eq=False)
class Fit(SelfComparing):
    """What a model has learned. The arrays are sorted, and empty where the library doesn't keep them."""

    family: str  # `LINEAR`, or the model's class with any settings that matter.
    learned: Array
    fitted: Array
    response: Array
    rows: int
    has_intercept: bool
    covariance: str  # How its standard errors are worked out.

    form = "a fitted model"

    def as_text(self) -> str:
        return f"a model fitted on {counted(self.rows, 'row')}" if self.rows else self.form

    def difference(self, actual: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(actual, Fit):
            return wrong_form(actual, self.form)
        have_data = actual.rows and self.rows
        if have_data and actual.rows != self.rows:
            how_many = "more" if actual.rows > self.rows else "fewer"
            return Difference(actual, f"is fitted on {counted(actual.rows, 'row')}, which is {how_many} than it should")
        if have_data and not _is_close(actual.response, self.response, 1e-6):
            return Difference(actual, "has another response than the one asked for, or has it on another scale")
        if have_data and _is_close(actual.fitted, self.fitted, 1e-4):
            is_same = actual.covariance == self.covariance
            return None if is_same else Difference(actual, "is the right fit, with another kind of standard errors")
        if actual.family != self.family:
            return Difference(actual, "is another kind of model than the one asked for, or has other settings")
        if not have_data and _is_close(actual.learned, self.learned, 2e-3):  # Solvers stop at slightly other places.
            return None
        return Difference(actual, self._what_differs(actual))

    def _what_differs(self, actual: "Fit") -> str:
        if actual.has_intercept != self.has_intercept:
            return "has an intercept, which wasn't asked for" if actual.has_intercept else "has no intercept"
        if self.family == LINEAR and (extra := len(actual.learned) - len(self.learned)):
            how_many = "more" if extra > 0 else "fewer"
            return f"has {counted(len(actual.learned), 'coefficient')}, which is {how_many} than the model asked for"
        return "is another fit than the one asked for: check its rows, its features and its settings"


class AsFit:
    """Wraps a scikit-learn model, to ask `capture` for what it has learned and not for its settings."""

    def __init__(self, model: Any) -> None:
        self.model = model


def as_plain_value(library: str, fit: Fit, capturer: Capturer) -> Typed:
    """Returns a fit as a plain value, with its arrays sorted and shortened."""
    arrays = (np.sort(np.asarray(each, float), axis=None) for each in (fit.learned, fit.fitted, fit.response))
    kept = [np.quantile(each, np.linspace(0, 1, _MOST_KEPT)) if len(each) > _MOST_KEPT else each for each in arrays]
    return Typed(library, FIT, capturer.each([fit.family, *kept, fit.rows, fit.has_intercept, fit.covariance]))


def read(value: Typed, convert_part: ConvertPart) -> Fit:
    """Returns the `Fit` in a plain value. Every part is converted, since a student's kernel sent it."""
    family, *arrays, rows, has_intercept, covariance = map(convert_part, value.items)
    learned, fitted, response = (np.asarray(each, float).ravel() for each in arrays)
    return Fit(str(family), learned, fitted, response, int(rows), bool(has_intercept), str(covariance))


def _is_close(actual: Array, expected: Array, tolerance: float) -> bool:
    """Whether each number is near its counterpart, in proportion to the smaller of its own size and their spread."""
    if actual.shape != expected.shape or not len(expected):
        return False
    scale = np.minimum(abs(expected), np.ptp(expected) or np.inf) + 0.1 * np.median(abs(expected - expected.mean()))
    return bool((abs(actual - expected) <= tolerance * scale + 1e-12).all())
