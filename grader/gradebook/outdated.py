"""Remembers what each exercise was graded with, so that an export can refuse marks that are out of date."""

import ast
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from grader.common.base import GraderError, Record, digest
from grader.common.wording import listed
from grader.course.folder import Course
from grader.gradebook.cache_keys import Inputs, inputs_of, own_code, summary_of
from grader.gradebook.site.offered import store_schedule
from grader.gradebook.store import Gradebook

_MOST_NAMED = 5


class GradedWith(Record, frozen=True):
    """What an exercise's marks were last worked out with."""

    inputs: Inputs
    limits: str  # A digest of those in grader.toml.
    timeout: float | None  # What --timeout put in their place.
    # The course's folder as seen from the output folder, which holds when both are moved together, and in full.
    # They are bytes because a folder's name need not be valid text.
    folders: tuple[bytes, ...]
    slip_credit: float = 0


def remember_inputs(book: Gradebook, course: Course, exercises: Mapping[str, Inputs]) -> None:
    """Notes what these exercises are about to be graded with, and where their course is."""
    limits, folders = Course.open(course.root).settings.limits, [str(course.root)]
    timeout = None if course.settings.limits == limits else course.settings.limits.cell_seconds
    with suppress(ValueError):  # On Windows, no relative path leads to another drive.
        folders.insert(0, Path(os.path.relpath(course.root, book.folder.resolve())).as_posix())
    now = {
        name: GradedWith(inputs, digest(limits), timeout, tuple(map(os.fsencode, folders)), course.settings.slip_credit)
        for name, inputs in exercises.items()
    }
    book.remember("graded with", book.recall("graded with", dict[str, GradedWith]) | now)


def refuse_outdated(book: Gradebook, exercises: Iterable[str], course_folder: Path | None = None) -> None:
    """Raises an error that names the command to run, unless grading these exercises again would use the same inputs.

    Without `course_folder`, each is compared with the course that it was graded from. Installed packages don't
    count, since grades may be exported on another machine than the one that worked them out.
    """
    known = book.recall("graded with", dict[str, GradedWith])
    for name in exercises:
        before = known.get(name)
        course = _course_with(name, [course_folder] if course_folder else _likely_folders(book, before))
        paths = []
        if not before or before.inputs.grader != own_code():
            paths = _downloads(book)  # This version may read more of a notebook than the other one kept.
            cause = f"{name} was graded by another version of grader-kit, whose marks may differ"
        elif not course:
            place = course_folder or os.fsdecode(before.folders[-1])
            raise GraderError(
                f"Nothing was exported: {place} has no solution for {name}, so there is no telling whether its marks"
                " are up to date. Name the course's folder with --course. If the exercise was renamed, run"
                " `grader grade` on the submissions again."
            )
        elif changes := list(_changes(course, name, before)):
            shown = [*changes[:_MOST_NAMED], "more"] if len(changes) > _MOST_NAMED else changes
            cause = f"{listed(shown)} changed after {name} was graded"
        else:
            continue
        command = _grade_command(book, paths, course, before.timeout if before else None)
        raise GraderError(
            f"Nothing was exported: {cause}. People's marks are kept when you grade again. Run: {command}"
        )


def refresh_schedule(book: Gradebook, course_folder: Path | None = None) -> None:
    """Takes in any change of the schedule since the last grading, if the course is to be found."""
    for name, before in book.recall("graded with", dict[str, GradedWith]).items():
        if course := _course_with(name, [course_folder] if course_folder else _likely_folders(book, before)):
            store_schedule(book, course)
            return


def _likely_folders(book: Gradebook, before: GradedWith | None) -> list[Path]:
    """Returns the folders in which the exercise's course may be, with the likeliest first."""
    out = book.folder.resolve()
    return [*(out / os.fsdecode(folder) for folder in before.folders), Path()] if before else [Path(), out.parent]


def _course_with(exercise: str, folders: Iterable[Path]) -> Course | None:
    """Opens the first of these folders that holds a solution for the exercise."""
    for folder in folders:
        if any((folder / "solutions" / f"{exercise}{suffix}").is_file() for suffix in (".py", ".ipynb")):
            return Course.open(folder)
    return None


def _changes(course: Course, exercise: str, before: GradedWith) -> Iterator[str]:
    """Yields a phrase for each input of the exercise that has changed since it was graded."""
    now = inputs_of(course, exercise, summary_of(course, course.read(exercise)))
    if now.solution != before.inputs.solution:
        yield "the solution"
    for name in sorted({*now.files, *before.inputs.files}):
        if now.files.get(name) != before.inputs.files.get(name):
            yield f"the file {name}"
    if digest(course.settings.limits) != before.limits:
        yield "the limits in grader.toml"
    if course.settings.slip_credit != before.slip_credit:
        yield "`slip_credit` in grader.toml"


def _downloads(book: Gradebook) -> list[str]:
    """Returns the paths that were graded and are still there, unless they are too many for a message."""
    origins = dict.fromkeys(row.submission.origin for row in book.rows() if row.submission.origin)
    paths = [path for name in origins if os.path.exists(path := ast.literal_eval(name))]
    return paths if len(paths) <= _MOST_NAMED else []


def _grade_command(book: Gradebook, paths: list[str], course: Course | None, timeout: float | None) -> str:
    """Returns the command that grades again. Even without `paths`, it grades the gradebook's own copies."""
    words = ["grader", "grade", *paths]
    if not course or course.root != Path.cwd().resolve():
        words += ["--course", str(course.root) if course else "YOUR-COURSE"]
    if book.folder != Path("grades"):
        words += ["--out", str(book.folder)]
    if timeout:
        words += ["--timeout", f"{timeout:g}"]
    return " ".join(f'"{word}"' if " " in word else word for word in words) if os.name == "nt" else shlex.join(words)
