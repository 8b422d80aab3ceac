"""Who is in the class, from an LMS's gradebook export or a simple list."""

import re
from pathlib import Path

from grader.common.base import GraderError, Record
from grader.lms.moodle_worksheet import PARTICIPANT, read_worksheet
from grader.lms.spreadsheets import Sheet, cell_at, plain_heading, read_sheet

_FULL_NAME = re.compile(
    r"(student|full|display|sortable) ?name|names?|students?|nom|nombre|naam|nome|vollständiger name|nom complet|nombre"
    r" completo"
)
_FIRST_NAME = re.compile(r"(first|given) ?names?|first|forename|vorname|prénom")
_LAST_NAME = re.compile(r"(last|family) ?name|last|surname|nachname")
_ID = re.compile(
    r"(sis |canvas )?(student |user |login |org ?defined ?)?id( number)?|student ?(id|no|number)|user"
    r" ?id|identifier|identifiant|identificador"
    r"|user ?name|login|net ?id|github( username)?|e ?mail( address| adresse)?"
)
_OTHER_ID = re.compile(r"(?!(group|team|section|course|class|assignment) )\w+ id")  # Such as an LMS's own.
_NOT_A_STUDENT = re.compile(r"(?i)points possible|student, test|test student|total\b.*|#.*")
GROUP = re.compile(
    r"(group|team)( ?(name|number|no))?|gruppe|groupe|grupo|groep|gruppo|grupp?|grupa|grupė|skupina|taldea|ryhmä|ομάδα"
    r"|групп[аы]|група|グループ|小组|그룹|المجموعة"
)


class Person(Record, frozen=True):
    """A student in a list of the class. The gradebook stores this record."""

    name: str
    ids: tuple[str, ...] = ()  # The LMS's own comes first.
    late: bool = False
    group: str = ""
    lms: str = ""  # Whose sheet this is from.
    is_draft: bool = False
    submitted: str = ""  # This field and the next are from a Moodle worksheet, where it has them.
    seconds_late: int = 0

    @property
    def label(self) -> str:
        return f"{self.name} ({self.ids[0]})" if self.ids and self.ids[0] != self.name else self.name


def is_about_students(heading: str) -> bool:
    return any(each.fullmatch(heading) for each in (_FULL_NAME, _FIRST_NAME, _LAST_NAME, _ID, GROUP))


def read_class_sheet(path: Path) -> Sheet:
    return read_sheet(path, is_about_students)


def read_roster(path: Path) -> list[Person]:
    return list(dict.fromkeys(person for person, _ in people_in(read_class_sheet(path), path)))


def people_in(sheet: Sheet, path: Path) -> list[tuple[Person, list[str]]]:
    """Returns each student in a sheet, with their row. Raises `GraderError` if it names none."""
    starts_with_groups = any(map(GROUP.fullmatch, sheet.header[:1]))  # "Team 1" looks like "Participant 1".
    worksheet = None if starts_with_groups else read_worksheet(sheet)
    header, body = sheet.header, sheet.body

    def columns(pattern: re.Pattern[str]) -> list[int]:
        return [index for index, heading in enumerate(header) if pattern.fullmatch(heading)]

    first, last, full = columns(_FIRST_NAME), columns(_LAST_NAME), columns(_FULL_NAME)
    ids = columns(_ID) or columns(_OTHER_ID)
    names = [first[0], (last or full)[0]] if first and (last or full) else (full or last or first)[:1]
    lms = "moodle" if worksheet else "canvas" if {"id", "section"} <= set(header) and _is_canvas(header) else ""
    if worksheet:
        names, ids = (names or [0 if worksheet.status == 1 else 1], [0, *(each for each in ids if each)])
    elif not header and all(sum(bool(cell.strip()) for cell in row) == 1 for row in body):
        names = [0]
    if not names and not ids:
        raise GraderError(
            f"{path} has no column that names the students. Give it a header row with `name`, `id` or both."
        )
    if not worksheet:
        ids.sort(key=lambda index: header[index] not in ("id", "identifier", "canvas user id"))
    group = next(iter(columns(GROUP)), None)
    status = header.index("status") if "status" in header else None
    people = []
    for row in body:
        own_ids = tuple(
            dict.fromkeys(
                _bare_id(cell_at(row, each), lms == "moodle" and not each) for each in ids if cell_at(row, each)
            )
        )
        name = " ".join(cell_at(row, name) for name in names).strip() or next(iter(own_ids), "")
        is_header = [plain_heading(cell) for cell in row] == header
        if re.search(r"[^\W_]", name) and not _NOT_A_STUDENT.fullmatch(name) and not is_header:
            is_late = worksheet.is_late(row) if worksheet else bool(re.search(r"\blate\b", cell_at(row, status)))
            is_draft = worksheet.is_draft(row) if worksheet else cell_at(row, status).startswith("Draft")
            times = (worksheet.submitted(row), worksheet.seconds_late(row)) if worksheet else ("", 0)
            people.append((Person(name, own_ids, is_late, cell_at(row, group), lms, is_draft, *times), row))
    if not people:
        raise GraderError(f"{path} lists no students.")
    return people


def _is_canvas(header: list[str]) -> bool:
    return header[:2] == ["student", "id"] or header[:3] == ["lastname", "firstname", "id"]


def _bare_id(cell: str, is_participant: bool) -> str:
    """Returns an id without what Moodle, Brightspace or a spreadsheet put around it."""
    if (found := PARTICIPANT.fullmatch(cell)) and (is_participant or found[1].endswith(" ")):
        return found[2]
    return re.sub(r'^[#\']|^="|"$|(?<=\d)[.,]0+$', "", cell)
