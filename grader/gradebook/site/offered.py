"""What the site offers: its assignments, the exercises in them, and who hands in together."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from grader.course.folder import Course
from grader.course.schedule import Assignment, Schedule
from grader.gradebook.cache_keys import ExerciseSummary, exercise_summaries
from grader.gradebook.class_lists import ClassLists, has_site, site_schedule, take_schedule
from grader.gradebook.deadlines import KINDS, Deadlines, deadlines_for
from grader.gradebook.intake.identities import Directory
from grader.gradebook.journal import Journal
from grader.gradebook.site.accounts import Account
from grader.gradebook.site.renames import follow_renames
from grader.gradebook.store import Gradebook
from grader.gradebook.totals import names_of

_Summaries = dict[str, ExerciseSummary]


def take_course(book: Gradebook, course: Course) -> _Summaries:
    """Stores the schedule and what is needed to recognise its exercises, and returns their summaries.

    While a solution can't be read, its earlier summary stays stored, so that hand-ins go on.
    """
    summaries = exercise_summaries(book, course)
    with book.writing():  # In one step, so that no total is worked out between a rename and its work following.
        renamed = follow_renames(book, course.schedule, summaries)
        assignments = take_schedule(book, course, renamed).assignments
        offered = {name: summaries[name] for each in assignments for name in each.exercises} or summaries
        before = book.recall("offered", _Summaries)
        usable = {name: before.get(name, new) if new.problem else new for name, new in offered.items()}
        book.remember("offered", usable)
    return offered


def store_schedule(book: Gradebook, course: Course) -> Schedule:
    """Stores the schedule for a command other than `serve`. If the course has a site, renames are followed first."""
    if not has_site(book):
        return take_schedule(book, course)
    take_course(book, course)
    return course.schedule


class Offered:
    """The stored course and class, as they were at one `edition` of the gradebook. Requests share it, and only read."""

    def __init__(self, book: Gradebook, accounts: Sequence[Account]) -> None:
        self.edition = book.recall("edition", int)
        self.schedule = site_schedule(book)
        self.summaries = book.recall("offered", _Summaries)
        self.accounts = {account.id: account for account in accounts}
        self.students = [account for account in accounts if account.role == "student" and account.is_active]
        self.lists = ClassLists(book)
        self._teams = cache(self._teams_in)
        self._names = names_of([account.person for account in accounts if account.role == "student"])
        downloaded = book.db.execute("SELECT DISTINCT exercise FROM submissions WHERE origin != ''").fetchall()
        self.downloaded = {exercise for (exercise,) in downloaded}  # The exercises for which work has come another way.

    def name_of(self, account: Account) -> str:
        """Returns a student's name, with their id if another student has that name too."""
        return self._names.get(account.person, account.name)

    def has_team(self, assignment: Assignment, name: str) -> bool:
        return bool(name) and any(team == name for team, _ in self._teams(assignment.name).values())

    def title_of(self, exercise: str) -> str:
        return self.summaries.get(exercise, ExerciseSummary((), (), "")).title or exercise

    def team_of(self, account: Account, assignment: Assignment) -> tuple[str, list[Account]]:
        """Returns the name of a student's team and its members. One who works alone is a team without a name."""
        return self._teams(assignment.name).get(account.id, ("", [account]))

    def deadlines(self, book: Gradebook, account: Account, assignment: Assignment) -> Deadlines:
        team, members = self.team_of(account, assignment)
        return deadlines_for(Journal(book, KINDS), assignment, [member.person for member in members], team)

    def _teams_in(self, assignment: str) -> dict[int, tuple[str, list[Account]]]:
        """Returns the team of each account that is in one."""
        if not (members := self.lists.team_members(assignment)):
            return {}
        names = Directory([student.person for student in self.students], members).teams
        teams: dict[str, list[Account]] = defaultdict(list)
        for student in (student for student in self.students if student.person in names):
            teams[names[student.person]].append(student)
        return {student.id: (name, team) for name, team in teams.items() for student in team}
