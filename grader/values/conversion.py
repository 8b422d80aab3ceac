"""Python objects to plain values, and plain values to objects or to content. The adapters do the particular work.

Nothing here unpickles, imports or evaluates what a student names, and no method of an object decides if it is right.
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
    MAX_DEPTH,
    MOST_ROOM,
    Buffer,
    Keyed,
    Opaque,
    Pickled,
    Raised,
    Seq,
    SerializedValue,
    Typed,
    Value,
    shapes_in,
    size_of,
)
from grader.values import tables
from grader.values.adapters import ADAPTERS, python_objects
from grader.values.adapters.adapter import array_in
from grader.values.content import UNNAMED, Content, Unordered, vector

_BY_NAME = {each.LIBRARY: each for each in ADAPTERS}
_PLAIN = {type(None), bool, float}


class _TooLarge(Exception):
    pass


class _Capture:
    def __init__(self, room: int) -> None:
        self.room = room
        self.depth = 0
        # No object can come from a library that nobody has imported, so none is imported here.
        self.adapters = [each for each in ADAPTERS if each.LIBRARY in sys.modules]

    def value(self, thing: Any) -> Value:
        kind = type(thing)
        if kind in _PLAIN or (kind is int and abs(thing) < 2**63):
            return thing  # type: ignore[no-any-return]
        if kind is str:
            self.spend(len(thing))
            return thing if thing.isascii() else thing.encode(errors="replace").decode()  # type: ignore[no-any-return]
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise _TooLarge
        values = (adapter.capture(thing, self) for adapter in self.adapters)
        value = next((each for each in values if each is not NotImplemented), Opaque(_kind_of(thing)))
        self.depth -= 1
        return value

    def each(self, things: Collection[Any]) -> tuple[Value, ...]:
        self.spend(ENTRY_SIZE * len(things))
        return tuple(map(self.value, things))

    def buffer(self, array: np.ndarray[Any, Any]) -> Buffer:
        self.spend(max(array.nbytes, 8 * array.size))
        if not DTYPE.fullmatch((dtype := array.dtype.newbyteorder("<")).str):  # Long doubles, and odd units of time.
            dtype = np.dtype({"f": "<f8", "c": "<c16", "M": "<M8[ns]", "m": "<m8[ns]"}[dtype.kind])
        return Buffer(dtype.str, array.shape, array.astype(dtype, copy=False).tobytes())

    def spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise _TooLarge


def capture(thing: object, room: int = MOST_ROOM) -> Value:
    try:
        value = _Capture(room).value(thing)
        if size_of(value, room) > room:
            raise _TooLarge
    except _TooLarge:
        shape = getattr(thing, "shape", None)
        of_shape = f" of shape {shape}" if isinstance(shape, tuple) else ""
        return Opaque(f"{_kind_of(thing)}{of_shape} that is too large to be this answer")
    except Exception as error:  # A student's own class can fail in any way.
        return Opaque(f"{_kind_of(thing)} that can't be read ({type(error).__name__})")
    return value


def _kind_of(thing: object) -> str:
    if thing is ...:
        return "the placeholder ..."
    if inspect.isroutine(thing):
        return "a function (not the result of calling it)"
    name = type(thing).__name__[:80]
    return f"{'an' if name[:1].lower() in 'aeiou' or name == 'ndarray' else 'a'} {name}"


def content_of(value: Value) -> Content:
    try:
        return _content(value)
    except MemoryError:
        raise
    except Exception:  # The parts come from the student's kernel, and may be anything.
        return Opaque("a damaged value")


def _content(value: Value) -> Content:
    if isinstance(value, Seq):
        items = [_content(each) for each in value.items]
        return tuple(items) if value.container == "tuple" else Unordered(items) if "set" in value.container else items
    if isinstance(value, Keyed):
        labels, entries = (vector([_content(each) for each in part]) for part in (value.labels, value.items))
        return tables.grid_of("dict", [(UNNAMED, entries)], [labels])
    if isinstance(value, Buffer):
        return array_in(value).reshape(value.shape or 1)
    return _BY_NAME[value.adapter].read(value, _content) if isinstance(value, Typed) else value


def restore(parcel: SerializedValue) -> Any:
    """The object again, with its own type. Only for a kernel."""
    if isinstance(parcel, Pickled):
        return pickle.loads(parcel.data)
    if isinstance(parcel, Seq | Keyed):
        return python_objects.restore_container(parcel, restore)
    if isinstance(parcel, Buffer):
        return array_in(parcel).copy()
    return _BY_NAME[parcel.adapter].restore(parcel, restore) if isinstance(parcel, Typed) else parcel


def is_data(value: Value) -> bool:
    """Only data may be restored in the solution's kernel: never a student's choice of estimator."""
    return not any(
        isinstance(each, Opaque | Raised)
        or (isinstance(each, Typed) and not (each.adapter in _BY_NAME and _BY_NAME[each.adapter].IS_DATA))
        for each in shapes_in(value)
    )
