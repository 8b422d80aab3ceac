"""Moodle: the names in its download, and the worksheet and the feedback that it takes back."""

import re
from collections.abc import Sequence

from grader.common.base import GraderError
from grader.lms.interface import Entry, GradeColumn, Sender
from grader.lms.moodle_worksheet import Worksheet, is_on_a_scale, read_worksheet
from grader.lms.spreadsheets import Sheet, cell_at, chosen_column, number_in

NAME, SHEET, IS_DISTINCTIVE = "moodle", "the assignment's offline grading worksheet", True
TAKES_NOTEBOOKS, EXCUSED = False, ""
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


def grade_column(sheet: Sheet, wanted: str | None) -> GradeColumn:
    worksheet = read_worksheet(sheet) or Worksheet(None, None, None)
    if not worksheet.maximum and is_on_a_scale(sheet):
        raise GraderError(
            "This assignment is graded on a scale, so Moodle takes no points for it. Set its type to Point."
        )
    at = chosen_column(sheet.headings, range(len(sheet.headings)), wanted) if wanted else worksheet.grade
    if at is None:
        raise GraderError(
            "The file has no Grade column. Use Moodle's offline grading worksheet, or name the column with --column."
        )
    most = next(filter(number_in, (cell_at(row, worksheet.maximum or at + 1) for row in sheet.body)), "")
    # Moodle reads a point in every language, but an English site would cut off the decimals after a comma.
    has_comma = "," in most and sheet.header[0] != "identifier"
    return GradeColumn(at, number_in(most), "," if has_comma else ".", is_capped=True)


def upload(sheet: Sheet, at: int, graded: Sequence[list[str]]) -> bytes:
    return sheet.as_bytes(graded, range(len(sheet.headings)))


def feedback_name(sender: Sender, file: str) -> str:
    """Returns a name with the participant's number. The default group has none, so it can't get feedback this way."""
    return f"{sender.prefix}feedback.html" if sender.id else ""
