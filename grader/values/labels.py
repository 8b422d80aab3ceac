"""Lines up the columns and the labelled rows of two tables, or says which of them the tables don't share.

A table, Series or dict is a `Grid` here: its `columns` by name, and its row labels as `levels`, one array for each
level of the index. A Series or dict has one column, called `UNNAMED`. `actual` is the student's grid.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from grader.common.wording import counted, listed
from grader.values.content import UNNAMED, Array, Content, Grid, entries, row_sort_keys, sort_key
from grader.values.differences import Difference, wrong_form
from grader.values.display import form_of, quote
from grader.values.row_pairing import ColumnPairs, entry_ids, pair_in_sorted_order, row_ids

_TOTALS = ("All", "Total", "total")


def pair_columns(answer: Content, actual: Grid, expected: Grid) -> ColumnPairs | Difference:
    """Pairs each expected column with one of the student's, or says why it can't. `answer` is only for the message.

    Columns go by name, or by position if one side has no names of its own.
    """
    names, wanted = list(actual.columns), list(expected.columns)
    for names_used, wanted_used in ((names, wanted), (_shortened(names), wanted), (names, _shortened(wanted))):
        if len(names_used) == len(wanted_used) and set(names_used) == set(wanted_used):
            by_name = dict(zip(names_used, actual.columns.values(), strict=True))
            return list(zip((by_name[name] for name in wanted_used), expected.columns.values(), strict=True))
    if UNNAMED in names and len(wanted) > 1:
        return wrong_form(answer, "a table")
    if UNNAMED in wanted and len(names) != 1:
        return Difference(answer, f"is {form_of(answer)} with {len(names):,} columns, where one column is needed")
    if any(side in ([UNNAMED], list(range(len(side)))) for side in (names, wanted)):
        if len(names) == len(wanted):
            return list(zip(actual.columns.values(), expected.columns.values(), strict=True))
        return Difference(answer, f"has {counted(len(names), 'column')}, where {len(wanted):,} are needed")
    missing = [name for name in wanted if name not in actual.columns]
    extra = [name for name in names if name not in expected.columns]
    problems = _complaint("lacks", "column", missing), _complaint("should not have", "column", extra)
    return Difference(answer, " and ".join(filter(None, problems)))


def _shortened(names: list[Content]) -> list[Content]:
    """Drops a first level of column names that is the same for all, as `agg([...])` and `values=[...]` add one."""
    if all(isinstance(name, tuple) and len(name) == 2 for name in names) and len({name[0] for name in names}) == 1:
        return [name[1] for name in names]
    return names


def pair_rows_by_label(actual: Grid, expected: Grid) -> Array | None:
    """Returns, for each expected row, the student's row with the same label. None unless all the labels pair up."""
    if len(actual) != len(expected):
        return None
    actual_ids, expected_ids = _label_ids(actual, expected)
    partners = pair_in_sorted_order(actual_ids, expected_ids)
    return partners if np.array_equal(actual_ids[partners], expected_ids) else None


def _label_ids(actual: Grid, expected: Grid) -> tuple[Array, Array]:
    """Returns an integer for each row's label, in both grids. Equal labels get the same."""
    actual_levels, expected_levels = (grid.levels or [np.arange(len(grid))] for grid in (actual, expected))
    if len(actual_levels) != len(expected_levels):
        return np.arange(len(actual)), len(actual) + np.arange(len(expected))
    return row_ids(list(zip(actual_levels, expected_levels, strict=True)))


def describe_label_mismatch(actual: Grid, expected: Grid, names_the_missing: bool) -> str:
    """Says which row labels are missing or extra, as in "lacks the row `'a'` and should not have the row `'b'`".

    Without `names_the_missing`, those are only counted. The labels of a ranking, such as a top five, are its answer.
    """
    noun = "row" if expected.container == "frame" else "label"
    actual_ids, expected_ids = _label_ids(actual, expected)
    lacking = _rows_only_in(expected_ids, actual_ids)
    missing = _complaint("lacks", noun, lacking, expected.label)
    missing = missing if names_the_missing or not lacking else f"lacks {len(lacking):,} of the {noun}s that it needs"
    extra = _complaint("should not have", noun, _rows_only_in(actual_ids, expected_ids), actual.label)
    return " and ".join(filter(None, (missing, extra))) or f"doesn't have each {noun} the right number of times"


def _rows_only_in(ids: Array, other_ids: Array) -> list[int]:
    """Returns the first row with each id that isn't among `other_ids`."""
    first_rows = np.sort(np.unique(ids, return_index=True)[1])
    return list(first_rows[~np.isin(ids[first_rows], other_ids)].tolist())


def _complaint(verb: str, noun: str, items: list[Content], name_of: Callable[[int], Content] | None = None) -> str:
    """Returns a phrase such as "lacks the columns `a`, `b`, `c` and 2 more", or nothing if there are no items."""
    names = [quote(name_of(item) if name_of else item) for item in items[:3]]
    if len(items) > 3:
        names.append(f"{len(items) - 3:,} more")
    return f"{verb} the {noun if len(items) == 1 else noun + 's'} {listed(names)}" if items else ""


def are_only_row_numbers(actual: Grid, expected: Grid) -> bool:
    """Whether both tables' labels can be ignored.

    That is so if they are mere row numbers, as a filter leaves them, and the cells alone tell most rows apart.
    """
    if not (has_row_numbers(actual) and has_row_numbers(expected) and len(actual) == len(expected)):
        return False
    ids, _ = row_ids([(column, column[:0]) for column in expected.columns.values()])
    return 2 * len(np.unique(ids)) > len(ids)


def has_row_numbers(grid: Grid) -> bool:
    """Whether it is a table of several columns whose labels, if it has any, are unnamed whole numbers."""
    is_numbered = [level.dtype.kind for level in grid.levels] in ([], ["i"], ["u"]) and not grid.has_named_index
    return grid.container == "frame" and len(grid.columns) > 1 and is_numbered


def are_renumbered(actual: Grid, expected: Grid) -> bool:
    """Whether two tables of equal size have other row numbers, but the same first column in some order."""
    name, ours = next(iter(expected.columns.items()))
    if actual.columns.keys() != expected.columns.keys() or not expected.levels:
        return False
    (theirs, ours), (their_numbers, numbers) = entry_ids(actual.columns[name], ours), _label_ids(actual, expected)
    is_same = np.array_equal(np.sort(theirs), np.sort(ours))
    return is_same and not np.array_equal(np.sort(their_numbers), np.sort(numbers))


def has_first_column_in_place(actual: Grid, expected: Grid) -> bool:
    name, ours = next(iter(expected.columns.items()))
    return bool(np.array_equal(*entry_ids(actual.columns[name], ours)))


def are_left_out(actual: Content, expected: Content) -> bool:
    """Whether the answer has no labels, though the expected Series needs them to say what each value is about.

    A Series needs them if its index has a name and isn't in sorted order, as after a sort by value.
    """
    if isinstance(actual, Grid) and (actual.levels or UNNAMED not in actual.columns):
        return False
    if not (isinstance(expected, Grid) and expected.container == "series" and expected.has_named_index):
        return False
    keys = row_sort_keys(expected.levels)
    return keys != sorted(keys)


def move_keys(actual: Grid, expected: Grid) -> Grid | None:
    """Returns the student's table with its keys moved to where the expected table has them: the index or the columns.

    pandas can keep a table's keys in either place, and neither is more right. Keys are recognised by their values.
    Returns None if the student's table has nothing like one of the expected index's levels.
    """
    columns = {name: column for name, column in actual.columns.items() if name in expected.columns}
    spare_columns = {name: column for name, column in actual.columns.items() if name not in expected.columns}
    spare_levels = list(actual.levels)
    row_numbers = [] if actual.levels else [np.arange(len(actual))]
    levels = []
    for expected_level in expected.levels:
        level = _most_alike(expected_level, [*spare_levels, *spare_columns.values(), *row_numbers])
        if level is None:
            return None
        levels.append(level)
        spare_levels = [spare for spare in spare_levels if spare is not level]
        spare_columns = {name: spare for name, spare in spare_columns.items() if spare is not level}
    # Only what has no name of its own can stand for a named column.
    nameless = [*spare_levels, spare_columns.pop(UNNAMED)] if UNNAMED in spare_columns else spare_levels
    for name in [name for name in expected.columns if name not in columns and name is not UNNAMED]:
        column = nameless[0] if len(nameless) == 1 else _most_alike(expected.columns[name], nameless)
        if column is not None:
            columns[name] = column
            nameless = [spare for spare in nameless if spare is not column]
    columns |= spare_columns
    if UNNAMED in expected.columns and len(columns) == 1:
        return Grid("series", {UNNAMED: next(iter(columns.values()))}, levels)
    return Grid("frame", columns, levels) if columns else None


def without_extra_columns(actual: Content, expected: Content) -> Content:
    """Returns the student's table with only the expected table's columns. Any other value comes back unchanged."""
    if not (isinstance(actual, Grid) and isinstance(expected, Grid) and expected.container == "frame"):
        return actual
    table = (move_keys(actual, expected) if expected.levels else None) or actual
    columns = {name: column for name, column in table.columns.items() if name in expected.columns}
    return replace(table, columns=columns) if columns else actual


def with_names_of(actual: Content, expected: Content, free: Sequence[str]) -> Content:
    """Returns the student's table with the expected names for the `free` columns, which they may have named otherwise.

    Their own columns get those names from left to right.
    """
    if not (isinstance(actual, Grid) and isinstance(expected, Grid)):
        return actual
    lacking = [name for name in expected.columns if name in free and name not in actual.columns]
    own = [name for name in actual.columns if name not in expected.columns]
    new = dict(zip(own, lacking, strict=True)) if actual.container == "frame" and len(own) == len(lacking) else {}
    return replace(actual, columns={new.get(name, name): column for name, column in actual.columns.items()})


def with_spare_columns(actual: Content, expected: Content, spare: Sequence[str]) -> Content:
    """Returns the student's table with each `spare` column that it lacks, if that says nothing in the expected one.

    After a filter, a column may have one value throughout. After a join, one key only repeats the other.
    """
    if not (
        isinstance(actual, Grid) and isinstance(expected, Grid) and actual.container == "frame" and len(expected) > 1
    ):
        return actual
    columns = dict(actual.columns)
    for name in (each for each in spare if each in expected.columns and each not in actual.columns):
        ours = expected.columns[name]
        twins = [
            each for each in spare if each in actual.columns and np.array_equal(expected.columns.get(each, []), ours)
        ]
        if twins:
            columns[name] = actual.columns[twins[0]]
        elif len(np.unique(entry_ids(ours, ours[:0])[0])) == 1:
            columns[name] = np.repeat(ours[:1], len(actual))
    return replace(actual, columns=columns)


def without_totals(table: Grid) -> Grid:
    """Returns the table without its row and column of totals, as `margins=True` adds them. One without any stays."""
    rows = len(table) - (len(table) > 1 and str(table.label(len(table) - 1)) in _TOTALS)
    columns = {name: column for name, column in table.columns.items() if name not in _TOTALS}
    has_totals = columns and (rows, len(columns)) != (len(table), len(table.columns))
    return replace(table, columns=columns).take(slice(rows)) if has_totals else table


def other_layouts(actual: Grid, expected: Grid) -> Iterator[tuple[Grid, Grid]]:
    """Yields both tables without the student's totals, without a level of groups, and without a needless index.

    `groupby(...).apply` puts each row's group before its old label, and sorts the rows by those groups.
    """
    if (table := without_totals(actual)) is not actual:
        yield table, expected
    if len(actual.levels) == 2 > len(expected.levels) and (old := actual.levels[1]).dtype.kind in "iu":
        yield replace(actual, levels=[old] if expected.levels else []).take(np.argsort(old)), expected
    if actual.has_named_index and len(actual) == len(expected) and are_only_row_numbers(expected, expected):
        unnumbered = replace(expected, levels=[])
        yield move_keys(actual, unnumbered) or actual, unnumbered


def _most_alike(wanted: Array, candidates: Sequence[Array]) -> Array | None:
    """Returns the candidate that has most values in common with `wanted`, if it shares at least half."""
    shares = [_share_in_common(wanted, candidate) for candidate in candidates]
    return candidates[int(np.argmax(shares))] if max(shares, default=0) >= 0.5 else None


def _share_in_common(one: Array, other: Array) -> float:
    """Returns the distinct values that are in both columns, as a share of those that are in either."""
    if not _types_in(one) & _types_in(other):
        return 0
    other_ids, ids = entry_ids(other, one)
    size = max(other_ids.max(), ids.max()) + 1
    in_one, in_other = np.bincount(ids, minlength=size) > 0, np.bincount(other_ids, minlength=size) > 0
    return float((in_one & in_other).sum() / (in_one | in_other).sum())


def _types_in(column: Array) -> set[object]:
    """Returns a code for each broad type (numbers, text and so on) among the column's first entries."""
    return {sort_key(item)[0] for item in entries(column[:100])}
