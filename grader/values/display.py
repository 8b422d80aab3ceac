"""Values in words."""

import re

from grader.values.plain import Keyed, Opaque, Plot, Raised, Recipe, Seq, Value, is_number
from grader.wording import clip, code, counted

_SHOWN = 12  # entries


def show(value: Value) -> str:
    """Short, and close to how the student would type it."""
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.10g}"
    if isinstance(value, Opaque):
        return clip(value.what)
    if isinstance(value, Raised):
        return clip(value.error)
    if isinstance(value, Plot):
        return f"a figure with {counted(len(value.items), 'series', 'series')}"
    if isinstance(value, Recipe):
        settings = (f"{name}={show(item)}" for name, item in zip(value.labels[:4], value.items, strict=False))
        return clip(f"{value.path.rpartition('.')[2]}({', '.join(settings)})")
    if not isinstance(value, Seq | Keyed):
        return clip(repr(value))
    rows = [row for row in value.items[:_SHOWN] if isinstance(row, Keyed)]
    if isinstance(value, Keyed) and value.container == "frame" and rows:
        if len(value.items) * len(rows[0].items) > 2 * _SHOWN:
            return f"<table of {len(value.items):,} × {len(rows[0].items):,}>"
        cells = show(Seq(tuple(Seq(row.items) for row in rows)))
        return f"DataFrame({cells}, index={show(Seq(value.labels))}, columns={show(Seq(rows[0].labels))})"
    shown = _SHOWN if all(map(is_number, value.items[:_SHOWN])) or len(value.items) <= _SHOWN else 4
    parts = [show(item) for item in value.items[:shown]]
    if isinstance(value, Keyed):
        parts = [f"{show(label)}: {part}" for label, part in zip(value.labels, parts, strict=False)]
    brackets = {"list": "[]", "array": "[]", "tuple": "()"}.get(value.container, "{}")
    more = f", … {len(value.items):,} in all" if len(value.items) > shown else ""
    text = f"{brackets[0]}{clip(', '.join(parts), 400)}{more}{brackets[1]}"
    return f"Series({text})" if value.container == "series" else text


def quote(value: Value) -> str:
    if isinstance(value, Opaque):  # Its words are ours, unless the kernel was tampered with.
        return clip(value.what).replace("`", "'")
    return code(show(value))


def form_of(value: Value) -> str:
    """What kind of thing it is, without its size or content."""
    if isinstance(value, bool):
        return "True or False"
    if is_number(value):
        return "a number"
    if isinstance(value, Keyed):
        return {"frame": "a table", "series": "a Series"}.get(value.container, "a dict")
    if isinstance(value, Opaque):
        return quote(value)
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d( \d\d:.*)?", value):
        return "a date"
    forms = {str: "text", Seq: "a list or array", Plot: "a figure", Recipe: "a scikit-learn object"}
    return forms.get(type(value), "None or NaN")
