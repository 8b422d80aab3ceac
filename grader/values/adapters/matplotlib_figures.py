"""matplotlib's figures and axes, and so those of pandas and seaborn."""

import sys
from collections import defaultdict
from typing import Any

import numpy as np

from grader.common.plain_values import Typed
from grader.values.adapters.adapter import Capturer, Inner
from grader.values.content import Content
from grader.values.figures import drawing
from grader.values.figures.scene import Panel, WithOrder, plain_text

LIBRARY, IS_DATA = "matplotlib.figure", False


def capture(thing: Any, capturer: Capturer) -> Any:
    with_order = isinstance(thing, WithOrder)
    thing = thing.figure if with_order else thing
    if (axes := axes_of(thing)) is None:
        return NotImplemented
    from grader.values.figures.artists import AxesReader
    from grader.values.figures.other_artists import panel_beside_axes

    twins = defaultdict(list)
    for each in axes:
        if each.get_visible() and not hasattr(each, "_colorbar"):
            twins[each.figure, tuple(each.get_position(original=True).bounds)].append(each)
    panels = [_panel([AxesReader(each).panel() for each in overlaid], overlaid[0]) for overlaid in twins.values()]
    # What is drawn beside the axes belongs to an answer only if that covers the whole figure.
    panels += [panel_beside_axes(each) for each in {one.figure: 0 for one in axes} if set(each.axes) <= set(axes)]
    shown = [each for overlaid in twins.values() for each in overlaid]
    has_x = any(each.get_xlabel().strip() or each.figure.get_supxlabel() for each in shown)
    has_y = any(each.get_ylabel().strip() or each.figure.get_supylabel() for each in shown)
    return drawing.captured(LIBRARY, panels, has_x and has_y, capturer, with_order)


def axes_of(thing: Any) -> list[Any] | None:
    """The axes of a figure, of a seaborn grid, or of what a plotting function returns. None for anything else."""
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure, SubFigure

    if isinstance(thing, Figure | SubFigure):
        return list(thing.get_axes())
    if isinstance(thing, Artist):
        own: Any = thing.axes
        return [each for each in own.figure.axes if _overlaps(each, own)] or [own] if own else None
    if str(type(thing).__module__).startswith(("seaborn.", "sklearn.")):
        figure = thing.plot()._figure if type(thing).__name__ == "Plot" else None
        found = (getattr(thing, name, None) for name in ("figure", "figure_", "_figure"))
        return next((list(each.get_axes()) for each in (figure, *found) if isinstance(each, Figure | SubFigure)), None)
    if isinstance(thing, np.ndarray) and thing.dtype == object:
        thing = list(thing.flat[:100])
    elif "pandas" in sys.modules and isinstance(thing, sys.modules["pandas"].Series) and thing.dtype == object:
        thing = list(thing.iloc[:100])
    # `plot` gives a list of lines, `subplots` the figure first, and `hist` the bars last.
    if isinstance(thing, list | tuple) and thing:
        if all(isinstance(each, Artist) for each in thing):
            return list(dict.fromkeys(each for artist in thing for each in axes_of(artist) or ())) or None
        for end in (thing[0], thing[-1]):
            if isinstance(end, Artist) or (isinstance(end, list | tuple) and end and isinstance(end[0], Artist)):
                return axes_of(end)
    return None


def _overlaps(one: Any, other: Any) -> bool:
    return one is other or bool(one.get_position(original=True).bounds == other.get_position(original=True).bounds)


def _panel(overlaid: list[Panel], first: Any) -> Panel:
    return Panel(
        [each for panel in overlaid for each in panel.series],
        plain_text(first.get_title().rpartition("=")[2]),  # seaborn writes "city = Oslo".
        (any(each.logarithmic[0] for each in overlaid), any(each.logarithmic[1] for each in overlaid)),
        [each for panel in overlaid for each in panel.unread],
        [each for panel in overlaid for each in panel.digests],
        [each for panel in overlaid for each in panel.rankings],
    )


def read(value: Typed, inner: Inner) -> Content:
    return drawing.read(value, inner)


def restore(value: Typed, inner: Inner) -> Any:
    raise ValueError("a figure can't be made again")
