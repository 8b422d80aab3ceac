"""What a plotly figure shows besides its series: styles that carry data, text, and the order of its categories."""

import base64
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from grader.values.content import Array
from grader.values.figures import other_parts
from grader.values.figures.other_parts import UnreadParts
from grader.values.figures.scene import Panel, Series, place_named, plain_text

_STYLES = {"name", "uid", "showlegend", "legendgroup", "hovertemplate", "opacity", "fillcolor", "colorscale"}


def decoded(items: Any) -> Any:
    """Returns a trace's array, which a figure that has been copied or loaded holds in base 64."""
    if not isinstance(items, dict):
        return items
    shape = [int(each) for each in str(items.get("shape", -1)).split(",")]
    return np.frombuffer(base64.b64decode(items["bdata"]), items["dtype"]).reshape(shape)


def data_of(part: Any) -> dict[str, Any]:
    """Returns the properties of a trace, shape or frame, without those that are surely only its style."""

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        if not isinstance(value, dict) or "bdata" in value:
            return decoded(value)
        kept = {name: each for name, each in value.items() if not (name == "color" and isinstance(each, str))}
        return {name: plain(each) for name, each in kept.items() if name not in _STYLES}

    return dict(plain(part.to_plotly_json()))


def panel_beside_traces(figure: Any, panels: int) -> Panel:
    """Returns what belongs to no trace: an animation's frames, pictures, and text that is placed on the page."""
    parts = UnreadParts()
    for name, found in (("an animation", figure.frames), ("a shape (image)", figure.layout.images)):
        for each in found:
            parts.add(name, data_of(each))
    for shape in () if panels else figure.layout.shapes:
        parts.add(f"a shape ({shape.type})", data_of(shape))
    notes = [annotation for annotation in figure.layout.annotations if annotation.xref == "paper" or not panels]
    # The titles of subplots are annotations too.
    notes = [note for note in notes if panels < 2 or not (note.xanchor and note.yanchor and note.showarrow is False)]
    parts.add_texts([(note.text or "", None, False) for note in notes], ())
    return Panel([], unread=list(parts.found), digests=parts.digests())


def add_texts(parts: UnreadParts, traces: Sequence[Any], layout: Any, axis: str, series: Sequence[Series]) -> None:
    """Records the annotations on one x axis, and the texts on its traces' items."""
    texts = []
    for note in (
        annotation for annotation in layout.annotations if (annotation.xref or "x").removesuffix(" domain") == axis
    ):
        place = None if "domain" in f"{note.xref}{note.yref}" else (note.x, note.y)
        has_arrow = place is not None and note.showarrow is not False
        if has_arrow and not note.text:
            parts.add(other_parts.ARROWS, place, (note.ax, note.ay))
        texts.append((note.text or "", place, has_arrow))
    for trace in (each for each in traces if each.type == "bar" or "text" in str(getattr(each, "mode", ""))):
        words, x, y = (decoded(getattr(trace, name, None)) for name in ("text", "x", "y"))
        if np.ndim(words) and np.ndim(x) and np.ndim(y):
            texts += [(word, tuple(place), True) for word, *place in zip(words, x, y, strict=False)]
    parts.add_texts(texts, series)


def add_marker_styles(parts: UnreadParts, trace: Any, points: Series, values: Array) -> list[Array]:
    """Adds the colours and shapes that show data. Returns the points with their sizes, which all traces share."""
    is_drawn = np.isfinite(values)
    places = np.column_stack([points.at, points.values])
    styles = {name: decoded(trace.marker[name]) for name in ("color", "opacity", "symbol", "size")}
    styles = {name: np.asarray(style) for name, style in styles.items() if np.ndim(style)}
    if any(len(style) != len(values) for style in styles.values()) or (styles and is_drawn.sum() != len(places)):
        parts.add(other_parts.COLOURS, data_of(trace))
        return []
    styles = {name: style[is_drawn] for name, style in styles.items()}
    if "color" in styles and other_parts.is_scale(colours := styles["color"]):
        if colours.dtype.kind in "iuf":
            parts.add_scale(other_parts.COLOURS, places, colours)
        else:
            parts.add(other_parts.COLOURS, places, colours)
    if "opacity" in styles:
        parts.add_scale(other_parts.COLOURS, places, styles["opacity"])
    if len(set(symbols := list(styles.get("symbol", ())))) > 1:
        parts.add_groups(other_parts.MARKERS, places, symbols)
    return [np.column_stack([places, styles["size"]])] if "size" in styles else []


def add_bar_colours(parts: UnreadParts, trace: Any, lengths: Array) -> None:
    """Records the colours of a trace's bars, if they show amounts or groups."""
    if np.ndim(colours := decoded(trace.marker.color)) and len(colours := np.asarray(colours)) == len(lengths):
        if colours.dtype.kind in "iuf" and not np.array_equal(colours, lengths):
            parts.add_scale(other_parts.BAR_COLOURS, np.column_stack([0 * lengths, lengths]), colours)
        elif colours.dtype.kind not in "iuf" and 1 < len(set(colours)) < len(colours):
            parts.add_groups(other_parts.BAR_COLOURS, lengths[:, None], list(colours))


def reading_order(
    axis: Mapping[str, Any], categories: Mapping[str, int], series: Sequence[Series]
) -> Callable[[Series], Array]:
    """Returns a function that says where on the axis the browser will put each item of a series."""
    keys: dict[str, Any] = {name: name if (at := place_named(name)) is None else at for name in categories}
    names = list(keys)
    how, _, direction = axis.get("categoryorder", "array").partition(" ")
    if how == "array":
        first = [name for name in map(plain_text, decoded(axis.get("categoryarray", ()))) if name in keys]
        names = list(dict.fromkeys([*first, *names]))
    elif how == "category":
        names.sort(reverse=direction == "descending")
    elif how != "trace":  # By the total, the median or the like of each category's values.
        totals = Counter[Any]()
        for each in series:
            middle = each.values[:, each.values.shape[1] // 2]
            totals.update(dict(zip(each.names or each.at.tolist(), middle.tolist(), strict=True)))
        names.sort(key=lambda name: totals[name] + totals[keys[name]], reverse=direction == "descending")
    ranks = {key: rank for rank, name in enumerate(names) for key in (name, keys[name])}
    return lambda each: np.array([ranks.get(key, at) for key, at in zip(each.names or each.at, each.at, strict=True)])
