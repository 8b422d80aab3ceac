"""Any collection as a grid. pandas keeps keys in the index or in columns, and neither is more right."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from grader.values.content import UNNAMED, Array, Content, Grid, Unordered, entries, objects, vector
from grader.values.row_matching import ranks, sort_key

_MOST_COLUMNS = 10_000


def grid_of(
    container: str, columns: Iterable[tuple[Content, Array]], levels: Sequence[Array], is_key: bool = False
) -> Grid:
    """Labels that count from 0 say no more than the order does, unless they are a key, such as the hours of a day."""
    named: dict[Any, Array] = {}
    for position, (name, column) in enumerate(columns):
        name = tuple(name) if isinstance(name, list) else name
        named[(name, position) if name in named else name] = column
    if container != "dict" and not is_key and len(levels) == 1 and levels[0].dtype.kind in "iu":
        levels = [] if np.array_equal(levels[0], np.arange(len(levels[0]))) else levels
    if len(levels) == 1 and (split := _split(levels[0])) and len(split) > 1:  # Tuples for labels.
        levels = list(split.values())
    return Grid(container, named, list(levels), has_named_index=is_key)


def as_grid(collection: Content) -> Grid:
    if isinstance(collection, Grid):
        return collection
    if isinstance(collection, np.ndarray) and collection.ndim > 1:
        return Grid("list", {UNNAMED: objects(list(collection))})
    items = sorted(collection, key=sort_key) if isinstance(collection, Unordered) else collection
    return Grid("list", {UNNAMED: vector(items)})


def as_table(collection: Content) -> Grid | None:
    """With a column for each entry of its rows. None unless it has rows, all alike."""
    if isinstance(collection, np.ndarray) and collection.ndim == 2 and collection.shape[1] <= _MOST_COLUMNS:
        return Grid("list", dict(enumerate(collection.T))) if collection.shape[1] else None
    grid = as_grid(collection)
    if UNNAMED not in grid.columns:
        return grid
    return replace(grid, columns=split) if (split := _split(grid.columns[UNNAMED])) else None


def _split(rows: Array) -> dict[Any, Array] | None:
    if rows.dtype != object or not len(rows):
        return None
    if all(isinstance(row, list | tuple | np.ndarray) and not isinstance(row, Unordered) for row in rows):
        if len(set(map(len, rows))) == 1 and len(rows[0]) <= _MOST_COLUMNS:
            cells = (entries(row) if isinstance(row, np.ndarray) else row for row in rows)
            return dict(enumerate(map(vector, zip(*cells, strict=True))))
    elif all(_is_record(row) for row in rows) and len({row.class_name for row in rows}) == 1:
        records = [dict(zip(row.levels[0].tolist(), entries(row.columns[UNNAMED]), strict=True)) for row in rows]
        if all(record.keys() == records[0].keys() for record in records) and not rows[0].class_name:
            return {name: vector([record[name] for record in records]) for name in records[0]}
    return None


def _is_record(row: Content) -> bool:
    is_mapping = isinstance(row, Grid) and UNNAMED in row.columns and len(row.levels) == 1
    return is_mapping and set(map(type, row.levels[0])) == {str}


def rekeyed(given: Grid, expected: Grid) -> Grid | None:
    """`given`, with its keys where `expected` has them. None if it has no such keys."""
    theirs, levels = dict(given.columns), list(given.levels)
    columns = {name: theirs.pop(name) for name in list(theirs) if name in expected.columns}
    keys, counting = [], [] if levels else [np.arange(len(given))]
    for level in expected.levels:
        if (key := _likest(level, [*levels, *theirs.values(), *counting])) is None:
            return None
        keys.append(key)
        levels = [each for each in levels if each is not key]
        theirs = {name: each for name, each in theirs.items() if each is not key}
    # Only what has no name of its own can stand for a named column.
    nameless = [*levels, *([theirs.pop(UNNAMED)] if UNNAMED in theirs else [])]
    for name in (name for name in expected.columns if name not in columns and name is not UNNAMED):
        column = nameless[0] if len(nameless) == 1 else _likest(expected.columns[name], nameless)
        if column is not None:
            columns[name] = column
            nameless = [each for each in nameless if each is not column]
    if not (columns := columns | theirs):
        return None
    if UNNAMED in expected.columns and len(columns) == 1:
        return Grid("series", {UNNAMED: next(iter(columns.values()))}, keys)
    return Grid("frame", columns, keys)


def _likest(wanted: Array, columns: Sequence[Array]) -> Array | None:
    """The column with most of the same values, if it shares at least half."""
    if not len(wanted):
        return None
    shares = [_share(wanted, each) if _sorts_in(each) & _sorts_in(wanted) else 0 for each in columns]
    return columns[int(np.argmax(shares))] if max(shares, default=0) >= 0.5 else None


def _sorts_in(column: Array) -> set[object]:
    """Numbers, text and so on, going by its first entries."""
    return {sort_key(each)[0] for each in entries(column[:100])}


def _share(wanted: Array, column: Array) -> float:
    theirs, ours = ranks(column, wanted)
    size = max(theirs.max(initial=0), ours.max()) + 1
    in_theirs, in_ours = (np.bincount(each, minlength=size) > 0 for each in (theirs, ours))
    return float((in_theirs & in_ours).sum() / (in_theirs | in_ours).sum())
