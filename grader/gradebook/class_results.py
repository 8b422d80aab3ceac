"""The class's results as they count: one for each student or group and exercise, with all that people have decided."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.common.base import digest
from grader.common.results import Member, Outline, Result
from grader.common.wording import listed
from grader.gradebook.counted_attempt import Copies, dropping
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.doubts import Doubt, Remedy
from grader.gradebook.intake.identities import Directory, Match, known_from
from grader.gradebook.intake.rosters import Person
from grader.gradebook.journal import HandMark, Identity, Journal, RubricItem, Subject
from grader.gradebook.manual_marks import HandMarks
from grader.gradebook.rubrics import items_of
from grader.gradebook.store import Gradebook, Row
from grader.gradebook.typed_ids import with_remarks_on_ids
from grader.lms.interface import Sender

NOT_ON_ROSTER = "This student is not on the roster."


@dataclass(eq=False)
class Party:
    """A student or a group, under whatever names they have handed in."""

    match: Match
    rows: dict[int, Row] = field(default_factory=dict)
    standings: dict[str, CurrentResult] = field(default_factory=dict)  # By exercise or, without one, by file.

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(row.submission.sender.key for row in self.rows.values()))


class ClassResults:
    """`refresh` works out again only what has changed, so that review can call it for every page."""

    def __init__(self, book: Gradebook, people: Sequence[Person] = (), takes_outdated: bool = False) -> None:
        """`people` stand in for the roster. With `takes_outdated`, a result holds while it waits to be graded again."""
        self.book = book
        self._given_people = people
        self._takes_outdated = takes_outdated
        self.version = 0  # It rises with each change.
        self._edition = -1
        self._revision = 0
        self.refresh()

    def refresh(self) -> None:
        with self.book.reading():
            if is_anew := (edition := self.book.recall("edition", int)) != self._edition:
                self._read_all()
                self._edition = edition
            rows, lines = self.book.rows(self._revision), self.journal.catch_up()
        for row in rows:
            self._rows[row.id], self._revision = row, max(self._revision, row.revision)
        if is_anew or any(line.subject.kind != "mark" for line in lines):
            self._regroup()
            return
        for row in rows:
            self.party_of[row.id].rows[row.id] = row
        for party in {
            *(self.party_of[row.id] for row in rows),
            *(self._by_key[line.subject.student] for line in lines),
        }:
            self._work_out(party)

    def of_exercise(self, exercise: str) -> list[CurrentResult]:
        """The graded ones, shuffled, so that the order gives no name away and nobody is always marked last."""
        found = (party.standings.get(exercise) for party in self.parties)
        return [result for result in found if result and result.result.status == "graded"]

    def everyone(self) -> list[CurrentResult]:
        found = [*(result for party in self.parties for result in party.standings.values()), *self._missing()]
        found.sort(
            key=lambda result: (
                result.result.student.casefold(),
                result.sender.key,
                result.result.exercise or "~",
                result.result.file,
            )
        )
        return list(_with_pages(with_remarks_on_ids(found)))

    def remarks_on_groups(self) -> list[str]:
        """Tells of the members in the list of groups who may miss their group's grade."""
        remarks = [f"In the list of groups, {each}, and so gets no group's grade." for each in self.directory.unplaced]
        if self._members and not self._listed:  # With no roster, a name that is spelt differently shows only in this.
            handed_in = {party.match.group for party in self.parties}
            remarks += [
                f"Nothing was handed in under the name of {group} or of a member: {'; '.join(e.label for e in people)}."
                for group, people in self.directory.groups.items()
                if group not in handed_in
            ]
        return remarks

    def copies(self, party: Party, place: str) -> Copies:
        rows = [row for row in party.rows.values() if not self.journal.value(dropping(row))]
        return Copies([row for row in rows if _place(row) == place], [row for row in rows if _place(row) != place])

    def _read_all(self) -> None:
        book = self.book
        self.journal, self._rows, self._revision = Journal(book), dict[int, Row](), -1
        self.outlines = book.recall("outlines", dict[str, Outline])
        self._roster, self._members = book.recall("roster", list[Person]), book.recall("groups", list[Person])
        self._listed = self._given_people or self._roster or book.recall("sheet", list[Person])

    def _regroup(self) -> None:
        senders = {row.submission.sender.key: row.submission.sender for row in self._rows.values()}
        self.directory = Directory(self._listed or known_from(senders.values(), self._members), self._members)
        said = {key: self.journal.value(Subject("identity", key)) for key in senders}
        self._decided = {key: identity.person for key, identity in said.items() if isinstance(identity, Identity)}
        matches, parties = self.directory.match(senders.values(), self._decided), dict[object, Party]()
        self._by_key = {
            key: parties.setdefault(matches[key].people or key, Party(matches[key]))
            for key in sorted(senders, key=digest)
        }
        self.parties = list(parties.values())
        self.party_of = {number: self._by_key[row.submission.sender.key] for number, row in self._rows.items()}
        self._senders_in: dict[str, set[str]] = defaultdict(set)
        for row in self._rows.values():
            self.party_of[row.id].rows[row.id] = row
            self._senders_in[row.submission.origin].add(row.submission.sender.key)
        self._exercises = sorted({row.submission.exercise for row in self._rows.values()} - {""})
        self._items: dict[str, dict[str, RubricItem]] = {
            exercise: items_of(self.journal, exercise) for exercise in self._exercises
        }
        for party in self.parties:
            self._work_out(party)

    def _work_out(self, party: Party) -> None:
        self.version += 1
        refilled = {row.submission.origin for row in party.rows.values() if not row.is_gone}
        places = (
            _place(row)
            for row in party.rows.values()
            if row.submission.exercise or not row.is_gone or row.submission.origin not in refilled
        )
        copies = {place: self.copies(party, place) for place in dict.fromkeys(places)}
        party.standings = {place: self._standing(party, copy) for place, copy in copies.items() if copy.rows}

    def _standing(self, party: Party, copies: Copies) -> CurrentResult:
        row, note, doubt = copies.counted(self.journal, lambda row: len(self._senders_in[row.submission.origin]) == 1)
        sender, exercise, match = row.submission.sender, row.submission.exercise, party.match
        automatic = result_of(row, self._takes_outdated)
        notes = (note, *automatic.notes) if automatic.status == "graded" else (*automatic.notes, note)
        automatic = replace(
            automatic,
            notes=tuple(filter(None, (*notes, NOT_ON_ROSTER if self._roster and not match.people else ""))),
            late=automatic.late or any(person.late for person in match.people),
            name=name
            if (name := match.group or next((person.name for person in match.people), "")) != sender.name
            else "",
            members=tuple(Member(person.name, next(iter(person.ids), "")) for person in match.people if match.group),
        )
        lines = (line for key in party.keys for line in self.journal.latest("mark", key, exercise))
        # A mark that was given under another of their names holds until there is one under this.
        marks = {
            each.subject.name: each
            for each in sorted(lines, key=lambda line: (line.subject.student == sender.key, line.id))
        }
        given = {name: line.value for name, line in marks.items() if isinstance(line.value, HandMark)}
        result, doubts = HandMarks(row, given, self._items.get(exercise, {})).applied(automatic)
        doubts[:0] = filter(None, [self._who(sender, match), doubt] if exercise else [])
        result = replace(result, doubts=tuple(doubt.words for doubt in doubts))
        return CurrentResult(result, sender, automatic, row, match, tuple(doubts), marks)

    def _who(self, sender: Sender, match: Match) -> Doubt | None:
        is_settled = match.people or sender.is_anonymous or self._decided.get(sender.key, True) is None
        if is_settled or not (self._listed or match.candidates):
            return None
        subject, is_one = Subject("identity", sender.key), len(match.candidates) == 1
        remedies = [
            Remedy(f"It is {person.label}", {subject: Identity(person)}, "Accept all these" if is_one else "")
            for person in match.candidates
        ]
        remedies.append(Remedy("It is nobody on the list", {subject: Identity(None)}, "None of these is on the list"))
        if not match.candidates:
            return Doubt(
                "Not on the list of the class", "Nobody in the class has this name or id.", tuple(remedies), "", False
            )
        words = f"This may be {listed((person.label for person in match.candidates), 'or')}, but"
        words += " the name and the id disagree." if is_one else " nothing says which."
        return Doubt(
            "A name without its id" if is_one else "A name that several share", words, tuple(remedies), "", False
        )

    def _missing(self) -> Iterator[CurrentResult]:
        handed_in: dict[Person, set[str | None]] = defaultdict(set)
        for party in self.parties:
            for person in party.match.people:
                handed_in[person].update(result.result.exercise for result in party.standings.values())
        exercises: Iterable[str | None] = self._exercises or [None]
        for position, person in enumerate(self.directory.people if self._roster else ()):
            sender = Sender(f"roster {position}", person.name, next(iter(person.ids), ""))
            # A file that couldn't be read may be the very one that is lacking.
            for exercise in () if None in handed_in[person] else exercises:
                if exercise not in handed_in[person]:
                    result = Result(
                        person.name, "", exercise, "missing", notes=("Nothing was handed in.",), student_id=sender.id
                    )
                    yield CurrentResult(result, sender, result, match=Match((person,)))


def standings(book: Gradebook, people: Sequence[Person] = ()) -> list[CurrentResult]:
    return ClassResults(book, people).everyone()


def result_of(row: Row, takes_outdated: bool = False) -> Result:
    submission, sender = row.submission, row.submission.sender
    if submission.status != "graded":
        result = Result(status=submission.status, notes=submission.notes)
    else:
        note = "It has not been graded yet. Unless `grader grade` is still at work, run it again."
        result = (
            row.result if row.result and (row.is_current or takes_outdated) else Result(status="failed", notes=(note,))
        )
        result = replace(result, notes=(*result.notes, *submission.notes))
    identity = {"student": sender.name, "student_id": sender.id, "late": sender.late, "submitted": sender.submitted}
    return replace(result, file=submission.file, exercise=submission.exercise or None, **identity)


def _place(row: Row) -> str:
    return row.submission.exercise or f"/{row.submission.file}"


def _with_pages(found: Sequence[CurrentResult]) -> Iterator[CurrentResult]:
    taken: set[str] = set()
    for each in found:
        result = each.result
        if not each.row:
            yield each
            continue
        words = f"{result.student[:40]} {result.student_id[:20]} {(result.exercise or result.status)[:60]}"
        name = "-".join(
            re.findall(r"\w+", words.encode(sys.getfilesystemencoding(), "ignore").decode(sys.getfilesystemencoding()))
        )
        if name.casefold() in taken:
            name += f"-{each.row.id}"
        taken.add(name.casefold())
        yield replace(each, result=replace(result, page=f"feedback/{name}.html"))
