"""All that a mark depends on besides the submission, found without running anything."""

import os
import sys
from collections.abc import Mapping

from grader.courses.course import Course
from grader.gradebook.store import Gradebook, digest
from grader.model.base import Record
from grader.paths import PACKAGE


class Synopsis(Record, frozen=True):
    questions: tuple[str, ...]
    files: tuple[str, ...]
    content: str  # A digest of the cells alone, so that saving a notebook again changes nothing.


def synopses(book: Gradebook, course: Course) -> dict[str, Synopsis]:
    """By exercise. They are remembered, since reading the solutions would be half of an unchanged rerun."""
    stamps = {name: digest(name, path.read_bytes()) for name, path in course.paths.items()}
    known = book.recall("synopses", dict[str, Synopsis])
    if known.keys() != set(stamps.values()):
        known = {
            stamps[name]: Synopsis(
                tuple(each.questions),
                each.declared.data + each.declared.private,
                digest([cell.source for cell in each.cells]),
            )
            for name, each in course.solutions.items()
        }
        book.remember("synopses", known)
    return {name: known[stamp] for name, stamp in stamps.items()}


def cache_keys(course: Course, exercises: Mapping[str, Synopsis], confined: bool) -> dict[str, str]:
    """A digest for each exercise."""
    folders = [each for each in sys.path if os.path.isdir(each)]
    installed = sorted(name for folder in folders for name in os.listdir(folder) if name.endswith("-info"))
    own_code = [
        path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")) if "kit" not in path.relative_to(PACKAGE).parts
    ]
    environment = digest(sys.version, installed, own_code, course.settings.limits, confined)
    return {name: digest(environment, each.content, course.files(name, each.files)) for name, each in exercises.items()}
