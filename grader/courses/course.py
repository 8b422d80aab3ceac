"""A course folder: `solutions/`, `data/`, `exercises/` and, optionally, `grader.toml`."""

import tomllib
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from grader.courses.solution import Declared, Solution
from grader.courses.sources.native import read_solution
from grader.model.base import GraderError, Limits, Record
from grader.paths import KIT


class Settings(Record, frozen=True, forbid_unknown_fields=True):
    format: Literal[1] = 1
    install: str = ""  # What students give to pip to get grader-kit.
    requirements: tuple[str, ...] = ()  # Other packages that the notebooks import.
    limits: Limits = Limits()


@dataclass(frozen=True)
class Course:
    root: Path
    settings: Settings

    @classmethod
    def open(cls, root: Path | None = None, cell_seconds: float | None = None) -> "Course":
        root = (root or (Path.cwd() if Path("solutions").is_dir() else KIT)).resolve()
        if not (root / "solutions").is_dir():
            raise GraderError(f"{root} is not a course: it has no solutions folder. `grader init DIR` starts one.")
        file = root / "grader.toml"
        try:
            settings = msgspec.convert(tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}, Settings)
        except (ValueError, msgspec.ValidationError) as error:
            raise GraderError(f"{file}: {error}") from None
        if cell_seconds is not None:
            notebook_seconds = max(settings.limits.notebook_seconds, 2 * cell_seconds)
            limits = replace(settings.limits, cell_seconds=cell_seconds, notebook_seconds=notebook_seconds)
            settings = replace(settings, limits=limits)
        return cls(root, settings)

    @cached_property
    def paths(self) -> dict[str, Path]:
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
    def solutions(self) -> dict[str, Solution]:
        return {name: read_solution(path) for name, path in self.paths.items()}

    @cached_property
    def declarations(self) -> dict[str, Declared]:
        """Of the solutions that can be read. Each of the others is refused when it is built."""
        found = {}
        for name, path in self.paths.items():
            with suppress(GraderError):
                found[name] = read_solution(path).declared
        return found

    @property
    def secrets(self) -> list[Path]:
        return [self.root, *(self.root / name for name in ("solutions", "data", "exercises")), *self.paths.values()]

    def name_of(self, wanted: str) -> str:
        """The exercise that a user means, who may have typed its file's name."""
        for name in (wanted, Path(wanted).stem):
            if name in self.paths:
                return name
        close = get_close_matches(wanted, self.paths, n=1, cutoff=0.5)
        advice = f"Did you mean {close[0]}?" if close else f"It has {', '.join(self.paths)}."
        raise GraderError(f"The course has no exercise {wanted!r}. {advice}")

    def stub_path(self, name: str) -> Path:
        return self.root / "exercises" / f"{name}.ipynb"

    def files(self, exercise: str, names: tuple[str, ...]) -> dict[str, bytes]:
        try:
            return {name: (self.root / "data" / name).read_bytes() for name in names}
        except OSError as error:
            raise GraderError(
                f"solutions/{self.paths[exercise].name} declares {error.filename}: {error.strerror}."
            ) from None
