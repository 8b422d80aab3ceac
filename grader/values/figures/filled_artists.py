"""Reads matplotlib's filled polygons as areas, and recognises violins and the intervals that seaborn adds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import collections, patches
from matplotlib.colors import to_hex

from grader.values.content import Array
from grader.values.figures import areas
from grader.values.figures.scene import Series
from grader.values.figures.ticks import tick_labels


def area_of(artist: Any, axes: Any) -> Series | None:
    """Returns the area that `fill_between`, `fill`, `axvspan` or the like drew. None for any other artist."""
    if _is_fill_between(artist):
        outlines, transform = _outlines(artist), artist.get_transform()
    elif type(artist) in (patches.Polygon, patches.Rectangle) and artist.get_fill():
        outlines = [artist.get_patch_transform().transform(artist.get_path().vertices)]
        transform = artist.get_data_transform()
    else:
        return None
    is_span = transform is axes.get_xaxis_transform()
    if not (is_span or (transform == axes.transData and type(artist) is not patches.Rectangle)):
        return None
    area = None if is_violin(artist) else areas.area_within(outlines)
    return replace(area, detail=areas.SPAN) if area and is_span else area


def is_violin(artist: Any) -> bool:
    """Whether an area is upright, or has the same outline above and below its middle, as a violin has."""
    if not _is_fill_between(artist) or len(outlines := _outlines(artist)) != 1 or len(outlines[0]) < 40:
        return False
    size = (len(outlines[0]) - 3) // 2
    there, back = outlines[0][1 : size + 1], outlines[0][size + 2 : 2 * size + 2][::-1]
    if not np.array_equal(there[:, 0], back[:, 0]):
        return np.array_equal(there[:, 1], back[:, 1])
    return bool(np.ptp(there[:, 1] + back[:, 1]) < 1e-9 * np.ptp(there[:, 1]))


def is_seaborn_band(artist: Any, area: Series, lines: Sequence[Any]) -> bool:
    """Whether an area may be a band that seaborn added unasked, and so no part of the answer. Only its style tells."""
    if not _is_fill_between(artist) or not len(artist.get_facecolor()) or areas.base_of(area) is not None:
        return False
    alike = [line for line in lines if to_hex(line.get_color()) == to_hex(artist.get_facecolor()[0])]
    is_regression = artist.get_alpha() == 0.15 and any(len(each.get_xydata()) == 100 for each in alike)
    return is_regression or any(map(is_seaborn_line, alike))


def is_seaborn_line(line: Any) -> bool:
    return bool(line.get_markeredgewidth() == 0.75 and to_hex(line.get_markeredgecolor()) == "#ffffff")


def is_point_plot(axes: Any, axis: Any) -> bool:
    """Whether it looks like seaborn's `pointplot`: thick lines with markers, over categories."""
    marked = (line for line in axes.lines if line.get_marker() != "None")
    return bool(tick_labels(axis)) and any(each.get_markeredgewidth() == 0.75 * each.get_linewidth() for each in marked)


def _is_fill_between(artist: Any) -> bool:
    is_plain = isinstance(artist, collections.PolyCollection) and type(artist).__name__.endswith("PolyCollection")
    return is_plain and artist.get_array() is None


def _outlines(artist: Any) -> list[Array]:
    return [np.asarray(path.vertices, float) for path in artist.get_paths() if len(path.vertices)]
