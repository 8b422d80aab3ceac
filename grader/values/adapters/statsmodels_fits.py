"""The adapter for statsmodels. It captures the result of `fit()` as a `Fit`, which can be compared but not restored."""

from typing import Any

import numpy as np

from grader.common.plain_values import Typed
from grader.values import fits
from grader.values.adapters.adapter import Capturer, ConvertPart

LIBRARY, IS_DATA = "statsmodels", False

read = fits.read


def is_fit(obj: Any) -> bool:
    """Whether the object is what a statsmodels model's `fit()` returns."""
    is_theirs = str(type(obj).__module__).startswith("statsmodels.")
    return is_theirs and hasattr(obj, "model") and hasattr(obj, "fittedvalues")  # A 2 x 2 table has only the second.


def capture(obj: Any, capturer: Capturer) -> Any:
    if not is_fit(obj):
        return NotImplemented
    # `Logit` gives its fitted values as log odds, and the same model as a GLM gives probabilities.
    fitted = obj.predict() if ".discrete." in type(obj.model).__module__ else obj.fittedvalues
    fit = fits.Fit(
        family=fits.LINEAR,
        learned=np.array([]) if isinstance(obj.params, dict) else obj.params,
        fitted=np.nan_to_num(np.asarray(fitted, float)),
        response=np.nan_to_num(obj.model.endog),
        rows=len(obj.model.endog),
        has_intercept=bool(getattr(obj.model, "k_constant", False)),
        covariance=str(getattr(obj, "cov_type", "")),
    )
    return fits.as_plain_value(LIBRARY, fit, capturer)


def restore(value: Typed, convert_part: ConvertPart) -> Any:
    raise ValueError("a fitted model can't be made again")
