"""What only a lead may do on the site: publish, extend, excuse, export, and give out or end links."""

from collections.abc import Callable
from datetime import UTC, datetime

import flask
from werkzeug.wrappers import Response

from grader.common.base import GraderError, require
from grader.gradebook import deadlines
from grader.gradebook.class_results import ClassResults
from grader.gradebook.intake.rosters import Person
from grader.gradebook.journal import Changes, Journal
from grader.gradebook.outdated import refuse_outdated
from grader.gradebook.totals import class_totals
from grader.web.reports.csv_json_junit import grades_csv, totals_csv
from grader.web.site.context import accounts, assignment_named, book, go_to, me, offered, render, site
from grader.web.site.downloads import attachment
from grader.web.site.sign_in.links import link_of, links_csv, write_links
from grader.web.site.staff_pages import student_with

pages = flask.Blueprint("lead", __name__, url_prefix="/lead")
_MOST_MORE_TRIES = 1000


@pages.post("/assignment/<name>/publish")
def publish(name: str) -> Response:
    chosen = assignment_named(name)
    _decide(lambda _: deadlines.publishing(chosen, flask.request.form.get("do") == "publish"))
    return go_to("staff.assignment", name=chosen.name)


@pages.post("/student/<int:number>/<name>")
def grant(number: int, name: str) -> Response:
    """Extends an assignment for a student, excuses them from it, or withdraws either."""
    student, chosen, form = student_with(number), assignment_named(name), flask.request.form
    who, schedule = Person(student.name, student.person.ids, lms=student.person.lms), offered().schedule
    team, _ = offered().team_of(student, chosen)

    def decision(journal: Journal) -> tuple[Changes, str]:
        if (action := form.get("do")) in ("extension", "excusal"):
            return deadlines.withdrawing(journal, action, chosen, who)
        if action == "excuse":
            return deadlines.excusing(journal, chosen, who)
        until, tries = form.get("until", "").strip(), form.get("more_tries", "").strip()
        require(bool(until or tries), "Give a time, a number of tries, or both.")
        require(
            not tries or (tries.isdecimal() and len(tries) < 5 and int(tries) <= _MOST_MORE_TRIES),
            "The tries must be a number from 0 to 1,000.",
        )
        moment = schedule.moment(until if schedule.timezone else f"{until}Z") if until else None
        return deadlines.extending(journal, schedule, chosen, who, team, moment, int(tries) if tries else None)

    _decide(decision)
    return go_to("staff.student", number=number)


@pages.get("/export/<any('totals.csv', 'grades.csv', 'links.csv'):name>")
def export(name: str) -> Response:
    """Gives one of the output files as it stands now. Marks that are out of date are refused, as by `grader export`."""
    if name == "links.csv":
        return attachment(links_csv(site(), accounts()), name)
    try:
        refuse_outdated(book(), [exercise for exercise in book().exercises() if exercise in offered().summaries])
    except GraderError as error:
        flask.abort(
            409, f"{str(error).partition(' Run: ')[0]} The site does that by itself, unless it shows a problem."
        )
    results = ClassResults(book())
    if name == "totals.csv":
        return attachment(totals_csv(class_totals(results, datetime.now(UTC))), name)
    return attachment(grades_csv([current.result for current in results.everyone()]), name)


@pages.get("/people")
def people() -> str:
    return render(
        "people.html",
        staff=accounts().active("lead", "marker"),
        students=len(offered().students),
        is_on_hub=site().is_on_hub,
    )


@pages.post("/people")
def appoint() -> Response:
    try:
        name, role = flask.request.form.get("name", ""), flask.request.form.get("role")
        require(" ".join(name.split()).casefold() != me().name.casefold(), "You can't change your own role.")
        account = accounts().appoint("lead" if role == "lead" else "marker", name, site().is_on_hub)
        return go_to("lead.link", number=account.id)
    except GraderError as error:
        flask.flash(f"Not done. {error}", "wrong")
        return go_to("lead.people")


@pages.get("/people/<int:number>")
def link(number: int) -> str:
    """Shows one person's link. It has a page to itself, so that no list of links is on a shared screen by chance."""
    account = offered().accounts.get(number) or flask.abort(404)
    return render("link.html", account=account, link=link_of(site(), accounts(), account))


@pages.post("/people/<int:number>")
def end_link(number: int) -> Response:
    """Ends a person's link. They get a new one, unless they are a member of staff who is being removed."""
    account = offered().accounts.get(number) or flask.abort(404)
    if flask.request.form.get("do") == "remove" and account.role != "student" and account.id != me().id:
        accounts().remove(account)
        flask.flash(f"{account.name} can no longer sign in. Their marks stay.", "correct")
        return go_to("lead.people")
    renewed = accounts().renew(account)
    if account.id == me().id:
        flask.session["token"] = accounts().token_of(renewed)
    write_links(site(), accounts())
    flask.flash("The old link no longer works. Send them this one.", "correct")
    return go_to("lead.link", number=number)


def _decide(decision: Callable[[Journal], tuple[Changes, str]]) -> None:
    """Writes a decision to the history, and has the next page say what was done or why it wasn't."""
    try:
        with book().writing():
            journal = Journal(book(), deadlines.KINDS)
            changes, action = decision(journal)
            journal.write(changes, me().name, action)
        flask.flash(f"You {action}.", "correct")
    except GraderError as error:
        flask.flash(f"Not done. {error}", "wrong")
