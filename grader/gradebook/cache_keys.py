"""Digests of all that a mark depends on besides the submission. A stored result is current while they stay the same."""

import os
import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache, partial

from grader.common.base import GraderError, Record, digest
from grader.common.paths import PACKAGE, files_under
from grader.course.folder import Course
from grader.course.schedule import Schedule
from grader.course.solution import Solution
from grader.gradebook.deadlines import KINDS, deadlines_for
from grader.gradebook.intake.submissions import FindExercise
from grader.gradebook.intake.which_exercise import ReleasedText, recognise
from grader.gradebook.journal import Journal
from grader.gradebook.store import Gradebook


class ExerciseSummary(Record, frozen=True):
    """What grading needs to know of an exercise before it runs anything."""

    questions: tuple[str, ...]
    files: tuple[str, ...]
    content: str  # A digest of the cells alone, so that saving a notebook again changes nothing.
    signs: ReleasedText | None = None
    title: str = ""
    problem: str = ""  # Why its solution can't be read. All else is then empty.


class Inputs(Record, frozen=True):
    """Digests of what an exercise is marked with. They are kept apart so that a message can say which has changed."""

    grader: str
    solution: str
    files: dict[str, str]  # Data, private files and helper modules, by name.


def exercise_summaries(book: Gradebook, course: Course) -> dict[str, ExerciseSummary]:
    """Returns each exercise's summary. They are cached, since reading solutions is half of an idle rerun."""
    data = _data_stamp(course)
    stamps = {name: digest(_stamp(course, name), data) for name in course.paths}
    known = book.recall("synopses", dict[str, ExerciseSummary])
    if known.keys() != set(stamps.values()):
        known = {stamp: known.get(stamp) or _read_summary(course, name) for name, stamp in stamps.items()}
        book.remember("synopses", known)
    return {name: known[stamp] for name, stamp in stamps.items()}


def _read_summary(course: Course, name: str) -> ExerciseSummary:
    try:
        return summary_of(course, course.solution(name))
    except GraderError as error:
        return ExerciseSummary((), (), "", problem=str(error))


def exercise_finder(summaries: Mapping[str, ExerciseSummary], only: str | None = None) -> FindExercise:
    """Returns a function that tells which of these exercises a notebook answers. See `recognise` for `only`."""
    questions = {name: summary.questions for name, summary in summaries.items()}
    released_texts = {name: summary.signs for name, summary in summaries.items()}
    return partial(recognise, exercises=questions, only=only, released_texts=released_texts)


def summary_of(course: Course, solution: Solution) -> ExerciseSummary:
    return ExerciseSummary(
        tuple(solution.questions),
        solution.declared.data + solution.declared.private + tuple(course.student_files(solution)),
        solution.content_digest,
        ReleasedText.of(solution),
        solution.title,
    )


def inputs_of(course: Course, exercise: str, summary: ExerciseSummary) -> Inputs:
    files = course.files(exercise, summary.files)
    return Inputs(own_code(), summary.content, {name: digest(content) for name, content in files.items()})


def cache_keys(book: Gradebook, course: Course, exercises: Mapping[str, Inputs], confined: bool) -> dict[str, str]:
    """Returns a digest for each exercise, of its inputs, the limits and the installed packages.

    An assignment that is over keeps the packages that it was graded with, so that installing one moves no old mark.
    """
    folders = [each for each in sys.path if os.path.isdir(each)]
    installed = sorted(name for folder in folders for name in os.listdir(folder) if name.endswith("-info"))
    journal, now = Journal(book, KINDS), datetime.now(UTC)
    over = (each for each in book.recall("schedule", Schedule).assignments if deadlines_for(journal, each).is_over(now))
    before = book.recall("packages", dict[str, str])
    kept = {name: before[name] for assignment in over for name in assignment.exercises if name in before}
    packages = before | dict.fromkeys(exercises, digest(sys.version, installed)) | kept
    book.remember("packages", packages)
    settings = course.settings.limits, course.settings.slip_credit, confined
    return {name: digest(packages[name], settings, inputs) for name, inputs in exercises.items()}


@cache
def own_code() -> str:
    """Returns a digest of the grader's source, which may change while its version number doesn't.

    Line ends are ignored, so that a checkout on Windows counts as the same grader as one in a container.
    """
    paths = sorted(path.relative_to(PACKAGE).parts for path in PACKAGE.rglob("*.py"))
    return digest([PACKAGE.joinpath(*path).read_bytes().replace(b"\r\n", b"\n") for path in paths if path[0] != "kit"])


def _stamp(course: Course, name: str) -> str:
    """Returns a digest of a solution's own files and of the grader, since another version may read them differently."""
    own_files = course.paths[name], course.paths[name].with_suffix(".toml")
    return digest(own_code(), name, [path.read_bytes() for path in own_files if path.is_file()])


def _data_stamp(course: Course) -> str:
    """Returns a digest that changes with any file in data/, since a helper module decides which files are private."""
    folder = course.root / "data"
    found = {name: (folder / name).stat() for name in files_under(folder) if (folder / name).exists()}
    return digest([(os.fsencode(name), each.st_size, each.st_mtime_ns) for name, each in found.items()])
