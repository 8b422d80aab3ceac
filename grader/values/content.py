"""Content: what a value says, apart from the library or container that held it. Only content is compared or shown.

Content is one of these:

- a Python number, text, bytes, None or `MISSING`
- a list, tuple or `Unordered` of content
- a NumPy array (an array of objects has one axis, and holds content)
- a `Grid`, for a table, a Series or a dict
- a `Special`, such as a figure or a formula
- an `Opaque` (an object that couldn't be captured) or a `Raised` (an error in place of a result)
"""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, TypeAlias

import numpy as np

Content: TypeAlias = Any
Array: TypeAlias = np.ndarray[Any, Any]

NUMERIC_KINDS = "biufc"  # NumPy's `dtype.kind` for booleans, integers, unsigned integers, floats and complex numbers.


class _Sentinel(Enum):
    MISSING = "missing"  # pd.NA, NaT or a masked entry. It stands for None and for NaN, which differ from each other.
    UNNAMED = "unnamed"  # The name of the one column of a Series, a dict or a list.


MISSING, UNNAMED = _Sentinel.MISSING, _Sentinel.UNNAMED


class ExactNumber(float):
    """A fraction or a symbolic constant. Two of these must be equal: 355/113 is not accepted as a rounding of pi."""


class Unordered(list[Content]):
    """The items of a set. They are kept in a list because content isn't always hashable."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A table, Series, dict or list in one common form: columns of equal length, with optional labels for the rows."""

    container: str  # What it came from: "frame", "series", "dict" or "list".
    columns: dict[Any, Array]
    levels: list[Array] = field(default_factory=list)  # The row labels, one array a level. A default index has none.
    class_name: str = ""  # The name of the dataclass whose fields these are, if any.
    has_named_index: bool = False

    def __post_init__(self) -> None:
        if len({array.shape for array in self.arrays}) > 1 or any(array.ndim != 1 for array in self.arrays):
            raise ValueError("the columns differ in length")

    def __len__(self) -> int:
        return next(map(len, self.arrays), 0)

    @property
    def arrays(self) -> list[Array]:
        """The levels of the row labels, followed by the columns."""
        return [*self.levels, *self.columns.values()]

    def label(self, row: int) -> Content:
        """Returns a row's label: a tuple if there are several levels, and the row's number if there are none."""
        labels = tuple(entry(level, row) for level in self.levels) or (row,)
        return labels if len(labels) > 1 else labels[0]

    def take(self, rows: Any) -> "Grid":
        """Returns a grid with only the rows at these positions."""
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, columns=columns, levels=[level[rows] for level in self.levels])


class Special:
    """The base of content that is neither a scalar nor a collection, such as a figure or a formula."""

    form: str  # What messages call it, such as "a figure".

    def as_text(self) -> str:
        """Returns the short text that stands for this value in a message."""
        return self.form

    def as_ordinary_content(self, expected: Content) -> Content:
        """Returns what to compare in this value's place when `expected` isn't special. By default, the value itself."""
        return self

    def sort_key(self) -> tuple[Any, ...]:
        """Returns this value's result for the function `sort_key`. Equal values must have equal keys."""
        return 4, 0


def is_number(content: Content) -> bool:
    return isinstance(content, int | float | complex)


def is_collection(content: Content) -> bool:
    return isinstance(content, list | tuple | np.ndarray | Grid)


def is_numeric_array(content: Content) -> bool:
    return isinstance(content, np.ndarray) and content.dtype.kind in NUMERIC_KINDS


def is_nan(content: Content) -> bool:
    return isinstance(content, float) and content != content


def is_missing(content: Content) -> bool:
    return content is None or content is MISSING or is_nan(content)


def object_array(items: Sequence[Content]) -> Array:
    """Returns the items as an array of objects with one axis, even if they are themselves sequences."""
    return np.fromiter(items, object, len(items))


def as_array(items: Sequence[Content] | Array) -> Array:
    """Returns the items as a numeric array if all are numbers of one type, and else as an array of objects.

    Integers are not turned into floats, because an expected integer must be matched exactly and a float need not be.
    """
    if isinstance(items, np.ndarray):
        return items
    types = set(map(type, items))
    if types in ({float}, {bool}, {complex}) or (types == {int} and max(map(abs, items)) < 2**63):
        return np.array(items)
    return object_array(items)


def entry(array: Array, index: int) -> Content:
    """Returns one entry of an array as content: NumPy's scalars become Python's, and dates become text."""
    item = array[index]
    if isinstance(item, np.datetime64 | np.timedelta64):
        return time_as_text(item)
    return item.item() if isinstance(item, np.generic) else item


def entries(items: Array | Sequence[Content]) -> list[Content]:
    """Returns the entries of an array, list or tuple as a list of content. Those of a matrix are its rows."""
    if not isinstance(items, np.ndarray) or items.ndim > 1:
        return list(items)
    return list(map(time_as_text, items)) if items.dtype.kind in "Mm" else list(items.tolist())


def count_of(content: Content) -> int:
    """Returns how many scalars the content holds, at any depth."""
    if isinstance(content, np.ndarray) and content.dtype != object:
        return content.size
    if not is_collection(content):
        return 1
    return sum(map(count_of, content.columns.values() if isinstance(content, Grid) else content))


def length_of(collection: Content) -> int:
    """Returns a collection's length. An array with a single row counts by the entries in that row."""
    is_single_row = isinstance(collection, np.ndarray) and collection.shape[:1] == (1,)
    return int(collection.size if is_single_row else len(collection))


def sole_entry(content: Content) -> Content:
    """Strips away containers that hold just one entry: `[[3]]` gives 3, and `[1, 2]` stays as it is."""
    while is_collection(content) and len(content) == 1:
        columns = list(content.columns.values()) if isinstance(content, Grid) else [as_array(content)]
        if len(columns) != 1:
            break
        content = entry(columns[0], 0)
    return content


def reals_in(content: Content) -> Array:
    """Returns all of a value's floats as one flat array. Its integers are left out."""
    return np.concatenate([[], *(each.ravel() for each in numbers_in(content) if each.dtype.kind == "f")])


def numbers_in(content: Content) -> Iterator[Array]:
    """Yields all the numbers in the content, at any depth, as flat arrays. Row labels are left out."""
    if isinstance(content, Grid):
        for column in content.columns.values():
            yield from numbers_in(column)
    elif isinstance(content, np.ndarray) and content.dtype != object:
        if is_numeric_array(content):
            yield content.ravel()
    elif is_collection(content):
        for number_type in (int, float | complex):
            if numbers := [item for item in content if isinstance(item, number_type) and abs(item) < 1e300]:
                yield np.array(numbers, dtype=object if number_type is int else None)
        for inner in filter(is_collection, content):
            yield from numbers_in(inner)
    elif is_number(content):
        yield from numbers_in([content])


def sort_key(content: Content) -> tuple[Any, ...]:
    """Returns a key by which any content can be sorted. Values that differ only by float noise get the same key.

    The key's first item orders the types: 0 numbers, 1 text, 2 collections, 3 missing values, 4 special, 5 the rest.
    """
    if isinstance(content, str):
        return 1, content.replace(".0,", ",").replace(".0]", "]").replace(".0)", ")") if is_bin(content) else content
    if is_missing(content):
        return (3,)
    if isinstance(content, int):
        return 0, content, 0
    if isinstance(content, float | complex):
        return 0, _without_noise(content.real), _without_noise(content.imag)
    if isinstance(content, Grid):
        return 2, tuple(sorted(row_sort_keys(content.arrays)))
    if is_collection(content):
        keys = map(sort_key, entries(content))
        return 2, tuple(sorted(keys) if isinstance(content, Unordered) else keys)
    return content.sort_key() if isinstance(content, Special) else (5, repr(content))


def row_sort_keys(columns: Sequence[Array]) -> list[tuple[Any, ...]]:
    """Returns the sort key of each row of these columns."""
    return [sort_key(row) for row in zip(*map(entries, columns), strict=True)]


def is_bin(text: str) -> bool:
    """Whether the text looks like a label from `pd.cut`, such as `(0.0, 3.0]`, which may also be written `(0, 3]`."""
    return text.startswith(("(", "[")) and text.endswith((")", "]"))


def _without_noise(number: float) -> float:
    """Rounds to eleven significant digits. Whole numbers are kept as they are, and NaN becomes 0."""
    if number != number:
        return 0.0
    return number if number % 1 == 0 else float(f"{number:.11g}")


def time_as_text(time: np.datetime64 | np.timedelta64) -> Content:
    """Returns a date or duration as pandas writes it, so that a date and its text compare equal. NaT is `MISSING`."""
    if np.isnat(time):
        return MISSING
    if isinstance(time, np.datetime64):
        moment, _, fraction = str(time).replace("T", " ").partition(".")
        if len(moment) > len("2024-01"):  # A year or month stays short. Anything finer is padded to whole seconds.
            moment += "0000-01-01 00:00:00"[len(moment) :]
        return moment + _decimals_of_seconds(fraction) if fraction.strip("0") else moment.removesuffix(" 00:00:00")
    days, rest = divmod(time, np.timedelta64(1, "D"))
    seconds, nanoseconds = divmod(int(rest / np.timedelta64(1, "ns")), 10**9)
    clock = str(datetime.timedelta(seconds=seconds)).zfill(8) + _decimals_of_seconds(f"{nanoseconds:09}")
    return f"{days} days {'+' if days < 0 else ''}{clock}"


def _decimals_of_seconds(digits: str) -> str:
    """Returns a point and six digits, or nine if they are needed. Returns nothing if all the digits are zeros."""
    digits = digits.rstrip("0")
    return "." + digits.ljust(6 if len(digits) <= 6 else 9, "0") if digits else ""
