"""The two halves of `grader grade`: grade a class into the gradebook, then write the reports from the gradebook."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from grader.cli.output.terminal import warn, with_progress
from grader.common.base import Cell, GraderError
from grader.common.results import Result
from grader.common.wording import counted
from grader.course.build.stub import notebook_cells
from grader.course.folder import Course
from grader.execution.runner import Runner
from grader.gradebook.changed_grades import ChangedGrade, changed_grades
from grader.gradebook.class_grading.grade_class import grade_class
from grader.gradebook.class_lists import ClassLists
from grader.gradebook.class_results import ClassResults
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.intake.groups import read_groups
from grader.gradebook.intake.rosters import read_class_sheet, read_roster
from grader.gradebook.store import Gradebook
from grader.gradebook.totals import remarks_on_grants
from grader.lms.moodle_worksheet import remarks_on
from grader.web.reports.pages import prepare_pages
from grader.web.reports.publish import publish
from grader.web.reports.similarity_report import ComparisonSummary


@dataclass(frozen=True, kw_only=True)
class GradedClass:
    """What `grader grade` has to tell when it is done."""

    results: list[CurrentResult]  # Everyone in the gradebook.
    found: int  # Submissions under the paths.
    graded: int  # Attempts that had to be run.
    moves: list[ChangedGrade]  # The totals that have changed since the last run.
    rescored: int  # Manual marks that followed a change in a solution's rubric.
    compared: list[ComparisonSummary]  # For each exercise, what the search for copies found.
    problems: list[str]  # Why the solutions of some assignments couldn't be used.


def grade_and_report(
    course: Course,
    paths: Sequence[Path],
    out: Path,
    runner: Runner,
    *,
    only: str | None = None,
    roster: Path | None = None,
    groups: Path | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> GradedClass:
    """Grades the submissions under `paths` into the gradebook in `out`, and writes the reports beside it."""
    people = read_roster(roster) if roster else []
    group_members = read_groups(groups) if groups else []
    with Gradebook.open(out, create=True) as book, book.grading():
        counts = grade_class(
            book,
            course,
            paths,
            runner,
            only=only,
            roster=people,
            group_members=group_members,
            jobs=jobs,
            scheduler=scheduler,
            warn=warn,
            show_progress=partial(_show_progress, course),
        )
        current_results = publish(book, partial(_stub_and_solution, course))
        remarks = _remarks_on_times(course, current_results)
        if course.schedule.assignments or ClassLists(book).team_members():
            class_results = ClassResults(book)
            remarks += [*class_results.remarks_on_groups(), *remarks_on_grants(class_results)]
        remarks += remarks_on(read_class_sheet(roster)) if roster else []
        for remark in remarks:
            warn(remark)
        return GradedClass(
            results=current_results,
            found=counts.found,
            graded=counts.graded,
            moves=changed_grades(book, current_results),
            rescored=counts.rescored,
            compared=book.recall("similar", list[ComparisonSummary]),
            problems=counts.problems,
        )


def _remarks_on_times(course: Course, results: Sequence[CurrentResult]) -> list[str]:
    """Returns a warning for each assignment with a late penalty, where a download doesn't say when work came."""
    remarks = []
    for assignment in (each for each in course.schedule.assignments if each.late_per_day):
        untimed = [each for each in results if each.row and not each.handed_in_at]
        if senders := [each.sender for each in untimed if each.result.exercise in assignment.exercises]:
            advice = {
                "canvas": " Canvas applies its own late policy, if you have set one.",
                "moodle": " Grade the download again with its grading worksheet as --roster.",
            }.get(senders[0].lms, "")
            remarks.append(
                f"No time is known for {counted(len(senders), 'submission')} of {assignment.name}, so no late penalty"
                f" is applied there.{advice}"
            )
    return remarks


def _show_progress(course: Course, results: Iterator[Result], exercises: Sequence[str]) -> Iterable[Result]:
    """Passes the results on under a progress bar. First, while the fork server starts, it warms the pages' caches."""
    prepare_pages(cell for name in set(exercises) for cell in notebook_cells(course.solution(name)))
    return with_progress(results, len(exercises), "Grading")


def _stub_and_solution(course: Course, exercise: str) -> tuple[list[Cell], list[Cell]] | None:
    """Returns the cells that students were given and the solved cells, or None if the solution can't be read."""
    try:
        solution = course.solution(exercise)
    except (KeyError, GraderError):
        return None
    tests = [Cell("code", cell.as_test) for cell in solution.cells if cell.as_test]
    return [*notebook_cells(solution), *tests], notebook_cells(solution, solved=True)
