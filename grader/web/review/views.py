"""What the routes of review share: who is asking, and how a page is made."""

import sqlite3
from datetime import datetime
from typing import Any, NamedTuple, cast
from urllib.parse import quote, urlencode

import flask
import jinja2
from werkzeug.wrappers import Response

from grader.common.base import GraderError
from grader.common.results import QuestionOutline
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.journal import Conflict
from grader.web.reports import pages
from grader.web.review.anonymity import action_without_names, name_hider
from grader.web.review.service import OnlyForLead, ReviewService

REFUSALS = (GraderError, Conflict, sqlite3.Error, OSError)
templates = pages.templates.overlay(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader("grader.web.review"), jinja2.PackageLoader("grader.web.reports")])
)


class Visit(NamedTuple):
    """Who has asked for a page of review, and where its pages are."""

    marker: str
    root: str  # The path of review's first page.
    is_lead: bool = True  # Whether they lead the course, and so may do more than mark.
    site: str = ""  # The path of the page for staff, if review runs inside `grader serve`.
    form_token: str = ""  # What each form must send back there, to show that no other site has made it.


def visit() -> Visit:
    return cast(Visit, flask.g.visit)


def marker() -> str:
    return visit().marker


def is_anonymous() -> bool:
    return "anonymous" in flask.request.args


def address(*parts: object, **query: object) -> str:
    """Returns the address of a page of review. If names are hidden, they stay hidden there."""
    query = {"anonymous": is_anonymous()} | query
    text = urlencode({name: "" if each is True else each for name, each in query.items() if each})
    path = "/".join(quote(str(part), safe="") for part in parts)
    return f"{flask.request.script_root}{visit().root}{path}{'?' + text if text else ''}"


def go_to(*parts: object, **query: object) -> Response:
    return flask.redirect(address(*parts, **query), 303)


def name_of(current: CurrentResult) -> str:
    """Returns what a page calls a result's student: their name and id or, with names hidden, a number."""
    result = current.result
    if is_anonymous() and current.row:
        return f"Submission {current.row.id}"
    return (
        f"{result.shown_name} ({result.student_id})" if result.student_id and not result.members else result.shown_name
    )


def asked_question(service: ReviewService, exercise: str, question: str) -> QuestionOutline:
    """Returns a question's outline, or ends the request with 404."""
    outline = service.results.outlines.get(exercise) or flask.abort(404)
    found = next((each for each in outline.questions if each.id == question), None)
    return found or flask.abort(404, "The solution no longer has that question.")


def refusal(error: Exception) -> tuple[str, int]:
    """Returns the message and HTTP status for an error that kept a change from being saved."""
    if isinstance(error, GraderError | Conflict):
        return str(error), 409 if isinstance(error, Conflict) else 403 if isinstance(error, OnlyForLead) else 400
    return (
        f"Not saved: the gradebook can't be written ({error}). If its disk is full, make room and try again."
        " Every earlier mark is safe."
    ), 507


def render(service: ReviewService, template: str, problem: str = "", **values: Any) -> str:
    """Renders a page of review, with the values that all pages use. `problem` is shown at its top."""
    done = service.journal.steps.get(flask.request.args.get("done", 0, type=int), [])
    back = flask.request.args.get("back", 0, type=int)

    def hide_names(message: str, row: int) -> str:
        """Returns words about an attempt, without names if those are hidden."""
        return name_hider(service.results.student_of[row])(message) if row and is_anonymous() else message

    def local_time(stored: str) -> str:
        """Returns a time from the gradebook in the course's time zone, if it has one."""
        schedule = service.results.schedule
        return (
            schedule.shown(datetime.fromisoformat(stored.replace(" UTC", "Z")))
            if stored and schedule.timezone
            else stored
        )

    return templates.get_template(template).render(
        local_time=local_time,
        hide_names=hide_names,
        action_of=action_without_names if is_anonymous() else lambda line: line.action,
        with_names_switched=address(
            *flask.request.path.removeprefix(visit().root).split("/"), anonymous=not is_anonymous(), back=back
        ),
        address=address,
        name_of=name_of,
        marker=marker(),
        visit=visit(),
        anonymous=is_anonymous(),
        problem=problem,
        done=[] if problem else done,
        is_skipped="skipped" in flask.request.args,
        journal=service.journal,
        **values,
    )
