"""Decides when a notebook that hasn't been handed in counts as 0. The totals and the exports go by the same rule."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import lru_cache

from grader.course.schedule import Assignment
from grader.gradebook.class_results import ClassResults
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.deadlines import deadlines_for
from grader.gradebook.identity_doubts import is_about_the_owner
from grader.gradebook.intake.rosters import Person


def may_still_come(
    results: ClassResults, person: Person, assignment: Assignment, lacking: Collection[str], now: datetime
) -> bool:
    """Whether a student may yet get a result for one of the `lacking` exercises of an assignment.

    That is so while they can hand in, until the exercise's first download is graded, and while an unreadable file or
    the work of an unknown sender may be theirs.
    """
    if not lacking:
        return False
    team, members = results.team_of(person, assignment.name)
    deadlines = deadlines_for(results.journal, assignment, [person, *members], team)
    from_site, downloaded, unsure = _exercises_by_source(results, results.version)
    # A course may have tried the site, and gone back to downloads.
    is_on_site = results.has_site and (
        not from_site.isdisjoint(assignment.exercises) or downloaded.isdisjoint(assignment.exercises)
    )
    if is_on_site:
        can_hand_in = not deadlines.is_closed(now)
    else:
        can_hand_in = bool(deadlines.due or deadlines.closes) and not deadlines.is_over(now)
    theirs = results.by_person().get(person, [])
    return can_hand_in or any(
        not (is_on_site or name in downloaded)
        or name in unsure
        or results.may_be_unread(theirs, name)
        or _may_be_under_an_old_name(results, theirs, name)
        for name in lacking
    )


def _may_be_under_an_old_name(results: ClassResults, theirs: Sequence[CurrentResult], exercise: str) -> bool:
    """Whether they have work on the site that shares a question with the exercise, and is in no assignment now."""
    offered = {name for assignment in results.assignments for name in assignment.exercises}
    left_over = {each.result.exercise or "" for each in theirs if each.sender.account} - offered
    questions = {
        name: {question.id for question in results.outlines[name].questions}
        for name in {exercise, *left_over} & results.outlines.keys()
    }
    return any(questions.get(name, set()) & questions.get(exercise, set()) for name in left_over)


@lru_cache(1)
def _exercises_by_source(results: ClassResults, _version: int) -> tuple[set[str], set[str], set[str | None]]:
    """Returns the exercises that have work from the site, work from a download, and work whose owner isn't sure."""
    submissions = [row.submission for student in results.students for row in student.rows.values()]
    counted = (current for student in results.students for current in student.results.values())
    return (
        {each.exercise for each in submissions if each.sender.account},
        {each.exercise for each in submissions if not each.sender.account},
        {each.result.exercise for each in counted if any(map(is_about_the_owner, each.doubts))},
    )
