"""Plain values back to Python objects, inside a kernel."""

import pickle
import pkgutil
from typing import Any

import numpy as np
import pandas as pd

from grader.values.plain import Keyed, Parcel, Pickled, Recipe, Seq, Value


def unpack(parcel: Parcel) -> Any:
    return pickle.loads(parcel.data) if isinstance(parcel, Pickled) else rebuild(parcel)


def rebuild(value: Value) -> Any:
    if isinstance(value, Recipe) and value.path.startswith("sklearn."):
        settings = dict(zip(value.labels, map(rebuild, value.items), strict=True))
        return pkgutil.resolve_name(value.path)(**settings)
    if not isinstance(value, Seq | Keyed):
        return value
    items: list[Any] = [
        np.nan if item is None and value.container in ("array", "series") else rebuild(item) for item in value.items
    ]
    if isinstance(value, Seq):
        containers: dict[str, Any] = {"tuple": tuple, "set": set, "array": np.array}
        return containers.get(value.container, list)(items)
    labels = [rebuild(label) for label in value.labels]
    if value.container == "dict":
        return dict(zip(labels, items, strict=True))
    if value.container == "series":
        return pd.Series(items, index=pd.Index(labels), dtype=value.dtypes[0] if value.dtypes else None)
    frame = pd.DataFrame([row.to_dict() for row in items], index=pd.Index(labels))
    return frame.astype({name: dtype for name, dtype in zip(frame, value.dtypes, strict=False) if dtype})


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
