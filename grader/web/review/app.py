"""The Flask application of review, with its routes, and the pages about the class or a whole submission.

A *marker* is a person who gives marks, and a *lead* may also change rubrics. A *doubt* is something that a person must
settle before grades can be exported, such as a mark that was given to an answer which has since changed.
"""

import re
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
from grader.gradebook.counted_attempt import drop_subject
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.queries import all_queries
from grader.gradebook.store import Gradebook, Row
from grader.web.reports.pages import feedback_page
from grader.web.review import doubt_pages
from grader.web.review.anonymity import without_names
from grader.web.review.answer_pages import AnswerPages
from grader.web.review.group_page import group_page
from grader.web.review.plotly_frames import figure_page, frames_for, plotly_script
from grader.web.review.query_page import query_page
from grader.web.review.rubric_page import rubric_page
from grader.web.review.service import ReviewService
from grader.web.review.views import (
    REFUSALS,
    Visit,
    address,
    go_to,
    is_anonymous,
    marker,
    name_of,
    refusal,
    render,
    templates,
    visit,
)

_MOST_STEPS = 200


class Review:
    """Review as an application of its own. Each address starts with a secret token, and `tokens` has each marker's."""

    def __init__(self, book: Gradebook, tokens: Mapping[str, str], trusted_hosts: Sequence[str] | None = None) -> None:
        self.service, self.tokens = ReviewService(book), tokens
        self.app = app = flask.Flask(__name__, static_folder=None)
        app.config.update(MAX_CONTENT_LENGTH=100_000, TRUSTED_HOSTS=trusted_hosts)
        app.register_blueprint(ReviewPages(self.service).blueprint, url_prefix="/<token>")
        app.url_value_preprocessor(self._find_marker)
        app.register_error_handler(HTTPException, self._error_page)
        app.after_request(with_headers)

    def _find_marker(self, _: str | None, values: dict[str, Any] | None) -> None:
        """Finds the marker by the token in the address, and refuses the request if there is none."""
        token = values.pop("token") if values else ""
        names = [name for name, each in self.tokens.items() if secrets.compare_digest(token.encode(), each.encode())]
        if not names:
            flask.abort(403, "Open the whole address that `grader review` printed.")
        flask.g.visit = Visit(marker=names[0], root=f"/{token}/")

    def _error_page(self, error: HTTPException) -> tuple[str, int]:
        message = error.description or ""
        if cause := getattr(error, "original_exception", None):
            message = f"The grader failed here: {cause}. Every saved mark is safe."
        home = address() if "visit" in flask.g else ""
        return templates.get_template("error.html").render(
            title=error.name, message=message, home=home
        ), error.code or 500


class ReviewPages:
    """The routes of review, as a `blueprint`. The application that serves them puts a `Visit` into `flask.g`."""

    def __init__(self, service: ReviewService) -> None:
        self.service, self.blueprint = service, flask.Blueprint("review", __name__)
        answers = AnswerPages(service)
        to_read: dict[str, Callable[..., Any]] = {
            "": self.index,
            "review.js": self.javascript,
            "plotly.js": plotly_script,
            "figure/<int:row>/<key>": lambda row, key: figure_page(service.book, self._row(row).id, key),
            "next/<exercise>/<question>": answers.next_due,
            "answers/<exercise>/<question>": answers.all_answers,
            "notebook/<int:row>": self.notebook,
        }
        with_forms: dict[str, Callable[..., Any]] = {
            "answer/<int:row>/<question>": answers.one_answer,
            "rubric/<exercise>/<question>": partial(rubric_page, service),
            "groups/<exercise>/<question>": partial(group_page, service),
            "queries": partial(query_page, service),
            "doubts": self.doubts,
            "submission/<int:row>": self.submission,
            "history": self.history,
        }
        for path, view in (to_read | with_forms).items():
            methods = ["GET", "POST"] if path in with_forms else ["GET"]
            name = re.sub(r"\W.*", "", path) or "index"
            self.blueprint.add_url_rule(f"/{path}", name, self._locked(view), methods=methods)

    def index(self) -> str:
        """Shows each question with the number of answers that wait for a mark."""
        service, questions = self.service, []
        service.release_claim(marker())
        for exercise, outline in sorted(service.results.outlines.items()):
            group = service.results.of_exercise(exercise)
            due = Counter(
                mark.id for result in group for mark in result.result.questions if mark.score is None or mark.stale
            )
            wrong = Counter(mark.id for result in group for mark in result.automatic.questions if mark.group)
            questions += [
                {
                    "exercise": exercise,
                    "question": question,
                    "due": due[question.id],
                    "wrong": wrong[question.id],
                    "all": len(group),
                    "first": group[0].row,
                }
                for question in (outline.questions if group else ())
            ]
        everyone = [result for student in service.results.students for result in student.results.values()]
        return render(
            service,
            "review_index.html",
            questions=questions,
            queries=sum(not query.reply for query in all_queries(service.book)),
            held=sum(bool(result.doubts) for result in everyone),
            ungraded=sum(result.result.status == "failed" for result in everyone),
        )

    def javascript(self) -> Response:
        return Response(templates.get_template("review.js").render(), mimetype="text/javascript")

    def doubts(self) -> Any:
        """Shows all doubts by topic, or takes in the decision on one."""

        def page(problem: str) -> str:
            return render(
                self.service,
                "doubts.html",
                problem,
                topics=doubt_pages.topics(self.service),
                offers_for=doubt_pages.offers_for,
            )

        return self._with_form(page, self._settle, "doubts")

    def submission(self, row: int) -> Any:
        """Shows a student's attempts at an exercise, or takes in a decision on which counts or whose it is."""
        service, attempt = self.service, self._row(row)

        def page(problem: str) -> str:
            student = service.results.student_of[row]
            attempts = [
                (
                    row,
                    result_of(row, True),
                    bool(service.journal.value(drop_subject(row))),
                    doubt_pages.offers_on_attempt(service, row.id),
                )
                for row in reversed(student.rows.values())
                if row.submission.exercise in (attempt.submission.exercise, "")
            ]
            values = {"attempt": attempt, "attempts": attempts, "current": service.current_result(row)}
            return render(
                service,
                "submission.html",
                problem,
                people=service.results.directory_for(attempt).people,
                offers_for=doubt_pages.offers_for,
                **values,
            )

        def decide() -> int:
            form = flask.request.form
            return doubt_pages.assign(service, marker(), row, form["person"]) if "person" in form else self._settle()

        return self._with_form(page, decide, "submission", row)

    def history(self) -> Any:
        """Shows markers' steps, newest first, or undoes one."""
        service, before = self.service, flask.request.args.get("before", 2**62, type=int)

        def page(problem: str) -> str:
            steps = [lines for step, lines in service.journal.steps.items() if step < before]
            rows = {
                (row.submission.sender.key, row.submission.exercise): row.id
                for student in service.results.students
                for row in student.rows.values()
            }
            return render(
                service,
                "history.html",
                problem,
                steps=steps[: -_MOST_STEPS - 1 : -1],
                has_more=len(steps) > _MOST_STEPS,
                rows=rows,
                current=service.current_result,
            )

        def undo() -> int:
            return service.undo(marker(), flask.request.form.get("step", 0, type=int))

        back = flask.request.form.get("row", 0, type=int), flask.request.form.get("question", "")
        return self._with_form(page, undo, *(("answer", *back) if service.answer(*back) else ("history",)))

    def notebook(self, row: int) -> str:
        """Shows an attempt's feedback page, whether or not that attempt counts."""
        attempt, current = self._row(row), self.service.current_result(row)
        if not current or not current.row or current.row.id != row:
            result = result_of(attempt, True)
            result = replace(
                result, notes=("This attempt does not count. Its marks are the automatic ones.", *result.notes)
            )
            current = CurrentResult(result, attempt.submission.sender, result, attempt)
        if is_anonymous():
            current = without_names(current, self.service.results.student_of[row], name_of(current))
        outline = self.service.results.outlines.get(attempt.submission.exercise)
        return feedback_page(self.service.book, current, outline, frames_for(row), is_anonymous())

    def _settle(self) -> int:
        form = flask.request.form
        return doubt_pages.settle(self.service, marker(), form.get("offer", ""), form.get("row", 0, type=int))

    def _with_form(self, page: Callable[[str], str], act: Callable[[], int], *afterwards: object) -> Any:
        """Renders `page` for a GET.

        For a POST, runs `act` and redirects, or shows the page with the reason for a refusal.
        """
        if flask.request.method != "POST":
            return page("")
        try:
            return go_to(*afterwards, done=act())
        except REFUSALS as error:
            problem, status = refusal(error)
            return page(problem), status

    def _row(self, row: int) -> Row:
        return (self.service.results.student_of.get(row) or flask.abort(404)).rows[row]

    def _locked(self, view: Callable[..., Any]) -> Callable[..., Any]:
        """Wraps a route so that it runs alone, and on fresh results."""

        def locked(**values: Any) -> Any:
            with self.service.lock:
                self.service.results.refresh()
                self.service.is_lead = visit().is_lead
                return view(**values)

        return locked


def with_headers(response: flask.Response) -> flask.Response:
    """Adds the security headers. Only a figure may be framed, and only plotly's large script may be cached."""
    is_figure = flask.request.endpoint == "review.figure"
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers.update(
        {
            "Referrer-Policy": "no-referrer",
            "X-Frame-Options": "SAMEORIGIN" if is_figure else "DENY",
            "X-Content-Type-Options": "nosniff",
        }
    )
    return response
