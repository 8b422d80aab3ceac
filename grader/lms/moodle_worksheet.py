"""Reads Moodle's offline grading worksheet in any language.

Its headings and statuses are translated, but their order is fixed: the participant's number, their name and other
details, the status, dates and the team where there are any, the grade, the maximum, and then columns of text.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from dateutil import parser as dates

from grader.lms.spreadsheets import Sheet, cell_at, number_in, plain_heading

PARTICIPANT = re.compile(r"([^\W\d][^\d@]*)(\d+)")
_STATUS = re.compile(
    r"status|statut|stato|estado|estat|egoera|būsena|durum|stav|статус|κατάσταση|ステータス|状态|상태|الحالة"
)
_FEWEST_COLUMNS = 5
_HAS_A_DATE = re.compile(r"[:\uff1a]|\d{4}")
_SECONDS_IN = {  # By how the unit's name starts, in English, Dutch, French, German, Italian, Portuguese and Spanish.
    "year|ja[ah]?r|an|año": 365 * 86400,
    "day|dag|jour|tag|giorn|d[ií]a": 86400,
    "hour|uur|uren|heure|stunde|or[ae]|hora": 3600,
    "min": 60,
    "se[ckg]|s$": 1,
}


@dataclass(frozen=True)
class Worksheet:
    """The indexes of a worksheet's columns. One that can't be told is None."""

    status: int | None
    grade: int | None
    maximum: int | None
    modified: int | None = None  # When the submission was last changed. It is read in English only.

    def is_late(self, row: list[str]) -> bool:
        return bool(self._lateness(row))

    def seconds_late(self, row: list[str]) -> int:
        """Returns how late the status says that the work was, or 0 if it wasn't late or its units aren't known.

        Moodle rounds down, so `1 day late` is a little more than a day.
        """
        seconds = 0
        for number, unit in re.findall(r"(\d{1,4}) *([^\W\d]+)", self._lateness(row).casefold()):
            if not (sizes := [size for start, size in _SECONDS_IN.items() if re.match(start, unit)]):
                return 0
            seconds += int(number) * sizes[0]
        return seconds and seconds + 1

    def submitted(self, row: list[str]) -> str:
        """Returns when the work was handed in, or "" if that isn't known.

        It is "" too if Moodle has granted an extension, since only `seconds_late` takes that into account.
        """
        text = cell_at(row, self.modified)
        if re.search(r"[A-Za-z]{3}.*\d{4}", text) and not _HAS_A_DATE.search(cell_at(row, self.status)):
            with suppress(ValueError, OverflowError):
                return str(dates.parse(" ".join(text.split())))
        return ""

    def _lateness(self, row: list[str]) -> str:
        """Returns the part of the status that is like `2 hours 5 mins late`, or "".

        Two other parts hold digits: how long absent work is overdue, and the date of an extension. A colon or a year
        tells those apart.
        """
        for part in cell_at(row, self.status).split(" - "):
            if re.search(r"\blate\b", part) or (re.search(r"\d", part) and not _HAS_A_DATE.search(part)):
                return part
        return ""

    def is_draft(self, row: list[str]) -> bool:
        """Whether the status is `Draft (not submitted)`, which translations keep in that form."""
        state = cell_at(row, self.status).partition(" - ")[0]
        return state.startswith("Draft") or state.endswith((")", "\uff09"))


def read_worksheet(sheet: Sheet) -> Worksheet | None:
    """Finds the columns of a Moodle worksheet, and sets the sheet's header row. Returns None for any other sheet."""
    filled = [(at, row) for at, row in enumerate(sheet.rows) if any(cell.strip() for cell in row)]
    words = {at: found[1] for at, row in filled if (found := PARTICIPANT.fullmatch(cell_at(row, 0)))}
    if not words:
        return None
    word = Counter(reversed(words.values())).most_common(1)[0][0]
    places = [at for at, each in words.items() if each == word]
    students, above = [sheet.rows[at] for at in places], [at for at, _ in filled if at < places[0]]
    header_at = max(reversed(above), key=lambda at: sum(map(bool, sheet.rows[at])), default=None)
    if (
        header_at is None
        or len(sheet.rows[header_at]) < _FEWEST_COLUMNS
        or 2 * len(students) < len(filled) - len(above)
    ):
        return None
    header = [plain_heading(cell) for cell in sheet.rows[header_at]]
    maximum = header.index("maximum grade") if "maximum grade" in header else _maximum_column(students, len(header))
    status = next((at for at, heading in enumerate(header) if _STATUS.fullmatch(heading)), None)
    # A class list may have ids such as st1001, and a column that is the same for all, but Moodle's word is longer.
    has_grades = (maximum and (status or maximum + 1 < len(header))) or (status and _scale_in(students))
    if not (word.endswith(" ") or (len(word) > 2 and has_grades)):
        return None
    sheet.header_at = header_at
    grade = header.index("grade") if "grade" in header else maximum - 1 if maximum else None
    modified = next((at for at, heading in enumerate(header) if re.match(r"last modified\W+submission", heading)), None)
    return Worksheet(status or _status_column(students, grade), grade, maximum, modified)


def remarks_on(sheet: Sheet) -> list[str]:
    """Returns a warning if the sheet is a worksheet whose statuses can't be read, so that late work would look on
    time.
    """
    if (worksheet := read_worksheet(sheet)) and worksheet.status is None:
        return ["The worksheet's status column wasn't recognised. Look in Moodle for work that is late or a draft."]
    return []


def is_on_a_scale(sheet: Sheet) -> bool:
    """Whether the assignment is graded with a scale of words, which Moodle lists in place of the maximum."""
    return "scale" in sheet.header or _scale_in(sheet.body)


def _scale_in(students: Sequence[list[str]]) -> bool:
    return any("\n" in cell.strip() for cell in set(students[0]).intersection(*students))


def _maximum_column(students: Sequence[list[str]], width: int) -> int | None:
    """Returns the last column that has one positive number throughout, with only grades or blanks before it."""

    def fits(at: int) -> bool:
        values, grades = ({cell_at(row, each) for row in students} for each in (at, at - 1))
        is_followed_by_text = not any(number_in(cell_at(row, at + 1)) for row in students)
        are_grades = all(number_in(grade) is not None for grade in grades if grade)
        return len(values) == 1 and bool(number_in(values.pop())) and are_grades and is_followed_by_text

    return next(filter(fits, range(width - 1, 2, -1)), None)


def _status_column(students: Sequence[list[str]], grade: int | None) -> int | None:
    """Returns the only column before the grade that could hold a status in every row, if there is just one."""

    def fits(at: int) -> bool:
        states = (cell_at(row, at).partition(" - ")[0] for row in students)
        return all(re.search(r"\w", state) and not re.search(r"[\d@]", state) for state in states)

    # The second column has the names, unless marking is blind.
    found = list(filter(fits, range(2, grade or 0))) or list(filter(fits, [1] if grade else []))
    return found[0] if len(found) == 1 else None
