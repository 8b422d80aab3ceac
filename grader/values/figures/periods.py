"""Lines up two series that name the same days, months, quarters or years in different ways."""

import calendar
import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from grader.values.content import Array
from grader.values.figures.scene import Series

_MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august", "september", "october"]
_MONTHS += ["november", "december"]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
# The order of a label's words: Y is a year, y a year of two digits, m a month's number, b its name, and q a quarter.
_FORMS = {
    "day": ("Ymd", "dmY", "mdY", "dbY", "bdY", "Ybd", "dby", "bdy", "dmy", "mdy"),
    "month": ("Ym", "mY", "bY", "Yb", "by"),
    "quarter": ("Yq", "qY", "qy", "yq"),
    "day of the year": ("db", "bd"),
    "month of the year": ("b",),
    "quarter of the year": ("q",),
    "weekday": ("w",),
}
_PATTERNS = {"Y": r"[12]\d{3}", "y": r"\d\d", "m": r"\d\d?", "d": r"\d\d?", "q": r"q[1-4]"}
_MOST_LABELS = 5000


def on_one_calendar(actual: Series, expected: Series) -> Iterator[tuple[Series, Series]]:
    """Yields both series with the numbers of their periods as places, for each way in which both can be read so."""
    if len(actual.at) != len(expected.at):
        return
    actual_periods, expected_periods = list(_labelled_periods(actual)), list(_labelled_periods(expected))
    pairs = [(one, other) for unit, one in actual_periods for same, other in expected_periods if unit == same]
    pairs += [(one, other) for unit, one in actual_periods for other in _in_unit(expected, expected_periods, unit)]
    pairs += [(one, other) for unit, other in expected_periods for one in _in_unit(actual, actual_periods, unit)]
    if any(not series.names and np.isin(series.at, range(1, 13)).all() for series in (actual, expected)):
        unit = "month of the year"  # One of them may have the numbers that `dt.month` gives.
        others = list(_in_unit(expected, expected_periods, unit))
        pairs += [(one, other) for one in _in_unit(actual, actual_periods, unit) for other in others]
    if not (actual.names or expected.names):
        for unit in ("month", "quarter", "year"):
            pairs += [(one, other) for one in _whole_periods(actual, unit) for other in _whole_periods(expected, unit)]
    for one, other in pairs:
        # pandas labels only some of a line's categories. The rest stand between them, in the other's order.
        one, other = (np.where(np.isnan(a), np.sort(b), a) for a, b in ((one, other), (other, one)))
        if np.isfinite(one).all():
            yield replace(actual, at=one, names=()), replace(expected, at=other, names=())


def _labelled_periods(series: Series) -> Iterator[tuple[str, Array]]:
    """Yields the unit and the periods for each form that fits all the labels. A hidden label gives NaN."""
    if not any(series.names) or len(labels := set(series.names) - {""}) > _MOST_LABELS:
        return
    words = {
        label: re.findall(r"q[1-4]|[^\W\d]+|\d+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", label)) for label in labels
    }
    for unit, forms in _FORMS.items():
        for form in forms:
            with suppress(ValueError):
                periods = {label: _period(_date(words[label], form), unit) for label in labels}
                yield unit, np.array([periods.get(name, np.nan) for name in series.names], float)


def _date(words: list[str], form: str) -> datetime.date:
    """Returns the first day that the words stand for. Raises ValueError if they aren't of that form."""
    year, month, day = 2024, 1, 1  # A leap year that begins on a Monday.
    for letter, word in zip(form, words, strict=True):
        if letter in "bw":
            names = _MONTHS if letter == "b" else _WEEKDAYS
            number = [name[: max(len(word), 3)] for name in names].index(word) + 1
        elif re.fullmatch(_PATTERNS[letter], word):
            number = int(word.removeprefix("q"))
        else:
            raise ValueError(word)
        year = {"Y": number, "y": number + (2000 if number < 69 else 1900)}.get(letter, year)
        month = {"m": number, "b": number, "q": 3 * number - 2}.get(letter, month)
        day = number if letter in "dw" else day
    return datetime.date(year, month, day)


def _period(date: datetime.date, unit: str) -> int:
    """Returns a number for the period of this unit in which a date lies."""
    quarter = (date.month + 2) // 3
    return {
        "day": date.toordinal(),
        "month": 12 * date.year + date.month,
        "quarter": 4 * date.year + quarter,
        "year": date.year,
        "day of the year": 100 * date.month + date.day,
        "month of the year": date.month,
        "quarter of the year": quarter,
        "weekday": date.weekday(),
    }[unit]


def _in_unit(series: Series, labelled: list[tuple[str, Array]], unit: str) -> Iterator[Array]:
    """Yields the periods of a series that has dates, or that has a year in its labels where the unit has none."""
    if series.names:
        size = {"month of the year": 12, "quarter of the year": 4}.get(unit, 0)
        found = [(each - 1) % size + 1 for own, each in labelled if size and unit.startswith(own) and own != unit]
    elif unit in ("month of the year", "quarter of the year") and np.isin(series.at, range(1, 13)).all():
        found = [series.at]
    else:
        found = [np.array([_period(date, unit) for date in dates], float)] if (dates := _dates(series)) else []
    # Two dates in one month aren't that month.
    yield from (each for each in found if len(np.unique(each, equal_nan=False)) >= len(np.unique(series.at)))


def _whole_periods(series: Series, unit: str) -> Iterator[Array]:
    """Yields the periods of dates that are all first days, or all last days, of that unit."""
    if unit == "year" and np.isin(series.at, range(1000, 2500)).all():
        yield series.at
    elif (np.diff(np.unique(series.at)) > 27).all() and (dates := _dates(series)):
        months = {"month": 1, "quarter": 3, "year": 12}[unit]
        are_first = all(date.day == 1 and (date.month - 1) % months == 0 for date in dates)
        are_last = all(
            date.day == calendar.monthrange(date.year, date.month)[1] and date.month % months == 0 for date in dates
        )
        if (are_first or are_last) and len(set(dates)) == len(np.unique(series.at)):
            yield np.array([_period(date, unit) for date in dates], float)


def _dates(series: Series) -> list[datetime.date]:
    """Returns the places as dates, or nothing where they can hardly be dates. Days are counted from 1970."""
    if len(series.at) > _MOST_LABELS or not 100 < abs(series.at).max() < 200_000:
        return []
    return list(np.floor(series.at).astype(int).astype("M8[D]").tolist())
