"""Canvas: the names in its download, and its gradebook's columns."""

import re
from collections.abc import Sequence

from grader.lms.interface import Entry, Sender
from grader.lms.sheets import Sheet, cell_at, chosen_column, plain_heading
from grader.model.base import GraderError

NAME, SHEET, IS_DISTINCTIVE = "canvas", "the CSV from Grades > Export", False
_ENTRY = (
    re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]+)_(?:(?P<order>\d+)_|(?=(?:text|link)\.html$))"),
    re.compile(
        r"(?P<name>[^_ ]*)_(?P<late>(?i:LATE)_)?(?P<id>[1-9]\d*)_(?:(?P<order>[1-9]\d*)_|(?=(?:text|link)\.html$))"
    ),
)


def sender(entry: Entry) -> Sender | None:
    found = _ENTRY[0].match(entry.name) or _ENTRY[1].match(entry.name)
    if not found:
        return None
    name = f"anon_{found['id']}" if found["name"] == "anon" else found["name"] or found["id"]
    order = int((found["order"] or "0")[:18])
    return Sender(f"canvas {name} {found['id']}", name, found["id"], "canvas", bool(found["late"]), "", order, found[0])


def grade_column(sheet: Sheet, students: Sequence[list[str]], wanted: str | None) -> tuple[int, str]:
    headings = sheet.headings
    assignments = [index for index, heading in enumerate(headings) if re.search(r"\(\d+\)\s*$", heading)]
    if not assignments:
        raise GraderError("The file has no column like `Homework 1 (1234)`. In Canvas, use Grades > Export.")
    at = chosen_column(headings, assignments, wanted)
    possible = next((row for row in sheet.body if plain_heading(row[0]) == "points possible"), [])
    return at, cell_at(possible, at)
