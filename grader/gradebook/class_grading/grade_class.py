"""Grades a class: from what was handed in to the files in the output folder."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from grader.cli.output.terminal import warn, with_progress
from grader.common.base import Cell, GraderError
from grader.course.build.stub import notebook_cells
from grader.course.folder import Course
from grader.execution.protections import missing_protections
from grader.execution.runner import Runner
from grader.gradebook.attempts import take_in
from grader.gradebook.cache_keys import cache_keys, inputs_of, synopses
from grader.gradebook.changed_grades import Move, moved_marks, remember_totals
from grader.gradebook.class_grading.batch import grade_rows, local_pool
from grader.gradebook.class_results import ClassResults
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.intake.groups import read_groups
from grader.gradebook.intake.rosters import Person, read_class_sheet, read_roster
from grader.gradebook.intake.submissions import collect, origin_of
from grader.gradebook.intake.which_exercise import recognise
from grader.gradebook.journal import Journal
from grader.gradebook.outdated import remember_inputs
from grader.gradebook.store import Gradebook
from grader.lms.moodle_worksheet import remarks_on
from grader.web.reports.pages import prepare_pages
from grader.web.reports.publish import publish
from grader.web.reports.similarity_report import Compared


@dataclass(frozen=True)
class GradedClass:
    standings: list[CurrentResult]  # Everyone in the gradebook.
    found: int  # Submissions under the paths.
    graded: int  # Those that had to be run.
    moves: list[Move]
    rescored: int  # People's marks that have followed the solution's rubric.
    compared: list[Compared]


def grade_class(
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
    people = read_roster(roster) if roster else None
    members = read_groups(groups) if groups else None
    with Gradebook.open(out, create=True) as book, book.grading():
        known = synopses(book, course)
        exercises = {name: each.questions for name, each in known.items()}
        signs = {name: each.signs for name, each in known.items()}
        submissions = collect(
            paths, lambda notebook, file: recognise(notebook, file, exercises, only, signs), [out.resolve()], book.keep
        )
        remember_totals(book)
        take_in(book, submissions, set(map(origin_of, paths)), known)
        if people:
            book.remember("roster", people)
        if members:
            book.remember("groups", members)
        journal = Journal(book)
        inputs = {name: inputs_of(course, name, known[name]) for name in book.exercises() if name in known}
        with book.writing():  # In one step, or an export after a kill could take old marks for those of the new inputs.
            rows = book.pending(cache_keys(course, inputs, confined=runner.sandbox != "off" and not runner.cold))
            remember_inputs(book, course, inputs)
        if rows:
            _grade(book, rows, course, runner, jobs, scheduler)
        rescored = sum(each.subject.kind == "mark" and not each.marker for each in journal.catch_up())
        standings = publish(book, partial(_originals, course))
        remarks = ClassResults(book).remarks_on_groups() if book.recall("groups", list[Person]) else []
        for remark in (*remarks, *(remarks_on(read_class_sheet(roster)) if roster else ())):
            warn(remark)
        compared = book.recall("similar", list[Compared])
        return GradedClass(standings, len(submissions), len(rows), moved_marks(book, standings), rescored, compared)


def _originals(course: Course, exercise: str) -> tuple[list[Cell], list[Cell]] | None:
    if not (solution := course.solutions.get(exercise)):
        return None
    tests = [Cell("code", each.as_test) for each in solution.cells if each.as_test]
    return [*notebook_cells(solution), *tests], notebook_cells(solution, solved=True)


def _grade(
    book: Gradebook, rows: list[tuple[int, str]], course: Course, runner: Runner, jobs: int, scheduler: str | None
) -> None:
    runner.start_early()  # A core is idle while it loads its libraries.
    prepare_pages(cell for name in {name for _, name in rows} for cell in notebook_cells(course.solutions[name]))
    runner = runner.for_batch(len(rows), jobs)
    with ExitStack() as stack:
        if scheduler:
            try:
                from grader.gradebook.class_grading.cluster import cluster_pool
            except ImportError:
                raise GraderError("--scheduler needs Dask. Install grader-kit with its `cluster` extra.") from None
            pool = stack.enter_context(cluster_pool(scheduler, runner.sandbox, runner.secrets, runner.modules, warn))
        else:
            pool = local_pool(runner, jobs)
        warned = False
        for result in with_progress(grade_rows(book, rows, course, runner, jobs, pool), len(rows), "Grading"):
            if result.status == "graded" and not warned and (warning := missing_protections(result.protections)):
                warned = True
                warn(f"{warning} See `grader doctor`.")
