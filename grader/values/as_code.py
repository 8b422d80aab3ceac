"""Writes a value as Python code that makes it again, for a student to paste and try."""

from collections.abc import Iterable

import numpy as np

from grader.common.plain_values import Buffer, Keyed, Seq, Typed, Value
from grader.values.content import UNNAMED, Content, Grid, Unordered, count_of, entries
from grader.values.conversion import content_of
from grader.values.display import show

_MOST_ENTRIES = 200
_DEFAULT_DTYPES = ("int64", "float64", "bool", "object")


def as_code(value: Value) -> str:
    """Returns code such as `np.array([1, 2])`. A value that is too large, or of another library, is only shown."""
    content = content_of(value)
    if count_of(content) > _MOST_ENTRIES:
        return show(content)
    if isinstance(value, Keyed):
        return _dict_code(map(as_code, value.labels), map(as_code, value.items))
    if isinstance(value, Seq):
        return _in_brackets(list(map(as_code, value.items)), content)
    if isinstance(value, Buffer) and isinstance(content, np.ndarray):
        dtype = "" if content.dtype.name in _DEFAULT_DTYPES else f", dtype={content.dtype.name!r}"
        return f"np.array({_literal(content)}{dtype})"
    library = value.adapter if isinstance(value, Typed) else ""
    if library == "numpy" and isinstance(content, np.ndarray | list):
        return f"np.array({_literal(content)})"
    if library in ("pandas", "polars") and isinstance(content, Grid):
        return _table_code("pd" if library == "pandas" else "pl", content)
    return _literal(content)


def _table_code(module: str, grid: Grid) -> str:
    """Returns a call of `Series` or `DataFrame` in `module`, which is "pd" or "pl"."""
    index = f", index={_literal([grid.label(row) for row in range(len(grid))])}" if grid.levels else ""
    if UNNAMED in grid.columns:
        return f"{module}.Series({_literal(grid.columns[UNNAMED])}{index})"
    return f"{module}.DataFrame({_dict_code(map(_literal, grid.columns), map(_literal, grid.columns.values()))}{index})"


def _dict_code(keys: Iterable[str], values: Iterable[str]) -> str:
    return "{" + ", ".join(f"{key}: {value}" for key, value in zip(keys, values, strict=True)) + "}"


def _literal(content: Content) -> str:
    """Returns a Python literal with all its digits and characters, which `show` would shorten."""
    if isinstance(content, np.ndarray | list | tuple):
        return _in_brackets(list(map(_literal, entries(content))), content)
    if isinstance(content, float):
        return float.__repr__(content) if np.isfinite(content) else f"float('{content}')"
    return repr(content) if isinstance(content, str | bytes | complex) else show(content)


def _in_brackets(items: list[str], container: object) -> str:
    """Joins the items' code into a set, tuple or list, whichever `container` is."""
    inside = ", ".join(items)
    if isinstance(container, Unordered):
        return "{" + inside + "}" if items else "set()"
    if isinstance(container, tuple):
        return f"({inside},)" if len(items) == 1 else f"({inside})"
    return f"[{inside}]"
