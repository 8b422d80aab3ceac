"""Opens a course's folder, which has `solutions/`, `data/`, `exercises/` and perhaps `grader.toml`."""

from __future__ import annotations

import dataclasses
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from grader.common.base import GraderError, Limits, Record, require
from grader.common.paths import KIT, files_under
from grader.course.mentioned_files import imports_in

if TYPE_CHECKING:  # They bring NumPy, and the fork server is started first.
    from grader.course.schedule import Schedule
    from grader.course.solution import Declared, Imported, Solution

_KEEPS_A_FOLDER = ".keep-folder"  # An empty file, since only files travel to a run or into a release.


class Settings(Record, frozen=True, forbid_unknown_fields=True):
    """The contents of `grader.toml`."""

    format: Literal[1] = 1
    install: str = ""  # What students give to pip to get grader-kit.
    requirements: tuple[str, ...] = ()  # Other packages that the notebooks import.
    limits: Limits = Limits()
    slip_credit: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0  # The share of the points for one wrong step.
    gradescope_minutes: Annotated[float, msgspec.Meta(gt=0, le=40)] = 10  # The timeout that is set on Gradescope.
    timezone: str = ""
    assignments: dict[str, dict[str, Any]] = {}  # As written. `Course.schedule` checks them.


@dataclass(frozen=True)
class Course:
    """A course's folder and settings. Its solutions are read when they are first needed."""

    root: Path
    settings: Settings
    has_timeout_option: bool = False  # `--timeout` was given, and holds for every exercise.

    @classmethod
    def open(cls, root: Path | None = None, cell_seconds: float | None = None) -> Course:
        """Opens the course at `root`, or else in the current folder, or else the bundled kit."""
        root = (root or (Path.cwd() if Path("solutions").is_dir() else KIT)).resolve()
        if not (root / "solutions").is_dir():
            raise GraderError(f"{root} is not a course: it has no solutions folder. `grader init DIR` starts one.")
        file = root / "grader.toml"
        try:
            settings = msgspec.convert(tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}, Settings)
        except (ValueError, msgspec.ValidationError) as error:
            stray = re.search(r"unknown field `(\w+)` - at", str(error))
            advice = (
                ". Move that line above the first [table]." if stray and stray[1] in Settings.__struct_fields__ else ""
            )
            raise GraderError(f"{file}: {error}{advice}") from None
        if cell_seconds is not None:
            notebook_seconds = max(settings.limits.notebook_seconds, 2 * cell_seconds)
            limits = replace(settings.limits, cell_seconds=cell_seconds, notebook_seconds=notebook_seconds)
            settings = replace(settings, limits=limits)
        return cls(root, settings, cell_seconds is not None)

    def limits_of(self, name: str) -> Limits:
        """Returns one exercise's limits: the course's, with the time that nbgrader gave an imported exercise's cells.

        A `cell_seconds` that the author has raised in grader.toml is never lowered by this.
        """
        limits, usual = self.settings.limits, Limits()
        seconds = imported.config.get("timeout") if (imported := self.imported(name)) else None
        if seconds is None or self.has_timeout_option:
            return limits
        if not isinstance(seconds, int | float) or not seconds > 0:
            raise GraderError(f"solutions/{name}.toml: `timeout` is {seconds!r}. Make it a number of seconds above 0.")
        if limits.cell_seconds > usual.cell_seconds:
            seconds = max(seconds, limits.cell_seconds)
        # nbgrader has no limit for a whole notebook, so ours grows in step with that for a cell.
        in_all = max(limits.notebook_seconds, seconds * usual.notebook_seconds / usual.cell_seconds)
        return replace(limits, cell_seconds=seconds, notebook_seconds=in_all)

    @cached_property
    def paths(self) -> dict[str, Path]:
        """The file of each solution, by its exercise's name."""
        paths: dict[str, Path] = {}
        for path in sorted((self.root / "solutions").iterdir()):
            if path.suffix in (".py", ".ipynb") and path.name[0] not in "._":
                if path.stem in paths:
                    raise GraderError(f"solutions/ has both {paths[path.stem].name} and {path.name}. Keep one.")
                paths[path.stem] = path
        if not paths:
            raise GraderError(f"{self.root / 'solutions'} holds no solution. `grader new NAME` starts one.")
        return paths

    @cached_property
    def schedule(self) -> Schedule:
        """The course's assignments. Raises `GraderError` if one is faulty, or names an exercise that isn't there."""
        from grader.course.schedule import read_schedule

        schedule = read_schedule(self.settings.timezone, self.settings.assignments)
        for assignment in schedule.assignments:
            try:
                for exercise in assignment.exercises:
                    require(self.name_of(exercise) == exercise, f"Write {self.name_of(exercise)} for {exercise}.")
            except GraderError as error:
                raise GraderError(f"grader.toml, [assignments.{assignment.name}], `exercises`: {error}") from None
        return schedule

    @cached_property
    def solution(self) -> Callable[[str], Solution]:
        """Reads one solution, once. A fault in another solution doesn't matter to it."""
        return cache(self.read)

    @cached_property
    def solutions(self) -> dict[str, Solution]:
        return {name: self.solution(name) for name in self.paths}

    def read(self, name: str) -> Solution:
        """Reads a solution, and divides its files into those that notebooks can read and those that are private."""
        from grader.course.dialects import imported as peers
        from grader.course.dialects import native
        from grader.course.private_files import leftover_outputs, marking_files, output_folders

        if not (imported := self.imported(name)):
            solution = native.read_solution(self.paths[name])
            files = {each: self.root / "data" / each for each in solution.declared.data}
            return _with_files(solution, [*files, *solution.declared.private], marking_files(solution, files))
        solution = peers.read_imported(self.paths[name], imported)
        files = {file: self.root / "data" / name / file for file in self.imported_files(name)}
        for setting in ("private", "withheld", "student_files"):
            for entry in getattr(imported, setting):
                if not any(is_among(each, (entry,)) for each in files):
                    raise GraderError(f"solutions/{name}.toml: `{setting}` names {entry}, which isn't in data/{name}.")
        listed = {each for each in files if is_among(each, (*imported.private, *imported.withheld))}
        private = {each for each in listed if is_among(each, imported.private)} | marking_files(
            solution, files
        ) - listed
        leftovers = leftover_outputs(solution, files) - listed
        kept = [each for each in files if each not in leftovers and not is_among(each, imported.student_files)]
        kept += sorted(f"{folder}/{_KEEPS_A_FOLDER}" for folder in output_folders(solution, files))
        return _with_files(solution, kept, private)

    def imported(self, name: str) -> Imported | None:
        """Returns an imported exercise's settings from its NAME.toml, or None if it isn't imported."""
        from grader.course.solution import Imported

        if not (file := self.paths[name].with_suffix(".toml")).is_file():
            return None
        try:
            settings = tomllib.loads(file.read_text("utf-8-sig"))
            imported = msgspec.convert(settings, Imported) if "dialect" in settings else None
            if imported and (stray := _stray_setting(imported.config)):
                raise ValueError(f"`{stray}` stands below [config], where it has no effect. Move it to the top.")
            return imported
        except (ValueError, msgspec.ValidationError) as error:
            raise GraderError(f"solutions/{file.name}: {error}") from None

    def imported_files(self, name: str) -> list[str]:
        return files_under(self.root / "data" / name)

    def student_files(self, solution: Solution) -> dict[str, bytes]:
        """Returns the files that a student with the right answers would hand in beside the notebook."""
        names = solution.imported.student_files if solution.imported else ()
        found = self.imported_files(solution.name) if names else ()
        return self.files(solution.name, tuple(each for each in found if is_among(each, names)))

    def files_for_grading(self, names: Iterable[str]) -> dict[str, bytes]:
        """Returns all that another machine needs to grade these exercises, by path inside the course's folder."""
        files = {}
        for solution in (self.solutions[name] for name in names):
            files[f"solutions/{solution.path.name}"] = solution.path.read_bytes()
            data = self.files(solution.name, solution.declared.data + solution.declared.private)
            folder = f"{solution.name}/" if solution.imported else ""
            files |= {f"data/{folder}{name}": each for name, each in (data | self.student_files(solution)).items()}
            if solution.imported:
                files[f"solutions/{solution.name}.toml"] = solution.path.with_suffix(".toml").read_bytes()
        if (settings := self.root / "grader.toml").exists():
            files["grader.toml"] = settings.read_bytes()
        return files

    @cached_property
    def modules(self) -> list[str]:
        return self.modules_of(self.paths)

    def modules_of(self, exercises: Iterable[str]) -> list[str]:
        """Returns the modules that these solutions and the helpers import, for the fork server to load.

        It searches the text, because the fork server starts before the solutions are read.
        """
        solutions = [self.paths[exercise] for exercise in exercises]
        helpers = [self.root / "data" / each for each in files_under(self.root / "data") if each.endswith(".py")]
        text = "\n".join(path.read_text("utf-8", "replace") for path in (*solutions, *helpers))
        own = {part.removesuffix(".py") for helper in helpers for part in helper.relative_to(self.root / "data").parts}
        found = imports_in(text.replace("\\n", "\n")) + (["matplotlib.pyplot"] if ".plot" in text else [])
        return [each for each in found if each.partition(".")[0] not in own]

    @property
    def requirements(self) -> tuple[str, ...]:
        """The packages that grading needs: those that are listed, and all that solutions, tests and helpers import."""
        from grader.course.requirements import imported_for_grading

        found = set(self.listed_requirements)
        for name in self.paths:
            with suppress(GraderError):  # It is refused when it is built.
                solution = self.read(name)
                names = (each for each in (*solution.declared.data, *solution.declared.private) if each.endswith(".py"))
                found |= imported_for_grading(solution, self.files(name, tuple(names)) | self.student_files(solution))
        return tuple(sorted(found))

    @property
    def listed_requirements(self) -> tuple[str, ...]:
        """The packages that are listed in grader.toml and in the settings of imported exercises."""
        imported = (each for name in self.paths for each in getattr(self.imported(name), "requirements", ()))
        own = {re.split(r"[^\w.-]", requirement)[0].lower() for requirement in self.settings.requirements}
        return (*self.settings.requirements, *sorted({each for each in imported if each.lower() not in own}))

    @cached_property
    def declarations(self) -> dict[str, Declared]:
        """The `exercise(...)` arguments of each solution that can be read and isn't imported."""
        from grader.course.dialects import native

        found = {}
        for name in self.paths:
            with suppress(GraderError):
                if not self.imported(name):  # Such an exercise has a folder of its own.
                    found[name] = native.read_solution(self.paths[name]).declared
        return found

    @property
    def secrets(self) -> list[Path]:
        """The paths that student code must not read."""
        return [self.root, *(self.root / name for name in ("solutions", "data", "exercises")), *self.paths.values()]

    def name_of(self, wanted: str) -> str:
        """Returns the exercise that a user means, who may have typed its file's name. Raises `GraderError` if none."""
        for name in (wanted, Path(wanted).stem):
            if name in self.paths:
                return name
        close = get_close_matches(wanted, self.paths, n=1, cutoff=0.5)
        advice = f"Did you mean {close[0]}?" if close else f"It has {', '.join(self.paths)}."
        raise GraderError(f"The course has no exercise {wanted!r}. {advice}")

    def stub_path(self, name: str) -> Path:
        return self.root / "exercises" / f"{name}.ipynb"

    def files(self, exercise: str, names: tuple[str, ...]) -> dict[str, bytes]:
        """Returns the contents of these data files of an exercise."""
        folder = self.root / "data" / (exercise if self.imported(exercise) else "")
        try:
            return {name: b"" if name.endswith(_KEEPS_A_FOLDER) else (folder / name).read_bytes() for name in names}
        except OSError as error:
            raise GraderError(
                f"solutions/{self.paths[exercise].name} declares {error.filename}: {error.strerror}."
            ) from None


def _with_files(solution: Solution, files: Sequence[str], private: Collection[str]) -> Solution:
    """Returns the solution with `files` divided into its data and its private files."""
    hidden = dict.fromkeys(file for file in files if file in private or is_among(file, solution.declared.private))
    data = tuple(file for file in files if file not in hidden)
    return dataclasses.replace(solution, declared=replace(solution.declared, data=data, private=tuple(hidden)))


def _stray_setting(table: dict[str, Any]) -> str:
    """Returns the name of a top-level setting that stands inside this table, as a line at a file's end does in TOML."""
    inner = (_stray_setting(each) for each in table.values() if isinstance(each, dict))
    ours = (name for name in table if name in ("private", "withheld", "extra_credit", "in_kernel", "follow_through"))
    return next(filter(None, (*ours, *inner)), "")


def is_among(file: str, names: tuple[str, ...]) -> bool:
    """Whether the file has one of these names, or lies in a folder that has."""
    return any(f"{file}/".startswith(f"{PurePosixPath(name)}/") for name in names)
