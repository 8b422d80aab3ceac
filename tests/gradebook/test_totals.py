"""A term without the site: late penalties from downloads, extensions, totals, and assignments that stay apart."""

import csv
import json
import random
import sys
from datetime import UTC, datetime, timedelta

import pytest

from grader.cli.commands.extend import excuse, extend
from grader.cli.platforms.gradescope import grade_submission
from grader.common.base import GraderError
from grader.common.results import Outline, Result
from grader.course.schedule import Assignment, Schedule
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.intake.identities import is_same_person
from grader.gradebook.intake.rosters import Person, read_roster
from grader.gradebook.journal import Journal
from grader.gradebook.lateness import handed_in_at, with_lateness
from grader.gradebook.store import Gradebook
from grader.lms.interface import Sender
from tests.support.lms_downloads import Canvas, Moodle, csv_of
from tests.support.notebooks import grader, results_in, write_course
from tests.support.term import SUMS, in_days, schedule, sums, totals_in

DUE = datetime(2025, 3, 3, 16, tzinfo=UTC)  # 17:00 in Berlin
ONE = {"exercises": ["sums"], "due": DUE, "late_per_day": 0.1}
TWO = {"exercises": ["more"], "due": DUE, "weight": 3}


def course(day, one=ONE, two=TWO, **solutions):
    (day.folder / "solutions" / "hw.py").unlink(missing_ok=True)
    write_course(day.folder, schedule(one=one, two=two), **{"sums": SUMS, "more": SUMS} | solutions)
    day.exercise = "sums"
    return day


def stamped(student, time, notebook=None, folder="subs", name="sums"):
    place = f"{folder}/{student}/{name}"
    return {f"{place}/{name}.ipynb": notebook or sums(exercise=name), f"{place}/timestamp.txt": time}


def grant(command, day, *arguments, **options):
    command(*arguments, course_folder=day.folder, out=day.out, **options)
    return totals_in(day.out)


def test_penalties_extensions_and_excusals_go_into_the_totals_the_page_and_the_history(day):
    files = stamped("ada", "2025-03-03 16:00:00 UTC") | stamped("bob", "2025-03-04 16:00:01.25 UTC", sums(largest=3))
    files |= stamped("ada", "2025-03-01 09:00:00 UTC", sums(total=1, exercise="more"), name="more")
    course(day).grade(files=files | {"roster.csv": "id\nada\nbob\ncy\n"}, roster="roster.csv")
    assert (day.out / "totals.csv").read_text().splitlines() == [
        "student,assignment,score,max_score,days_late,penalty,final",
        *("ada,one,10,10,0,0,10", "ada,two,4,10,0,0,4", "ada,total,55,100,,0,55"),
        *("bob,one,6,10,2,2,4", "bob,two,0,10,0,0,0", "bob,total,15,100,,5,10"),
        *("cy,one,0,10,0,0,0", "cy,two,0,10,0,0,0", "cy,total,0,100,,0,0"),
    ]
    (bob,) = (each for each in results_in(day.out) if each.get("penalty"))
    assert (bob["student"], bob["score"], bob["days_late"], bob["late"]) == ("bob", 6, 2, True)
    assert "6 <small>of 10 points, or 4 after the late penalty" in (day.out / bob["page"]).read_text()
    with open(day.out / "grades.csv") as file:
        assert [(row["score"], row["penalty"]) for row in csv.DictReader(file) if row["late"]] == [("6", "2")]
    assert day.export() == {"ada": 100, "bob": 40}
    assert "bob (1002) was 2 days late: 60 less a penalty of 20." in day.filled.remarks

    assert grant(extend, day, "BOB", "One", until="2025-03-04 12:00")["bob", "one"] == ("6", "10", "1", "1", "5")
    assert grant(extend, day, "bob", "one", until="2025-03-04")["bob", "one"] == ("6", "10", "0", "0", "6")
    assert grant(extend, day, "cy", "one", until=in_days(2).isoformat())["cy", "one"] == ("", "10", "", "", "")
    totals = grant(excuse, day, "bob", "two")
    assert (totals["bob", "two"][-1], totals["bob", "total"][-1], totals["cy", "total"][-1]) == ("EX", "60", "")
    day.export(exercises=["more"], as_numbers=False)
    assert [row[-1] for row in day.sent[3:]] == ["40", "EX"]
    history = day.marker().get("history")
    assert "extended one for bob until Tue 4 Mar 2025, 23:59:59 CET" in history.text
    assert "excused bob from two" in history.text and "UTC" not in history.text
    history.press("Undo")
    assert grant(extend, day, "bob", "one", withdraw=True)["bob", "total"][-1] == "10"
    for arguments, until, cause in [
        (("dee", "one"), "2025-04-01", "No student or team"),
        (("bob", "three"), "2025-04-01", "has one, two"),
        (("bob", "one"), "2025-03-01", "must end later"),
    ]:
        with pytest.raises(GraderError, match=cause):
            grant(extend, day, *arguments, until=until)


@pytest.mark.slow
def test_a_late_notebook_costs_at_most_what_it_earns_and_work_after_closing_waits_for_a_person(day):
    both = {"exercises": ["sums", "more"], "due": DUE, "closes": DUE.replace(day=20), "late_per_day": 0.1}
    files = stamped("ada", "2025-03-01 09:00:00 UTC") | stamped("ada", "2025-03-12 09:00:00 UTC", name="more")
    files |= stamped("bob", "2025-03-21 09:00:00 UTC")
    course(day, both, {"exercises": ["later"], "due": in_days(3)}, later=SUMS).grade(files=files)
    totals = totals_in(day.out)
    assert (totals["ada", "one"], totals["bob", "one"]) == (("20", "20", "9", "10", "10"), ("10", "20", "18", "10", ""))
    assert (totals["ada", "two"], totals["ada", "total"]) == (("",) * 5, ("100", "100", "", "50", ""))
    assert "bob" not in day.export()
    day.marker().settle("Accept it")
    assert day.export() == {"ada": 100, "bob": 0}


@pytest.mark.slow
def test_a_download_without_times_costs_nothing_and_says_so_and_no_penalty_is_taken_twice(day, capsys):
    late = Canvas.entry("Ada One", 1001, "hw.zip").replace("_1001", "_LATE_1001")[:-4]
    files = {f"subs/{late}.ipynb": sums()} | stamped("bob", "2025-03-04 09:00:00 UTC", folder="own")
    course(day).grade("subs", "own", files=files)
    assert "No time is known for 1 submission of one" in capsys.readouterr().err
    assert totals_in(day.out)["oneada", "one"] == ("10", "10", "0", "0", "10")
    assert "doesn't say how late" in day.results()["oneada"]["lateness"]
    sheet = Canvas.sheet([(1001, "Ada One"), (1002, "Bob Two")])
    sheet[4][3] = "bob"
    assert day.export(sheet) == {"One, Ada": 34, "Two, Bob": 30.6}
    course(day, ONE | {"lms_applies_penalty": True})
    day.put({"sheet.csv": csv_of(sheet)})
    grader("export", "canvas", "sheet.csv", "--assignment", "one", "--column", "Errors", cwd=day.folder)
    assert (day.out / "export" / "canvas-sums-grades.csv").read_text().splitlines()[-1].endswith(",34")
    assert totals_in(day.out)["Two, Bob", "one"] == ("10", "10", "1", "1", "9")


@pytest.mark.slow
def test_each_moodle_worksheet_holds_for_its_own_assignment_and_a_student_is_one_row(day):
    first = Moodle.german_sheet((11, "Ada One", "Abgegeben - 1 Tag 2 Stunden später"), (12, "Bob Two", "Abgegeben"))
    second = Moodle.german_sheet((21, "Ada One", "Abgegeben"), (22, "Bob Two", "Abgegeben - 5 Minuten später"))
    for row in (*first[1:], *second[1:]):
        row[2] = f"{row[1][:3]}@example.org"
    course(day, two=TWO | {"late_per_day": 0.5})
    for folder, sheet, numbers, name in (("a", first, (11, 12), "sums"), ("b", second, (21, 22), "more")):
        entries = map(Moodle.entry, ("Ada One", "Bob Two"), numbers)
        files = {f"{folder}/{entry}": sums(exercise=name) for entry in entries}
        day.grade(folder, files=files | {"sheet.csv": csv_of(sheet)}, roster="sheet.csv")
    assert {key: row[2:] for key, row in totals_in(day.out).items()} == {
        ("Ada One", "one"): ("2", "2", "8"),
        ("Ada One", "two"): ("0", "0", "10"),
        ("Ada One", "total"): ("", "5", "95"),
        ("Bob Two", "one"): ("0", "0", "10"),
        ("Bob Two", "two"): ("1", "5", "5"),
        ("Bob Two", "total"): ("", "37.5", "62.5"),
    }


@pytest.mark.parametrize(
    ("lms", "submitted", "meant"),
    [
        ("", "2025-03-04 16:00:00 UTC", "2025-03-04T16:00Z"),
        ("", "2025-03-04 16:00:00", "2025-03-04T16:00Z"),
        ("", "2025-03-04 16:00:00 CET", "2025-03-04T15:00Z"),
        ("", "2025-03-04 16:00:00 America/Los_Angeles", "2025-03-05T00:00Z"),
        ("", "2025-03-04 16:00:00+05:30", "2025-03-04T10:30Z"),
        ("", "2025-03-04 16:00:00 CST", None),
        ("", "16:00", None),
        ("", "", None),
        ("blackboard", "2025-07-04 16:00:00", "2025-07-04T14:00Z"),
        ("canvas", "2025-03-01 16:00:00 UTC", None),  # It can only be the student's own timestamp.txt.
        ("moodle", "2025-03-01 16:00:00 UTC", None),
    ],
)
def test_a_downloads_time_is_used_only_where_it_is_sure(lms, submitted, meant):
    sender, assignment = Sender("k", "Ada", lms=lms, submitted=submitted), Assignment(name="a", exercises=(), due=DUE)
    assert handed_in_at(sender, (), assignment, Schedule("Europe/Berlin")) == (meant and datetime.fromisoformat(meant))


@pytest.mark.parametrize(
    ("status", "modified", "days"),
    [
        ("Submitted for grading", "-", 0),
        ("Submitted for grading - 23 hours 59 mins late", "-", 1),
        ("Submitted for grading - 1 day late", "-", 2),
        ("Submitted for grading", "Wednesday, 5 March 2025, 4:59 PM", 2),
        ("Submitted for grading - Extension granted until: Friday, 7 March 2025, 5:00 PM", "6 March 2025, 4:59 PM", 0),
        ("Remis pour évaluation - 3 jours 1 heure en retard", "jeudi 6 mars 2025, 18:00", 4),
        ("Pateikta - 3 dienos vėliau", "-", None),
    ],
)
def test_moodles_worksheet_tells_how_late_or_that_it_cant_be_known(tmp_path, status, modified, days):
    header, row = Moodle.sheet([(11, "Ada One")])
    (tmp_path / "sheet.csv").write_text(
        csv_of([[*header, "Last modified (submission)"], [*row[:3], status, *row[4:], modified]]), "utf-8"
    )
    clock, assignment = Schedule("Europe/Berlin"), Assignment(name="a", exercises=(), due=DUE)
    moment = handed_in_at(Sender("k", "Ada", lms="moodle"), read_roster(tmp_path / "sheet.csv"), assignment, clock)
    assert (moment and clock.days_late(DUE, moment)) == days


@pytest.mark.slow
def test_one_assignments_teams_unreadable_file_and_broken_solution_leave_the_other_alone(day):
    files = {f"b/{name}/x.ipynb": sums(total, exercise="more") for name, total in (("ada", 16), ("bob", 0))}
    files |= {"roster.csv": "id\nada\nbob\ncy\n", "teams.csv": "group,id\nT,ada\nT,bob\n"}
    course(day).grade("b", files=files, roster="roster.csv")
    day.grade("a", files={"a/ada/x.ipynb": sums(), "a/cy/x.ipynb": b"{"}, groups="teams.csv")
    finals = {key: row[-1] for key, row in totals_in(day.out).items() if key[1] != "total"}
    assert list(finals.values()) == ["10", "10", "10", "4", "", "0"]
    assert [(each["student"], each["exercise"]) for each in results_in(day.out) if each["status"] == "missing"] == [
        ("cy", "more")
    ]

    for broken in (SUMS.replace("sum(numbers)", "1 / 0"), SUMS.replace("### END SOLUTION", "")):
        course(day, more=broken)
        day.put({"a/cy/x.ipynb": sums(more=f"# {len(broken)}"), "b/cy/x.ipynb": sums(exercise="more")})
        said = grader("grade", "a", "b", cwd=day.folder, status=2).said
        assert "The other exercises are graded" in said and "more.py" in said
        assert [totals_in(day.out)["cy", name][-1] for name in ("one", "two")] == ["10", ""]
    course(day).grade("a", "b")
    assert totals_in(day.out)["cy", "total"][-1] == "100"


@pytest.mark.slow
def test_installing_a_package_grades_only_the_open_assignment_again(day, tmp_path, monkeypatch):
    files = {"subs/ada/a.ipynb": sums(), "subs/ada/b.ipynb": sums(exercise="more")}
    assert course(day, two=TWO | {"due": in_days(3)}).grade(files=files).graded == 2
    (tmp_path / "packages" / "new-1.0.dist-info").mkdir(parents=True)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "packages")])
    assert day.grade().graded == 1


def test_handing_in_one_more_late_notebook_never_lowers_the_total(tmp_path):
    rng, names = random.Random(1), ("a", "b", "c")
    assignment = Assignment(name="one", exercises=names, due=DUE, late_per_day=0.1)
    outlines = dict.fromkeys(names, Outline("", "", (), 10))
    with Gradebook.open(tmp_path, create=True) as book:
        journal = Journal(book)

    def final(notebooks):
        results = [
            CurrentResult(Result(score=score), Sender("ada", "ada"), Result(), handed_in_at=DUE + timedelta(days))
            for score, days in notebooks
        ]
        late = with_lateness(results, assignment, Schedule(), journal, outlines)
        assert all(0 <= each.result.penalty <= each.result.score for each in late)
        return sum(each.result.score - each.result.penalty for each in late)

    assert final([(10, 1), (1, 5)]) == 7 and final([(10, 1), (10, 2)]) == 14
    for _ in range(300):
        notebooks = [(rng.randint(0, 10), rng.randint(0, 6)) for _ in names]
        assert final(notebooks[:1]) - 1e-5 <= final(notebooks[:2]) <= final(notebooks) + 1e-5


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        (Person("Al Kim", ("al@a.example",)), Person("Al Lee", ("al@b.example",)), False),
        (Person("Al Kim", ("al@a.example",)), Person("Kim, A.", ("AL",)), True),
        (Person("Al Kim", ("17", "204")), Person("Bo Lee", ("204", "311")), False),
        (Person("Al Lee", ("17", "204"), lms="canvas"), Person("Bo Lee", ("204", "9"), lms="canvas"), False),
        (Person("Al Kim", ("204",), lms="canvas"), Person("Bo Lee", ("204",)), False),
        (Person("kimal", ("204",), lms="canvas"), Person("Al Kim", ("204",)), True),
        (Person("Al Kim", ("204",)), Person("Bo Lee", ("0204",)), True),
        (Person("204"), Person("Bo Lee", ("17", "204"), lms="canvas"), True),
    ],
)
def test_an_id_that_is_shared_by_chance_doesnt_make_two_students_one(first, second, is_same):
    assert is_same_person(first, second) == is_same_person(second, first) == is_same


@pytest.mark.slow
def test_grants_and_teams_outlast_a_later_due_time_a_new_name_and_a_member_who_leaves(day):
    files = stamped("ada", "2025-03-05 09:00:00 UTC") | {"roster.csv": "id\nada\nbob\ncy\n"}
    (day.folder / "teams.csv").write_text("group,id\nCats,ada\nCats,bob\nCats,cy\n")
    one = ONE | {"groups": "teams.csv"}
    course(day, one).grade(files=files, roster="roster.csv")
    assert grant(extend, day, "bob", "one", until="2025-03-04 12:00")["cy", "one"][2:] == ("1", "1", "9")
    (day.folder / "grader.toml").write_text(schedule(first=one, two=TWO))
    day.grade(files={"roster.csv": "id\nada\ncy\n"}, roster="roster.csv")
    assert totals_in(day.out)["cy", "first"][2:] == ("1", "1", "9")
    (day.folder / "grader.toml").write_text(schedule(first=one | {"due": DUE.replace(day=9)}, two=TWO))
    day.grade()
    assert totals_in(day.out)["cy", "first"][2:] == ("0", "0", "10")


@pytest.mark.slow
def test_an_extension_follows_an_assignment_that_is_renamed_with_its_exercise(day):
    files = stamped("ada", "2025-03-05 09:00:00 UTC") | stamped("bob", "2025-03-05 09:00:00 UTC")
    (course(day).folder / "grader.toml").write_text(schedule(sums={"due": DUE, "late_per_day": 0.1}))
    (day.folder / "solutions" / "more.py").unlink()
    day.grade(files=files)
    grant(extend, day, "ada", "sums", until="2025-03-06")
    (day.folder / "solutions" / "sums.py").rename(day.folder / "solutions" / "adding.py")
    (day.folder / "grader.toml").write_text(schedule(adding={"due": DUE, "late_per_day": 0.1}))
    day.grade()
    assert [totals_in(day.out)[name, "adding"][-1] for name in ("ada", "bob")] == ["10", "8"]


@pytest.mark.slow
def test_teams_from_before_the_schedule_hold_only_for_what_was_graded_then(day):
    course(day)
    (day.folder / "grader.toml").write_text("")
    day.out.mkdir()
    (day.out / "totals.csv").write_text("my own")
    lists = {"roster.csv": "id\nada\nbob\ncy\n", "teams.csv": "group,id\nCats,ada\nCats,bob\n"}
    day.grade(files=stamped("ada", "") | stamped("cy", "") | lists, roster="roster.csv", groups="teams.csv")
    assert (day.out / "totals.csv").read_text() == "my own"
    course(day).grade(files=stamped("ada", "", name="more"))
    assert [totals_in(day.out)["bob", name][-1] for name in ("one", "two")] == ["10", "0"]


def test_a_course_without_a_schedule_has_no_totals(day):
    day.grade(files={"subs/ada/a.ipynb": sums()})
    assert not (day.out / "totals.csv").exists()
    with pytest.raises(GraderError, match="has no schedule"):
        grant(extend, day, "ada", "hw", until="2025-04-01")


@pytest.mark.slow
def test_gradescope_gets_the_penalty_as_an_entry_of_its_own_and_its_extensions_hold(tmp_path):
    write_course(tmp_path / "source" / "course", schedule(one=ONE, two=TWO), sums=SUMS)
    (tmp_path / "submission").mkdir()
    (tmp_path / "submission" / "sums.ipynb").write_bytes(sums())
    metadata = {"created_at": "2025-03-06T09:00:00.5-07:00", "assignment": {"due_date": "2025-03-03T09:00:00.0-07:00"}}
    for own, scores in (({}, [6, 4, -4]), ({"assignment": {"due_date": "2025-03-07T09:00:00-07:00"}}, [6, 4])):
        (tmp_path / "submission_metadata.json").write_text(json.dumps(metadata | {"users": [own]}))
        assert [each["score"] for each in grade_submission(tmp_path, "auto")["tests"]] == scores
