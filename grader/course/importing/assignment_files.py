"""Chooses the files that come with an imported notebook, and who may see each."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Any

from grader.common.base import GraderError
from grader.common.paths import files_under
from grader.course.build.leak_check import secret_in_file
from grader.course.dialects import otter
from grader.course.dialects.notebook_files import read_nodes
from grader.course.mentioned_files import imports_in, mentioned
from grader.course.requirements import imported_for_grading, is_brought_by_grader
from grader.course.solution import Solution

MOST_BYTES, MOST_FILES = 2 * 1024**3, 50_000
_NEVER = re.compile(
    r"(?i)(dist|feedback|release|submitted|autograded)/.*|.*\.ipynb|nbgrader_config\.(py|json)|gradebook\.db"
)
_ABOVE = re.compile(r"""["'(]((?:\.\./)*\.\.(?:/[^"'()\n*{}]*)?)["')]""")


@dataclass
class AssignmentFiles:
    """The files to copy for an exercise, and the settings for its NAME.toml. `notes` are for the instructor."""

    files: dict[str, Path] = field(default_factory=dict)
    private: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()
    student_files: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)


def choose_files(solution: Solution, course: Path, takes_all: bool) -> AssignmentFiles:
    """Returns the files that come with an imported notebook, and who may see each.

    Those are the files that it mentions, those that Otter's settings list and, with `takes_all`, the whole of an
    nbgrader assignment's folder.
    """
    assert solution.imported
    folder, found = solution.path.parent, AssignmentFiles()
    is_otter = solution.imported.dialect == "otter"
    config = solution.imported.config | (otter.config_in(read_nodes(solution.path)[0]) if is_otter else {})
    lesson = "\n".join(f"{cell.as_solved}\n{cell.parts[0]}\n{cell.as_test or ''}" for cell in solution.cells)
    lesson += "\n".join(test.public_source for test in solution.tests)
    hidden = "\n".join(["", *(test.source for test in solution.tests), *(cell.for_tests for cell in solution.cells)])
    near = files_near(solution.path, lesson + hidden, course)

    listed_as = {
        key: dict(_listed(config, key, folder, found.notes)) for key in ("files", "autograder_files", "student_files")
    }
    public = mentioned(near, lesson) | listed_as["files"]
    public |= {name: path for name, path in near.items() if takes_all and not is_otter and path.is_relative_to(folder)}
    public = {name: path for name, path in public.items() if not _is_held_back(name, config)}
    found.files = mentioned(near, lesson + hidden) | public | listed_as["autograder_files"] | listed_as["student_files"]
    private = found.files.keys() - public.keys()
    private |= listed_as["autograder_files"].keys() - listed_as["files"].keys()
    # Running the solution leaves its answers behind in these.
    answers = "\n".join(cell.source for cell in solution.cells if cell.is_answer)
    written = set(re.findall(r"^%%(?:write)?file +(?:-a +)?(\S+)", answers, re.MULTILINE))
    found.files = {name: path for name, path in sorted(found.files.items()) if name not in written}
    require_within_limits(found.files, folder)
    in_use = mentioned(found.files, "\n".join(cell.as_solved for cell in solution.cells if cell.kind == "code"))
    edited = sorted(found.files.keys() & config.get("exclude_overwriting", ()))
    found.notes += [
        f"Each student is marked on their own {name}, as `exclude_overwriting` says. No release holds yours, so hand"
        " out a version to start from yourself."
        for name in edited
    ]
    handed_in = {*listed_as["student_files"].keys() & found.files.keys(), *edited}
    for name in sorted(found.files.keys() - handed_in - (private - in_use.keys())):
        if secret := secret_in_file(name, found.files[name].read_bytes(), only_certain=True):
            (handed_in if name in in_use else private).add(name)
            outcome = " Each student is marked on the one that they hand in." if name in in_use else ""
            found.notes.append(f"{name} is kept from students, because {secret}.{outcome}")
    private = private.intersection(found.files) - handed_in
    found.student_files = tuple(sorted(handed_in))
    found.private, found.withheld = tuple(sorted(private - in_use.keys())), tuple(sorted(private & in_use.keys()))
    helpers = {name: file.read_bytes() for name, file in found.files.items() if name.endswith(".py")}
    listed = (package for package in _listed_packages(config, folder) if not is_brought_by_grader(package))
    packages = (*listed, *imported_for_grading(solution, helpers))
    found.requirements = tuple(sorted({package.lower(): package for package in packages}.values()))
    return found


def files_near(notebook: Path, text: str, course: Path) -> dict[str, Path]:
    """Returns the files that may be copied: those in the notebook's folder, and those above it that the text names."""
    folder = notebook.parent
    near = {name: folder / name for name in files_under(folder) if _may_come(name, notebook, course)}
    return dict(_above(folder, text, course)) | near


def require_within_limits(files: Mapping[str, Path], folder: Path) -> None:
    if len(files) > MOST_FILES or sum(file.stat().st_size for file in files.values()) > MOST_BYTES:
        raise GraderError(
            f"{folder} holds more than the limit of {MOST_FILES:,} files or {MOST_BYTES // 2**30} GB for one exercise."
            " Put the notebook in a folder with only what it needs."
        )


def _is_held_back(name: str, config: dict[str, Any]) -> bool:
    """Whether the `ignore` or `include` of an nbgrader course kept this file out of its releases."""
    path = PurePosixPath(name)
    is_ignored = any(fnmatch(part, str(each)) for part in path.parts for each in config.get("ignore", ()))
    return is_ignored or not any(fnmatch(path.name, str(each)) for each in config.get("include") or ["*"])


def _may_come(name: str, notebook: Path, course: Path) -> bool:
    """Whether a file may be copied.

    The notebook in another form, such as a script or a PDF, may not: it has the solutions.
    """
    file = notebook.parent / name
    is_export = file.stem.startswith(notebook.stem) and file.suffix in (".html", ".pdf", ".tex", ".zip")
    is_pair = file.stem == notebook.stem and file.suffix in (".py", ".md", ".Rmd", ".qmd")
    is_pair = is_pair and not re.search(
        rf"\b(import|from) {re.escape(file.stem)}\b", notebook.read_text("utf-8", "replace")
    )
    is_ours = any(file.resolve().is_relative_to(course.resolve() / each) for each in ("solutions", "exercises", "data"))
    return file.is_file() and not (_NEVER.fullmatch(name) or is_export or is_pair or is_ours)


def _above(folder: Path, text: str, course: Path) -> Iterator[tuple[str, Path]]:
    """Yields the files outside the assignment's folder that the text refers to, such as `../data/trips.csv`."""
    modules = {each.partition(".")[0] for each in imports_in(text)}
    for path in dict.fromkeys(_ABOVE.findall(text)):
        place, name = Path(os.path.normpath(folder / path)), path.lstrip("./")
        if place.is_file() and _may_come(path, folder / "-", course):
            yield name, place
        elif place.is_dir():
            yield from (
                (f"{module}.py", place / f"{module}.py") for module in modules if (place / f"{module}.py").is_file()
            )
            inside = files_under(place) if name and not folder.is_relative_to(place) else ()
            yield from ((f"{name.rstrip('/')}/{each}", place / each) for each in inside if Path(each).name in text)


def _listed(config: dict[str, object], key: str, folder: Path, notes: list[str]) -> Iterator[tuple[str, Path]]:
    """Yields the files that one of Otter's settings lists, and adds a note for each that is missing."""
    entries = config.get(key) or []
    for entry in map(str, entries if isinstance(entries, list) else [entries]):
        place = Path(os.path.normpath(folder / entry))
        name = place.relative_to(folder).as_posix() if place.is_relative_to(folder) else place.name
        if not place.exists():
            notes.append(f"`{key}` lists {entry}, which isn't in {folder}.")
        elif place.is_dir():  # Otter hands a folder out under its last name.
            yield from (
                (f"{place.name}/{each}", place / each) for each in files_under(place) if not _NEVER.fullmatch(each)
            )
        else:
            yield name, place


def _listed_packages(config: dict[str, Any], folder: Path) -> list[str]:
    """Returns the packages in Otter's `requirements`, without the versions, which were chosen for its own image."""
    lines = config.get("requirements") or []
    if isinstance(lines, str):
        places = (folder / lines, *(parent / Path(lines).name for parent in list(folder.parents)[:3]))
        lines = next((place.read_text("utf-8-sig", "replace").splitlines() for place in places if place.is_file()), [])
    lines = lines if isinstance(lines, list) else []
    found = (re.match(r"\s*([A-Za-z][\w.-]*)\s*($|[\[<>=~!;#])", str(line)) for line in lines)
    return [match[1] for match in found if match and match[1].lower() not in ("otter-grader", "nose")]
