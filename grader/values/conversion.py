"""Converts objects to plain values (`capture`), and plain values to objects (`restore`) or to content (`content_of`).

The adapters do the work for each library. Nothing here unpickles, imports or evaluates what a student names, and no
method of a student's object decides whether it is right.
"""

import inspect
import pickle
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from grader.common.plain_values import (
    DTYPE,
    ENTRY_SIZE,
    LARGEST_SIZE,
    MAX_DEPTH,
    Buffer,
    Keyed,
    Opaque,
    Pickled,
    Raised,
    Seq,
    SerializedValue,
    Typed,
    Value,
    containers_in,
    size_of,
)
from grader.values import tables
from grader.values.adapters import ADAPTERS, python_objects
from grader.values.adapters.adapter import array_in
from grader.values.content import UNNAMED, Content, Unordered, as_array

_BY_NAME = {adapter.LIBRARY: adapter for adapter in ADAPTERS}
_PLAIN = {type(None), bool, float}


class _TooLarge(Exception):
    pass


class _Capture:
    """Captures one object, and raises `_TooLarge` as soon as it is too large or too deep."""

    def __init__(self, max_size: int) -> None:
        self.max_size = max_size
        self.depth = 0
        # No object can come from a library that nobody has imported, so none is imported here.
        self.adapters = [adapter for adapter in ADAPTERS if adapter.LIBRARY in sys.modules]

    def value(self, obj: Any) -> Value:
        """Returns the plain value of an object, from the first adapter that knows it."""
        kind = type(obj)
        if kind in _PLAIN or (kind is int and abs(obj) < 2**63):
            return obj  # type: ignore[no-any-return]
        if kind is str:
            self.spend(len(obj))
            return obj if obj.isascii() else obj.encode(errors="replace").decode()  # type: ignore[no-any-return]
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise _TooLarge
        values = (adapter.capture(obj, self) for adapter in self.adapters)
        value = next((value for value in values if value is not NotImplemented), Opaque(_kind_of(obj)))
        self.depth -= 1
        return value

    def each(self, objects: Collection[Any]) -> tuple[Value, ...]:
        self.spend(ENTRY_SIZE * len(objects))
        return tuple(map(self.value, objects))

    def buffer(self, array: np.ndarray[Any, Any]) -> Buffer:
        self.spend(max(array.nbytes, 8 * array.size))
        if not DTYPE.fullmatch((dtype := array.dtype.newbyteorder("<")).str):  # Long doubles, and odd units of time.
            dtype = np.dtype({"f": "<f8", "c": "<c16", "M": "<M8[ns]", "m": "<m8[ns]"}[dtype.kind])
        return Buffer(dtype.str, array.shape, array.astype(dtype, copy=False).tobytes())

    def spend(self, size: int) -> None:
        """Counts `size` bytes against the limit."""
        self.max_size -= size
        if self.max_size < 0:
            raise _TooLarge


def capture(obj: object, max_size: int = LARGEST_SIZE) -> Value:
    """Returns an object as a plain value. One that is too large or can't be read becomes an `Opaque`."""
    try:
        value = _Capture(max_size).value(obj)
        if size_of(value, max_size) > max_size:
            raise _TooLarge
    except _TooLarge:
        shape = getattr(obj, "shape", None)
        of_shape = f" of shape {shape}" if isinstance(shape, tuple) else ""
        return Opaque(f"{_kind_of(obj)}{of_shape} that is too large to be this answer")
    except Exception as error:  # A student's own class can fail in any way.
        return Opaque(f"{_kind_of(obj)} that can't be read ({type(error).__name__})")
    return value


def _kind_of(obj: object) -> str:
    """Returns a phrase for the object's type, such as "a DataFrame"."""
    if obj is ...:
        return "the placeholder ..."
    if inspect.isroutine(obj):
        return "a function (not the result of calling it)"
    name = type(obj).__name__[:80]
    return f"{'an' if name[:1].lower() in 'aeiou' or name == 'ndarray' else 'a'} {name}"


def content_of(value: Value) -> Content:
    """Returns what a plain value holds, in the form that is compared and shown."""
    try:
        return _content(value)
    except MemoryError:
        raise
    except Exception:  # The parts come from the student's kernel, and may be anything.
        return Opaque("a damaged value")


def _content(value: Value) -> Content:
    if isinstance(value, Seq):
        items = [_content(item) for item in value.items]
        return tuple(items) if value.container == "tuple" else Unordered(items) if "set" in value.container else items
    if isinstance(value, Keyed):
        labels, entries = (as_array([_content(each) for each in part]) for part in (value.labels, value.items))
        return tables.make_grid("dict", [(UNNAMED, entries)], [labels])
    if isinstance(value, Buffer):
        return array_in(value).reshape(value.shape or 1)
    return _BY_NAME[value.adapter].read(value, _content) if isinstance(value, Typed) else value


def restore(serialized: SerializedValue) -> Any:
    """Makes the object again, with its own type. Only a kernel may call this, never the grader's own process."""
    if isinstance(serialized, Pickled):
        return pickle.loads(serialized.data)
    if isinstance(serialized, Seq | Keyed):
        return python_objects.restore_container(serialized, restore)
    if isinstance(serialized, Buffer):
        return array_in(serialized).copy()
    return _BY_NAME[serialized.adapter].restore(serialized, restore) if isinstance(serialized, Typed) else serialized


def is_data(value: Value) -> bool:
    """Whether a student's value is mere data, and so may be restored beside the solution. An estimator isn't."""
    return not any(
        isinstance(part, Opaque | Raised)
        or (isinstance(part, Typed) and not (part.adapter in _BY_NAME and _BY_NAME[part.adapter].IS_DATA))
        for part in containers_in(value)
    )
