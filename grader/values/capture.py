"""Python objects to plain values. No method of the object decides whether it is right."""

import ast
import datetime
import hashlib
import inspect
import numbers
import textwrap
from collections import deque
from collections.abc import Collection, ItemsView, KeysView, Mapping, ValuesView
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from grader.values.plain import MAX_CHARACTERS, MAX_DEPTH, MAX_ENTRIES, Keyed, Opaque, Plot, Recipe, Seq, Value
from grader.values.plots import axes_of, is_labelled, plotted_points


class _TooLarge(Exception):
    pass


def capture(thing: object) -> Value:
    try:
        return _Capture().value(thing, depth=0)
    except _TooLarge:
        shape = f" of shape {thing.shape}" if isinstance(thing, np.ndarray | pd.DataFrame) else ""
        return Opaque(f"{_kind_of(thing)}{shape} that is too large to be an answer")
    except Exception:  # A student's own class can fail in any way.
        return Opaque(_kind_of(thing))


def fingerprint(thing: object) -> str:
    """A digest of the content, of any size, and the same in a list, an array or a table."""
    return hashlib.blake2b(thing if isinstance(thing, bytes) else _content(thing), digest_size=8).hexdigest()


def _content(thing: Any) -> bytes:
    with suppress(Exception):  # A ragged list, or a function without source, is captured below.
        if inspect.isfunction(thing):
            return _statements(thing).encode()
        if isinstance(thing, list | tuple | np.ndarray | pd.Series | pd.DataFrame | numbers.Real):
            array = np.asarray(thing)
            if array.dtype.kind in "biuf":
                # Single precision, so that float noise between machines leaves the digest alone.
                return str(array.shape).encode() + array.astype("<f4").tobytes()
            return repr(array.tolist()).encode()
    return repr(capture(thing)).encode()


def _statements(function: Any) -> str:
    definition: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    documented = ast.get_docstring(definition) is not None
    return "\n".join(map(ast.unparse, definition.body[documented:]))


def _kind_of(thing: object) -> str:
    if thing is ...:
        return "the placeholder ..."
    if inspect.isroutine(thing):
        return "a function (not the result of calling it)"
    name = type(thing).__name__[:80]
    return f"{'an' if name[:1].lower() in 'aeiou' or name == 'ndarray' else 'a'} {name}"


class _Capture:
    def __init__(self) -> None:
        self.entries = 0
        self.characters = 0

    def value(self, thing: Any, depth: int) -> Value:
        if thing is None or thing is pd.NA or thing is pd.NaT:
            return None
        if isinstance(thing, bool | np.bool_):
            return bool(thing)
        if isinstance(thing, datetime.date | np.datetime64):
            moment = pd.Timestamp(thing)
            return None if moment is pd.NaT else str(moment).removesuffix(" 00:00:00")
        if isinstance(thing, datetime.timedelta | np.timedelta64):
            return str(pd.Timedelta(thing))
        if isinstance(thing, int | np.integer) and abs(int(thing)) < 2**63:
            return int(thing)
        if isinstance(thing, float | numbers.Number):
            number = float(thing)  # type: ignore[arg-type]
            return number if number == number else None
        if isinstance(thing, str | pd.Period | pd.Interval):
            return self.text(str(thing))
        return self.nested(thing, depth + 1)

    def text(self, text: str) -> str:
        self.characters += len(text)
        if self.characters > MAX_CHARACTERS:
            raise _TooLarge
        return text.encode(errors="replace").decode()

    def each(self, things: Collection[Any], depth: int) -> tuple[Value, ...]:
        self.entries += len(things)
        if self.entries > MAX_ENTRIES or depth > MAX_DEPTH:
            raise _TooLarge
        return tuple(self.value(thing, depth) for thing in things)

    def nested(self, thing: Any, depth: int) -> Value:
        if isinstance(thing, np.ndarray | pd.DataFrame) and thing.size > MAX_ENTRIES:
            raise _TooLarge
        if isinstance(thing, pd.DataFrame):
            rows = (
                Keyed(self.each(thing.columns, depth), self.each(row, depth), "series")
                for row in thing.to_numpy(dtype=object)
            )
            return Keyed(self.each(thing.index, depth), tuple(rows), "frame", _dtypes(thing.dtypes))
        if isinstance(thing, pd.Series):
            return Keyed(self.each(thing.index, depth), self.each(thing, depth), "series", _dtypes([thing.dtype]))
        if isinstance(thing, Mapping):
            return Keyed(self.each(thing.keys(), depth), self.each(thing.values(), depth))
        if isinstance(thing, np.ndarray) and thing.ndim == 0:
            return self.each([thing[()]], depth)[0]
        if isinstance(thing, np.ndarray | pd.Index | pd.api.extensions.ExtensionArray):
            return Seq(self.each(np.asarray(thing), depth), "array")
        if isinstance(thing, set | frozenset):
            return Seq(tuple(sorted(self.each(thing, depth), key=repr)), "set")
        if (axes := axes_of(thing)) is not None:
            series = [points for each in axes for points in plotted_points(each)]
            return Plot(self.each(series, depth), is_labelled(axes))
        if isinstance(thing, list | tuple | range | deque | KeysView | ValuesView | ItemsView):
            return Seq(self.each(thing, depth), "tuple" if isinstance(thing, tuple) else "list")
        if type(thing).__module__.startswith("sklearn."):
            # Defaults are left out: they differ between versions of scikit-learn.
            parameters = inspect.signature(type(thing)).parameters
            names = tuple(n for n, p in parameters.items() if repr(getattr(thing, n, p.default)) != repr(p.default))
            package = type(thing).__module__.split("._")[0]
            settings = self.each([getattr(thing, name) for name in names], depth)
            return Recipe(f"{package}.{type(thing).__name__}", names, settings)
        return Opaque(_kind_of(thing))


def _dtypes(dtypes: Collection[Any]) -> tuple[str, ...]:
    names = tuple(
        "datetime64[ns]"
        if isinstance(dtype, np.dtype) and dtype.kind == "M"
        else "category"
        if isinstance(dtype, pd.CategoricalDtype)
        else ""
        for dtype in dtypes
    )
    return names if any(names) else ()
