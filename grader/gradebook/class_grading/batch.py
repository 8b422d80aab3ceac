"""Grades what the gradebook lacks, and commits each result as it arrives."""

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
# Given the bundles by exercise, and whether all the notebooks are the bundled sample's, it offers a way to submit and
# says how many submissions to keep under way. It refuses other notebooks where it can't confine them.
Pool: TypeAlias = Callable[[Mapping[str, Bundle], bool], AbstractContextManager[tuple[Submit, Callable[[], int]]]]


def local_pool(runner: "Runner", jobs: int) -> Pool:
    @contextmanager
    def pool(bundles: Mapping[str, Bundle], only_samples: bool) -> Iterator[tuple[Submit, Callable[[], int]]]:
        from grader.grading.submission_grader import SubmissionGrader

        if not only_samples:
            runner.require_confinement()
        examiners = {name: SubmissionGrader(runner, bundle) for name, bundle in bundles.items()}
        with _threads(runner, jobs) as threads:
            yield lambda name, cells, own: threads.submit(examiners[name].grade, cells, own), lambda: 2 * jobs + 1

    return pool


def grade_rows(
    book: Gradebook, rows: Sequence[tuple[int, str]], course: Course, runner: "Runner", jobs: int, pool: Pool
) -> Iterator[Result]:
    """Yields each result once it is saved."""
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
    with pool(bundles, only_samples) as (submit, max_size):
        running: dict[Future[GradedSubmission], int] = {}
        while True:
            for row, name in islice(waiting, max(0, max_size() - len(running))):
                running[submit(name, book.cells(row), book.own_files(row))] = row
            if not running:
                return
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                graded = _failure(error) if (error := future.exception()) else future.result()
                book.save(running.pop(future), graded)
                yield graded.result


@contextmanager
def _threads(runner: "Runner", jobs: int) -> Iterator[ThreadPoolExecutor]:
    threads = ThreadPoolExecutor(jobs + 1)  # One more reads what has run, so that no processor waits for it.
    try:
        yield threads
    except BaseException:
        runner.cancelled.set()
        raise
    finally:
        threads.shutdown(cancel_futures=True)


def _failure(error: BaseException) -> GradedSubmission:
    """A fault of the grader is never a zero."""
    if isinstance(error, GraderError):
        raise error
    note = f"The grader itself failed here, so there is no mark yet: {code(f'{type(error).__name__}: {error}', 400)}."
    return GradedSubmission(Result(status="failed", notes=(note,)))


def _outline(bundle: Bundle) -> Outline:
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
