"""One object's content in the container of another, inside a kernel."""

from typing import Any

import numpy as np
import pandas as pd


def shaped_like(model: Any, content: Any) -> Any:
    """`content` in the container of `model`, so that code written for the one runs on the other."""
    if isinstance(content, dict) and isinstance(model, pd.Series | np.ndarray | list | tuple):
        content = pd.Series(content)
    if getattr(model, "ndim", 0) == 1 and getattr(content, "shape", ())[1:] == (1,):  # One column.
        content = content.iloc[:, 0] if isinstance(content, pd.DataFrame) else content[:, 0]
    if isinstance(model, pd.DataFrame):
        frame = pd.DataFrame(content)
        renamed = len(frame.columns) == len(model.columns) and set(frame.columns) != set(model.columns)
        return frame.set_axis(model.columns, axis="columns") if renamed else frame
    if isinstance(model, pd.Series):
        unlabelled = not isinstance(content, pd.Series) and len(content) == len(model)
        series = pd.Series(content, index=model.index if unlabelled else None, name=model.name)
        return series.astype("category") if isinstance(model.dtype, pd.CategoricalDtype) else series
    if isinstance(model, np.ndarray):
        return np.array(content)
    if isinstance(model, list | tuple) and not isinstance(content, str):
        items = content if isinstance(content, list | tuple | set) else np.atleast_1d(content).tolist()
        return tuple(items) if isinstance(model, tuple) else list(items)
    if isinstance(model, dict):
        return dict(content)
    if isinstance(content, np.ndarray | pd.Series | list | tuple) and np.size(content) == 1:
        return np.asarray(content).item()
    return content
