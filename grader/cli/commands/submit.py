"""`grader submit`, with which a student hands in from a terminal."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import CHECK_FAILED, GRADER_FAILED
from grader.common.base import GraderError, require


def submit(
    notebook: Annotated[Path, typer.Argument(metavar="NOTEBOOK", help="Your saved notebook.")],
    link: Annotated[
        str | None,
        typer.Option("--link", metavar="LINK", help="Your personal link. Default: GRADER_LINK, or it is asked for."),
    ] = None,
    file: Annotated[
        list[Path] | None, typer.Option("--file", metavar="FILE", help="Another file that it needs; may be repeated.")
    ] = None,
    wait: Annotated[bool, typer.Option(help="Wait for the marks.")] = True,
) -> None:
    """Hand a notebook in to the course's site, and see its marks. Exit status 0 means that it is stored."""
    from msgspec.structs import replace

    from grader.cli.output.terminal import safe_to_print, say
    from grader.student.site_client import NeedsConfirming, NoReply, Site, upload_of
    from grader.student.submitting import is_confirmed, marks_in_words

    site = Site.from_link(link) if link else Site.from_environment()
    if not site and not sys.stdin.isatty():
        raise GraderError("Give your personal link with --link, or in GRADER_LINK.")
    site = site or Site.from_link(typer.prompt("Your personal link", hide_input=True))
    if not notebook.is_file():
        raise GraderError(f"There is no file {notebook}.")
    try:
        upload = upload_of(notebook.name, notebook.read_bytes(), notebook.parent, file or ())
        try:
            receipt = site.hand_in(replace(upload, can_confirm=sys.stdin.isatty()))
        except NeedsConfirming as question:
            require(is_confirmed(safe_to_print(str(question))), "Nothing has changed on the site.")
            receipt = site.hand_in(upload_of(notebook.name, notebook.read_bytes(), notebook.parent, file or ()))
    except GraderError as error:
        say(str(error) if isinstance(error, NoReply) else f"Not handed in. {error}", "red", errors=True)
        raise typer.Exit(GRADER_FAILED if isinstance(error, NoReply) else CHECK_FAILED) from None
    say(receipt.heading, "bold green")
    for line in receipt.remarks:
        say(line)
    with suppress(GraderError, KeyboardInterrupt):  # It is stored, whatever happens now.
        receipt = site.with_marks(receipt) if wait else receipt
    heading, *lines = marks_in_words(receipt, site)
    say(heading, "bold")
    for line in lines:
        say("  " + line.replace("\n", "\n    "))
