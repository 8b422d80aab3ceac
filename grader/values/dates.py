"""Dates in a table's labels and columns: when a day stands for its month, and when text doesn't stand for a date."""

import calendar
import re
from dataclasses import replace

import numpy as np

from grader.values.content import UNNAMED, Array, Content, Grid, entries, objects
from grader.values.describing.differences import Difference
from grader.values.display import quote

_DAY_OR_MONTH = re.compile(r"\d{4}-\d\d(-\d\d)?")
_MONTH = re.compile(r"\d{4}-(0[1-9]|1[0-2])")


def by_month(given: Content, expected: Content) -> tuple[Grid, Grid] | None:
    """Both tables with months for labels, if the expected one has a row for each month, or for each month and group.

    `resample` labels a month by its last day or its first, and `to_period` by neither, and none is more right.
    """
    if not (isinstance(given, Grid) and isinstance(expected, Grid)):
        return None
    theirs, ours = _with_months(given, are_columns_keys=True), _with_months(expected, not expected.levels)
    if ours is not expected:
        return (_respelled(given, ours) if theirs is given else theirs), ours
    return None if theirs is given else (theirs, _respelled(expected, theirs))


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


def _respelled(table: Grid, model: Grid) -> Grid:
    """The table with the model's months for labels, if one of its keys, or two side by side, name just those months."""
    keys = (each for each in (*model.levels, *model.columns.values()) if each.dtype == object)
    months = next((set(each) for each in keys if all(_MONTH.fullmatch(str(one)) for one in each)), set())
    spellings = {words: month for month in months for words in _spellings(month)}
    names, depth = list(table.columns), len(table.levels)
    vectors = [*table.levels, *(table.columns.values() if len(names) > 1 else ())]
    for start, stop in ((at, at + size) for size in (2, 1) for at in range(len(vectors) - size + 1)):
        labels = zip(*map(entries, vectors[start:stop]), strict=True)
        found = [spellings.get(tuple(re.findall(r"[a-z]+|[1-9]\d*", str(each).lower()))) for each in labels]
        # Where two months share a spelling, one of them is never found.
        if set(found) == months and stop <= depth:
            return replace(table, levels=[*table.levels[:start], objects(found), *table.levels[stop:]])
        if set(found) == months and start >= depth:
            columns = {name: table.columns[name] for name in names if name not in names[start - depth : stop - depth]}
            return replace(table, columns={names[stop - depth - 1]: objects(found)} | columns)
    return table


def _spellings(month: str) -> list[tuple[str, ...]]:
    """The words and numbers of each usual label for a month such as "2024-03"."""
    year, number = month[:4], int(month[5:])
    names = (str(number), calendar.month_abbr[number].lower(), calendar.month_name[number].lower())
    return [words for name in names for words in ((name,), (name, year), (year, name), (name, year[2:].lstrip("0")))]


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
