"""Works out how matplotlib's bars stand in relation to each other.

A group is an array for the bars of one colour, with a row of place, width, length and base for each bar.
"""

from typing import Any

import numpy as np

from grader.values.content import Array
from grader.values.figures import scene
from grader.values.figures.scene import Series, series_at


def hide_each_other(groups: list[Array]) -> bool:
    """Whether the groups' bars stand at the very same places. Histograms, whose bars touch, may do so."""
    first = groups[0]
    is_apart = len(first) > 1 and first[0, 1] < 0.99 * abs(np.diff(first[:, 0])).min()
    return is_apart and all(np.array_equal(group[:, :2], first[:, :2]) and (group[:, 2] >= 0).all() for group in groups)


def centre_on_shared_places(groups: list[Array]) -> None:
    """Moves grouped bars, which stand a little to each side of a place, onto that place."""
    if len(groups) > 1 and len({len(group) for group in groups}) == 1 and len(groups[0]) > 1:
        places = np.array([group[:, 0] for group in groups])
        offsets = places - places.mean(axis=0)
        step = np.ptp(offsets) / (len(groups) - 1)
        gap = abs(np.diff(places[0])).min() - np.ptp(offsets)  # From one group to the next.
        is_grouped = gap > 1.01 * step or (gap > 0 and step <= 1.01 * groups[0][0, 1])
        if is_grouped and np.allclose(offsets, offsets[:, :1]):
            for each in groups:
                each[:, 0] = places.mean(axis=0)


def steps_as_bars(corners: Any) -> Series | None:
    """Returns the bars that an outline of steps draws. None unless its corners make such steps."""
    start, end = corners[:-1], corners[1:]
    is_level, is_upright = start[:, 1] == end[:, 1], start[:, 0] == end[:, 0]
    tops = is_level & ~is_upright & (start[:, 1] != 0)
    if not (is_level | is_upright).all() or tops.sum() < 2:
        return None
    width = abs(end[tops, 0] - start[tops, 0]).min()
    return series_at(scene.BARS, (start[tops, 0] + end[tops, 0]) / 2, start[tops, 1], width=float(width))
