"""What a value says, apart from the library that held it. This is what gets compared and shown.

Content is a Python number, text, bytes or None, `MISSING`, a list or tuple of content, an `Unordered`, a NumPy
array, a `Grid`, a `Special`, an `Opaque` or a `Raised`. An array of objects has one axis, and holds content.
"""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeAlias

import numpy as np

Content: TypeAlias = Any
Array: TypeAlias = np.ndarray[Any, Any]


class _Sentinel(Enum):
    MISSING = "missing"  # pd.NA, NaT or a masked entry. It stands for None and for NaN, which differ from each other.
    UNNAMED = "unnamed"  # The name of the one column of a Series or dict.


MISSING, UNNAMED = _Sentinel.MISSING, _Sentinel.UNNAMED


class Exact(float):
    """A fraction or symbolic constant. Another such is no rounding of it."""


class Unordered(list[Content]):
    """A set."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Columns of one length, with the levels of their rows' labels. A default index has no level."""

    container: str  # frame, series or dict
    columns: dict[Any, Array]
    levels: list[Array] = field(default_factory=list)
    class_name: str = ""  # Of a dataclass.
    has_named_index: bool = False

    def __post_init__(self) -> None:
        vectors = [*self.columns.values(), *self.levels]
        if len({each.shape for each in vectors}) > 1 or any(each.ndim != 1 for each in vectors):
            raise ValueError("the columns differ in length")

    def __len__(self) -> int:
        return next((len(each) for each in (*self.columns.values(), *self.levels)), 0)

    def label(self, row: int) -> Content:
        labels = tuple(entry(level, row) for level in self.levels)
        return labels if len(labels) > 1 else labels[0] if labels else row


class Special:
    """Content of its own sort, such as a figure or a formula. See `compare.SelfComparing`."""

    form: str

    def shown(self) -> str:
        return self.form

    def standing_for(self, expected: Content) -> Content:
        """What it is, where something that isn't special is expected."""
        return self

    def sort_key(self) -> tuple[Any, ...]:
        """The same for equal ones. See `pairing.sort_key`."""
        return 4, 0


def is_number(content: Content) -> bool:
    return isinstance(content, int | float | complex)


def is_collection(content: Content) -> bool:
    return isinstance(content, list | tuple | np.ndarray | Grid)


def is_gap(content: Content) -> bool:
    return content is None or content is MISSING or (isinstance(content, float) and content != content)


def objects(items: Sequence[Content]) -> Array:
    return np.fromiter(items, object, len(items))


def vector(items: Sequence[Content] | Array) -> Array:
    """Of numbers only where all are of one type, since a count is exact and a float is not."""
    if isinstance(items, np.ndarray):
        return items
    types = set(map(type, items))
    if types in ({float}, {bool}, {complex}) or (types == {int} and max(map(abs, items)) < 2**63):
        return np.array(items)
    return objects(items)


def entry(array: Array, index: int) -> Content:
    item = array[index]
    if isinstance(item, np.datetime64 | np.timedelta64):
        return time_text(item)
    return item.item() if isinstance(item, np.generic) else item


def entries(array: Array) -> list[Content]:
    if array.ndim > 1:
        return list(array)
    return list(map(time_text, array)) if array.dtype.kind in "Mm" else list(array.tolist())


def count_of(content: Content) -> int:
    """How many entries it has, at any depth."""
    if isinstance(content, np.ndarray) and content.dtype != object:
        return content.size
    return (
        sum(map(count_of, content.columns.values() if isinstance(content, Grid) else content))
        if is_collection(content)
        else 1
    )


def sole_entry(content: Content) -> Content:
    """What lies inside any containers of one entry."""
    while is_collection(content) and len(content) == 1:
        if isinstance(content, Grid) and len(content.columns) != 1:
            break
        content = entry(next(iter(content.columns.values())) if isinstance(content, Grid) else vector(content), 0)
    return content


def time_text(time: np.datetime64 | np.timedelta64) -> Content:
    """As pandas writes it, so that a date and its text are alike."""
    if np.isnat(time):
        return MISSING
    if isinstance(time, np.datetime64):
        moment, _, fraction = str(time).replace("T", " ").partition(".")
        moment += "0000-01-01 00:00:00"[len(moment) :] if len(moment) > 7 else ""
        return moment + _fraction(fraction) if fraction.strip("0") else moment.removesuffix(" 00:00:00")
    days, rest = divmod(time, np.timedelta64(1, "D"))
    seconds, nanoseconds = divmod(int(rest / np.timedelta64(1, "ns")), 10**9)
    clock = f"{datetime.timedelta(seconds=seconds)!s:0>8}{_fraction(f'{nanoseconds:09}')}"
    return f"{days} days {'+' if days < 0 else ''}{clock}"


def _fraction(digits: str) -> str:
    digits = digits.rstrip("0")
    return f".{digits:0<{6 if len(digits) <= 6 else 9}}" if digits else ""


def numbers_in(content: Content) -> Iterator[Array]:
    """All its numbers, as arrays. Labels aren't among them."""
    if isinstance(content, Grid):
        for column in content.columns.values():
            yield from numbers_in(column)
    elif isinstance(content, np.ndarray) and content.dtype != object:
        yield from [content.ravel()] if content.dtype.kind in "biufc" else ()
    elif is_collection(content):
        for kind in (int, float | complex):
            if found := [each for each in content if isinstance(each, kind) and abs(each) < 1e300]:
                yield np.array(found, dtype=object if kind is int else None)
        for each in content:
            yield from numbers_in(each) if is_collection(each) else ()
    elif is_number(content):
        yield from numbers_in([content])


def length_of(collection: Content) -> int:
    """A single row counts by its entries."""
    is_row = isinstance(collection, np.ndarray) and collection.shape[:1] == (1,)
    return int(collection.size if is_row else len(collection))
