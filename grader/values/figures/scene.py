"""The data that a figure is read into: panels (sets of axes), and the series that are drawn on each."""

import datetime
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from grader.values.content import Array

LINE, POINTS, BARS, STACKED_BARS = "a line", "points", "bars", "stacked bars"
BOXES, SLICES, SEGMENTS, IMAGE, HEATMAP = "boxes", "a pie", "error bars or segments", "an image", "a heatmap"
VERTICAL, HORIZONTAL = "a vertical line", "a horizontal line"
AREA = "a filled area"
OVERLAID_BARS = "bars that hide each other"
SAMPLE = "a histogram"  # Its raw values, where the library leaves the bins to the browser.
ANY_CHART = "any"  # As an expected kind: the data, however they are drawn.
CHARTS = {LINE, POINTS, BARS, STACKED_BARS, OVERLAID_BARS, SLICES}
MOST_GROUPS = 12  # More colours than this are a scale, and not groups.


@dataclass(frozen=True, eq=False)
class Series:
    """One line, set of points, group of bars or the like. Its `kind` is also its name in messages."""

    kind: str
    at: Array  # Each item's place along the x axis or, for bars and boxes, along their own. Dates are in days.
    values: Array  # A row for each item.
    names: Sequence[str] = ()  # Each item's category, where the axis has such. Empty text where its label isn't shown.
    label: str = ""  # In the legend.
    width: float = 0  # Of a bar, of a sample's bins if it is known, or of the period that a date stands for.
    # This is only a second way to read what is drawn. It can match a series, but is never required.
    is_implied: bool = False
    columns: Sequence[str] = ()  # The categories across a heatmap.
    # For a histogram, how it counts and then any "/nbins". For an image, "rising" if its first row is at the bottom.
    # For dates, "periods" if each stands for a period.
    detail: str = ""

    def __post_init__(self) -> None:
        size = len(self.at)
        if self.at.ndim != 1 or self.values.ndim != 2 or len(self.values) != size or len(self.names) not in (0, size):
            raise ValueError("its parts differ in length")

    def only(self, chosen: Any) -> "Series":
        """Returns the series with only the items that a mask, slice or array of positions picks."""
        names = np.array(self.names, object)[chosen].tolist() if self.names else ()
        return replace(self, at=self.at[chosen], values=self.values[chosen], names=names)


class BarOrder(NamedTuple):
    """One way in which a panel's bars are sorted by length."""

    is_rising: bool  # From left to right, or from top to bottom.
    share: float  # Of all the bars' length, which tells the series that they are sorted by. It is 1 for their total.
    is_sideways: bool


@dataclass(frozen=True, eq=False)
class Panel:
    """One set of axes, with everything that is drawn on it."""

    series: Sequence[Series]
    title: str = ""
    logarithmic: tuple[bool, bool] = (False, False)  # Along the places, and along the values.
    unread: Sequence[str] = field(default_factory=list)  # What is drawn, but can't be compared.
    digests: Sequence[tuple[str, str]] = ()  # Of the data in those parts, by name.
    rankings: Sequence[BarOrder] = ()

    @property
    def drawn_series(self) -> list[Series]:
        """The series that are really drawn, without the implied ones. A solution's are all required."""
        return [series for series in self.series if not series.is_implied]


def plain_text(text: object) -> str:
    """Returns a label in lower case with single spaces, so that labels compare equal whatever their style."""
    return " ".join(str(text).replace("−", "-").casefold().split())


def series_at(kind: str, at: Array, values: Array, names: Sequence[str] = (), **more: Any) -> Series:
    """Returns a series without its missing items. Categories that are all numbers or dates become places."""
    values = np.asarray(values, float).reshape(len(at), -1 if len(at) else 1)
    if names and None not in (places := [place_named(name) for name in names]):
        at, names = np.array(places), ()
    drawn = np.isfinite(at) & np.isfinite(values).all(axis=1)
    return Series(kind, np.asarray(at, float), values, names, **more).only(drawn)


def place_named(name: str) -> float | None:
    """Returns the number, or the date in days, that a label spells. None for any other label."""
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d([ t]\d\d:\d\d.*)?", name):
            moment = datetime.datetime.fromisoformat(name.upper())
            return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp() / 86400
        return float(name) if re.search(r"\d", name) else None
    return None


def line_series(line: Series, has_markers: bool, steps: str = "") -> list[Series]:
    """Returns the series that a drawn line stands for, followed by those that it implies, such as its markers.

    A level or upright line marks one value, wherever it starts and ends.
    """
    if len(line.at) < 2:
        return [replace(line, kind=POINTS)] if has_markers else []
    implied = [replace(line, kind=POINTS, is_implied=True)] if has_markers else []
    for kind, across in ((VERTICAL, line.at), (HORIZONTAL, line.values[:, 0])):
        if np.ptp(across) <= 1e-12 * abs(across[0]):
            rule = Series(kind, np.zeros(1), across[:1, None], label=line.label, is_implied=line.is_implied)
            return [rule, replace(line, is_implied=True), *implied]
    if steps and not line.names:
        return [as_steps(line, steps), replace(line, is_implied=True), *implied]
    return [line, *implied]


def as_steps(line: Series, where: str) -> Series:
    """Returns a line with the corners that a step plot adds. An upright start is dropped, since ECDFs differ in it."""
    at, heights = np.repeat(line.at, 2), np.repeat(line.values[:, 0], 2)
    if where == "mid":
        at = np.concatenate([at[:1], np.repeat((line.at[1:] + line.at[:-1]) / 2, 2), at[-1:]])
    else:
        at, heights = (at[1:], heights[:-1]) if where == "post" else (at[:-1], heights[1:])
    start = max(int(np.argmax(at != at[0])) - 1, 0)
    return replace(line, at=at[start:], values=heights[start:, None])


def slice_name(label: str) -> str:
    """Returns the label of a pie's slice without any count or share in brackets."""
    return re.sub(r" ?\((n ?= ?)?[\d.,]+ ?%?\)$", "", label)


def joined(groups: Sequence[Series]) -> Series:
    """Returns several series as one."""
    names = [name for series in groups for name in series.names] if all(series.names for series in groups) else []
    at, values = np.concatenate([series.at for series in groups]), np.concatenate([series.values for series in groups])
    return replace(groups[0], at=at, values=values, names=names, label=groups[0].label if len(groups) == 1 else "")


def side_by_side(groups: Sequence[Series], kind: str = "") -> list[Series]:
    """Returns groups of bars or boxes as one series, unless two of them share a place.

    Only then do their colours tell series apart. Each group then stays a series, of `kind` if that is given.
    """
    groups = [series.only(series.values.any(axis=1)) if series.kind == BARS else series for series in groups]
    if not (groups := [series for series in groups if len(series.at)]):
        return []
    whole = joined(groups)
    if len(set(whole.names or whole.at.tolist())) == len(whole.at):
        return [whole]
    return [replace(series, kind=kind) for series in groups] if kind and len(groups) > 1 else groups


class WithOrder:
    """Wraps a figure, to ask `capture` to record the order in which a reader sees its bars."""

    def __init__(self, figure: object) -> None:
        self.figure = figure
