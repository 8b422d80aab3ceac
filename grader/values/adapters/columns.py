"""How a table's column crosses, from any library: as a buffer with its gaps, or as codes for its distinct values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.common.plain_values import Seq, Value
from grader.values.adapters.adapter import Capturer, Inner
from grader.values.adapters.numpy_arrays import with_gaps
from grader.values.content import MISSING, Array, is_collection, objects, vector


def masked(data: Array, gaps: Array, capturer: Capturer) -> Seq:
    return Seq(("masked", capturer.buffer(data), capturer.buffer(gaps) if gaps.any() else None))


def coded(codes: Array, distinct: Sequence[Any], capturer: Capturer) -> Seq:
    """A code of -1 is a gap."""
    return Seq(("coded", capturer.buffer(codes.astype(np.int32)), Seq(capturer.each(distinct))))


def zoned(local: Array, utc: Array, capturer: Capturer) -> Seq:
    return Seq(("zoned", capturer.buffer(local), capturer.buffer(utc)))


def itemised(items: Sequence[Any], capturer: Capturer) -> Seq:
    return Seq(("items", Seq(capturer.each(items)), None))


def read_column(column: Value, inner: Inner) -> Array:
    match inner(column):
        case "masked", np.ndarray(ndim=1) as data, gaps:
            if gaps is None:
                return data
            if data.dtype.kind in "fMm":
                return np.where(gaps, np.array("nan" if data.dtype.kind == "f" else "NaT", data.dtype), data)
            return vector(with_gaps(data, gaps))
        # Codes for large containers would make much work out of a small value.
        case "coded", codes, list(distinct) if not any(map(is_collection, distinct)):
            return np.asarray(objects([*distinct, MISSING])[codes] if (codes < 0).any() else vector(distinct)[codes])
        case "zoned", local, utc:
            return _zoned_texts(local, utc)
        case "items", list(items), None:
            return vector(items)
    raise ValueError("no column")


def _zoned_texts(local: Array, utc: Array) -> Array:
    """As a single time with a zone is written. The same moment in another zone is another answer."""
    minutes, codes = np.unique((local - utc).astype("m8[m]").astype(np.int64), return_inverse=True)
    offsets = objects(
        [f"{'-' if each < 0 else '+'}{abs(each) // 60:02}:{abs(each) % 60:02}" for each in minutes.tolist()]
    )
    texts = [each.replace("T", " ").removesuffix(".000000") for each in np.datetime_as_string(local, "us").tolist()]
    return np.where(np.isnat(local), objects([MISSING]), objects(texts) + offsets[codes])
