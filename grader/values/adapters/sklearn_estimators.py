"""A scikit-learn object, as its class and parameters, so that a function's public case can take one."""

import inspect
import pkgutil
from dataclasses import dataclass
from typing import Any

from grader.common.plain_values import Opaque, Typed
from grader.values.adapters.adapter import Capturer, Inner
from grader.values.compare import Comparison, SelfComparing
from grader.values.content import UNNAMED, Content, Grid
from grader.values.describing.differences import Difference, wrong_form
from grader.values.display import show

LIBRARY, IS_DATA = "sklearn", False


@dataclass(frozen=True, eq=False)
class Recipe(SelfComparing):
    path: str
    settings: Grid
    form = "a scikit-learn object"

    def shown(self) -> str:
        settings = zip(self.settings.levels[0][:4], self.settings.columns[UNNAMED].tolist(), strict=False)
        return f"{self.path.rpartition('.')[2]}({', '.join(f'{name}={show(item)}' for name, item in settings)})"

    def difference(self, given: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(given, Recipe):
            return wrong_form(given, self.form)
        is_same = given.path == self.path and not comparison.difference(given.settings, self.settings)
        return None if is_same else Difference(given)


def capture(thing: Any, capturer: Capturer) -> Any:
    kind = type(thing)
    if not str(kind.__module__).startswith("sklearn.") or isinstance(thing, dict | tuple):
        return NotImplemented
    # Defaults are left out: they differ between versions of scikit-learn.
    defaults = {name: each.default for name, each in inspect.signature(kind).parameters.items()}
    settings = {name: getattr(thing, name, each) for name, each in defaults.items()}
    settings = {name: each for name, each in settings.items() if repr(each) != repr(defaults[name])}
    is_fitted = any(name.endswith("_") and not name.startswith("_") for name in getattr(thing, "__dict__", ()))
    path = f"{kind.__module__.split('._')[0]}.{kind.__name__}"
    # What it has learnt doesn't cross, so a fitted one can't be compared or made again.
    learnt = Opaque(f"a fitted {kind.__name__}") if is_fitted else None
    return Typed(LIBRARY, path, (capturer.value(settings), learnt))


def read(value: Typed, inner: Inner) -> Content:
    settings = inner(value.items[0])
    if not isinstance(settings, Grid) or len(settings.levels) != 1 or UNNAMED not in settings.columns:
        raise ValueError("no settings")
    return Recipe(value.type, settings)


def restore(value: Typed, inner: Inner) -> Any:
    if not value.type.startswith("sklearn."):
        raise ValueError(value.type)
    return pkgutil.resolve_name(value.type)(**inner(value.items[0]))
