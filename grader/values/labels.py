"""Lines up the columns and labelled rows of two grids, or says which they don't share."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from grader.common.wording import counted, listed
from grader.values import row_matching
from grader.values.content import UNNAMED, Array, Content, Grid, entries
from grader.values.display import form_of, quote
from grader.values.tables import rekeyed


def columns_for(whole: Content, given: Grid, expected: Grid) -> list[Array] | str:
    """The student's columns in the expected order, or what is wrong with them."""
    theirs, ours = list(given.columns), list(expected.columns)
    if set(theirs) == set(ours):
        return [given.columns[name] for name in ours]
    for one, other in ((_telling(theirs), ours), (theirs, _telling(ours))):
        if len(one) == len(other) and set(one) == set(other):
            return list(map(dict(zip(one, given.columns.values(), strict=True)).__getitem__, other))
    if UNNAMED in theirs and len(ours) > 1:
        return f"is {form_of(whole)}, where a table is needed"
    if UNNAMED in ours and len(theirs) != 1:
        return f"is {form_of(whole)} with {len(theirs):,} columns, where one column is needed"
    if any(names in ([UNNAMED], list(range(len(names)))) for names in (theirs, ours)):
        if len(theirs) == len(ours):
            return list(given.columns.values())
        return f"has {counted(len(theirs), 'column')}, where {len(ours):,} are needed"
    missing, extra = (
        [name for name in ours if name not in given.columns],
        [n for n in theirs if n not in expected.columns],
    )
    return _unshared("column", missing, extra, lambda name: name, lambda name: name)


def _telling(names: list[Content]) -> list[Content]:
    """Without a first level that is the same for all columns, as `agg([...])` and `values=[...]` add."""
    if all(isinstance(name, tuple) and len(name) == 2 for name in names) and len({name[0] for name in names}) == 1:
        return [name[1] for name in names]
    return names


def _label_ids(given: Grid, expected: Grid) -> tuple[Array, Array]:
    theirs, ours = (each.levels or [np.arange(len(each))] for each in (given, expected))
    if len(theirs) != len(ours):
        return np.arange(len(given)), len(given) + np.arange(len(expected))
    return row_matching.row_ids(list(zip(theirs, ours, strict=True)))


def rows_by_label(given: Grid, expected: Grid) -> Array | None:
    if len(given) != len(expected):
        return None
    theirs, ours = _label_ids(given, expected)
    order = row_matching.in_step(theirs, ours)
    return order if np.array_equal(theirs[order], ours) else None


def only_count_rows(given: Grid, expected: Grid) -> bool:
    """Whether both tables' labels are mere row numbers, as a filter leaves them, and the cells tell the rows apart."""
    for each in (given, expected):
        is_numbered = len(each.levels) == 1 and each.levels[0].dtype.kind in "iu" and not each.has_named_index
        if each.container != "frame" or len(each.columns) < 2 or not is_numbered:
            return False
    if len(given) != len(expected):
        return False
    rows, _ = row_matching.row_ids([(each, each[:0]) for each in expected.columns.values()])
    return 2 * len(np.unique(rows)) > len(rows)


def are_left_out(given: Content, expected: Content) -> bool:
    """Whether only the values of a sorted Series were given, where nothing but its keys says what each is about."""
    if isinstance(given, Grid) and (given.levels or UNNAMED not in given.columns):
        return False
    if not (isinstance(expected, Grid) and expected.container == "series" and expected.has_named_index):
        return False
    keys = list(map(row_matching.sort_key, zip(*map(entries, expected.levels), strict=True)))
    return keys != sorted(keys)


def unshared_labels(given: Grid, expected: Grid) -> str:
    noun = "row" if expected.container == "frame" else "label"
    theirs, ours = _label_ids(given, expected)

    def rows_only_in(ids: Array, others: Array) -> list[int]:
        first_rows = np.sort(np.unique(ids, return_index=True)[1])
        return list(first_rows[~np.isin(ids[first_rows], others)].tolist())

    words = _unshared(noun, rows_only_in(ours, theirs), rows_only_in(theirs, ours), expected.label, given.label)
    return words or f"doesn't have each {noun} the right number of times"


def _unshared(
    noun: str,
    missing: list[Content],
    extra: list[Content],
    our_label: Callable[[Content], Content],
    their_label: Callable[[Content], Content],
) -> str:
    def named(shown: Iterable[Content], count: int) -> str:
        names = [*map(quote, shown), *([f"{count - 3:,} more"] if count > 3 else [])]
        return f"the {noun if count == 1 else noun + 's'} {listed(names)}"

    parts = [f"lacks {named(map(our_label, missing[:3]), len(missing))}"] if missing else []
    parts += [f"should not have {named(map(their_label, extra[:3]), len(extra))}"] if extra else []
    return " and ".join(parts)


def without_extra_columns(given: Content, expected: Content) -> Content:
    if not (isinstance(given, Grid) and isinstance(expected, Grid) and expected.container == "frame"):
        return given
    table = (rekeyed(given, expected) if expected.levels else None) or given
    columns = {name: each for name, each in table.columns.items() if name in expected.columns}
    return replace(table, columns=columns) if columns else given
