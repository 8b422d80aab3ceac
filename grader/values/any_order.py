"""Compares rows that may come in any order.

Sorting both sides isn't enough, because the student's numbers may be rounded or noisy, and then sort differently. So
rows are paired by sorting first, and by a search among near neighbours if that leaves some wrong.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from grader.values.content import Array, Content, entry
from grader.values.differences import MOST_COUNTED, Difference, tally_of
from grader.values.row_pairing import ColumnPairs, entry_ids, maximum_matching, pair_in_sorted_order

# Takes the student's column, the expected one, and a number of wrong entries after which it may stop looking. Returns
# a mask of the wrong entries.
FindWrong: TypeAlias = Callable[[Array, Array, float], Array]

_MANY_ROWS = 1000  # With more rows than this, cheap tests try to rule out a match before the search for neighbours.
_MOST_CANDIDATES = 2_000_000  # The most pairs of rows that the search for neighbours compares.


def difference_in_any_order(answer: Content, columns: ColumnPairs, find_wrong: FindWrong) -> Difference | None:
    """Returns None if each expected row has a row of its own among the student's. `answer` is only for the message."""
    size = len(columns[0][1])
    numbers_first = sorted(columns, key=lambda pair: pair[1].dtype.kind not in "biuf")  # They are quickest to compare.
    some_wrong = Difference(answer, "has the right size, but not all of its entries are right, in any order")
    if size > _MANY_ROWS and any(_has_other_numbers(*pair, find_wrong) for pair in columns):
        return some_wrong

    partners = _pair_by_rank(numbers_first)
    wrong_by_column = [find_wrong(actual[partners], expected, MOST_COUNTED) for actual, expected in columns]
    wrong_rows = np.flatnonzero(np.any(wrong_by_column, axis=0))
    if not len(wrong_rows):
        return None
    sampled_rows = wrong_rows[:: len(wrong_rows) // 8 + 1]
    if size > _MANY_ROWS and not all(_has_any_partner(row, numbers_first, find_wrong) for row in sampled_rows):
        return some_wrong

    partners = _pair_by_neighbours(columns, partners, find_wrong)
    unpaired = partners[~_rows_match(columns, partners, np.arange(size), find_wrong)]
    if not len(unpaired):
        return None
    row = tuple(entry(actual, unpaired.min()) for actual, _ in columns)
    return Difference(row if len(row) > 1 else row[0], tally=tally_of(len(unpaired), size, are_rows=len(row) > 1))


def _rows_match(columns: ColumnPairs, actual_rows: Array, expected_rows: Array, find_wrong: FindWrong) -> Array:
    """Returns, for each `i`, whether the student's row `actual_rows[i]` matches the row `expected_rows[i]`."""
    matches = np.ones(len(actual_rows), bool)
    for actual, expected in sorted(columns, key=lambda pair: pair[1].dtype == object):
        # Text is slow to compare, so only the pairs that are left are. Numbers show their rounding only as a whole.
        is_text = expected.dtype == object and isinstance(expected[0], str)
        rows = np.flatnonzero(matches) if is_text else slice(None)
        matches[rows] &= ~find_wrong(actual[actual_rows[rows]], expected[expected_rows[rows]], math.inf)
    return matches


def _has_other_numbers(actual: Array, expected: Array, find_wrong: FindWrong) -> bool:
    """Whether two numeric columns differ even when each is sorted, so that no order of the rows can match."""
    are_numbers = {actual.dtype.kind, expected.dtype.kind} <= set("biuf")
    return are_numbers and bool(find_wrong(np.sort(actual), np.sort(expected), MOST_COUNTED).any())


def _has_any_partner(expected_row: int, columns: ColumnPairs, find_wrong: FindWrong) -> bool:
    """Whether any of the student's rows matches this one expected row."""
    candidates = np.arange(len(columns[0][0]))
    for actual, expected in columns:
        # The first rows are always compared as well, since they show how the column was rounded.
        rows = np.concatenate([candidates, np.arange(_MANY_ROWS)])
        is_wrong = find_wrong(actual[rows], expected[np.full(len(rows), expected_row)], math.inf)
        candidates = candidates[~is_wrong[: len(candidates)]]
    return len(candidates) > 0


def _pair_by_rank(columns: ColumnPairs) -> Array:
    """Returns the student's row for each expected row, by their ranks in each column, which rounding leaves alone.

    Rounding does make ties. Ranks that are tied on either side count as one on both, and the next column decides.
    """
    actual_ids = expected_ids = np.zeros(len(columns[0][0]), np.int64)
    for pair in columns:
        if len(expected_ids) == 0 or expected_ids.max() == len(expected_ids) - 1:  # All rows are told apart.
            break
        actual, expected = entry_ids(*pair)
        actual_order, expected_order = np.argsort(actual, kind="stable"), np.argsort(expected, kind="stable")
        both_rise = (np.diff(actual[actual_order]) > 0) & (np.diff(expected[expected_order]) > 0)
        ranks = np.concatenate([[0], np.cumsum(both_rise)])
        actual[actual_order] = expected[expected_order] = ranks
        actual_ids, expected_ids = entry_ids(actual_ids * len(ranks) + actual, expected_ids * len(ranks) + expected)
    return pair_in_sorted_order(actual_ids, expected_ids)


def _pair_by_neighbours(columns: ColumnPairs, first_guess: Array, find_wrong: FindWrong) -> Array:
    """Returns the student's row for each expected row, chosen so that as many pairs as possible match.

    An expected row may go with its partner in `first_guess`, or with one of the student's rows that lie nearest to it.
    """
    from scipy.spatial import KDTree

    size = len(first_guess)
    actual_points, expected_points = np.stack([_as_coordinates(*pair) for pair in columns], axis=-1)
    count = min(size, 32, max(2, _MOST_CANDIDATES // size))
    nearest = KDTree(actual_points).query(expected_points, count)[1].reshape(size, count)
    expected_rows, actual_rows = np.repeat(np.arange(size), count + 1), np.column_stack([first_guess, nearest]).ravel()
    matches = _rows_match(columns, actual_rows, expected_rows, find_wrong)
    partners = maximum_matching(expected_rows[matches], actual_rows[matches], (size, size))
    partners[partners < 0] = np.setdiff1d(np.arange(size), partners)  # The rows left over go together in any way.
    return partners


def _as_coordinates(actual: Array, expected: Array) -> Array:
    """Returns two columns as two rows of finite floats. Entries that must match exactly are set far apart."""
    if expected.dtype.kind == "f" and actual.dtype.kind in "biuf":
        return np.asarray(np.nan_to_num(np.array([actual, expected], float), nan=1e15).clip(-1e15, 1e15))
    return np.asarray(np.array(entry_ids(actual, expected)) * 1e3)
