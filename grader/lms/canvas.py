"""Canvas: the names in its download, and its gradebook's columns."""

import re
from collections.abc import Sequence

from grader.common.base import GraderError
from grader.lms.interface import Entry, GradeColumn, Sender
from grader.lms.spreadsheets import Sheet, cell_at, chosen_column, number_in, plain_heading

NAME, SHEET, IS_DISTINCTIVE = "canvas", "the CSV from Grades > Export", False
TAKES_NOTEBOOKS, EXCUSED = True, "EX"
ADVICE = "Give Canvas the CSV under Grades > Import, and the zip under Re-Upload Submissions."
_ENTRY = (
    re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]+)_(?:(?P<order>\d+)_|(?=(?:text|link)\.html$))"),
    # A name may hold underscores, and a group's may end in a number. Ids are seldom so short.
    re.compile(
        r"(?P<name>[^_ ]+(?:_(?!(?i:LATE)_|\d+_)[^_ ]+)*_\d{1,2}|[^_ ]+(?:_(?!(?i:LATE)_|\d+_)[^_ ]+)+)"
        r"_(?P<late>(?i:LATE)_)?(?P<id>[1-9]\d{2,})_(?:(?P<order>[1-9]\d{3,})_|(?=(?:text|link)\.html$))"
    ),
    re.compile(
        r"(?P<name>[^_ ]*)_(?P<late>(?i:LATE)_)?(?P<id>[1-9]\d*)_(?:(?P<order>[1-9]\d*)_|(?=(?:text|link)\.html$))"
    ),
)


_ABOUT_THE_STUDENT = (  # In the order in which Canvas needs them.
    *("student", "lastname", "firstname", "id", "sis user id", "sis login id"),
    *("integration id", "root account", "section"),
)


def sender(entry: Entry) -> Sender | None:
    found = next(filter(None, (each.match(entry.name) for each in _ENTRY)), None)
    if not found:
        return None
    name = f"anon_{found['id']}" if found["name"] == "anon" else found["name"] or found["id"]
    order = int((found["order"] or "0")[:18])
    others = tuple(reading for reading in _readings(entry.name) if reading[1] != found["id"])
    is_late = bool(found["late"])
    return Sender(f"canvas {name} {found['id']}", name, found["id"], "canvas", is_late, "", order, found[0], others)


def _readings(file: str) -> list[tuple[str, str]]:
    """Returns each name and id that could begin this file name.

    A group's name may end in a number and a student's file may begin with one, so `team_3_2_8_a.ipynb` is from user 3
    of `team`, or from user 2 of `team_3`. The word LATE ends the name, and leaves no such choice.
    """
    first = re.match(r"(?P<name>.*?)_(?P<number>\d+)_", file)
    if not first or first["name"].upper().endswith(("_LATE", "ANON")):
        return []
    ids = re.finditer(r"_(?P<id>[1-9]\d*)(?=_[1-9]\d*_|_(?:text|link)\.html$)", file)
    return [(file[: match.start()], match["id"]) for match in ids if match.start() <= first.end("number")]


def grade_column(sheet: Sheet, wanted: str | None) -> GradeColumn:
    """Returns the assignment's column. It also removes any thousands separator from that column's points."""
    headings = sheet.headings
    assignments = [index for index, heading in enumerate(headings) if re.search(r"\(\d+\)\s*$", heading)]
    if not assignments:
        raise GraderError("The file has no column like `Homework 1 (1234)`. In Canvas, use Grades > Export.")
    at = chosen_column(headings, assignments, wanted)
    possible = next(iter(_points_possible(sheet)), [])
    # Canvas's own import would read 1,000 as 1, and change what the assignment is worth.
    if grouped := re.fullmatch(r"([1-9]\d{0,2}(?:[,. '\u2019]\d{3})+)([.,]\d{1,2})?", cell_at(possible, at)):
        possible[at] = re.sub(r"\D", "", grouped[1]) + (grouped[2] or "")
    return GradeColumn(at, number_in(most := cell_at(possible, at)), "," if "," in most else ".")


def upload(sheet: Sheet, at: int, graded: Sequence[list[str]]) -> bytes:
    """Returns the CSV with only this assignment's column, since Canvas takes every cell that differs for a change."""
    about = [sheet.header.index(heading) for heading in _ABOUT_THE_STUDENT if heading in sheet.header]
    posting = [row for row in sheet.body[:1] if not any(cell_at(row, each) for each in about)]
    return sheet.as_bytes([*posting, *_points_possible(sheet), *graded], [*about, at])


def _points_possible(sheet: Sheet) -> list[list[str]]:
    return [row for row in sheet.body[:5] if "points possible" in map(plain_heading, row)][:1]


def feedback_name(sender: Sender, file: str) -> str:
    """Returns the name of the student's own file, which is the only name under which Canvas takes feedback."""
    name = next((each for each in file.split("/") if each.startswith(sender.prefix)), f"{sender.prefix}feedback.ipynb")
    return re.sub(r" \(\d+\)$", "", name)
