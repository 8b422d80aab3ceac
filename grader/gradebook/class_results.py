"""Works out the result that counts for each student or team and exercise, from the attempts and people's decisions.

A doubt is something that a person must settle before the grade is exported. Doubts are worked out here, and never
stored.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.common.base import digest
from grader.common.results import Member, Outline, Result
from grader.common.wording import listed
from grader.gradebook.counted_attempt import AttemptChooser, drop_subject
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.doubts import Doubt, Remedy
from grader.gradebook.group_marks import SharedCredit, shared_credit, with_group_marks, with_shared_credit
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
class Student:
    """A student or a team, with their attempts under whatever names they have handed in."""

    match: Match
    rows: dict[int, Row] = field(default_factory=dict)
    # By exercise or, for a file that answers none, by that file's name.
    results: dict[str, CurrentResult] = field(default_factory=dict)

    @property
    def keys(self) -> list[str]:
        """The keys of the senders that this student has handed in as."""
        return list(dict.fromkeys(row.submission.sender.key for row in self.rows.values()))


class ClassResults:
    """The current results of a whole class. `refresh` works out only what has changed, so it is cheap to call."""

    def __init__(self, book: Gradebook, people: Sequence[Person] = (), takes_outdated: bool = False) -> None:
        """`people` stand in for the roster. With `takes_outdated`, a result holds while it waits to be graded again."""
        self.book = book
        self._given_people = people
        self._takes_outdated = takes_outdated
        self.version = 0  # It rises with each change.
        self._edition = -1
        self._revision = 0
        self._credit: SharedCredit = {}
        self.refresh()

    def refresh(self) -> None:
        """Takes in the results and decisions that have been stored since the last call."""
        with self.book.reading():
            if is_anew := (edition := self.book.recall("edition", int)) != self._edition:
                self._read_all()
                self._edition = edition
            rows, lines = self.book.rows(self._revision), self.journal.catch_up()
        for row in rows:
            self._rows[row.id], self._revision = row, max(self._revision, row.revision)
        credit = self._credit
        if rows or is_anew:
            graded = (row for row in self._rows.values() if row.result and (row.is_current or self._takes_outdated))
            self._credit = shared_credit(row.result for row in graded if row.result)
        if is_anew or credit != self._credit or any(line.subject.kind != "mark" for line in lines):
            self._regroup()
            return
        for row in rows:
            self.student_of[row.id].rows[row.id] = row
        for student in {
            *(self.student_of[row.id] for row in rows),
            *(self._by_key[line.subject.student] for line in lines),
        }:
            self._work_out(student)

    def of_exercise(self, exercise: str) -> list[CurrentResult]:
        """Returns one exercise's graded results in a shuffled order, which gives no name away and puts nobody always
        last.
        """
        found = (student.results.get(exercise) for student in self.students)
        return [result for result in found if result and result.result.status == "graded"]

    def everyone(self) -> list[CurrentResult]:
        """Returns all results by name, with one for each missing hand-in, and each with the name of its feedback
        page.
        """
        found = [*(result for student in self.students for result in student.results.values()), *self._missing()]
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
        """Returns a warning for each member in the list of groups who may miss their group's grade."""
        remarks = [f"In the list of groups, {each}, and so gets no group's grade." for each in self.directory.unplaced]
        if self._members and not self._listed:  # With no roster, a name that is spelt differently shows only in this.
            handed_in = {student.match.group for student in self.students}
            remarks += [
                f"Nothing was handed in under the name of {group} or of a member: {'; '.join(e.label for e in people)}."
                for group, people in self.directory.groups.items()
                if group not in handed_in
            ]
        return remarks

    def attempts_at(self, student: Student, place: str) -> AttemptChooser:
        """Returns a student's attempts at one exercise (see `_place`), without those that a person has dropped."""
        rows = [row for row in student.rows.values() if not self.journal.value(drop_subject(row))]
        return AttemptChooser(
            [row for row in rows if _place(row) == place], [row for row in rows if _place(row) != place]
        )

    def _read_all(self) -> None:
        book = self.book
        self.journal, self._rows, self._revision = Journal(book), dict[int, Row](), -1
        self.outlines = book.recall("outlines", dict[str, Outline])
        self._roster, self._members = book.recall("roster", list[Person]), book.recall("groups", list[Person])
        self._listed = self._given_people or self._roster or book.recall("sheet", list[Person])

    def _regroup(self) -> None:
        """Decides again which senders are the same student or team, and works out all their results."""
        senders = {row.submission.sender.key: row.submission.sender for row in self._rows.values()}
        self.directory = Directory(self._listed or known_from(senders.values(), self._members), self._members)
        identities = {key: self.journal.value(Subject("identity", key)) for key in senders}
        self._decided = {key: identity.person for key, identity in identities.items() if isinstance(identity, Identity)}
        matches, students = self.directory.match(senders.values(), self._decided), dict[object, Student]()
        self._by_key = {
            key: students.setdefault(matches[key].people or key, Student(matches[key]))
            for key in sorted(senders, key=digest)
        }
        self.students = list(students.values())
        self.student_of = {number: self._by_key[row.submission.sender.key] for number, row in self._rows.items()}
        self._senders_in: dict[str, set[str]] = defaultdict(set)
        for row in self._rows.values():
            self.student_of[row.id].rows[row.id] = row
            self._senders_in[row.submission.origin].add(row.submission.sender.key)
        self._exercises = sorted({row.submission.exercise for row in self._rows.values()} - {""})
        self._items: dict[str, dict[str, RubricItem]] = {
            exercise: items_of(self.journal, exercise) for exercise in self._exercises
        }
        for student in self.students:
            self._work_out(student)

    def _work_out(self, student: Student) -> None:
        """Works out one student's result for each exercise that they have handed in."""
        self.version += 1
        origins_in_use = {row.submission.origin for row in student.rows.values() if not row.is_gone}
        places = (
            _place(row)
            for row in student.rows.values()
            if row.submission.exercise or not row.is_gone or row.submission.origin not in origins_in_use
        )
        attempts = {place: self.attempts_at(student, place) for place in dict.fromkeys(places)}
        student.results = {
            place: self._current_result(student, chooser) for place, chooser in attempts.items() if chooser.rows
        }

    def _current_result(self, student: Student, attempts: AttemptChooser) -> CurrentResult:
        """Returns the result of the attempt that counts, with people's marks applied and its doubts."""
        row, note, doubt = attempts.counted(self.journal, lambda row: len(self._senders_in[row.submission.origin]) == 1)
        sender, exercise, match = row.submission.sender, row.submission.exercise, student.match
        automatic = with_shared_credit(result_of(row, self._takes_outdated), self._credit)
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
        lines = (line for key in student.keys for line in self.journal.latest("mark", key, exercise))
        # A mark that was given under another of their names holds until there is one under this.
        marks = {
            each.subject.name: each
            for each in sorted(lines, key=lambda line: (line.subject.student == sender.key, line.id))
        }
        given = {name: line.value for name, line in marks.items() if isinstance(line.value, HandMark)}
        result, doubts = HandMarks(row, given, self._items.get(exercise, {})).applied(automatic)
        result, group_doubts = with_group_marks(result, self.journal, given)
        doubts += group_doubts
        doubts[:0] = filter(None, [self._identity_doubt(sender, match), doubt] if exercise else [])
        result = replace(result, doubts=tuple(doubt.message for doubt in doubts))
        return CurrentResult(result, sender, automatic, row, match, tuple(doubts), marks)

    def _identity_doubt(self, sender: Sender, match: Match) -> Doubt | None:
        """Returns a doubt if it isn't certain who in the class the sender is."""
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
        message = f"This may be {listed((person.label for person in match.candidates), 'or')}, but"
        message += " the name and the id disagree." if is_one else " nothing says which."
        return Doubt(
            "A name without its id" if is_one else "A name that several share", message, tuple(remedies), "", False
        )

    def _missing(self) -> Iterator[CurrentResult]:
        """Yields a "missing" result for each exercise that somebody on the roster hasn't handed in."""
        handed_in: dict[Person, set[str | None]] = defaultdict(set)
        for student in self.students:
            for person in student.match.people:
                handed_in[person].update(result.result.exercise for result in student.results.values())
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


def current_results(book: Gradebook, people: Sequence[Person] = ()) -> list[CurrentResult]:
    return ClassResults(book, people).everyone()


def result_of(row: Row, takes_outdated: bool = False) -> Result:
    """Returns an attempt's automatic result, with its sender's details. An outdated one counts as not yet graded."""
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
    """Returns what an attempt is filed under: its exercise or, without one, its file."""
    return row.submission.exercise or f"/{row.submission.file}"


def _with_pages(found: Sequence[CurrentResult]) -> Iterator[CurrentResult]:
    """Yields each result with the path of its feedback page, which no other result has."""
    taken: set[str] = set()
    for current in found:
        result = current.result
        if not current.row:
            yield current
            continue
        title = f"{result.student[:40]} {result.student_id[:20]} {(result.exercise or result.status)[:60]}"
        name = "-".join(
            re.findall(r"\w+", title.encode(sys.getfilesystemencoding(), "ignore").decode(sys.getfilesystemencoding()))
        )
        if name.casefold() in taken:
            name += f"-{current.row.id}"
        taken.add(name.casefold())
        yield replace(current, result=replace(result, page=f"feedback/{name}.html"))
