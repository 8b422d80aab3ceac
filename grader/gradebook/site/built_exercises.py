"""Keeps each exercise's last sound build in the output folder: its bundle for grading, and the files for students.

A restart then needs no build, and a solution that is broken by an edit doesn't stop the site. The folder is only a
cache, and may be deleted.
"""

import zipfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from grader.common.base import Cell, Record
from grader.common.paths import write_atomically
from grader.course.build.builder import BuiltExercise
from grader.course.packaging import zipped
from grader.gradebook.cache_keys import Inputs, own_code
from grader.marking.keys import Bundle
from grader.notebooks.reading import read_notebook
from grader.student.handouts import without_key

_FOLDER = ".built"


class StoredBuild(Record, frozen=True):
    """A bundle, with the digests of what it was built from, and its cache key."""

    inputs: Inputs
    cache_key: str
    bundle: Bundle


def store_build(folder: Path, built: BuiltExercise, inputs: Inputs, cache_key: str) -> StoredBuild:
    assert built.bundle
    data = {built.bundle.key.path_of(name): content for name, content in built.bundle.handed_out.items()} | built.files
    files = {f"{built.name}.ipynb": built.stub} | {f"data/{name}": content for name, content in data.items()}
    write_atomically(_students_zip(folder, built.name), zipped(files))
    stored = StoredBuild(inputs, cache_key, built.bundle)
    write_atomically(folder / _FOLDER / f"{built.name}.bundle", msgspec.msgpack.encode(stored))
    return stored


def stored_build(folder: Path, exercise: str) -> StoredBuild | None:
    """Returns the last build, unless there is none that this version of the grader made."""
    with suppress(OSError, msgspec.DecodeError):
        stored = msgspec.msgpack.decode((folder / _FOLDER / f"{exercise}.bundle").read_bytes(), type=StoredBuild)
        if stored.inputs.grader == own_code() and students_files(folder, exercise):
            return stored
    return None


def students_files(folder: Path, exercise: str) -> list[str]:
    """Returns the names of the stub and of the data files, or none if the exercise isn't built yet."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(_students_zip(folder, exercise)) as archive:
        return archive.namelist()
    return []


def students_file(folder: Path, exercise: str, name: str) -> bytes:
    with zipfile.ZipFile(_students_zip(folder, exercise)) as archive:
        return archive.read(name)


def stub_cells(folder: Path, exercise: str) -> tuple[Cell, ...]:
    """Returns the stub's cells as they would be stored if it were handed in, or none if it isn't built yet."""
    with suppress(OSError, zipfile.BadZipFile):
        return _stub_cells(folder, exercise, _students_zip(folder, exercise).stat().st_mtime_ns)
    return ()


@lru_cache(64)
def _stub_cells(folder: Path, exercise: str, _modified: int) -> tuple[Cell, ...]:
    stub = read_notebook(students_file(folder, exercise, f"{exercise}.ipynb"))
    return tuple(map(without_key, stub.cells))


def _students_zip(folder: Path, exercise: str) -> Path:
    return folder / _FOLDER / f"{exercise}.zip"
