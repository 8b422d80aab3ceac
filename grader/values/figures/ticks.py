"""What a place on a matplotlib axis stands for: a number, a date or a category."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.category import StrCategoryLocator
from matplotlib.collections import PathCollection
from matplotlib.container import BarContainer
from matplotlib.ticker import FixedFormatter, FixedLocator, FuncFormatter, PercentFormatter, StrMethodFormatter

from grader.values.content import Array
from grader.values.figures.scene import Series, place_named, plain_text, series_at

_MOST_CUT = 0.1
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def tick_labels(axis: Any) -> dict[float, str]:
    """Returns an axis's tick labels by place, if somebody has set them and they say more than the places do."""
    locator, formatter = axis.get_major_locator(), axis.get_major_formatter()
    is_set = isinstance(locator, FixedLocator) and isinstance(formatter, FixedFormatter | FuncFormatter)
    if not is_set and not isinstance(locator, StrCategoryLocator):
        return {}
    places = [float(place) for place in axis.get_majorticklocs()]
    labels = {at: plain_text(text) for at, text in zip(places, formatter.format_ticks(places), strict=True) if text}
    return labels if not is_set or any(text != f"{at:g}" for at, text in labels.items()) else {}


def hides_data(axes: Any) -> bool:
    """Whether the axes' limits cut off many of the points of the largest series, or the ends of many bars.

    A smaller series, such as a reference line, often goes beyond the limits on purpose.
    """
    if axes.name != "rectilinear":
        return False
    series = [line.get_xydata() for line in axes.lines if line.get_transform() == axes.transData]
    series += [np.asarray(each.get_offsets(), float) for each in axes.collections if isinstance(each, PathCollection)]
    for bars in (each for each in axes.containers if isinstance(each, BarContainer)):
        far = np.array([0.5, 1] if bars.orientation == "vertical" else [1, 0.5])
        series.append(np.array([bar.get_xy() + far * (bar.get_width(), bar.get_height()) for bar in bars], float))
    points = max(series, key=len, default=np.empty((0, 2)))
    is_logarithmic = np.array([axes.get_xscale(), axes.get_yscale()]) == "log"
    if len(points := points[~((points <= 0) & is_logarithmic).any(axis=1)]) < 3:  # No limits could show those.
        return False
    low, high = np.sort([axes.get_xlim(), axes.get_ylim()]).T
    return bool(((points < low) | (points > high)).any(axis=1).mean() > _MOST_CUT)


def are_shifted(axes: Any) -> bool:
    """Whether the x axis has a label for each point of a line or each bar, but all of them one step to the side."""
    if axes.name != "rectilinear":
        return False
    ticks = np.array(sorted(tick_labels(axes.xaxis)))
    places = [line.get_xydata()[:, 0] for line in axes.lines]
    places += [np.array([bar.get_center()[0] for bar in each]) for each in axes.containers if hasattr(each, "patches")]
    steps = (np.sort(at) - ticks for at in places if len(at) == len(ticks) > 2)
    return any(np.allclose(abs(step), ticks[1] - ticks[0]) for step in steps)


def are_jumbled(axis: Any) -> bool:
    """Whether the tick labels are all whole numbers or all months, and stand in neither rising nor falling order."""
    labels = [text.casefold() for _, text in sorted(tick_labels(axis).items())]
    if all(text[:3] in _MONTHS for text in labels):
        steps = np.diff([_MONTHS.index(text[:3]) for text in labels])
    else:
        steps = np.diff([float(text) for text in labels] if all(map(str.isdecimal, labels)) else [])
    return bool(min((steps > 0).sum(), (steps < 0).sum()) > 1)  # A year of months may start at any of them.


def are_percentages(axis: Any) -> bool:
    """Whether the axis writes its ticks as percentages, as it does "40%" for 0.4 with a `PercentFormatter`."""
    formatter = axis.get_major_formatter()
    if not isinstance(formatter, PercentFormatter | FixedFormatter | FuncFormatter | StrMethodFormatter):
        return False
    with suppress(Exception):  # A student's formatter may fail on a tick that is never drawn.
        return "%" in str(formatter.format_ticks(axis.get_majorticklocs()))
    return False


def reading_order(axis: Any, series: Series) -> Array:
    """Returns where each item is seen, rising from left to right or from top to bottom."""
    ticks = {place_named(text): at for at, text in tick_labels(axis).items()}  # Labels such as "2024" became places.
    at = series.at if series.names else np.array([ticks.get(each, each) for each in series.at.tolist()])
    return -at if (axis.axis_name == "y") != bool(axis.get_inverted()) else at


def series_on_axis(kind: str, axis: Any, at: Array, values: Array, reach: float = 1e-9, **more: Any) -> Series:
    """Returns a series with its places read as the axis shows them: as periods, categories or numbers.

    An item within `reach` of a labelled tick is in that category.
    """
    at = np.asarray(at, float)
    formatter = axis.get_major_formatter()
    if type(formatter).__name__ == "TimeSeries_DateFormatter" and (abs(at - np.rint(at)) < 0.5).all():
        with suppress(ValueError, OverflowError):  # What matplotlib adds to pandas' axis may lie beyond any date.
            periods = pd.PeriodIndex.from_ordinals(np.rint(at).astype(np.int64), freq=formatter.freq)
            day = pd.Timedelta(days=1)
            starts, ends = ((each.start_time - pd.Timestamp(0)) / day for each in (periods, periods + 1))
            more |= {"width": float(max(ends - starts)), "detail": "periods"}
            return series_at(kind, np.array(starts), values, **more)
    if (labels := tick_labels(axis)) and len(at):
        ticks = np.array(sorted(labels))
        nearest = ticks[np.searchsorted((ticks[1:] + ticks[:-1]) / 2, at)]
        if (on_tick := abs(nearest - at) <= reach)[np.isfinite(at)].all():
            return series_at(kind, np.where(on_tick, nearest, at), values, [labels[each] for each in nearest], **more)
        if on_tick.any() and np.array_equal(at, np.arange(len(at))):  # Only some of the categories are labelled.
            return series_at(kind, at, values, [labels.get(each, "") for each in at.tolist()], **more)
    return series_at(kind, at, values, **more)
