"""Content in words."""

import re

import numpy as np

from grader.common.plain_values import Opaque, Raised
from grader.common.wording import clip, code
from grader.values.content import MISSING, UNNAMED, Content, Grid, Special, Unordered, entries, is_collection, is_number
from grader.values.row_matching import sort_key

_SHOWN = 12  # entries
_DEEPEST = 4
_TIMES = {"a date": r"\d{4}-\d\d-\d\d( \d\d:.*)?", "a duration": r"-?\d+ days \+?\d\d:.*"}


def show(content: Content, depth: int = 0) -> str:
    """Short, and close to how the student would type it. A person's mark is tied to this text, so it must not drift."""
    if isinstance(content, float):
        return f"{content:.6g}" if abs(content) < 1e5 else f"{content:.10g}"
    if isinstance(content, complex):
        return f"({content:.6g})"
    if isinstance(content, int) and content.bit_length() > 10_000:
        return f"<an integer of about {round(content.bit_length() * 0.30103):,} digits>"
    if isinstance(content, Opaque | Raised):
        return clip(content.what if isinstance(content, Opaque) else content.error)
    if isinstance(content, Special):
        return clip(content.shown())
    if not is_collection(content):
        return (
            "None" if content is MISSING else clip(repr(content[:200] if isinstance(content, str | bytes) else content))
        )
    if depth > _DEEPEST:
        return "…"
    if isinstance(content, Grid):
        return _show_grid(content, depth)
    if isinstance(content, Unordered):
        return _show_items(sorted(content, key=sort_key)[:_SHOWN], len(content), "{}", depth)
    items = entries(content[:_SHOWN]) if isinstance(content, np.ndarray) else list(content[:_SHOWN])
    return _show_items(items, len(content), "()" if isinstance(content, tuple) else "[]", depth)


def _show_grid(grid: Grid, depth: int) -> str:
    if UNNAMED not in grid.columns and len(grid) * len(grid.columns) > 2 * _SHOWN:
        return f"<table of {len(grid):,} × {len(grid.columns):,}>"
    labels = [grid.label(row) for row in range(min(len(grid), 2 * _SHOWN))]
    columns = [entries(column[: 2 * _SHOWN]) for column in grid.columns.values()]
    if grid.container != "dict":
        columns = [[MISSING if isinstance(each, float) and each != each else each for each in one] for one in columns]
    if UNNAMED not in grid.columns:
        cells = [list(row) for row in zip(*columns, strict=True)][:_SHOWN]
        return f"DataFrame({show(cells, depth)}, index={show(labels)}, columns={show(list(grid.columns))})"
    text = _show_items(columns[0][:_SHOWN], len(grid), "{}", depth, labels)
    return (
        f"Series({text})" if grid.container == "series" else f"{grid.class_name}({text})" if grid.class_name else text
    )


def _show_items(items: list[Content], size: int, brackets: str, depth: int, labels: list[Content] | None = None) -> str:
    items = items if size <= _SHOWN or all(map(is_number, items)) else items[:4]
    parts = [show(item, depth + 1) for item in items]
    if labels:
        parts = [f"{show(label, depth + 1)}: {part}" for label, part in zip(labels, parts, strict=False)]
    more = f", … {size:,} in all" if size > len(items) else ""
    return f"{brackets[0]}{clip(', '.join(parts), 400)}{more}{brackets[1]}"


def quote(content: Content) -> str:
    if isinstance(content, Opaque):  # Its words are ours, unless the kernel was tampered with.
        return clip(content.what).replace("`", "'")
    return code(show(content))


def form_of(content: Content) -> str:
    """What kind of thing it is, without its size or content."""
    if isinstance(content, bool):
        return "True or False"
    if isinstance(content, float) and content != content:
        return "NaN"
    if is_number(content):
        return "a number"
    if isinstance(content, Grid):
        return {"frame": "a table", "series": "a Series"}.get(content.container, "a dict")
    if isinstance(content, Opaque):
        return quote(content)
    if isinstance(content, Special):
        return content.form
    if isinstance(content, str):
        return next((form for form, pattern in _TIMES.items() if re.fullmatch(pattern, content)), "text")
    if is_collection(content):
        return "a list or array"
    return {type(None): "None", bytes: "bytes", Raised: "an error"}.get(type(content), "a missing value")
