"""The adapter for plotly's figures. Their traces hold raw data, so what a browser would work out is worked out here."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from grader.common.plain_values import Typed
from grader.common.run_protocol import Captions
from grader.values.adapters.adapter import Capturer, ConvertPart
from grader.values.content import Array, Content
from grader.values.figures import areas, drawing, other_parts, plotly_details, scene
from grader.values.figures.bar_order import rankings_of
from grader.values.figures.matching import scale_of
from grader.values.figures.plotly_details import decoded
from grader.values.figures.scene import Panel, Series, WithOrder, plain_text, series_at

LIBRARY, IS_DATA = "plotly.basedatatypes", False
_STEPS = {"vh": "pre", "hvh": "mid", "hv": "post"}


def capture(obj: Any, capturer: Capturer) -> Any:
    from plotly.basedatatypes import BaseFigure

    with_order = isinstance(obj, WithOrder)
    obj = obj.figure if with_order else obj
    if not isinstance(obj, BaseFigure):
        return NotImplemented
    layout, by_axis = obj.layout, defaultdict(list)
    for trace in (each for each in obj.data if each.visible not in (False, "legendonly")):
        by_axis[trace.xaxis or "x" if "xaxis" in trace else str(getattr(trace, "domain", ""))].append(trace)
    panels = [_TraceReader(traces, layout).panel() for traces in by_axis.values()]
    panels.append(plotly_details.panel_beside_traces(obj, len(panels)))
    titled = {name[0] for name in layout.to_plotly_json() if name[1:5] == "axis" and layout[name].title.text}
    return drawing.as_plain_value(LIBRARY, panels, titled == {"x", "y"}, capturer, with_order)


def captions_of(figure: Any) -> Captions:
    """Returns the figure's captions. A text anywhere on it may serve as its title, or name its series."""
    layout, traces = figure.layout, figure.data
    is_coloured = len(traces) > 1 or any(trace.type == "pie" or getattr(trace, "showlegend", 0) for trace in traces)
    return Captions(
        x_label=(layout.xaxis.title.text or "")[:200],
        y_label=(layout.yaxis.title.text or "")[:200],
        has_title=bool(layout.title.text or layout.annotations),
        has_legend=bool((is_coloured if layout.showlegend is None else layout.showlegend) or layout.annotations),
        is_sideways=any(
            getattr(trace, "orientation", "") == "h" or (trace.type == "histogram" and trace.x is None)
            for trace in traces
        ),
        has_percent_ticks=any("%" in (axis.tickformat or "") for axis in (layout.xaxis, layout.yaxis)),
    )


class _TraceReader:
    """Reads the traces that share an x axis as one `Panel`. Each kind of trace has a method that yields its series."""

    def __init__(self, traces: list[Any], layout: Any) -> None:
        self.traces = traces
        self.layout = layout
        self.names = [getattr(traces[0], f"{letter}axis", None) or letter for letter in "xy"]
        self.is_sideways = any(
            getattr(trace, "orientation", None) == "h"
            or (trace.type == "histogram" and trace.x is None)
            or (trace.type == "box" and trace.y is None)
            for trace in traces
            if trace.type in ("bar", "box", "histogram") or _is_text(getattr(trace, "y", None))
        )
        self.categories: dict[str, int] = {}
        self.parts = other_parts.UnreadParts()
        self.previous: Series | None = None  # The line that the next trace may be filled down to.
        self.stacks: dict[str, dict[float, float]] = defaultdict(dict)  # Each stack's height so far, by place.
        self.sizes: list[Array] = []  # Rows of a place, a value and a marker's size.

    def panel(self) -> Panel:
        """Returns all that the traces and the shapes on their axis show."""
        readers = {"scatter": self.scatter, "scattergl": self.scatter, "bar": self.bars, "box": self.boxes}
        readers |= {"histogram": self.histogram, "pie": self.pie, "heatmap": self.cells, "image": self.cells}
        by_kind = defaultdict(list)
        for trace in self.traces:
            if trace.type not in readers:
                self.add_unread(other_parts.VIOLINS if trace.type == "violin" else f"a {trace.type} trace", trace)
            for series in readers[trace.type](trace) if trace.type in readers else ():
                by_kind[series.kind].append(replace(series, label=plain_text(trace.name or "")))
        by_kind[scene.BARS] = scene.side_by_side(
            by_kind[scene.BARS], scene.STACKED_BARS if self.layout.barmode in ("stack", "relative") else ""
        )
        by_kind[scene.BOXES] = scene.side_by_side(by_kind[scene.BOXES])
        drawn = [*(series for group in by_kind.values() for series in group), *self.shapes()]
        x, y = (self.axis(name).get("type") == "log" for name in self.names)
        if self.sizes:
            rows = np.concatenate(self.sizes)
            self.parts.add_scale(other_parts.SIZES, rows[:, :2], rows[:, 2])
        with self.parts.or_unknown(other_parts.TEXT):
            plotly_details.add_texts(self.parts, self.traces, self.layout, self.names[0], drawn)
        order = plotly_details.reading_order(self.axis(self.names[self.is_sideways]), self.categories, drawn)
        upward = self.is_sideways != ("reversed" in str(self.axis(self.names[self.is_sideways]).get("autorange")))
        rankings = rankings_of(drawn, lambda series: -order(series) if upward else order(series), self.is_sideways)
        logarithmic = (y, x) if self.is_sideways else (x, y)
        return Panel(drawn, "", logarithmic, list(self.parts.found), self.parts.digests(), rankings)

    def add_unread(self, name: str, part: Any) -> None:
        self.parts.add(name, plotly_details.data_of(part))

    def axis(self, name: str) -> dict[str, Any]:
        """Returns the layout's settings for an axis such as "x2"."""
        return dict(self.layout.to_plotly_json().get(f"{name[0]}axis{name[1:]}", {}))

    def data(self, trace: Any) -> tuple[Any, Any]:
        """Returns a trace's places and then its values, which are y and x if the panel is sideways."""
        x, y = decoded(trace.x), decoded(trace.y)
        return (y, x) if self.is_sideways else (x, y)

    def series(self, kind: str, places: Any, values: Any, **more: Any) -> Series:
        """Returns a series with its places as numbers: dates become days, and categories are numbered as they
        appear.
        """
        places = np.arange(len(values)) if places is None else np.asarray(places)
        if places.dtype.kind in "iuf":
            return series_at(kind, places.astype(float), values, **more)
        if places.dtype.kind == "M":
            return series_at(kind, (places - np.datetime64(0, "D")) / np.timedelta64(1, "D"), values, **more)
        names = [plain_text(place) for place in places]
        at = [self.categories.setdefault(name, len(self.categories)) for name in names]
        return series_at(kind, np.array(at, float), values, names, **more)

    def scatter(self, trace: Any) -> Iterator[Series]:
        places, values = self.data(trace)
        if values is None or _is_text(values):
            self.add_unread("points without numbers on either axis", trace)
            return
        line = self.series(scene.LINE, places, np.array(values, float))
        mode = trace.mode or ("lines+markers" if len(line.at) < 20 else "lines")
        yield from self.error_bars(trace)
        filled = list(self.filled(trace, line))
        yield from filled
        if "markers" in mode:
            with self.parts.or_unknown(other_parts.COLOURS):
                self.sizes += plotly_details.add_marker_styles(self.parts, trace, line, np.array(values, float))
        if "lines" in mode:
            line = replace(line, is_implied=bool(filled) or trace.line.width == 0)  # It is only an area's edge.
            yield from scene.line_series(line, "markers" in mode, _STEPS.get(trace.line.shape, ""))
        elif "markers" in mode:
            colours = decoded(trace.marker.color)
            colours = np.array(colours if np.ndim(colours) else [0] * len(line.at))
            if len(distinct := np.unique(colours)) > scene.MOST_GROUPS or len(colours) != len(line.at):
                yield replace(line, kind=scene.POINTS)
            else:
                yield from (replace(line.only(colours == each), kind=scene.POINTS) for each in distinct)

    def filled(self, trace: Any, line: Series) -> Iterator[Series]:
        """Yields the area that the trace fills, if any, and that area's upper edge."""
        stack = getattr(trace, "stackgroup", None)
        fill, below = trace.fill or ("tonexty" if stack else "none"), self.previous
        if stack:
            heights = self.stacks[stack]
            below = replace(line, values=np.array([heights.get(each, 0.0) for each in line.at.tolist()])[:, None])
            line = replace(line, values=line.values + below.values)
            heights.update(zip(line.at.tolist(), line.values[:, 0].tolist(), strict=True))
        self.previous = line
        if fill == "none":
            return
        below = below if below and fill == "tonexty" else replace(line, values=0 * line.values)
        sides = [line] if fill == "toself" else [line, below.only(slice(None, None, -1))]
        is_plain = fill in ("toself", "tozeroy", "tonexty") and trace.line.shape in (None, "linear")
        area = areas.area_within([np.concatenate([np.column_stack([series.at, series.values]) for series in sides])])
        if area and is_plain and not (self.is_sideways or getattr(trace, "groupnorm", None)):
            yield from (area, areas.upper_edge(area))
        else:
            self.add_unread("a filled shape", trace)

    def error_bars(self, trace: Any) -> Iterator[Series]:
        errors, across = (trace.error_x, trace.error_y) if self.is_sideways else (trace.error_y, trace.error_x)
        if across.array is not None or across.value is not None or errors.value is not None:
            self.add_unread("error bars", trace)
        if errors.array is not None:
            places, values = self.data(trace)
            above = np.array(errors.array, float)
            below = above if errors.arrayminus is None else np.array(errors.arrayminus, float)
            yield self.series(scene.SEGMENTS, places, np.column_stack([0 * above, values - below, values + above]))

    def bars(self, trace: Any) -> Iterator[Series]:
        places, values = self.data(trace)
        if values is None:
            return
        lengths = np.array(values, float)
        with self.parts.or_unknown(other_parts.BAR_COLOURS):
            plotly_details.add_bar_colours(self.parts, trace, lengths)
        if trace.base is not None and np.any(trace.base):
            yield self.series(scene.BARS, places, np.column_stack([lengths, np.resize(trace.base, len(lengths))]))
        else:  # Bars at one place are piled up.
            yield _by_place(self.series(scene.BARS, places, lengths), np.sum)
        yield from self.error_bars(trace)

    def histogram(self, trace: Any) -> Iterator[Series]:
        """Yields a histogram as bars if its bins are known, and otherwise as its raw values."""
        places, weights = self.data(trace)
        counting, how = trace.histnorm or "", trace.histfunc or "count"
        items = self.series(scene.BARS, places, np.ones(len(places)) if how == "count" else np.array(weights, float))
        bins = trace.ybins if self.is_sideways else trace.xbins
        if trace.cumulative.enabled or not (_is_text(places) or how == "count"):
            self.add_unread("a cumulative or weighted histogram", trace)
        elif _is_text(places) or (bins.size and bins.start is not None):
            width = 1 if _is_text(places) else bins.size
            if not _is_text(places):
                items = replace(items, at=bins.start + (np.floor((items.at - bins.start) / width) + 0.5) * width)
            bars = _by_place(items, {"avg": np.mean, "min": np.min, "max": np.max}.get(how, np.sum))
            yield replace(bars, values=bars.values * scale_of(counting, len(items.at), width), width=float(width))
        else:
            width = float(bins.size) if bins.size and np.asarray(places).dtype.kind in "iuf" else 0
            if not bins.size and (most_bins := trace.nbinsy if self.is_sideways else trace.nbinsx):
                width, counting = self.bin_width(trace, most_bins), f"{counting}/{most_bins}"
            yield series_at(scene.SAMPLE, np.zeros(len(items.at)), items.at, width=width, detail=counting)

    def bin_width(self, trace: Any, most_bins: int) -> float:
        """Returns the next round width above that of `most_bins` bins, over all the traces that share them."""
        group = trace.figure.select_traces({"bingroup": trace.bingroup}) if trace.bingroup else self.traces
        samples = [self.data(each)[0] for each in group if each.type == "histogram"]
        places = [self.series(scene.BARS, sample, np.ones(len(sample))).at for sample in samples if sample is not None]
        if not (exact := np.ptp(np.concatenate(places)) / most_bins):
            return 0
        unit = 10 ** np.floor(np.log10(exact))
        return float(unit * (2 if exact < 2 * unit else 5 if exact < 5 * unit else 10))

    def boxes(self, trace: Any) -> Iterator[Series]:
        places, values = self.data(trace)
        if values is None:
            self.add_unread("boxes without their data", trace)
            return
        alone = [trace.name if trace.name else len(self.categories) + 1] * len(values)
        items = self.series(scene.BOXES, np.array(alone, str) if places is None else places, np.array(values, float))
        yield _by_place(items, _box_statistics)

    def pie(self, trace: Any) -> Iterator[Series]:
        sizes = np.ones(len(trace.labels)) if trace.values is None else np.array(decoded(trace.values), float)
        slices = _by_place(self.series(scene.SLICES, trace.labels, sizes), np.sum)
        slices = slices.only(slices.values[:, 0] > 0)
        at = np.zeros(len(slices.at)) if slices.names or trace.labels is None else slices.at
        yield replace(slices, at=at, values=slices.values / slices.values.sum())

    def cells(self, trace: Any) -> Iterator[Series]:
        """Yields a heatmap or an image, with an item for each row of cells."""
        cells = decoded(trace.z)
        if cells is None and str(getattr(trace, "source", "")).startswith("data:image/"):
            from PIL import Image

            cells = np.array(Image.open(io.BytesIO(base64.b64decode(trace.source.partition(",")[2]))).convert("RGB"))
        if np.ndim(cells) < 2:
            self.add_unread("an image without its values", trace)
            return
        cells = np.array(cells, float)
        if trace.type == "image":
            yield Series(scene.IMAGE, np.zeros(len(cells)), cells[..., :3].reshape(len(cells), -1) / 255)
            return
        rows, columns = ([] if each is None else list(map(plain_text, each)) for each in (trace.y, trace.x))
        rises = self.axis(self.names[1]).get("autorange") != "reversed"
        rows = rows if len(rows) == len(cells) else []
        yield Series(
            scene.HEATMAP, np.zeros(len(cells)), cells, rows, columns=columns, detail="rising" if rises else ""
        )

    def shapes(self) -> Iterator[Series]:
        """Yields the layout's straight lines and shaded stretches on this panel.

        Other shapes are recorded as unread.
        """
        for shape in self.layout.shapes:
            if (shape.xref or "x").removesuffix(" domain") not in (self.names[0], "paper"):
                continue
            if shape.type == "line" and not _is_text([shape.y0]) and not _is_text([shape.x0]):
                places, values = [shape.x0, shape.x1], [shape.y0, shape.y1]
                places, values = (values, places) if self.is_sideways else (places, values)
                yield from scene.line_series(self.series(scene.LINE, places, np.array(values, float)), False)
            elif span := self.span(shape):
                yield span
            else:
                self.add_unread(f"a shape ({shape.type})", shape)

    def span(self, shape: Any) -> Series | None:
        """Returns the stretch that `add_vrect` shades. None for any other shape."""
        if shape.type != "rect" or not str(shape.yref).endswith("domain") or str(shape.xref).endswith("domain"):
            return None
        ends = self.series(scene.AREA, [shape.x0, shape.x1], np.zeros(2)).at
        area = areas.area_within([np.column_stack([np.repeat(ends, 2), [0, 1, 1, 0]])]) if len(ends) == 2 else None
        return area and replace(area, detail=areas.SPAN)


def _is_text(items: Any) -> bool:
    return (
        items is not None
        and not isinstance(items, dict)
        and len(items) > 0
        and isinstance(items[0], str | bool | np.bool_)
    )


def _by_place(items: Series, summary: Any) -> Series:
    """Returns a series with one item for each place, whose values are the `summary` of the items there."""
    places, first, groups = np.unique(items.at, return_index=True, return_inverse=True)
    if not len(places):
        return items
    parts = np.split(items.values[np.argsort(groups, kind="stable"), 0], np.cumsum(np.bincount(groups))[:-1])
    return replace(items.only(first), values=np.array(list(map(summary, parts))).reshape(len(places), -1))


def _box_statistics(values: Array) -> list[float]:
    """Returns the whiskers' ends, quartiles and median by matplotlib's rules, so that boxes agree."""
    low, median, high = np.percentile(values, [25, 50, 75])
    inside = values[(values >= low - 1.5 * (high - low)) & (values <= high + 1.5 * (high - low))]
    return [min(inside.min(), low), low, median, high, max(inside.max(), high)]


def read(value: Typed, convert_part: ConvertPart) -> Content:
    return drawing.read(value, convert_part)


def restore(value: Typed, convert_part: ConvertPart) -> Any:
    raise ValueError("a figure can't be made again")
