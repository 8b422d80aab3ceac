"""Moodle: the names in its download, and its offline grading worksheet."""

import re
from collections.abc import Sequence

from grader.lms.interface import Entry, Sender
from grader.lms.sheets import Sheet, cell_at, chosen_column
from grader.model.base import GraderError

NAME, SHEET, IS_DISTINCTIVE = "moodle", "the assignment's offline grading worksheet", True
TAKES_NOTEBOOKS = False
ADVICE = "Upload the worksheet before the zip: Moodle skips rows that have changed since, and feedback changes them."
# For a team, the name and the number are the group's. The default group has no number.
_ENTRY = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_(?:file|onlinetext|[a-z]+)_?")


def sender(entry: Entry) -> Sender | None:
    found = _ENTRY.match(entry.name)
    if not found:
        return None
    prefix = f"{entry.name}/" if entry.is_folder and found[0] == entry.name else found[0]
    name, number = found["name"].strip(), found["id"] or ""
    return Sender(f"moodle {number or name}", name or number or "unnamed", number, "moodle", prefix=prefix)


def grade_column(sheet: Sheet, students: Sequence[list[str]], wanted: str | None) -> tuple[int, str]:
    """The headings are localised, but the maximum always follows the grade, and is the same in each row."""

    if sheet.header_at is None:
        sheet.header_at = next(index for index, row in enumerate(sheet.rows) if row is students[0]) - 1
    headings = sheet.headings

    def is_maximum(column: int) -> bool:
        values = {cell_at(row, column) for row in students}
        return len(values) == 1 and bool(re.fullmatch(r"\d+[.,]\d+", values.pop()))

    if wanted or "grade" in sheet.header:
        at = chosen_column(headings, range(len(headings)), wanted or "grade")
    elif maxima := [column for column in range(2, len(headings)) if is_maximum(column)]:
        at = maxima[-1] - 1
    else:
        raise GraderError(
            "The file has no Grade column. Use Moodle's offline grading worksheet, or name the column with --column."
        )
    most = sheet.header.index("maximum grade") if "maximum grade" in sheet.header else at + 1
    return at, cell_at(students[0], most)


def columns_to_send(sheet: Sheet, at: int) -> list[int]:
    return list(range(max(map(len, sheet.rows))))


def feedback_name(sender: Sender, file: str) -> str:
    return f"{sender.prefix}feedback.html"
