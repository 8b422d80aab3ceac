"""The adapter for pandas' frames, Series, indexes, arrays and scalars."""

from typing import Any

import numpy as np

from grader.common.plain_values import Seq, Typed, Value
from grader.values.adapters import columns
from grader.values.adapters.adapter import Capturer, ConvertPart, parts_of
from grader.values.adapters.numpy_arrays import FITS_BUFFER
from grader.values.content import MISSING, UNNAMED, Content, object_array, time_as_text
from grader.values.tables import make_grid

LIBRARY, IS_DATA = "pandas", True


def capture(obj: Any, capturer: Capturer) -> Any:
    import pandas as pd

    def typed(name: str, *parts: Any) -> Typed:
        return Typed(LIBRARY, name, capturer.each(parts))

    if type(obj).__name__ == "Styler" and type(obj).__module__.startswith("pandas."):
        obj = obj.data  # `table.style` only dresses the table up for display.
    if isinstance(obj, pd.DataFrame):
        capturer.spend(obj.size // 8)  # A huge frame is refused before any of it is copied.
        cells = Seq(tuple(_capture_column(obj.iloc[:, at], capturer) for at in range(obj.shape[1])))
        return Typed(
            LIBRARY, "DataFrame", (_capture_index(obj.index, capturer), _capture_index(obj.columns, capturer), cells)
        )
    if isinstance(obj, pd.Series):
        parts = _capture_index(obj.index, capturer), capturer.value(obj.name), _capture_column(obj, capturer)
        return Typed(LIBRARY, "Series", parts)
    if isinstance(obj, pd.Index):
        return Typed(LIBRARY, "Index", (_capture_index(obj, capturer, whole=True),))
    if isinstance(obj, pd.api.extensions.ExtensionArray):
        return Typed(LIBRARY, "array", (_capture_column(pd.Series(obj), capturer),))
    if isinstance(obj, pd.api.extensions.ExtensionDtype):
        return typed("dtype", str(obj))
    if obj is pd.NA or obj is pd.NaT:
        return typed("NA" if obj is pd.NA else "NaT")
    if isinstance(obj, pd.Timestamp):
        return typed("Timestamp", str(obj), str(obj.tz or ""))
    if isinstance(obj, pd.Timedelta):
        return typed("Timedelta", np.array([obj.to_timedelta64()]))
    if isinstance(obj, pd.Period):
        return typed("Period", str(obj), obj.ordinal, obj.freqstr)
    if isinstance(obj, pd.Interval):
        return typed("Interval", str(obj), obj.left, obj.right, obj.closed)
    return NotImplemented


def _capture_index(index: Any, capturer: Capturer, whole: bool = False) -> Value:
    """Captures an index as its length, the names of its levels, and the levels.

    A default index has no levels, unless `whole` asks for them.
    """
    import pandas as pd

    is_default = (
        isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1) and not whole and index.name is None
    )
    levels = () if is_default else (pd.Series(index.get_level_values(at)) for at in range(index.nlevels))
    if is_default:
        capturer.spend(len(index))
    return Seq(
        (len(index), Seq(capturer.each(list(index.names))), *(_capture_column(level, capturer) for level in levels))
    )


def _capture_column(series: Any, capturer: Capturer) -> Value:
    """Captures a Series as the name of its dtype, whether that is ordered, and its entries."""
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in FITS_BUFFER:
        cells = columns.masked(series.to_numpy(), np.zeros(0, bool), capturer)
    elif isinstance(dtype, pd.CategoricalDtype) and dtype.categories.inferred_type != "mixed":
        cells = columns.coded(series.cat.codes.to_numpy(), dtype.categories.tolist(), capturer)
    elif isinstance(dtype, pd.DatetimeTZDtype):
        cells = columns.zoned(series.dt.tz_localize(None).to_numpy(), series.dt.tz_convert(None).to_numpy(), capturer)
    elif dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        cells = columns.masked(series.to_numpy(dtype.numpy_dtype, na_value=0), series.isna().to_numpy(), capturer)
    elif (is_text := _is_text(series)) or isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype):
        # pandas 2 and 3 keep text differently. A key is the same under both, and a student gets their own's usual.
        dtype = "text" if is_text and dtype == pd.Index([""]).dtype else dtype
        codes, distinct = pd.factorize(series)
        cells = columns.coded(codes, distinct.tolist(), capturer)
    else:
        cells = columns.itemised(series.tolist(), capturer)
    return Seq((str(dtype), bool(getattr(dtype, "ordered", False)), cells))


def _is_text(series: Any) -> bool:
    """Whether the Series holds only text and NaN."""
    import pandas as pd

    if pd.api.types.infer_dtype(series, skipna=True) != "string":
        return False
    return series.dtype != object or set(map(type, series[series.isna()])) <= {float}  # None isn't NaN.


def read(value: Typed, convert_part: ConvertPart) -> Content:
    """Returns the content of a captured pandas object: a `Grid` for a frame or a Series, and text for a date."""

    def column(part: Any) -> Any:
        return columns.read_column(part.items[2], convert_part)

    def levels(index: Any) -> list[Any]:
        return [column(item) for item in index.items[2:]]

    def grid(container: str, named: Any, index: Any) -> Content:
        return make_grid(container, named, levels(index), has_named_index=index.items[1].items[0] is not None)

    def labels(index: Any, count: int) -> list[Content]:
        return list(map(make_grid("dict", [], levels(index)).label, range(count)))

    match value.type, *value.items:
        case "DataFrame", index, names, Seq(cells):
            return grid("frame", zip(labels(names, len(cells)), map(column, cells), strict=True), index)
        case "Series", index, _, cells:
            return grid("series", [(UNNAMED, column(cells))], index)
        case "Index", index:
            first, *others = levels(index)
            return object_array(labels(index, len(first))) if others else first
        case "array", cells:
            return make_grid("series", [(UNNAMED, column(cells))], [])
        case ("NA" | "NaT",):
            return MISSING
        case "Timedelta", durations:
            return time_as_text(convert_part(durations)[0])
        case "Timestamp" | "Period" | "Interval" | "dtype", str(text), *_:
            return text.removesuffix(" 00:00:00")
    raise ValueError(value.type)


def index_names(value: Value) -> list[Value]:
    """The names of the levels that label a frame's or a Series' rows. Its content doesn't keep them."""
    match value:
        case Typed("pandas", "DataFrame" | "Series", (Seq((_, Seq(names), *_)), *_)):
            return list(names)
    return []


def restore(value: Typed, convert_part: ConvertPart) -> Any:
    import pandas as pd

    match parts_of(value, convert_part):
        case "DataFrame", index, names, cells:
            frame = pd.DataFrame(dict(enumerate(map(_restored_column, cells))), index=pd.RangeIndex(index[0]))
            return frame.set_axis(_restored_index(index)).set_axis(_restored_index(names), axis="columns")
        case "Series", index, name, cells:
            series = _restored_column(cells).set_axis(_restored_index(index))
            series.name = name
            return series
        case "Index", index:
            return _restored_index(index)
        case "array", cells:
            return _restored_column(cells).array
        case "dtype", name:
            return pd.api.types.pandas_dtype(name)
        case "Timestamp", text, zone:
            return _in_zone(pd.Timestamp(text), zone) if zone else pd.Timestamp(text)
        case "Timedelta", durations:
            return pd.Timedelta(durations[0])
        case "Period", _, ordinal, frequency:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case "Interval", _, left, right, closed:
            return pd.Interval(left, right, closed)
    return pd.NA if value.type == "NA" else pd.NaT


def _in_zone(moment: Any, zone: str) -> Any:
    try:
        return moment.tz_convert(zone)
    except (KeyError, ValueError):  # A zone without a name keeps its offset.
        return moment


def _restored_index(parts: list[Any]) -> Any:
    import pandas as pd

    size, names, *levels = parts
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(list(map(_restored_column, levels)), names=names)
    if not levels:
        return pd.RangeIndex(size, name=names[0])
    column = _restored_column(levels[0])
    return pd.Index(column, dtype=column.dtype, name=names[0])


def _restored_column(parts: list[Any]) -> Any:
    import pandas as pd

    dtype, ordered, (how, first, second) = parts
    if how == "coded" and dtype == "category":
        return pd.Series(pd.Categorical.from_codes(first, second, ordered))
    dtype = pd.Index([""]).dtype if dtype == "text" else dtype
    if how == "zoned":
        return pd.Series(second).dt.tz_localize("UTC").astype(dtype)
    if how == "masked":
        series = pd.Series(first).astype(dtype)
        return series if second is None else series.mask(second)
    return pd.Series(
        object_array([*second, np.nan])[first] if how == "coded" else object_array(first), dtype=object
    ).astype(dtype)
