"""The adapter for polars' frames and Series. Their content is that of a pandas object with a default index."""

from typing import Any

import numpy as np

from grader.common.plain_values import Seq, Typed, Value
from grader.values.adapters import columns
from grader.values.adapters.adapter import Capturer, ConvertPart
from grader.values.content import UNNAMED, Content, object_array
from grader.values.tables import make_grid

LIBRARY, IS_DATA = "polars", True


def capture(obj: Any, capturer: Capturer) -> Any:
    import polars as pl

    if isinstance(obj, pl.LazyFrame):
        return Typed(
            LIBRARY, "LazyFrame", tuple(_capture_column(column, capturer) for column in obj.collect().get_columns())
        )
    if isinstance(obj, pl.DataFrame):
        return Typed(LIBRARY, "DataFrame", tuple(_capture_column(column, capturer) for column in obj.get_columns()))
    return Typed(LIBRARY, "Series", (_capture_column(obj, capturer),)) if isinstance(obj, pl.Series) else NotImplemented


def _capture_column(series: Any, capturer: Capturer) -> Value:
    """Captures a Series as its name, its dtype's name, its time zone or categories, and its entries."""
    import polars as pl

    dtype, gaps, detail = series.dtype, series.is_null().to_numpy(), None
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        texts = series.cast(pl.String)
        detail = dtype.categories.to_list() if dtype == pl.Enum else None
        distinct = texts.drop_nulls().unique(maintain_order=True)
        codes = texts.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1)
        cells = columns.coded(codes.to_numpy(), distinct.to_list(), capturer)
    elif dtype == pl.Datetime and (detail := dtype.time_zone):
        cells = columns.zoned(series.dt.replace_time_zone(None).to_numpy(), series.to_numpy(), capturer)
    elif dtype in (pl.Date, pl.Datetime, pl.Duration):
        cells = columns.masked(series.to_numpy(), gaps, capturer)
    elif dtype == pl.Boolean or dtype.is_float() or (dtype.is_integer() and "128" not in str(dtype)):
        cells = columns.masked(series.fill_null(strategy="zero").to_numpy(), gaps, capturer)
    else:
        cells = columns.itemised(series.to_list(), capturer)
    return Seq((series.name, dtype.base_type().__name__, capturer.value(detail), cells))


def read(value: Typed, convert_part: ConvertPart) -> Content:
    parts: Any = value.items
    named = [(str(part.items[0]), columns.read_column(part.items[3], convert_part)) for part in parts]
    return (
        make_grid("series", [(UNNAMED, named[0][1])], []) if value.type == "Series" else make_grid("frame", named, [])
    )


def restore(value: Typed, convert_part: ConvertPart) -> Any:
    import polars as pl

    series = [_restored_column(*convert_part(item)) for item in value.items]
    if value.type == "Series":
        return series[0]
    return pl.DataFrame(series).lazy() if value.type == "LazyFrame" else pl.DataFrame(series)


def _restored_column(name: str, dtype: str, detail: Any, cells: list[Any]) -> Any:
    import polars as pl

    how, first, second = cells
    if how == "coded":
        texts = pl.Series(name, object_array([*second, None])[first].tolist(), pl.String)
        return texts.cast(
            pl.Enum(detail) if dtype == "Enum" else pl.Categorical if dtype == "Categorical" else pl.String
        )
    if how == "zoned":
        return pl.Series(name, second).dt.replace_time_zone("UTC").dt.convert_time_zone(detail)
    series = pl.Series(name, first)
    return series.scatter(np.flatnonzero(second), None) if how == "masked" and second is not None else series
