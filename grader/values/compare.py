"""Whether two values have the same content and, if not, where they first differ."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from grader.common.plain_values import Opaque, Raised
from grader.common.wording import counted
from grader.values import labels, numbers, row_matching, tables
from grader.values.content import (
    MISSING,
    UNNAMED,
    Array,
    Content,
    Exact,
    Grid,
    Special,
    Unordered,
    entries,
    entry,
    is_collection,
    is_gap,
    is_number,
    objects,
)
from grader.values.describing.differences import OUT_OF_ORDER, Difference, wrong_form
from grader.values.display import form_of, quote

_MOST_COUNTED = 500  # Entries that can't be compared as vectors are looked at until so many are off.
_ALWAYS_SEARCHED = 1000  # rows
_NUMERIC = "biufc"
_OTHER, _TEXT, _COUNT, _INEXACT, _MISSING = range(5)
_SORTS = {str: _TEXT, bool: _COUNT, int: _COUNT, float: _INEXACT, complex: _INEXACT, type(MISSING): _MISSING}


class SelfComparing(Special):
    def difference(self, given: Content, comparison: "Comparison") -> Difference | None:
        """With itself as what is expected."""
        raise NotImplementedError


@dataclass(frozen=True)
class Comparison:
    rule: numbers.Rule = numbers.RIGHT
    noise: float = numbers.NOISE
    any_order: bool = False  # Of the outermost collection.
    in_order: bool = False  # Labelled rows too must come in the expected order.
    gaps_alike: bool = False  # In a table's column, None and NaN both mean that a value is missing.
    groups: Array | None = None  # With `any_order`, a row may move only among the places that have its number here.

    def within(self, groups: Array) -> "Comparison":
        """The comparison for rows that must be in order, except within each of these groups."""
        return replace(self, any_order=True, in_order=True, groups=groups)

    def difference(self, given: Content, expected: Content) -> Difference | None:
        if isinstance(expected, Raised):  # Only a known mistake is expected to fail.
            return None if isinstance(given, Raised) and given.kind == expected.kind else Difference(given)
        if isinstance(given, Special) and not isinstance(expected, Special):
            given = given.standing_for(expected)
        if is_collection(given) and is_collection(expected):
            found = self._of_collections(given, expected)
        elif isinstance(expected, SelfComparing):
            found = expected.difference(given, self)
        else:
            found = self._of_scalars(given, expected)
        if found and (unwrapped := _unwrapped(given, expected)):
            inner = self.difference(*unwrapped)
            return found if inner and is_collection(given) and is_collection(expected) else inner
        return found

    def _of_scalars(self, given: Content, expected: Content) -> Difference | None:
        if self._is_equal(given, expected):
            return None
        if form_of(given) == form_of(expected) or (is_number(given) and is_number(expected)):
            return Difference(given)
        return wrong_form(given, form_of(expected))

    def _is_equal(self, given: Content, expected: Content) -> bool:
        if is_gap(given) and is_gap(expected):
            return self.gaps_alike or MISSING in (given, expected) or (given is None) == (expected is None)
        if isinstance(given, Exact) and isinstance(expected, Exact) and self.rule.exact_counts:
            return math.isclose(given, expected, rel_tol=1e-14)
        if is_number(given) and is_number(expected):
            if given == expected and not self.rule.holds_for_text:  # The usual case, at a hundredth of the cost.
                return True
            return _holds(self.rule, given, expected, self.noise)
        if isinstance(given, str) and is_number(expected) and self.rule.holds_for_text:
            return self.rule.holds_for_text(given, expected)
        return type(given) is type(expected) and not isinstance(given, Opaque) and bool(given == expected)

    def _of_collections(self, given: Content, expected: Content) -> Difference | None:
        if _is_block(given) and _is_block(expected) and given.shape == expected.shape and not self.any_order:
            return self._of_blocks(given, expected)
        inner = replace(
            self,
            any_order=self.any_order or isinstance(expected, Unordered),
            gaps_alike=any(getattr(each, "container", "") in ("series", "frame") for each in (given, expected)),
        )
        theirs, ours = tables.as_table(given), tables.as_table(expected)
        if theirs is not None and ours is not None and _can_be_columnwise(theirs, ours):
            found = inner._of_grids(given, theirs, ours)
        else:
            found = inner._of_grids(given, tables.as_grid(given), tables.as_grid(expected))
        if found and isinstance(given, Grid) and isinstance(expected, Grid) and _has_columns_or_keys(given, expected):
            if labels.only_count_rows(given, expected) and not inner._of_grids(
                given, replace(given, levels=[]), replace(expected, levels=[])
            ):
                return None
            moved = tables.rekeyed(given, expected)
            return found if moved is None or _is_unmoved(moved, given) else inner._of_grids(given, moved, expected)
        return found

    def _of_blocks(self, given: Array, expected: Array) -> Difference | None:
        wrong = ~self.rule(given, expected, self.noise)
        if not wrong.any():
            return None
        at = np.unravel_index(wrong.argmax(), wrong.shape)
        path = tuple(f"position {index}" for index in at)
        return Difference(given[at].item(), "", path, _tally(int(wrong.sum()), wrong.size))

    def _of_grids(self, whole: Content, given: Grid, expected: Grid) -> Difference | None:
        if "" not in (given.class_name, expected.class_name) and given.class_name != expected.class_name:
            return Difference(whole, f"is an instance of {quote(given.class_name)}, which is not the class needed")
        if isinstance(theirs := labels.columns_for(whole, given, expected), str):
            return Difference(whole, theirs)
        pairs = list(zip(theirs, expected.columns.values(), strict=True))
        if expected.container == "dict" and not given.levels and not _is_counted_from_zero(given, expected):
            return wrong_form(whole, "a dict")
        by_label = bool(expected.levels and given.levels) or expected.container == "dict"
        order = (
            labels.rows_by_label(given, expected)
            if by_label or (given.levels and expected.container != "list")
            else None
        )
        if by_label and order is None:
            return Difference(whole, labels.unshared_labels(given, expected))
        if order is not None:
            found = self._of_rows(pairs, order, expected, by_label=True)
            if not found and self.in_order and (np.diff(order) < 0).any():
                found = Difference(whole, OUT_OF_ORDER)
                if self.groups is None:
                    return found
            if not found or (by_label and not self.any_order):
                return found
            if by_label:  # Rows under a label that repeats may come in any order.
                keys = list(zip(given.levels, expected.levels, strict=False))
                return found if self._in_any_order(whole, keys + pairs, expected) else None
        if len(given) != len(expected):
            has_rows = len(pairs) > 1 or (len(expected) and pairs and is_collection(entry(pairs[0][1], 0)))
            size = counted(len(given), *(("row", "rows") if has_rows else ("entry", "entries")))
            return Difference(
                whole, f"has {size}, where {len(expected):,} {'is' if len(expected) == 1 else 'are'} needed"
            )
        if self.any_order and pairs:
            return self._in_any_order(whole, pairs, expected)
        return self._of_rows(pairs, slice(None), expected, by_label=False)

    def _of_rows(
        self, pairs: row_matching.Pairs, order: Array | slice, expected: Grid, by_label: bool
    ) -> Difference | None:
        found: list[dict[int, Difference]] = [{} for _ in pairs]
        wrong = np.array([self._unequal(a[order], b, found=each) for (a, b), each in zip(pairs, found, strict=True)])
        if not wrong.any():
            return None
        rows = np.asarray(wrong.any(axis=0))
        row = int(rows.argmax())
        column = int(wrong[:, row].argmax())
        first = found[column].get(row) or Difference(entry(pairs[column][0][order], row))
        noun = "row" if expected.container == "frame" else "label"
        path = [f"{noun} {quote(expected.label(row))}" if by_label else f"position {row}"]
        if (name := list(expected.columns)[column]) is not UNNAMED:
            is_position = expected.container != "frame" and isinstance(name, int)
            path.append(f"position {name}" if is_position else f"{'column' if noun == 'row' else noun} {quote(name)}")
        tally = _tally(int(rows.sum()), len(rows), len(pairs) > 1) or first.tally
        return Difference(first.given, first.problem, (*path, *first.path), tally)

    def _in_any_order(self, whole: Content, pairs: row_matching.Pairs, expected: Grid) -> Difference | None:
        def fit(theirs: Array, ours: Array) -> Array:
            return np.asarray(~np.any([self._unequal(a[theirs], b[ours], math.inf) for a, b in pairs], axis=0))

        def has_same_numbers(theirs: Array, ours: Array) -> bool:
            are_numbers = {theirs.dtype.kind, ours.dtype.kind} <= set("biuf")
            return not (are_numbers and self._unequal(np.sort(theirs), np.sort(ours)).any())

        def has_partner(row: int) -> bool:
            rows = np.arange(len(expected))
            for theirs, ours in quickest_first:
                # A few others stay in, since they show how the column was rounded.
                asked = np.concatenate([rows, np.arange(_ALWAYS_SEARCHED)])
                rows = rows[~self._unequal(theirs[asked], ours[np.full(len(asked), row)], math.inf)[: len(rows)]]
            return len(rows) > 0

        if self.groups is not None and len(self.groups) == len(expected):
            pairs = [(self.groups, self.groups), *pairs]
        quickest_first = sorted(pairs, key=lambda pair: pair[1].dtype.kind not in "biuf")
        is_large = len(expected) > _ALWAYS_SEARCHED
        not_all = Difference(whole, "has the right size, but not all of its entries are right, in any order")
        if is_large and not all(has_same_numbers(*pair) for pair in pairs):
            return not_all
        order = row_matching.by_rank(quickest_first)
        left = np.flatnonzero(np.any([self._unequal(theirs[order], ours) for theirs, ours in pairs], axis=0))
        if not len(left):
            return None
        if is_large and not all(map(has_partner, left[:: len(left) // 8 + 1])):
            return not_all
        order = row_matching.by_neighbours(pairs, order, fit)
        if not len(unpaired := order[~fit(order, np.arange(len(order)))]):
            return None
        row = [entry(theirs, unpaired.min()) for theirs, _ in pairs]
        return Difference(tuple(row) if len(row) > 1 else row[0], tally=_tally(len(unpaired), len(order), len(row) > 1))

    def _unequal(
        self, given: Array, expected: Array, most: float = _MOST_COUNTED, found: dict[int, Difference] | None = None
    ) -> Array:
        """Which entries of two columns are off. `found` is given the differences that are more than another value."""
        if given.dtype.kind in _NUMERIC and expected.dtype.kind in _NUMERIC:
            return ~self.rule(given, expected, self.noise)
        if given.dtype.kind == expected.dtype.kind != "O":  # Dates or durations.
            return np.asarray((given != expected) & ~(np.isnat(given) & np.isnat(expected)))
        given, expected = (each if each.dtype == object else objects(entries(each)) for each in (given, expected))
        theirs, ours = (np.array([_SORTS.get(type(item), _OTHER) for item in each]) for each in (given, expected))
        wrong, left = np.zeros(len(given), bool), (theirs != _MISSING) | (ours != _MISSING)
        both = (theirs == _TEXT) & (ours == _TEXT)
        wrong[both], left[both] = given[both] != expected[both], False
        for sort in (_COUNT, _INEXACT):
            if (both := ((theirs == _COUNT) | (theirs == _INEXACT)) & (ours == sort)).any():
                wanted = expected[both] if sort == _COUNT else np.array(expected[both].tolist())
                wrong[both], left[both] = ~self.rule(given[both], wanted, self.noise), False
        inner = replace(self, any_order=False, in_order=False, groups=None)
        for index in np.flatnonzero(left):
            wrong[index] = bool(difference := inner.difference(given[index], expected[index]))
            if difference and found is not None:
                found[int(index)] = difference
            if (most := most - wrong[index]) <= 0:
                break
        return wrong


def _tally(wrong: int, size: int, are_rows: bool = False) -> str:
    count = f"{wrong:,} of {size:,}" if wrong < _MOST_COUNTED else "many"
    return f"{count} {'rows' if are_rows else 'places'}" if size > 1 else ""


@lru_cache(4096, typed=True)  # Classmates give the same numbers, and NumPy is slow with one.
def _holds(rule: numbers.Rule, given: complex, expected: complex, noise: float) -> bool:
    return bool(rule(np.array([given]), np.array([expected]), noise)[0])


def _is_block(content: Content) -> bool:
    return isinstance(content, np.ndarray) and content.dtype.kind in _NUMERIC


def _unwrapped(given: Content, expected: Content) -> tuple[Content, Content] | None:
    """A container of one item stands for the item."""
    is_single_mapping = isinstance(expected, Grid) and len(expected) == 1
    if all(isinstance(each, list | tuple) and len(each) == 1 for each in (given, expected)):
        return None  # Their items have been compared.
    if is_collection(given) and len(given) == 1 and not is_single_mapping:
        columns = tables.as_grid(given).columns
        row = [entry(column, 0) for column in columns.values()]
        if len(row) == 1:
            return row[0], expected
        return tables.grid_of("series", [(UNNAMED, objects(row))], [objects(list(columns))]), expected
    if is_collection(expected) and not isinstance(expected, Grid) and len(expected) == 1:
        return given, entry(tables.as_grid(expected).columns[UNNAMED], 0)
    return None


def _can_be_columnwise(given: Grid, expected: Grid) -> bool:
    """Rows that don't fit as a table are compared one by one, where each says what is wrong with it."""
    if "frame" in (given.container, expected.container):
        return True
    return list(given.columns) == list(expected.columns) and len(expected.columns) <= max(len(expected), 16)


def _has_columns_or_keys(given: Grid, expected: Grid) -> bool:
    return "frame" in (given.container, expected.container) or len(expected.levels) > 1


def _is_unmoved(moved: Grid, given: Grid) -> bool:
    def vectors(grid: Grid) -> tuple[list[int], dict[object, int]]:
        return list(map(id, grid.levels)), {name: id(column) for name, column in grid.columns.items()}

    return vectors(moved) == vectors(given)


def _is_counted_from_zero(given: Grid, expected: Grid) -> bool:
    """A Series with a default index may stand for a dict whose keys are 0, 1, 2 and so on."""
    return given.container == "series" and (not len(expected) or expected.levels[0].dtype.kind == "i")
