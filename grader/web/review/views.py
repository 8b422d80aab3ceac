"""What the routes of review share: who is asking, and how a page is made."""

import sqlite3
from typing import Any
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
from grader.web.review.service import ReviewService

REFUSALS = (GraderError, Conflict, sqlite3.Error, OSError)
templates = pages.templates.overlay(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader("grader.web.review"), jinja2.PackageLoader("grader.web.reports")])
)


def marker() -> str:
    return str(flask.g.marker)


def is_anonymous() -> bool:
    return "anonymous" in flask.request.args


def address(*parts: object, **query: object) -> str:
    """Under the marker's own link. Names stay hidden if they are."""
    query = {"anonymous": is_anonymous()} | query
    text = urlencode({name: "" if each is True else each for name, each in query.items() if each})
    path = "/".join(quote(str(part), safe="") for part in parts)
    return f"{flask.request.script_root}/{flask.g.token}/{path}{'?' + text if text else ''}"


def go_to(*parts: object, **query: object) -> Response:
    return flask.redirect(address(*parts, **query), 303)


def name_of(standing: CurrentResult) -> str:
    result = standing.result
    if is_anonymous() and standing.row:
        return f"Submission {standing.row.id}"
    return (
        f"{result.shown_name} ({result.student_id})" if result.student_id and not result.members else result.shown_name
    )


def asked_question(desk: ReviewService, exercise: str, question: str) -> QuestionOutline:
    outline = desk.standings.outlines.get(exercise) or flask.abort(404)
    found = next((each for each in outline.questions if each.id == question), None)
    return found or flask.abort(404, "The solution no longer has that question.")


def refusal(error: Exception) -> tuple[str, int]:
    """Its words, and the status to send them with."""
    if isinstance(error, GraderError | Conflict):
        return str(error), 409 if isinstance(error, Conflict) else 400
    return (
        f"Not saved: the gradebook can't be written ({error}). If its disk is full, make room and try again."
        " Every earlier mark is safe."
    ), 507


def render(desk: ReviewService, template: str, problem: str = "", **values: Any) -> str:
    done = desk.journal.steps.get(flask.request.args.get("done", 0, type=int), [])
    back = flask.request.args.get("back", 0, type=int)

    def discreet(words: str, row: int) -> str:
        """Returns words about an attempt, without names if those are hidden."""
        return name_hider(desk.standings.party_of[row])(words) if row and is_anonymous() else words

    return templates.get_template(template).render(
        discreet=discreet,
        action_of=action_without_names if is_anonymous() else lambda line: line.action,
        with_names_switched=address(*flask.request.path.split("/")[2:], anonymous=not is_anonymous(), back=back),
        address=address,
        name_of=name_of,
        marker=marker(),
        anonymous=is_anonymous(),
        problem=problem,
        done=[] if problem else done,
        is_skipped="skipped" in flask.request.args,
        journal=desk.journal,
        **values,
    )
