"""Values as practice keys of format 1 hold them. Stubs with such keys have been handed out."""

from __future__ import annotations

import datetime
import hashlib
import numbers
from collections.abc import Mapping
from typing import Any, TypeAlias

import msgspec
import numpy as np
import pandas as pd

from grader.common.plain_values import Opaque, Raised, Seq, Typed, Value
from grader.values.adapters.matplotlib_figures import axes_of
from grader.values.conversion import capture

DIGEST_LENGTH = 16
_Stored: TypeAlias = Any  # A plain scalar, or a list of a shape's name and its fields.


def upgraded(stored: _Stored, gap: object) -> Value:
    """Returns a stored value as today's plain value. Format 1 wrote None for NaN too, so `gap` says what None means."""
    match stored:
        case ["Opaque" | "Raised" as name, str(text)]:
            return Opaque(text) if name == "Opaque" else Raised(text)
        case ["Recipe", str(path), labels, items]:
            settings = {label: _object(item, None) for label, item in zip(labels, items, strict=True)}
            return Typed("sklearn", path, (capture(settings), None))
        case ["Seq", items, "list" | "tuple" as container]:
            return Seq(tuple(upgraded(item, gap) for item in items), container)
    return capture(_object(stored, gap))


def _object(stored: _Stored, gap: object) -> Any:
    """Returns the Python object that a stored value stands for."""
    match stored:
        case ["Seq", items, "array"]:
            return np.array([_object(item, np.nan) for item in items])
        case ["Seq", items, container]:
            return {"tuple": tuple, "set": set}.get(container, list)(_object(item, gap) for item in items)
        case ["Keyed", labels, items, "dict", _]:
            return {_object(label, None): _object(item, gap) for label, item in zip(labels, items, strict=True)}
        case ["Keyed", labels, items, "series", dtypes]:
            index = pd.Index([_object(label, None) for label in labels])
            return pd.Series([_object(item, np.nan) for item in items], index, dtypes[0] if dtypes else None)
        case ["Keyed", labels, rows, "frame", dtypes]:
            cells = [_object(["Keyed", *row[1:3], "dict", []], np.nan) for row in rows]
            frame = pd.DataFrame(cells, index=pd.Index([_object(label, None) for label in labels]))
            return frame.astype({name: dtype for name, dtype in zip(frame, dtypes, strict=False) if dtype})
        case ["Plot", series, is_labelled]:
            return {"series": [_object(each, np.nan) for each in series], "labelled": is_labelled}
    return gap if stored is None else stored


def digest(obj: Any) -> str:
    """Returns an object's digest as format 1 made it, to tell whether a stub's placeholder is untouched."""
    try:
        return hashlib.blake2b(msgspec.msgpack.encode(_stored(obj)), digest_size=DIGEST_LENGTH // 2).hexdigest()
    except Exception:  # Then it is no placeholder.
        return ""


def _stored(obj: Any) -> _Stored:
    """Returns an object in the form in which format 1 stored it."""

    def each(objects: Any) -> list[_Stored]:
        if len(objects) > 200_000:
            raise ValueError("too large")
        return [_stored(item) for item in objects]

    def dtypes(found: Any) -> list[str]:
        names = ["datetime64[ns]" if one.kind == "M" else "category" if one == "category" else "" for one in found]
        return names if any(names) else []

    if obj is None or isinstance(obj, str) or (np.ndim(obj) == 0 if isinstance(obj, np.generic) else False):
        return _stored(obj.item()) if isinstance(obj, np.number | np.bool_) else obj and str(obj)
    if isinstance(obj, numbers.Real | datetime.date) or obj is pd.NA:
        return None if pd.isna(obj) else obj if isinstance(obj, numbers.Real) else str(obj).removesuffix(" 00:00:00")
    if isinstance(obj, pd.DataFrame):
        rows = [["Keyed", each(obj.columns), each(row), "series", []] for row in obj.to_numpy(dtype=object)]
        return ["Keyed", each(obj.index), rows, "frame", dtypes(obj.dtypes)]
    if isinstance(obj, pd.Series):
        return ["Keyed", each(obj.index), each(obj), "series", dtypes([obj.dtype])]
    if isinstance(obj, Mapping):
        return ["Keyed", each(obj.keys()), each(obj.values()), "dict", []]
    if plot := plotted(obj):
        return ["Plot", each(plot["series"]), plot["labelled"]]
    if isinstance(obj, set):
        return ["Seq", sorted(each(obj), key=repr), "set"]
    return [
        "Seq",
        each(obj),
        "array" if isinstance(obj, np.ndarray) else "tuple" if isinstance(obj, tuple) else "list",
    ]


def plotted(obj: Any) -> dict[str, Any] | None:
    """Returns a matplotlib figure as the sorted points of each line, collection and set of bars.

    None for anything else.
    """
    if (all_axes := axes_of(obj)) is None:
        return None
    series = []
    for axes in all_axes:
        series += [line.get_xydata() for line in axes.lines] + [dots.get_offsets() for dots in axes.collections]
        for bars in (container for container in axes.containers if getattr(container, "orientation", None)):
            along = int(bars.orientation == "horizontal")
            series.append([(bar.get_center()[along], size) for bar, size in zip(bars, bars.datavalues, strict=True)])
    has_x = any(ax.get_xlabel().strip() or ax.figure.get_supxlabel() for ax in all_axes)
    has_y = any(ax.get_ylabel().strip() or ax.figure.get_supylabel() for ax in all_axes)
    return {"series": [sorted(np.asarray(each, float).tolist()) for each in series], "labelled": has_x and has_y}
