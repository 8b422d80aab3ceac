"""How else a sorted answer may be right, because some of its rows are tied.

The column that was sorted by may not be in the answer at all. So ties are learnt by comparing what the solution gives
when its sorts break them in different ways.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec import Struct

from grader.common.plain_values import Value
from grader.values import row_matching
from grader.values.compare import Comparison, SelfComparing
from grader.values.content import Array, Content, Grid, Unordered, entries, is_collection
from grader.values.conversion import content_of
from grader.values.describing.differences import Difference
from grader.values.tables import as_grid

_SELDOM = 2  # If a row turned up no more often than this, others may not have turned up at all.


class Ties(Struct, frozen=True, omit_defaults=True):
    """Practice keys store this. A range of rows is its first row, and the one after its last."""

    groups: tuple[tuple[int, int], ...] = ()  # Ranges of rows that may come in any order.
    others: tuple[Value, ...] = ()  # Results with other rows in them, as when a tie lies across the cut of a top three.
    cut: tuple[int, int] | None = None  # The range in which any of those results' rows may stand.
    has_more: bool = False  # More rows may be tied at the cut than those results show.


def ties_among(own: Value, results: Sequence[Value], order_counts: bool, is_same: Callable[[Value], bool]) -> Ties:
    """`own` is the solution's value, and `results` are its values when ties fall in other ways.

    `is_same` says whether a value would be right even if there were no ties.
    """
    ours, contents = content_of(own), list(map(content_of, results))
    grids = [_as_rows(each, ours) for each in (ours, *contents)]
    is_positional = not is_collection(ours) or (
        not isinstance(ours, Unordered) and order_counts and len({(len(each), *each.columns) for each in grids}) == 1
    )
    if not is_positional:
        return Ties(others=tuple(each for each in dict.fromkeys(results) if not is_same(each)))
    groups, rest = _groups_in(grids)
    if not rest:
        return Ties(groups)
    rows = [_row_keys(each, range(*rest)) for each in grids]
    distinct = {tuple(sorted(keys)): value for keys, value in zip(rows[1:], results, strict=True)}
    is_at_an_end = rest[0] == 0 or rest[1] == len(grids[0])
    if not is_at_an_end or any(len(set(place)) == 1 for place in zip(*rows, strict=True)):  # Such as running totals.
        return Ties(groups, tuple(dict(zip(map(tuple, rows[1:]), results, strict=True)).values()))
    seen = Counter(key for keys in rows for key in keys)
    return Ties(groups, tuple(distinct.values()), rest, min(seen.values()) <= _SELDOM)


def _groups_in(grids: Sequence[Grid]) -> tuple[tuple[tuple[int, int], ...], tuple[int, int] | None]:
    """The ranges that hold the same rows in every grid, and the one range between them that doesn't, if any."""
    size = len(grids[0])
    same_above, same_below = np.ones(size + 1, bool), np.ones(size + 1, bool)
    weights = np.random.default_rng(0).integers(2**63, size=2 * size, dtype=np.uint64)
    for other in grids[1:] if size else ():
        # Random weights have the same sum just when the rows are the same, in whatever order.
        ours, theirs = row_matching.row_ids(
            list(zip(_vectors(grids[0], other), _vectors(other, grids[0]), strict=False))
        )
        gaps = np.concatenate([np.zeros(1, np.uint64), np.cumsum(weights[ours] - weights[theirs])])
        same_above &= gaps == 0
        same_below &= gaps == gaps[-1]
    ranges = list(pairwise(np.flatnonzero(same_above | same_below).tolist()))
    mixed = [(a, b) for a, b in ranges if not ((same_above[a] and same_above[b]) or (same_below[a] and same_below[b]))]
    rest = (mixed[0][0], mixed[-1][1]) if mixed else None
    return tuple((a, b) for a, b in ranges if b - a > 1 and not (rest and rest[0] <= a < rest[1])), rest


@dataclass(frozen=True, eq=False)
class TiedContent(SelfComparing):
    """The expected content of an answer that has ties."""

    own: Content
    ties: Ties
    trusts_the_cut: bool = False  # Any rows will do at the cut, where more may be tied than are known.
    form = "a sorted answer"

    def difference(self, given: Content, comparison: Comparison) -> Difference | None:
        if not (found := comparison.difference(given, self.own)):
            return None
        size = len(_as_rows(self.own, self.own))
        groups = np.arange(size)
        for start, stop in self.ties.groups:
            groups[start:stop] = start
        if self.ties.cut:
            if self._fits_around_the_cut(given, comparison, groups):
                return None
            # To name a row might blame one that is tied, and right.
            names_a_row = found.path or found.problem.startswith(("lacks the row", "lacks the label"))
            return Difference(given, "doesn't have the right entries in the right order") if names_a_row else found
        tied = comparison.within(groups) if self.ties.groups else comparison
        found = tied.difference(given, self.own)
        return found if found and all(tied.difference(given, each) for each in self._results[1:]) else None

    def with_own(self, own: Content) -> "TiedContent":
        return replace(self, own=own)

    @cached_property
    def _results(self) -> list[Content]:
        return [self.own, *map(content_of, self.ties.others)]

    def _fits_around_the_cut(self, given: Content, comparison: Comparison, groups: Array) -> bool:
        assert self.ties.cut
        cut, is_trusted = range(*self.ties.cut), self.trusts_the_cut and self.ties.has_more
        if not is_collection(self.own):
            return is_trusted or any(not comparison.difference(given, each) for each in self._results)
        if not is_collection(given) or isinstance(given, Unordered) or len(theirs := as_grid(given)) != len(groups):
            return False
        grids, above = list(map(as_grid, self._results)), np.delete(np.arange(len(groups)), cut)
        if len(above) and comparison.within(groups[above]).difference(_rows(theirs, above), _rows(grids[0], above)):
            return False
        places = [_places(each, cut) for each in grids]
        candidates = {
            key: _rows(each, [at]) for each, rows in zip(grids, places, strict=True) for key, at in rows.items()
        }
        required = set(candidates).intersection(*places)
        for row in (_rows(theirs, [at]) for at in cut):
            fitting = (key for key, each in candidates.items() if not comparison.difference(row, each))
            if (key := next(fitting, None)) is None:
                return is_trusted
            del candidates[key]
        return required.isdisjoint(candidates)


def _as_rows(content: Content, own: Content) -> Grid:
    """A single value counts as one row."""
    return as_grid(content if is_collection(own) and is_collection(content) else [content])


def _vectors(grid: Grid, other: Grid) -> list[Array]:
    """Its columns and labels. Labels that happen to count from 0 have no level, but the other grid's may have."""
    return [*grid.columns.values(), *(grid.levels or [np.arange(len(grid))] * len(other.levels))]


def _rows(grid: Grid, rows: Any) -> Grid:
    columns = {name: each[rows] for name, each in grid.columns.items()}
    return replace(grid, columns=columns, levels=[each[rows] for each in grid.levels])


def _row_keys(grid: Grid, rows: range) -> list[tuple[Any, ...]]:
    part = _rows(grid, rows)
    return list(map(row_matching.sort_key, zip(*map(entries, (*part.levels, *part.columns.values())), strict=True)))


def _places(grid: Grid, rows: range) -> dict[tuple[Any, int], int]:
    """Where each of these rows is, by its content and by how many equal rows come before it."""
    seen, places = Counter[Any](), {}
    for at, key in zip(rows, _row_keys(grid, rows), strict=True):
        places[key, seen[key]] = at
        seen[key] += 1
    return places
