"""Adds up each student's results for each assignment, and weights the assignments into a percentage for the course."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from grader.common.base import Record
from grader.course.schedule import TOTAL, Assignment
from grader.gradebook.class_results import ClassResults
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.deadlines import deadlines_for, grants_in
from grader.gradebook.intake.identities import is_same_person
from grader.gradebook.intake.rosters import Person
from grader.gradebook.missing_work import may_still_come


class AssignmentTotal(Record, frozen=True, kw_only=True):
    """One student's marks for one assignment or, in percent, for the course. A figure that isn't known is None."""

    assignment: str
    score: float | None = None
    max_score: float | None = None
    days_late: int | None = None
    penalty: float | None = None
    final: float | None = None  # Known once all is marked, nothing is in doubt, and nothing is still to come.
    is_excused: bool = False


def names_of(people: Sequence[Person]) -> dict[Person, str]:
    """Returns what to call each student in a list: their name and, where several share it, their id too."""
    uses = Counter(person.name for person in people)
    return {person: person.name if uses[person.name] == 1 else person.label for person in people}


def class_totals(results: ClassResults, now: datetime) -> Iterator[tuple[str, AssignmentTotal]]:
    """Yields each student's name with each of their totals. The course's comes after the assignments'."""
    assignments = results.schedule.assignments
    for person, name in sorted(names_of(list(results.by_person())).items(), key=lambda item: item[1].casefold()):
        totals = [total_for(results, person, assignment, now) for assignment in assignments]
        yield from ((name, total) for total in (*totals, _weighted(totals, assignments)))


def total_for(results: ClassResults, person: Person, assignment: Assignment, now: datetime) -> AssignmentTotal:
    """Returns a student's total for one assignment. `person` is a key of `results.by_person()`."""
    everything = results.by_person().get(person, [])
    theirs = [each for each in everything if each.result.exercise in assignment.exercises]
    points = [outline.points if (outline := results.outlines.get(name)) else None for name in assignment.exercises]
    most = None if None in points else round(sum(filter(None, points)), 6)
    if is_excused(results, person, assignment):
        return AssignmentTotal(assignment=assignment.name, max_score=most, is_excused=True)

    lacking = set(assignment.exercises) - {each.result.exercise for each in theirs}
    is_awaited = may_still_come(results, person, assignment, lacking, now)
    if not theirs and is_awaited:
        return AssignmentTotal(assignment=assignment.name, max_score=most)
    is_scored = all(each.result.score is not None and not each.result.undecided for each in theirs)
    score = round(sum(each.result.score or 0 for each in theirs), 6)
    penalty = round(sum(each.result.penalty for each in theirs), 6)
    is_final = most is not None and not is_awaited and all(map(_is_settled, theirs))
    return AssignmentTotal(
        assignment=assignment.name,
        score=score if is_scored else None,
        max_score=most,
        days_late=max((each.result.days_late for each in theirs), default=0),
        penalty=penalty if is_scored else None,
        final=max(round(score - penalty, 6), 0) if is_final else None,
    )


def is_excused(results: ClassResults, person: Person, assignment: Assignment) -> bool:
    """Whether the student or their whole team is excused. One member's excusal is that member's alone."""
    team, _ = results.team_of(person, assignment.name)
    return deadlines_for(results.journal, assignment, [person], team).is_excused


def remarks_on_grants(results: ClassResults) -> list[str]:
    """Returns a warning for each extension or excusal that has no effect, as after a typing error."""
    remarks = []
    for assignment, grant in grants_in(results.journal):
        who, directory = grant.who, results.directory_of(assignment)
        what = f"The {type(grant).__name__.lower()} of {who.group or who.label} for {assignment}"
        if all(assignment != each.name for each in results.assignments):
            remarks.append(f"{what} has no effect: the course no longer has that assignment.")
        elif grant.teams.isdisjoint(map(str.casefold, directory.groups)) and not any(
            is_same_person(who, person) for person in (*results.by_person(), *directory.people)
        ):
            remarks.append(f"{what} has no effect so far: nobody of that name or id is known.")
    return remarks


def _is_settled(current: CurrentResult) -> bool:
    return current.result.status == "graded" and not current.result.outstanding and not current.doubts


def _weighted(totals: Sequence[AssignmentTotal], assignments: Sequence[Assignment]) -> AssignmentTotal:
    """Returns the course's row. Its score and penalty are over the assignments that are final so far."""
    counted = [
        (total, assignment.weight)
        for total, assignment in zip(totals, assignments, strict=True)
        if assignment.weight and not total.is_excused and total.max_score != 0
    ]
    done = [(total, weight) for total, weight in counted if total.final is not None]
    if not done:
        return AssignmentTotal(assignment=TOTAL, max_score=100)
    whole = sum(weight for _, weight in done)
    score = 100 * sum(weight * (total.score or 0) / (total.max_score or 1) for total, weight in done) / whole
    penalty = 100 * sum(weight * (total.penalty or 0) / (total.max_score or 1) for total, weight in done) / whole
    final = max(round(score - penalty, 2), 0) if len(done) == len(counted) else None
    return AssignmentTotal(
        assignment=TOTAL, score=round(score, 2), max_score=100, penalty=round(penalty, 2), final=final
    )
