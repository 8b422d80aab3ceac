"""Reduces a kernel's output messages to the few kinds that a feedback page shows."""

from typing import Any

from grader.model.base import Output

PLOTLY = "application/vnd.plotly.v1+json"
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
    if not isinstance(content, dict):
        return None
    data = {"text/plain": content.get("text")} if message_type == "stream" else content.get("data")
    if message_type not in ("stream", "display_data", "execute_result") or not isinstance(data, dict):
        return None
    if "application/vnd.jupyter.widget-view+json" in data:
        return Output("text", "[An interactive widget, which works only in Jupyter.]\n")
    if PLOTLY in data:
        return Output("text", "[A plotly figure, which shows only in Jupyter.]\n")
    texts = {mime: text.encode(errors="replace").decode() for mime, text in data.items() if isinstance(text, str)}
    if message_type != "stream" and "text/plain" in texts:
        texts["text/plain"] += "\n"
    return next((Output(kind, texts[mime]) for mime, kind in _KINDS.items() if mime in texts), None)
