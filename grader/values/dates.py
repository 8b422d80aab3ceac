"""Dates in a table's labels and columns: the many ways to label a month, and text that should have been a date.

A table is a `Grid` here: its `columns` by name, and its row labels as `levels`. `actual` is the student's table.
"""

import calendar
import re
from dataclasses import replace
from datetime import datetime

import numpy as np

from grader.values.content import MISSING, UNNAMED, Array, Content, Grid, entries, object_array
from grader.values.differences import Difference
from grader.values.display import quote

_DAY_OR_MONTH = re.compile(r"\d{4}-\d\d(-\d\d)?")
_MONTH = re.compile(r"\d{4}-(0[1-9]|1[0-2])")
_MONTH_NUMBERS = {
    name.lower(): number
    for number in range(1, 13)
    for name in (str(number), calendar.month_abbr[number], calendar.month_name[number])
}


def by_month(actual: Content, expected: Content) -> tuple[Grid, Grid] | None:
    """Returns both tables with their months written alike, as "2024-03". None if neither is labelled by months.

    `resample` labels a month by its last day or its first, and `to_period` by its name. All are right.
    """
    if not (isinstance(actual, Grid) and isinstance(expected, Grid)):
        return None
    monthly_actual = _dates_to_months(actual, also_in_columns=True)
    monthly_expected = _dates_to_months(expected, also_in_columns=not expected.levels)
    if monthly_expected is not None:
        return monthly_actual or _names_to_months(actual, monthly_expected), monthly_expected
    return None if monthly_actual is None else (monthly_actual, _names_to_months(expected, monthly_actual))


def by_weekday(actual: Content, expected: Content) -> tuple[Grid, Grid] | None:
    """Returns both tables with their rows labelled 0 for Monday to 6 for Sunday. None unless both have weekdays."""
    theirs, ours = (_weekdays(each) if isinstance(each, Grid) else None for each in (actual, expected))
    if theirs is None or ours is None:
        return None
    return replace(actual, levels=[theirs], has_named_index=True), replace(
        expected, levels=[ours], has_named_index=True
    )


def _weekdays(table: Grid) -> Array | None:
    """Reads the seven labels of a table as days: names, or numbers that start on Monday at 0 or at 1."""
    if len(table) != 7 or len(table.levels) > 1:
        return None
    labels = [str(table.label(row)).lower() for row in range(7)]
    spellings = (calendar.day_name, calendar.day_abbr, "0123456", "1234567")
    names = next((each for one in spellings if {*(each := [name.lower() for name in one])} == {*labels}), None)
    return np.array([names.index(label) for label in labels]) if names else None


def month_in(content: Content) -> tuple[int | None, int] | None:
    """Returns the year and the month that a single value names, as "2024-03", "March 2024" and (2024, 3) do.

    The year is None for 3 or "March". A date names its month only if it is the first or the last day.
    """
    if isinstance(content, str) and _DAY_OR_MONTH.fullmatch(content):
        content = _as_months(object_array([content, content]))[0]
    words = re.findall(r"[a-z]+|\d+", str(content).lower()) if isinstance(content, str | int | tuple | list) else []
    years = [int(word) for word in words if len(word) == 4 and word.isdigit()]
    months = [_MONTH_NUMBERS.get(word.lstrip("0")) for word in words if not (len(word) == 4 and word.isdigit())]
    return (years[0] if years else None, months[0]) if len(years) < 2 and len(months) == 1 and months[0] else None


def unparsed_dates(actual: Content, expected: Content) -> Difference | None:
    """Returns a difference if one of the student's columns is still text, where the expected one holds dates."""
    if not (isinstance(actual, Grid) and isinstance(expected, Grid)):
        return None
    for name, column in expected.columns.items():
        if column.dtype.kind == "M" and name in actual.columns and actual.columns[name].dtype.kind != "M":
            path = () if name is UNNAMED else (f"column {quote(name)}",)
            return Difference(actual, "has the right dates, but not the type datetime", path)
    return None


def as_written_in(actual: Content, expected: Content) -> Grid | None:
    """Returns the student's table with its dates as text again, where the expected one has left them as "25/03/2024".

    None if it has no such column.
    """
    if not (isinstance(actual, Grid) and isinstance(expected, Grid)):
        return None
    parsed = (name for name, column in actual.columns.items() if column.dtype.kind == "M" and name in expected.columns)
    written = {name: _as_text(actual.columns[name], expected.columns[name]) for name in parsed}
    texts = {name: column for name, column in written.items() if column is not None}
    return replace(actual, columns=actual.columns | texts) if texts else None


def _as_text(moments: Array, texts: Array) -> Array | None:
    """Returns the moments as they stand among the texts, or None if no one way of reading those gives them all."""
    spelt = {text for text in entries(texts) if isinstance(text, str)} if texts.dtype == object else set()
    parts = {text: [int(each) for each in re.findall(r"\d{1,4}", text)] for text in spelt}
    own = moments.astype("M8[s]").tolist()
    for day, month, year in ((0, 1, 2), (1, 0, 2), (2, 1, 0)) if spelt else ():
        try:
            read = {datetime(n[year], n[month], n[day], *n[3:6]): text for text, n in parts.items()}  # type: ignore[arg-type]
        except (ValueError, IndexError):
            continue
        if all(moment is None or moment in read for moment in own):
            return object_array([read.get(moment, MISSING) for moment in own])
    return None


def _dates_to_months(table: Grid, also_in_columns: bool) -> Grid | None:
    """Returns the table with "2024-03" in place of dates that stand for months, or None if it has no such dates."""
    monthly = replace(table, levels=list(map(_as_months, table.levels)))
    if also_in_columns and len(table.columns) > 1:  # The one column of a Series is never a key.
        monthly = replace(monthly, columns={name: _as_months(column) for name, column in table.columns.items()})
    return None if all(new is old for new, old in zip(monthly.arrays, table.arrays, strict=True)) else monthly


def _as_months(labels: Array) -> Array:
    """Returns texts like "2024-03" if the labels are all months, all first days or all last days. Else, `labels`."""
    is_text = labels.dtype == object and all(isinstance(text, str) and _DAY_OR_MONTH.fullmatch(text) for text in labels)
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


def _names_to_months(table: Grid, model: Grid) -> Grid:
    """Returns the table with labels such as 3, "March" or (2024, 3) rewritten as the months of `model`.

    One key, or two keys side by side, must name exactly the model's months. Otherwise the table comes back unchanged.
    """
    months = next((set(array) for array in model.arrays if _holds_months(array)), set())
    # Where two months share a spelling, one of them is never found, and so that spelling is refused.
    month_spelt = {words: month for month in months for words in _spellings(month)}
    names, depth = list(table.columns), len(table.levels)
    keys = table.arrays if len(names) > 1 else table.levels
    spans = [(start, start + width) for width in (2, 1) for start in range(len(keys) - width + 1)]
    for start, stop in spans:
        labels = zip(*map(entries, keys[start:stop]), strict=True)
        named = [month_spelt.get(tuple(re.findall(r"[a-z]+|[1-9]\d*", str(label).lower()))) for label in labels]
        if set(named) == months and stop <= depth:  # The keys are levels of the index.
            return replace(table, levels=[*table.levels[:start], object_array(named), *table.levels[stop:]])
        if set(named) == months and start >= depth:  # The keys are columns.
            key_names = names[start - depth : stop - depth]
            other_columns = {name: table.columns[name] for name in names if name not in key_names}
            return replace(table, columns={key_names[-1]: object_array(named)} | other_columns)
    return table


def _holds_months(array: Array) -> bool:
    return array.dtype == object and all(_MONTH.fullmatch(str(item)) for item in array)


def _spellings(month: str) -> list[tuple[str, ...]]:
    """Returns the words of each usual label for a month: "2024-03" gives ("3",), ("mar", "2024") and others."""
    year, number = month[:4], int(month[5:])
    names = (str(number), calendar.month_abbr[number].lower(), calendar.month_name[number].lower())
    return [words for name in names for words in ((name,), (name, year), (year, name), (name, year[2:].lstrip("0")))]
