"""Sets aside the two outer edges of the bins from `pd.cut`, such as the 0 and the inf in "(0, 3]" and "(6, inf]".

"Up to 3" may begin at 0 or at -inf. If that moves no value into another bin, the two tables say the same.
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


def _bins_in(array: Array) -> list[tuple[float, float, str]]:
    """Returns the two edges and the label of each bin, from the lowest up. Empty unless the array has several."""
    if array.dtype != object or not any(isinstance(each, str) and _BIN.fullmatch(each) for each in array[:3]):
        return []
    found = filter(None, map(_BIN.fullmatch, {each for each in array if isinstance(each, str)}))
    bins = sorted((float(each[1]), float(each[2]), each[0]) for each in found)
    return bins if len(bins) > 1 else []
