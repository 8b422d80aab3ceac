"""Tells whether two values differ only in how a text is written, as "wednesday" and "Wed" do from "Wednesday"."""

import calendar
import math
import re
from dataclasses import replace

from grader.values.content import Content, Grid, entries, object_array

_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)")
_DURATION = re.compile(r"(\d+) days (\d\d):(\d\d):([\d.]+)")
_UNITS = (86400, 3600, 60, 1)  # seconds
_SHORT_NAMES = {name.casefold(): name[:3].casefold() for name in (*calendar.day_name, *calendar.month_name[1:])}


def plainly_spelt(content: Content) -> Content:
    """Returns a text, or a table's row labels, in lower case and with short names of days and months."""
    if isinstance(content, str):
        return _SHORT_NAMES.get(content.strip().casefold(), content.strip().casefold())
    if isinstance(content, Grid):
        levels = [
            object_array(list(map(plainly_spelt, entries(level)))) if level.dtype == object else level
            for level in content.levels
        ]
        return replace(content, levels=levels)
    return content


def spells_the_duration(one: Content, other: Content) -> bool:
    """Whether one is a duration, and the other is its number of days, hours, minutes or seconds."""
    for duration, number in ((one, other), (other, one)):
        number = int(days[1]) if (days := re.fullmatch(r"(\d+) days", str(number))) else number
        if isinstance(duration, str) and (found := _DURATION.fullmatch(duration)) and isinstance(number, int | float):
            seconds = sum(float(part) * unit for part, unit in zip(found.groups(), _UNITS, strict=True))
            return number == int(found[1]) > 0 or any(
                math.isclose(number * unit, seconds, rel_tol=5e-3) for unit in _UNITS
            )
    return False


def spells_the_date(text: Content, date: Content) -> bool:
    """Whether the text has just this date's year, month and day, in any order, and no time but midnight."""
    if not (isinstance(text, str) and isinstance(date, str) and (found := _DATE.fullmatch(date))):
        return False
    if _DATE.match(text) and not text.startswith(date):  # This form leaves no doubt which number is the month.
        return False
    year, month, day = (str(int(part)) for part in found.groups())
    words = sorted(map(plainly_spelt, re.findall(r"[a-z]{3,}|[1-9]\d*", text.casefold())))
    return any(words == sorted([year, name, day]) for name in (month, calendar.month_abbr[int(month)].casefold()))
