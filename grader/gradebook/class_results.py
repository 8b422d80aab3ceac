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
from grader.course.schedule import Schedule
from grader.gradebook.class_lists import ClassLists, has_site, site_schedule
from grader.gradebook.counted_attempt import AttemptChooser, drop_subject
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.group_marks import SharedCredit, shared_credit, with_group_marks, with_shared_credit
from grader.gradebook.identity_doubts import identity_doubt, team_doubt
from grader.gradebook.intake.identities import Directory, Match
from grader.gradebook.intake.rosters import Person
from grader.gradebook.journal import HandMark, Journal
from grader.gradebook.lateness import handed_in_at, with_lateness
from grader.gradebook.manual_marks import HandMarks
from grader.gradebook.matched_senders import MatchedSenders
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
        self._edition = -1  # The gradebook raises this when everything must be read again.
        self._revision = 0  # The newest change to an attempt that has been read.
        self._credit: SharedCredit = {}  # What each wrong value earned, for classmates who have the same.
        self._by_person: tuple[int, dict[Person, list[CurrentResult]]] = -1, {}  # With the version that it is for.
        self.refresh()

    def refresh(self) -> None:
        """Takes in the results and decisions that have been stored since the last call."""
        with self.book.reading():
            if is_anew := (edition := self.book.recall("edition", int)) != self._edition:
                self._read_all()
                self._edition = edition
            rows, lines = self.book.rows(self._revision), self.journal.catch_up()
        has_new_attempts = any(row.id not in self._rows for row in rows)
        for row in rows:
            self._rows[row.id], self._revision = row, max(self._revision, row.revision)
        credit = self._credit
        if rows or is_anew:
            graded = (row for row in self._rows.values() if row.result and (row.is_current or self._takes_outdated))
            self._credit = shared_credit(row.result for row in graded if row.result)
        if is_anew or credit != self._credit or any(line.subject.kind != "mark" for line in lines):
            self._matched: dict[str, MatchedSenders] = {}
            self._students: dict[object, Student] = {}
            self._regroup()
            return
        if has_new_attempts:
            self._regroup()
        for row in rows:
            self.student_of[row.id].rows[row.id] = row
        marked = (student for line in lines for student in self._by_key[line.subject.student])
        for student in {*(self.student_of[row.id] for row in rows), *marked}:
            self._work_out(student)

    def of_exercise(self, exercise: str) -> list[CurrentResult]:
        """Returns one exercise's graded results in a shuffled order, which gives no name away and puts nobody always
        last.
        """
        found = (student.results.get(exercise) for student in self.students)
        return [result for result in found if result and result.result.status == "graded"]

    def everyone(self) -> list[CurrentResult]:
        """Returns all results in order of name, with one for each missing hand-in.

        Each of the others has the name of its feedback page.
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

    def by_person(self) -> dict[Person, list[CurrentResult]]:
        """Returns the results of each student of the course, alone and in teams. Those on the roster may have none."""
        if self._by_person[0] != self.version:
            found: dict[Person, list[CurrentResult]] = {person: [] for person in self.lists.people()}
            for current in (current for student in self.students for current in student.results.values()):
                assert current.row
                matched = self._matched[self._assignment_of(current.row)]
                for person in matched.in_course(current.match, current.sender, self.directory):
                    found.setdefault(person, []).append(current)
            self._by_person = self.version, found
        return self._by_person[1]

    @property
    def directory(self) -> Directory:
        """The lookup of the course's people, without the teams of any one assignment."""
        return self._matched[""].directory

    def directory_of(self, assignment: str) -> Directory:
        """Returns the class with this assignment's teams."""
        return self._matched.get(assignment, self._matched[""]).directory

    def directory_for(self, row: Row) -> Directory:
        """Returns the class in which an attempt's sender is looked up."""
        return self.directory_of(self._assignment_of(row))

    def team_of(self, person: Person, assignment: str) -> tuple[str, Sequence[Person]]:
        """Returns the name and the members of a student's team in an assignment. Both are empty if they work alone."""
        directory = self.directory_of(assignment)
        team = directory.teams.get(directory.find(person) or person, "") if directory.teams else ""
        return team, directory.groups[team] if team else ()

    def may_be_unread(self, theirs: Sequence[CurrentResult], exercise: str) -> bool:
        """Whether a student has a file that couldn't be read, and that didn't come with another assignment's work."""
        origins = (each.row.submission.origin for each in theirs if each.row and not each.result.exercise)
        assignment = self._assignments.get(exercise, "")
        beside = ({self._assignments.get(name, "") for name in self._exercises_in[origin]} for origin in origins)
        return any(assignment in assignments or not assignments for assignments in beside)

    def remarks_on_groups(self) -> list[str]:
        """Returns a warning for each member in a list of groups who may miss their group's grade."""
        return list(dict.fromkeys(each for matched in self._matched.values() for each in matched.remarks_on_groups()))

    def attempts_at(self, student: Student, place: str) -> AttemptChooser:
        """Returns a student's attempts at one exercise (see `_place`), without those that a person has dropped."""
        rows = [row for row in student.rows.values() if not self.journal.value(drop_subject(row))]
        return AttemptChooser(
            [row for row in rows if _place(row) == place],
            [row for row in rows if _place(row) != place],
            bool(student.match.group),
        )

    def _read_all(self) -> None:
        book = self.book
        self.journal, self._rows, self._revision = Journal(book), dict[int, Row](), -1
        self.outlines = book.recall("outlines", dict[str, Outline])
        self.schedule, self.lists = book.recall("schedule", Schedule), ClassLists(book, self._given_people)
        self.has_site = has_site(book)
        self.assignments = site_schedule(book).assignments  # Without a schedule, a site has one for each exercise.
        self._assignments = {name: each.name for each in self.schedule.assignments for name in each.exercises}

    def _regroup(self) -> None:
        """Decides again which senders are one student or team, and works out the results of any who have changed."""
        self.version += 1
        self._senders_in: dict[str, set[str]] = defaultdict(set)
        self._exercises_in: dict[str, set[str]] = defaultdict(set)
        for submission in (row.submission for row in self._rows.values()):
            self._senders_in[submission.origin].add(submission.sender.key)
            self._exercises_in[submission.origin].update(filter(None, [submission.exercise]))
        self._exercises = sorted(set().union(*self._exercises_in.values()))
        self._items = {exercise: items_of(self.journal, exercise) for exercise in self._exercises}
        self._match_senders()
        before, self._students = self._students, {}
        for row in self._rows.values():
            key = row.submission.sender.key
            match = self._matched[self._assignment_of(row)].matches[key]
            self._students.setdefault((match.people or key, match.group), Student(match)).rows[row.id] = row
        for identity, student in self._students.items():
            if (known := before.get(identity)) and (known.match, known.rows) == (student.match, student.rows):
                self._students[identity] = known
            else:
                self._work_out(student)
        self.students = sorted(self._students.values(), key=lambda student: min(map(digest, student.keys)))
        self.student_of = {number: student for student in self.students for number in student.rows}
        self._by_key: dict[str, list[Student]] = defaultdict(list)
        for student in self.students:
            for key in student.keys:
                self._by_key[key].append(student)

    def _match_senders(self) -> None:
        """Matches the senders of each assignment to the class, unless they are the same as at the last call."""
        senders: dict[str, dict[str, Sender]] = {name: {} for name in ("", *self._assignments.values())}
        for row in self._rows.values():
            senders[self._assignment_of(row)][row.submission.sender.key] = row.submission.sender
        for name, theirs in senders.items():
            if name not in self._matched or self._matched[name].matches.keys() != theirs.keys():
                self._matched[name] = MatchedSenders(self.lists, self.journal, name, theirs)

    def _assignment_of(self, row: Row) -> str:
        """Returns the name of an attempt's assignment, or "". An unreadable file goes with the rest of its download."""
        exercise = row.submission.exercise or min(self._exercises_in[row.submission.origin], default="")
        return self._assignments.get(exercise, "")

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
        for assignment in self.schedule.assignments:
            if places_in := [place for place in assignment.exercises if place in student.results]:
                theirs = [student.results[place] for place in places_in]
                late = with_lateness(theirs, assignment, self.schedule, self.journal, self.outlines)
                student.results |= zip(places_in, late, strict=True)

    def _current_result(self, student: Student, attempts: AttemptChooser) -> CurrentResult:
        """Returns the result of the attempt that counts, with people's marks applied and its doubts."""
        row, note, doubt = attempts.counted(self.journal, lambda row: len(self._senders_in[row.submission.origin]) == 1)
        sender, exercise, match = row.submission.sender, row.submission.exercise, student.match
        automatic = with_shared_credit(result_of(row, self._takes_outdated), self._credit)
        assignment = self.schedule.assignment_of(exercise)
        as_listed = match.people if not assignment or self.lists.has_own_roster(assignment.name) else ()
        notes = (note, *automatic.notes) if automatic.status == "graded" else (*automatic.notes, note)
        automatic = replace(
            automatic,
            notes=tuple(filter(None, (*notes, NOT_ON_ROSTER if self.lists.roster and not match.people else ""))),
            late=automatic.late or any(person.late for person in as_listed),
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
        change = self._matched[self._assignment_of(row)].change_of_team(sender, match)
        doubts += [*group_doubts, *filter(None, [team_doubt(row, *change, self.journal)])]
        doubts[:0] = filter(
            None, [identity_doubt(sender, match, self.journal, bool(self.lists.people())), doubt] if exercise else []
        )
        result = replace(result, doubts=tuple(doubt.message for doubt in doubts))
        moment = handed_in_at(sender, as_listed, assignment, self.schedule) if assignment else None
        return CurrentResult(result, sender, automatic, row, match, tuple(doubts), marks, moment)

    def _missing(self) -> Iterator[CurrentResult]:
        """Yields a "missing" result for each exercise that somebody on the roster hasn't handed in."""
        exercises: Iterable[str | None] = self._exercises or [None]
        for position, person in enumerate(self.directory.people if self.lists.roster else ()):
            sender = Sender(f"roster {position}", person.name, next(iter(person.ids), ""))
            theirs = self.by_person()[person]
            handed_in = {current.result.exercise for current in theirs}
            for exercise in exercises:
                if exercise not in handed_in and not self.may_be_unread(theirs, exercise or ""):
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
