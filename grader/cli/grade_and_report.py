"""The two halves of `grader grade`: grade a class into the gradebook, then write the reports from the gradebook."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from grader.cli.output.terminal import warn, with_progress
from grader.common.base import Cell
from grader.common.results import Result
from grader.course.build.stub import notebook_cells
from grader.course.folder import Course
from grader.execution.runner import Runner
from grader.gradebook.changed_grades import ChangedGrade, changed_grades
from grader.gradebook.class_grading.grade_class import grade_class
from grader.gradebook.class_results import ClassResults
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.intake.groups import read_groups
from grader.gradebook.intake.rosters import read_class_sheet, read_roster
from grader.gradebook.store import Gradebook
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
        remarks = ClassResults(book).remarks_on_groups() if book.recall("groups", list[object]) else []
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
        )


def _show_progress(course: Course, results: Iterator[Result], exercises: Sequence[str]) -> Iterable[Result]:
    """Passes the results on under a progress bar. First, while the fork server starts, it warms the pages' caches."""
    prepare_pages(cell for name in set(exercises) for cell in notebook_cells(course.solutions[name]))
    return with_progress(results, len(exercises), "Grading")


def _stub_and_solution(course: Course, exercise: str) -> tuple[list[Cell], list[Cell]] | None:
    """Returns the cells that students were given and the solved cells, or None if the course has no such exercise."""
    solution = course.solutions.get(exercise)
    if not solution:
        return None
    tests = [Cell("code", cell.as_test) for cell in solution.cells if cell.as_test]
    return [*notebook_cells(solution), *tests], notebook_cells(solution, solved=True)
