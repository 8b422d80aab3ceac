"""`grader import`, which brings assignments over from nbgrader or Otter."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import CHECK_FAILED, WRONG_CALL, JobsOption, cores
from grader.common.paths import write_atomically


def import_(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="SOURCE...", help="A notebook, an assignment's folder or an nbgrader course."),
    ],
    course_folder: Annotated[
        Path, typer.Option("--course", metavar="DIR", help="It is made if need be. Default: this folder.")
    ] = Path(),
    jobs: JobsOption = None,
) -> None:
    """Bring assignments from nbgrader or Otter into a course, unchanged, and say how each will be marked."""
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
        option = "" if course_folder == Path() else f" --course {course_folder}"
        say(f"Next: grader grade SUBMISSIONS{option}" if is_sound else f"Mend that, then run: grader build{option}")
    if any(imported.problem for imported in imports):
        raise typer.Exit(WRONG_CALL)
    if not is_sound:
        raise typer.Exit(CHECK_FAILED)
