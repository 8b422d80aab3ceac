"""`grader import`, which makes exercises from plain notebooks, and from assignments for nbgrader or Otter."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import CHECK_FAILED, WRONG_CALL, JobsOption, cores
from grader.common.base import require
from grader.common.paths import write_atomically


def import_(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="SOURCE...", help="A solution notebook, an assignment's folder or an nbgrader course."),
    ],
    handout: Annotated[
        Path | None, typer.Option(metavar="NOTEBOOK", help="What students were given, if the solution has no markers.")
    ] = None,
    course_folder: Annotated[
        Path, typer.Option("--course", metavar="DIR", help="It is made if need be. Default: this folder.")
    ] = Path(),
    jobs: JobsOption = None,
) -> None:
    """Bring a solution and its handout, or assignments from nbgrader or Otter, into a course."""
    from grader.course.importing.importer import is_plain

    require(not handout or len(sources) == 1, "--handout goes with one solution. Import each pair by itself.")
    if handout or (len(sources) == 1 and is_plain(sources[0])):
        _import_plain(sources[0], handout, course_folder)
    else:
        _import_from_other_tools(sources, course_folder, jobs)


def _import_plain(solution: Path, handout: Path | None, course_folder: Path) -> None:
    from grader.cli.output.import_summary import show_inferred
    from grader.cli.output.terminal import say
    from grader.course.build.builder import save
    from grader.course.folder import Course
    from grader.course.importing.plain.importer import import_plain

    imported = import_plain(solution, handout, course_folder)
    built = imported.built
    say(f"Imported {solution} as solutions/{built.name}.ipynb. You can edit its questions there.", "bold")
    show_inferred(imported.questions, imported.notes)
    for problem in built.problems:
        say(f"✗ {problem}", "red")
    _say_what_is_next(course_folder, not built.problems)
    if built.problems:
        raise typer.Exit(CHECK_FAILED)
    save(Course.open(course_folder), built)


def _say_what_is_next(course_folder: Path, is_sound: bool) -> None:
    from grader.cli.output.terminal import say

    option = "" if course_folder == Path() else f" --course {course_folder}"
    say(f"Next: grader grade SUBMISSIONS{option}" if is_sound else f"Mend that, then run: grader build{option}")


def _import_from_other_tools(sources: list[Path], course_folder: Path, jobs: int | None) -> None:
    from grader.cli.output.grade_summary import say_list
    from grader.cli.output.import_summary import show_exercise
    from grader.cli.output.terminal import say, warn
    from grader.course.build.builder import build
    from grader.course.folder import Course
    from grader.course.importing.importer import import_all, with_lenient_tests_moved
    from grader.execution.runner import Runner

    imports = import_all(sources, course_folder, lambda names: say_list("Left behind, with nothing to grade", names))
    for each in (imported for imported in imports if imported.problem):
        say(f"✗ {each.problem}", "red")
    by_name = {imported.name: imported for imported in imports if not imported.problem}
    is_sound = True
    if by_name:
        course = Course.open(course_folder)
        with Runner([*course.secrets, *sources], modules=course.modules) as runner:
            for built in build(course, list(by_name), runner, jobs or cores()):
                imported = by_name[built.name]
                if imported.is_new:
                    built = with_lenient_tests_moved(course, built, runner)
                verb = "Imported" if imported.is_new else "Already imported:"
                say(f"{verb} {imported.notebook} as solutions/{built.name}.ipynb", "bold")
                if built.bundle:
                    write_atomically(course.stub_path(built.name), built.stub)
                    show_exercise(built.bundle)
                for warning in (*imported.notes, *built.warnings):
                    warn(warning, errors=False)
                for problem in built.problems:
                    is_sound = False
                    say(f"✗ {problem}", "red")
                say("")
        _say_what_is_next(course_folder, is_sound)
    if any(imported.problem for imported in imports):
        raise typer.Exit(WRONG_CALL)
    if not is_sound:
        raise typer.Exit(CHECK_FAILED)
