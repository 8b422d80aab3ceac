"""The `grader` command. Each subcommand imports what it needs when it runs, so that help is instant."""

from typing import Annotated

import typer

from grader.cli.commands import authoring, check, export, extend, grade, import_course, review, serve, submit
from grader.cli.options import with_error_messages

app = typer.Typer(
    help="An exercise kit and autograder for Jupyter notebooks that says why an answer is wrong.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(grade.grade, review.review, export.export, check.check),
    *(serve.serve, submit.submit, extend.extend, extend.excuse, serve.backup),
    *(authoring.init, authoring.new, import_course.import_, authoring.build, authoring.release, check.doctor),
):
    app.command(command.__name__.rstrip("_"))(with_error_messages(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        print(f"grader-kit {metadata.version('grader-kit')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass
