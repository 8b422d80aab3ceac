"""Captures and reads one column of a table, for the pandas and polars adapters.

A captured column is a `Seq` of three items: the name of its encoding, and two parts that depend on the encoding.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.common.plain_values import Seq, Value
from grader.values.adapters.adapter import Capturer, ConvertPart
from grader.values.adapters.numpy_arrays import with_gaps
from grader.values.content import MISSING, Array, as_array, is_collection, object_array


def masked(data: Array, gaps: Array, capturer: Capturer) -> Seq:
    """Captures numbers or dates as an array, with a mask of the missing entries."""
    return Seq(("masked", capturer.buffer(data), capturer.buffer(gaps) if gaps.any() else None))


def coded(codes: Array, distinct: Sequence[Any], capturer: Capturer) -> Seq:
    """Captures text or categories as the distinct values and a code for each entry. A code of -1 is a missing entry."""
    return Seq(("coded", capturer.buffer(codes.astype(np.int32)), Seq(capturer.each(distinct))))


def zoned(local: Array, utc: Array, capturer: Capturer) -> Seq:
    """Captures times that have a time zone, as the local times and the same times in UTC."""
    return Seq(("zoned", capturer.buffer(local), capturer.buffer(utc)))


def itemised(items: Sequence[Any], capturer: Capturer) -> Seq:
    """Captures any other column one entry at a time."""
    return Seq(("items", Seq(capturer.each(items)), None))


def read_column(column: Value, convert_part: ConvertPart) -> Array:
    """Returns a captured column as an array of content."""
    match convert_part(column):
        case "masked", np.ndarray(ndim=1) as data, gaps:
            if gaps is None:
                return data
            if data.dtype.kind in "fMm":
                return np.where(gaps, np.array("nan" if data.dtype.kind == "f" else "NaT", data.dtype), data)
            return as_array(with_gaps(data, gaps))
        # Codes for large containers would make much work out of a small value.
        case "coded", codes, list(distinct) if not any(map(is_collection, distinct)):
            return np.asarray(
                object_array([*distinct, MISSING])[codes] if (codes < 0).any() else as_array(distinct)[codes]
            )
        case "zoned", local, utc:
            return _zoned_texts(local, utc)
        case "items", list(items), None:
            return as_array(items)
    raise ValueError("no column")


def _zoned_texts(local: Array, utc: Array) -> Array:
    """Returns times as text with their offsets from UTC. The same moment in another zone is another answer."""
    minutes, codes = np.unique((local - utc).astype("m8[m]").astype(np.int64), return_inverse=True)
    offsets = object_array(
        [f"{'-' if minute < 0 else '+'}{abs(minute) // 60:02}:{abs(minute) % 60:02}" for minute in minutes.tolist()]
    )
    texts = [item.replace("T", " ").removesuffix(".000000") for item in np.datetime_as_string(local, "us").tolist()]
    return np.where(np.isnat(local), object_array([MISSING]), object_array(texts) + offsets[codes])
