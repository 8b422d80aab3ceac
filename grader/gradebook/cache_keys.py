"""All that a mark depends on besides the submission, found without running anything."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from grader.courses.course import Course
from grader.courses.solution import Solution
from grader.gradebook.store import Gradebook
from grader.intake.recognise import Signs
from grader.model.base import GraderError, Record, digest
from grader.paths import PACKAGE


class Synopsis(Record, frozen=True):
    questions: tuple[str, ...]
    files: tuple[str, ...]
    content: str  # A digest of the cells alone, so that saving a notebook again changes nothing.
    signs: Signs | None = None


def synopses(book: Gradebook, course: Course) -> dict[str, Synopsis]:
    """By exercise. They are remembered, since reading the solutions would be half of an unchanged rerun."""
    stamps = {name: _stamp(course, name) for name in course.paths}
    known = book.recall("synopses", dict[str, Synopsis])
    if known.keys() != set(stamps.values()):
        known = {
            stamps[name]: Synopsis(
                tuple(each.questions),
                each.declared.data + each.declared.private + tuple(course.student_files(each)),
                digest([cell.source for cell in each.cells], *_marking_of(each)),
                Signs.of(each),
            )
            for name, each in course.solutions.items()
        }
        book.remember("synopses", known)
    return {name: known[stamp] for name, stamp in stamps.items()}


def changed_since(book: Gradebook, course_folder: Path, exercises: Sequence[str]) -> list[str]:
    """Those whose solution isn't as it was at the last grading."""
    known = book.recall("synopses", dict[str, Synopsis])
    try:
        course = Course.open(course_folder)
        return [name for name in exercises if known and name in course.paths and _stamp(course, name) not in known]
    except GraderError:  # An export needs no course.
        return []


def cache_keys(course: Course, exercises: Mapping[str, Synopsis], confined: bool) -> dict[str, str]:
    """A digest for each exercise."""
    folders = [each for each in sys.path if os.path.isdir(each)]
    installed = sorted(name for folder in folders for name in os.listdir(folder) if name.endswith("-info"))
    own_code = [
        path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")) if "kit" not in path.relative_to(PACKAGE).parts
    ]
    environment = digest(sys.version, installed, own_code, course.settings.limits, confined)
    return {name: digest(environment, each.content, course.files(name, each.files)) for name, each in exercises.items()}


def _stamp(course: Course, name: str) -> str:
    beside = [imported, course.imported_files(name)] if (imported := course.imported(name)) else []
    return digest(name, course.paths[name].read_bytes(), *beside)


def _marking_of(solution: Solution) -> list[object]:
    """What a peer's dialect keeps in metadata and saved outputs."""
    cells = [
        (each.parts, each.suites, each.manual, each.label, each.is_locked, each.is_answer) for each in solution.cells
    ]
    return [solution.imported, solution.seeding, cells] if solution.imported else []
