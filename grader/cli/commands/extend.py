"""`grader extend` and `grader excuse`, which change what an assignment asks of one student or team."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.options import CourseOption, OutOption
from grader.common.base import GraderError

if TYPE_CHECKING:
    from grader.course.schedule import Assignment
    from grader.gradebook.class_results import ClassResults
    from grader.gradebook.intake.rosters import Person
    from grader.gradebook.journal import Changes

_Student = Annotated[str, typer.Argument(metavar="STUDENT", help="A student's name or id, or a team's name.")]
_Assignment = Annotated[str, typer.Argument(metavar="ASSIGNMENT", help="Its name in grader.toml.")]
_Withdraw = Annotated[bool, typer.Option("--withdraw", help="End what was granted before.")]


def extend(
    student: _Student,
    assignment: _Assignment,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Such as '2027-03-01 17:00', in the course's time zone.")
    ] = None,
    more_tries: Annotated[
        int | None, typer.Option(min=0, max=1000, metavar="N", help="Tries on the site, on top of the assignment's.")
    ] = None,
    withdraw: _Withdraw = False,
    course_folder: CourseOption = None,
    out: OutOption = Path("grades"),
) -> None:
    """Give one student or team a later due time, or more tries."""
    from grader.cli.output.terminal import warn
    from grader.gradebook.deadlines import deadlines_for, extending, withdrawing

    if withdraw == (until is not None or more_tries is not None):
        raise GraderError("Give --until, --more-tries or both. To end an extension, give only --withdraw.")

    def decide(results: "ClassResults", chosen: "Assignment", who: "Person") -> tuple["Changes", str]:
        if withdraw:
            return withdrawing(results.journal, "extension", chosen, who)
        if deadlines_for(results.journal, chosen).is_published:
            effect = (
                "They may have seen the hidden tests, and won't see their marks while they can hand in."
                if until
                else "They can hand in again only if you also give a later time with --until."
            )
            warn(f"The marks of {chosen.name} are published. {effect}")
        moment = None if until is None else results.schedule.moment(until)
        team, _ = results.team_of(who, chosen.name)
        return extending(results.journal, results.schedule, chosen, who, team, moment, more_tries)

    _record(student, assignment, course_folder, out, decide)


def excuse(
    student: _Student,
    assignment: _Assignment,
    withdraw: _Withdraw = False,
    course_folder: CourseOption = None,
    out: OutOption = Path("grades"),
) -> None:
    """Leave an assignment out of the total of one student or team."""
    from grader.gradebook.deadlines import excusing, withdrawing

    def decide(results: "ClassResults", chosen: "Assignment", who: "Person") -> tuple["Changes", str]:
        journal = results.journal
        return withdrawing(journal, "excusal", chosen, who) if withdraw else excusing(journal, chosen, who)

    _record(student, assignment, course_folder, out, decide)


def _record(
    student: str,
    assignment: str,
    course_folder: Path | None,
    out: Path,
    decide: Callable[["ClassResults", "Assignment", "Person"], tuple["Changes", str]],
) -> None:
    """Writes the changes that `decide` returns to the gradebook's history, and brings the output files up to date."""
    from grader.cli.output.terminal import say, warn
    from grader.course.folder import Course
    from grader.gradebook.class_results import ClassResults
    from grader.gradebook.deadlines import who_is
    from grader.gradebook.site.offered import store_schedule
    from grader.gradebook.store import Gradebook
    from grader.gradebook.totals import remarks_on_grants
    from grader.web.reports.publish import publish
    from grader.web.review.server import own_name

    course = Course.open(course_folder)
    if not course.schedule.assignments:
        raise GraderError(f"{course.root} has no schedule. Add an [assignments.NAME] table to its grader.toml.")
    chosen = course.schedule.named(assignment)
    with Gradebook.open(out, create=True) as book:
        store_schedule(book, course)
        with book.writing():
            results = ClassResults(book)
            who = who_is(student, results.directory_of(chosen.name), is_whole_class=bool(results.lists.roster))
            changes, action = decide(results, chosen, who)
            results.journal.write(changes, own_name(), action)
        publish(book)
        say(f"You {action}.")
        for remark in remarks_on_grants(ClassResults(book)):
            warn(remark)
