"""A value as the code that makes it again, for a student to paste."""

from typing import Any

import numpy as np

from grader.common.plain_values import Buffer, Keyed, Seq, Typed, Value
from grader.values.content import MISSING, UNNAMED, Grid, Unordered, count_of, entries
from grader.values.conversion import content_of
from grader.values.display import show

_MOST_ENTRIES = 200
_USUAL_TYPES = ("int64", "float64", "bool", "object")


def as_code(value: Value) -> str:
    """Whatever is too large for that, or of another library, is only shown."""
    content = content_of(value)
    if count_of(content) > _MOST_ENTRIES:
        return show(content)
    if isinstance(value, Keyed):
        pairs = zip(value.labels, value.items, strict=True)
        return f"{{{', '.join(f'{as_code(label)}: {as_code(item)}' for label, item in pairs)}}}"
    if isinstance(value, Seq):
        return _enclosed(list(map(as_code, value.items)), content)
    library = value.adapter if isinstance(value, Typed) else "numpy" if isinstance(value, Buffer) else ""
    if library == "numpy" and isinstance(content, np.ndarray | list):
        kind = content.dtype.name if isinstance(value, Buffer) and isinstance(content, np.ndarray) else "object"
        return f"np.array({_literal(content)}{'' if kind in _USUAL_TYPES else f', dtype={kind!r}'})"
    if library in ("pandas", "polars") and isinstance(content, Grid):
        return _table("pd" if library == "pandas" else "pl", content)
    return _literal(content)


def _table(module: str, grid: Grid) -> str:
    labels = [grid.label(row) for row in range(len(grid))]
    index = f", index={_literal(labels)}" if grid.levels else ""
    if UNNAMED in grid.columns:
        return f"{module}.Series({_literal(grid.columns[UNNAMED])}{index})"
    columns = ", ".join(f"{_literal(name)}: {_literal(column)}" for name, column in grid.columns.items())
    return f"{module}.DataFrame({{{columns}}}{index})"


def _literal(content: Any) -> str:
    if isinstance(content, np.ndarray | list | tuple):
        items = entries(content) if isinstance(content, np.ndarray) else content
        return _enclosed(list(map(_literal, items)), content)
    if isinstance(content, float):
        return float.__repr__(content) if np.isfinite(content) else f"float('{content}')"
    return (
        repr(content) if isinstance(content, str | bytes | complex) else "None" if content is MISSING else show(content)
    )


def _enclosed(parts: list[str], container: object) -> str:
    inside = ", ".join(parts)
    if isinstance(container, Unordered):
        return f"{{{inside}}}" if parts else "set()"
    return f"({inside}{',' if len(parts) == 1 else ''})" if isinstance(container, tuple) else f"[{inside}]"
