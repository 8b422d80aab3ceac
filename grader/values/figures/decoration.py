"""Sets aside what a solution's figure has by its author's taste, so that a student's needn't have it too."""

from dataclasses import replace

import numpy as np

from grader.values.figures.drawing import Drawing
from grader.values.figures.scene import AREA, BARS, HORIZONTAL, LINE, VERTICAL, Panel, Series


def without_reference_lines(expected: Drawing) -> Drawing:
    """Returns the figure with its level, upright and diagonal lines optional, in each panel that also has data."""

    def changed(panel: Panel) -> Panel:
        if all(map(_is_reference_line, panel.drawn_series)):
            return panel
        optional = [replace(one, is_implied=True) if _is_reference_line(one) else one for one in panel.series]
        return replace(panel, series=optional)

    return replace(expected, panels=list(map(changed, expected.panels)))


def on_the_scale_of(actual: Drawing, expected: Drawing) -> Drawing:
    """Returns a histogram as counts, shares or densities, whichever the expected one shows. Other figures stay."""
    bars = [[one for one in figure.series if one.kind == BARS and not one.names] for figure in (actual, expected)]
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


def _is_reference_line(series: Series) -> bool:
    return series.kind in (HORIZONTAL, VERTICAL) or (
        series.kind == LINE and np.allclose(series.at, series.values[:, 0])
    )
