"""Grades the attempts that have no current result, and commits each result as it arrives."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias

from grader.common.base import Cell, GraderError
from grader.common.results import GradedSubmission, Outline, QuestionOutline, Result
from grader.common.wording import code
from grader.course.folder import Course
from grader.gradebook.class_grading.sample_class import is_sample
from grader.gradebook.rubrics import take_from_solutions
from grader.gradebook.store import Gradebook
from grader.marking.keys import Bundle

if TYPE_CHECKING:
    from grader.execution.runner import Runner

Submit: TypeAlias = Callable[[str, Sequence[Cell], Mapping[str, bytes]], Future[GradedSubmission]]
# A place to grade: threads on this machine, or a cluster. It takes the bundles by exercise, and whether all notebooks
# are the bundled sample's. It gives a function to submit one, and one that says how many to keep under way.
Pool: TypeAlias = Callable[[Mapping[str, Bundle], bool], AbstractContextManager[tuple[Submit, Callable[[], int]]]]


def local_pool(runner: "Runner", jobs: int) -> Pool:
    """Returns a pool of threads on this machine. It refuses other people's notebooks if it can't confine them."""

    @contextmanager
    def pool(bundles: Mapping[str, Bundle], only_samples: bool) -> Iterator[tuple[Submit, Callable[[], int]]]:
        from grader.grading.submission_grader import SubmissionGrader

        if not only_samples:
            runner.require_confinement()
        graders = {name: SubmissionGrader(runner, bundle) for name, bundle in bundles.items()}
        with _threads(runner, jobs) as threads:
            yield (
                lambda name, cells, student_files: threads.submit(graders[name].grade, cells, student_files),
                lambda: 2 * jobs + 1,
            )

    return pool


def grade_attempts(
    book: Gradebook,
    rows: Sequence[tuple[int, str]],
    course: Course,
    runner: "Runner",
    jobs: int,
    pool: Pool,
    on_broken: Callable[[GraderError], None],
) -> Iterator[Result]:
    """Builds the keys, grades these attempts (each an id and its exercise), and yields each result once saved.

    `on_broken` is given the error of each solution that doesn't run. If it returns, the other exercises are graded.
    """
    from grader.course.build.answer_key import make_bundle

    cache_keys = book.recall("cache keys", dict[str, str])
    with _threads(runner, jobs) as threads:
        making = {
            name: threads.submit(make_bundle, course, course.solution(name), runner, jobs)
            for name in dict.fromkeys(name for _, name in rows)
        }
        errors = {name: error for name, future in making.items() if (error := future.exception())}
        for error in errors.values():
            if isinstance(error, GraderError):
                on_broken(error)
    bundles = {name: future.result() for name, future in making.items() if name not in errors}
    remember_outlines(book, bundles)
    for row, name in rows:
        if name in errors and not isinstance(errors[name], GraderError):
            book.save(row, failed := failed_result(errors[name]), cache_keys[name])
            yield failed.result
    if not bundles:
        return
    waiting = ((row, name) for row, name in rows if name in bundles)
    only_samples = all(is_sample(book.cells(row), book.own_files(row)) for row, _ in rows)
    with pool(bundles, only_samples) as (submit, most_in_flight):
        running: dict[Future[GradedSubmission], tuple[int, str]] = {}
        while True:
            for row, name in islice(waiting, max(0, most_in_flight() - len(running))):
                running[submit(name, book.cells(row), book.own_files(row))] = row, name
            if not running:
                return
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                if isinstance(fault := future.exception(), GraderError):
                    raise fault
                row, name = running.pop(future)
                book.save(row, graded := failed_result(fault) if fault else future.result(), cache_keys[name])
                yield graded.result


def remember_outlines(book: Gradebook, bundles: Mapping[str, Bundle]) -> None:
    """Stores the exercises' questions and rubrics, so that reports and review need no solution."""
    outlines = {name: _outline(bundle) for name, bundle in bundles.items()}
    with book.writing():
        book.remember("outlines", book.recall("outlines", dict[str, Outline]) | outlines)
    take_from_solutions(book, outlines.values())


@contextmanager
def _threads(runner: "Runner", jobs: int) -> Iterator[ThreadPoolExecutor]:
    """Provides a thread pool, and cancels the runner's kernels if the block is left by an exception."""
    threads = ThreadPoolExecutor(jobs + 1)  # One more reads what has run, so that no processor waits for it.
    try:
        yield threads
    except BaseException:
        runner.cancelled.set()
        raise
    finally:
        threads.shutdown(cancel_futures=True)


def failed_result(error: BaseException) -> GradedSubmission:
    """Returns a result without a score for a fault of the grader, which is never a zero."""
    note = f"The grader itself failed here, so there is no mark yet: {code(f'{type(error).__name__}: {error}', 400)}."
    return GradedSubmission(Result(status="failed", notes=(note,)))


def _outline(bundle: Bundle) -> Outline:
    """Returns what reports and review need to know of an exercise."""
    questions = tuple(
        QuestionOutline(
            question.id,
            question.kind,
            question.points,
            question.mistakes,
            getattr(question, "rubric", ""),
            bundle.model_answers.get(question.id, ""),
            getattr(question, "criteria", ()),
            any(not test.plan for test in getattr(question, "tests", ())),
        )
        for question in bundle.key.questions
    )
    return Outline(bundle.key.exercise, bundle.key.title, questions, bundle.key.points)
