"""A Gradescope autograder: the zip and, run as a module inside it, the grading of one submission."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import psutil
from msgspec.structs import replace

from grader.courses.bundle import make_bundle
from grader.courses.course import Course
from grader.courses.distribution import boilerplate, installation, zipped
from grader.execution.runner import Runner, missing_protections
from grader.grading import Examiner
from grader.intake.recognise import Signs, recognise
from grader.intake.submissions import collect
from grader.model.base import Limits, digest
from grader.model.results import Mark, Result
from grader.paths import write_whole
from grader.questions.keys import Bundle
from grader.wording import code

_NOTEBOOK_SECONDS = 60  # At half a processor, four such runs fit into Gradescope's ten minutes.
_USUAL_MB, _OWN_MB, _LEAST_MB = 768, 300, 256  # Gradescope's default; the grader's own share; a kernel's least.
_HIDDEN = {"output_format": "text", "visibility": "hidden", "status": "failed"}


def autograder_zip(course: Course, names: Sequence[str]) -> bytes:
    scripts = {
        "setup.sh": boilerplate("gradescope_setup.sh"),
        "run_autograder": boilerplate("gradescope_run.sh"),
    }
    files = scripts | installation(course.requirements)
    for solution in (course.solutions[name] for name in names):
        files[f"course/solutions/{solution.path.name}"] = solution.path.read_bytes()
        data = course.files(solution.name, solution.declared.data + solution.declared.private)
        folder = f"{solution.name}/" if solution.imported else ""
        files |= {f"course/data/{folder}{name}": each for name, each in (data | course.student_files(solution)).items()}
        if solution.imported:
            files[f"course/solutions/{solution.name}.toml"] = solution.path.with_suffix(".toml").read_bytes()
    if (settings := course.root / "grader.toml").exists():
        files["course/grader.toml"] = settings.read_bytes()
    return zipped(files, executable=scripts)


def grade_submission(root: Path) -> dict[str, Any]:
    """If the grader itself fails, this raises: Gradescope then shows an error, and not a zero."""
    course = _course_in(root)
    exercises = {name: solution.questions for name, solution in course.solutions.items()}
    signs = {name: Signs.of(solution) for name, solution in course.solutions.items()}
    kept: dict[str, bytes] = {}

    def keep(content: bytes) -> str:
        kept[key := digest(content)] = content
        return key

    found = collect(
        [root / "submission"],
        lambda notebook, file: recognise(notebook, file, exercises, None, signs),
        keep=keep,
        student="student",
    )
    notes = [f"{each.file}: {note}" for each in found for note in each.notes]
    tests: list[dict[str, Any]] = []
    secrets = [root / each for each in ("source", "submission", "results")]
    for folder in filter(Path.is_dir, secrets):
        folder.chmod(0o700)
    with Runner(secrets, modules=course.modules, in_container=True) as runner:
        if warning := _exposure(runner):
            tests.append({"name": "For the instructor", "score": 0, "max_score": 0, "output": warning} | _HIDDEN)
        for name, solution in course.solutions.items():
            candidates = [each for each in found if each.exercise == name]
            visibility = "after_published" if solution.declared.mode == "exam" else "visible"
            # Otherwise an exam could be sat several times over in one upload.
            if len(candidates) != 1:
                problem = (
                    f"{len(candidates)} notebooks answer {name}; hand in one."
                    if candidates
                    else f"No notebook for {name} was handed in."
                )
                notes.append(problem)
                tests.append({"name": name, "score": 0, "status": "failed", "output": problem, "visibility": "visible"})
                continue
            notes.append(f"{code(candidates[0].file)} was received for {name}.")
            result = (
                Examiner(runner, _bundle(course, name, runner))
                .grade(candidates[0].cells, {name: kept[key] for name, key in candidates[0].own.items()})
                .result
            )
            tests += [each | {"output_format": "text", "visibility": visibility} for each in _tests(result)]
    return {
        "output": "\n".join(notes),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "tests": tests,
    }


def _course_in(root: Path) -> Course:
    """With limits that fit the container, since one that runs out of time or memory leaves no result."""
    course = Course.open(root / "source" / "course")
    limits = course.settings.limits
    limits = replace(limits, memory_mb=max(min(limits.memory_mb, _container_mb() - _OWN_MB), _LEAST_MB))
    if limits.notebook_seconds == Limits().notebook_seconds:
        limits = replace(limits, notebook_seconds=max(_NOTEBOOK_SECONDS, limits.cell_seconds))
    return Course(course.root, replace(course.settings, limits=limits))


def _container_mb() -> int:
    for path in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            if (size := int(Path(path).read_text())) < psutil.virtual_memory().total:
                return size // 2**20
    return psutil.virtual_memory().total // 2**20 if psutil.virtual_memory().total < 7 * 2**30 else _USUAL_MB


def _exposure(runner: Runner) -> str:
    held, fork_server = runner.protections(), runner.fork_server()
    if fork_server and "user" in fork_server.layers:
        held = (*held, "files", "processes")
    cure = "For marks that count, download the submissions and grade them on your own machine."
    return f"{warning} {cure}" if (warning := missing_protections(held)) else ""


def _bundle(course: Course, name: str, runner: Runner) -> Bundle:
    """It is made when the image is built, and not for each submission."""
    if not (path := course.root / f"{name}.bundle").exists():
        write_whole(path, msgspec.msgpack.encode(make_bundle(course, course.solutions[name], runner)))
    bundle = msgspec.msgpack.decode(path.read_bytes(), type=Bundle)
    return replace(bundle, key=replace(bundle.key, limits=course.settings.limits))


def prepare(root: Path) -> None:
    course = Course.open(root / "source" / "course")
    with Runner([root / "source"], modules=course.modules) as runner:
        for name in course.paths:
            _bundle(course, name, runner)


def _tests(result: Result) -> list[dict[str, Any]]:
    def test(mark: Mark) -> dict[str, Any]:
        name = f"{result.exercise}: {mark.id}"
        if mark.by_person:  # Its points belong to a manually graded question in the assignment's outline.
            return {"name": name, "score": 0, "max_score": 0, "output": f"{mark.feedback}\n\n{mark.answer}".strip()}
        status = "passed" if mark.verdict in ("correct", "carried") else "failed"
        return {
            "name": name,
            "score": mark.score or 0,
            "max_score": 0 if mark.extra_credit else mark.max_score,
            "status": status,
            "output": f"{mark.feedback}\n{mark.hint}".strip(),
        }

    notes = {"name": f"{result.exercise}: notes", "score": 0, "max_score": 0, "output": "\n".join(result.notes)}
    tests = [test(mark) for mark in result.questions]
    return [notes, *tests] if result.notes else tests


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    if sys.argv[2:] == ["--prepare"]:
        prepare(folder)
    else:
        write_whole(folder / "results" / "results.json", json.dumps(grade_submission(folder), indent=1).encode())
