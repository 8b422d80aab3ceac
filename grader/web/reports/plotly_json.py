"""Reduces the JSON of a student's plotly figure to what can be drawn without a link or a request."""

import json
import re
from typing import Any

_LINK = re.compile(r"(?i)</?a\b[^<>]*>?")
_DEEPEST = 20
_ADDRESSES = ("source", "geojson")  # plotly fetches these where they are text.


def safe_figure(content: str) -> dict[str, Any]:
    """Returns the figure's traces and layout. The content is the kernel's, so they may have any shape."""
    figure = _without_addresses(json.loads(content), 0)
    traces = [each for each in figure["data"] if isinstance(each, dict)] if isinstance(figure["data"], list) else []
    # Large scatter plots use WebGL, which some browsers lack. The plain kind looks the same.
    for trace in (each for each in traces if each.get("type") in ("scattergl", "scatterpolargl")):
        trace["type"] = trace["type"].removesuffix("gl")
    return {"data": traces, "layout": figure["layout"] if isinstance(figure["layout"], dict) else {}}


def _without_addresses(part: Any, depth: int) -> Any:
    """Returns a part of the figure without links, addresses to fetch, or anything nested too deeply."""
    if isinstance(part, str):
        return _LINK.sub("", part)
    if depth > _DEEPEST:
        return None
    if isinstance(part, list):
        return [_without_addresses(each, depth + 1) for each in part]
    if not isinstance(part, dict):
        return part
    return {
        name: _without_addresses(each, depth + 1)
        for name, each in part.items()
        if not (name in _ADDRESSES and isinstance(each, str) and not each.startswith("data:image/"))
    }
