"""Who works with whom, from a CSV that has a row for each member or for each group."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from grader.common.base import GraderError
from grader.gradebook.intake.rosters import GROUP, Person, is_about_students, people_in
from grader.lms.spreadsheets import Sheet, cell_at, read_sheet

_ROLE = (
    r"(?:(?:first|second|third|fourth|fifth|other|\d\w\w) )?(?:(?:group|team) ?)?"
    r"(?:member|partner|student|mate|person|leader|lead|captain)"
)
_MEMBER = re.compile(rf"(?:{_ROLE}s?|names?)(?: ?\d+| [a-f])?(?: names?)?|(?:e ?mail|id) ?\d+")
_NO_GROUP = re.compile(r"(?i)none|n/a|no (group|team)s?|solo|alone|individual")
_BETWEEN_MEMBERS = re.compile(r"[;|&\r\n\t\u3001\uff0c]|\s(?:and|[+/])\s")
_MOST_COMMA_PARTS = 3  # As in "King, Jr., Martin".


def read_groups(path: Path) -> list[Person]:
    """Returns each member in the file with their group, which is empty if its cell is blank.

    A name may still stand for several people: see `split_at_commas`.
    """
    sheet = read_sheet(path, lambda heading: is_about_students(heading) or bool(_MEMBER.fullmatch(heading)))
    column = next((index for index, heading in enumerate(sheet.header) if GROUP.fullmatch(heading)), None)
    if column is None:
        raise GraderError(f"{path} has no column that names the groups. Give it a header row such as `group,name`.")
    rows = list(_rows(sheet, path, column))
    if "canvas user id" in sheet.header:  # Canvas's export lists everyone, so there a blank surely means no group.
        rows = [(group, people) for group, people in rows if group]
    _refuse_gaps(path, rows)
    spellings: dict[str, str] = {}  # Typed by hand, one group may be in capitals here and not there.
    groups: dict[tuple[str, tuple[str, ...]], str] = {}
    for typed, people in rows:
        if not _is_a_name(typed) or _NO_GROUP.fullmatch(typed):
            continue
        group = spellings.setdefault(typed.casefold(), typed)
        for each in people:
            if (other := groups.setdefault((each.name, each.ids), group)) != group:
                raise GraderError(f"{path} has {each.label} in both {other} and {group}. Keep one, or add ids.")
    if not groups:
        raise GraderError(f"{path} puts nobody in a group.")
    blank = [person for group, people in rows if not _is_a_name(group) for person in people]
    return [*(Person(name, ids, group=group) for (name, ids), group in groups.items()), *blank]


def split_at_commas(member: Person, is_known: Callable[[Person], bool]) -> list[Person]:
    """Returns the people whom a member's name stands for: `Doe, Alex` is one, and `Ada One, Bob Two` are two.

    Only the class can tell which it is, so the parts are joined up again wherever that gives somebody who is known. If
    nobody is, the name is left whole.
    """
    if not re.search(r"[,/+]", member.name) or is_known(Person(member.name)):
        return [member]
    parts, people = [each.strip() for each in re.split(r"[,/+]", member.name) if each.strip()], []
    while parts:
        sizes = range(min(_MOST_COMMA_PARTS, len(parts)), 1, -1)
        size = next((size for size in sizes if is_known(Person(", ".join(parts[:size])))), 1)
        people.append(Person(", ".join(parts[:size]), group=member.group))
        del parts[:size]
    return people if any(map(is_known, people)) else [member]


def _rows(sheet: Sheet, path: Path, group: int) -> Iterator[tuple[str, list[Person]]]:
    """Yields, for each row, the text in its `group` column and the members that it names."""
    header, columns = sheet.header, _member_columns(sheet.header)
    as_roster = {} if columns else {id(row): person for person, row in people_in(sheet, path)}
    # Members that were typed with bare commas between them spill into the columns after the last heading.
    last = max(at for at, heading in enumerate(header) if heading)
    can_spill = last in columns or (last, group) == (1, 0)
    for row in (cells_in_row for cells_in_row in sheet.body if cells_in_row != sheet.headings):
        cells = [*(row[at] for at in columns if at < len(row)), *(row[last + 1 :] if can_spill else ())]
        people = [person for cell in cells for person in _named_in(cell)]
        if person := as_roster.get(id(row)):
            typed = next((each for each in row if " ".join(each.split()) == person.name), person.name)
            people[:0] = several if len(several := _named_in(typed)) > 1 else [replace(person, group="")]
        yield cell_at(row, group), people


def _member_columns(header: Sequence[str]) -> list[int]:
    """Returns the columns that each hold members. There are none if each row is one student, as in a roster."""
    columns = [at for at, heading in enumerate(header) if _MEMBER.fullmatch(heading)]
    if len(columns) == 1 and is_about_students(header[columns[0]]):
        return []
    has_a_list = any(header[at].endswith("s") for at in columns)  # In `group,name,members`, the name is the group's.
    return [at for at in columns if not (has_a_list and header[at] == "name")]


def _named_in(cell: str) -> list[Person]:
    return [Person(" ".join(each.split()).strip(", ")) for each in _BETWEEN_MEMBERS.split(cell) if _is_a_name(each)]


def _is_a_name(text: str) -> bool:
    """Whether the text has a letter or digit, unlike a dash or a ditto mark."""
    return bool(re.search(r"[^\W_]", text))


def _refuse_gaps(path: Path, rows: Sequence[tuple[str, list[Person]]]) -> None:
    """Raises `GraderError` for a blank group that may mean the group above it, as merged cells are saved."""
    uses, above = Counter(group.casefold() for group, _ in rows), ""
    for group, people in rows:
        if _is_a_name(group):
            above = group if uses[group.casefold()] == 1 and not _NO_GROUP.fullmatch(group) else ""
        elif people and (above or len(people) > 1):
            doubt = f", so they may be in {above} above, or in none" if above else ""
            raise GraderError(
                f"{path} names no group beside {people[0].label}{doubt}. Write the group's name in every member's row,"
                " and `none` for a student who works alone."
            )
