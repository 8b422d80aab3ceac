"""Who is in the class, from an LMS's gradebook export or a simple list, and who works with whom."""

import re
from pathlib import Path

from msgspec.structs import replace

from grader.lms.sheets import Sheet, cell_at, plain_heading, read_sheet
from grader.model.base import GraderError, Record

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
_NOT_A_STUDENT = re.compile(r"(?i)points possible|student, test|test student|total\b.*|#.*")
_GROUP = re.compile(r"(group|team)( ?name)?|gruppe|groupe|grupo|groep|gruppo|grupp|grupa|ryhmä|группа|グループ|小组")
_MEMBER = re.compile(r"(members?|partner|student|name) ?\d+|members|students")
_PARTICIPANT = re.compile(r"([^\W\d][^\d@]*)(\d+)")


class Person(Record, frozen=True):
    name: str
    ids: tuple[str, ...] = ()  # The LMS's own comes first.
    late: bool = False
    group: str = ""
    lms: str = ""  # Whose sheet this is from.
    is_draft: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} ({self.ids[0]})" if self.ids and self.ids[0] != self.name else self.name


def read_class_sheet(path: Path) -> Sheet:
    return read_sheet(
        path,
        lambda heading: any(each.fullmatch(heading) for each in (_FULL_NAME, _FIRST_NAME, _LAST_NAME, _ID, _GROUP)),
    )


def read_roster(path: Path) -> list[Person]:
    return list(dict.fromkeys(person for person, _ in people_in(read_class_sheet(path), path)))


def read_groups(path: Path) -> list[Person]:
    """A row for each member, or one for each group."""
    sheet = read_class_sheet(path)
    group = next((index for index, heading in enumerate(sheet.header) if _GROUP.fullmatch(heading)), None)
    if group is None:
        raise GraderError(f"{path} has no column that names the groups. Give it a header row such as `group,name`.")
    if members := [index for index, heading in enumerate(sheet.header) if _MEMBER.fullmatch(heading)]:
        cells = ((cell_at(row, group), cell_at(row, each)) for row in sheet.body for each in members)
        people = [Person(each.strip(), group=name) for name, cell in cells for each in cell.split(";") if each.strip()]
    else:
        people = [person for person, _ in people_in(sheet, path)]
    spellings: dict[str, str] = {}  # Typed by hand, one group may be in capitals here and not there.
    people = [replace(each, group=spellings.setdefault(each.group.casefold(), each.group)) for each in people]
    groups: dict[tuple[str, tuple[str, ...]], str] = {}
    for each in (each for each in people if each.group):
        if (other := groups.setdefault((each.name, each.ids), each.group)) != each.group:
            raise GraderError(f"{path} has {each.label} in both {other} and {each.group}. Keep one, or add ids.")
    if not groups:
        raise GraderError(f"{path} puts nobody in a group.")
    return [Person(name, ids, group=each) for (name, ids), each in groups.items()]


def people_in(sheet: Sheet, path: Path) -> list[tuple[Person, list[str]]]:
    """Each student, with their row."""
    header, body = sheet.header, sheet.body

    def columns(pattern: re.Pattern[str]) -> list[int]:
        return [index for index, heading in enumerate(header) if pattern.fullmatch(heading)]

    first, last, full, ids = columns(_FIRST_NAME), columns(_LAST_NAME), columns(_FULL_NAME), columns(_ID)
    names = [first[0], (last or full)[0]] if first and (last or full) else (full or last or first)[:1]
    lms = (
        "moodle"
        if _is_worksheet(sheet)
        else "canvas"
        if {"id", "section"} <= set(header) and _is_canvas(header)
        else ""
    )
    if lms == "moodle":
        names, ids = (names or [0 if header[1:2] == ["status"] else 1], [0, *(each for each in ids if each)])
    elif not header and all(sum(bool(cell.strip()) for cell in row) == 1 for row in body):
        names = [0]
    if not names and not ids:
        raise GraderError(
            f"{path} has no column that names the students. Give it a header row with `name`, `id` or both."
        )
    ids.sort(key=lambda index: index >= len(header) or header[index] not in ("id", "identifier", "canvas user id"))
    group = next(iter(columns(_GROUP)), None)
    status = header.index("status") if "status" in header else None
    people = []
    for row in body:
        own_ids = tuple(
            dict.fromkeys(
                _bare_id(cell_at(row, each), lms == "moodle" and not each) for each in ids if cell_at(row, each)
            )
        )
        name = " ".join(cell_at(row, each) for each in names).strip() or next(iter(own_ids), "")
        is_header = [plain_heading(cell) for cell in row] == header or (
            not header and row is body[0] and len(names + ids) > 1
        )
        if re.search(r"[^\W_]", name) and not _NOT_A_STUDENT.fullmatch(name) and not is_header:
            is_late = bool(re.search(r"\blate\b", cell_at(row, status)))
            is_draft = cell_at(row, status).startswith("Draft")
            people.append((Person(name, own_ids, is_late, cell_at(row, group), lms, is_draft), row))
    if not people:
        raise GraderError(f"{path} lists no students.")
    return people


def _is_canvas(header: list[str]) -> bool:
    return header[:2] == ["student", "id"] or header[:3] == ["lastname", "firstname", "id"]


def _is_worksheet(sheet: Sheet) -> bool:
    """Moodle's, in any language: each row starts with the same word and a number, and has the same maximum."""
    rows = sheet.body[sheet.header_at is None :]
    found = [_PARTICIPANT.fullmatch(cell_at(row, 0)) for row in rows]
    if not rows or len(rows[0]) < 5 or not all(found) or len(words := {each[1] for each in found if each}) > 1:
        return False
    has_maximum = any(re.fullmatch(r"\d+[.,]\d+", cell) for cell in set(rows[0]).intersection(*rows))
    return has_maximum or words.pop().endswith(" ")


def _bare_id(cell: str, is_participant: bool) -> str:
    """Without what Moodle, Brightspace or a spreadsheet put round it."""
    if (found := _PARTICIPANT.fullmatch(cell)) and (is_participant or found[1].endswith(" ")):
        return found[2]
    return re.sub(r'^[#\']|^="|"$|(?<=\d)[.,]0+$', "", cell)
