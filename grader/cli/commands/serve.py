"""`grader serve`, which runs the course's site, and `grader backup`, which saves all that the site needs."""

import os
import signal
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.options import CourseOption, JobsOption, OutOption, SandboxChoice, cores
from grader.common.base import GraderError

if TYPE_CHECKING:
    from grader.course.folder import Course
    from grader.gradebook.intake.rosters import Person
    from grader.gradebook.site.accounts import Accounts, Role
    from grader.gradebook.site.worker_process import WorkerSettings

_WAYS_TO_GO_ON = (
    "Run the site on a Linux machine where `grader doctor` passes, or have such machines grade, with --scheduler. Or,"
    " if you trust every notebook, add `--sandbox partial`."
)
_PUBLISHER_RESTS = 20  # times as long as it works, since on a deadline's night the cores are for grading


def serve(
    roster: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The class: a CSV of names and ids. Default: the last one given."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8400,
    lead: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Can publish, export and extend; may be repeated. Default: you."),
    ] = None,
    marker: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Can mark; may be repeated.")] = None,
    new_link: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="End this person's link, and make another; may be repeated."),
    ] = None,
    url: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Where people reach the site, if that is through a proxy.")
    ] = None,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Where to listen. Any but loopback serves other machines, unencrypted."),
    ] = "127.0.0.1",
    course_folder: CourseOption = None,
    out: OutOption = Path("grades"),
    jobs: JobsOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Grade on the workers of this Dask scheduler.")
    ] = None,
    sandbox: Annotated[
        SandboxChoice, typer.Option(help="Where a protection is missing, only `partial` and `off` start the site.")
    ] = SandboxChoice.auto,
) -> None:
    """Run the course's site, where students hand in and see their marks, and staff mark and publish."""
    import filelock

    from grader.cli.output.terminal import say, warn
    from grader.course.folder import Course
    from grader.gradebook.site.accounts import Accounts, site_key
    from grader.gradebook.site.jobs import forget_starts
    from grader.gradebook.site.offered import take_course
    from grader.gradebook.site.worker_process import working
    from grader.gradebook.store import Gradebook
    from grader.web.review.publisher import publishing
    from grader.web.review.server import Listener
    from grader.web.site.app import MOST_REQUEST_BYTES, site_app
    from grader.web.site.context import SignIn, Site
    from grader.web.site.sign_in import hub, links

    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    course, people, on_hub = Course.open(course_folder), _students_in(roster) if roster else [], hub.is_service()
    _ = course.schedule  # A fault in it is named before anything is written.
    with ExitStack() as stack:
        book = stack.enter_context(Gradebook.open(out, create=True))
        try:
            stack.enter_context(filelock.FileLock(out / ".serving").acquire(timeout=3))
        except filelock.Timeout:
            raise GraderError(f"Another `grader serve` is using {out}. End that one first.") from None
        listener = hub.listener(url) if on_hub else Listener(host, port, url)
        settings = _checked_settings(course, out, roster, sandbox, jobs or cores(), scheduler)
        summaries = take_course(book, course)
        accounts = Accounts(book, key := site_key(out))
        if accounts.follow_key():
            warn(f"{out / 'site.key'} was missing or has changed, so everybody has a new link.")
        if people:
            book.remember("roster", people)
        _set_up_accounts(accounts, bool(people), lead or [], marker or [], new_link or [], on_hub)
        forget_starts(book)
        ways: list[SignIn] = [links.Links(), hub.Hub()] if on_hub else [links.Links()]
        site = Site(
            book,
            key,
            listener.address,
            ways,
            stack.enter_context(working(settings)),
            is_address_known=bool(url) or not on_hub,
        )
        links.write_links(site, accounts)
        stack.enter_context(publishing(out, _PUBLISHER_RESTS))
        app = site_app(site, listener.trusted_hosts)
        with suppress(KeyboardInterrupt):
            # A Hub copies what its services print into its log, which is no place for a link.
            for account in [] if on_hub else [*accounts.active("lead"), *accounts.active("marker")]:
                say(f"The link of the {account.role} {account.name}: {links.link_of(site, accounts, account)}")
            if students := accounts.active("student"):
                say(f"The links of the students ({len(students):,}) are in {out / 'links.csv'}. Send each their own.")
            elif not on_hub:
                warn("No student can sign in yet. Start the site with --roster FILE.")
            problems = (summary.problem for summary in summaries.values())
            for problem in filter(None, (*problems, *site.review.results.remarks_on_groups())):
                warn(problem)
            graded = [name for each in course.schedule.assignments if each.weight for name in each.exercises]
            if practice := [
                name for name, each in course.declarations.items() if each.mode == "practice" and name in graded
            ]:
                warn(f'With mode="practice", the notebook itself tells students what is right: {", ".join(practice)}.')
            if listener.is_exposed and not on_hub:
                warn("Links and students' work cross the network unencrypted. The manual shows how to use TLS.")
            say(f"The site is at {listener.address}/. Press Ctrl-C to stop it: nothing that has a receipt is lost.")
            listener.serve(app, MOST_REQUEST_BYTES)
    say("The site has stopped.")


def _students_in(roster: Path) -> list["Person"]:
    """Returns the roster's students. It refuses two rows that could be two students, who would share one link."""
    from grader.gradebook.intake.rosters import people_in, read_class_sheet

    rows = Counter(person for person, _ in people_in(read_class_sheet(roster), roster))
    if twice := [person.name for person, count in rows.items() if count > 1 and not person.ids]:
        raise GraderError(f"{roster} has {twice[0]} twice. If those are two students, add a column `id`.")
    return list(rows)


def _checked_settings(
    course: "Course", out: Path, roster: Path | None, sandbox: SandboxChoice, jobs: int, scheduler: str | None
) -> "WorkerSettings":
    """Returns the settings of the grading process. It refuses now what would otherwise fail at the first hand-in."""
    from grader.cli.output.terminal import warn
    from grader.execution.protections import NotConfined, missing_protections
    from grader.execution.runner import Runner
    from grader.gradebook.class_grading.grade_class import connect
    from grader.gradebook.site.worker_process import WorkerSettings

    secrets = [path.resolve() for path in (*course.secrets, out, roster) if path]
    with Runner(secrets, sandbox.value, modules=()) as runner, ExitStack() as stack:
        try:
            if scheduler:
                connect(scheduler, runner, warn, stack)
            else:
                runner.require_confinement()
                if risks := missing_protections(runner.protections()):
                    warn(f"{risks} So a notebook may be able to read the solutions and everybody's link.")
        except NotConfined as refusal:
            raise GraderError(f"{refusal}\n{_WAYS_TO_GO_ON}") from None
    return WorkerSettings(
        out=os.fsencode(out.resolve()),
        course=os.fsencode(course.root),
        secrets=tuple(map(os.fsencode, secrets)),
        modules=tuple(course.modules),
        sandbox=sandbox.value,
        jobs=jobs,
        scheduler=scheduler,
    )


def _set_up_accounts(
    accounts: "Accounts", has_new_roster: bool, leads: list[str], markers: list[str], renewed: list[str], on_hub: bool
) -> None:
    """Brings the accounts in line with the command's options. Nothing changes unless all of them can be followed."""
    from grader.cli.output.terminal import warn
    from grader.gradebook.intake.rosters import Person
    from grader.web.review.server import own_name

    with accounts.book.writing():
        roster = accounts.book.recall("roster", list[Person])
        if has_new_roster or (roster and not accounts.active("student")):
            accounts.enrol(roster)
        # An option that was there at the last start too doesn't undo what a lead has changed on the site since.
        named: list[tuple[Role, str, bool]] = [("marker", name, on_hub) for name in markers]
        named += [("lead", name, on_hub) for name in leads]
        before = accounts.book.recall("staff options", list[tuple[str, str, bool]])
        for option in (option for option in named if option not in before):
            accounts.appoint(*option)
        accounts.book.remember("staff options", named)
        present = {account.name.casefold() for account in accounts.active("lead", "marker")}
        for name in (name for _, name, _ in named if " ".join(name.split()).casefold() not in present):
            warn(f'{name} was removed on the site, and stays removed. A lead can add them under "Staff and links".')
        if on_hub and not any(lead.person.ids for lead in accounts.active("lead")):
            raise GraderError("Name the instructor with --lead and their user name on the Hub.")
        if not accounts.active("lead"):
            accounts.appoint("lead", own_name())
        for name in renewed:
            accounts.renew(accounts.named(name))


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE.zip", help="Where to write it.")],
    course_folder: CourseOption = None,
    out: OutOption = Path("grades"),
) -> None:
    """Save the course, the gradebook and the site's key in one zip. The site may be running."""
    from grader.cli.output.terminal import say
    from grader.common.wording import counted
    from grader.course.folder import Course
    from grader.gradebook.backup import write_backup
    from grader.gradebook.store import Gradebook

    if file.suffix.lower() != ".zip" or file.is_dir():
        raise GraderError(f"Give the backup a name that ends in .zip, and not {file}.")
    if not course_folder and not Path("solutions").is_dir():
        raise GraderError("This folder holds no solutions/. Go to your course, or name it with --course.")
    with Gradebook.open(out) as book:
        attempts = write_backup(book, Course.open(course_folder), file)
    say(f"Wrote {file}, with {counted(attempts, 'attempt')}. It holds solutions and marks: keep it from students.")
    say("To restore it, unpack it into a new folder, and run `grader serve` there.")
