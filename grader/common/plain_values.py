"""Plain values: the only form in which an answer leaves a kernel.

They are pure data, and hold enough to make the object again. Practice keys store them, so their classes and fields keep
their names.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

# A value's size is about the bytes that it takes in the grader's memory.
ENTRY_SIZE = 32
USUAL_MAX_SIZE = 8 * 2**20  # for a student's answer, unless the solution's own is large
LARGEST_SIZE = 512 * 2**20
MAX_DEPTH = 24
DTYPE = re.compile(r"[<|](b1|[iu][1248]|f[248]|c8|c16|M8\[[YM]\]|[Mm]8\[([WDhms]|[mun]s)\])")


class _Container(Struct, frozen=True, tag=True, tag_field="tag", array_like=True):
    """The base of plain values other than numbers, text and None."""


class Seq(_Container, frozen=True):
    """A list, tuple, set or deque."""

    items: tuple[Value, ...]
    container: str = "list"


class Keyed(_Container, frozen=True):
    """A dict or another mapping."""

    labels: tuple[Value, ...]
    items: tuple[Value, ...]
    container: str = "dict"


class Buffer(_Container, frozen=True):
    """A NumPy array of numbers, dates or durations."""

    dtype: str
    shape: tuple[int, ...]
    data: bytes


class Typed(_Container, frozen=True):
    """An object of some library, in parts that only that library's adapter understands."""

    adapter: str
    type: str
    items: tuple[Value, ...]


class Opaque(_Container, frozen=True):
    """An object that no adapter knows, or that is too large. It equals nothing."""

    what: str


class Raised(_Container, frozen=True):
    """The error that a call raised in place of returning a result."""

    error: str  # Such as "KeyError: 'cat'".

    @property
    def kind(self) -> str:
        return self.error.partition(":")[0]


class Pickled(_Container, frozen=True):
    """An object that the instructor's solution sends to another kernel.

    It isn't a `Value`, so no student can send one.
    """

    data: bytes


Value: TypeAlias = bool | int | float | str | Seq | Keyed | Buffer | Typed | Opaque | Raised | None
SerializedValue: TypeAlias = Value | Pickled


def containers_in(value: Value) -> Iterator[Value]:
    """Yields the value and everything inside it, except numbers, text and None."""
    if isinstance(value, _Container):
        yield value
        for item in (*getattr(value, "labels", ()), *getattr(value, "items", ())):
            if not isinstance(item, str | float | int):
                yield from containers_in(item)


def map_leaves(change: Callable[[Value], Value], value: Value) -> Value:
    """Returns a copy of the value with `change` applied to each innermost item."""
    if isinstance(value, Seq | Keyed | Typed):
        return replace(value, items=tuple(map_leaves(change, item) for item in value.items))
    return change(value)


def size_of(value: Value, most: float = math.inf) -> float:
    """Returns about how many bytes the value takes in memory.

    The size is infinite if the value is larger than `most`, too deep or malformed, as one from a tampered kernel may
    be.
    """
    level, size = [value], 0.0
    for _ in range(4 * MAX_DEPTH):  # An adapter may take several levels for one of the object's.
        below: list[Value] = []
        size += ENTRY_SIZE * len(level)
        for item in level if size <= most else ():
            if isinstance(item, str):
                size += len(item)
            elif isinstance(item, Buffer):
                size += _buffer_size(item)
            elif isinstance(item, Keyed):
                below += item.labels + item.items
                size += 0 if len(item.labels) == len(item.items) else math.inf
            elif isinstance(item, Seq | Typed):
                below += item.items
        if size > most:
            break
        if not (level := below):
            return size
    return math.inf


def _buffer_size(buffer: Buffer) -> float:
    """Returns an array's size in bytes, or infinity if its type, shape and data don't fit together."""
    dtype = DTYPE.fullmatch(buffer.dtype)
    if not dtype or len(buffer.shape) > MAX_DEPTH or min(buffer.shape, default=0) < 0:
        return math.inf
    width = int(dtype[1][1:].partition("[")[0])
    if math.prod(buffer.shape) * width != len(buffer.data):
        return math.inf
    # An empty array may still have a billion rows.
    return min(max(8, width) * math.prod(size or 1 for size in buffer.shape), 2 * LARGEST_SIZE)
