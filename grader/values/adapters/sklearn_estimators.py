"""The adapter for scikit-learn's objects.

It captures a class and its parameters, so that a case can include a model. Wrapped in `AsFit`, a model is captured by
what it has learned.
"""

import inspect
import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grader.common.plain_values import Opaque, Typed
from grader.values import fits
from grader.values.adapters.adapter import Capturer, ConvertPart
from grader.values.compare import Comparison, SelfComparing
from grader.values.content import UNNAMED, Array, Content, Grid
from grader.values.differences import Difference, wrong_form
from grader.values.display import show

LIBRARY, IS_DATA = "sklearn", False
# The attributes that say what a model has learned. The first group that it has is used.
_LEARNED = (
    ("coef_", "intercept_"),
    ("cluster_centers_",),
    ("feature_importances_",),
    ("explained_variance_",),
    ("theta_", "var_"),
    ("feature_log_prob_",),
    ("dual_coef_", "intercept_"),
    ("means_", "weights_"),
    ("mean_", "scale_"),
    ("min_", "scale_"),
    ("_fit_X", "_y"),
)


@dataclass(frozen=True, eq=False)
class EstimatorSettings(SelfComparing):
    """The content of a scikit-learn object: its class's path, and the parameters that aren't defaults."""

    path: str
    settings: Grid
    form = "a scikit-learn object"

    def as_text(self) -> str:
        settings = zip(self.settings.levels[0][:4], self.settings.columns[UNNAMED].tolist(), strict=False)
        return f"{self.path.rpartition('.')[2]}({', '.join(f'{name}={show(item)}' for name, item in settings)})"

    def difference(self, actual: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(actual, EstimatorSettings):
            return wrong_form(actual, self.form)
        is_same = actual.path == self.path and not comparison.difference(actual.settings, self.settings)
        return None if is_same else Difference(actual)


def capture(obj: Any, capturer: Capturer) -> Any:
    if isinstance(obj, fits.AsFit):
        return fits.as_plain_value(LIBRARY, fit, capturer) if (fit := fit_of(obj.model)) else capturer.value(obj.model)
    kind = type(obj)
    if not str(kind.__module__).startswith("sklearn.") or isinstance(obj, dict | tuple):
        return NotImplemented
    # Defaults are left out: they differ between versions of scikit-learn.
    defaults = {name: parameter.default for name, parameter in inspect.signature(kind).parameters.items()}
    settings = {name: getattr(obj, name, default) for name, default in defaults.items()}
    settings = {name: setting for name, setting in settings.items() if repr(setting) != repr(defaults[name])}
    is_fitted = any(name.endswith("_") and not name.startswith("_") for name in getattr(obj, "__dict__", ()))
    path = f"{kind.__module__.split('._')[0]}.{kind.__name__}"
    # What a model has learned isn't captured, so a fitted one can't be compared or made again.
    fitted_state = Opaque(f"a fitted {kind.__name__}") if is_fitted else None
    return Typed(LIBRARY, path, (capturer.value(settings), fitted_state))


def fit_of(model: Any) -> fits.Fit | None:
    """Returns what a model has learned, or None if it isn't fitted or isn't known.

    A pipeline counts as its last step, so that it equals the same model on features that were scaled by hand.
    """
    if not str(type(model).__module__).startswith("sklearn."):
        return None
    if hasattr(model, "best_estimator_"):
        return fit_of(model.best_estimator_)
    if hasattr(model, "steps"):
        last = fit_of(model.steps[-1][1])
        return last and replace(last, prepares=np.concatenate([[], *_learned_in(model.steps[:-1])]))
    for names in (names for names in _LEARNED if all(getattr(model, name, None) is not None for name in names)):
        parts = (getattr(model, name) for name in names)
        learned = np.concatenate([np.ravel(part.toarray() if hasattr(part, "toarray") else part) for part in parts])
        settings = [getattr(model, name) for name in ("n_neighbors", "weights") if hasattr(model, name)]
        is_penalised = bool(np.any(getattr(model, "alpha", 0)))  # A weak penalty hardly shows in the coefficients.
        family = fits.LINEAR if "coef_" in names and not is_penalised else f"{type(model).__name__} {settings}"
        return fits.Fit(family, learned, np.array([]), np.array([]), 0, getattr(model, "fit_intercept", False), "")
    return None


def _learned_in(steps: Sequence[tuple[Any, ...]]) -> Iterator[Array]:
    """Yields what each scaler or the like has learned, among a pipeline's steps and the steps inside those."""
    for _, step, *_ in steps:
        if inner := getattr(step, "steps", None) or getattr(step, "transformers_", None):
            yield from _learned_in(inner)
        elif fit := fit_of(step):
            yield fit.learned


def read(value: Typed, convert_part: ConvertPart) -> Content:
    if value.type == fits.FIT:
        return fits.read(value, convert_part)
    settings = convert_part(value.items[0])
    if not isinstance(settings, Grid) or len(settings.levels) != 1 or UNNAMED not in settings.columns:
        raise ValueError("no settings")
    return EstimatorSettings(value.type, settings)


def restore(value: Typed, convert_part: ConvertPart) -> Any:
    if not value.type.startswith("sklearn."):
        raise ValueError(value.type)
    return pkgutil.resolve_name(value.type)(**convert_part(value.items[0]))
