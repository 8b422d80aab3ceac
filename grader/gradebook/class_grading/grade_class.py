"""Grades a class: takes in what was handed in, grades what has no current result, and stores the results.

This is the work behind `grader grade`. It prints nothing and writes no report: the command does both.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from grader.common.base import GraderError
from grader.common.results import Result
from grader.course.folder import Course
from grader.execution.protections import missing_protections
from grader.execution.runner import Runner
from grader.gradebook.attempts import add_attempts
from grader.gradebook.cache_keys import ExerciseSummary, cache_keys, exercise_finder, exercise_summaries, inputs_of
from grader.gradebook.changed_grades import remember_totals
from grader.gradebook.class_grading.batch import Pool, grade_attempts, local_pool
from grader.gradebook.class_lists import has_site, remember_groups, remember_lateness
from grader.gradebook.intake.rosters import Person
from grader.gradebook.intake.submissions import collect, origin_of
from grader.gradebook.journal import Journal
from grader.gradebook.outdated import remember_inputs
from grader.gradebook.site.offered import store_schedule
from grader.gradebook.store import Gradebook

# Is given the results to come, and the exercise of each attempt to be graded. It passes the results on as they arrive.
ShowProgress: TypeAlias = Callable[[Iterator[Result], Sequence[str]], Iterable[Result]]


@dataclass(frozen=True, kw_only=True)
class GradingCounts:
    """How much one call of `grade_class` did."""

    found: int  # Submissions under the paths.
    graded: int  # Attempts that had to be run.
    rescored: int  # Manual marks that followed a change in a solution's rubric.
    problems: list[str]  # Why the solutions of some assignments couldn't be used. The others were graded.


def grade_class(
    book: Gradebook,
    course: Course,
    paths: Sequence[Path],
    runner: Runner,
    *,
    only: str | None = None,
    roster: Sequence[Person] = (),
    group_members: Sequence[Person] = (),
    jobs: int = 1,
    scheduler: str | None = None,
    warn: Callable[[str], None],
    show_progress: ShowProgress,
) -> GradingCounts:
    """Adds the submissions under `paths` to the gradebook, and grade every attempt that has no current result.

    The caller holds the gradebook's grading lock. With `only`, notebooks are taken for that exercise or for none.
    `scheduler` is the address of a Dask scheduler, whose workers then do the grading.
    """
    schedule, problems = store_schedule(book, course), []
    if group_members and not (paths or only) and len(set(map(schedule.assignment_of, book.exercises()))) > 1:
        raise GraderError("Teams hold for one assignment. Give --groups with its download, or with --exercise.")

    def on_broken(error: GraderError) -> None:
        """One assignment's faulty solution doesn't hold up the others. Without a schedule, it stops the command."""
        if not schedule.assignments:
            raise error
        problems.append(str(error))

    exercises = exercise_summaries(book, course)
    for summary in (summary for summary in exercises.values() if summary.problem):
        on_broken(GraderError(summary.problem))
    exercise_of = exercise_finder(exercises, only)
    submissions = collect(paths, exercise_of, skip=[book.folder.resolve()], keep=book.keep)

    remember_totals(book)
    add_attempts(book, submissions, {origin_of(path) for path in paths}, exercises)
    # Lists that come with a download are about its assignments alone.
    concerned = {only} if only else {each.exercise for each in submissions} if paths else set(book.exercises())
    if roster:
        if has_site(book) and book.recall("roster", list[Person]) not in ([], list(roster)):
            warn("The course has a site, so its roster stays. To change that, give --roster to `grader serve`.")
        else:
            book.remember("roster", roster)
        remember_lateness(book, roster, concerned if paths or only else ())
    if group_members:
        remember_groups(book, group_members, concerned)

    journal = Journal(book)
    pending = _pending_attempts(book, course, exercises, runner, on_broken)
    if pending:
        runner.start_early()  # A core is idle while the fork server loads its libraries.
        runner = runner.for_batch(len(pending), jobs)
        with ExitStack() as stack:
            pool = connect(scheduler, runner, warn, stack) if scheduler else local_pool(runner, jobs)
            results = grade_attempts(book, pending, course, runner, jobs, pool, on_broken)
            _wait_for(show_progress(results, [exercise for _, exercise in pending]), warn)
    # A line without a marker's name was written by the grader itself.
    rescored = sum(line.subject.kind == "mark" and not line.marker for line in journal.catch_up())
    return GradingCounts(found=len(submissions), graded=len(pending), rescored=rescored, problems=problems)


def _pending_attempts(
    book: Gradebook,
    course: Course,
    exercises: dict[str, ExerciseSummary],
    runner: Runner,
    on_broken: Callable[[GraderError], None],
) -> list[tuple[int, str]]:
    """Record what each exercise is now graded with, and return the id and exercise of each attempt that needs a run."""
    inputs = {}
    for name in (name for name in book.exercises() if name in exercises and not exercises[name].problem):
        try:
            inputs[name] = inputs_of(course, name, exercises[name])
        except GraderError as error:
            on_broken(error)
    keys = cache_keys(book, course, inputs, confined=runner.sandbox != "off" and not runner.cold)
    with book.writing():  # In one step, or an export after a kill could take old marks for those of the new inputs.
        remember_inputs(book, course, inputs)
        return book.pending(keys)


def connect(scheduler: str, runner: Runner, warn: Callable[[str], None], stack: ExitStack) -> Pool:
    """Returns the pool of a Dask scheduler's workers. The connection ends when `stack` is closed."""
    try:
        from grader.gradebook.class_grading.cluster import cluster_pool
    except ImportError:
        raise GraderError("--scheduler needs Dask. Install grader-kit with its `cluster` extra.") from None
    return stack.enter_context(cluster_pool(scheduler, runner.sandbox, runner.secrets, runner.modules, warn))


def _wait_for(results: Iterable[Result], warn: Callable[[str], None]) -> None:
    """Wait until all results have arrived, and warn once if notebooks ran without some of the sandbox's protections."""
    has_warned = False
    for result in results:
        if result.status == "graded" and not has_warned and (warning := missing_protections(result.protections)):
            has_warned = True
            warn(f"{warning} See `grader doctor`.")
