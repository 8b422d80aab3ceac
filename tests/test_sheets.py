"""Rosters and LMS gradebooks, as spreadsheets save them."""

import pytest
from downloads import Canvas, Moodle, csv_of, rows_in
from hypothesis import given
from hypothesis import strategies as st

from grader.gradebook.standings import Standing
from grader.gradebook.store import Row
from grader.intake.rosters import Person, identify, read_roster
from grader.intake.submissions import Submission
from grader.lms import canvas, moodle
from grader.lms.interface import Sender
from grader.lms.systems import TAKING_GRADES
from grader.model.base import GraderError
from grader.model.results import Mark, Result
from grader.platforms.upload import fill_in

ROWS = [["Name", "ID"], ["Zoë Müller", "1001"], ["Roe, Sam", "1002"]]
PEOPLE = [Person("Zoë Müller", ("1001",)), Person("Roe, Sam", ("1002",))]


@given(
    delimiter=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    above=st.sampled_from([[], [["Class list, autumn"], []], [["", ""]]]),
    case=st.sampled_from([str.upper, str.lower, " {} ".format]),
    gap=st.sampled_from([[], [[]], [["", ""]]]),
    turn=st.sampled_from([1, -1]),
)
def test_a_roster_reads_alike_however_it_was_saved(
    tmp_path_factory, delimiter, newline, encoding, above, case, gap, turn
):
    rows = [row[::turn] for row in (*above, list(map(case, ROWS[0])), ROWS[1], *gap, ROWS[2], *gap)]
    path = tmp_path_factory.getbasetemp() / "roster.csv"
    path.write_bytes(csv_of(rows, delimiter=delimiter, lineterminator=newline).encode(encoding))
    assert read_roster(path) == PEOPLE


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (csv_of(Canvas.sheet([(1001, "Alex Doe")])), Person("Doe, Alex", ("1001", "0010019", "u1001"))),
        (csv_of(Moodle.sheet([(1001, "Alex Doe")])), Person("Alex Doe", ("1001", "u1001@example.org"))),
        ("Last Name,First Name,Username\nDoe,Alex,adoe\n", Person("Alex Doe", ("adoe",))),
        ("OrgDefinedId,Last Name,First Name\n#77,Doe,Alex\n", Person("Alex Doe", ("77",))),
        ("ada\n", Person("ada")),
    ],
)
def test_each_kind_of_roster(tmp_path, text, first):
    (tmp_path / "roster.csv").write_text(text, "utf-8")
    assert read_roster(tmp_path / "roster.csv") == [first]


@pytest.mark.parametrize(
    ("content", "words"), [(b"PK\3\4", "save it as CSV"), (b"a,b\n1,2\n", "header row"), (b"name\n", "no students")]
)
def test_a_file_that_is_no_roster_is_refused_with_the_cause(tmp_path, content, words):
    (tmp_path / "roster.csv").write_bytes(content)
    with pytest.raises(GraderError, match=words):
        read_roster(tmp_path / "roster.csv")


def test_nobody_is_matched_by_a_name_that_two_share():
    people = [Person("Doe, Alex", ("1",)), Person("Doe, Alex", ("2",)), Person("Müller, Zoë", ("3",))]
    senders = [Sender("a", "doealex", "2"), Sender("b", "Alex Doe"), Sender("c", "zoe_muller")]
    assert identify(senders, people) == {"a": 1, "c": 2}


def standing(number, *scores, status="graded"):
    marks = tuple(Mark(f"q{n}", "correct", score, 5) for n, score in enumerate(scores))
    total = sum(filter(None, scores)) if scores else None
    result = Result(f"s{number}", "hw", "hw", status, total, 10, ("A cause.",), marks)
    sender = Sender(str(number), result.student, str(number))
    return Standing(result, sender, result, Row(1, Submission(sender, "hw"), 1, "", result))


@pytest.mark.parametrize("lms", [Canvas, Moodle])
def test_only_complete_marks_are_filled_in_and_all_else_is_untouched(tmp_path, lms):
    rows = lms.sheet([(n, f"Student Number{n}") for n in range(1, 7)])
    by_number = {n: next(row for row in rows if f"Number{n}" in row[0] + row[1]) for n in range(1, 7)}
    by_number[4][lms.column], by_number[6][lms.column] = "12.00", "EX"
    (tmp_path / "in.csv").write_text(csv_of(rows), "utf-8", newline="")
    found = [standing(1, 5, 2.5), standing(2, 5, None), standing(3, status="failed"), standing(5, 0, 0)]
    filled = fill_in(
        TAKING_GRADES[lms.name],
        tmp_path / "in.csv",
        [*found, standing(6, 5, 5), standing(9, 5, 5)],
        None if lms is Moodle else "errors",
        None,
    )
    (tmp_path / "out.csv").write_bytes(filled.sheet)
    by_number[1][lms.column], by_number[5][lms.column] = "25.5", "0"
    assert rows_in(tmp_path / "out.csv") == rows
    causes = ["no row", "`q1` is still to be marked", "failed", "nothing was handed in"]
    assert all(words in line for words, line in zip(causes, filled.outstanding, strict=True))


def test_a_localised_worksheet_keeps_its_separator_and_decimal_comma(tmp_path):
    text = (
        "ID;Vollständiger Name;Status;Bewertung;Bestwertung;Zuletzt geändert (Bewertung)\r\n"
        "Teilnehmer/in1;Zoë Müller;Abgegeben;{};34,00;-\r\nTeilnehmer/in2;Sam Roe;Keine Abgabe;;34,00;-\r\n"
    )
    (tmp_path / "in.csv").write_bytes(text.format("").encode("utf-8-sig"))
    filled = fill_in(moodle, tmp_path / "in.csv", [standing(1, 5, 2.5)], None, None)
    assert filled.sheet == text.format("25,5").encode("utf-8-sig")


def test_an_unclear_column_is_asked_about(tmp_path):
    (tmp_path / "in.csv").write_text(csv_of(Canvas.sheet([(1, "Alex Doe")])), "utf-8")
    with pytest.raises(GraderError, match=r"--column: 'Quiz \(76\)' or 'Errors \(77\)'"):
        fill_in(canvas, tmp_path / "in.csv", [], None, None)
