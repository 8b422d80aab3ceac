"""The only shapes in which an answer leaves a kernel. `None` also stands for NaN, NA and NaT."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeAlias, TypeGuard

from msgspec import Struct
from msgspec.structs import replace

MAX_ENTRIES = 200_000
MAX_DEPTH = 12
MAX_CHARACTERS = 1_000_000


class _Shape(Struct, frozen=True, tag=True, array_like=True):
    pass


class Seq(_Shape, frozen=True):
    items: tuple[Value, ...]
    container: str = "list"  # or tuple, set, array


class Keyed(_Shape, frozen=True):
    """Labelled items. A frame's items are its rows, each a series."""

    labels: tuple[Value, ...]
    items: tuple[Value, ...]
    container: str = "dict"  # or series, frame
    dtypes: tuple[str, ...] = ()  # by column, only where the values don't imply it


class Plot(_Shape, frozen=True):
    """Each line, scatter or set of bars as a sequence of (x, y) points, from left to right."""

    items: tuple[Value, ...]
    labelled: bool


class Recipe(_Shape, frozen=True):
    """A scikit-learn object, as its class and parameters."""

    path: str
    labels: tuple[str, ...]
    items: tuple[Value, ...]


class Opaque(_Shape, frozen=True):
    """Something that isn't data, or is too much of it. It equals nothing."""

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


Value: TypeAlias = bool | int | float | str | Seq | Keyed | Plot | Recipe | Opaque | Raised | None
Parcel: TypeAlias = Value | Pickled
Nested = (Seq, Keyed, Plot, Recipe)


def is_number(value: Value) -> TypeGuard[float]:
    return isinstance(value, int | float)


def leaves(value: Value) -> Iterator[Value]:
    if isinstance(value, Nested):
        for item in value.items:
            yield from leaves(item)
    else:
        yield value


def map_leaves(change: Callable[[Value], Value], value: Value) -> Value:
    if isinstance(value, Nested):
        return replace(value, items=tuple(map_leaves(change, item) for item in value.items))
    return change(value)


def is_bounded(value: Value) -> bool:
    """Whether a value from an untrusted kernel is well formed, and small enough to work on."""
    level, entries, characters = [value], 0, 0
    for _ in range(MAX_DEPTH + 4):  # Room for what wraps a captured value: calls, rows, points.
        below: list[Value] = []
        for each in level:
            if isinstance(each, Keyed | Recipe):
                if len(each.labels) != len(each.items):
                    return False
                below += each.labels
            if isinstance(each, Nested):
                below += each.items
            elif isinstance(each, str):
                characters += len(each)
        entries += len(level)
        if entries > 2 * MAX_ENTRIES or characters > 2 * MAX_CHARACTERS:
            return False
        if not (level := below):
            return True
    return False


def is_data(value: Value) -> bool:
    """Only data may be rebuilt in the solution's kernel: never a student's choice of class."""
    if isinstance(value, Seq | Keyed):
        return all(map(is_data, (*value.items, *getattr(value, "labels", ()))))
    return value is None or isinstance(value, int | float | str)
