"""A Gradescope autograder: the zip and, run as a module inside it, the grading of one submission."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from grader.courses.bundle import make_bundle
from grader.courses.course import Course
from grader.courses.distribution import installation, zipped
from grader.courses.release import boilerplate
from grader.execution.runner import Runner, missing_protections
from grader.grading import Examiner
from grader.intake.recognise import Signs, recognise
from grader.intake.submissions import collect
from grader.model.base import digest
from grader.model.results import Mark, Result
from grader.paths import write_whole
from grader.questions.keys import Bundle
from grader.wording import code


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
    course = Course.open(root / "source" / "course")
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
    tests = []
    with Runner([root / "source", root / "submission", root / "results"], modules=course.modules) as runner:
        print(missing_protections(runner.protections()), file=sys.stderr)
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


def _bundle(course: Course, name: str, runner: Runner) -> Bundle:
    """It is made when the image is built, and not for each submission."""
    if not (path := course.root / f"{name}.bundle").exists():
        write_whole(path, msgspec.msgpack.encode(make_bundle(course, course.solutions[name], runner)))
    return msgspec.msgpack.decode(path.read_bytes(), type=Bundle)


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
