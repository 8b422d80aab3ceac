"""The Gradescope autograder. This module makes its zip and, when run inside that, grades one submission."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import psutil
from msgspec.structs import replace

from grader.cli.platforms.confinement import confined_runner, sandbox_mode
from grader.cli.platforms.deadline import graded_by, left_unmarked
from grader.cli.platforms.gradescope_results import results_json
from grader.common.base import Cell, Limits, digest
from grader.common.paths import write_atomically
from grader.common.results import Result
from grader.common.wording import code, counted
from grader.course.build.answer_key import make_bundle
from grader.course.folder import Course
from grader.course.packaging import boilerplate, installation, zipped
from grader.course.schedule import read_schedule
from grader.execution.protections import SandboxMode
from grader.execution.runner import Runner
from grader.gradebook.intake.submissions import collect
from grader.gradebook.intake.which_exercise import ReleasedText, recognise
from grader.grading.submission_grader import SubmissionGrader
from grader.marking.keys import Bundle, Key

_NOTEBOOK_SECONDS = 60  # At half a processor, four such runs fit into Gradescope's ten minutes.
_USUAL_MB, _OWN_MB, _LEAST_MB = 768, 300, 256  # Gradescope's default; the grader's own share; a kernel's least.
_SHARE_OF_TIME = 0.9  # The rest of Gradescope's timeout is for starting up, and for writing the results.


def autograder_zip(course: Course, names: Sequence[str]) -> bytes:
    """Returns the zip to upload: the set-up scripts, the grader and these exercises' solutions."""
    scripts = {
        "setup.sh": boilerplate("gradescope_setup.sh"),
        "run_autograder": boilerplate("gradescope_run.sh"),
    }
    files = scripts | installation(course.requirements)
    files |= {f"course/{path}": content for path, content in course.files_for_grading(names).items()}
    return zipped(files, executable=scripts)


def grade_submission(root: Path, sandbox: SandboxMode = "require") -> dict[str, Any]:
    """Grades the submission in Gradescope's folder `root`, and returns the content of its results.json.

    If the grader itself fails, this raises, so that Gradescope shows an error and not a zero.
    """
    started = time.monotonic()
    course = _course_in(root)
    exercises = {name: solution.questions for name, solution in course.solutions.items()}
    released_texts = {name: ReleasedText.of(solution) for name, solution in course.solutions.items()}
    kept: dict[str, bytes] = {}

    def keep(content: bytes) -> str:
        kept[key := digest(content)] = content
        return key

    found = collect(
        [root / "submission"],
        lambda notebook, file: recognise(notebook, file, exercises, None, released_texts),
        keep=keep,
        student="student",
    )
    notes = [f"{submission.file}: {note}" for submission in found for note in submission.notes]
    problems: dict[str, str] = {}
    keys: dict[str, Key] = {}
    jobs: dict[str, Callable[[], Result]] = {}
    runner = Runner(_private_paths(root), sandbox, modules=course.modules, in_container=True)
    with confined_runner(runner, "run_autograder"):
        for name in course.solutions:
            match [submission for submission in found if submission.exercise == name]:
                case [submission]:
                    notes.append(f"{code(submission.file)} was received for {name}.")
                    bundle = _bundle(course, name, runner)
                    own = {file: kept[key] for file, key in submission.own.items()}
                    keys[name], jobs[name] = bundle.key, partial(_grade, runner, bundle, submission.cells, own)
                case []:
                    problems[name] = f"No notebook for {name} was handed in."
                case several:  # Otherwise an exam could be sat several times over in one upload.
                    problems[name] = f"{len(several)} notebooks answer {name}; hand in one."
        results = graded_by(started + _SHARE_OF_TIME * 60 * course.settings.gradescope_minutes, jobs)
    marked = [results.get(name) or left_unmarked(key) for name, key in keys.items()]
    return results_json(
        marked,
        shown_at_once=[name for name, solution in course.solutions.items() if solution.declared.mode == "practice"],
        problems=problems,
        notes=notes,
        penalties=list(_late_penalties(root, course, marked)),
    )


def _late_penalties(root: Path, course: Course, results: Sequence[Result]) -> Iterator[tuple[str, float]]:
    """Yields a description and the points of the late penalty for each assignment that these results belong to.

    The due time is Gradescope's, since that is where extensions are granted: the latest of the students' own.
    """
    schedule = read_schedule(course.settings.timezone, course.settings.assignments)
    for assignment in (each for each in schedule.assignments if each.late_per_day and not each.lms_applies_penalty):
        if not (theirs := [result for result in results if result.exercise in assignment.exercises]):
            continue
        try:
            metadata = json.loads((root / "submission_metadata.json").read_bytes())
            settings = [metadata["assignment"], *(user.get("assignment") or {} for user in metadata.get("users", ()))]
            due = max(datetime.fromisoformat(each["due_date"]) for each in settings if each.get("due_date"))
            days = schedule.days_late(due, datetime.fromisoformat(metadata["created_at"]))
        except (OSError, ValueError, KeyError):
            yield f"Gradescope gave no times for {assignment.name}, so no late penalty is applied.", 0
            continue
        most = sum(_points_of(course, name) for name in assignment.exercises if name in course.paths)
        if days:
            penalty = min(assignment.late_per_day * days * most, sum(result.score or 0 for result in theirs))
            yield f"{assignment.name} came {counted(days, 'day')} late: it was due on {schedule.shown(due)}.", penalty


def _points_of(course: Course, name: str) -> float:
    """Returns what an exercise is worth, from the key that was stored when the image was built."""
    stored = course.root / f"{name}.bundle"
    return msgspec.msgpack.decode(stored.read_bytes(), type=Bundle).key.points if stored.exists() else 0


def _grade(runner: Runner, bundle: Bundle, cells: Sequence[Cell], own: Mapping[str, bytes]) -> Result:
    return SubmissionGrader(runner, bundle).grade(cells, own).result


def _private_paths(root: Path) -> list[Path]:
    """Lists all that the autograder's folder holds, except Python itself.

    Besides the solutions and the results, that is Gradescope's harness and submission_metadata.json, which has the
    results of the student's last submission, hidden ones included.
    """
    needed = [Path(each).resolve() for each in (sys.prefix, sys.base_prefix)]
    entries = [path for path in sorted(root.iterdir()) if not path.is_symlink()]
    return [entry for entry in entries if not any(folder.is_relative_to(entry.resolve()) for folder in needed)]


def _course_in(root: Path) -> Course:
    """Opens the course with limits that fit the container, since running out of time or memory there leaves no
    result.
    """
    course = Course.open(root / "source" / "course")
    limits = course.settings.limits
    limits = replace(limits, memory_mb=max(min(limits.memory_mb, _container_mb() - _OWN_MB), _LEAST_MB))
    if limits.notebook_seconds == Limits().notebook_seconds:
        limits = replace(limits, notebook_seconds=max(_NOTEBOOK_SECONDS, limits.cell_seconds))
    return Course(course.root, replace(course.settings, limits=limits))


def _container_mb() -> int:
    """Returns the container's memory limit.

    Where that can't be read on a large host, Gradescope's default is assumed.
    """
    for path in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            if (size := int(Path(path).read_text())) < psutil.virtual_memory().total:
                return size // 2**20
    return psutil.virtual_memory().total // 2**20 if psutil.virtual_memory().total < 7 * 2**30 else _USUAL_MB


def _bundle(course: Course, name: str, runner: Runner) -> Bundle:
    """Returns an exercise's answer key and data. They are stored in the image, so that the solution runs only once."""
    if not (path := course.root / f"{name}.bundle").exists():
        write_atomically(path, msgspec.msgpack.encode(make_bundle(course, course.solutions[name], runner)))
    bundle = msgspec.msgpack.decode(path.read_bytes(), type=Bundle)
    return replace(bundle, key=replace(bundle.key, limits=course.limits_of(name)))


def prepare(root: Path) -> None:
    """Runs each solution and stores its answer key, while Gradescope builds the image."""
    course = Course.open(root / "source" / "course")
    with Runner([root / "source"], modules=course.modules) as runner:
        for name in course.paths:
            _bundle(course, name, runner)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    if sys.argv[2:] == ["--prepare"]:
        prepare(folder)
    else:
        graded = grade_submission(folder, sandbox_mode(sys.argv))
        write_atomically(folder / "results" / "results.json", json.dumps(graded, indent=1).encode())
