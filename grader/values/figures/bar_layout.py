"""Works out how matplotlib's bars stand to each other. A group has a row of place, width, length and base for each."""

from typing import Any

import numpy as np

from grader.values.content import Array
from grader.values.figures import scene
from grader.values.figures.scene import Series, series_at


def hide_each_other(groups: list[Array]) -> bool:
    """Histograms, whose bars touch, are often drawn over each other."""
    first = groups[0]
    is_apart = len(first) > 1 and first[0, 1] < 0.99 * abs(np.diff(first[:, 0])).min()
    return is_apart and all(np.array_equal(each[:, :2], first[:, :2]) and (each[:, 2] >= 0).all() for each in groups)


def centre_on_shared_places(groups: list[Array]) -> None:
    """Grouped bars stand a little to each side of the place that they belong to."""
    if len(groups) > 1 and len({len(each) for each in groups}) == 1 and len(groups[0]) > 1:
        places = np.array([each[:, 0] for each in groups])
        offsets = places - places.mean(axis=0)
        step = np.ptp(offsets) / (len(groups) - 1)
        gap = abs(np.diff(places[0])).min() - np.ptp(offsets)  # From one group to the next.
        is_grouped = gap > 1.01 * step or (gap > 0 and step <= 1.01 * groups[0][0, 1])
        if is_grouped and np.allclose(offsets, offsets[:, :1]):
            for each in groups:
                each[:, 0] = places.mean(axis=0)


def steps_as_bars(corners: Any) -> Series | None:
    start, end = corners[:-1], corners[1:]
    is_level, is_upright = start[:, 1] == end[:, 1], start[:, 0] == end[:, 0]
    tops = is_level & ~is_upright & (start[:, 1] != 0)
    if not (is_level | is_upright).all() or tops.sum() < 2:
        return None
    width = abs(end[tops, 0] - start[tops, 0]).min()
    return series_at(scene.BARS, (start[tops, 0] + end[tops, 0]) / 2, start[tops, 1], width=float(width))
