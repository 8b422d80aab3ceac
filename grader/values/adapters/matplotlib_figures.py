"""The adapter for matplotlib's figures and axes, and so for the plots of pandas and seaborn."""

import sys
from collections import defaultdict
from typing import Any

import numpy as np

from grader.common.plain_values import Typed
from grader.common.run_protocol import Captions
from grader.values.adapters.adapter import Capturer, ConvertPart
from grader.values.content import Content
from grader.values.figures import drawing
from grader.values.figures.scene import MOST_GROUPS, Panel, WithOrder, plain_text

LIBRARY, IS_DATA = "matplotlib.figure", False


def capture(obj: Any, capturer: Capturer) -> Any:
    """Captures what a figure shows, with a panel for each set of axes. Twin axes share a panel."""
    with_order = isinstance(obj, WithOrder)
    obj = obj.figure if with_order else obj
    if (axes := axes_of(obj)) is None:
        return NotImplemented
    from grader.values.figures.artists import AxesReader
    from grader.values.figures.other_artists import panel_beside_axes

    twins = defaultdict(list)
    for ax in axes:
        if ax.get_visible() and not hasattr(ax, "_colorbar"):
            twins[ax.figure, tuple(ax.get_position(original=True).bounds)].append(ax)
    panels = [
        _merged_panel([AxesReader(each).panel() for each in overlaid], overlaid[0]) for overlaid in twins.values()
    ]
    # What is drawn beside the axes belongs to an answer only if that covers the whole figure.
    panels += [panel_beside_axes(each) for each in {one.figure: 0 for one in axes} if set(each.axes) <= set(axes)]
    is_labelled = all(_axis_labels([each for overlaid in twins.values() for each in overlaid]))
    return drawing.as_plain_value(LIBRARY, panels, is_labelled, capturer, with_order)


def _axis_labels(axes: list[Any]) -> tuple[str, str]:
    """Returns the x labels and the y labels of these axes and of their figure."""
    return (
        " ".join(each.get_xlabel() + each.figure.get_supxlabel() for each in axes).strip()[:200],
        " ".join(each.get_ylabel() + each.figure.get_supylabel() for each in axes).strip()[:200],
    )


def captions_of(axes: list[Any]) -> Captions:
    """Returns the captions that any of these axes has, or that their figure has for all of them."""
    from grader.values.figures.ticks import are_jumbled, are_percentages, are_shifted, hides_data

    titles = (each.get_title(side) for each in axes for side in ("left", "center", "right"))
    bars = (container for each in axes for container in each.containers)
    x_label, y_label = _axis_labels(axes)
    return Captions(
        x_label=x_label,
        y_label=y_label,
        has_title=any(map(str.strip, titles)) or any(each.figure.get_suptitle() for each in axes),
        has_legend=any(_has_a_legend(each) or each.texts for each in axes),
        is_sideways=any(getattr(container, "orientation", "") == "horizontal" for container in bars),
        hides_data=any(map(hides_data, axes)),
        has_shifted_ticks=any(map(are_shifted, axes)),
        has_jumbled_ticks=any(are_jumbled(axis) for each in axes for axis in (each.xaxis, each.yaxis)),
        has_short_legend=any(map(_has_a_short_legend, axes)),
        has_percent_ticks=any(are_percentages(axis) for each in axes for axis in (each.xaxis, each.yaxis)),
    )


def axes_of(obj: Any) -> list[Any] | None:
    """Returns the axes of a figure, a seaborn grid or the result of a plotting call. None for anything else."""
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure, SubFigure

    if isinstance(obj, Figure | SubFigure):
        return list(obj.get_axes())
    if isinstance(obj, Artist):
        own: Any = obj.axes
        return [ax for ax in own.figure.axes if _overlaps(ax, own)] or [own] if own else None
    if str(type(obj).__module__).startswith(("seaborn.", "sklearn.")):
        figure = obj.plot()._figure if type(obj).__name__ == "Plot" else None
        found = (getattr(obj, name, None) for name in ("figure", "figure_", "_figure"))
        return next((list(each.get_axes()) for each in (figure, *found) if isinstance(each, Figure | SubFigure)), None)
    if isinstance(obj, np.ndarray) and obj.dtype == object:
        obj = list(obj.flat[:100])
    elif "pandas" in sys.modules and isinstance(obj, sys.modules["pandas"].Series) and obj.dtype == object:
        obj = list(obj.iloc[:100])
    # `plot` gives a list of lines, `subplots` the figure first, and `hist` the bars last.
    if isinstance(obj, list | tuple) and obj:
        if all(isinstance(each, Artist) for each in obj):
            return list(dict.fromkeys(each for artist in obj for each in axes_of(artist) or ())) or None
        for end in (obj[0], obj[-1]):
            if isinstance(end, Artist) or (isinstance(end, list | tuple) and end and isinstance(end[0], Artist)):
                return axes_of(end)
    return None


def _overlaps(one: Any, other: Any) -> bool:
    return one is other or bool(one.get_position(original=True).bounds == other.get_position(original=True).bounds)


def _merged_panel(overlaid: list[Panel], first: Any) -> Panel:
    """Returns one panel for axes that lie on top of each other. Its title is that of the `first` axes."""
    return Panel(
        [series for panel in overlaid for series in panel.series],
        plain_text(first.get_title().rpartition("=")[2]),  # seaborn writes "city = Oslo".
        (any(panel.logarithmic[0] for panel in overlaid), any(panel.logarithmic[1] for panel in overlaid)),
        [item for panel in overlaid for item in panel.unread],
        [digest for panel in overlaid for digest in panel.digests],
        [ranking for panel in overlaid for ranking in panel.rankings],
    )


def read(value: Typed, convert_part: ConvertPart) -> Content:
    return drawing.read(value, convert_part)


def restore(value: Typed, convert_part: ConvertPart) -> Any:
    raise ValueError("a figure can't be made again")


def _has_a_legend(axes: Any) -> bool:
    """Whether it has a legend with entries. `legend()` draws an empty one if no line has a label."""
    return any(legend and legend.get_texts() for legend in (axes.get_legend(), *axes.figure.legends))


def _has_a_short_legend(axes: Any) -> bool:
    """Whether its one set of points has several colours and one legend entry, as `legend(names)` leaves it."""
    if not (legend := axes.get_legend()) or not len(legend.get_texts()) == len(axes.collections) == 1 or axes.lines:
        return False
    (points,) = axes.collections
    colours = points.get_facecolor() if points.get_array() is None else points.get_array()
    return 1 < len(np.unique(colours, axis=0)) <= MOST_GROUPS
