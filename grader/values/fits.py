"""A fitted model as content. Two are equal if they are the same fit, however they were specified.

Names and the order of terms and rows never count, so everything here is sorted. statsmodels keeps the data with the
model, and its fits are compared by their fitted values. scikit-learn keeps only what was learned, such as coefficients.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.common.plain_values import Typed
from grader.common.wording import counted
from grader.values.adapters.adapter import Capturer, ConvertPart
from grader.values.compare import Comparison
from grader.values.content import Array, Content
from grader.values.differences import Difference, wrong_form
from grader.values.uncompared import PartlyComparing

FIT = "fit"  # The `type` of a plain value that holds one.
LINEAR = "linear"  # The family of every model that is described by its coefficients.
_ZERO = 1e-11  # As a share of the largest coefficient.
_MOST_KEPT = 200  # Longer arrays are kept as so many quantiles.


@dataclass(frozen=True, eq=False)
class Fit(PartlyComparing):
    """What a model has learned. The arrays are sorted, and empty where the library doesn't keep them."""

    family: str  # `LINEAR`, or the model's class with any settings that matter.
    learned: Array
    fitted: Array
    response: Array
    rows: int
    has_intercept: bool
    covariance: str  # How its standard errors are worked out.
    prepares: Array | None = None  # For a pipeline, what the steps before its last have learned.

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
        # A column of ones gets a coefficient of 0 beside an intercept. In the intercept's place, it leaves that at 0.
        learned = [fit.learned for fit in (actual, self)]
        if self.has_intercept and len(actual.learned) != len(self.learned):
            learned = [each[abs(each) > _ZERO * abs(each).max(initial=0)] for each in learned]
        if not have_data and _is_close(learned[0], learned[1], 2e-3):  # Solvers stop at slightly other places.
            return None
        return Difference(actual, self._what_differs(actual))

    def not_compared(self, actual: Content, comparison: Comparison) -> str:
        """Doubts a pipeline that was fitted on data which were scaled already. On raw rows it predicts nonsense."""
        theirs, ours = getattr(actual, "prepares", None), self.prepares
        if theirs is None or ours is None or len(theirs) == len(ours) == 0 or _is_close(theirs, ours, 2e-3):
            return ""
        if self.difference(actual, comparison):  # It is right only given an earlier slip, and learned from other data.
            return ""
        return "Your pipeline's last step is right, but the steps before it treat new rows in another way."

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
    learned, fitted, response, prepares = (
        None if each is None else _shortened(each) for each in (fit.learned, fit.fitted, fit.response, fit.prepares)
    )
    parts = [fit.family, learned, fitted, response, fit.rows, fit.has_intercept, fit.covariance]
    return Typed(library, FIT, capturer.each(parts if prepares is None else [*parts, prepares]))


def _shortened(array: Array) -> Array:
    numbers = np.sort(np.asarray(array, float), axis=None)
    return np.asarray(np.quantile(numbers, np.linspace(0, 1, _MOST_KEPT))) if len(numbers) > _MOST_KEPT else numbers


def read(value: Typed, convert_part: ConvertPart) -> Fit:
    """Returns the `Fit` in a plain value. Every part is converted, since a student's kernel sent it."""
    family, learned, fitted, response, rows, has_intercept, covariance, *more = map(convert_part, value.items)
    learned, fitted, response, *more = (np.asarray(each, float).ravel() for each in (learned, fitted, response, *more))
    family = re.sub(r"np\.\w+\((\w+)\)", r"\1", str(family))  # A setting may be NumPy's number, as `idxmax` gives it.
    return Fit(family, learned, fitted, response, int(rows), bool(has_intercept), str(covariance), *more[:1])


def _is_close(actual: Array, expected: Array, tolerance: float) -> bool:
    """Whether each number is near its counterpart, in proportion to the smaller of its own size and their spread."""
    if actual.shape != expected.shape or not len(expected):
        return False
    scale = np.minimum(abs(expected), np.ptp(expected) or np.inf) + 0.1 * np.median(abs(expected - expected.mean()))
    return bool((abs(actual - expected) <= tolerance * scale + 1e-12).all())
