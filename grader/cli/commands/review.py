"""`grader review`, which serves the marking pages."""

import signal
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import OutOption
from grader.common.base import GraderError


def review(
    out: OutOption = Path("grades"),
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Default: any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    marker: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Gets a link of their own; may be repeated. Default: you.")
    ] = None,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Where to listen. Any but loopback serves other machines, unencrypted."),
    ] = "127.0.0.1",
    url: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Where markers reach it, if that is through a proxy.")
    ] = None,
    new_links: Annotated[bool, typer.Option("--new-links", help="End the links that were given out before.")] = False,
) -> None:
    """Mark written answers, change any mark and settle doubts, in the browser, alone or as a team."""
    from grader.cli.output.terminal import say, warn
    from grader.gradebook.outdated import refresh_schedule
    from grader.gradebook.store import Gradebook
    from grader.web.reports.publish import publish
    from grader.web.review.app import Review
    from grader.web.review.publisher import publishing
    from grader.web.review.server import Listener, links_for

    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with Gradebook.open(out) as book:
        try:
            refresh_schedule(book)
        except GraderError as error:  # Marking doesn't need the course.
            warn(f"The schedule stays as it was at the last grading. {error}")
        listener = Listener(host, port, url)
        links = links_for(book, marker or [], new_links)
        application = Review(book, links, listener.trusted_hosts)
        addresses = {name: f"{listener.address}/{token}/" for name, token in links.items()}
        with publishing(out), suppress(KeyboardInterrupt):
            say(f"Marking at {(first := next(iter(addresses.values())))}")
            for name, address in addresses.items() if marker else ():
                say(f"  {name}: {address}")
            say("Each mark is saved at once. Press Ctrl-C here when you are done.")
            if listener.is_exposed:
                warn("Links and students' work cross the network unencrypted. The manual shows how to use SSH or TLS.")
            if browser:
                threading.Thread(target=webbrowser.open, args=[first], daemon=True).start()
            listener.serve(application.app)
        with application.service.lock:
            results = publish(book)
    waiting = sum(len(current.result.outstanding) for current in results)
    held = sum(bool(current.doubts) for current in results)
    say(f"The results and feedback in {out} are up to date. Answers still to mark: {waiting}.")
    if held:
        say(f"Held back from export until a doubt is settled: {held}.", "yellow")
