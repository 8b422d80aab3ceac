"""Tells whether two tables hold the same cells in different layouts: long and wide, or one the transpose of the other.

Each is read as a dict from a cell's labels to its value. The counts for each shop and product then have the same keys
whether the products are columns, rows or a level of the index.
"""

from collections.abc import Sequence

from grader.values.compare import Comparison
from grader.values.content import UNNAMED, Array, Grid, as_array, entries, is_missing, is_number, object_array
from grader.values.summaries import key_levels

_MOST_CELLS = 10_000


def has_same_cells(actual: Grid, expected: Grid) -> bool:
    """Whether the tables have different layouts, but the same value under each set of labels.

    A 0, a missing value and an absent row count alike. Tables with the same labels on both axes never match, because
    nothing then tells a cell from its mirror image.
    """
    if not all(0 < len(grid) * len(grid.columns) <= _MOST_CELLS for grid in (actual, expected)):
        return False
    pairs = [(_wide(actual), _long(expected)), (_long(actual), _wide(expected))]
    if actual.columns.keys().isdisjoint(
        name for name, column in expected.columns.items() if column.dtype.kind not in "OM"
    ):
        pairs.append((_wide(actual), _wide(expected)))
    return any(not Comparison().difference(theirs, ours) for theirs, ours in pairs if theirs and ours)


def _long(table: Grid) -> Grid | None:
    """Reads the last column as the values, and all else as their labels."""
    *labels, values = *key_levels(table), *table.columns.values()
    return _by_labels(list(zip(*map(entries, labels), strict=True)), entries(values)) if len(labels) > 1 else None


def _wide(table: Grid) -> Grid | None:
    """Reads each column of numbers as values, labelled by the column's name, the index and any text or dates."""
    numbers = {name: column for name, column in table.columns.items() if column.dtype.kind not in "OM"}
    labels: list[Array] = [
        *key_levels(table),
        *(column for column in table.columns.values() if column.dtype.kind in "OM"),
    ]
    if len(numbers) < 2 or not labels:
        return None
    rows = list(zip(*map(entries, labels), strict=True))
    values = [value for column in numbers.values() for value in entries(column)]
    return _by_labels([(*row, name) for name in numbers for row in rows], values)


def _by_labels(labels: Sequence[tuple[object, ...]], values: Sequence[object]) -> Grid | None:
    """Returns the cells as a dict, or None if two have the same labels. A long table needn't list an empty cell."""
    cells = {repr(sorted(map(str, key))): value for key, value in zip(labels, values, strict=True)}
    kept = {key: value for key, value in cells.items() if not (is_missing(value) or (is_number(value) and value == 0))}
    if len(cells) < len(values) or not kept:
        return None
    return Grid("dict", {UNNAMED: as_array(list(kept.values()))}, [object_array(list(kept))])
