"""Sets aside what a solution's figure has by its author's taste, so that a student's needn't have it too."""

from dataclasses import replace

import numpy as np

from grader.values.figures.drawing import Drawing
from grader.values.figures.scene import AREA, BARS, HORIZONTAL, LINE, POINTS, VERTICAL, Panel, Series

_FEWEST_BINS, _FEWEST_STEPS = 5, 10


def without_reference_lines(expected: Drawing) -> Drawing:
    """Returns the figure with its level, upright and diagonal lines optional, in each panel that also has data."""

    def changed(panel: Panel) -> Panel:
        if all(map(_is_reference_line, panel.drawn_series)):
            return panel
        optional = [replace(one, is_implied=True) if _is_reference_line(one) else one for one in panel.series]
        return replace(panel, series=optional)

    return replace(expected, panels=list(map(changed, expected.panels)))


def histograms_in(figure: Drawing) -> list[Series]:
    """Returns the series of bars that stand at numbers, and not at categories."""
    return [one for one in figure.series if one.kind == BARS and not one.names]


def on_the_scale_of(actual: Drawing, expected: Drawing) -> Drawing:
    """Returns a histogram as counts, shares or densities, whichever the expected one shows. Other figures stay."""
    bars = [histograms_in(actual), histograms_in(expected)]
    if len(bars[0]) != 1 or len(bars[1]) != 1:
        return actual
    totals = [float(one.values.sum()) for (one,) in bars]
    is_normalised = [np.isclose([total, total / 100, total * bars[0][0].width], 1).any() for total in totals]
    if not (any(is_normalised) and totals[0]):
        return actual
    factor = totals[1] / totals[0]
    return actual.with_series(
        lambda one: replace(one, values=one.values * factor) if one.kind in (BARS, LINE, AREA) else one
    )


def in_the_bins_of(actual: Drawing, expected: Drawing) -> Drawing:
    """Returns a histogram with the expected one's bars, if both can count the same values. Other figures stay.

    That is so if, at each edge of either, its running count lies between the other's at the edges on either side.
    """
    bars = [histograms_in(actual), histograms_in(expected)]
    if not (len(bars[0]) == len(bars[1]) == 1 and min(len(each.at) for (each,) in bars) >= _FEWEST_BINS):
        return actual
    (theirs,), (ours,) = bars
    if (
        np.isclose(theirs.values.sum(), ours.values.sum())
        and _can_count_alike(theirs, ours)
        and _can_count_alike(ours, theirs)
    ):
        return actual.with_series(lambda one: ours if one is theirs else one)
    return actual


def _can_count_alike(one: Series, other: Series) -> bool:
    counts, other_counts, slack = one.values[:, 0], other.values[:, 0], 1e-6 * one.width
    edges = (one.at + one.width / 2)[:, np.newaxis]
    surely_below, perhaps_below = (
        other.at + other.width / 2 < edges - slack,
        other.at - other.width / 2 <= edges + slack,
    )
    running = (one.at + one.width / 2 <= edges + slack) @ counts
    return bool(
        ((surely_below @ other_counts <= running + 1e-6) & (running <= perhaps_below @ other_counts + 1e-6)).all()
    )


def in_the_unit_of(actual: Drawing, expected: Drawing) -> Drawing:
    """Returns the figure with its heights as fractions or as percentages, whichever the expected one shows."""
    tops = [max((abs(one.values).max() for one in figure.series), default=0) for figure in (actual, expected)]
    factor = 0.01 if tops[1] <= 1 < tops[0] <= 100 else 100 if tops[0] <= 1 < tops[1] <= 100 else 1
    return scaled(actual, factor)


def scaled(figure: Drawing, factor: float) -> Drawing:
    """Returns the figure with its heights multiplied by the factor."""
    return figure.with_series(lambda one: one if one.kind == VERTICAL else replace(one, values=one.values * factor))


def with_the_steps_of(actual: Drawing, expected: Drawing) -> Drawing:
    """Returns the figure with the expected line for each empirical distribution function that shows the same sample.

    Such a function is drawn as steps, as a line or as points, and with or without level ends.
    """
    ours = [one for one in expected.series if one.kind in (LINE, POINTS) and _sample_in(one)]

    def changed(one: Series) -> Series:
        sample = _sample_in(one) if ours and one.kind in (LINE, POINTS) else None
        same = (each for each in ours if sample and _sample_in(each) == sample)
        return next((replace(each, label=one.label, is_implied=one.is_implied) for each in same), one)

    return actual.with_series(changed) if ours else actual


def _sample_in(series: Series) -> dict[float, float]:
    """Returns the height at each place where an empirical distribution function rises. Empty for any other series."""
    heights = series.values[:, 0].round(9)
    is_rising = (np.diff(series.at) >= 0).all() and (np.diff(heights) >= 0).all()
    if not is_rising or heights[-1] != 1 or heights[0] < 0 or len(np.unique(heights)) < _FEWEST_STEPS:
        return {}
    rises = np.diff(heights, prepend=0) > 0
    return dict(zip(series.at[rises].round(9).tolist(), heights[rises].tolist(), strict=True))


def worded_like(actual: Drawing, expected: Drawing) -> Drawing:
    """Returns the figure with the expected names for its bars or slices, where only case or a plural differs."""
    names = {name.casefold().removesuffix("s"): name for series in expected.series for name in series.names}
    return actual.with_series(
        lambda one: replace(one, names=[names.get(name.casefold().removesuffix("s"), name) for name in one.names])
    )


def transposed(actual: Drawing) -> Drawing:
    """Returns a scatter plot with its two axes exchanged."""
    return actual.with_series(
        lambda one: replace(one, at=one.values[:, 0], values=one.at[:, np.newaxis]) if one.kind == POINTS else one
    )


def _is_reference_line(series: Series) -> bool:
    return series.kind in (HORIZONTAL, VERTICAL) or (
        series.kind == LINE and np.allclose(series.at, series.values[:, 0])
    )
