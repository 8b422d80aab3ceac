"""Reading the schedule in grader.toml, and counting days late."""

import tomllib
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.common.base import GraderError
from grader.course.folder import Course
from grader.course.schedule import Schedule, read_schedule
from tests.support.notebooks import write_course

BERLIN = Schedule("Europe/Berlin")


def read(table, timezone="Europe/Berlin", name="hw"):
    return read_schedule(timezone, tomllib.loads(f"[{name}]\n{table}")).assignments[0]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2027-03-01T17:00:00", "2027-03-01T16:00:00Z"),
        ("2027-07-01 17:00:00", "2027-07-01T15:00:00Z"),
        ("2027-03-01T17:00:00-05:00", "2027-03-01T22:00:00Z"),
        ("2027-03-01", "2027-03-01T22:59:59Z"),
        ('"2027-03-01 17:00"', "2027-03-01T16:00:00Z"),
        ('"2027/03/01"', "2027-03-01T22:59:59Z"),
        ('"1 March 2027 5pm"', "2027-03-01T16:00:00Z"),
        ('"Mar 1, 2027 17:00 UTC"', "2027-03-01T17:00:00Z"),
        ("2027-10-31T02:30:00+01:00", "2027-10-31T01:30:00Z"),
    ],
)
def test_a_time_is_read_in_the_courses_zone_however_it_is_spelt(written, meant):
    assert read(f"due = {written}").due == datetime.fromisoformat(meant)


def test_a_day_alone_opens_at_its_start_and_the_zones_name_may_have_any_case():
    assert read("opens = 2027-03-01", "america/new york").opens == datetime(2027, 3, 1, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("table", "timezone", "cause"),
    [
        ("due = 2027-03-01T17:00:00", "", "in which time zone"),
        ("due = 2027-03-01", "Berlin", "no time zone 'Berlin'"),
        ("due = 2027-03-28T02:30:00", "Europe/Berlin", "doesn't exist in Europe/Berlin"),
        ("due = 2027-10-31T02:30:00", "Europe/Berlin", "comes twice in Europe/Berlin"),
        ('due = "03/04/2027"', "UTC", "can't be read as a time for sure"),
        ('due = "March 2027"', "UTC", "can't be read as a time for sure"),
        ('due = "2027-03-01 17:00 CST"', "UTC", "can't be read as a time for sure"),
        ("due = 17:00:00", "UTC", "is not a day"),
        ("due = 2027-03-02\ncloses = 2027-03-01", "UTC", "in the order due, closes"),
        ("due = 2027-03-02\nlate_per_day = 10", "UTC", "<= 1.0 - at `$.late_per_day`"),
        ("late_per_day = 0.1", "UTC", "needs a `due`"),
        ("tries = 0", "UTC", "$.tries"),
        ("deadline = 2027-03-01", "UTC", "unknown field `deadline`"),
        ('timezone = "UTC"', "", "Move it above"),
        ("exercises = []", "UTC", "is empty"),
        ('groups = "../teams.csv"', "UTC", "in the course's folder"),
        ('exercises = ["a"]\n[other]\nexercises = ["a.ipynb"]', "UTC", "a is in hw already"),
        ("[Total]", "UTC", "That name is taken"),
    ],
)
def test_a_faulty_schedule_is_refused_with_its_cause(table, timezone, cause):
    with pytest.raises(GraderError) as refusal:
        read(table, timezone)
    assert cause in str(refusal.value)


def test_an_exercise_that_isnt_there_is_named_with_a_suggestion(tmp_path):
    write_course(tmp_path, '[assignments.hw]\nexercises = ["sumz"]', sums="")
    with pytest.raises(GraderError, match=r"\[assignments.hw\].*Did you mean sums"):
        _ = Course.open(tmp_path).schedule


@pytest.mark.parametrize(
    ("due", "handed_in", "days"),
    [
        ("2027-03-01 17:00", "2027-03-01 17:00", 0),
        ("2027-03-01 17:00", "2027-03-01 17:00:01", 1),
        ("2027-03-01 17:00", "2027-03-02 17:00", 1),
        ("2027-03-01 17:00", "2027-03-02 17:00:01", 2),
        ("2027-10-30 17:00", "2027-10-31 16:30", 1),  # 24.5 hours, since the clocks went back
        ("2027-10-30 17:00", "2027-10-31 17:01", 2),
        ("2027-03-27 17:00", "2027-03-28 17:30", 1),  # 23.5 hours, since they went forward
        ("2027-03-27 17:00", "2027-03-28 18:01", 2),
        ("2027-10-31 02:40+02:00", "2027-10-31 02:10+01:00", 1),  # Later, though the clock shows less.
        ("2027-10-31 02:10+01:00", "2027-10-31 02:40+02:00", 0),
    ],
)
def test_each_day_begun_counts_and_a_change_of_clocks_costs_none(due, handed_in, days):
    assert BERLIN.days_late(BERLIN.moment(due), BERLIN.moment(handed_in)) == days


@given(
    st.sampled_from(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"]),
    st.datetimes(datetime(2027, 1, 1), datetime(2028, 1, 1), timezones=st.just(UTC)),
    st.lists(st.integers(-3 * 86400, 40 * 86400), min_size=2, max_size=2),
)
def test_later_work_is_never_less_late_and_is_within_an_hour_of_counting_hours(zone, due, seconds):
    earlier, later = (Schedule(zone).days_late(due, due + timedelta(seconds=each)) for each in sorted(seconds))
    assert earlier <= later
    assert (later == 0) == (max(seconds) <= 0)
    assert later == 0 or (later - 1) * 86400 < max(seconds) <= later * 86400 + 3600
