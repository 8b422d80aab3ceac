"""Builds a `Grid`, the common form of all collections, from columns or from any other collection."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from grader.values.content import UNNAMED, Array, Content, Grid, Unordered, as_array, entries, object_array, sort_key

_MOST_COLUMNS = 10_000


def make_grid(
    container: str, columns: Iterable[tuple[Content, Array]], levels: Sequence[Array], has_named_index: bool = False
) -> Grid:
    """Returns a grid of these named columns, with its row labels (`levels`) in a standard form.

    Labels that count from 0 are dropped, since they say no more than the order does. They are kept in a dict, and in a
    named index such as the hours of a day. Labels that are tuples are split into levels.
    """
    by_name: dict[Any, Array] = {}
    for position, (name, column) in enumerate(columns):
        name = tuple(name) if isinstance(name, list) else name
        by_name[(name, position) if name in by_name else name] = column
    if container != "dict" and not has_named_index and len(levels) == 1 and levels[0].dtype.kind in "iu":
        levels = [] if np.array_equal(levels[0], np.arange(len(levels[0]))) else levels
    if len(levels) == 1 and len(split_labels := _rows_to_columns(levels[0])) > 1:
        levels = list(split_labels.values())
    return Grid(container, by_name, list(levels), has_named_index=has_named_index)


def as_grid(collection: Content) -> Grid:
    """Returns any collection as a grid. A list, array or set becomes one unnamed column, with a set's items sorted."""
    if isinstance(collection, Grid):
        return collection
    if isinstance(collection, np.ndarray) and collection.ndim > 1:
        return Grid("list", {UNNAMED: object_array(list(collection))})
    items = sorted(collection, key=sort_key) if isinstance(collection, Unordered) else collection
    return Grid("list", {UNNAMED: as_array(items)})


def as_table(collection: Content) -> Grid | None:
    """Returns a collection of rows, such as a list of lists, as a grid with a column for each entry of a row.

    Returns None unless the collection holds rows that are all alike.
    """
    if isinstance(collection, np.ndarray) and collection.ndim == 2 and collection.shape[1] <= _MOST_COLUMNS:
        return Grid("list", dict(enumerate(collection.T))) if collection.shape[1] else None
    grid = as_grid(collection)
    if UNNAMED not in grid.columns:
        return grid
    columns = _rows_to_columns(grid.columns[UNNAMED])
    return replace(grid, columns=columns) if columns else None


def _rows_to_columns(rows: Array) -> dict[Any, Array]:
    """Returns the columns of sequences of one length, or of dicts with the same keys. Other rows give no columns."""
    if rows.dtype != object or not len(rows):
        return {}
    if all(isinstance(row, list | tuple | np.ndarray) and not isinstance(row, Unordered) for row in rows):
        if len(set(map(len, rows))) == 1 and len(rows[0]) <= _MOST_COLUMNS:
            return dict(enumerate(map(as_array, zip(*map(entries, rows), strict=True))))
    elif all(_is_record(row) and not row.class_name for row in rows):
        records = [dict(zip(row.levels[0].tolist(), entries(row.columns[UNNAMED]), strict=True)) for row in rows]
        if all(record.keys() == records[0].keys() for record in records):
            return {name: as_array([record[name] for record in records]) for name in records[0]}
    return {}


def _is_record(row: Content) -> bool:
    """Whether the row is a dict or Series whose keys are all text."""
    is_mapping = isinstance(row, Grid) and UNNAMED in row.columns and len(row.levels) == 1
    return is_mapping and set(map(type, row.levels[0])) == {str}
