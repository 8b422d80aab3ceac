"""Reduces a kernel's output messages to the few kinds that a feedback page shows."""

import json
import re
from contextlib import suppress
from typing import Any

from grader.common.base import Output

PLOTLY = "application/vnd.plotly.v1+json"
_PLOTLY_CALL = re.compile(r"""Plotly\.newPlot\(\s*"[\w-]+",\s*(?=\[)""")
_KINDS: dict[str, Any] = {
    "image/png": "png",
    "image/jpeg": "jpeg",
    "image/svg+xml": "svg",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/latex": "markdown",
    "text/plain": "text",
}


def to_output(message_type: str, content: Any) -> Output | None:
    """Returns the richest form of an output message that a page can show, or None for any other message."""
    if not isinstance(content, dict):
        return None
    data = {"text/plain": content.get("text")} if message_type == "stream" else content.get("data")
    if message_type not in ("stream", "display_data", "execute_result") or not isinstance(data, dict):
        return None
    if "application/vnd.jupyter.widget-view+json" in data:
        return Output("text", "[An interactive widget, which works only in Jupyter.]\n")
    if figure := _plotly_figure(data):
        return Output("plotly", figure)
    texts = {mime: text.encode(errors="replace").decode() for mime, text in data.items() if isinstance(text, str)}
    if message_type != "stream" and "text/plain" in texts:
        texts["text/plain"] += "\n"
    return next((Output(kind, texts[mime]) for mime, kind in _KINDS.items() if mime in texts), None)


def _plotly_figure(data: dict[str, Any]) -> str:
    """Returns a plotly figure's traces and layout as JSON, or "". Some renderers send them inside a script."""
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        if PLOTLY in data:
            traces, layout = data[PLOTLY]["data"], dict(data[PLOTLY]).get("layout", {})
        elif call := _PLOTLY_CALL.search(page := data.get("text/html", "")):
            traces, end = json.JSONDecoder().raw_decode(page, call.end())
            layout, _ = json.JSONDecoder().raw_decode(page, page.index("{", end))
        else:
            return ""
        return json.dumps({"data": traces, "layout": layout}, allow_nan=False)
    return ""
