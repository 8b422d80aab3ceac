"""The lists of who is in the class and who works with whom, for the course and for each of its assignments.

An assignment has lists of its own because teams change during a term, and because Moodle gives a student another
number in each assignment.
"""

from collections.abc import Collection, Iterable, Sequence

from grader.course.folder import Course
from grader.course.schedule import Schedule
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
        self.accounts = {account.id: account for account in accounts_in(book)}

    def people(self, assignment: str = "") -> Sequence[Person]:
        return self._given or self._rosters.get(assignment) or self.roster or self._sheet

    def has_own_roster(self, assignment: str) -> bool:
        """Whether what the roster says about lateness is about this assignment."""
        return bool(self._given) or assignment in self._rosters

    def team_members(self, assignment: str = "") -> Sequence[Person]:
        return self._teams.get(assignment) or self._teams[""]

    def directory(self, assignment: str, senders: Collection[Sender]) -> Directory:
        """Returns the class to look senders up in. Without a list, the class is those who have handed in."""
        members = self.team_members(assignment)
        return Directory(self.people(assignment) or known_from(senders, members), members)


def take_schedule(book: Gradebook, course: Course) -> Schedule:
    """Stores the course's schedule and its assignments' teams, so that reports can be made from the gradebook alone."""
    schedule = course.schedule
    teams = {each.name: read_groups(course.root / each.groups) for each in schedule.assignments if each.groups}
    with book.writing():
        before = book.recall("schedule", Schedule)
        if schedule != before:
            book.remember("schedule", schedule)
        ended = [each.name for each in before.assignments if each.groups and each.name not in teams]
        if teams or ended:
            known = book.recall("assignment groups", _ByAssignment)
            book.remember("assignment groups", {name: known[name] for name in known if name not in ended} | teams)
    return schedule


def remember_groups(book: Gradebook, members: Sequence[Person], exercises: Iterable[str]) -> None:
    """Stores a list of teams for the assignments of these exercises or, if none has one, for the whole course."""
    if not _remember_for_assignments(book, "assignment groups", members, exercises):
        book.remember("groups", members)


def remember_lateness(book: Gradebook, people: Sequence[Person], exercises: Iterable[str]) -> None:
    """Stores a list for the assignments of these exercises, if it is one that says who was late with them."""
    if any(person.lms == "moodle" or person.late for person in people):
        _remember_for_assignments(book, "assignment rosters", people, exercises)


def _remember_for_assignments(book: Gradebook, fact: str, people: Sequence[Person], exercises: Iterable[str]) -> bool:
    """Stores a list for each assignment that has one of the exercises, and returns whether any has."""
    schedule = book.recall("schedule", Schedule)
    lists = {found.name: list(people) for found in map(schedule.assignment_of, exercises) if found}
    if lists:
        book.remember(fact, book.recall(fact, _ByAssignment) | lists)
    return bool(lists)
