"""Decides whether one series of a student's figure (`actual`) shows what one of the solution's does (`expected`)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from grader.values import numbers
from grader.values.compare import Comparison
from grader.values.content import Array, Grid, object_array
from grader.values.figures import areas, curves, periods
from grader.values.figures.scene import (
    ANY_CHART,
    AREA,
    BARS,
    BOXES,
    CHARTS,
    HEATMAP,
    IMAGE,
    LINE,
    SAMPLE,
    SLICES,
    STACKED_BARS,
    Series,
)

_FIRST_DATE = 3000  # days after 1970. A smaller place is more likely a plain number.
_FAMILIES = ({IMAGE, HEATMAP}, {SAMPLE, BARS}, {SAMPLE, STACKED_BARS})


def is_comparable(actual: Series, expected: Series) -> bool:
    """Whether the two series are of the same kind, or of kinds that may stand for each other."""
    if expected.kind == ANY_CHART:
        return actual.kind in CHARTS
    return actual.kind == expected.kind or {actual.kind, expected.kind} in _FAMILIES


def shows(actual: Series, expected: Series, comparison: Comparison, logarithmic: tuple[bool, bool]) -> bool:
    """Whether `actual` shows the expected data. `logarithmic` says which of the solution's two axes are so."""
    if not is_comparable(actual, expected):
        return False
    if expected.kind in (IMAGE, HEATMAP):
        return _shows_cells(actual, expected, comparison)
    if SAMPLE in (actual.kind, expected.kind):
        return _shows_sample(actual, expected, comparison)
    pairs = chain(
        [(_in_periods(actual, expected), _in_periods(expected, actual))],
        periods.on_one_calendar(actual, expected),
        _shifted(actual, expected),
    )
    return any(_shows_in_place(*pair, comparison, logarithmic) for pair in pairs)


def _shifted(actual: Series, expected: Series) -> Iterator[tuple[Series, Series]]:
    """Yields both series with the student's at the expected places, if all are off by a shift that means nothing.

    A week may be dated by its first day or its last. A histogram's narrowed bars may start at their bins' edges.
    """
    if len(actual.at) != len(expected.at) or len(expected.at) < 5 or expected.names:
        return
    shifts, steps = actual.at - expected.at, np.diff(expected.at)
    is_weekly = expected.at[0] > _FIRST_DATE and (steps % 7 == 0).all() and abs(shifts[0]) == 6
    bins = steps / (expected.width or np.nan)  # An empty bin has no bar.
    is_in_bins = expected.kind == BARS and np.allclose(bins, bins.round()) and 0 < -shifts[0] <= 0.101 * expected.width
    if (is_weekly or is_in_bins) and np.allclose(shifts, shifts[0]):
        yield replace(actual, at=expected.at), expected


def _shows_in_place(actual: Series, expected: Series, comparison: Comparison, logarithmic: tuple[bool, bool]) -> bool:
    """Like `shows`, for two series whose places are already in the same unit."""
    if expected.kind == AREA:
        return areas.is_same_area(actual, expected) and (not logarithmic[1] or _has_same_logarithms(actual, expected))
    if expected.kind != LINE or expected.names:
        return _has_same_items(actual, expected, comparison)
    for theirs in (actual, actual.only(slice(None, None, -1))):
        if not _on_axis_scale(comparison).difference(_items(theirs.at, theirs), _items(expected.at, expected)):
            return True
        if len(theirs.at) == len(expected.at) > 2 and np.allclose(theirs.at, expected.at, 1e-9, 0):
            return False  # The same places with other values.
    with np.errstate(all="ignore"):
        points = (np.column_stack([series.at, series.values]) for series in (actual, expected))
        return curves.look_alike(*(np.where(logarithmic, np.log10(point), point) for point in points))


def _has_same_logarithms(actual: Series, expected: Series) -> bool:
    """Whether two areas agree on a logarithmic axis, where a difference in small values is plain to see."""
    floor = expected.values.min(initial=np.inf, where=expected.values > 0)
    return areas.is_same_area(
        *(replace(series, values=np.log10(series.values.clip(floor))) for series in (actual, expected))
    )


def _on_axis_scale(comparison: Comparison) -> Comparison:
    """Returns the comparison with its tolerance fitted to the range of the data.

    Three digits are too few for a year, and float noise is on the scale of the axis.
    """

    def holds(actual: Array, expected: Array) -> Array:
        drawn = expected[np.isfinite(expected)]
        extent, gap = (np.ptp(drawn) or abs(drawn[0])) if drawn.size else 0, abs(actual - expected)
        is_noise = gap <= np.minimum(1e-6 * extent, 1e-4 * abs(expected) + 1e-14 * extent)
        return np.asarray(is_noise | comparison.rule.accepts(actual, expected) & (gap <= max(0.02 * extent, 1e-3)))

    return replace(comparison, rule=numbers.Rule(holds) if comparison.rule.is_exact else comparison.rule)


def _items(places: Array, series: Series) -> Grid:
    """Returns a series as a table, with these places as its first column."""
    return Grid("frame", dict(enumerate([places, *series.values.T])))


def _has_same_items(actual: Series, expected: Series, comparison: Comparison) -> bool:
    """Whether both series have the same values at the same places or categories, in any order."""

    def same_with(theirs: Array, ours: Array) -> bool:
        if theirs.dtype == ours.dtype == float and _are_far_apart(theirs, ours, comparison):
            return False
        return not replace(_on_axis_scale(comparison), any_order=True).difference(
            _items(theirs, actual), _items(ours, expected)
        )

    if actual.values.shape != expected.values.shape or _are_far_apart(actual.values, expected.values, comparison):
        return False
    size = len(expected.at)
    if expected.kind == BOXES and size == 1:
        return same_with(np.zeros(1), np.zeros(1))
    if expected.kind == BOXES and not expected.names and np.array_equal(np.sort(expected.at), np.arange(1, size + 1)):
        return same_with(actual.at.argsort().argsort(), expected.at.argsort().argsort())  # Numbered by default.
    if expected.kind == SLICES and not (expected.names or expected.at.any()):
        return same_with(np.zeros(size), np.zeros(size))  # The solution has no labels to compare.
    if expected.kind == SLICES and not (actual.names or actual.at.any() or expected.names):
        return same_with(np.arange(size, dtype=float), expected.at)  # pandas numbers the slices unasked.
    if not expected.names:  # The student may have written "3 stars" for 3.
        found = [re.findall(r"\d+(?:\.\d+)?", name) for name in actual.names]
        has_numbers = bool(found) and all(len(each) == 1 for each in found)
        return same_with(actual.at, expected.at) or (
            has_numbers and same_with(np.array(found, float)[:, 0], expected.at)
        )
    if actual.names and all(actual.names) and all(expected.names):
        return same_with(object_array(actual.names), object_array(expected.names))
    if not actual.names:  # Labels may only dress up numbers, such as months. Then the numbers will do.
        return expected.kind not in (SLICES, BOXES) and expected.at.min() != 0 and same_with(actual.at, expected.at)
    # pandas labels only some of a line's categories.
    labels = dict(zip(expected.at.tolist(), expected.names, strict=True))
    pairs = ((name, labels.get(at)) for at, name in zip(actual.at.tolist(), actual.names, strict=True))
    return all(theirs == ours for theirs, ours in pairs if theirs and ours) and same_with(actual.at, expected.at)


def _are_far_apart(actual: Array, expected: Array, comparison: Comparison) -> bool:
    """Whether the numbers differ in any order, even at twice the usual tolerance. This is far quicker than pairing."""
    if not (comparison.rule.is_exact and np.isfinite(actual).all() and np.isfinite(expected).all()):
        return False
    tolerance = 0.04 * max(np.ptp(expected), abs(expected).max(), 1)
    return bool(abs(np.sort(actual, axis=0) - np.sort(expected, axis=0)).max() > tolerance)


def _in_periods(series: Series, other: Series) -> Series:
    """Moves a series' dates to the starts of the `other` series' periods, if it has periods.

    pandas draws a regular time series at the start of each period, and matplotlib at the date itself.
    """
    if other.detail != "periods" or series.detail == "periods":
        return series
    starts = np.sort(other.at)
    if (
        other.width >= 365
        and (series.at % 1 == 0).all()
        and series.at.min() > 1000
        and series.at.max() < 2500
        and np.ptp(series.at) < np.ptp(other.at) / 300
    ):  # Years as plain numbers.
        return replace(series, at=(series.at - 1970).astype(int).astype("M8[Y]").astype("M8[D]").astype(float))
    start = starts[np.searchsorted(starts, series.at + 1e-6).clip(1) - 1]
    return replace(series, at=np.where(abs(series.at - start) < other.width, start, series.at))


def _shows_cells(actual: Series, expected: Series, comparison: Comparison) -> bool:
    """Whether two images or heatmaps have the same cells. Labelled rows and columns may come in any order."""

    def same(theirs: Array) -> bool:
        ours = expected.values
        if theirs.shape != ours.shape:
            return False
        if _is_a_triangle(theirs) and np.allclose(ours, ours.T):  # The hidden half would only repeat the other.
            theirs = np.where(np.isnan(theirs), ours, theirs)
        if (np.nan_to_num(ours) % 1 == 0).all() and np.array_equal(np.nan_to_num(theirs), np.nan_to_num(ours)):
            return True  # Where nothing was counted, `crosstab` has a 0 and `pivot_table` has a gap.
        is_rounded = np.ptp(ours) > 0.5 and np.allclose(theirs, ours.round(2), 0, 1e-9)  # No colour shows that.
        return bool(is_rounded or _on_axis_scale(comparison).rule(theirs, ours, comparison.noise).all())

    pairs = (actual.names, expected.names), (actual.columns, expected.columns)
    labels = [([_named_like(name, ours) for name in theirs], ours) for theirs, ours in pairs]
    if all(ours and len(set(ours)) == len(theirs) and set(ours) == set(theirs) for theirs, ours in labels):
        rows, columns = (np.argsort(theirs)[np.argsort(np.argsort(ours))] for theirs, ours in labels)
        return actual.values.shape == (len(rows), len(columns)) and same(actual.values[np.ix_(rows, columns)])
    if actual.detail == expected.detail:
        return same(actual.values)
    # Libraries differ in where a heatmap's first row goes. A picture that is upside down is another picture.
    return same(actual.values[::-1]) or (HEATMAP in (actual.kind, expected.kind) and same(actual.values))


def _is_a_triangle(cells: Array) -> bool:
    """Whether the cells form a square, and just one of each pair of mirror images is hidden."""
    hidden = np.isnan(cells)
    return len(cells) == cells.shape[1] > 1 and bool(((hidden ^ hidden.T) | np.eye(len(cells), dtype=bool)).all())


def _named_like(name: str, expected: Sequence[str]) -> str:
    """Returns the expected label that this one has with a unit after it, as "area (m2)" has "area". Else the same."""
    bare = re.sub(r" ?[(\[].*[)\]]$", "", name)
    return bare if bare in expected and name not in expected else name


def _shows_sample(actual: Series, expected: Series, comparison: Comparison) -> bool:
    """Whether two histograms agree, when at least one holds raw values, as plotly's do, and not bars."""
    sample, bars = (actual, expected) if actual.kind == SAMPLE else (expected, actual)
    counting, _, most_bins = sample.detail.partition("/")
    if actual.kind == expected.kind:
        is_free = not (actual.width and expected.width) or (most_bins and actual.detail == expected.detail)
        is_alike = counting == expected.detail.partition("/")[0] and (is_free or actual.width == expected.width)
        return bool(is_alike) and _has_same_items(actual, expected, comparison)
    if bars.names or bars.width <= 0 or bars.values.shape[1] != 1 or len(bars.at) < 2:
        return False
    bars, values = bars.only(np.argsort(bars.at)), np.sort(sample.values[:, 0])
    # `nbins` stands for any bins from just so many to the fewer, wider ones that plotly draws.
    narrowest = np.ptp(values) / int(most_bins) if most_bins else sample.width
    if sample.width and not 0.999 * narrowest <= bars.width <= 1.001 * sample.width:
        return False
    starts = bars.at - bars.width * (0.5 + 1e-9)
    ends = starts + bars.width
    ends[-1] += 2e-9 * bars.width  # The last bin holds its right edge.
    counts = np.searchsorted(values, ends) - np.searchsorted(values, starts)
    heights = counts * scale_of(counting, len(values), bars.width)
    return bool(counts.sum() == len(values) and numbers.RIGHT(bars.values[:, 0], heights).all())


def scale_of(counting: str, size: int, width: float) -> float:
    """Returns the height that one of `size` values adds to its bin, for plotly's `histnorm` setting `counting`."""
    scales = {"percent": 100 / size, "probability": 1 / size, "density": 1 / width}
    return 1 / size / width if counting == "probability density" else scales.get(counting, 1)
