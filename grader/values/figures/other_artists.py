"""Finds the data of matplotlib artists that aren't read as series. An artist of an unknown class stays unknown."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib import collections, patches
from matplotlib.legend import Legend
from matplotlib.offsetbox import AnchoredText
from matplotlib.text import Annotation

from grader.values.content import Array
from grader.values.figures import other_parts
from grader.values.figures.other_parts import UnreadParts
from grader.values.figures.scene import Panel, Series

_FILLED = "a filled shape or hexagonal bins"
_NAMES = {
    **dict.fromkeys(("FillBetweenPolyCollection", "PolyCollection"), _FILLED),
    **dict.fromkeys(("QuadContourSet", "TriContourSet"), "contours"),
    **dict.fromkeys(("Quiver", "Barbs", "FancyArrow", "FancyArrowPatch", "Arrow"), other_parts.ARROWS),
    "Table": other_parts.TABLE,
}
# These keep their data in attributes. Their paths depend on the view, and change when the figure is drawn.
_ATTRIBUTES = {
    "Quiver": ("X", "Y", "U", "V"),
    "Barbs": ("x", "y", "u", "v"),
    "FancyArrowPatch": ("_posA_posB",),
    "Line3D": ("_verts3d",),
    "Path3DCollection": ("_offsets3d",),
    "Line3DCollection": ("_segments3d",),
    "Poly3DCollection": ("_faces", "_vec"),  # One or the other, by version.
    "QuadContourSet3D": ("_3dverts_codes",),
    "Text3D": ("_x", "_y", "_z", "_text"),
}
_BY_PATHS = {"QuadContourSet", "TriContourSet", "PolyCollection", "FillBetweenPolyCollection", "PatchCollection"}


def add_artist(parts: UnreadParts, artist: Any, name: str = "") -> None:
    """Records an artist among the unread parts, with a digest of its data if its class is known."""
    kind = type(artist).__name__
    if isinstance(artist, Legend):
        return
    if isinstance(artist, AnchoredText):
        parts.add_texts([(artist.txt.get_text(), None, False)], ())
        return
    name = name or _NAMES.get(kind) or f"a shape ({kind})"
    is_known = type(artist).__module__.startswith(("matplotlib.", "mpl_toolkits."))
    with parts.or_unknown(name):
        parts.add(name, *(_data_of(artist) if is_known else ()), colour=_colour_of(artist))


def panel_beside_axes(figure: Any) -> Panel:
    """Returns what is drawn on the figure itself, apart from its titles."""
    parts = UnreadParts()
    titles = [getattr(figure, name, None) for name in ("_suptitle", "_supxlabel", "_supylabel")]
    parts.add_texts([(text.get_text(), None, False) for text in figure.texts if text not in titles], ())
    for artist in (*figure.lines, *figure.patches, *figure.images, *figure.artists):
        add_artist(parts, artist)
    return Panel([], unread=list(parts.found), digests=parts.digests())


def _data_of(artist: Any) -> list[Any]:
    """Returns the data that an artist draws, without its style. Empty if its class isn't known."""
    kind = type(artist).__name__
    amounts = artist.get_array() if isinstance(artist, collections.Collection) else None
    if kind in _ATTRIBUTES:
        data = [each for name in _ATTRIBUTES[kind] if (each := getattr(artist, name, None)) is not None]
        if kind == "Path3DCollection":
            data = [[np.ma.asarray(each, float) for each in data[0]], _if_varied(artist._sizes3d)]
        # Faces in 3-D are shaded and sorted for the view, so only the colours of points and flat shapes can count.
        colours = _if_varied(artist._facecolors) if kind in ("Path3DCollection", "Quiver") and amounts is None else None
        return [kind, *data, amounts, colours] if data else []
    if kind in _BY_PATHS:
        colours = _if_varied(artist.get_facecolor()) if amounts is None else None
        return [[path.vertices for path in artist.get_paths()], np.asarray(artist.get_offsets()), amounts, colours]
    if kind == "Table":
        return [sorted((place, cell.get_text().get_text()) for place, cell in artist.get_celld().items())]
    if isinstance(artist, patches.Patch) and not isinstance(artist, patches.FancyArrowPatch) and "3D" not in kind:
        return [artist.get_patch_transform().transform(artist.get_path().vertices)]
    return []


def _floats(masked: Any) -> Array:
    return np.asarray(np.ma.filled(np.ma.asarray(masked, float), np.nan))


def _if_varied(styles: Any) -> Any:
    """Returns the sizes or colours if they differ from each other, and so may show data. Otherwise None."""
    return np.asarray(styles) if len(np.unique(styles, axis=0)) > 1 else None


def _colour_of(artist: Any) -> Any:
    """Returns the one colour of a patch or of points in 3-D, or None for any other artist."""
    if isinstance(artist, patches.Patch):
        return artist.get_facecolor()
    return (
        artist._facecolors[:1] if type(artist).__name__ == "Path3DCollection" and artist.get_array() is None else None
    )


def add_marker_styles(parts: UnreadParts, scatters: Sequence[Any], has_colour_bar: bool) -> None:
    """Adds the sizes, colours and shapes of markers, where they show data."""
    scatters = [scatter for scatter in scatters if len(scatter.get_offsets()) and len(scatter.get_sizes())]
    points = {scatter: _floats(scatter.get_offsets()) for scatter in scatters}
    sizes = {scatter: np.resize(scatter.get_sizes(), len(points[scatter])) for scatter in scatters}
    sized = [scatter for scatter in scatters if np.ptp(sizes[scatter])]
    # One call for each point or group may give it its size. A mere highlight makes only a second size.
    if sized := sized or (scatters if len({size[0] for size in sizes.values()}) > 2 else []):
        parts.add_scale(other_parts.SIZES, *(np.concatenate([each[one] for one in sized]) for each in (points, sizes)))
    for scatter, places in points.items():
        colours = scatter.get_facecolors() if len(scatter.get_facecolors()) else scatter.get_edgecolors()
        amounts = scatter.get_array()
        shown = colours if amounts is None else _floats(amounts).ravel()
        is_keyed = has_colour_bar and amounts is not None
        fades = len(colours) > 1 and len(set(colours[:, 3]) - {0}) > 1
        if len(shown) == len(places) and (is_keyed or other_parts.is_scale(shown)):
            parts.add_scale(other_parts.COLOURS, places, shown)
        if fades and len(colours) == len(places):
            parts.add_scale(other_parts.COLOURS, places, colours[:, 3])
        shapes = [path.vertices.tobytes() for path in scatter.get_paths()]
        if len(shapes) == len(places) and len(set(shapes)) > 1:
            looks = [each.tobytes() for each in np.resize(colours, (len(places), 4))]
            if len(set(zip(shapes, looks, strict=True))) > len(set(looks)):  # They say more than the colours do.
                parts.add_groups(other_parts.MARKERS, places, shapes)


def add_bar_colours(parts: UnreadParts, colours: Sequence[str], bars: Array, has_colour_bar: bool) -> None:
    """Adds the colours of bars, given as rows of a place and a length, unless each has its own or they take turns."""
    in_order = [colours[each] for each in np.argsort(bars[:, 0])]
    count = len(set(colours))
    if has_colour_bar and count > 1:
        parts.add(other_parts.BAR_COLOURS, in_order)
    elif in_order[count:] != in_order[:-count]:
        parts.add_groups(other_parts.BAR_COLOURS, bars[:, 1:], colours)


def add_texts(parts: UnreadParts, axes: Any, series: Sequence[Series]) -> None:
    """Records the texts and arrows on the axes, each with the place among the data that it belongs to."""
    slices = {patch.get_label() for patch in axes.patches if isinstance(patch, patches.Wedge)}
    texts = [text for text in axes.texts if text.get_visible() and text.get_text() not in slices - {""}]
    items = [line.get_xydata() for line in axes.lines] + [collection.get_offsets() for collection in axes.collections]
    drawn = {tuple(point) for item in items for point in np.asarray(item).tolist()} if texts else set()
    found = []
    for text in texts:
        place = _place_of(text, axes)
        has_arrow = isinstance(text, Annotation) and text.arrow_patch is not None
        if has_arrow and not text.get_text().strip():
            parts.add(other_parts.ARROWS, text.xy, text.xyann)
        found.append((text.get_text(), place, place is not None and (has_arrow or place in drawn)))
    parts.add_texts(found, series)


def _place_of(text: Any, axes: Any) -> tuple[float, float] | None:
    """Returns where a text stands among the data, or what it points at. None if it is placed on the page."""
    is_annotation = isinstance(text, Annotation)
    if text.xycoords == "data" if is_annotation else text.get_transform() is axes.transData:
        x, y = text.xy if is_annotation else text.get_position()
        with suppress(TypeError, ValueError):
            return float(np.ravel(axes.convert_xunits(x))[0]), float(np.ravel(axes.convert_yunits(y))[0])
    return None
