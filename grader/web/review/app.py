"""The marking pages as a web application, and those that are about the class or a whole submission."""

import secrets
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import flask
from msgspec.structs import replace
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from grader.gradebook.class_results import result_of
from grader.gradebook.counted_attempt import dropping
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.store import Gradebook, Row
from grader.web.reports.pages import feedback_page
from grader.web.review import doubt_pages
from grader.web.review.anonymity import without_names
from grader.web.review.answer_pages import AnswerPages
from grader.web.review.plotly_frames import figure_page, frames_for, plotly_script
from grader.web.review.rubric_page import rubric_page
from grader.web.review.service import ReviewService
from grader.web.review.views import REFUSALS, address, go_to, is_anonymous, marker, name_of, refusal, render, templates

_MOST_STEPS = 200


class Review:
    """Only who knows a marker's token, the first part of each address, can use it."""

    def __init__(self, book: Gradebook, tokens: Mapping[str, str], trusted_hosts: Sequence[str] | None = None) -> None:
        self.desk, self.tokens = ReviewService(book), tokens
        self.app = app = flask.Flask(__name__, static_folder=None)
        app.config.update(MAX_CONTENT_LENGTH=100_000, TRUSTED_HOSTS=trusted_hosts)
        answers = AnswerPages(self.desk)
        to_read: dict[str, Callable[..., Any]] = {
            "": self.index,
            "review.js": self.script,
            "plotly.js": plotly_script,
            "figure/<int:row>/<key>": lambda row, key: figure_page(book, self._row(row).id, key),
            "next/<exercise>/<question>": answers.next_due,
            "answers/<exercise>/<question>": answers.everyone,
            "notebook/<int:row>": self.notebook,
            "page/<exercise>/<int:place>": self.notebook_by_position,
        }
        with_forms: dict[str, Callable[..., Any]] = {
            "answer/<int:row>/<question>": answers.answer,
            "mark/<exercise>/<question>/<int:place>": answers.by_position,
            "rubric/<exercise>/<question>": partial(rubric_page, self.desk),
            "doubts": self.doubts,
            "submission/<int:row>": self.submission,
            "history": self.history,
        }
        for path, view in (to_read | with_forms).items():
            methods = ["GET", "POST"] if path in with_forms else ["GET"]
            app.add_url_rule(f"/<token>/{path}", path or "index", self._in_turn(view), methods=methods)
        app.url_value_preprocessor(self._find_marker)
        app.register_error_handler(HTTPException, self._error_page)
        app.after_request(_with_headers)

    def index(self) -> str:
        desk, questions = self.desk, []
        desk.release(marker())
        for exercise, outline in sorted(desk.standings.outlines.items()):
            group = desk.standings.of_exercise(exercise)
            due = Counter(
                mark.id for result in group for mark in result.result.questions if mark.score is None or mark.stale
            )
            questions += [
                {
                    "exercise": exercise,
                    "question": question,
                    "due": due[question.id],
                    "all": len(group),
                    "first": group[0].row,
                }
                for question in (outline.questions if group else ())
            ]
        everyone = [result for party in desk.standings.parties for result in party.standings.values()]
        return render(
            desk,
            "review_index.html",
            questions=questions,
            held=sum(bool(result.doubts) for result in everyone),
            ungraded=sum(result.result.status == "failed" for result in everyone),
        )

    def script(self) -> Response:
        return Response(templates.get_template("review.js").render(), mimetype="text/javascript")

    def doubts(self) -> Any:
        def page(problem: str) -> str:
            return render(
                self.desk,
                "doubts.html",
                problem,
                topics=doubt_pages.topics(self.desk),
                offers_for=doubt_pages.offers_for,
            )

        return self._with_form(page, self._settle, "doubts")

    def submission(self, row: int) -> Any:
        desk, attempt = self.desk, self._row(row)

        def page(problem: str) -> str:
            party = desk.standings.party_of[row]
            attempts = [
                (
                    row,
                    result_of(row, True),
                    bool(desk.journal.value(dropping(row))),
                    doubt_pages.offers_on_attempt(desk, row.id),
                )
                for row in reversed(party.rows.values())
                if row.submission.exercise in (attempt.submission.exercise, "")
            ]
            values = {"attempt": attempt, "attempts": attempts, "standing": desk.standing(row)}
            return render(
                desk,
                "submission.html",
                problem,
                people=desk.standings.directory.people,
                offers_for=doubt_pages.offers_for,
                **values,
            )

        def decide() -> int:
            form = flask.request.form
            return doubt_pages.assign(desk, marker(), row, form["person"]) if "person" in form else self._settle()

        return self._with_form(page, decide, "submission", row)

    def history(self) -> Any:
        desk, before = self.desk, flask.request.args.get("before", 2**62, type=int)

        def page(problem: str) -> str:
            steps = [lines for step, lines in desk.journal.steps.items() if step < before]
            rows = {
                (row.submission.sender.key, row.submission.exercise): row.id
                for party in desk.standings.parties
                for row in party.rows.values()
            }
            return render(
                desk,
                "history.html",
                problem,
                steps=steps[: -_MOST_STEPS - 1 : -1],
                has_more=len(steps) > _MOST_STEPS,
                rows=rows,
                standing=desk.standing,
            )

        def undo() -> int:
            return desk.undo(marker(), flask.request.form.get("step", 0, type=int))

        back = flask.request.form.get("row", 0, type=int), flask.request.form.get("question", "")
        return self._with_form(page, undo, *(("answer", *back) if desk.script(*back) else ("history",)))

    def notebook(self, row: int) -> str:
        attempt, standing = self._row(row), self.desk.standing(row)
        if not standing or not standing.row or standing.row.id != row:
            result = result_of(attempt, True)
            result = replace(
                result, notes=("This attempt does not count. Its marks are the automatic ones.", *result.notes)
            )
            standing = CurrentResult(result, attempt.submission.sender, result, attempt)
        if is_anonymous():
            standing = without_names(standing, self.desk.standings.party_of[row], name_of(standing))
        outline = self.desk.standings.outlines.get(attempt.submission.exercise)
        return feedback_page(self.desk.book, standing, outline, frames_for(row), is_anonymous())

    def notebook_by_position(self, exercise: str, place: int) -> str:
        """The address of version 1."""
        rows = [result.row.id for result in self.desk.standings.of_exercise(exercise) if result.row]
        return self.notebook(rows[place]) if place < len(rows) else flask.abort(404)

    def _settle(self) -> int:
        form = flask.request.form
        return doubt_pages.settle(self.desk, marker(), form.get("offer", ""), form.get("row", 0, type=int))

    def _with_form(self, page: Callable[[str], str], act: Callable[[], int], *afterwards: object) -> Any:
        if flask.request.method != "POST":
            return page("")
        try:
            return go_to(*afterwards, done=act())
        except REFUSALS as error:
            problem, status = refusal(error)
            return page(problem), status

    def _row(self, row: int) -> Row:
        return (self.desk.standings.party_of.get(row) or flask.abort(404)).rows[row]

    def _in_turn(self, view: Callable[..., Any]) -> Callable[..., Any]:
        def locked(**values: Any) -> Any:
            with self.desk.lock:
                self.desk.standings.refresh()
                return view(**values)

        return locked

    def _find_marker(self, _: str | None, values: dict[str, Any] | None) -> None:
        token = values.pop("token") if values else ""
        names = [name for name, each in self.tokens.items() if secrets.compare_digest(token.encode(), each.encode())]
        if not names:
            flask.abort(403, "Open the whole address that `grader review` printed.")
        flask.g.marker, flask.g.token = names[0], token

    def _error_page(self, error: HTTPException) -> tuple[str, int]:
        words = error.description or ""
        if cause := getattr(error, "original_exception", None):
            words = f"The grader failed here: {cause}. Every saved mark is safe."
        home = address() if "token" in flask.g else ""
        return templates.get_template("error.html").render(title=error.name, words=words, home=home), error.code or 500


def _with_headers(response: flask.Response) -> flask.Response:
    """Only a figure's page may stand in a frame, and only plotly's large script may be cached."""
    is_figure = str(flask.request.endpoint).startswith("figure/")
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers.update(
        {
            "Referrer-Policy": "no-referrer",
            "X-Frame-Options": "SAMEORIGIN" if is_figure else "DENY",
            "X-Content-Type-Options": "nosniff",
        }
    )
    return response
