"""Finds when a student's work arrived, and what its lateness costs. The penalty is kept apart from the score.

The days themselves are counted in `course/schedule.py`, which knows the course's time zone.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser as dates
from dateutil import tz
from msgspec.structs import replace

from grader.common.results import Outline
from grader.common.wording import counted, format_points
from grader.course.schedule import Assignment, Schedule
from grader.gradebook.counted_attempt import drop_subject
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.deadlines import deadlines_for
from grader.gradebook.doubts import Doubt, Remedy
from grader.gradebook.intake.rosters import Person
from grader.gradebook.journal import Accepted, Dropped, Journal, Subject
from grader.lms.interface import Sender

_NO_TIME = "It was marked as late, but the download doesn't say how late. No penalty is taken off here."


def handed_in_at(
    sender: Sender, listed: Sequence[Person], assignment: Assignment, schedule: Schedule
) -> datetime | None:
    """Returns when work was handed in, or None if nothing reliable says.

    `listed` are its students' rows in the assignment's Moodle worksheet. Canvas and Moodle put no time into a download,
    so a timestamp.txt in one is the student's own.
    """
    if sender.lms == "canvas":
        return None
    if sender.lms != "moodle":
        return _read_time(sender.submitted, schedule, is_local=bool(sender.lms))
    for person in (person for person in listed if person.lms == "moodle"):
        if person.submitted:
            return _read_time(person.submitted, schedule, is_local=True)
        if assignment.due and (person.seconds_late or not person.late):
            return assignment.due + timedelta(seconds=person.seconds_late)
    return None


def with_lateness(
    results: Sequence[CurrentResult],
    assignment: Assignment,
    schedule: Schedule,
    journal: Journal,
    outlines: Mapping[str, Outline],
) -> list[CurrentResult]:
    """Returns one student's results for an assignment, each with its days late and its part of the penalty.

    The latest notebook sets the days, unless the student is better off with no points for it. So handing one in is
    never worse than leaving it out.
    """
    match, sender = results[0].match, results[0].sender
    people = [*match.people, *([] if match.people else [Person(sender.name, (sender.id,) if sender.id else ())])]
    deadlines = deadlines_for(journal, assignment, people, match.group)
    if not (due := deadlines.due):
        return list(results)
    days = [schedule.days_late(due, each.handed_in_at) if each.handed_in_at else 0 for each in results]
    most = sum(outlines[name].points or 0 for name in assignment.exercises if name in outlines)
    scores = [each.result.score or 0 for each in results]
    charged = min(
        sorted({0, *days}, reverse=True),
        key=lambda last: round(sum(_shares(last, days, scores, assignment.late_per_day * most)), 6),
    )
    shares = _shares(charged, days, scores, assignment.late_per_day * most)
    found = []
    for current, late, share in zip(results, days, shares, strict=True):
        result = current.result
        if not current.handed_in_at:
            result = replace(result, lateness=_NO_TIME if result.late and assignment.late_per_day else "")
        elif late:
            share = round(share, 6)
            message = f"It came {counted(late, 'day')} late: it was due on {schedule.shown(due)}."
            if share:
                message += f" {_penalty_in_words(assignment, max(late, charged), most, result.score or 0, share)}"
            result = replace(result, late=True, days_late=late, penalty=share, lateness=message)
        else:
            result = replace(result, late=False)
        doubts = (*current.doubts, *_after_closing(current, deadlines.closes, schedule, journal))
        found.append(
            replace(current, result=replace(result, doubts=tuple(each.message for each in doubts)), doubts=doubts)
        )
    return found


def _shares(charged: int, days: Sequence[int], scores: Sequence[float], per_day: float) -> list[float]:
    """Returns what each notebook loses if the assignment counts as `charged` days late.

    A notebook that came later than that loses all its points. The other late ones share the penalty by their scores.
    """
    earned = sum(score for score, late in zip(scores, days, strict=True) if 0 < late <= charged)
    lost = min(1, per_day * charged / earned) if earned else 0
    return [score if late > charged else score * lost if late else 0 for score, late in zip(scores, days, strict=True)]


def _penalty_in_words(assignment: Assignment, days: int, most: float, score: float, share: float) -> str:
    """Says how an assignment's penalty comes about, and what `share` of it is taken from a notebook's `score`."""
    percent, whole = format_points(100 * days * assignment.late_per_day), days * assignment.late_per_day * most
    words = (
        f"The penalty for {counted(days, 'day')} is {percent}% of the {format_points(most)} points of "
        f"{assignment.name}, or {format_points(whole)}."
    )
    if share >= round(whole, 6):
        return words
    if share == round(score, 6):
        return f"{words} It takes no more from this notebook than that earned, which is {format_points(share)}."
    return (
        f"{words} It is shared among the late notebooks by their scores, and this one's part is {format_points(share)}."
    )


def _after_closing(
    current: CurrentResult, closes: datetime | None, schedule: Schedule, journal: Journal
) -> list[Doubt]:
    """Returns a doubt if work that the site would have refused came in a download, and nobody has accepted it."""
    if not (current.row and current.handed_in_at and closes and current.handed_in_at > closes):
        return []
    subject = Subject("accepted", current.sender.key, "", str(current.row.id))
    message = f"It came on {schedule.shown(current.handed_in_at)}, after hand-in closed on {schedule.shown(closes)}."
    remedies = (
        Remedy("Accept it, as late work", {subject: Accepted()}, "Accept all these"),
        Remedy("Drop it", {drop_subject(current.row): Dropped()}, "Drop all these"),
    )
    return [] if journal.value(subject) else [Doubt("Handed in after the assignment closed", message, remedies)]


def _read_time(text: str, schedule: Schedule, is_local: bool) -> datetime | None:
    """Reads a download's time. One without a zone is the course's if `is_local`, and else UTC, as nbgrader has it.

    Of abbreviations, only those of the course's own zone are read, since CST and others mean several.
    """
    clock, zone_name = re.fullmatch(r"(?s)(.*?)(?: ([A-Za-z][\w/+-]{2,}))?", text).groups()  # type: ignore[union-attr]
    with suppress(ValueError, OverflowError):
        moment = dates.parse(clock, default=datetime(1, 1, 1), tzinfos=lambda _, offset: offset)
        if moment.year == 1:
            return None
        if moment.tzinfo:
            return moment.astimezone(UTC)
        local = [moment.replace(tzinfo=schedule.zone, fold=fold) for fold in (0, 1)]
        if fitting := [each for each in local if each.tzname() == zone_name or (is_local and not zone_name)]:
            return fitting[0].astimezone(UTC)
        if zone_name in (None, "UTC", "GMT"):
            return moment.replace(tzinfo=UTC)
        if re.fullmatch(r"[A-Z]\w+(/[\w+-]+)+", zone_name) and (zone := tz.gettz(zone_name)):
            return moment.replace(tzinfo=zone).astimezone(UTC)
    return None
