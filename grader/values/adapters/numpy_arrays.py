"""The adapter for NumPy's scalars, arrays and polynomials."""

from typing import Any

import numpy as np

from grader.common.plain_values import Seq, Typed
from grader.values.adapters.adapter import Capturer, ConvertPart, array_in, parts_of
from grader.values.content import MISSING, Array, Content, as_array, entries, entry, object_array
from grader.values.tables import make_grid

LIBRARY, IS_DATA = "numpy", True
FITS_BUFFER = "biufcMm"


def capture(obj: Any, capturer: Capturer) -> Any:
    def typed(name: str, *parts: Any) -> Typed:
        return Typed(LIBRARY, name, capturer.each(parts))

    if isinstance(obj, np.generic) and obj.dtype.kind in "biufcUS":
        item = {"f": float, "c": complex}.get(obj.dtype.kind, np.generic.item)(obj)
        return typed("scalar", item, obj.dtype.name if obj.dtype.kind not in "US" else obj.dtype.kind)
    if isinstance(obj, np.dtype) and not obj.names:
        return typed("dtype", str(obj))
    if isinstance(obj, np.void):
        return capturer.value(obj.item())
    if isinstance(obj, np.datetime64 | np.timedelta64):
        return typed("time", np.array([obj]))
    if isinstance(obj, np.polynomial.Polynomial):
        return typed("Polynomial", obj.convert().coef)
    if isinstance(obj, np.poly1d):
        return typed("poly1d", obj.coeffs)
    if not isinstance(obj, np.ndarray):
        return NotImplemented
    if isinstance(obj, np.ma.MaskedArray):
        return typed("masked", np.ma.getdata(obj), np.ma.getmaskarray(obj))
    if isinstance(obj, np.matrix):
        return typed("matrix", np.asarray(obj))
    if obj.dtype.names:
        return typed("records", list(obj.dtype.names), *(np.ravel(obj[name]) for name in obj.dtype.names))
    if obj.ndim == 0:
        return typed("0-d", obj[()])
    if obj.dtype.kind in FITS_BUFFER:
        return capturer.buffer(obj)
    capturer.spend(obj.size)
    dtype = obj.dtype.kind if obj.dtype.kind in "US" else "O"
    return Typed(LIBRARY, "objects", (Seq(capturer.each(obj.ravel().tolist())), Seq(obj.shape), dtype))


def read(value: Typed, convert_part: ConvertPart) -> Content:
    match parts_of(value, convert_part):
        case "scalar" | "dtype" | "0-d" | "matrix" | "poly1d" | "Polynomial", content, *_:
            return content
        case "time", times:
            return entry(times, 0)
        case "masked", data, mask:
            return with_gaps(as_array(data), mask)
        case "records", names, *columns:
            return make_grid("frame", zip(names, map(as_array, columns), strict=True), [])
        case "objects", list(items), shape, _:
            return _nested(object_array(items).reshape(shape)) if items else []
    raise ValueError(value.type)


def with_gaps(data: Array, mask: Array) -> Content:
    """Returns an array's content with `MISSING` wherever the mask is true."""
    if not mask.any():
        return data
    items = object_array(entries(data.ravel()))
    items[mask.ravel().astype(bool)] = MISSING
    return _nested(items.reshape(data.shape))


def _nested(items: Array) -> Content:
    """Returns an array of objects as nested lists, whose innermost rows are arrays."""
    return items if items.ndim == 1 else [_nested(row) for row in items]


def restore(value: Typed, convert_part: ConvertPart) -> Any:
    match parts_of(value, convert_part):
        case "scalar", item, dtype:
            return np.dtype(dtype).type(item)
        case "dtype", name:
            return np.dtype(name)
        case "time", _:
            return array_in(value.items[0])[0]
        case "masked", data, mask:
            return np.ma.array(data, mask=mask)
        case "records", names, *columns:
            return np.array(
                list(zip(*columns, strict=True)),
                [(name, column.dtype) for name, column in zip(names, columns, strict=True)],
            )
        case "objects", items, shape, dtype:
            return object_array(items).reshape(shape).astype(dtype)
        case name, content:
            makers: dict[str, Any] = {"matrix": np.matrix, "poly1d": np.poly1d, "Polynomial": np.polynomial.Polynomial}
            return makers.get(name, np.array)(content)
    raise ValueError(value.type)
