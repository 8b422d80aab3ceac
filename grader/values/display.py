"""Shows a value as short text in a message, or names what kind of value it is.

The functions take content, which is a value without its library's types. A `Grid` is a table, a Series or a dict.
"""

import re

from grader.common.plain_values import Opaque, Raised
from grader.common.wording import clip, code
from grader.values.content import (
    MISSING,
    UNNAMED,
    Content,
    Grid,
    Special,
    Unordered,
    entries,
    is_collection,
    is_nan,
    is_number,
    sort_key,
)

_MOST_ITEMS = 12
_MOST_DEPTH = 4
_TIME_PATTERNS = {"a date": r"\d{4}-\d\d-\d\d( \d\d:.*)?", "a duration": r"-?\d+ days \+?\d\d:.*"}


def show(content: Content, depth: int = 0) -> str:
    """Returns the value as short text, close to how the student would type it. `depth` is how deeply it is nested.

    A mark that a person gave is questioned when this text changes, so a value's text must stay the same in every
    version.
    """
    if isinstance(content, float):
        return f"{content:.6g}" if abs(content) < 1e5 else f"{content:.10g}"
    if isinstance(content, complex):
        return f"({content:.6g})"
    if isinstance(content, int) and content.bit_length() > 10_000:
        return f"<an integer of about {round(content.bit_length() * 0.30103):,} digits>"
    if isinstance(content, Opaque | Raised):
        return clip(content.what if isinstance(content, Opaque) else content.error)
    if isinstance(content, Special):
        return clip(content.as_text())
    if content is MISSING:
        return "None"
    if not is_collection(content):
        return clip(repr(content[:200] if isinstance(content, str | bytes) else content))
    if depth > _MOST_DEPTH:
        return "…"
    if isinstance(content, Grid):
        return _show_mapping(content, depth) if UNNAMED in content.columns else _show_table(content, depth)
    if isinstance(content, Unordered):
        return "{" + _show_items(sorted(content, key=sort_key)[:_MOST_ITEMS], len(content), depth) + "}"
    items = _show_items(entries(content[:_MOST_ITEMS]), len(content), depth)
    return f"({items})" if isinstance(content, tuple) else f"[{items}]"


def _show_table(table: Grid, depth: int) -> str:
    """Returns a small table as `DataFrame(...)`, and a larger one by its size alone."""
    if len(table) * len(table.columns) > 2 * _MOST_ITEMS:
        return f"<table of {len(table):,} × {len(table.columns):,}>"
    labels = [table.label(row) for row in range(min(len(table), 2 * _MOST_ITEMS))]
    rows = [list(row) for row in zip(*_first_entries(table), strict=True)]
    return f"DataFrame({show(rows, depth)}, index={show(labels)}, columns={show(list(table.columns))})"


def _show_mapping(grid: Grid, depth: int) -> str:
    """Returns a dict as `{label: value}`. A Series or a dataclass also gets its name around that."""
    labels = [grid.label(row) for row in range(min(len(grid), _MOST_ITEMS))]
    text = "{" + _show_items(_first_entries(grid)[0], len(grid), depth, labels) + "}"
    name = "Series" if grid.container == "series" else grid.class_name
    return f"{name}({text})" if name else text


def _first_entries(grid: Grid) -> list[list[Content]]:
    """Returns the first entries of each column. Outside a dict, NaN counts as a missing value."""
    columns = [entries(column[:_MOST_ITEMS]) for column in grid.columns.values()]
    if grid.container == "dict":
        return columns
    return [[MISSING if is_nan(item) else item for item in column] for column in columns]


def _show_items(items: list[Content], size: int, depth: int, labels: list[Content] | None = None) -> str:
    """Returns the first `items` of a collection of `size`, joined by commas, and says how many there are if more."""
    if size > _MOST_ITEMS and not all(map(is_number, items)):
        items = items[:4]
    parts = [show(item, depth + 1) for item in items]
    if labels:
        parts = [f"{show(label, depth + 1)}: {part}" for label, part in zip(labels, parts, strict=False)]
    return clip(", ".join(parts), 400) + (f", … {size:,} in all" if size > len(items) else "")


def quote(content: Content) -> str:
    """Returns the value as short text between backticks, ready for a message. An `Opaque` is described in prose."""
    if isinstance(content, Opaque):  # The grader wrote this description, unless the kernel was tampered with.
        return clip(content.what).replace("`", "'")
    return code(show(content))


def form_of(content: Content) -> str:
    """Returns what kind of value it is, such as "a number" or "a table", without giving away its size or entries."""
    if isinstance(content, bool):
        return "True or False"
    if is_number(content):
        return "NaN" if is_nan(content) else "a number"
    if isinstance(content, Grid):
        return {"frame": "a table", "series": "a Series"}.get(content.container, "a dict")
    if isinstance(content, Opaque):
        return quote(content)
    if isinstance(content, Special):
        return content.form
    if isinstance(content, str):
        return next((form for form, pattern in _TIME_PATTERNS.items() if re.fullmatch(pattern, content)), "text")
    if is_collection(content):
        return "a list or array"
    return {type(None): "None", bytes: "bytes", Raised: "an error"}.get(type(content), "a missing value")
