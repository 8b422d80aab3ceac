"""Commands for writing a course and handing it out."""

import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.options import CHECK_FAILED, CourseOption, ExercisesOption, JobsOption, cores
from grader.common.base import GraderError
from grader.common.paths import KIT, PACKAGE, write_atomically

if TYPE_CHECKING:
    from grader.course.build.builder import BuiltExercise
    from grader.course.folder import Course
    from grader.execution.runner import Runner
    from grader.marking.keys import Key

_FORM_ONLY = (
    "only the form of an answer."
    ' With exercise(mode="practice"), check() says what is right, and the stub holds the answers.'
)


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    empty: Annotated[bool, typer.Option("--empty", help="Without the kit's exercises, data and sample class.")] = False,
) -> None:
    """Start a course from the bundled kit."""
    from grader.cli.output.terminal import say

    parts = ("solutions", "exercises", "data")
    if folder.is_file() or any((folder / name).exists() for name in (*parts, "grader.toml")):
        raise GraderError(f"{folder} already holds a course, or files with its names. Name a new folder.")
    if not empty and not (KIT / "solutions").is_dir():
        raise GraderError("This copy of grader-kit was made for students, and lacks the kit. Use --empty.")
    for name in parts:
        (folder / name).mkdir(parents=True)
        if not empty:
            ignored = shutil.ignore_patterns("__pycache__", ".*")
            shutil.copytree(
                KIT / name, folder / name, ignore=ignored, copy_function=shutil.copyfile, dirs_exist_ok=True
            )
    shutil.copyfile(PACKAGE / "boilerplate" / "grader.toml", folder / "grader.toml")
    say(
        f"Started a course in {folder}. In there, try:"
        f" {'grader new NAME' if empty else 'grader grade data/sample_class'}"
    )


def new(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="Such as 09_roc_curves. End it in .py for a jupytext script.")
    ],
    course_folder: Annotated[Path, typer.Option("--course", metavar="DIR")] = Path(),
) -> None:
    """Start an exercise: a small solution notebook that already builds."""
    import jupytext

    from grader.cli.output.terminal import say
    from grader.course.packaging import boilerplate

    stem = name.removesuffix(".py").removesuffix(".ipynb")
    if not re.fullmatch(r"[^\W_][\w-]*", stem):
        raise GraderError("An exercise's name has only letters, digits, _ and -, such as 09_roc_curves.")
    path = course_folder / "solutions" / (name if name.endswith(".py") else f"{stem}.ipynb")
    for existing in (path.with_suffix(".py"), path.with_suffix(".ipynb")):
        if existing.exists():
            raise GraderError(f"{existing} already exists.")
    content = boilerplate("new_exercise.txt", title=re.sub(r"[_-]+", " ", stem).capitalize())
    if path.suffix == ".ipynb":
        notebook = jupytext.reads(content.decode(), fmt="py:percent")
        notebook.metadata = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
        content = jupytext.writes(notebook, fmt="ipynb").encode()
    write_atomically(path, content)
    say(f"Wrote {path}. Edit it, then run: grader build {stem}")
    say(f"Students can check {_FORM_ONLY}")


def build(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: every exercise.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and fail if exercises/ has drifted.")] = False,
    course_folder: CourseOption = None,
    jobs: JobsOption = None,
) -> None:
    """Make the stubs in exercises/ from solutions/, and check that each solution gets full marks and each stub none."""
    from grader.cli.output.terminal import say
    from grader.common.wording import counted, format_points
    from grader.course.build.builder import is_current, orphaned_stubs, save
    from grader.course.folder import Course
    from grader.execution.runner import Runner

    course = Course.open(course_folder)
    if course.root == PACKAGE / "kit" and not check:
        raise GraderError("This folder holds no solutions/. Go to your course, or start one with `grader init DIR`.")
    for assignment in () if names else course.schedule.assignments:
        due = f"due on {course.schedule.shown(assignment.due)}" if assignment.due else "with no due time"
        say(f"Assignment {assignment.name}: {', '.join(assignment.exercises)}, {due}.")
    with Runner(course.secrets, modules=course.modules) as runner:
        exercises = build_and_report(course, names, runner, jobs, must_succeed=False)
    failed = any(exercise.problems for exercise in exercises)
    for exercise in exercises:
        if not exercise.bundle:
            continue
        questions = exercise.bundle.key.questions
        size = f"{counted(len(questions), 'question')}, {format_points(exercise.bundle.key.points)} points"
        if is_current(course, exercise):
            say(f"✓ {exercise.name}: checked and up to date ({size})")
        elif check:
            failed = True
            say(f"✗ exercises/{exercise.name}.ipynb has drifted from its solution. Run `grader build`.", "red")
        else:
            save(course, exercise)
            say(f"✓ {exercise.name}: checked; wrote exercises/{exercise.name}.ipynb ({size})")
        say(f"  Students can {_what_students_can_do(exercise.bundle.key)}")
    for orphan in () if names else orphaned_stubs(course):
        failed |= check
        say(f"✗ exercises/{orphan} has no solution. Delete it, or move it elsewhere.", "red" if check else "yellow")
    if failed:
        raise typer.Exit(CHECK_FAILED)


def _what_students_can_do(key: "Key") -> str:
    """Returns the end of a sentence that tells the author what a stub's `check()` reveals."""
    if key.checks_form_only:
        return f"{'run the public tests, and otherwise ' if key.has_public_tests else ''}check {_FORM_ONLY}"
    if any(question.HAS_VARIABLE and not question.BY_PERSON for question in key.questions):
        return 'check whether they are right. With mode="practice" the stub holds answers, which they can read.'
    return "run the public tests." if key.has_public_tests else "check nothing: the stub holds no answer and no test."


def release(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder, or an earlier release.")],
    exercise: ExercisesOption = None,
    with_solutions: Annotated[
        bool, typer.Option("--with-solutions", help="Add executed, worked notebooks, for after the deadline.")
    ] = False,
    course_folder: CourseOption = None,
    jobs: JobsOption = None,
    url: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Where DIR will be served. A notebook opened alone then sets itself up."),
    ] = None,
) -> None:
    """Write what students may have, and nothing else."""
    from grader.cli.output.terminal import say
    from grader.common.wording import counted
    from grader.course.folder import Course
    from grader.course.release.contents import earlier_files, release_files, worked_notebooks, write_release
    from grader.course.release.urls import Address
    from grader.execution.runner import Runner

    course = Course.open(course_folder)
    address = None if url is None else Address.read(url)
    earlier_files(folder)
    with Runner(course.secrets, modules=course.modules) as runner:
        exercises = build_and_report(course, exercise, runner, jobs)
        files = release_files(course, exercises, address)
        if with_solutions:
            files |= worked_notebooks(course, exercises, runner)
    write_release(folder, files)
    say(
        f"Released {counted(len(exercises), 'exercise')} of {'the bundled kit' if course.root == KIT else course.root}"
        f" in {folder}" + (", with solutions in worked/." if with_solutions else ".")
    )
    if address:
        say(f"Serve it so that {address.files}README.md opens without a login.")


def build_and_report(
    course: "Course", names: list[str] | None, runner: "Runner", jobs: int | None, must_succeed: bool = True
) -> list["BuiltExercise"]:
    """Builds exercises without writing anything, and prints their problems and warnings."""
    from grader.cli.output.terminal import say, warn, with_progress
    from grader.course.build.builder import build

    chosen = list(dict.fromkeys(map(course.name_of, names or course.paths)))
    exercises = list(with_progress(build(course, chosen, runner, jobs or cores()), len(chosen), "Building"))
    for exercise in exercises:
        for problem in exercise.problems:
            say(f"✗ {problem}", "red")
        for warning in exercise.warnings:
            warn(warning)
    if must_succeed and any(exercise.problems for exercise in exercises):
        raise GraderError("Nothing was written, because of the problems above.")
    return exercises
