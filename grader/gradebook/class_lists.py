"""The lists of who is in the class and who works with whom, for the course and for each of its assignments.

An assignment has lists of its own because teams change during a term, and because Moodle gives a student another
number in each assignment.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from grader.course.folder import Course
from grader.course.schedule import Assignment, Schedule
from grader.gradebook.deadlines import KINDS
from grader.gradebook.intake.groups import read_groups
from grader.gradebook.intake.identities import Directory, known_from
from grader.gradebook.intake.rosters import Person
from grader.gradebook.site.accounts import accounts_in
from grader.gradebook.store import Gradebook
from grader.lms.interface import Sender

_ByAssignment = dict[str, list[Person]]


class ClassLists:
    """The stored lists. An assignment is given by its name, and "" stands for the course as a whole."""

    def __init__(self, book: Gradebook, people: Sequence[Person] = ()) -> None:
        """`people` stand in for every roster."""
        self.roster, self._given = book.recall("roster", list[Person]), people
        self._sheet = book.recall("sheet", list[Person])
        self._rosters = book.recall("assignment rosters", _ByAssignment)
        self._teams = {"": book.recall("groups", list[Person])} | book.recall("assignment groups", _ByAssignment)
        self._has_schedule = bool(book.recall("schedule", Schedule).assignments)
        self.accounts = {account.id: account for account in accounts_in(book)}

    def people(self, assignment: str = "") -> Sequence[Person]:
        return self._given or self._rosters.get(assignment) or self.roster or self._sheet

    def has_own_roster(self, assignment: str) -> bool:
        """Whether what the roster says about lateness is about this assignment."""
        return bool(self._given) or assignment in self._rosters

    def team_members(self, assignment: str = "") -> Sequence[Person]:
        return self._teams.get(assignment if self._has_schedule else "", ())

    def directory(self, assignment: str, senders: Collection[Sender]) -> Directory:
        """Returns the class to look senders up in. Without a list, the class is those who have handed in."""
        members = self.team_members(assignment)
        return Directory(self.people(assignment) or known_from(senders, members), members)


def take_schedule(book: Gradebook, course: Course, renamed: Mapping[str, str] | None = None) -> Schedule:
    """Stores the course's schedule and its assignments' teams, so that reports can be made from the gradebook alone.

    `renamed` has the new name of each exercise that has just been renamed.
    """
    schedule = course.schedule
    teams = {each.name: read_groups(course.root / each.groups) for each in schedule.assignments if each.groups}
    with book.writing():
        before = book.recall("schedule", Schedule)
        if schedule != before or renamed:
            _follow_renamed_assignments(book, schedule, renamed or {})
            book.remember("schedule", schedule)
            if members := book.recall("groups", list[Person]):  # Work that was graded in teams stays theirs.
                earlier = [name for name in book.exercises() if not before.assignment_of(name)]
                _remember_for_assignments(book, "assignment groups", members, earlier)
        ended = [each.name for each in before.assignments if each.groups and each.name not in teams]
        if teams or ended:
            known = book.recall("assignment groups", _ByAssignment)
            book.remember("assignment groups", {name: known[name] for name in known if name not in ended} | teams)
    return schedule


def _follow_renamed_assignments(book: Gradebook, schedule: Schedule, renamed: Mapping[str, str]) -> None:
    """Takes each assignment whose exercises are now all in one new assignment to have been renamed.

    Otherwise a new name would bring back late penalties, and open an assignment whose hidden tests are out.
    """
    before = {
        each.name: [renamed.get(name, name) for name in each.exercises] for each in site_schedule(book).assignments
    }
    now = {name: each.name for each in schedule.assignments for name in each.exercises}
    if not now and has_site(book):
        now = {name: name for names in before.values() for name in names}
    heirs = {old: {now[name] for name in names if name in now} for old, names in before.items()}
    for old in before.keys() - now.values():
        is_sole_heir = len(heirs[old]) == 1 and list(heirs.values()).count(heirs[old]) == 1
        if is_sole_heir and min(heirs[old]) not in before:
            rename_assignment(book, old, min(heirs[old]))


def rename_assignment(book: Gradebook, old: str, new: str) -> None:
    """Moves an assignment's extensions, excusals, publication and lists. Call it inside a transaction."""
    book.db.execute("UPDATE journal SET exercise = ? WHERE exercise = ? AND kind IN (?, ?, ?)", (new, old, *KINDS))
    for fact in ("assignment groups", "assignment rosters"):
        lists = book.recall(fact, _ByAssignment)
        if old in lists:
            book.remember(fact, {new: lists.pop(old)} | lists)


def has_site(book: Gradebook) -> bool:
    """Whether `grader serve` has ever run on this gradebook."""
    return bool(book.recall("offered", dict[str, object]))


def site_schedule(book: Gradebook) -> Schedule:
    """Returns the schedule. On a site without one, each exercise is an assignment that is always open."""
    schedule = book.recall("schedule", Schedule)
    if schedule.assignments:
        return schedule
    alone = (Assignment(name=name, exercises=(name,)) for name in book.recall("offered", dict[str, object]))
    return replace(schedule, assignments=tuple(alone))


def remember_groups(book: Gradebook, members: Sequence[Person], exercises: Collection[str]) -> None:
    """Stores a list of teams for the assignments of these exercises. Exercises that are in none share one list."""
    schedule = book.recall("schedule", Schedule)
    _remember_for_assignments(book, "assignment groups", members, exercises)
    if not schedule.assignments or not all(map(schedule.assignment_of, filter(None, exercises))):
        book.remember("groups", members)


def remember_lateness(book: Gradebook, people: Sequence[Person], exercises: Iterable[str]) -> None:
    """Stores a list for the assignments of these exercises, if it is one that says who was late with them."""
    if any(person.lms == "moodle" or person.late for person in people):
        _remember_for_assignments(book, "assignment rosters", people, exercises)


def _remember_for_assignments(book: Gradebook, fact: str, people: Sequence[Person], exercises: Iterable[str]) -> None:
    """Stores a list for each assignment that has one of the exercises."""
    schedule = book.recall("schedule", Schedule)
    lists = {found.name: list(people) for found in map(schedule.assignment_of, exercises) if found}
    if lists:
        book.remember(fact, book.recall(fact, _ByAssignment) | lists)
