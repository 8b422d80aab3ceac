"""Tells harmless additions to a student's figure from further data, which may be a second try at the answer.

`asked` holds the student's series that match the solution's, and `extras` the rest.
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from grader.values.content import Array
from grader.values.figures import areas, curves
from grader.values.figures.scene import (
    AREA,
    BARS,
    CHARTS,
    HORIZONTAL,
    LINE,
    POINTS,
    SAMPLE,
    SEGMENTS,
    SLICES,
    VERTICAL,
    Series,
)

_FEW = 3  # So few points only highlight something.
_CLOSE = 0.01  # Of the data's range.
_PLOTTED = CHARTS - {SLICES}  # The kinds that show a value at each place.


def further_data(extras: Sequence[Series], asked: Sequence[Series], logarithmic: tuple[bool, bool]) -> list[Series]:
    """Returns the extra series that don't just mark, repeat or summarise those that were asked for.

    Nothing is harmless where one of its own sort was asked for: a second fitted line is then an alternative.
    """
    if not (extras and asked):
        return list(extras)
    asks_for_summary = any(_summarises(*pair) for pair in permutations(asked, 2))
    edges = [edge for series in asked if series.kind == AREA for edge in areas.both_edges(series)]
    shown, left = [*asked, *edges], list(extras)

    def is_harmless(extra: Series) -> bool:
        if extra.kind == AREA:
            is_asked = any(series.kind == AREA for series in asked)
            return any(repeats(extra, series) for series in asked) if is_asked else _is_shading(extra, shown)
        if any(repeats(extra, series) for series in shown) or _is_reference_mark(extra, asked, logarithmic):
            return True
        is_asked = any(series.kind == SEGMENTS for series in asked) if extra.kind == SEGMENTS else asks_for_summary
        is_source = any(_summarises(series, extra) for series in asked)  # The points to which the line was fitted.
        return not is_asked and (is_source or any(_summarises(extra, series) for series in shown))

    for _ in range(3):  # A band may lie around a line that is fitted to a group of the points.
        harmless = list(filter(is_harmless, left))
        shown, left = shown + harmless, [series for series in left if series not in harmless]
    return left


def repeats(extra: Series, data: Series) -> bool:
    """Whether `extra` only shows some of the items of `data` again, as markers on a line do."""
    if extra.kind != data.kind and not {extra.kind, data.kind} <= _PLOTTED:
        return False
    if set(_items(extra)) <= set(_items(data)):
        return True
    if data.kind != LINE or data.names or not _is_within(extra.at, data.at):
        return False
    return _is_close(extra.values[:, 0], _heights(data, extra.at), data.values)


def lines_joining(lines: Sequence[Series], points: Series) -> list[Series]:
    """Returns the lines that run from point to point, if they reach all of them. A frontier reaches only some."""
    through = [series for series in lines if repeats(series, points)]
    return through if through and {item for series in through for item in _items(series)} == set(_items(points)) else []


def is_smoother(extra: Series, asked: Sequence[Series]) -> bool:
    """Whether `extra` is a line that rises and falls less than the data, as any fit or running average does."""
    lines = [series for series in asked if series.kind == extra.kind == LINE]
    return any(
        abs(np.diff(extra.values[:, 0])).sum() < 0.9 * abs(np.diff(series.values[:, 0])).sum() for series in lines
    )


def _items(series: Series) -> list[tuple[object, ...]]:
    """Returns a tuple of the place and the values for each item, rounded to remove float noise."""
    places = series.names if series.names and all(series.names) else series.at.round(9).tolist()
    return list(zip(places, *series.values.round(9).T.tolist(), strict=True))


def _is_reference_mark(extra: Series, asked: Sequence[Series], logarithmic: tuple[bool, bool]) -> bool:
    """Whether `extra` is a level or upright line, a few highlighted points, or a straight guide."""
    alike = [series for series in asked if series.kind == extra.kind]
    if extra.kind in (VERTICAL, HORIZONTAL):
        return not alike
    if extra.kind in (POINTS, SEGMENTS):
        is_few = len(extra.at) == 1 or len(extra.at) <= min(_FEW, max(len(series.at) for series in asked) - 1)
        return is_few and all(len(series.at) > _FEW for series in alike)
    if extra.kind != LINE:
        return False
    is_diagonal = np.array_equal(extra.at, extra.values[:, 0])
    if any(_is_straight(series, logarithmic) for series in alike):
        return False
    has_two_ends = len(extra.at) == 2 and any(len(series.at) > 2 for series in asked)
    # On logarithmic axes, a straight line is the usual guide to a power law.
    return has_two_ends or (is_diagonal and not alike) or (all(logarithmic) and _is_straight(extra, logarithmic))


def _is_straight(line: Series, logarithmic: tuple[bool, bool]) -> bool:
    points = np.column_stack([line.at, line.values])
    points = np.where(logarithmic, np.log10(points), points)
    return bool(np.isfinite(points).all()) and curves.is_straight(points)


def _summarises(extra: Series, data: Series) -> bool:
    """Whether `extra` is a fit, a running mean or a density curve of the data, or error bars on them."""
    if len(data.at) < 2:
        return False
    if extra.kind == SEGMENTS and data.kind in _PLOTTED and len(extra.at) == len(data.at):
        ends, values = extra.values[np.argsort(extra.at)], data.values[np.argsort(data.at), 0]
        is_inside = (ends[:, 1] <= values + 1e-9) & (values - 1e-9 <= ends[:, 2])
        return bool(np.allclose(np.sort(extra.at), np.sort(data.at)) and is_inside.all())
    if extra.kind != LINE or data.kind not in {SAMPLE, *_PLOTTED}:
        return False
    return _is_density(extra, data) or (data.kind != SAMPLE and (_is_running_mean(extra, data) or _is_fit(extra, data)))


def _is_fit(line: Series, data: Series) -> bool:
    """Whether the line is the data's least-squares polynomial of degree 1, 2 or 3."""
    centre, width = data.at.mean(), np.ptp(data.at)
    for degree in range(1, min(4, len(np.unique(data.at)) - 1)):
        line_powers, data_powers = (np.vander((series.at - centre) / width, degree + 1) for series in (line, data))
        if np.isfinite(data_powers).all():
            weights = np.linalg.lstsq(data_powers, data.values[:, 0], rcond=None)[0]
            if _is_close(line.values[:, 0], line_powers @ weights, data.values):
                return True
    return False


def _is_running_mean(line: Series, data: Series) -> bool:
    window = len(data.at) - len(line.at) + 1
    totals = np.cumsum([0, *data.values[:, 0]])
    return window > 1 and _is_close(line.values[:, 0], (totals[window:] - totals[:-window]) / window, data.values)


def _is_density(line: Series, histogram: Series) -> bool:
    """Whether the line is a smooth curve with the histogram's area, or an area of 1, and about its spread."""
    if histogram.kind != BARS or histogram.names or len(line.at) < max(50, 2 * len(histogram.at)):
        return False
    heights, bars = line.values[:, 0], histogram.only(np.argsort(histogram.at))
    below = np.cumsum([0, *(np.diff(line.at) * (heights[1:] + heights[:-1]) / 2)])
    counts = np.cumsum(bars.values[:, 0])
    has_area = any(0.6 < below[-1] / area < 1.1 for area in (1, counts[-1] * bars.width))
    is_smooth = np.count_nonzero(np.diff(np.diff(heights) > 0)) <= len(bars.at) + 4
    shares = np.interp(bars.at + bars.width / 2, line.at, below / below[-1])
    return has_area and bool(is_smooth and heights.min() >= 0 and abs(shares - counts / counts[-1]).max() < 0.2)


def _is_shading(area: Series, shown: Sequence[Series]) -> bool:
    """Whether the area highlights a stretch, fills the space under a line that is shown, or is a band around one."""
    edge = areas.upper_edge(area.only(np.concatenate([[True], np.diff(area.values[1:-1])[:, 0] > 0, [True]])))
    if area.detail == areas.SPAN or not len(edge.at):
        return True
    if areas.base_of(area) is not None:
        return not np.ptp(edge.values) or any(repeats(edge, series) or _summarises(edge, series) for series in shown)
    low, high = areas.edges_at(area, middles := (edge.at[1:] + edge.at[:-1]) / 2)
    lines = (series for series in shown if series.kind in (LINE, POINTS))
    return any(np.mean(abs((_heights(series, middles) - low) / (high - low) - 0.5) < 0.45) > 0.9 for series in lines)


def _heights(line: Series, places: Array) -> Array:
    """Returns the line's heights at these places, by interpolation."""
    order = np.argsort(line.at, kind="stable")
    return np.asarray(np.interp(places, line.at[order], line.values[order, 0]))


def _is_within(places: Array, others: Array) -> bool:
    return bool(others.min() <= places.min() and places.max() <= others.max())


def _is_close(values: Array, others: Array, scale: Array) -> bool:
    return bool(abs(values - others).max() <= _CLOSE * np.ptp(scale))
