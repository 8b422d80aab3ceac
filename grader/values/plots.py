"""What a matplotlib figure shows, as data."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np


def axes_of(thing: Any) -> list[Any] | None:
    """The axes of a figure, of an axes, or of what `plot` and `subplots` return. None for anything else."""
    if "matplotlib.figure" not in sys.modules:
        return None
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure

    if isinstance(thing, list | tuple) and thing:
        thing = thing[0]
    if isinstance(thing, Figure):
        return thing.axes
    return [thing.axes] if isinstance(thing, Artist) and thing.axes else None


def plotted_points(axes: Any) -> Iterator[list[list[float]]]:
    series = [line.get_xydata() for line in axes.lines]
    series += [dots.get_offsets() for dots in axes.collections]
    for bars in axes.containers:
        if getattr(bars, "orientation", None) in ("vertical", "horizontal"):
            along = int(bars.orientation == "horizontal")
            series.append([(bar.get_center()[along], size) for bar, size in zip(bars, bars.datavalues, strict=True)])
    for points in series:
        yield sorted(np.asarray(points, dtype=float).tolist())


def is_labelled(axes: list[Any]) -> bool:
    return any(each.get_xlabel().strip() or each.figure.get_supxlabel() for each in axes) and any(
        each.get_ylabel().strip() or each.figure.get_supylabel() for each in axes
    )
