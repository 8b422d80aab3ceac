"""The only shapes in which an answer leaves a kernel. They hold all that it takes to make the object again."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

# A value's size is about the bytes that it takes in the grader's memory.
ENTRY_SIZE = 32
USUAL_ROOM = 8 * 2**20  # for a student's answer, unless the solution's own is large
MOST_ROOM = 512 * 2**20
MAX_DEPTH = 24
DTYPE = re.compile(r"[<|](b1|[iu][1248]|f[248]|c8|c16|M8\[[YM]\]|[Mm]8\[([WDhms]|[mun]s)\])")


class _Shape(Struct, frozen=True, tag=True, tag_field="tag", array_like=True):
    pass


class Seq(_Shape, frozen=True):
    items: tuple[Value, ...]
    container: str = "list"


class Keyed(_Shape, frozen=True):
    labels: tuple[Value, ...]
    items: tuple[Value, ...]
    container: str = "dict"


class Buffer(_Shape, frozen=True):
    """A NumPy array of numbers, dates or durations."""

    dtype: str
    shape: tuple[int, ...]
    data: bytes


class Typed(_Shape, frozen=True):
    """An object of some library, in parts that only that library's adapter understands."""

    adapter: str
    type: str
    items: tuple[Value, ...]


class Opaque(_Shape, frozen=True):
    """Something that no adapter knows, or too much of it. It equals nothing."""

    what: str


class Raised(_Shape, frozen=True):
    """What a call gave in place of a result."""

    error: str  # Such as "KeyError: 'cat'".

    @property
    def kind(self) -> str:
        return self.error.partition(":")[0]


class Pickled(_Shape, frozen=True):
    """Made by the instructor's solution, for another kernel. It is not a `Value`, so no student can send one."""

    data: bytes


Value: TypeAlias = bool | int | float | str | Seq | Keyed | Buffer | Typed | Opaque | Raised | None
SerializedValue: TypeAlias = Value | Pickled


def shapes_in(value: Value) -> Iterator[Value]:
    """The value and all within it, except plain numbers and text."""
    if isinstance(value, _Shape):
        yield value
        for item in (*getattr(value, "labels", ()), *getattr(value, "items", ())):
            if not isinstance(item, str | float | int):
                yield from shapes_in(item)


def map_leaves(change: Callable[[Value], Value], value: Value) -> Value:
    if isinstance(value, Seq | Keyed | Typed):
        return replace(value, items=tuple(map_leaves(change, item) for item in value.items))
    return change(value)


def size_of(value: Value, most: float = math.inf) -> float:
    """Infinite if it is larger than `most`, too deep or malformed, as one from a tampered kernel may be."""
    level, size = [value], 0.0
    for _ in range(4 * MAX_DEPTH):  # An adapter may take several levels for one of the object's.
        below: list[Value] = []
        size += ENTRY_SIZE * len(level)
        for each in level if size <= most else ():
            if isinstance(each, str):
                size += len(each)
            elif isinstance(each, Buffer):
                size += _buffer_size(each)
            elif isinstance(each, Keyed):
                below += each.labels + each.items
                size += 0 if len(each.labels) == len(each.items) else math.inf
            elif isinstance(each, Seq | Typed):
                below += each.items
        if size > most:
            break
        if not (level := below):
            return size
    return math.inf


def _buffer_size(buffer: Buffer) -> float:
    dtype = DTYPE.fullmatch(buffer.dtype)
    if not dtype or len(buffer.shape) > MAX_DEPTH or min(buffer.shape, default=0) < 0:
        return math.inf
    width = int(dtype[1][1:].partition("[")[0])
    if math.prod(buffer.shape) * width != len(buffer.data):
        return math.inf
    # An empty array may still have a billion rows.
    return min(max(8, width) * math.prod(each or 1 for each in buffer.shape), 2 * MOST_ROOM)
