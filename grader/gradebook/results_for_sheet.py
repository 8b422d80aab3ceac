"""Finds the results for the rows of an LMS's sheet of grades.

Work from that LMS's own download is matched to the sheet directly. In a course with a schedule or a site, other work is
matched to the roster first, so that the upload has the teams, extensions and penalties that the totals have.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from grader.course.schedule import Assignment
from grader.gradebook.class_results import ClassResults
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.deadlines import deadlines_for
from grader.gradebook.intake.identities import Directory
from grader.gradebook.intake.rosters import Person
from grader.gradebook.missing_work import may_still_come
from grader.gradebook.store import Gradebook
from grader.gradebook.totals import is_excused


class ResultsForSheet:
    """The class's results for some exercises, each matched to the sheet's `people`. `lms` is the name of its LMS."""

    def __init__(self, book: Gradebook, people: Sequence[Person], lms: str, exercises: Sequence[str]) -> None:
        self.by_sheet, self._exercises = ClassResults(book, people), exercises
        self._by_roster = ClassResults(book) if self.by_sheet.lists.roster else None
        self._rows: dict[Person, Person] = {}  # The sheet's row for each student on the roster who surely has one.
        self._from_roster: set[int] = set()  # The attempts that are matched through the roster.
        if self._by_roster and self.by_sheet.assignments:
            self._rows = _counterparts(self.by_sheet.lists.roster, people)
            for student in self._by_roster.students:
                rows = [row for row in student.rows.values() if row.submission.exercise in (*exercises, "")]
                is_known = any(person in self._rows for person in student.match.people)
                if is_known and all(row.submission.sender.lms != lms for row in rows):
                    self._from_roster.update(row.id for row in rows)
        self._on_roster = {row: person for person, row in self._rows.items()}

    def handed_in(self) -> list[CurrentResult]:
        """Returns the results for the exercises, and for the files that answer no exercise."""
        found = [each for each in self.by_sheet.everyone() if each.row and each.row.id not in self._from_roster]
        for each in self._by_roster.everyone() if self._by_roster and self._from_roster else ():
            if each.row and each.row.id in self._from_roster:
                people = tuple(self._rows[person] for person in each.match.people if person in self._rows)
                found.append(replace(each, match=replace(each.match, people=people)))
        return [each for each in found if each.result.exercise in (*self._exercises, None)]

    def regrouped(self) -> set[Person]:
        """Returns the people who would get a team's grade by the sheet but not by the roster, or the reverse."""
        moved: set[Person] = set()
        for row, student in self._by_roster.student_of.items() if self._by_roster else ():
            is_compared = row not in self._from_roster and student.rows[row].submission.exercise in self._exercises
            if student.match.group and is_compared and row in self.by_sheet.student_of:
                before = set(filter(None, map(self.by_sheet.directory.find, student.match.people)))
                moved |= before ^ set(self.by_sheet.student_of[row].match.people)
        return moved

    def is_excused(self, person: Person, assignment: Assignment) -> bool:
        return is_excused(*self._as_in_totals(person), assignment)

    def may_still_come(self, person: Person, assignment: Assignment, lacking: set[str]) -> bool:
        """Whether the totals still wait for one of this student's `lacking` exercises."""
        lacking = lacking.intersection(assignment.exercises)
        return may_still_come(*self._as_in_totals(person), assignment, lacking, datetime.now(UTC))

    def is_open_on_the_site(self, assignment: Assignment, results: Iterable[CurrentResult]) -> bool:
        """Whether one of these results is from the site, and its student can still hand in another."""
        senders = ((each.match, self.by_sheet.lists.accounts.get(each.sender.account)) for each in results)
        return any(
            not deadlines_for(self.by_sheet.journal, assignment, [account.person], match.group).is_closed(
                datetime.now(UTC)
            )
            for match, account in senders
            if account
        )

    def remarks_on_groups(self) -> list[str]:
        return (self._by_roster if self._by_roster and self._from_roster else self.by_sheet).remarks_on_groups()

    def _as_in_totals(self, person: Person) -> tuple[ClassResults, Person]:
        if self._by_roster and person in self._on_roster:
            return self._by_roster, self._on_roster[person]
        return self.by_sheet, person


def _counterparts(roster: Sequence[Person], sheet: Sequence[Person]) -> dict[Person, Person]:
    """Pairs students on the roster with the sheet's rows, by an id or else by a name that nobody else in either has."""
    is_same_lms = all(person.lms == sheet[0].lms for person in roster)
    # An LMS's own number may by chance be another student's number on the roster.
    stripped = [replace(row, ids=row.ids[bool(row.lms) and not is_same_lms :], lms="") for row in sheet]
    rows, entries = dict(zip(stripped, sheet, strict=True)), Counter(stripped)
    directory = Directory(list(rows))
    found = {
        person: entry for person in roster if (entry := directory.find(replace(person, lms=""))) and entries[entry] == 1
    }
    claims = Counter(found.values())
    return {person: rows[entry] for person, entry in found.items() if claims[entry] == 1}
