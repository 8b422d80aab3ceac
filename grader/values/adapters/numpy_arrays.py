"""NumPy's scalars and arrays."""

from typing import Any

import numpy as np

from grader.common.plain_values import Seq, Typed
from grader.values.adapters.adapter import Capturer, Inner, array_in, parts_of
from grader.values.content import MISSING, Array, Content, entries, entry, objects, vector
from grader.values.tables import grid_of

LIBRARY, IS_DATA = "numpy", True
FITS_BUFFER = "biufcMm"


def capture(thing: Any, capturer: Capturer) -> Any:
    def typed(name: str, *parts: Any) -> Typed:
        return Typed(LIBRARY, name, capturer.each(parts))

    if isinstance(thing, np.generic) and thing.dtype.kind in "biufcUS":
        item = {"f": float, "c": complex}.get(thing.dtype.kind, np.generic.item)(thing)
        return typed("scalar", item, thing.dtype.name if thing.dtype.kind not in "US" else thing.dtype.kind)
    if isinstance(thing, np.void):
        return capturer.value(thing.item())
    if isinstance(thing, np.datetime64 | np.timedelta64):
        return typed("time", np.array([thing]))
    if isinstance(thing, np.polynomial.Polynomial):
        return typed("Polynomial", thing.convert().coef)
    if isinstance(thing, np.poly1d):
        return typed("poly1d", thing.coeffs)
    if not isinstance(thing, np.ndarray):
        return NotImplemented
    if isinstance(thing, np.ma.MaskedArray):
        return typed("masked", np.ma.getdata(thing), np.ma.getmaskarray(thing))
    if isinstance(thing, np.matrix):
        return typed("matrix", np.asarray(thing))
    if thing.dtype.names:
        return typed("records", list(thing.dtype.names), *(np.ravel(thing[name]) for name in thing.dtype.names))
    if thing.ndim == 0:
        return typed("0-d", thing[()])
    if thing.dtype.kind in FITS_BUFFER:
        return capturer.buffer(thing)
    capturer.spend(thing.size)
    dtype = thing.dtype.kind if thing.dtype.kind in "US" else "O"
    return Typed(LIBRARY, "objects", (Seq(capturer.each(thing.ravel().tolist())), Seq(thing.shape), dtype))


def read(value: Typed, inner: Inner) -> Content:
    match parts_of(value, inner):
        case "scalar" | "0-d" | "matrix" | "poly1d" | "Polynomial", content, *_:
            return content
        case "time", times:
            return entry(times, 0)
        case "masked", data, mask:
            return with_gaps(vector(data), mask)
        case "records", names, *columns:
            return grid_of("frame", zip(names, map(vector, columns), strict=True), [])
        case "objects", list(items), shape, _:
            return _nested(objects(items).reshape(shape)) if items else []
    raise ValueError(value.type)


def with_gaps(data: Array, mask: Array) -> Content:
    if not mask.any():
        return data
    items = objects(entries(data.ravel()))
    items[mask.ravel().astype(bool)] = MISSING
    return _nested(items.reshape(data.shape))


def _nested(items: Array) -> Content:
    return items if items.ndim == 1 else [_nested(row) for row in items]


def restore(value: Typed, inner: Inner) -> Any:
    match parts_of(value, inner):
        case "scalar", item, dtype:
            return np.dtype(dtype).type(item)
        case "time", _:
            return array_in(value.items[0])[0]
        case "masked", data, mask:
            return np.ma.array(data, mask=mask)
        case "records", names, *columns:
            return np.array(
                list(zip(*columns, strict=True)),
                [(name, each.dtype) for name, each in zip(names, columns, strict=True)],
            )
        case "objects", items, shape, dtype:
            return objects(items).reshape(shape).astype(dtype)
        case name, content:
            makers: dict[str, Any] = {"matrix": np.matrix, "poly1d": np.poly1d, "Polynomial": np.polynomial.Polynomial}
            return makers.get(name, np.array)(content)
    raise ValueError(value.type)
