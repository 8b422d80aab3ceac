"""The deadlines that hold for one student or team: an assignment's own, changed by extensions and by publication."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from grader.common.base import GraderError, Record
from grader.course.schedule import Assignment, Schedule
from grader.gradebook.intake.identities import Directory, is_same_person
from grader.gradebook.intake.rosters import Person
from grader.gradebook.journal import Changes, Excusal, Extension, Journal, Published, Subject

KINDS = ("extension", "excusal", "publication")  # The kinds of journal entry that deadlines depend on.


class Deadlines(Record, frozen=True, kw_only=True):
    """What holds for one student or team in one assignment."""

    assignment: Assignment
    due: datetime | None
    closes: datetime | None
    tries: int
    extended_until: datetime | None
    is_excused: bool
    is_published: bool  # The lead has published the assignment's feedback.

    def has_opened(self, moment: datetime) -> bool:
        return not self.assignment.opens or self.assignment.opens <= moment

    def is_closed(self, moment: datetime) -> bool:
        """Whether it is too late to hand in. Publishing shows the hidden tests, so only an extension outlasts it."""
        if self.is_published:
            return not self.extended_until or moment > self.extended_until
        return self.closes is not None and moment > self.closes

    def is_over(self, moment: datetime) -> bool:
        """Whether work that is still missing counts as 0. Where nothing says when it closes, that is once it is due."""
        return self.is_closed(moment) or (not self.closes and self.due is not None and moment > self.due)

    def shows_everything(self, moment: datetime) -> bool:
        """Whether they may see their whole feedback. Those who can still hand in may not."""
        return self.is_published and self.is_closed(moment)


def deadlines_for(journal: Journal, assignment: Assignment, people: Sequence[Person] = (), team: str = "") -> Deadlines:
    """Returns the deadlines of a student, or of a team and its members. One member's extension is the whole team's."""
    extensions = [
        each for _, each in _about(journal, "extension", assignment, people, team) if isinstance(each, Extension)
    ]
    until = max((each.until for each in extensions if each.until), default=None)
    return Deadlines(
        assignment=assignment,
        due=max(assignment.due, until) if assignment.due and until else assignment.due,
        closes=max(assignment.closes, until) if assignment.closes and until else assignment.closes,
        tries=assignment.tries + max((each.more_tries for each in extensions), default=0),
        extended_until=until,
        is_excused=any(_about(journal, "excusal", assignment, people, team)),
        is_published=bool(journal.value(_publication(assignment))),
    )


def grants_in(journal: Journal) -> Iterator[tuple[str, Extension | Excusal]]:
    """Yields each extension and excusal that stands, with the name of its assignment."""
    for subject, entries in journal.history.items():
        if isinstance(grant := entries[-1].value, Extension | Excusal):
            yield subject.exercise, grant


def who_is(typed: str, directory: Directory, is_whole_class: bool) -> Person:
    """Returns the student or the team whose name or id was typed. A team is a `Person` with only a `group`.

    Unless the directory has the whole class, an unknown name is taken as it is, since they may hand in later.
    """
    typed = " ".join(typed.split())
    labelled = [person for person in directory.people if person.label == typed]
    teams = [team for team in directory.groups if team.casefold() == typed.casefold()]
    if person := labelled[0] if len(labelled) == 1 else directory.find(Person(typed)):
        return Person(person.name, person.ids, lms=person.lms)
    if teams:
        return Person("", group=teams[0])
    if directory.knows(Person(typed)):
        raise GraderError(f"Several students are called {typed}. Give the id instead.")
    if is_whole_class or not typed:
        raise GraderError(f"No student or team on the class's list has the name or id {typed!r}.")
    return Person(typed)


def extending(
    journal: Journal,
    schedule: Schedule,
    assignment: Assignment,
    who: Person,
    team: str,
    until: datetime | None,
    more_tries: int | None,
) -> tuple[Changes, str]:
    """Returns the journal's changes for an extension, and their description.

    `team` is the student's in this assignment, if any. What is None stays as it was.
    """
    if until and not assignment.due:
        raise GraderError(f"{assignment.name} has no `due` time to extend.")
    if until and assignment.due and until <= assignment.due:
        raise GraderError(f"{assignment.name} is due on {schedule.shown(assignment.due)}. An extension must end later.")
    before = deadlines_for(journal, assignment, [who], who.group)
    until = until or before.extended_until
    more_tries = before.tries - assignment.tries if more_tries is None else more_tries
    grants = [f"until {schedule.shown(until)}"] if until else []
    grants += [f"to {assignment.tries + more_tries} tries"] if more_tries or not until else []
    changes = _replacing(journal, "extension", assignment, who, Extension(who, until, more_tries, team))
    whom = f"{who.label} and their team {team}" if team else who.group or who.label
    return changes, f"extended {assignment.name} for {whom} {', and '.join(grants)}"


def excusing(journal: Journal, assignment: Assignment, who: Person) -> tuple[Changes, str]:
    """Returns the journal's changes that leave an assignment out of somebody's total, and their description."""
    changes = _replacing(journal, "excusal", assignment, who, Excusal(who))
    return changes, f"excused {who.group or who.label} from {assignment.name}"


def withdrawing(journal: Journal, kind: str, assignment: Assignment, who: Person) -> tuple[Changes, str]:
    """Returns the journal's changes that end an "extension" or an "excusal", and their description."""
    changes = {subject: None for subject, _ in _about(journal, kind, assignment, [who], who.group)}
    if not changes:
        raise GraderError(f"{who.group or who.label} has no {kind} for {assignment.name}.")
    return changes, f"withdrew the {kind} of {who.group or who.label} for {assignment.name}"


def publishing(assignment: Assignment, is_published: bool) -> tuple[Changes, str]:
    """Returns the journal's changes that show an assignment's whole feedback to students, or hide it again."""
    changes = {_publication(assignment): Published() if is_published else None}
    return changes, f"{'published' if is_published else 'withdrew'} the feedback of {assignment.name}"


def _publication(assignment: Assignment) -> Subject:
    return Subject("publication", "", assignment.name)


def _replacing(journal: Journal, kind: str, assignment: Assignment, who: Person, value: Extension | Excusal) -> Changes:
    """Returns changes that put `value` in the place of what was granted before, under whatever spelling."""
    earlier = {subject: None for subject, _ in _about(journal, kind, assignment, [who], who.group)}
    return earlier | {Subject(kind, "", assignment.name, who.group or who.label): value}


def _about(
    journal: Journal, kind: str, assignment: Assignment, people: Sequence[Person], team: str
) -> Iterator[tuple[Subject, Extension | Excusal]]:
    """Yields the extensions or the excusals that name the team or one of the people."""
    for entry in journal.latest(kind, "", assignment.name):
        if not isinstance(grant := entry.value, Extension | Excusal):
            continue
        if team.casefold() in grant.teams or any(is_same_person(grant.who, person) for person in people):
            yield entry.subject, grant
