"""Dates in a table's labels and columns: when a day stands for its month, and when text doesn't stand for a date."""

import re
from dataclasses import replace

import numpy as np

from grader.values.content import UNNAMED, Array, Content, Difference, Grid
from grader.values.display import quote

_DAY_OR_MONTH = re.compile(r"\d{4}-\d\d(-\d\d)?")


def by_month(given: Content, expected: Content) -> tuple[Grid, Grid] | None:
    """Both tables with months for labels, if the expected one has a row for each month, or for each month and group.

    `resample` labels a month by its last day or its first, and `to_period` by neither, and none is more right.
    """
    if not (isinstance(given, Grid) and isinstance(expected, Grid)):
        return None
    ours = _with_months(expected, are_columns_keys=not expected.levels)
    return None if ours is expected else (_with_months(given, are_columns_keys=True), ours)


def unparsed_dates(given: Content, expected: Content) -> Difference | None:
    """Finds a column that is still text, where the expected one holds dates."""
    if not (isinstance(given, Grid) and isinstance(expected, Grid)):
        return None
    for name, column in expected.columns.items():
        if column.dtype.kind == "M" and name in given.columns and given.columns[name].dtype.kind != "M":
            path = () if name is UNNAMED else (f"column {quote(name)}",)
            return Difference(given, "has the right dates, but not the type datetime", path)
    return None


def _with_months(table: Grid, are_columns_keys: bool) -> Grid:
    """The table itself, if nothing in it stands for months. The one column of a Series is never a key."""
    levels = list(map(_as_months, table.levels))
    has_keys = are_columns_keys and len(table.columns) > 1
    columns = {name: _as_months(each) if has_keys else each for name, each in table.columns.items()}
    pairs = zip((*levels, *columns.values()), (*table.levels, *table.columns.values()), strict=True)
    return table if all(new is old for new, old in pairs) else replace(table, levels=levels, columns=columns)


def _as_months(labels: Array) -> Array:
    """Text such as "2024-03", if they are all months, all first days or all last days. Otherwise the same array."""
    is_text = labels.dtype == object and all(isinstance(each, str) and _DAY_OR_MONTH.fullmatch(each) for each in labels)
    if len(labels) < 2 or not (is_text or labels.dtype.kind == "M"):
        return labels
    try:
        moments = labels.astype("M8[s]")
    except ValueError:  # Such as the season "2023-24".
        return labels
    months = moments.astype("M8[M]")
    if (moments == months).all() or (moments + np.timedelta64(1, "D") == months + np.timedelta64(1, "M")).all():
        return months.astype(str).astype(object)
    return labels
