"""Finds the box plots among matplotlib's lines and patches, which don't say that they belong together."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.values.content import Array


@dataclass(frozen=True)
class Box:
    """One box of a box plot, and the artists that draw it."""

    along: int  # 0 if it stands upright, at a place on the x axis.
    at: float
    figures: list[float]  # The ends of the whiskers, the quartiles and the median, from low to high.
    outline: Any
    parts: list[Any]


def boxes_among(lines: list[Any], patches: list[Any]) -> list[Box]:
    """Returns the boxes that these lines and patches draw, upright or sideways."""
    points = {line: np.asarray(line.get_xydata()) for line in lines}
    outlines = {
        line: point for line, point in points.items() if len(point) in (5, 11) and (point[0] == point[-1]).all()
    }
    outlines |= {patch: patch.get_path().vertices[:-1] for patch in patches if type(patch).__name__ == "PathPatch"}
    found = (_box(outline, corners, points, along) for outline, corners in outlines.items() for along in (0, 1))
    return list({box.outline: box for box in found if box}.values())


def _box(outline: Any, corners: Array, points: dict[Any, Array], along: int) -> Box | None:
    """Returns the box with this outline, if lines at its centre make whiskers and a median.

    `points` has all the lines.
    """
    if len(corners) not in (5, 11):
        return None
    places, values = corners[:, along], corners[:, 1 - along]
    centre, width = (places.min() + places.max()) / 2, np.ptp(places)
    low, high = values[0], values[len(corners) // 2]
    centred = {
        line: point
        for line, point in points.items()
        if line is not outline and len(point) and abs(point[:, along].mean() - centre) <= 1e-6 * width
    }
    strokes = {line: each for line, each in centred.items() if len(each) == 2 and line.get_linestyle() != "None"}
    whiskers = [stroke[:, 1 - along] for stroke in strokes.values() if stroke[0, along] == stroke[1, along]]
    ends = [
        next((whisker[1] for whisker in order if whisker[0] == edge), None)
        for order, edge in ((whiskers, low), (whiskers[::-1], high))
    ]
    across = [stroke[0, 1 - along] for stroke in strokes.values() if stroke[0, along] != stroke[1, along]]
    if ends[0] is None or ends[1] is None or not across:
        return None
    median = across[2 if len(across) > 2 else 0]  # It is drawn after the two caps, and before any mean.
    parts = [line for line, each in centred.items() if np.ptp(each[:, along]) <= width * (1 + 1e-6)]
    return Box(along, centre, [ends[0], low, median, high, ends[1]], outline, [outline, *parts])
