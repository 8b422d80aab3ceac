"""Replaces a notebook's data by a sample of its rows. This runs in a kernel, between the notebook's statements.

A sample keeps what is true of each row, such as two columns that say the same thing. So two right methods still agree
on it, while a wrong method that was right by luck usually doesn't.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np


def longest(namespace: dict[str, Any], names: Iterable[str]) -> int:
    """Returns the most rows that any of these variables has."""
    return max((_rows_in(namespace.get(name)) for name in names), default=0)


def take_sample(namespace: dict[str, Any], names: Iterable[str], rows: int, size: int, number: int) -> bool:
    """Replaces each of these variables that has `rows` rows by `size` of them. Returns whether there was any.

    Every kernel gets the same rows for the same `number`.
    """
    whole = [name for name in names if _rows_in(namespace.get(name)) == rows]
    if whole:
        kept = np.random.RandomState(number).permutation(rows)[:size]
        namespace.update({name: _only(namespace[name], np.sort(kept)) for name in whole})
    return bool(whole)


def _rows_in(obj: Any) -> int:
    is_data = type(obj) is list or (isinstance(obj, np.ndarray) and obj.ndim > 0) or hasattr(type(obj), "iloc")
    return len(obj) if is_data else 0


def _only(obj: Any, kept: np.ndarray) -> Any:
    if isinstance(obj, list):
        return [obj[at] for at in kept]
    if isinstance(obj, np.ndarray):
        return obj[kept]
    sample = obj.iloc[kept].copy()
    is_numbered = obj.index.name is None and np.array_equal(obj.index, np.arange(len(obj)))
    return sample.reset_index(drop=True) if is_numbered else sample  # Code may rely on labels being positions.
