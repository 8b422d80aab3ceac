"""`grader grade`, which grades a class's submissions."""

import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.container_command import ways_to_go_on
from grader.cli.options import (
    CHECK_FAILED,
    GRADER_FAILED,
    CourseOption,
    GroupsOption,
    JobsOption,
    JunitOption,
    OutOption,
    SandboxChoice,
    cores,
)
from grader.common.base import GraderError


def grade(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH...]",
            help="Notebooks, folders or zips, as the LMS gives them. Without any, the gradebook's are graded again.",
        ),
    ] = None,
    course_folder: CourseOption = None,
    exercise: Annotated[str | None, typer.Option(metavar="NAME", help="Default: recognised in each notebook.")] = None,
    out: OutOption = Path("grades"),
    jobs: JobsOption = None,
    timeout: Annotated[
        float | None,
        typer.Option(min=0.1, max=1e6, metavar="SECONDS", help="For one cell. Default: the course's, or 30."),
    ] = None,
    roster: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The LMS's gradebook export, or a CSV of names or ids.")
    ] = None,
    groups: GroupsOption = None,
    junit: JunitOption = None,
    min_score: Annotated[
        float | None,
        typer.Option(
            min=0, max=100, metavar="PERCENT", help="Exit with 1 if any submission has less of the automatic points."
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Grade on the workers of this Dask scheduler.")
    ] = None,
    sandbox: Annotated[
        SandboxChoice,
        typer.Option(
            help="Where a protection is missing, `auto` grades only the bundled sample, `require` grades nothing, and"
            " `partial` grades with the protections that work. `off` never confines."
        ),
    ] = SandboxChoice.auto,
    cold: Annotated[
        bool, typer.Option("--cold", help="Start each kernel afresh and unconfined. It implies `--sandbox off`.")
    ] = False,
) -> None:
    """Grade notebooks, and write results, feedback pages and a class report."""
    from grader.course.folder import Course
    from grader.execution.protections import NotConfined
    from grader.execution.runner import Runner

    paths = paths or []
    if not paths and not (out / "gradebook.sqlite").is_file():
        raise GraderError(f"Give the notebooks, folders or zips to grade: {out} holds no gradebook to grade again.")
    course = Course.open(course_folder, timeout)
    only = course.name_of(exercise) if exercise else None
    for path in paths:
        if not path.exists():
            raise GraderError(f"{path} doesn't exist.")
        if path.resolve() == out.resolve():
            raise GraderError(f"{path} can't be both a PATH and the --out folder.")
    modules = course.modules_of([only] if only else course.paths)
    with Runner([*course.secrets, out, *paths], sandbox.value, cold, modules) as runner:
        if not (out / "gradebook.sqlite").exists():
            runner.start_early()
        from grader.cli.grade_and_report import grade_and_report
        from grader.cli.output.ci import report_to_ci
        from grader.cli.output.grade_summary import say_who_falls_short, summarise
        from grader.cli.output.terminal import say

        try:
            if sandbox == SandboxChoice.require and not scheduler:
                runner.require_confinement()
            done = grade_and_report(
                course,
                paths,
                out,
                runner,
                only=only,
                roster=roster,
                groups=groups,
                jobs=jobs or cores(),
                scheduler=scheduler,
            )
        except NotConfined as refusal:
            named = [path for path in (*paths, course_folder, out, roster, groups, junit) if path]
            raise GraderError(f"{refusal}\n{ways_to_go_on(sys.argv[1:], named, course.requirements)}") from None
    gc.freeze()  # Saves time: Python then doesn't collect garbage as it exits.
    summarise(out, done.results, done.graded, done.moves, done.rescored, done.compared)
    results = [result.result for result in done.results]
    report_to_ci(results, junit)
    if paths and not done.found:
        say(f"No submission was found in {', '.join(map(str, paths))}.")
    if course.schedule.assignments:
        say(f"Each student's totals, with any late penalties, are in {out / 'totals.csv'}.")
    if done.problems:
        raise GraderError("\n".join(["The other exercises are graded, but not these:", *done.problems]))
    if any(result.status == "failed" for result in results):
        raise typer.Exit(GRADER_FAILED)
    if min_score is not None and (say_who_falls_short(results, min_score) or (paths and not done.found)):
        raise typer.Exit(CHECK_FAILED)
