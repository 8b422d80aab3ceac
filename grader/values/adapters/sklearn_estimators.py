"""The adapter for scikit-learn's objects.

It captures a class and its parameters, so that a case can include a model.
"""

import inspect
import pkgutil
from dataclasses import dataclass
from typing import Any

from grader.common.plain_values import Opaque, Typed
from grader.values.adapters.adapter import Capturer, ConvertPart
from grader.values.compare import Comparison, SelfComparing
from grader.values.content import UNNAMED, Content, Grid
from grader.values.differences import Difference, wrong_form
from grader.values.display import show

LIBRARY, IS_DATA = "sklearn", False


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


def read(value: Typed, convert_part: ConvertPart) -> Content:
    settings = convert_part(value.items[0])
    if not isinstance(settings, Grid) or len(settings.levels) != 1 or UNNAMED not in settings.columns:
        raise ValueError("no settings")
    return EstimatorSettings(value.type, settings)


def restore(value: Typed, convert_part: ConvertPart) -> Any:
    if not value.type.startswith("sklearn."):
        raise ValueError(value.type)
    return pkgutil.resolve_name(value.type)(**convert_part(value.items[0]))
