"""polars: frames and Series. Their content is that of a pandas frame with a default index."""

from typing import Any

import numpy as np

from grader.common.plain_values import Seq, Typed, Value
from grader.values.adapters import columns
from grader.values.adapters.adapter import Capturer, Inner
from grader.values.content import UNNAMED, Content, objects
from grader.values.tables import grid_of

LIBRARY, IS_DATA = "polars", True


def capture(thing: Any, capturer: Capturer) -> Any:
    import polars as pl

    if isinstance(thing, pl.LazyFrame):
        return Typed(LIBRARY, "LazyFrame", tuple(_column(each, capturer) for each in thing.collect().get_columns()))
    if isinstance(thing, pl.DataFrame):
        return Typed(LIBRARY, "DataFrame", tuple(_column(each, capturer) for each in thing.get_columns()))
    return Typed(LIBRARY, "Series", (_column(thing, capturer),)) if isinstance(thing, pl.Series) else NotImplemented


def _column(series: Any, capturer: Capturer) -> Value:
    """Its name, the name and the zone or categories of its dtype, and its entries."""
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


def read(value: Typed, inner: Inner) -> Content:
    parts: Any = value.items
    named = [(str(each.items[0]), columns.read_column(each.items[3], inner)) for each in parts]
    return grid_of("series", [(UNNAMED, named[0][1])], []) if value.type == "Series" else grid_of("frame", named, [])


def restore(value: Typed, inner: Inner) -> Any:
    import polars as pl

    series = [_restored_column(*inner(each)) for each in value.items]
    if value.type == "Series":
        return series[0]
    return pl.DataFrame(series).lazy() if value.type == "LazyFrame" else pl.DataFrame(series)


def _restored_column(name: str, dtype: str, detail: Any, cells: list[Any]) -> Any:
    import polars as pl

    how, first, second = cells
    if how == "coded":
        texts = pl.Series(name, objects([*second, None])[first].tolist(), pl.String)
        return texts.cast(
            pl.Enum(detail) if dtype == "Enum" else pl.Categorical if dtype == "Categorical" else pl.String
        )
    if how == "zoned":
        return pl.Series(name, second).dt.replace_time_zone("UTC").dt.convert_time_zone(detail)
    series = pl.Series(name, first)
    return series.scatter(np.flatnonzero(second), None) if how == "masked" and second is not None else series
