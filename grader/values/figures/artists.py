"""Reads the artists on one matplotlib axes as series."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import collections, patches
from matplotlib.category import StrCategoryLocator
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.lines import AxLine

from grader.values.content import Array
from grader.values.figures import scene
from grader.values.figures.boxes import boxes_among
from grader.values.figures.scene import Panel, Series, plain_text, series_at
from grader.values.figures.ticks import placed, tick_labels

_IN_WORDS = {
    "FillBetweenPolyCollection": "a filled area, band or violin",
    "PolyCollection": "a filled area, band, violin or hexagonal bins",
    "QuadContourSet": "contours",
    "Quiver": "arrows",
}

_STEPS = {"steps": "pre", "steps-pre": "pre", "steps-mid": "mid", "steps-post": "post"}


class AxesReader:
    """Each method takes the artists that it can read out of `left`."""

    def __init__(self, axes: Any) -> None:
        self.axes = axes
        artists = (*axes.lines, *axes.patches, *axes.collections, *axes.images, *axes.tables)
        self.left: dict[Any, None] = dict.fromkeys(each for each in artists if each.get_visible())
        self.unread: list[str] = []
        self.is_sideways = bool(tick_labels(axes.yaxis)) and not tick_labels(axes.xaxis)
        self.legend = _legend_by_colour(axes)

    def panel(self) -> Panel:
        if self.axes.name == "3d":
            return Panel([], unread=["3-D axes"])
        self.axes.get_xlim()  # Works out the limits, if that is still to do.
        bars = self.bars()
        series = [*bars, *self.boxes(), *self.slices(), *self.cells(), *self.segments(bars), *self.outlines()]
        series += self.lines_and_points()
        names = (type(each).__name__ for each in self.left if not _is_legend_handle(each))
        self.unread += [_IN_WORDS.get(name, f"a shape ({name})") for name in names]
        along, across = (axis.get_scale() != "linear" for axis in self.axis_pair(self.is_sideways))
        return Panel(series, "", (along, across), self.unread)

    def axis_pair(self, sideways: bool) -> tuple[Any, Any]:
        return (self.axes.yaxis, self.axes.xaxis) if sideways else (self.axes.xaxis, self.axes.yaxis)

    def take(self, artists: Any) -> list[Any]:
        taken = [each for each in artists if each in self.left]
        for each in taken:
            del self.left[each]
        return taken

    def take_all(self, kind: Any) -> list[Any]:
        return self.take([each for each in self.left if isinstance(each, kind)])

    def label(self, artist: Any, colour: Any) -> str:
        own = str(artist.get_label() or "_")
        return self.legend.get(to_hex(colour), "" if own.startswith("_") else plain_text(own))

    def bars(self) -> list[Series]:
        by_colour = defaultdict(list)
        for container in (each for each in self.axes.containers if isinstance(each, BarContainer)):
            self.is_sideways = container.orientation == "horizontal"
            for bar in self.take(container):
                x, y, width, height = bar.get_x(), bar.get_y(), bar.get_width(), bar.get_height()
                place = (y + height / 2, height, width, x) if self.is_sideways else (x + width / 2, width, height, y)
                by_colour[to_hex(bar.get_facecolor()), bar.get_hatch()].append((container, place))
        groups = {
            style: np.nan_to_num(np.array([each for _, each in bars], float)) for style, bars in by_colour.items()
        }
        if not groups:
            return []
        is_overlaid = _hide_each_other(list(groups.values())) and all(
            each.get_facecolor()[3] == 1 for each in self.axes.patches
        )
        _centre_on_shared_places(list(groups.values()))
        everything = np.concatenate(list(groups.values()))
        spacing = np.diff(np.unique(everything[:, 0].round(12)))
        width = max(abs(everything[:, 1]).max(), spacing.min() if len(spacing) else 0)
        has_bases = bool(everything[everything[:, 2] != 0, 3].any())
        is_floating = has_bases and (len(groups) == 1 or len(spacing) + 1 == len(everything))
        axis = self.axis_pair(self.is_sideways)[0]
        series = [
            placed(
                scene.BARS,
                axis,
                bars[:, 0],
                bars[:, 2:] if is_floating else bars[:, 2],
                reach=0.5,
                width=float(width),
                label=self.label(by_colour[style][0][0], style[0]),
            )
            for style, bars in groups.items()
        ]
        return scene.side_by_side(
            series, scene.STACKED_BARS if has_bases else scene.OVERLAID_BARS if is_overlaid else ""
        )

    def boxes(self) -> list[Series]:
        lines = [each for each in self.axes.lines if each in self.left]
        by_colour = defaultdict(list)
        for box in boxes_among(lines, [each for each in self.axes.patches if each in self.left]):
            self.take(box.parts)
            self.is_sideways = bool(box.along)
            by_colour[to_hex(box.outline.get_facecolor()) if hasattr(box.outline, "get_facecolor") else ""].append(box)
        axis = self.axis_pair(self.is_sideways)[0]
        series = [
            placed(
                scene.BOXES,
                axis,
                np.array([each.at for each in boxes]),
                np.array([each.figures for each in boxes]),
                reach=0.5,
                label=self.legend.get(colour, ""),
            )
            for colour, boxes in by_colour.items()
        ]
        return scene.side_by_side(series)

    def slices(self) -> list[Series]:
        if not (wedges := [each for each in self.take_all(patches.Wedge) if each.theta1 != each.theta2]):
            return []
        self.take_all(patches.Shadow)
        names = [scene.slice_name(self.label(each, each.get_facecolor())) for each in wedges]
        shares = np.array([abs(each.theta2 - each.theta1) / 360 for each in wedges])
        return [series_at(scene.SLICES, np.zeros(len(wedges)), shares, names if all(names) else ())]

    def cells(self) -> Iterator[Series]:
        for artist in self.take(self.axes.images) + self.take_all((collections.QuadMesh, collections.PolyQuadMesh)):
            cells: Array = np.ma.filled(np.ma.asarray(artist.get_array(), float), np.nan)
            if is_image := artist in self.axes.images:
                left, right, bottom, top = artist.get_extent()
                edges = ((top, bottom) if artist.origin == "upper" else (bottom, top)), (left, right)
                rows, columns = (np.linspace(*ends, size + 1) for ends, size in zip(edges, cells.shape, strict=False))
                cells = (
                    cells[..., :3] / (255 if artist.get_array().dtype.kind in "iu" else 1) if cells.ndim == 3 else cells
                )
            else:
                corners = np.asarray(artist.get_coordinates())
                rows, columns = corners[:, 0, 1], corners[0, :, 0]
                cells = cells.reshape(len(rows) - 1, -1) if cells.ndim == 1 else cells
            rises = bool(rows[-1] > rows[0]) != bool(self.axes.yaxis_inverted())
            yield Series(
                scene.IMAGE if is_image else scene.HEATMAP,
                np.zeros(len(cells)),
                cells.reshape(len(cells), -1),
                _cell_labels(self.axes.yaxis, rows),
                columns=_cell_labels(self.axes.xaxis, columns),
                detail="rising" if rises else "",
            )

    def segments(self, bars: list[Series]) -> Iterator[Series]:
        for container in (each for each in self.axes.containers if isinstance(each, ErrorbarContainer)):
            self.take(container.lines[1])  # The caps.
        for collection in self.take_all(collections.LineCollection):
            drawn = [self.in_data(collection, each) for each in collection.get_segments() if len(each)]
            if len(drawn) == 1 or any(len(each) != 2 for each in drawn):
                yield from (part for each in drawn for part in scene.line_series(self.path(scene.LINE, each), False))
            elif drawn:
                yield self.segment_series(np.array(drawn))
        # seaborn adds intervals to its bars unasked, and draws them from random numbers.
        along = int(self.is_sideways)
        short = {each: each.get_xydata() for each in self.axes.lines if each in self.left and bars}
        intervals = {
            line: ends[np.isfinite(ends).all(axis=1)][-2:] if len(ends) != 8 else ends[3:5]
            for line, ends in short.items()
            if line.get_transform() is self.axes.transData
            and (np.isnan(ends).any() or (len(ends) == 2 and ends[0, along] == ends[1, along]))
            and len(ends) in (2, 8)
        }
        self.take(intervals)
        if drawn := [ends for ends in intervals.values() if len(ends) == 2 and np.isfinite(ends).all()]:
            self.unread.append("seaborn's error bars")
            yield replace(self.segment_series(np.array(drawn)), is_implied=True)

    def segment_series(self, ends: Array) -> Series:
        ends = ends[..., ::-1] if self.is_sideways else ends
        values = np.column_stack([np.ptp(ends[..., 0], axis=1), np.sort(ends[..., 1], axis=1)])
        axis = self.axis_pair(self.is_sideways)[0]
        return placed(scene.SEGMENTS, axis, ends[..., 0].mean(axis=1), values, reach=0.5)

    def outlines(self) -> Iterator[Series]:
        """A histogram that is drawn as steps."""
        for artist in list(self.left):
            if isinstance(artist, collections.PolyCollection) and len(artist.get_paths()) == 1:
                corners = np.asarray(artist.get_paths()[0].vertices)
            elif isinstance(artist, patches.Polygon | patches.StepPatch):
                corners = np.asarray(artist.get_path().vertices)
            else:
                continue
            if artist.get_transform() == self.axes.transData and (bars := _steps_as_bars(corners)):
                self.take([artist])
                yield bars

    def lines_and_points(self) -> Iterator[Series]:
        dots: dict[tuple[str, object], list[tuple[Array, str]]] = defaultdict(list)
        for line in self.take(self.axes.lines):
            points, label = self.in_data(line, line.get_xydata()), self.label(line, line.get_color())
            has_markers = line.get_marker() not in (None, "", " ", "None", "none")
            if line.get_linestyle() == "None" or line.get_linewidth() == 0:
                dots[to_hex(line.get_color()), str(line.get_marker())] += [(points, label)] if has_markers else []
            elif len(points):
                own = str(line.get_label())
                series = self.path(scene.LINE, points, label=label if own.startswith("_") else plain_text(own))
                yield from scene.line_series(series, has_markers, _STEPS.get(line.get_drawstyle(), ""))
                if line.get_drawstyle() == "steps-post" and (bars := _steps_as_bars(line.get_path().vertices)):
                    yield replace(bars, is_implied=True)
        for scatter in self.take_all(collections.PathCollection):
            for colour, points in self.by_colour(scatter):
                shape = scatter.get_paths()[0].vertices.tobytes() if len(scatter.get_paths()) == 1 else b""
                dots[colour, shape].append((points, self.label(scatter, colour)))
        for parts in filter(None, dots.values()):
            yield self.path(scene.POINTS, np.concatenate([points for points, _ in parts]), label=parts[0][1])

    def by_colour(self, scatter: Any) -> Iterator[tuple[str, Array]]:
        scatter.update_scalarmappable()
        points: Array = np.ma.filled(np.ma.asarray(scatter.get_offsets(), float), np.nan)
        colours = next((each for each in (scatter.get_facecolors(), scatter.get_edgecolors()) if len(each)), None)
        if colours is None or not len(points):
            return
        distinct, groups = np.unique(np.resize(colours, (len(points), 4))[:, :3], axis=0, return_inverse=True)
        if len(np.unique(scatter.get_sizes())) > 1:
            self.unread.append("markers of several sizes")
        if len(distinct) > scene.MOST_GROUPS:
            self.unread.append("a scale of colours on points")
            yield to_hex(distinct[0]), points
        else:
            yield from ((to_hex(colour), points[groups.ravel() == index]) for index, colour in enumerate(distinct))

    def path(self, kind: str, points: Array, **more: Any) -> Series:
        at, values = points.T[::-1] if self.is_sideways else points.T
        if kind == scene.LINE and len(points) == 2 and (points[0] == points[1]).any():
            return series_at(kind, at, values, **more)  # It marks a value, and is in no category.
        axis = self.axis_pair(self.is_sideways)[0]
        is_categorical = isinstance(axis.get_major_locator(), StrCategoryLocator)  # Points there may be jittered.
        return placed(kind, axis, at, values, 0.5 if is_categorical else 1e-9, **more)

    def in_data(self, artist: Any, points: Any) -> Array:
        """`axhline` and its kin are placed by the axes, and not by the data."""
        own, transform = np.asarray(points, float), artist.get_transform()
        # `axline` goes through the data's transform, but from points that aren't its own.
        is_data = (False, False) if isinstance(artist, AxLine) else _by_axis(transform, self.axes.transData)
        if not len(own) or all(is_data):
            return own
        return np.where(is_data, own, self.axes.transData.inverted().transform(transform.transform(own)))


def _legend_by_colour(axes: Any) -> dict[str, str]:
    """Only for the colours that stand for one entry each."""
    legend = axes.get_legend() or next(iter(axes.figure.legends), None)
    entries = defaultdict(set)
    for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=False) if legend else ():
        colour: Any = (
            handle.get_facecolor() if hasattr(handle, "get_facecolor") else getattr(handle, "get_color", list)()
        )
        if len(colour):
            entries[to_hex(colour[0] if np.ndim(colour) == 2 else colour)].add(plain_text(text.get_text()))
    return {colour: min(texts) for colour, texts in entries.items() if len(texts) == 1}


def _by_axis(transform: Any, branch: Any) -> tuple[bool, bool]:
    """Whether x, and y, go through that branch."""
    x, y = (getattr(transform, name, transform) for name in ("_x", "_y"))
    return x.contains_branch(branch), y.contains_branch(branch)


def _is_legend_handle(artist: Any) -> bool:
    if isinstance(artist, patches.Rectangle):
        return bool(artist.get_width() == artist.get_height() == 0)
    return type(artist).__name__.endswith("PolyCollection") and not any(
        np.size(each.vertices) for each in artist.get_paths()
    )


def _hide_each_other(groups: list[Array]) -> bool:
    """Histograms, whose bars touch, are often drawn over each other."""
    first = groups[0]
    is_apart = len(first) > 1 and first[0, 1] < 0.99 * abs(np.diff(first[:, 0])).min()
    return is_apart and all(np.array_equal(each[:, :2], first[:, :2]) and (each[:, 2] >= 0).all() for each in groups)


def _centre_on_shared_places(groups: list[Array]) -> None:
    """Grouped bars stand a little to each side of the place that they belong to."""
    if len(groups) > 1 and len({len(each) for each in groups}) == 1 and len(groups[0]) > 1:
        places = np.array([each[:, 0] for each in groups])
        offsets = places - places.mean(axis=0)
        step = np.ptp(offsets) / (len(groups) - 1)
        gap = abs(np.diff(places[0])).min() - np.ptp(offsets)  # From one group to the next.
        is_grouped = gap > 1.01 * step or (gap > 0 and step <= 1.01 * groups[0][0, 1])
        if is_grouped and np.allclose(offsets, offsets[:, :1]):
            for each in groups:
                each[:, 0] = places.mean(axis=0)


def _steps_as_bars(corners: Any) -> Series | None:
    start, end = corners[:-1], corners[1:]
    is_level, is_upright = start[:, 1] == end[:, 1], start[:, 0] == end[:, 0]
    tops = is_level & ~is_upright & (start[:, 1] != 0)
    if not (is_level | is_upright).all() or tops.sum() < 2:
        return None
    width = abs(end[tops, 0] - start[tops, 0]).min()
    return series_at(scene.BARS, (start[tops, 0] + end[tops, 0]) / 2, start[tops, 1], width=float(width))


def _cell_labels(axis: Any, edges: Array) -> list[str]:
    labels = {round(at, 6): text for at, text in tick_labels(axis).items()}
    names = [labels.get(round(float(centre), 6), "") for centre in (edges[:-1] + edges[1:]) / 2]
    return names if all(names) else []
