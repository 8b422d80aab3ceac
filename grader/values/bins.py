"""Sets aside the two outer edges of the bins from `pd.cut`, such as the 0 and the inf in "(0, 3]" and "(6, inf]".

"Up to 3" may begin at 0 or at -inf. If that moves no value into another bin, the two tables say the same. So they do
if one numbers its bins, as `labels=False` does.
"""

import re
from dataclasses import replace

from grader.values.content import Array, Content, Grid, object_array

_NUMBER = r"(-?(?:inf|\d+(?:\.\d*)?(?:e[+-]?\d+)?))"
_BIN = re.compile(rf"[(\[]{_NUMBER}, ?{_NUMBER}[)\]]")


def with_outer_edges_of(actual: Content, expected: Content) -> Grid | None:
    """Returns the student's table with the expected labels for its first and last bins. None if none would change."""
    if not (isinstance(actual, Grid) and isinstance(expected, Grid)):
        return None
    new = {}
    for ours in filter(None, map(_bins_in, expected.arrays)):
        for theirs in (each for each in map(_bins_in, actual.arrays) if len(each) == len(ours)):
            if theirs[0][1] == ours[0][1] and theirs[0][2][-1] == ours[0][2][-1]:
                new[theirs[0][2]] = ours[0][2]
            if theirs[-1][0] == ours[-1][0] and theirs[-1][2][0] == ours[-1][2][0]:
                new[theirs[-1][2]] = ours[-1][2]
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
    """Returns the student's table with the expected bins as its labels, if it numbers its rows from the lowest bin up.

    With `any_labels`, it may have words such as "low" instead. None if the expected rows aren't bins.
    """
    if not (isinstance(actual, Grid) and has_bins(expected) and len(actual) == len(expected)) or has_bins(actual):
        return None
    labels = [actual.label(row) for row in range(len(actual))]
    is_numbered = all(type(each) is int for each in labels) and labels == sorted(set(labels))
    bins = object_array([label for *_, label in _bins_in(expected.levels[0])])
    return replace(actual, levels=[bins]) if (is_numbered or any_labels) and len(bins) == len(actual) else None


def has_bins(table: Content) -> bool:
    """Whether it is a table whose rows are labelled by bins."""
    return isinstance(table, Grid) and len(table.levels) == 1 and bool(_bins_in(table.levels[0]))


def _bins_in(array: Array) -> list[tuple[float, float, str]]:
    """Returns the two edges and the label of each bin, from the lowest up. Empty unless the array has several."""
    if array.dtype != object or not any(isinstance(each, str) and _BIN.fullmatch(each) for each in array[:3]):
        return []
    found = filter(None, map(_BIN.fullmatch, {each for each in array if isinstance(each, str)}))
    bins = sorted((float(each[1]), float(each[2]), each[0]) for each in found)
    return bins if len(bins) > 1 else []
