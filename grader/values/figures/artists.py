"""Reads the artists on one matplotlib axes (its lines, patches, collections and images) as a `Panel` of series."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib import collections, patches
from matplotlib.category import StrCategoryLocator
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.lines import AxLine

from grader.values.content import Array
from grader.values.figures import areas, filled_artists, other_artists, other_parts, scene
from grader.values.figures.bar_layout import centre_on_shared_places, hide_each_other, steps_as_bars
from grader.values.figures.bar_order import rankings_of
from grader.values.figures.boxes import boxes_among
from grader.values.figures.scene import Panel, Series, plain_text, series_at
from grader.values.figures.ticks import reading_order, series_on_axis, tick_labels

_STEPS = {"steps": "pre", "steps-pre": "pre", "steps-mid": "mid", "steps-post": "post"}


class AxesReader:
    """Reads one axes. Each method removes the artists that it can read from `unread`, and returns their series."""

    def __init__(self, axes: Any) -> None:
        self.axes = axes
        artists = (*axes.lines, *axes.patches, *axes.collections, *axes.images, *axes.tables, *axes.artists)
        self.unread: dict[Any, None] = dict.fromkeys(artist for artist in artists if artist.get_visible())
        self.intervals: list[str] = []  # The names of those that seaborn has drawn.
        self.parts = other_parts.UnreadParts()
        self.has_colour_bar = any(hasattr(ax, "_colorbar") for ax in axes.figure.axes)
        self.is_sideways = bool(tick_labels(axes.yaxis)) and not tick_labels(axes.xaxis)
        self.legend = _legend_by_colour(axes)

    def panel(self) -> Panel:
        """Returns all that the axes show. Artists that aren't read as series are kept as digests."""
        if self.axes.name == "3d":
            for artist in (*self.unread, *self.axes.texts):
                other_artists.add_artist(self.parts, artist, "3-D axes")
            return Panel([], unread=list(self.parts.found), digests=self.parts.digests())
        self.axes.get_xlim()  # Works out the limits, if that is still to do.
        bars = self.bars()
        series = [*bars, *self.boxes(), *self.slices(), *self.cells(), *self.segments(bars), *self.step_histograms()]
        series += [*self.lines_and_points(), *self.areas()]
        self.add_unread_parts(series)
        along, across = (axis.get_scale() != "linear" for axis in self.axis_pair(self.is_sideways))
        rankings = rankings_of(series, partial(reading_order, self.axis_pair(self.is_sideways)[0]), self.is_sideways)
        return Panel(series, "", (along, across), [*self.intervals, *self.parts.found], self.parts.digests(), rankings)

    def add_unread_parts(self, series: list[Series]) -> None:
        """Records the artists that no method took, and any text, unusual projection or inset."""
        for artist in (key for key in self.unread if not _is_legend_handle(key)):
            other_artists.add_artist(
                self.parts, artist, other_parts.VIOLINS if filled_artists.is_violin(artist) else ""
            )
        with self.parts.or_unknown(other_parts.TEXT):
            other_artists.add_texts(self.parts, self.axes, series)
        if self.axes.name != "rectilinear" and series:
            self.parts.add(f"{self.axes.name} axes", self.axes.name)
        for inset in (ax for ax in self.axes.child_axes if ax.has_data() and not hasattr(ax, "_colorbar")):
            panel = AxesReader(inset).panel()
            data = [[(each.kind, each.at, each.values, each.names) for each in panel.series], panel.digests]
            self.parts.add("an inset", *(data if all(digest for _, digest in panel.digests) else ()))

    def axis_pair(self, sideways: bool) -> tuple[Any, Any]:
        """Returns the axis of the places, and then the axis of the values."""
        return (self.axes.yaxis, self.axes.xaxis) if sideways else (self.axes.xaxis, self.axes.yaxis)

    def take(self, artists: Any) -> list[Any]:
        """Removes these artists from `unread`, and returns those that were still there."""
        taken = [artist for artist in artists if artist in self.unread]
        for read in taken:
            del self.unread[read]
        return taken

    def take_all(self, kind: Any) -> list[Any]:
        return self.take([key for key in self.unread if isinstance(key, kind)])

    def label(self, artist: Any, colour: Any) -> str:
        """Returns an artist's name: the legend's entry for its colour, or else its own label."""
        own = str(artist.get_label() or "_")
        return self.legend.get(to_hex(colour), "" if own.startswith("_") else plain_text(own))

    def bars(self) -> list[Series]:
        """Returns the bars, with a series for each colour where colours stand for groups."""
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
        is_overlaid = hide_each_other(list(groups.values())) and all(
            patch.get_facecolor()[3] == 1 for patch in self.axes.patches
        )
        centre_on_shared_places(list(groups.values()))
        everything = np.concatenate(list(groups.values()))
        spacing = np.diff(np.unique(everything[:, 0].round(12)))
        width = max(abs(everything[:, 1]).max(), spacing.min() if len(spacing) else 0)
        has_bases = bool(everything[everything[:, 2] != 0, 3].any())
        is_floating = has_bases and (len(groups) == 1 or len(spacing) + 1 == len(everything))
        axis = self.axis_pair(self.is_sideways)[0]
        series = [
            series_on_axis(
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
        series = scene.side_by_side(
            series, scene.STACKED_BARS if has_bases else scene.OVERLAID_BARS if is_overlaid else ""
        )
        if len(series) == 1 < len(groups):
            colours = [colour for (colour, _), bars in groups.items() for _ in bars]
            other_artists.add_bar_colours(self.parts, colours, everything[:, [0, 2]], self.has_colour_bar)
        return series

    def boxes(self) -> list[Series]:
        """Returns the box plots, with a series for each colour where colours stand for groups."""
        lines = [line for line in self.axes.lines if line in self.unread]
        by_colour = defaultdict(list)
        for box in boxes_among(lines, [patch for patch in self.axes.patches if patch in self.unread]):
            self.take(box.parts)
            self.is_sideways = bool(box.along)
            by_colour[to_hex(box.outline.get_facecolor()) if hasattr(box.outline, "get_facecolor") else ""].append(box)
        axis = self.axis_pair(self.is_sideways)[0]
        series = [
            series_on_axis(
                scene.BOXES,
                axis,
                np.array([box.at for box in boxes]),
                np.array([box.figures for box in boxes]),
                reach=0.5,
                label=self.legend.get(colour, ""),
            )
            for colour, boxes in by_colour.items()
        ]
        if len(series) > 1 and all(each.label and len(each.at) == 1 and not any(each.names) for each in series):
            series = [series_at(scene.BOXES, each.at, each.values, [each.label]) for each in series]  # By the legend.
        return scene.side_by_side(series)

    def slices(self) -> list[Series]:
        """Returns a pie as one series, whose values are the shares of its slices."""
        if not (wedges := [each for each in self.take_all(patches.Wedge) if each.theta1 != each.theta2]):
            return []
        self.take_all(patches.Shadow)
        names = [scene.slice_name(self.label(wedge, wedge.get_facecolor())) for wedge in wedges]
        shares = np.array([abs(wedge.theta2 - wedge.theta1) / 360 for wedge in wedges])
        return [series_at(scene.SLICES, np.zeros(len(wedges)), shares, names if all(names) else ())]

    def cells(self) -> Iterator[Series]:
        """Yields each image or heatmap as a series, with an item for each row of cells."""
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
            if any(abs(each[1] - each[0]) != 1 or each.min() not in (0, -0.5) for each in (rows, columns)):
                self.parts.add(other_parts.COORDINATES, np.sort(rows), np.sort(columns))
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
        """Yields error bars and other short segments. Those that seaborn adds unasked are only implied."""
        containers = [container for container in self.axes.containers if isinstance(container, ErrorbarContainer)]
        for container in containers:
            self.take(container.lines[1])  # The caps.
        on_seaborn_line = any(map(filled_artists.is_seaborn_line, self.axes.lines))
        estimated = [each for container in containers for each in container.lines[2] if on_seaborn_line]
        # A loop over the bars draws each error bar by itself, and together those are one series.
        sole = [each for container in containers for each in container.lines[2] if len(each.get_segments()) == 1]
        if len(sole) > 1:
            self.take(sole)
            yield self.segment_series(np.array([self.in_data(each, each.get_segments()[0]) for each in sole]))
        for collection in self.take_all(collections.LineCollection):
            drawn = [self.in_data(collection, segment) for segment in collection.get_segments() if len(segment)]
            if collection.get_array() is not None:
                self.parts.add("a scale of colours on lines", drawn, collection.get_array())
            if len(drawn) == 1 or any(len(each) != 2 for each in drawn) or _are_reference_lines(drawn):
                yield from (part for each in drawn for part in scene.line_series(self.path(scene.LINE, each), False))
            elif drawn:
                self.intervals += [other_parts.SEABORN_BARS] if collection in estimated else []
                yield replace(self.segment_series(np.array(drawn)), is_implied=collection in estimated)
        # seaborn adds intervals to its bars and its point plots unasked, and draws them from random numbers.
        has_estimates = bars or filled_artists.is_point_plot(self.axes, self.axis_pair(self.is_sideways)[0])
        along = int(self.is_sideways)
        short = {line: line.get_xydata() for line in self.axes.lines if line in self.unread and has_estimates}
        intervals = {
            line: ends[np.isfinite(ends).all(axis=1)][-2:] if len(ends) != 8 else ends[3:5]
            for line, ends in short.items()
            if line.get_transform() is self.axes.transData
            and (np.isnan(ends).any() or (len(ends) == 2 and ends[0, along] == ends[1, along]))
            and not (bars and _marks_a_value(line, along, self.axes))
            and len(ends) in (2, 8)
        }
        self.take(intervals)
        if drawn := [ends for ends in intervals.values() if len(ends) == 2 and np.isfinite(ends).all()]:
            self.intervals.append(other_parts.SEABORN_BARS)
            yield replace(self.segment_series(np.array(drawn)), is_implied=True)
            for ends in () if bars else drawn:  # Each is an upright line too.
                yield from scene.line_series(self.path(scene.LINE, ends, is_implied=True), False)

    def segment_series(self, ends: Array) -> Series:
        """Returns segments as one series. Each has its middle as its place, and its width and ends as values."""
        ends = ends[..., ::-1] if self.is_sideways else ends
        values = np.column_stack([np.ptp(ends[..., 0], axis=1), np.sort(ends[..., 1], axis=1)])
        axis = self.axis_pair(self.is_sideways)[0]
        return series_on_axis(scene.SEGMENTS, axis, ends[..., 0].mean(axis=1), values, reach=0.5)

    def step_histograms(self) -> Iterator[Series]:
        """Yields each histogram that is drawn as an outline of steps, as bars."""
        for artist in list(self.unread):
            if isinstance(artist, collections.PolyCollection) and len(artist.get_paths()) == 1:
                corners = np.asarray(artist.get_paths()[0].vertices)
            elif isinstance(artist, patches.Polygon | patches.StepPatch):
                corners = np.asarray(artist.get_path().vertices)
            else:
                continue
            if artist.get_transform() == self.axes.transData and (bars := steps_as_bars(corners)):
                self.take([artist])
                yield bars

    def areas(self) -> Iterator[Series]:
        """Yields each filled area, and the line that its upper edge implies."""
        for artist in list(self.unread):
            if area := filled_artists.area_of(artist, self.axes):
                self.take([artist])
                is_band = filled_artists.is_seaborn_band(artist, area, self.axes.lines)
                self.intervals += [other_parts.SEABORN_BAND] if is_band else []
                label = self.label(artist, np.resize([*np.ravel(artist.get_facecolor()), 0], 4))
                drawn = series_on_axis(
                    scene.AREA, self.axes.xaxis, area.at, area.values, label=label, is_implied=is_band
                )
                yield replace(drawn, detail=area.detail)
                yield from () if is_band or area.detail else [areas.upper_edge(drawn)]

    def lines_and_points(self) -> Iterator[Series]:
        """Yields each line, and then a series of points for each colour and shape of marker."""
        dots: dict[tuple[str, object], list[tuple[Array, str]]] = defaultdict(list)
        own_labels = {plain_text(line.get_label()) for line in self.axes.lines}
        for line in self.take(self.axes.lines):
            points, label = self.in_data(line, line.get_xydata()), self.label(line, line.get_color())
            has_markers = line.get_marker() not in (None, "", " ", "None", "none")
            if line.get_linestyle() == "None" or line.get_linewidth() == 0:
                dots[to_hex(line.get_color()), str(line.get_marker())] += [(points, label)] if has_markers else []
            elif len(points):
                own = str(line.get_label())
                # Lines may share a colour, so a line's own label comes first, unless the legend gives it another's.
                is_renamed = own.startswith("_") or (label in own_labels and plain_text(own) in self.legend.values())
                series = self.path(scene.LINE, points, label=label if is_renamed else plain_text(own))
                yield from scene.line_series(series, has_markers, _STEPS.get(line.get_drawstyle(), ""))
                if line.get_drawstyle() == "steps-post" and (bars := steps_as_bars(line.get_path().vertices)):
                    yield replace(bars, is_implied=True)
        for scatter in (scatters := self.take_all(collections.PathCollection)):
            for colour, points in self.by_colour(scatter):
                shape = scatter.get_paths()[0].vertices.tobytes() if len(scatter.get_paths()) == 1 else b""
                dots[colour, shape].append((points, self.label(scatter, colour)))
        with self.parts.or_unknown(other_parts.COLOURS):
            other_artists.add_marker_styles(self.parts, scatters, self.has_colour_bar)
        for parts in filter(None, dots.values()):
            yield self.path(scene.POINTS, np.concatenate([points for points, _ in parts]), label=parts[0][1])

    def by_colour(self, scatter: Any) -> Iterator[tuple[str, Array]]:
        """Yields a scatter plot's points by colour. With too many colours to be groups, they all stay together."""
        scatter.update_scalarmappable()
        points: Array = np.ma.filled(np.ma.asarray(scatter.get_offsets(), float), np.nan)
        colours = next((each for each in (scatter.get_facecolors(), scatter.get_edgecolors()) if len(each)), None)
        if colours is None or not len(points):
            return
        distinct, groups = np.unique(np.resize(colours, (len(points), 4))[:, :3], axis=0, return_inverse=True)
        if len(distinct) > scene.MOST_GROUPS:
            yield to_hex(distinct[0]), points
        else:
            yield from ((to_hex(colour), points[groups.ravel() == index]) for index, colour in enumerate(distinct))

    def path(self, kind: str, points: Array, **more: Any) -> Series:
        """Returns rows of x and y as a series, with the names of their categories if the axis has any."""
        at, values = points.T[::-1] if self.is_sideways else points.T
        if kind == scene.LINE and len(points) == 2 and (points[0] == points[1]).any():
            return series_at(kind, at, values, **more)  # It marks a value, and is in no category.
        axis = self.axis_pair(self.is_sideways)[0]
        is_categorical = isinstance(axis.get_major_locator(), StrCategoryLocator)  # Points there may be jittered.
        return series_on_axis(kind, axis, at, values, 0.5 if is_categorical else 1e-9, **more)

    def in_data(self, artist: Any, points: Any) -> Array:
        """Returns an artist's points in the data's coordinates.

        Those of `axhline` and the like are relative to the axes.
        """
        own, transform = np.asarray(points, float), artist.get_transform()
        # `axline` goes through the data's transform, but from points that aren't its own.
        is_data = (False, False) if isinstance(artist, AxLine) else _by_axis(transform, self.axes.transData)
        if not len(own) or all(is_data):
            return own
        return np.where(is_data, own, self.axes.transData.inverted().transform(transform.transform(own)))


def _marks_a_value(line: Any, along: int, axes: Any) -> bool:
    """Whether an upright line among bars marks a value. An error bar is plain, and stands in the middle of a bar."""
    places = line.get_xydata()[:, along]
    ends = (bar.get_bbox().get_points()[:, along] for bar in axes.patches if isinstance(bar, patches.Rectangle))
    is_on_a_bar = any(abs(places[0] - each.mean()) <= 1e-6 * np.ptp(each) for each in ends)
    is_plain = line.get_linestyle() == "-" and str(line.get_label()).startswith("_")
    return bool(np.isfinite(places).all()) and not (is_on_a_bar and is_plain)


def _are_reference_lines(segments: Sequence[Array]) -> bool:
    """Whether these are a few level or upright lines of one extent, as `hlines([-2, 0, 2], left, right)` draws."""
    ends = np.array(segments)
    return 0 < len(ends) <= 6 and any(
        not np.ptp(ends[:, :, across], axis=1).any() and not np.ptp(ends[:, :, 1 - across], axis=0).any()
        for across in (0, 1)
    )


def _legend_by_colour(axes: Any) -> dict[str, str]:
    """Returns the legend's entry for each colour that stands for just one entry."""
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
    """Whether the transform passes x through `branch`, and whether it passes y through it."""
    x, y = (getattr(transform, name, transform) for name in ("_x", "_y"))
    return x.contains_branch(branch), y.contains_branch(branch)


def _is_legend_handle(artist: Any) -> bool:
    """Whether it is an empty shape, such as seaborn draws only to have an entry in the legend."""
    if isinstance(artist, patches.Rectangle):
        return bool(artist.get_width() == artist.get_height() == 0)
    return type(artist).__name__.endswith("PolyCollection") and not any(
        np.size(path.vertices) for path in artist.get_paths()
    )


def _cell_labels(axis: Any, edges: Array) -> list[str]:
    """Returns the tick label at the centre of each of a heatmap's rows or columns, or nothing if one has none."""
    labels = {round(at, 6): text for at, text in tick_labels(axis).items()}
    names = [labels.get(round(float(centre), 6), "") for centre in (edges[:-1] + edges[1:]) / 2]
    return names if all(names) else []
