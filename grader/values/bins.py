"""Sets aside the two outer edges of the bins from `pd.cut`, such as the 0 and the inf in "(0, 3]" and "(6, inf]".

"Up to 3" may begin at 0 or at -inf. If that moves no value into another bin, the two tables say the same. One of
the tables may also number its bins, as `labels=False` does.
"""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grader.values.content import Array, Content, Grid, object_array

_NUMBER = r"(-?(?:inf|\d+(?:\.\d*)?(?:e[+-]?\d+)?))"
_BIN = re.compile(rf"[(\[]{_NUMBER}, ?{_NUMBER}[)\]]")


class _Bin(NamedTuple):
    low: float
    high: float
    label: str


def with_outer_edges_of(actual: Content, expected: Content) -> Grid | None:
    """Returns the student's table with the expected labels for its first and last bins. None if none would change."""
    if not (isinstance(actual, Grid) and isinstance(expected, Grid)):
        return None
    new = {}
    for ours in filter(None, map(_bins_in, expected.arrays)):
        for theirs in (each for each in map(_bins_in, actual.arrays) if len(each) == len(ours)):
            # The inner edge must be the same, and so must its bracket, which says if the bin holds that edge.
            if (theirs[0].high, theirs[0].label[-1]) == (ours[0].high, ours[0].label[-1]):
                new[theirs[0].label] = ours[0].label
            if (theirs[-1].low, theirs[-1].label[0]) == (ours[-1].low, ours[-1].label[0]):
                new[theirs[-1].label] = ours[-1].label
    if all(old == label for old, label in new.items()):
        return None

    def relabelled(array: Array) -> Array:
        return (
            object_array([new.get(each, each) if isinstance(each, str) else each for each in array])
            if _bins_in(array)
            else array
        )

    columns = {name: relabelled(column) for name, column in actual.columns.items()}
    return replace(actual, columns=columns, levels=list(map(relabelled, actual.levels)))


def numbered_like(actual: Content, expected: Content, any_labels: bool = False) -> Grid | None:
    """Returns the student's table with the expected bins as its labels, if it numbers its bins from the lowest up.

    With `any_labels`, it may have words such as "low" instead. None if the expected rows aren't bins.
    """
    if not (isinstance(actual, Grid) and has_bins(expected) and len(actual) == len(expected)) or has_bins(actual):
        return None
    labels = [actual.label(row) for row in range(len(actual))]
    is_numbered = all(type(each) is int for each in labels) and len(set(labels)) == len(labels)
    bins = object_array([each.label for each in _bins_in(expected.levels[0])])
    if not (is_numbered or any_labels) or len(bins) != len(actual):
        return None
    return replace(actual, levels=[bins[np.argsort(np.argsort(labels))] if is_numbered else bins])


def has_bins(table: Content) -> bool:
    """Whether it is a table whose rows are labelled by bins."""
    return isinstance(table, Grid) and len(table.levels) == 1 and bool(_bins_in(table.levels[0]))


def _bins_in(array: Array) -> list[_Bin]:
    """Returns the bins in a column, from the lowest up. Empty unless the array has several."""
    if array.dtype != object or not any(isinstance(each, str) and _BIN.fullmatch(each) for each in array[:20]):
        return []
    found = filter(None, map(_BIN.fullmatch, {each for each in array if isinstance(each, str)}))
    bins = sorted(_Bin(float(each[1]), float(each[2]), each[0]) for each in found)
    return bins if len(bins) > 1 else []
