"""Compares two values by their content, and finds the first difference.

Content is a value without its container's type (see `content.py`), so a list may stand for an array, and a dict for a
Series. Collections are turned into a `Grid` of columns, which are compared in this order: columns, row labels, length,
entries. `actual` is the student's value or a part of it, and `expected` is its counterpart in the key.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from grader.common.plain_values import Opaque, Raised
from grader.common.wording import counted
from grader.values import content, labels, numbers, tables
from grader.values.any_order import difference_in_any_order
from grader.values.content import MISSING, UNNAMED, Array, Content, Grid, Special, entry, is_collection, is_number
from grader.values.differences import MOST_COUNTED, OUT_OF_ORDER, Difference, tally_of, wrong_form
from grader.values.display import form_of, quote
from grader.values.row_pairing import ColumnPairs

# The entries of a mixed column are grouped by type, so that each group but `_OTHER` can be compared all at once.
_OTHER, _TEXT, _INTEGER, _INEXACT, _MISSING = range(5)
_TYPE_GROUPS = {str: _TEXT, bool: _INTEGER, int: _INTEGER, float: _INEXACT, complex: _INEXACT, type(MISSING): _MISSING}


class SelfComparing(Special):
    """Content, such as a figure or a formula, that has its own rules for comparing an answer with it."""

    def difference(self, actual: Content, comparison: "Comparison") -> Difference | None:
        """Returns how `actual` differs from this expected value, or None if it matches."""
        raise NotImplementedError


@dataclass(frozen=True)
class Comparison:
    """The options for comparing two values. `difference` does the comparing."""

    rule: numbers.Rule = numbers.RIGHT  # Says when one number may stand for another.
    noise: float = numbers.NOISE  # A number this close to 0 may be the rounding error of a true 0.
    any_order: bool = False  # The entries of the outermost collection may come in any order.
    in_order: bool = False  # Even labelled rows must come in the expected order.
    none_equals_nan: bool = False  # As in a table's column, where both mean that a value is missing.
    row_groups: Array | None = None  # A group number for each row. With `any_order`, rows move only within a group.

    def with_tied_rows(self, row_groups: Array) -> "Comparison":
        """Returns the comparison for rows that must be in order, except among rows with the same group number."""
        return replace(self, any_order=True, in_order=True, row_groups=row_groups)

    def difference(self, actual: Content, expected: Content) -> Difference | None:
        """Returns the first difference between the two values, or None if `actual` may stand for `expected`."""
        if isinstance(expected, Raised):  # Only a known mistake is expected to fail.
            return None if isinstance(actual, Raised) and actual.kind == expected.kind else Difference(actual)
        if isinstance(actual, Special) and not isinstance(expected, Special):
            actual = actual.as_ordinary_content(expected)
        are_collections = is_collection(actual) and is_collection(expected)
        if are_collections:
            difference = self._collection_difference(actual, expected)
        elif isinstance(expected, SelfComparing):
            difference = expected.difference(actual, self)
        else:
            difference = self._scalar_difference(actual, expected)
        if difference and (unwrapped := _unwrap_single_item(actual, expected)):
            inner_difference = self.difference(*unwrapped)
            is_of_another_kind = inner_difference and inner_difference.problem and not inner_difference.path
            is_misnamed = is_of_another_kind and isinstance(actual, Grid) and not is_collection(expected)
            return difference if inner_difference and (are_collections or is_misnamed) else inner_difference
        return difference

    def _scalar_difference(self, actual: Content, expected: Content) -> Difference | None:
        if self._scalars_match(actual, expected):
            return None
        if form_of(actual) == form_of(expected) or (is_number(actual) and is_number(expected)):
            return Difference(actual)
        return wrong_form(actual, form_of(expected))

    def _scalars_match(self, actual: Content, expected: Content) -> bool:
        if content.is_missing(actual) and content.is_missing(expected):
            return self.none_equals_nan or MISSING in (actual, expected) or (actual is None) == (expected is None)
        if isinstance(actual, content.ExactNumber) and isinstance(expected, content.ExactNumber) and self.rule.is_exact:
            return math.isclose(actual, expected, rel_tol=1e-14)
        if is_number(actual) and is_number(expected):
            if actual == expected and not self.rule.accepts_text:  # The usual case, at a hundredth of the cost.
                return True
            return _numbers_match(self.rule, actual, expected, self.noise)
        if isinstance(actual, str) and is_number(expected) and self.rule.accepts_text:
            return self.rule.accepts_text(actual, expected)
        return type(actual) is type(expected) and not isinstance(actual, Opaque) and bool(actual == expected)

    def _collection_difference(self, actual: Content, expected: Content) -> Difference | None:
        """Compares two collections as grids. Tables that differ get a second try with their labels rearranged."""
        are_arrays = content.is_numeric_array(actual) and content.is_numeric_array(expected)
        if are_arrays and actual.shape == expected.shape and not self.any_order:
            return self._array_difference(actual, expected)
        containers = {value.container for value in (actual, expected) if isinstance(value, Grid)}
        any_order = self.any_order or isinstance(expected, content.Unordered)
        comparison = replace(self, any_order=any_order, none_equals_nan=bool(containers & {"series", "frame"}))
        difference = comparison._grid_difference(actual, *_as_grids(actual, expected))
        are_grids = isinstance(actual, Grid) and isinstance(expected, Grid)
        if not (difference and are_grids and ("frame" in containers or len(expected.levels) > 1)):
            return difference
        if labels.are_only_row_numbers(actual, expected):
            unlabelled = replace(actual, levels=[]), replace(expected, levels=[])
            # Labelled rows may come in any order, and that stays so when their labels are set aside.
            order_is_free = comparison.any_order or (bool(expected.levels) and not self.in_order)
            if not replace(comparison, any_order=order_is_free)._grid_difference(actual, *unlabelled):
                return None
            if labels.are_renumbered(actual, expected):  # It lacks no rows, though it lacks some of their numbers.
                is_moved = not labels.has_first_column_in_place(actual, expected)
                return replace(comparison, any_order=is_moved)._grid_difference(actual, *unlabelled) or difference
        moved = labels.move_keys(actual, expected)
        if moved is None or _has_same_layout(moved, actual):
            return difference
        with_keys_moved = comparison._grid_difference(actual, moved, expected)
        # Where its own row numbers were taken for the keys, a message would speak of rows that it only numbers anew.
        return difference if with_keys_moved and labels.has_row_numbers(expected) else with_keys_moved

    def _array_difference(self, actual: Array, expected: Array) -> Difference | None:
        """Compares numeric arrays of the same shape, all at once."""
        wrong = ~self.rule(actual, expected, self.noise)
        if not wrong.any():
            return None
        first = np.unravel_index(wrong.argmax(), wrong.shape)
        nouns = ("row", "column") if len(first) == 2 else ("position",) * len(first)
        path = tuple(f"{noun} {index}" for noun, index in zip(nouns, first, strict=True))
        return Difference(actual[first].item(), path=path, tally=tally_of(int(wrong.sum()), wrong.size))

    def _grid_difference(self, answer: Content, actual: Grid, expected: Grid) -> Difference | None:
        """Pairs up the columns, and compares the rows by label if it can, or else by position.

        `answer` is the collection that `actual` was made from, which is what a message shows.
        """
        if actual.class_name and expected.class_name and actual.class_name != expected.class_name:
            return Difference(answer, f"is an instance of {quote(actual.class_name)}, which is not the class needed")
        columns = labels.pair_columns(answer, actual, expected)
        if isinstance(columns, Difference):
            return columns
        if expected.container == "dict" and not actual.levels and not _may_stand_for_dict(actual, expected):
            return wrong_form(answer, "a dict")
        labels_must_match = bool(expected.levels and actual.levels) or expected.container == "dict"
        labels_may_match = labels_must_match or (actual.levels and expected.container != "list")
        partners = labels.pair_rows_by_label(actual, expected) if labels_may_match else None
        if partners is None and labels_must_match:
            return Difference(answer, labels.describe_label_mismatch(actual, expected, not self.in_order))
        if partners is not None:
            difference = self._first_wrong_row(columns, expected, partners)
            if not difference and self.in_order and (np.diff(partners) < 0).any():
                difference = Difference(answer, OUT_OF_ORDER)
                if self.row_groups is None:
                    return difference
            if not difference or (labels_must_match and not self.any_order):
                return difference
            if labels_must_match:  # Rows under a label that repeats may come in any order.
                levels = list(zip(actual.levels, expected.levels, strict=False))
                return difference if self._unordered_difference(answer, [*levels, *columns]) else None
        if len(actual) != len(expected):
            return _wrong_length(answer, len(actual), expected)
        if self.any_order and columns:
            return self._unordered_difference(answer, columns)
        return self._first_wrong_row(columns, expected)

    def _unordered_difference(self, answer: Content, columns: ColumnPairs) -> Difference | None:
        """Compares rows in any order. Group numbers are added as a column, which keeps each row within its group."""
        if self.row_groups is not None and len(self.row_groups) == len(columns[0][1]):
            columns = [(self.row_groups, self.row_groups), *columns]
        return difference_in_any_order(answer, columns, self._wrong_entries)

    def _first_wrong_row(self, columns: ColumnPairs, grid: Grid, partners: Array | None = None) -> Difference | None:
        """Returns the first wrong entry, and the way to it in the expected `grid`.

        `partners` has the student's row for each expected row, if they were paired by label and not by position.
        """
        if partners is not None:
            columns = [(actual[partners], expected) for actual, expected in columns]
        details: list[dict[int, Difference]] = [{} for _ in columns]
        wrong = np.array([self._wrong_entries(*pair, details=details[index]) for index, pair in enumerate(columns)])
        if not wrong.any():
            return None
        wrong_rows = np.asarray(wrong.any(axis=0))
        row = int(wrong_rows.argmax())
        column = int(wrong[:, row].argmax())
        first = details[column].get(row) or Difference(entry(columns[column][0], row))
        tally = tally_of(int(wrong_rows.sum()), len(wrong_rows), are_rows=len(columns) > 1) or first.tally
        return replace(first, path=(*_path_to(grid, row, column, partners is not None), *first.path), tally=tally)

    def _wrong_entries(
        self, actual: Array, expected: Array, limit: float = MOST_COUNTED, details: dict[int, Difference] | None = None
    ) -> Array:
        """Returns a mask of the entries in which two columns differ.

        Entries such as nested lists must be compared one by one. That stops once `limit` of them are wrong, and puts
        their differences into `details`, by row.
        """
        if content.is_numeric_array(actual) and content.is_numeric_array(expected):
            return ~self.rule(actual, expected, self.noise)
        if actual.dtype.kind == expected.dtype.kind != "O":  # Dates or durations.
            return np.asarray((actual != expected) & ~(np.isnat(actual) & np.isnat(expected)))
        (actual, actual_types), (expected, expected_types) = _with_type_groups(actual), _with_type_groups(expected)
        wrong = np.zeros(len(actual), bool)
        remaining = (actual_types != _MISSING) | (expected_types != _MISSING)
        texts = (actual_types == _TEXT) & (expected_types == _TEXT)
        wrong[texts], remaining[texts] = actual[texts] != expected[texts], False
        for group in (_INTEGER, _INEXACT):
            rows = ((actual_types == _INTEGER) | (actual_types == _INEXACT)) & (expected_types == group)
            if rows.any():  # Expected integers stay objects, so that huge ones keep all their digits.
                wanted = expected[rows] if group == _INTEGER else np.array(expected[rows].tolist())
                wrong[rows], remaining[rows] = ~self.rule(actual[rows], wanted, self.noise), False
        nested = replace(self, any_order=False, in_order=False, row_groups=None)
        for row in np.flatnonzero(remaining).tolist():
            if difference := nested.difference(actual[row], expected[row]):
                wrong[row] = True
                limit -= 1
                if details is not None:
                    details[row] = difference
                if limit <= 0:
                    break
        return wrong


@lru_cache(4096, typed=True)  # Classmates give the same numbers, and NumPy is slow with a single one.
def _numbers_match(rule: numbers.Rule, actual: complex, expected: complex, noise: float) -> bool:
    return bool(rule(np.array([actual]), np.array([expected]), noise)[0])


def _with_type_groups(column: Array) -> tuple[Array, Array]:
    """Returns the column as an array of objects, and the group (from `_TYPE_GROUPS`) of each entry."""
    items = column if column.dtype == object else content.object_array(content.entries(column))
    return items, np.array([_TYPE_GROUPS.get(type(item), _OTHER) for item in items])


def _unwrap_single_item(actual: Content, expected: Content) -> tuple[Content, Content] | None:
    """Returns both values, with one of them taken out of its container of one item. None if neither is in one.

    So `[3]` may stand for 3, and a table of one row for a Series that is labelled by the table's columns.
    """
    if all(isinstance(value, list | tuple) and len(value) == 1 for value in (actual, expected)):
        return None  # Their items have already been compared.
    if is_collection(actual) and len(actual) == 1 and not (isinstance(expected, Grid) and len(expected) == 1):
        columns = tables.as_grid(actual).columns
        row = content.object_array([entry(column, 0) for column in columns.values()])
        if len(row) == 1:
            return row[0], expected
        return tables.make_grid("series", [(UNNAMED, row)], [content.object_array(list(columns))]), expected
    if is_collection(expected) and not isinstance(expected, Grid) and len(expected) == 1:
        return actual, entry(tables.as_grid(expected).columns[UNNAMED], 0)
    return None


def _as_grids(actual: Content, expected: Content) -> tuple[Grid, Grid]:
    """Returns two collections as grids, with their rows split into columns if both are tables that fit each other.

    Otherwise each row stays one entry. Such rows are compared one by one, and each can say what is wrong with it.
    """
    actual_table, table = tables.as_table(actual), tables.as_table(expected)
    if actual_table is not None and table is not None:
        columns_fit = list(actual_table.columns) == list(table.columns) and len(table.columns) <= max(len(table), 16)
        if columns_fit or "frame" in (actual_table.container, table.container):
            return actual_table, table
    return tables.as_grid(actual), tables.as_grid(expected)


def _has_same_layout(one: Grid, other: Grid) -> bool:
    """Whether two grids hold the very same array objects, as the same levels and under the same column names."""
    columns = [{name: id(column) for name, column in grid.columns.items()} for grid in (one, other)]
    return columns[0] == columns[1] and list(map(id, one.levels)) == list(map(id, other.levels))


def _may_stand_for_dict(unlabelled: Grid, expected: Grid) -> bool:
    """Whether a grid without labels is a Series, whose default index may match a dict's keys 0, 1, 2 and so on."""
    return unlabelled.container == "series" and (not len(expected) or expected.levels[0].dtype.kind == "i")


def _wrong_length(answer: Content, length: int, expected: Grid) -> Difference:
    """Returns a difference such as "has 2 rows, where 3 are needed"."""
    columns = list(expected.columns.values())
    has_rows = len(columns) > 1 or (len(expected) and columns and is_collection(entry(columns[0], 0)))
    size = counted(length, "row") if has_rows else counted(length, "entry", "entries")
    return Difference(answer, f"has {size}, where {len(expected):,} {'is' if len(expected) == 1 else 'are'} needed")


def _path_to(grid: Grid, row: int, column: int, by_label: bool) -> tuple[str, ...]:
    """Returns the words that lead a student to one cell, such as ("row `'Oslo'`", "column `'rain'`")."""
    row_noun, column_noun = ("row", "column") if grid.container == "frame" else ("label", "label")
    to_row = f"{row_noun} {quote(grid.label(row))}" if by_label else f"position {row}"
    name = list(grid.columns)[column]
    if name is UNNAMED:
        return (to_row,)
    is_position = grid.container != "frame" and isinstance(name, int)
    return to_row, f"position {name}" if is_position else f"{column_noun} {quote(name)}"
