"""Short summaries of values, by which two computations can be seen to have reached the same result.

They ignore containers, float noise and, inside a column, the order. They guide feedback and group equal answers, and
never decide whether an answer is right.
"""

import numbers
from collections.abc import Iterable
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from grader.common.base import digest
from grader.common.plain_values import USUAL_MAX_SIZE, Raised
from grader.values import tables
from grader.values.adapters.sklearn_estimators import fit_of
from grader.values.content import Array, Content, Grid, Special, entries, is_collection, is_missing, is_numeric_array
from grader.values.conversion import capture, content_of
from grader.values.display import show
from grader.values.figures.drawing import Drawing
from grader.values.fits import AsFit, Fit

TABLE, COLUMN, NUMBER, MODULE = "table", "column", "number", "module"
FEWEST_ROWS = 20  # A table with fewer is a summary, and not the data.
_BITS = 18  # A number is known by so many, which are about five digits.

Anything = TypeVar("Anything")


class Summary(NamedTuple):
    """What is kept of one value."""

    form: str  # One of the constants above, or else the name of the object's type.
    rows: int = 0
    columns: tuple[str, ...] = ()  # A table's names for them.
    digests: tuple[str, ...] = ()  # One for each column. Empty for a value that could come up by chance, such as 0.

    def holds(self, other: "Summary") -> bool:
        """Whether this value equals the other. A table may also have further columns."""
        ours, theirs = set(self.digests), set(other.digests)
        return bool(theirs) and (ours == theirs or (self.form == other.form == TABLE and ours > theirs))

    def is_in(self, other: "Summary") -> bool:
        """Whether this value is a column of the other, which is a table."""
        return (self.form, other.form) == (COLUMN, TABLE) and bool(self.digests) and self.digests[0] in other.digests


def noted(log: list[Any], number: int, obj: Anything) -> Anything:
    """Adds the object's summary to the log under this number, and returns the object. Traced code calls this."""
    log.append((number, *summary_of(obj)))
    return obj


def rough_form(obj: Any) -> str:
    """Returns one of the forms above, or "text" or "object". Only values of one form are mistaken for each other."""
    if isinstance(obj, list | tuple | dict | set | range):
        return COLUMN
    axes = 0 if isinstance(obj, numbers.Number) else getattr(obj, "ndim", None) if hasattr(type(obj), "shape") else None
    return "text" if isinstance(obj, str) else {0: NUMBER, 1: COLUMN, 2: TABLE}.get(axes, "object")  # type: ignore[arg-type]


def summary_of(obj: Any) -> Summary:
    library = str(type(obj).__module__).partition(".")[0]
    name = (
        MODULE if isinstance(obj, ModuleType) else type(obj).__name__.removeprefix("Series").removeprefix("DataFrame")
    )
    is_data = isinstance(obj, numbers.Number | list | tuple | dict) or library in ("numpy", "pandas", "polars")
    if not (is_data or library in ("statsmodels", "sklearn")):
        return Summary(name)
    content = content_of(capture(AsFit(obj) if fit_of(obj) else obj, USUAL_MAX_SIZE))
    if isinstance(content, Fit):
        return Summary(name, content.rows, digests=(loose_digest(content),))
    if isinstance(content, int | float):
        has_digits = len(f"{content:.5e}".partition("e")[0].strip("-0")) > 3
        return Summary(NUMBER, digests=(loose_digest(content),) if has_digits else ())
    if not is_collection(content):
        return Summary(name)
    grid = (tables.as_table(content) if getattr(content, "ndim", 1) == 2 else None) or tables.as_grid(content)
    digests = tuple(column_digest(column) for column in (*grid.columns.values(), *key_levels(grid)) if len(column) > 1)
    is_table = grid.container == "frame" or len(grid.columns) > 1
    return Summary(TABLE if is_table else COLUMN, len(grid), tuple(map(str, grid.columns)) if is_table else (), digests)


def key_levels(grid: Grid) -> list[Array]:
    """Returns a grid's row labels, unless they are only row numbers."""
    return [level for level in grid.levels if grid.has_named_index or level.dtype.kind not in "iu"]


def column_digest(column: Array) -> str:
    """Returns a hash of a column's entries, in whatever order they stand."""
    return digest(sorted(map(repr, entry_keys(column))))


@np.errstate(invalid="ignore")
def entry_keys(column: Array) -> list[object]:
    """Returns a hashable key for each entry. Entries that differ only by type or by float noise get the same."""
    if not is_numeric_array(column) or column.dtype.kind == "c":
        return [_entry_key(item) for item in entries(column)]
    fractions, exponents = np.frexp(column.astype(float))
    # Whole numbers stay exact, since they may be ids.
    rounded = np.where(column % 1 == 0, column, np.ldexp(np.round(fractions * 2**_BITS), exponents - _BITS)) + 0.0
    return [None if number != number else number for number in rounded.round(12).tolist()]


def _entry_key(item: Content) -> object:
    if is_missing(item) or isinstance(item, str):
        return item if isinstance(item, str) else None
    return entry_keys(np.array([item], float))[0] if _is_real(item) else loose_digest(item)


def _is_real(item: Content) -> bool:
    return isinstance(item, int | float) and abs(item) < 1e300


def loose_digest(content: Content) -> str:
    """Returns a hash that is the same for two values that differ only by their containers or by float noise."""
    parts: Iterable[object]
    if isinstance(content, Fit):
        parts = (content.covariance, entry_keys(content.fitted if content.rows else content.learned))
    elif isinstance(content, Drawing):
        drawn = [
            (one.kind, list(one.names), entry_keys(one.at), entry_keys(one.values.ravel())) for one in content.series
        ]
        parts = (drawn, content.unread, content.is_labelled, [list(panel.digests) for panel in content.panels])
    elif is_collection(content):
        grid = tables.as_grid(content)
        names = list(map(str, grid.columns)) if len(grid.columns) > 1 else []
        parts = (names, [entry_keys(column) for column in (*key_levels(grid), *grid.columns.values())])
    elif isinstance(content, Raised):
        parts = (content.kind,)
    else:
        parts = (
            _entry_key(content)
            if _is_real(content)
            else show(content)
            if isinstance(content, Special)
            else repr(content),
        )
    return digest(repr(parts))
