"""The page on which markers reply to students' queries about their marks."""

from typing import Any

import flask

from grader.gradebook.queries import MOST_CHARACTERS, all_queries, reply_to
from grader.web.review.service import ReviewService
from grader.web.review.views import REFUSALS, go_to, marker, refusal, render

_MOST_ANSWERED = 50


def query_page(service: ReviewService) -> Any:
    """Shows the queries that wait and the latest replies, or sends a reply. A refused reply keeps what was typed."""
    form, problem, status = flask.request.form, "", 200
    if flask.request.method == "POST":
        try:
            reply_to(service.book, form.get("query", 0, type=int), marker(), form.get("reply", ""))
            return go_to("queries")
        except REFUSALS as error:
            problem, status = refusal(error)
    queries = all_queries(service.book)
    answered = [query for query in queries if query.reply][: -_MOST_ANSWERED - 1 : -1]
    shown = [
        (query, service.current_result(query.attempt), service.answer(query.attempt, query.question))
        for query in (*(query for query in queries if not query.reply), *answered)
    ]
    return render(service, "queries.html", problem, queries=shown, posted=form, most=MOST_CHARACTERS), status
