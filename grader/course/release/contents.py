"""Collects the files of a release, and writes them. Each is made from a built exercise, and none is simply copied."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from grader.common.base import GraderError, digest
from grader.common.paths import write_atomically
from grader.course.build.builder import BuiltExercise
from grader.course.build.stub import CHECKER, as_file, fetching_from, notebook_cells
from grader.course.folder import Course
from grader.course.packaging import boilerplate, installation
from grader.course.release.urls import Address
from grader.course.requirements import imported_by_students
from grader.execution.runner import Runner
from grader.grading.submission_grader import SubmissionGrader
from grader.student import practice_key

MANIFEST = ".grader-release.json"
FORMAT = 1
# A folder with only these counts as empty. The second is what a release leaves if it is killed at its very start.
_LEFT_ALONE = (".git", f".{MANIFEST}.partial")
_ALONE = "A notebook is all that you need. Open it in Colab or any Jupyter: its first cell fetches the rest."
_WITH_UPLOADS = (
    "In Colab, upload a notebook, the files in `data/` and the wheel in `vendor/`. Then run\n"
    "`%pip install grader_kit-*.whl msgspec --no-deps`, which leaves Colab's own packages as they are."
)


def release_files(
    course: Course, exercises: Sequence[BuiltExercise], address: Address | None = None
) -> dict[str, bytes]:
    """Returns all that students get, by path. With `address`, each notebook downloads what it needs from there."""
    packages = set(course.listed_requirements)
    for built in exercises:
        assert built.bundle
        packages |= imported_by_students(course.read(built.name), built.bundle.handed_out)
    files = installation(sorted(packages))
    if address:  # Under a name without its version, for the notebooks that are out when the next release comes.
        files[CHECKER] = next(content for name, content in files.items() if name.endswith(".whl"))
    contents = []
    for built in exercises:
        assert built.bundle
        path, key = f"exercises/{built.name}.ipynb", built.bundle.key
        files[path] = fetching_from(built.stub, address.files, digest(files[CHECKER])[:12]) if address else built.stub
        files |= {f"data/{key.path_of(name)}": content for name, content in built.bundle.handed_out.items()}
        files |= {f"data/{name}": content for name, content in built.files.items()}
        link = f" ([Open in Colab]({address.colab}{quote(path)}))" if address and address.colab else ""
        contents.append(f"- [`{path}`]({quote(path)}): {key.title}{link}")
    alone = _ALONE if address else _WITH_UPLOADS
    files["README.md"] = boilerplate("student_readme.md", contents="\n".join(contents), alone=alone)
    files[".github/workflows/check.yml"] = boilerplate("student_workflow.yml")
    files[".gitignore"] = b".venv/\n.ipynb_checkpoints/\n__pycache__/\n.pytest_cache/\n"
    files[".gitattributes"] = b"data/** -text\n"
    return files


def worked_notebooks(course: Course, exercises: Sequence[BuiltExercise], runner: Runner) -> dict[str, bytes]:
    """Returns each exercise's solution as a student's notebook with its outputs, by path."""
    files = {}
    for built in exercises:
        assert built.bundle and built.key
        solution = course.solutions[built.name]
        key = practice_key.encode(built.key)
        outputs = (
            SubmissionGrader(runner, built.bundle)
            .grade(notebook_cells(solution, solved=True), course.student_files(solution))
            .outputs
        )
        files[f"worked/{built.name}.ipynb"] = as_file(
            solution,
            key=key,
            install=course.settings.install,
            edition=built.bundle.key.edition,
            files=built.bundle.handed_out,
            outputs=outputs,
        )
    return files


def earlier_files(folder: Path) -> list[str]:
    """Returns what the last release put into `folder`. Any other folder in use is refused: it may hold solutions."""
    if (folder / MANIFEST).is_file():
        try:
            names: list[str] = json.loads((folder / MANIFEST).read_bytes())["files"]
        except (ValueError, KeyError):
            raise GraderError(f"{folder / MANIFEST} is damaged. Release into a new folder.") from None
        return [name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())]
    if folder.exists() and (not folder.is_dir() or any(path.name not in _LEFT_ALONE for path in folder.iterdir())):
        raise GraderError(f"{folder} is in use, and is not an earlier release. Name a new or empty folder.")
    return []


def write_release(folder: Path, files: Mapping[str, bytes]) -> None:
    """Writes the files, and removes those of the last release that are gone.

    The manifest lists a file for as long as any of it may be there, so a release that was killed can be run again.
    """
    for path in (folder / name for name in set(earlier_files(folder)) - files.keys()):
        path.unlink(missing_ok=True)
        path.with_name(f".{path.name}.partial").unlink(missing_ok=True)  # It may be most of a worked solution.
    write_atomically(folder / MANIFEST, json.dumps({"format": FORMAT, "files": sorted(files)}, indent=1).encode())
    for name, content in files.items():
        write_atomically(folder / name, content)
