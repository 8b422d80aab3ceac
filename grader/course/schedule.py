"""A course's schedule: the assignments in `grader.toml`, with their times, late penalties, tries and weights.

All times are kept in UTC, since Python compares two times of one zone by the clock, which goes back once a year.
"""

import math
import re
from collections.abc import Collection, Mapping
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import PurePath
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

import msgspec
from dateutil import parser as dates
from dateutil import tz
from msgspec import Meta

from grader.common.base import GraderError, Positive, Record, require

TOTAL = "total"  # In totals.csv, it stands where an assignment's name does.
_DAY = timedelta(days=1)
_END_OF_DAY = time(23, 59, 59)


class Assignment(Record, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """One `[assignments.NAME]` table. The gradebook stores this record."""

    name: str
    exercises: tuple[str, ...]
    opens: datetime | None = None
    due: datetime | None = None
    closes: datetime | None = None
    late_per_day: Annotated[float, Meta(ge=0, le=1)] = 0  # A share of the maximum, for each day begun.
    tries: Positive = 5  # How often the site takes each exercise from one student or team.
    weight: Annotated[float, Meta(ge=0, le=1e6)] = 1
    groups: str = ""  # A CSV of its teams, in the course's folder.
    lms_applies_penalty: bool = False  # Exports then hold the score before the penalty.


class Schedule(Record, frozen=True):
    """The course's time zone and assignments. The gradebook stores this record."""

    timezone: str = ""
    assignments: tuple[Assignment, ...] = ()

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else UTC

    def assignment_of(self, exercise: str | None) -> Assignment | None:
        return next((assignment for assignment in self.assignments if exercise in assignment.exercises), None)

    def named(self, name: str) -> Assignment:
        """Returns the assignment of this name, in any letter case. Raises `GraderError` if there is none."""
        for assignment in self.assignments:
            if assignment.name.casefold() == name.casefold():
                return assignment
        names = ", ".join(assignment.name for assignment in self.assignments) or "no [assignments.NAME] table"
        raise GraderError(f"The course has no assignment {name!r}. Its grader.toml has {names}.")

    def shown(self, moment: datetime) -> str:
        """Returns a time as people in the course read it, such as "Fri 2 Oct 2026, 23:59 CEST"."""
        local = moment.astimezone(self.zone)
        return f"{local:%a} {local.day} {local:%b %Y, %H:%M}{f':{local:%S}' if local.second else ''} {local:%Z}"

    def days_late(self, due: datetime, handed_in: datetime) -> int:
        """Returns how many days had begun between the two times.

        Where the clocks changed in between, it counts by the clock or by the hours, whichever gives fewer.
        """
        if handed_in <= due:
            return 0
        by_hours = handed_in.astimezone(UTC) - due.astimezone(UTC)
        by_clock = handed_in.astimezone(self.zone) - due.astimezone(self.zone)
        return max(1, math.ceil(min(by_hours, by_clock) / _DAY))

    def moment(self, value: object, is_start: bool = False) -> datetime:
        """Returns the moment that a TOML time or a typed one means. A day alone means its end, or its start.

        It raises `GraderError` where that would be a guess.
        """
        value = _typed_time(value) if isinstance(value, str) else value
        if not isinstance(value, date):
            raise GraderError(f"{value} is not a day. Write a time such as 2027-03-01T17:00:00.")
        moment = value if isinstance(value, datetime) else datetime.combine(value, time() if is_start else _END_OF_DAY)
        require(1970 < moment.year < 9000, f"{value} has no likely year.")
        if moment.tzinfo is None:
            advice = 'Put a line such as timezone = "Europe/Berlin" at the top of grader.toml.'
            require(bool(self.timezone), f"Nothing says in which time zone {value} is. {advice}")
            moment = moment.replace(tzinfo=self.zone)
            is_clear = moment.utcoffset() == moment.replace(fold=1).utcoffset()
            if not is_clear and isinstance(value, datetime):
                fault = "comes twice" if tz.datetime_exists(moment) else "doesn't exist"
                raise GraderError(
                    f"{value} {fault} in {self.timezone}, since the clocks change then. Choose another time, or add"
                    " an offset such as +01:00."
                )
            moment = moment.replace(fold=0 if is_start else 1)
        return moment.astimezone(UTC)


def read_schedule(timezone: str, tables: Mapping[str, Mapping[str, Any]]) -> Schedule:
    """Checks the `timezone` and the `[assignments]` of grader.toml. Raises `GraderError`, naming the faulty table."""
    clock = Schedule(_zone_name(timezone))
    assignments: list[Assignment] = []
    for name, table in tables.items():
        try:
            assignments.append(_assignment(name, table, clock, assignments))
        except (GraderError, msgspec.ValidationError) as error:
            raise GraderError(f"grader.toml, [assignments.{name}]: {error}") from None
    return Schedule(clock.timezone, tuple(assignments))


def _assignment(name: str, table: Mapping[str, Any], clock: Schedule, earlier: Collection[Assignment]) -> Assignment:
    require(bool(re.fullmatch(r"\w[\w .-]*", name)), "A name has only letters, digits, spaces, dots, _ and -.")
    taken = [TOTAL, *(other.name.casefold() for other in earlier)]
    require(name.casefold() not in taken, "That name is taken. Choose another.")
    require("timezone" not in table, "`timezone` is for the whole course. Move it above the first table.")
    times = {key: clock.moment(table[key], key == "opens") for key in ("opens", "due", "closes") if key in table}
    require(list(times.values()) == sorted(times.values()), f"The times must be in the order {', '.join(times)}.")
    listed = table.get("exercises", name)
    exercises = [listed] if isinstance(listed, str) else listed
    assignment = msgspec.convert({**table, **times, "name": name, "exercises": exercises}, Assignment)
    is_inside = not PurePath(assignment.groups).is_absolute() and ".." not in PurePath(assignment.groups).parts
    require(is_inside, "`groups` must be a file in the course's folder.")
    require(bool(assignment.due) or not assignment.late_per_day, "`late_per_day` needs a `due`.")
    stems = tuple(dict.fromkeys(re.sub(r"\.(ipynb|py)$", "", exercise) for exercise in assignment.exercises))
    require(bool(stems), "`exercises` is empty.")
    for other in earlier:
        shared = sorted(set(stems) & set(other.exercises))
        require(not shared, f"{', '.join(shared)} is in {other.name} already.")
    return msgspec.structs.replace(assignment, exercises=stems)


def _zone_name(typed: str) -> str:
    """Returns the time zone's name as the tz database spells it."""
    if not typed:
        return ""
    wanted = typed.strip().replace(" ", "_").casefold()
    for name in available_timezones():
        if name.casefold() == wanted:
            return name
    raise GraderError(f'grader.toml: there is no time zone {typed!r}. Write one such as "America/New_York".')


def _typed_time(text: str) -> date:
    """Reads a day or a time that has its year first or its month in words. 03/04/2027 could be either of two days."""
    unclear = GraderError(f"{text!r} can't be read as a time for sure. Write it like 2027-03-01 17:00.")
    if not re.match(r"\s*\d{4}[-/.]\d", text) and not re.search(r"(?i)[a-z]{3}.*\b\d{4}\b", text):
        raise unclear

    def zone(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:  # Abbreviations such as CST mean several zones.
            raise unclear
        return offset

    try:  # What differs between the two readings wasn't typed.
        first, second = (
            dates.parse(text, default=default, tzinfos=zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3, 1))
        )
    except (ValueError, OverflowError):
        raise unclear from None
    if first.date() != second.date():
        raise unclear
    return first if first == second else first.date()
