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
    book: Gradebook, rows: Sequence[tuple[int, str]], course: Course, runner: "Runner", jobs: int, pool: Pool
) -> Iterator[Result]:
    """Builds the keys, grades these attempts (each an id and its exercise), and yields each result once saved."""
    from grader.course.build.answer_key import make_bundle

    with _threads(runner, jobs) as threads:
        making = {
            name: threads.submit(make_bundle, course, course.solutions[name], runner, jobs)
            for name in dict.fromkeys(name for _, name in rows)
        }
        broken = {name: _failure(error) for name, future in making.items() if (error := future.exception())}
    bundles = {name: future.result() for name, future in making.items() if name not in broken}
    outlines = {name: _outline(bundle) for name, bundle in bundles.items()}
    book.remember("outlines", book.recall("outlines", dict[str, Outline]) | outlines)
    take_from_solutions(book, outlines.values())
    for row, name in rows:
        if name in broken:
            book.save(row, broken[name])
            yield broken[name].result
    if not bundles:
        return
    waiting = ((row, name) for row, name in rows if name in bundles)
    only_samples = all(is_sample(book.cells(row), book.own_files(row)) for row, _ in rows)
    with pool(bundles, only_samples) as (submit, most_in_flight):
        running: dict[Future[GradedSubmission], int] = {}
        while True:
            for row, name in islice(waiting, max(0, most_in_flight() - len(running))):
                running[submit(name, book.cells(row), book.own_files(row))] = row
            if not running:
                return
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                graded = _failure(error) if (error := future.exception()) else future.result()
                book.save(running.pop(future), graded)
                yield graded.result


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


def _failure(error: BaseException) -> GradedSubmission:
    """Returns a result without a score for a fault of the grader, which is never a zero. A `GraderError` is raised."""
    if isinstance(error, GraderError):
        raise error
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
    return Outline(bundle.key.exercise, bundle.key.title, questions)
