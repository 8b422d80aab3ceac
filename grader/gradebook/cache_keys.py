"""All that a mark depends on besides the submission, found without running anything."""

import os
import sys
from collections.abc import Mapping
from functools import cache

from grader.common.base import Record, digest
from grader.common.paths import PACKAGE, files_under
from grader.course.folder import Course
from grader.course.solution import Solution
from grader.gradebook.intake.which_exercise import Signs
from grader.gradebook.store import Gradebook


class Synopsis(Record, frozen=True):
    questions: tuple[str, ...]
    files: tuple[str, ...]
    content: str  # A digest of the cells alone, so that saving a notebook again changes nothing.
    signs: Signs | None = None


class Inputs(Record, frozen=True):
    """Digests of what an exercise is marked with. They are kept apart so that a message can say which has changed."""

    grader: str
    solution: str
    files: dict[str, str]  # Data, private files and helper modules, by name.


def synopses(book: Gradebook, course: Course) -> dict[str, Synopsis]:
    """By exercise. They are remembered, since reading the solutions would be half of an unchanged rerun."""
    data = _data_stamp(course)
    stamps = {name: digest(_stamp(course, name), data) for name in course.paths}
    known = book.recall("synopses", dict[str, Synopsis])
    if known.keys() != set(stamps.values()):
        known = {stamps[name]: synopsis_of(course, solution) for name, solution in course.solutions.items()}
        book.remember("synopses", known)
    return {name: known[stamp] for name, stamp in stamps.items()}


def synopsis_of(course: Course, solution: Solution) -> Synopsis:
    return Synopsis(
        tuple(solution.questions),
        solution.declared.data + solution.declared.private + tuple(course.student_files(solution)),
        solution.content_digest,
        Signs.of(solution),
    )


def inputs_of(course: Course, exercise: str, synopsis: Synopsis) -> Inputs:
    files = course.files(exercise, synopsis.files)
    return Inputs(own_code(), synopsis.content, {name: digest(content) for name, content in files.items()})


def cache_keys(course: Course, exercises: Mapping[str, Inputs], confined: bool) -> dict[str, str]:
    """A digest for each exercise."""
    folders = [each for each in sys.path if os.path.isdir(each)]
    installed = sorted(name for folder in folders for name in os.listdir(folder) if name.endswith("-info"))
    environment = digest(sys.version, installed, course.settings.limits, confined)
    return {name: digest(environment, inputs) for name, inputs in exercises.items()}


@cache
def own_code() -> str:
    """A digest of the grader's source, which may change while its version number doesn't.

    Line ends are left out, so that a checkout on Windows counts as the same grader as one in a container.
    """
    paths = sorted(path.relative_to(PACKAGE).parts for path in PACKAGE.rglob("*.py"))
    return digest([PACKAGE.joinpath(*path).read_bytes().replace(b"\r\n", b"\n") for path in paths if path[0] != "kit"])


def _stamp(course: Course, name: str) -> str:
    """A digest of the solution's own files, and of the grader, since another version may read them in another way."""
    return digest(own_code(), name, course.paths[name].read_bytes(), course.imported(name))


def _data_stamp(course: Course) -> str:
    """Changes with any file in data/, since what a helper module mentions decides which files are private."""
    folder = course.root / "data"
    found = {name: (folder / name).stat() for name in files_under(folder) if (folder / name).exists()}
    return digest([(os.fsencode(name), each.st_size, each.st_mtime_ns) for name, each in found.items()])
