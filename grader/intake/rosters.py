"""Who is in the class, from an LMS's gradebook export or a simple list, and which of them a sender is."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from grader.lms.interface import Sender
from grader.lms.sheets import Sheet, cell_at, plain_heading, read_sheet
from grader.model.base import GraderError, Record

_FULL_NAME = re.compile(
    r"(student|full|display|sortable) ?name|names?|students?|nom|nombre|naam|nome|vollständiger name|nom complet|nombre"
    r" completo"
)
_FIRST_NAME = re.compile(r"(first|given) ?names?|first|forename|vorname|prénom")
_LAST_NAME = re.compile(r"(last|family) ?name|last|surname|nachname")
_ID = re.compile(
    r"(sis )?(student |user |login |org ?defined ?)?id( number)?|student ?(id|no|number)|user"
    r" ?id|identifier|identifiant|identificador"
    r"|user ?name|login|net ?id|github( username)?|e ?mail( address| adresse)?"
)
_NOT_A_STUDENT = re.compile(r"(?i)points possible|student, test|test student|total\b.*|#.*")
_PARTICIPANT = re.compile(r"[^\W\d][^\d@]*[ \u00a0](\d+)|Teilnehmer/in(\d+)")


class Person(Record, frozen=True):
    name: str
    ids: tuple[str, ...] = ()  # The LMS's own comes first.
    late: bool = False


def read_class_sheet(path: Path) -> Sheet:
    return read_sheet(
        path, lambda heading: any(each.fullmatch(heading) for each in (_FULL_NAME, _FIRST_NAME, _LAST_NAME, _ID))
    )


def read_roster(path: Path) -> list[Person]:
    return list(dict.fromkeys(person for person, _ in people_in(read_class_sheet(path), path)))


def people_in(sheet: Sheet, path: Path) -> list[tuple[Person, list[str]]]:
    """Each student, with their row."""
    header, body = sheet.header, sheet.body

    def columns(pattern: re.Pattern[str]) -> list[int]:
        return [index for index, heading in enumerate(header) if pattern.fullmatch(heading)]

    first, last, full, ids = columns(_FIRST_NAME), columns(_LAST_NAME), columns(_FULL_NAME), columns(_ID)
    names = [first[0], (last or full)[0]] if first and (last or full) else (full or last or first)[:1]
    if len(body) > 1 and all(_PARTICIPANT.fullmatch(cell_at(row, 0)) for row in body[1:]) and len(body[1]) > 4:
        names, ids = (names or [1], [0, *(each for each in ids if each)])  # Moodle's worksheet, in any language.
    elif not header and all(sum(bool(cell.strip()) for cell in row) == 1 for row in body):
        names = [0]
    if not names and not ids:
        raise GraderError(
            f"{path} has no column that names the students. Give it a header row with `name`, `id` or both."
        )
    ids.sort(key=lambda index: index >= len(header) or header[index] not in ("id", "identifier"))
    status = header.index("status") if "status" in header else None
    people = []
    for row in body:
        own_ids = tuple(dict.fromkeys(_bare_id(cell_at(row, each)) for each in ids if cell_at(row, each)))
        name = " ".join(cell_at(row, each) for each in names).strip() or next(iter(own_ids), "")
        is_header = [plain_heading(cell) for cell in row] == header or (
            not header and row is body[0] and len(names + ids) > 1
        )
        if _words(name) and not _NOT_A_STUDENT.fullmatch(name) and not is_header:
            people.append((Person(name, own_ids, bool(re.search(r"\blate\b", cell_at(row, status)))), row))
    if not people:
        raise GraderError(f"{path} lists no students.")
    return people


def identify(senders: Iterable[Sender], people: Sequence[Person]) -> dict[str, int]:
    """The position in `people` of each sender's key. Nobody is matched by a name that two people share."""
    by_id: dict[str, set[int]] = defaultdict(set)
    by_name: dict[str, set[int]] = defaultdict(set)
    for index, person in enumerate(people):
        for each in person.ids:
            for spelling in (each, each.partition("@")[0]):
                by_id[_id_key(spelling)].add(index)
        words = _words(person.name)
        # Either way round, and run together as Canvas has it.
        for turn in range(len(words)):
            by_name["".join(words[turn:] + words[:turn])].add(index)
    matched: dict[str, int] = {}
    by_guess: dict[int, set[Sender]] = defaultdict(set)
    for sender in senders:
        named = by_name.get("".join(_words(sender.name)), set())
        found = by_id.get(_id_key(sender.id or sender.name), set())
        # One student's LMS id may be another's student number.
        found = (
            found
            if len(found) < 2
            else {each for each in found if _id_key(people[each].ids[0]) == _id_key(sender.id)} or found & named
        )
        if len(found) == 1:
            matched[sender.key] = min(found)
        elif len(named) == 1:
            by_guess[min(named)].add(sender)
    certain = set(matched.values())
    for index, claimants in by_guess.items():
        if (
            len(
                {each.id for each in claimants if each.id}
                | ({""} if index in certain and any(each.id for each in claimants) else set())
            )
            < 2
        ):
            matched |= {each.key: index for each in claimants}
    return matched


def _bare_id(cell: str) -> str:
    """Without what Moodle, Brightspace or a spreadsheet put round it."""
    found = _PARTICIPANT.fullmatch(cell)
    return (found[1] or found[2]) if found else re.sub(r'^[#\']|^="|"$|(?<=\d)[.,]0+$', "", cell)


def _id_key(text: str) -> str:
    return text.casefold().lstrip("0")


def _words(name: str) -> list[str]:
    unaccented = "".join(
        each for each in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(each)
    )
    return re.findall(r"[^\W_]+", unaccented)
