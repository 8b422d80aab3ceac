"""Commands for a class's submissions."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.common import (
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
from grader.model.base import GraderError


def grade(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Notebooks, folders or zips, as the LMS gives them.")
    ],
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
        SandboxChoice, typer.Option(help="`require` refuses to grade unless every protection holds.")
    ] = SandboxChoice.auto,
    cold: Annotated[
        bool, typer.Option("--cold", help="Start each kernel afresh and unconfined, as on macOS and Windows.")
    ] = False,
) -> None:
    """Grade notebooks, and write results, feedback pages and a class report."""
    from grader.courses.course import Course
    from grader.execution.runner import Runner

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
        from grader.pipeline.classroom import grade_class
        from grader.reports.ci import report_to_ci
        from grader.reports.summary import say_list, summarise
        from grader.reports.terminal import say

        if sandbox == SandboxChoice.require and not scheduler:
            runner.protections()
        done = grade_class(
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
    gc.freeze()  # Or Python would go through it all as it ends.
    summarise(out, done.standings, done.graded, done.moves, done.rescored, done.compared)
    results = [each.result for each in done.standings]
    report_to_ci(results, junit)
    if not done.found:
        say(f"No submission was found in {', '.join(map(str, paths))}.")
    if any(each.status == "failed" for each in results):
        raise typer.Exit(GRADER_FAILED)
    if min_score is not None:
        short = [each for each in results if (percent := each.automatic_percent) is None or percent < min_score - 1e-9]
        say_list(f"Below {min_score:g}% or unscored", [each.shown_name for each in short])
        if short or not done.found:
            raise typer.Exit(CHECK_FAILED)
