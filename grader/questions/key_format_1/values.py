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
    """That format wrote None for NaN too, so the caller says what it stands for."""
    match stored:
        case ["Opaque" | "Raised" as name, str(text)]:
            return Opaque(text) if name == "Opaque" else Raised(text)
        case ["Recipe", str(path), labels, items]:
            settings = {label: _object(item, None) for label, item in zip(labels, items, strict=True)}
            return Typed("sklearn", path, (capture(settings), None))
        case ["Seq", items, "list" | "tuple" as container]:
            return Seq(tuple(upgraded(each, gap) for each in items), container)
    return capture(_object(stored, gap))


def _object(stored: _Stored, gap: object) -> Any:
    match stored:
        case ["Seq", items, "array"]:
            return np.array([_object(each, np.nan) for each in items])
        case ["Seq", items, container]:
            return {"tuple": tuple, "set": set}.get(container, list)(_object(each, gap) for each in items)
        case ["Keyed", labels, items, "dict", _]:
            return {_object(label, None): _object(item, gap) for label, item in zip(labels, items, strict=True)}
        case ["Keyed", labels, items, "series", dtypes]:
            index = pd.Index([_object(each, None) for each in labels])
            return pd.Series([_object(each, np.nan) for each in items], index, dtypes[0] if dtypes else None)
        case ["Keyed", labels, rows, "frame", dtypes]:
            cells = [_object(["Keyed", *row[1:3], "dict", []], np.nan) for row in rows]
            frame = pd.DataFrame(cells, index=pd.Index([_object(each, None) for each in labels]))
            return frame.astype({name: dtype for name, dtype in zip(frame, dtypes, strict=False) if dtype})
        case ["Plot", series, is_labelled]:
            return {"series": [_object(each, np.nan) for each in series], "labelled": is_labelled}
    return gap if stored is None else stored


def digest(thing: Any) -> str:
    """Of a placeholder, to tell that it is untouched."""
    try:
        return hashlib.blake2b(msgspec.msgpack.encode(_stored(thing)), digest_size=DIGEST_LENGTH // 2).hexdigest()
    except Exception:  # Then it is no placeholder.
        return ""


def _stored(thing: Any) -> _Stored:
    def each(things: Any) -> list[_Stored]:
        if len(things) > 200_000:
            raise ValueError("too large")
        return [_stored(item) for item in things]

    def dtypes(found: Any) -> list[str]:
        names = ["datetime64[ns]" if one.kind == "M" else "category" if one == "category" else "" for one in found]
        return names if any(names) else []

    if thing is None or isinstance(thing, str) or (np.ndim(thing) == 0 if isinstance(thing, np.generic) else False):
        return _stored(thing.item()) if isinstance(thing, np.number | np.bool_) else thing and str(thing)
    if isinstance(thing, numbers.Real | datetime.date) or thing is pd.NA:
        return (
            None
            if pd.isna(thing)
            else thing
            if isinstance(thing, numbers.Real)
            else str(thing).removesuffix(" 00:00:00")
        )
    if isinstance(thing, pd.DataFrame):
        rows = [["Keyed", each(thing.columns), each(row), "series", []] for row in thing.to_numpy(dtype=object)]
        return ["Keyed", each(thing.index), rows, "frame", dtypes(thing.dtypes)]
    if isinstance(thing, pd.Series):
        return ["Keyed", each(thing.index), each(thing), "series", dtypes([thing.dtype])]
    if isinstance(thing, Mapping):
        return ["Keyed", each(thing.keys()), each(thing.values()), "dict", []]
    if plot := plotted(thing):
        return ["Plot", each(plot["series"]), plot["labelled"]]
    if isinstance(thing, set):
        return ["Seq", sorted(each(thing), key=repr), "set"]
    return [
        "Seq",
        each(thing),
        "array" if isinstance(thing, np.ndarray) else "tuple" if isinstance(thing, tuple) else "list",
    ]


def plotted(thing: Any) -> dict[str, Any] | None:
    """A matplotlib figure, as the sorted points of each line, collection and set of bars."""
    if (all_axes := axes_of(thing)) is None:
        return None
    series = []
    for axes in all_axes:
        series += [line.get_xydata() for line in axes.lines] + [dots.get_offsets() for dots in axes.collections]
        for bars in (each for each in axes.containers if getattr(each, "orientation", None)):
            along = int(bars.orientation == "horizontal")
            series.append([(bar.get_center()[along], size) for bar, size in zip(bars, bars.datavalues, strict=True)])
    has_x = any(each.get_xlabel().strip() or each.figure.get_supxlabel() for each in all_axes)
    has_y = any(each.get_ylabel().strip() or each.figure.get_supylabel() for each in all_axes)
    return {"series": [sorted(np.asarray(each, float).tolist()) for each in series], "labelled": has_x and has_y}
