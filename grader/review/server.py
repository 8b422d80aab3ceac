"""The page on which a person marks one question across the class."""

import math
import secrets
import socket
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import flask
import jinja2
from werkzeug.serving import BaseWSGIServer, make_server
from werkzeug.wrappers import Response

from grader.gradebook.standings import Standing, basis_of, standings, with_manual_marks
from grader.gradebook.store import Gradebook, ManualMark, digest
from grader.model.results import Mark, Outline
from grader.reports import pages
from grader.reports.pages import feedback_page
from grader.wording import format_points

_MOST_REUSABLE = 9  # One for each digit key.
templates = pages.templates.overlay(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader("grader.review"), jinja2.PackageLoader("grader.reports")])
)


class Review:
    """Only who knows the random first part of its address can use it."""

    def __init__(self, book: Gradebook) -> None:
        self.book = book
        self.token = secrets.token_urlsafe(24)
        self.lock = threading.Lock()
        self.outlines = book.recall("outlines", dict[str, Outline])
        self.manual = book.manual_marks()
        self.classes: dict[str, list[Standing]] = {}
        # Shuffled, so that the order gives no name away and nobody is always marked last.
        for each in sorted(standings(book), key=lambda each: digest(each.sender.key)):
            if each.result.status == "graded" and each.result.exercise in self.outlines:
                self.classes.setdefault(each.result.exercise, []).append(each)
        self.app = app = flask.Flask(__name__, static_folder=None)
        app.config.update(MAX_CONTENT_LENGTH=100_000, TRUSTED_HOSTS=["127.0.0.1", "localhost"])
        app.get("/<token>/")(self.index)
        app.get("/<token>/review.js")(self.script)
        app.get("/<token>/page/<exercise>/<int:place>")(self.page)
        app.route("/<token>/mark/<exercise>/<question>/<int:place>", methods=["GET", "POST"])(self.answer)
        app.url_value_preprocessor(self._check_token)
        app.after_request(_with_headers)

    def server(self, port: int) -> BaseWSGIServer:
        with socket.create_server(("127.0.0.1", port)) as listener:
            return make_server("127.0.0.1", listener.getsockname()[1], self.app, threaded=True, fd=listener.fileno())

    def index(self) -> str:
        return self._render("review_index.html", questions=list(self._progress()))

    def script(self) -> Response:
        return Response(templates.get_template("review.js").render(), mimetype="text/javascript")

    def page(self, exercise: str, place: int) -> str:
        with self.lock:
            return feedback_page(self.book, self._class(exercise, place)[place], self.outlines[exercise])

    def answer(self, exercise: str, question: str, place: int) -> Any:
        group = self._class(exercise, place)
        asked = next((each for each in self.outlines[exercise].questions if each.id == question), None) or flask.abort(
            404
        )
        form, problem = flask.request.form, ""
        if flask.request.method == "POST":
            with self.lock:
                problem = self._save(
                    group, place, question, form.get("score", ""), form.get("comment", ""), form.get("go") == "due"
                )
            if "go" not in form:  # Saved by the page's script, which stays where it is.
                return (problem or "Saved.", 400 if problem else 200, {"Content-Type": "text/plain; charset=utf-8"})
            if not problem:
                return flask.redirect(self._next_address(exercise, question, place, form["go"]), 303)
        marks = [_mark(each, question) for each in group]
        with self.lock:
            comments = Counter(
                (given.comment, given.score)
                for where, given in self.manual.items()
                if where[1:] == (exercise, question) and given.comment
            )
            row, numbers = group[place].row, marks[place].cells
            cells = list(pages.shown_cells(self.book, row.id, numbers)) if row and numbers else []
        favourites = dict(comments.most_common(_MOST_REUSABLE))
        return self._render(
            "review.html",
            exercise=exercise,
            question=asked,
            place=place,
            group=group,
            marks=marks,
            cells=cells,
            problem=problem,
            form=form,
            automatic=next(each for each in group[place].automatic.questions if each.id == question),
            due=sum(map(_is_due, marks)),
            reusable=[each for each in comments if each in favourites],
        ), 400 if problem else 200

    def _save(self, group: list[Standing], place: int, question: str, score: str, comment: str, confirms: bool) -> str:
        """Returns what is wrong, if anything is. An empty score takes the person's mark away."""
        standing, comment = group[place], comment.replace("\r\n", "\n").strip()
        automatic = next(each for each in standing.automatic.questions if each.id == question)
        where, given = (standing.sender.key, standing.result.exercise or "", question), None
        if score.strip():
            try:
                points = float(score.replace(",", "."))
            except ValueError:
                points = math.nan
            if not 0 <= points <= automatic.max_score:
                return f"Not saved: the score must be a number from 0 to {format_points(automatic.max_score)}."
            if automatic.score is not None and not automatic.by_person and not comment:
                return "Not saved: give a reason for changing an automatic mark."
            given = ManualMark(points, comment, basis_of(automatic))
            before = self.manual.get(where)
            if before and (before.score, before.comment) == (points, comment) and not confirms:
                return ""  # Paging past a flagged mark leaves it flagged.
        elif comment:
            return "Not saved: a comment needs a score. To remove a mark, empty both."
        self.book.set_manual_mark(where, given)
        if given:
            self.manual[where] = given
        else:
            self.manual.pop(where, None)
        group[place] = with_manual_marks(standing, self.manual)
        return ""

    def _next_address(self, exercise: str, question: str, place: int, go: str) -> str:
        group = self.classes[exercise]
        hidden = ("anonymous" in flask.request.args) != (go == "names")
        after = [*range(place + 1, len(group)), *range(place)]
        due = next((each for each in after if _is_due(_mark(group[each], question))), None)
        jump = flask.request.form.get("place", place, type=int)
        target = {"previous": place - 1, "next": place + 1, "names": place, "jump": jump, "due": due}.get(go)
        path = "" if target is None else f"mark/{quote(exercise)}/{quote(question)}/{target % len(group)}"
        return f"/{self.token}/{path}{'?anonymous' if hidden else ''}"

    def _progress(self) -> Iterator[dict[str, Any]]:
        for exercise, group in sorted(self.classes.items()):
            for question in self.outlines[exercise].questions:
                due = [place for place, each in enumerate(group) if _is_due(_mark(each, question.id))]
                yield {
                    "exercise": exercise,
                    "question": question,
                    "due": len(due),
                    "first": min(due, default=0),
                    "all": len(group),
                }

    def _class(self, exercise: str, place: int) -> list[Standing]:
        group = self.classes.get(exercise, [])
        return group if place < len(group) else flask.abort(404)

    def _render(self, template: str, **values: Any) -> str:
        return templates.get_template(template).render(
            root=f"/{self.token}", anonymous="anonymous" in flask.request.args, **values
        )

    def _check_token(self, _: str | None, values: dict[str, Any] | None) -> None:
        if not values or not secrets.compare_digest(values.pop("token").encode(), self.token.encode()):
            flask.abort(403, "Open the whole address that `grader review` printed.")


def _mark(standing: Standing, question: str) -> Mark:
    return next(each for each in standing.result.questions if each.id == question)


def _is_due(mark: Mark) -> bool:
    return mark.score is None or mark.stale


def _with_headers(response: flask.Response) -> flask.Response:
    response.headers.update(
        {
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "no-store",
            "X-Frame-Options": "DENY",
            "X-Content-Type-Options": "nosniff",
        }
    )
    return response
