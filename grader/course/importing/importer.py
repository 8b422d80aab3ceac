"""Brings assignments from nbgrader or Otter into a course. The notebooks stay in their own dialects."""

import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import tomli_w
from msgspec.structs import replace

from grader.common.base import GraderError
from grader.common.paths import PACKAGE, files_under, write_atomically
from grader.course.build.builder import BuiltExercise, build
from grader.course.build.validation.tested_questions import lenient_warning
from grader.course.dialects import nbgrader, otter
from grader.course.dialects.imported import dialect_of, read_imported
from grader.course.dialects.notebook_files import read_nodes
from grader.course.folder import Course, Settings
from grader.course.importing import nbgrader_config
from grader.course.importing.assignment_files import choose_files
from grader.course.importing.nbgrader_additions import is_copy_of, with_additions
from grader.course.solution import Imported
from grader.execution.runner import Runner

# What the two tools make from a source, and what students hand in.
_DERIVED = {"release", "submitted", "autograded", "feedback", "dist", "student", "autograder"}
_SOURCE_FOLDERS = ("source_with_tests", "source")


@dataclass
class ImportOutcome:
    """What came of importing one notebook. It has a `name` in the course, or else a `problem`."""

    notebook: Path
    name: str = ""
    problem: str = ""
    is_new: bool = True
    notes: list[str] = field(default_factory=list)


def import_all(
    sources: Sequence[Path], root: Path, on_skipped: Callable[[list[str]], None] = lambda names: None
) -> list[ImportOutcome]:
    """Imports each assignment in these files and folders. One that fails leaves nothing behind, and stops no other."""
    notebooks = {
        path.resolve(): (path, source.is_file())
        for source in sources
        for path in _notebooks_in(source, root, on_skipped)
    }
    if root.is_file():
        raise GraderError(f"{root} is a file. Name a folder with --course.")
    if root.resolve() in {key.parent for key in notebooks}:
        raise GraderError(
            f"{root.resolve()} is the assignment's own folder, which is left as it is. Name another with --course DIR."
        )
    stems = Counter(key.stem.casefold() for key in notebooks)
    outcomes = []
    for path, is_named in notebooks.values():
        outcomes.append(outcome := ImportOutcome(path))
        try:
            _import_one(outcome, root, is_named, stems[path.stem.casefold()] == 1)
        except GraderError as error:
            outcome.problem = str(error)
    return outcomes


def with_lenient_tests_moved(course: Course, built: BuiltExercise, runner: Runner) -> BuiltExercise:
    """Adds to `in_kernel` each question that passed a wrong answer only in the test kernel, and builds again."""
    if not built.bundle or not (solution := course.read(built.name)).imported:
        return built
    lenient = [question for question in solution.questions if lenient_warning(solution, question) in built.warnings]
    if not lenient:
        return built
    _save_settings(solution.path, replace(solution.imported, in_kernel=(*solution.imported.in_kernel, *lenient)))
    (again,) = build(course, [built.name], runner, 1)
    return again


def _notebooks_in(source: Path, root: Path, on_skipped: Callable[[list[str]], None]) -> Iterator[Path]:
    """Yields the source notebooks in a file or folder. `on_skipped` is told of the notebooks without markers."""
    if source.is_file():
        if source.suffix.lower() != ".ipynb":
            raise GraderError(
                f"{source} is no notebook. Name an .ipynb file, an assignment's folder or an nbgrader course."
            )
        yield source
        return
    if not source.is_dir():
        raise GraderError(f"{source} doesn't exist.")
    named = nbgrader_config.source_folder(nbgrader_config.settings_in(source))
    folder = next((source / each for each in (named, *_SOURCE_FOLDERS) if each and (source / each).is_dir()), source)
    paths = [folder / each for each in files_under(folder) if each.lower().endswith(".ipynb")]
    paths = [path for path in paths if _DERIVED.isdisjoint(path.relative_to(folder).parts[:-1])]
    paths = [path for path in paths if not path.resolve().is_relative_to(root.resolve() / "solutions")]
    paths = [path for path in paths if not path.resolve().is_relative_to(root.resolve() / "exercises")]
    if not (found := list(filter(_may_be_an_assignment, paths))):
        raise GraderError(
            f"{source} holds no notebook with nbgrader's cell metadata or Otter's # BEGIN QUESTION cells."
        )
    if skipped := [path.relative_to(folder).as_posix() for path in paths if path not in found]:
        on_skipped(skipped)
    yield from found


def _may_be_an_assignment(path: Path) -> bool:
    try:
        nodes, _ = read_nodes(path)
    except GraderError:  # It is reported when it is imported.
        return True
    return bool(dialect_of(nodes)) or any(otter.is_first_format(node["source"]) for node in nodes)


def _import_one(outcome: ImportOutcome, root: Path, is_named: bool, is_unique: bool) -> None:
    """Copies one notebook and its files into the course, and fills in `outcome`.

    `is_named` says that the user named this file, and `is_unique` that no other notebook in this import has its name.
    """
    path = outcome.notebook.absolute()
    folder = next(parent.name for parent in path.resolve().parents if parent.name not in _SOURCE_FOLDERS)
    imported = _settings_for(path, f"{folder}/{path.name}")
    is_nbgrader = imported.dialect == "nbgrader"
    nodes, content = with_additions(path, root) if is_nbgrader else (read_nodes(path)[0], path.read_bytes())
    solution = read_imported(path, imported, nodes)
    outcome.name = _name_for(path, root, imported, is_unique)
    target = root / "solutions" / f"{outcome.name}.ipynb"
    if target.exists():
        outcome.is_new = False
        outcome.notes += _settings_not_taken(root, outcome.name, imported)
        start_course(root)
        return
    found = choose_files(solution, root, takes_all=not is_named or path.parent.parent.name in _SOURCE_FOLDERS)
    data = root / "data" / outcome.name
    if data.exists() and not _is_unfinished_copy(data, found.files):
        raise GraderError(f"{data} is there already, and is left as it is. Move it away to import {path.name}.")
    outcome.notes += found.notes
    imported = replace(
        imported,
        private=found.private,
        withheld=found.withheld,
        student_files=found.student_files,
        requirements=found.requirements,
    )
    _copy_whole(found.files, data)
    start_course(root)
    _save_settings(target, imported)
    write_atomically(target, content)  # Last, since it makes the exercise exist.


def _save_settings(solution: Path, imported: Imported) -> None:
    write_atomically(
        solution.with_suffix(".toml"), tomli_w.dumps(_without_nulls(msgspec.to_builtins(imported))).encode()
    )


def start_course(root: Path) -> None:
    """Writes the usual settings, unless the folder has some."""
    if not (root / "grader.toml").exists():
        write_atomically(root / "grader.toml", (PACKAGE / "boilerplate" / "grader.toml").read_bytes())


def _copy_whole(files: Mapping[str, Path], folder: Path) -> None:
    """Fills a hidden folder and then renames it, so that a kill never leaves a part of the files under their name."""
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        for name, file in files.items():
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, partial / name)
        shutil.rmtree(folder, ignore_errors=True)
        if files:
            partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _is_unfinished_copy(folder: Path, files: Mapping[str, Path]) -> bool:
    """Whether all in `folder` is a copy of one of these files or of its start, so that replacing it loses nothing."""
    if folder.is_symlink() or not folder.is_dir():
        return False
    for copy in (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()):
        if copy.is_symlink() or not (original := files.get(copy.relative_to(folder).as_posix())):
            return False
        with copy.open("rb") as ours, original.open("rb") as theirs:
            if any(block != theirs.read(len(block)) for block in iter(lambda: ours.read(2**20), b"")):
                return False
    return True


def _settings_not_taken(root: Path, name: str, imported: Imported) -> Iterator[str]:
    """Yields a note for each setting that the source has and the exercise's NAME.toml lacks, which is never
    overwritten.
    """
    earlier = Course(root, Settings()).imported(name)
    for setting, value in _without_nulls(imported.config).items():
        if earlier and setting not in earlier.config:
            line = " ".join(tomli_w.dumps({setting: value}).split())
            yield f"solutions/{name}.toml lacks a setting that its source has. To take it, add `{line}` under [config]."


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): _without_nulls(each) for name, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value if each is not None] if isinstance(value, list | tuple) else value


def _name_for(path: Path, root: Path, imported: Imported, is_unique: bool) -> str:
    """Returns the exercise's name: the file's stem or, if another assignment has that too, its folder and stem.

    It raises `GraderError` if the course has a different notebook under that name.
    """
    short, long = (
        re.sub(r"[\"'\\`{}:*?<>|\n]", "_", each).lstrip("._ ") or "exercise"
        for each in (path.stem, f"{imported.source.partition('/')[0]}-{path.stem}")
    )
    course = Course(root, Settings())
    has_any = (root / "solutions").is_dir() and any(
        each.suffix in (".py", ".ipynb") and each.name[0] not in "._" for each in (root / "solutions").iterdir()
    )
    taken = {name.casefold(): name for name in course.paths} if has_any else {}
    for name in (short, long):
        existing = taken.get(name.casefold())
        earlier = course.imported(existing) if existing else None
        if existing and earlier and is_copy_of(course.paths[existing], path):
            if is_unique or earlier.source == imported.source:
                return existing
        elif (
            existing
            and (name == long or not earlier or earlier.source == imported.source)
            and (is_unique or name == long or earlier)
        ):
            raise GraderError(
                f"{path.name} differs from solutions/{course.paths[existing].name}, which is left as it is. To take"
                f" your changes, copy the notebook over that file; to start afresh, delete it and data/{existing}."
            )
        elif not existing and (is_unique or name == long):
            return name
    raise GraderError(f"{path} needs a name that no solution has. Rename it, and import it again.")


def is_plain(path: Path) -> bool:
    """Whether the path is a notebook that shows no trace of nbgrader or Otter."""
    if not path.is_file() or path.suffix.lower() != ".ipynb" or _may_be_an_assignment(path):
        return False
    nodes, metadata = read_nodes(path)
    return not (
        "otter" in metadata
        or any("otter.Notebook(" in each["source"] or "nbgrader" in each["metadata"] for each in nodes)
    )


def require_python(path: Path, metadata: Mapping[str, Any]) -> None:
    language = str(metadata.get("kernelspec", {}).get("language") or metadata.get("language_info", {}).get("name"))
    if not language.lower().startswith(("python", "none")):
        raise GraderError(f"{path} is a notebook in {language}. Only Python can be graded.")


def _settings_for(path: Path, source: str) -> Imported:
    """Returns a notebook's dialect and its tool's settings. Raises `GraderError` if it can't be imported."""
    nodes, metadata = read_nodes(path)
    require_python(path, metadata)
    match dialect_of(nodes):
        case "otter":
            return Imported("otter", source=source, config=_otter_settings(path, nodes))
        case "nbgrader":
            config = nbgrader_config.config_for(path.parent.name, nbgrader_config.course_of(path)[1])
            if nbgrader.is_released(nodes):
                raise GraderError(
                    f"{path} is the students' version, with no solutions in it. Import the one in source/."
                )
            return Imported("nbgrader", source=source, config=config)
    if any(otter.is_first_format(node["source"]) for node in nodes):
        raise GraderError(
            f"{path} is in Otter Assign's first format, which Otter itself dropped in version 5. Convert it with"
            " Otter 4: python -m otter.assign.v0.convert OLD.ipynb NEW.ipynb"
        )
    if "otter" in metadata or any("otter.Notebook(" in node["source"] for node in nodes):
        raise GraderError(f"{path} was made by `otter assign`. Import the master notebook that it was made from.")
    if any("nbgrader" in node["metadata"] for node in nodes):
        raise GraderError(f"{path} has no test and no cell for a person to mark, so there is nothing to grade.")
    raise GraderError(
        f"{path} has neither nbgrader's cell metadata nor Otter's # BEGIN QUESTION cells. Import it alone, with "
        "--handout."
    )


def _otter_settings(path: Path, nodes: list[dict[str, Any]]) -> dict[str, Any]:
    """Returns the settings in the notebook's `config_file`, which may lie outside the assignment's folder."""
    file = None
    with suppress(ValueError):  # The reader names the cell.
        file = otter.config_in(nodes).get("config_file")
    if not file:
        return {}
    places = [path.parent / str(file), *(parent / Path(str(file)).name for parent in list(path.parents)[:4])]
    try:
        return otter.settings_in(next((place for place in places if place.is_file()), places[0]).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise GraderError(f"{path} names the config_file {file}, which can't be read: {cause}. Put it there.") from None
