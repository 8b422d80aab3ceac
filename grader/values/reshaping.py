"""Puts one object's entries into the kind of container that another has. This runs inside a kernel, on live objects."""

from typing import Any

import numpy as np
import pandas as pd


def shaped_like(model: Any, data: Any) -> Any:
    """Returns `data` in the kind of container that `model` is, so that code written for the model runs on it.

    For example, a list becomes a Series with the model's index and name, and `[3]` becomes 3 if the model is a number.
    A table's columns get the model's names, but one whose name the model has too keeps it, wherever it stands.
    """
    if isinstance(data, dict) and isinstance(model, pd.Series | np.ndarray | list | tuple):
        data = pd.Series(data)
    if getattr(model, "ndim", 0) == 1 and getattr(data, "shape", ())[1:] == (1,):  # A table of one column.
        data = data.iloc[:, 0] if isinstance(data, pd.DataFrame) else data[:, 0]
    if isinstance(model, pd.DataFrame):
        frame = pd.DataFrame(data)
        has_other_names = len(frame.columns) == len(model.columns) and set(frame.columns) != set(model.columns)
        own_names = (name for name in model.columns if name not in frame.columns)
        names = [name if name in model.columns else next(own_names, name) for name in frame.columns]
        return frame.set_axis(names, axis="columns") if has_other_names else frame
    if isinstance(model, pd.Series):
        takes_index = not isinstance(data, pd.Series) and len(data) == len(model)
        series = pd.Series(data, index=model.index if takes_index else None, name=model.name)
        return series.astype("category") if isinstance(model.dtype, pd.CategoricalDtype) else series
    if isinstance(model, np.ndarray):
        return np.array(data)
    if isinstance(model, list | tuple) and not isinstance(data, str):
        items = data if isinstance(data, list | tuple | set) else np.atleast_1d(data).tolist()
        return tuple(items) if isinstance(model, tuple) else list(items)
    if isinstance(model, dict):
        return dict(data)
    if isinstance(data, np.ndarray | pd.Series | list | tuple) and np.size(data) == 1:
        return np.asarray(data).item()
    return data
