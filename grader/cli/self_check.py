"""`grader check`: runs a student's own notebook in a fresh kernel, and marks it with the practice key."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from grader.common.base import GraderError
from grader.common.paths import find_data, folders_upwards
from grader.common.plain_values import SerializedValue
from grader.common.results import Result
from grader.common.wording import code, listed
from grader.execution.runner import Runner
from grader.gradebook.intake.which_exercise import recognise
from grader.grading.submission_grader import SubmissionGrader
from grader.marking.keys import Bundle, DataVariant, Key
from grader.notebooks.reading import Notebook, Unreadable, read_notebook
from grader.questions.kinds.function import FunctionQuestion
from grader.student import cards, practice_key
from grader.student.files_needed import files_needed


class NoKey(Unreadable):
    """The notebook has no practice key, and no stub nearby has one for it."""


def open_notebook(path: Path) -> tuple[Notebook, Key]:
    """Reads a notebook with its practice key. If the cell with the key is gone, a stub nearby supplies it."""
    try:
        notebook = read_notebook(path.read_bytes())
    except OSError as error:
        raise GraderError(f"{path} can't be read: {error.strerror}.") from None
    if key := practice_key.key_in(notebook.cells):
        return notebook, key
    keys = keys_in(folders_upwards(path.parent, Path.cwd()))
    name = recognise(
        notebook, path.name, {name: [question.id for question in key.questions] for name, key in keys.items()}
    )
    if not name:
        raise NoKey(
            "This notebook has no practice key. Copy the first code cell back in from a fresh copy of the exercise."
        )
    return notebook, keys[name]


def keys_in(folders: Sequence[Path]) -> dict[str, Key]:
    """Returns the practice keys of the stubs in these folders' exercises/, by exercise."""
    keys: dict[str, Key] = {}
    for stub in (stub for folder in folders for stub in sorted(folder.glob("exercises/*.ipynb"))):
        with suppress(Unreadable, GraderError, OSError):
            if key := practice_key.key_in(read_notebook(stub.read_bytes()).cells):
                keys.setdefault(key.exercise, key)
    return keys


def check_notebook(path: Path, notebook: Notebook, key: Key, runner: Runner, release: Path | None = None) -> Result:
    """Runs and marks a notebook. Its data comes from `release`, or else from the folders around it."""
    folders = [release] if release else folders_upwards(path.parent, Path.cwd())
    names = [*key.data, *(name for variant in key.variants for name in (*variant.data, *variant.drawn.files))]
    if any(Path(name).is_absolute() or ".." in Path(name).parts for name in (key.exercise, *names)):
        raise GraderError("The key in this notebook names a file outside the data folder.")
    try:
        data = {name: _data_file(key, name, path.parent, folders).read_bytes() for name in key.data}
        key = replace(key, variants=tuple(_variant_with_files(key, at + 1, folders) for at in range(len(key.variants))))
    except OSError as error:
        raise GraderError(str(error)) from None
    inputs: dict[str, SerializedValue] = {
        question.id: question.public_cases() for question in key.questions if isinstance(question, FunctionQuestion)
    }
    result = (
        SubmissionGrader(runner, Bundle(key, data, inputs))
        .grade(notebook.cells, files_needed(path.parent, notebook.cells, list(key.data.values())))
        .result
    )
    return replace(result, student=path.stem, file=str(path))


def _data_file(key: Key, name: str, beside: Path, folders: Sequence[Path]) -> Path:
    """Finds one of the exercise's data files, in its released place or else beside the notebook."""
    try:
        return find_data(key.path_of(name), folders, key.data[name])
    except FileNotFoundError:
        return find_data(name, [beside], key.data[name])


def _variant_with_files(key: Key, number: int, folders: Sequence[Path]) -> DataVariant:
    """Returns the key's data variant with this number, with its files read in."""
    variant = key.variants[number - 1]
    found = {name: find_data(key.path_of(name, number), folders, each) for name, each in variant.data.items()}
    files = variant.drawn.files | {name: path.read_bytes() for name, path in found.items()}
    return replace(variant, drawn=replace(variant.drawn, files=files))


def is_passed(result: Result) -> bool:
    """Whether every answer is right, or left to a person."""
    return all(mark.verdict in ("correct", "to_review") for mark in result.questions)


def left_out(key: Key) -> str:
    """Returns a sentence on what real grading does beyond this check, or ""."""
    if key.checks_form_only:
        return cards.limits_of_check(key)
    extras = list(dict.fromkeys(left[1] for question in key.questions if (left := question.left_for_grading())))
    extras += [f"scores {code(question.id)}" for question in key.questions if question.is_measured]
    if any(question.follows for question in key.questions):
        extras.append("gives credit for a right method after an earlier slip")
    return f"This check used the practice key. Grading also {listed(extras)}." if extras else ""
