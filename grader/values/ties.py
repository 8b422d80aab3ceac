"""Accepts a sorted answer whose tied rows came out in another order than the solution's.

The column that was sorted by may not be in the answer at all. So the build runs the solution again with its sorts
breaking ties in other ways, and `ties_among` learns from those results which rows are tied. `TiedContent` then compares
an answer with that knowledge.

The *cut* is where a sorted table was cut off, as in a top three. If a tie lies across the cut, other rows than the
solution's may rightly be in the answer.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct

from grader.common.plain_values import Value
from grader.values.compare import Comparison, SelfComparing
from grader.values.content import Array, Content, Grid, Unordered, is_collection, row_sort_keys
from grader.values.conversion import content_of
from grader.values.differences import Difference
from grader.values.row_pairing import row_ids
from grader.values.tables import as_grid

RowRange: TypeAlias = tuple[int, int]  # The first row, and the one after the last.

_SELDOM = 2  # If a row turned up in no more results than this, other tied rows may not have turned up at all.


class Ties(Struct, frozen=True, omit_defaults=True):
    """Which rows of a sorted answer are tied. Handed-out stubs store this, so its fields keep their names."""

    groups: tuple[RowRange, ...] = ()  # The rows in each of these ranges may come in any order.
    others: tuple[Value, ...] = ()  # Right results with other rows in them, as when a tie lies across the cut.
    cut: RowRange | None = None  # The range in which any of those results' rows may stand.
    has_more: bool = False  # More rows may be tied at the cut than those results show.


def ties_among(own: Value, results: Sequence[Value], order_counts: bool, is_same: Callable[[Value], bool]) -> Ties:
    """Works out the ties from the solution's `own` value, and its `results` when ties are broken in other ways.

    `is_same` says whether a value would be right even if there were no ties.
    """
    own_content = content_of(own)
    grids = [_as_rows(content, own_content) for content in (own_content, *map(content_of, results))]
    have_one_shape = len({(len(grid), *grid.columns) for grid in grids}) == 1
    if is_collection(own_content) and (isinstance(own_content, Unordered) or not order_counts or not have_one_shape):
        # Positions mean nothing here, so each different result is simply another right answer.
        return Ties(others=tuple(result for result in dict.fromkeys(results) if not is_same(result)))
    groups, cut = _find_groups_and_cut(grids)
    if not cut:
        return Ties(groups)
    rows_at_cut = [tuple(row_sort_keys(grid.take(range(*cut)).arrays)) for grid in grids]
    is_at_an_end = cut[0] == 0 or cut[1] == len(grids[0])
    has_fixed_row = any(len(set(rows)) == 1 for rows in zip(*rows_at_cut, strict=True))
    if not is_at_an_end or has_fixed_row:  # This is no true cut. The rows depend on their order, as running totals do.
        return Ties(groups, tuple(dict(zip(rows_at_cut[1:], results, strict=True)).values()))
    distinct = {tuple(sorted(rows)): result for rows, result in zip(rows_at_cut[1:], results, strict=True)}
    times_seen = Counter(row for rows in rows_at_cut for row in rows)
    return Ties(groups, tuple(distinct.values()), cut, has_more=min(times_seen.values()) <= _SELDOM)


def _find_groups_and_cut(grids: Sequence[Grid]) -> tuple[tuple[RowRange, ...], RowRange | None]:
    """Returns the ranges that hold the same rows in every grid, in any order, and the range that doesn't."""
    size = len(grids[0])
    # For each boundary between two rows: do all grids have the same rows above it? And below it?
    same_above, same_below = np.ones(size + 1, bool), np.ones(size + 1, bool)
    # Each distinct row gets a random weight. Two sums of weights are equal just when their rows are, in any order.
    weights = np.random.default_rng(0).integers(2**63, size=2 * size, dtype=np.uint64)
    for other in grids[1:] if size else ():
        ids, other_ids = row_ids(list(zip(_arrays(grids[0], other), _arrays(other, grids[0]), strict=False)))
        gaps = np.concatenate([np.zeros(1, np.uint64), np.cumsum(weights[ids] - weights[other_ids])])
        same_above &= gaps == 0
        same_below &= gaps == gaps[-1]
    ranges = list(pairwise(np.flatnonzero(same_above | same_below).tolist()))
    differing = [ends for ends in ranges if not (same_above[list(ends)].all() or same_below[list(ends)].all())]
    cut = (differing[0][0], differing[-1][1]) if differing else None
    groups = [(start, stop) for start, stop in ranges if stop - start > 1 and not (cut and start in range(*cut))]
    return tuple(groups), cut


@dataclass(frozen=True, eq=False)
class TiedContent(SelfComparing):
    """The expected content of a sorted answer, together with its ties."""

    own: Content  # What the solution gave.
    ties: Ties
    accepts_unseen_ties: bool = False  # Accept any rows at the cut, if more may be tied there than are known.
    form = "a sorted answer"

    def difference(self, actual: Content, comparison: Comparison) -> Difference | None:
        """Returns None if the answer is what the solution would give for some way of breaking the ties."""
        if not (difference := comparison.difference(actual, self.own)):
            return None
        row_groups = np.arange(len(_as_rows(self.own, self.own)))
        for start, stop in self.ties.groups:
            row_groups[start:stop] = start
        if self.ties.cut:
            if self._matches_with_cut(actual, comparison, row_groups, range(*self.ties.cut)):
                return None
            # To name a row might blame one that is tied, and right.
            names_a_row = difference.path or re.match(r"lacks ([\d,]+ of )?the (row|label)", difference.problem)
            vague = Difference(actual, "doesn't have the right entries in the right order")
            return vague if names_a_row else difference
        tied = comparison.with_tied_rows(row_groups) if self.ties.groups else comparison
        difference = tied.difference(actual, self.own)
        return difference if difference and all(tied.difference(actual, other) for other in self._results[1:]) else None

    def with_own(self, own: Content) -> "TiedContent":
        """Returns the same ties around another form of the solution's value."""
        return replace(self, own=own)

    @cached_property
    def _results(self) -> list[Content]:
        """The solution's own result, followed by the other right ones."""
        return [self.own, *map(content_of, self.ties.others)]

    def _matches_with_cut(self, actual: Content, comparison: Comparison, row_groups: Array, cut: range) -> bool:
        """Whether the rows outside the cut are right, and those in it are a fair choice among the tied rows."""
        accepts_unknown_rows = self.accepts_unseen_ties and self.ties.has_more
        if not is_collection(self.own):
            return accepts_unknown_rows or any(not comparison.difference(actual, result) for result in self._results)
        if not is_collection(actual) or isinstance(actual, Unordered) or len(actual) != len(row_groups):
            return False
        answer, results = as_grid(actual), list(map(as_grid, self._results))
        outside = np.delete(np.arange(len(answer)), cut)
        tied = comparison.with_tied_rows(row_groups[outside])
        if len(outside) and tied.difference(answer.take(outside), results[0].take(outside)):
            return False
        rows_by_result = [_single_rows(result, cut) for result in results]
        unused = {key: row for rows in rows_by_result for key, row in rows.items()}
        required = set(unused).intersection(*rows_by_result)  # A row that every result has can't be left out.
        for position in cut:
            row = answer.take([position])
            key = next((key for key, candidate in unused.items() if not comparison.difference(row, candidate)), None)
            if key is None:
                return accepts_unknown_rows
            del unused[key]
        return required.isdisjoint(unused)


def _as_rows(content: Content, own: Content) -> Grid:
    """Returns a result as a grid. Unless both it and the solution's `own` are collections, it counts as one row."""
    return as_grid(content if is_collection(own) and is_collection(content) else [content])


def _arrays(grid: Grid, other: Grid) -> list[Array]:
    """Returns a grid's columns and labels. Labels that count from 0 aren't stored, so they are made up if needed."""
    return [*grid.columns.values(), *(grid.levels or [np.arange(len(grid))] * len(other.levels))]


def _single_rows(grid: Grid, positions: range) -> dict[tuple[Any, int], Grid]:
    """Returns each of these rows as a grid of its own, keyed by its content and by how many equal rows precede it."""
    seen, rows = Counter[Any](), {}
    for position, key in zip(positions, row_sort_keys(grid.take(positions).arrays), strict=True):
        rows[key, seen[key]] = grid.take([position])
        seen[key] += 1
    return rows
