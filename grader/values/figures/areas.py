"""Filled areas and bands: how an outline becomes a series, and when two areas look the same.

An area is a series whose values are its lower and its upper edge. Each piece begins and ends with an item of no
height, so the stretch between two pieces is empty.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from grader.values.content import Array
from grader.values.figures.scene import AREA, LINE, Series

SPAN = "span"  # The detail of an area that is as high as its panel, so that only its places matter.
_COLUMNS = 400
_VISIBLE = 0.02  # The least share of an area's size that a reader would notice.
_NEAR = 0.95  # Areas whose heights agree this well may differ only by a rounded factor, or in their base.
_SIMILAR = 0.6  # Areas that share more than this may be the same one, drawn from other points.


def area_within(outlines: Iterable[Array]) -> Series | None:
    """Returns the area inside these polygons, or None if some upright line would cross it twice."""
    pieces = []
    for outline in (each for each in outlines if len(each) > 2 and np.ptp(each[:, 0]) != 0):
        if (piece := _edges(outline)) is None:
            return None
        pieces.append(Series(AREA, piece[:, 0], piece[:, 1:]))
    whole = merged(pieces)
    return whole[0] if len(whole) == 1 else None


def _edges(outline: Array) -> Array | None:
    """Returns a polygon as rows of a place, its lower edge and its upper edge. None if it has no two such edges."""
    group_of_copies = np.roll(outline, -outline[:, 0].argmin(), axis=0)
    turn = group_of_copies[:, 0].argmax()
    sides = group_of_copies[: turn + 1], np.concatenate([group_of_copies[turn:], group_of_copies[:1]])[::-1]
    if not np.isfinite(group_of_copies).all() or any((np.diff(side[:, 0]) < 0).any() for side in sides):
        return None
    at = np.unique(group_of_copies[:, 0])
    # At a step, an edge has one height from the left and another to the right.
    left = np.sort([np.interp(-at, -side[::-1, 0], side[::-1, 1]) for side in sides], axis=0).T
    right = np.sort([np.interp(at, side[:, 0], side[:, 1]) for side in sides], axis=0).T
    left[0], right[-1] = right[0, 0], left[-1, 0]
    is_kept = np.column_stack([np.ones(len(at), bool), ~np.isclose(left, right, 1e-12, 0).all(axis=1)])
    is_kept[[0, -1]] = True
    rows = np.column_stack([np.repeat(at, 2), np.stack([left, right], axis=1).reshape(-1, 2)])
    return np.asarray(rows[is_kept.ravel()])


def merged(areas: Sequence[Series]) -> list[Series]:
    """Joins areas that stand apart, since two tails may be shaded by one call or by two."""
    groups: list[list[Series]] = []
    for area in sorted(areas, key=lambda series: series.at[0]):
        fitting = (group for group in groups if group[-1].at[-1] <= area.at[0] and group[0].detail == area.detail)
        if (group := next(fitting, None)) is None:
            groups.append(group := [])
        group.append(area)
    return [
        replace(
            group[0],
            at=np.concatenate([series.at for series in group]),
            values=np.concatenate([series.values for series in group]),
            names=(),
        )
        for group in groups
    ]


def upper_edge(area: Series) -> Series:
    """Returns the line that a reader sees along the area: the edge away from its base, where that is level."""
    inner = area.only(slice(1, -1))
    base = base_of(area)
    heights = inner.values[:, 1] if base is None else inner.values.sum(axis=1) - base
    return replace(inner, kind=LINE, values=heights[:, None], is_implied=True)


def both_edges(area: Series) -> list[Series]:
    """Returns the area's lower and upper edges as lines."""
    return [
        replace(area, kind=LINE, values=edge[:, None]).only(slice(1, -1)) for edge in area.values.T if len(edge) > 3
    ]


def base_of(area: Series) -> float | None:
    """Returns the level from which the area is filled, or None for a band between two curves."""
    edges = area.values[1:-1]
    return next((float(each) for each in edges[:1].ravel() if (edges == each).any(axis=1).all()), None)


def edges_at(area: Series, places: Array) -> tuple[Array, Array]:
    """Returns the heights of the area's lower and upper edges at these places. Both are 0 outside the area."""
    low, high = (np.interp(places, area.at, each, 0, 0) for each in area.values.T)
    return low, high


def is_same_area(actual: Series, expected: Series) -> bool:
    """Whether two areas differ by less than a reader would notice."""
    widths, actual_edges, expected_edges = _columns(actual, expected)
    heights = [high - low for low, high in (actual_edges, expected_edges)]
    gaps = np.where(
        (heights[0] > 0) & (heights[1] > 0), abs(actual_edges - expected_edges).max(axis=0), np.maximum(*heights)
    )
    is_off = gaps > _VISIBLE * np.ptp(expected.values)
    is_close = (
        widths[is_off].sum() <= widths.sum() / _COLUMNS
        and _overlap(widths, actual_edges, expected_edges) >= 1 - _VISIBLE
    )
    return actual.detail == expected.detail and bool(is_close)


def is_similar_area(actual: Series, expected: Series) -> bool:
    """Whether it may be the same area from coarser points, stacked in another order, or on another base."""
    widths, actual_edges, expected_edges = _columns(actual, expected)
    heights = [np.array([0 * low, high - low]) for low, high in (actual_edges, expected_edges)]
    has_same_places = actual.at.shape == expected.at.shape and np.allclose(actual.at, expected.at, 1e-9, 0)
    if _overlap(widths, *heights) >= _NEAR or (
        not has_same_places and _overlap(widths, actual_edges, expected_edges) >= _SIMILAR
    ):
        return True
    is_filled = [height[1] > 0 for height in heights]
    both = is_filled[0] & is_filled[1]
    gaps = abs(actual_edges[:, None] - expected_edges[None])[..., both].max(axis=2, initial=0)
    shares_an_edge = SPAN in (actual.detail, expected.detail) or gaps.min() <= _VISIBLE * np.ptp(expected.values)
    has_other_base = base_of(actual) != base_of(expected) or SPAN in (actual.detail, expected.detail)
    stretch = widths[both].sum() >= _SIMILAR * widths[is_filled[0] | is_filled[1]].sum()
    return bool(shares_an_edge and has_other_base and stretch)


def _columns(actual: Series, expected: Series) -> tuple[Array, Array, Array]:
    """Cuts both areas into narrow columns. Returns their widths, and each area's two edges in them."""
    places = np.concatenate([actual.at, expected.at])
    cuts = np.union1d(places, np.linspace(places.min(), places.max(), _COLUMNS))
    middles = (cuts[1:] + cuts[:-1]) / 2
    return np.diff(cuts), np.array(edges_at(actual, middles)), np.array(edges_at(expected, middles))


def _overlap(widths: Array, actual_edges: Array, expected_edges: Array) -> float:
    """Returns the area in both, as a share of the area in either."""
    shared = widths @ (
        np.minimum(actual_edges[1], expected_edges[1]) - np.maximum(actual_edges[0], expected_edges[0])
    ).clip(0)
    either = widths @ (actual_edges[1] - actual_edges[0] + expected_edges[1] - expected_edges[0]) - shared
    return float(shared / either) if either > 0 else 1
