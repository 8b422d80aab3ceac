"""The site's Flask application. It decides who may use which group of routes, before any route is run."""

import logging
import math
import sqlite3
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any
from urllib.parse import urlsplit

import flask
import limits
from flask_wtf.csrf import CSRFError, CSRFProtect, generate_csrf
from werkzeug.exceptions import HTTPException, TooManyRequests
from werkzeug.wrappers import Response

from grader.common.site_protocol import MOST_BYTES, TOO_LARGE, without_links
from grader.gradebook.site.accounts import Account, secret_for
from grader.web.review.app import ReviewPages, with_headers
from grader.web.review.views import Visit
from grader.web.site import api, downloads, lead_pages, staff_pages, student_pages
from grader.web.site.context import Site, accounts, me, render, site

MOST_REQUEST_BYTES = 4 * MOST_BYTES  # Up to here, a file that is too large is still received, and gets a clear reply.
_MOST_UPLOAD_BYTES = MOST_BYTES * 3 // 2  # JSON holds bytes in base64.
_STAFF = ("marker", "lead")
# Who may use each blueprint. The others, which are for signing in and for a stub's files, are open to anybody.
_ROLES = {
    "home": ("student", *_STAFF),
    "student": ("student",),
    "api": ("student",),
    "staff": _STAFF,
    "review": _STAFF,
    "lead": ("lead",),
}
_UPLOADS = ("student.hand_in", "api.hand_in")
_REQUESTS, _HAND_INS = limits.parse("300 per 10 seconds"), limits.parse("40 per minute")  # for one student


def site_app(running: Site, trusted_hosts: Sequence[str] | None = None) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.extensions |= {
        "site": running,
        "limiter": limits.strategies.FixedWindowRateLimiter(limits.storage.MemoryStorage()),
    }
    app.config.update(
        SECRET_KEY=secret_for(running.key, "sessions"),
        SESSION_COOKIE_NAME=f"grader-{secret_for(running.key, 'cookie')[:8]}",  # Sites on one host share cookies.
        SESSION_COOKIE_PATH=f"{urlsplit(running.address).path}/",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=running.address.startswith("https:"),
        WTF_CSRF_TIME_LIMIT=None,  # A page may stand open all evening before its form is sent.
        WTF_CSRF_SSL_STRICT=False,  # The pages send no referrer.
        MAX_CONTENT_LENGTH=100_000,
        TRUSTED_HOSTS=trusted_hosts,
    )
    home = flask.Blueprint("home", __name__)
    home.add_url_rule("/", "index", _home)
    home.add_url_rule("/sign-out", "sign_out", _sign_out, methods=["POST"])
    open_to_all = [downloads.public, *(way.blueprint for way in running.ways_in)]
    app.extensions["open to all"] = {blueprint.name for blueprint in open_to_all}
    for blueprint in (home, student_pages.pages, api.routes, staff_pages.pages, lead_pages.pages, *open_to_all):
        app.register_blueprint(blueprint)
    app.register_blueprint(ReviewPages(running.review).blueprint, url_prefix="/review")
    app.before_request(_admit)  # It comes first, so that no stranger's form is even read.
    CSRFProtect(app).exempt(api.routes)  # The API takes no cookie.
    app.teardown_request(lambda _: flask.g.get("closing", ExitStack()).close())
    app.after_request(with_headers)
    app.register_error_handler(HTTPException, _error_reply)
    for logger in (app.logger, logging.getLogger("waitress")):
        logger.addFilter(_without_links)
    return app


def _admit() -> Response | None:
    """Finds out who is asking, and refuses the request unless their role may use the route."""
    request, flask.g.closing = flask.request, ExitStack()
    # plotly's own script is fetched by a sandboxed frame, which has no cookies.
    if request.blueprint in flask.current_app.extensions["open to all"] or request.endpoint in (None, "review.plotly"):
        flask.g.visit = Visit("", "/review/", is_lead=False)
        return None
    if not (account := _signed_in()):
        invitations = (
            way.invitation() for way in site().ways_in if request.method == "GET" and request.blueprint != "api"
        )
        return next(filter(None, invitations), None) or flask.abort(
            401,
            "You aren't signed in. Use your personal link. If it no longer works, ask your instructor for a new one.",
        )
    flask.g.account = account
    if account.role == "student":
        _slow_down(account, _REQUESTS, *([_HAND_INS] if request.endpoint in _UPLOADS else []))
    if account.role not in (roles := _ROLES[request.blueprint or ""]):
        flask.abort(
            403,
            f"That is for {'staff' if 'marker' in roles else f'a {roles[0]}'}, and you are signed in as a "
            f"{account.role}.",
        )
    if request.endpoint in _UPLOADS:
        request.max_content_length = _MOST_UPLOAD_BYTES
    if request.blueprint == "review":
        flask.g.visit = Visit(
            account.name, "/review/", account.role == "lead", flask.url_for("home.index"), generate_csrf()
        )
    return None


def _signed_in() -> Account | None:
    """Returns the account whose token came with the request: in a header for the API, and else in the session."""
    if flask.request.blueprint == "api":
        token = flask.request.authorization.token if flask.request.authorization else None
    else:
        token = flask.session.get("token")
    return next(filter(None, (way.account_for(token, accounts()) for way in site().ways_in)), None) if token else None


def _slow_down(account: Account, *rates: limits.RateLimitItem) -> None:
    """Refuses the request if this student has made too many, so that they can't hold up anybody else."""
    limiter = flask.current_app.extensions["limiter"]
    for rate in rates:
        if not limiter.hit(rate, str(account.id)):
            seconds = math.ceil(max(1, limiter.get_window_stats(rate, str(account.id)).reset_time - time.time()))
            raise TooManyRequests(f"You have sent too much at once. Try again in {seconds} s.", retry_after=seconds)


def _home() -> str:
    return student_pages.assignments() if me().role == "student" else staff_pages.overview()


def _sign_out() -> Any:
    flask.session.clear()
    flask.g.account = None
    return render("message.html", title="Signed out", message="Open your personal link to come back.")


def _error_reply(error: HTTPException) -> tuple[Any, int, dict[str, str]]:
    """Says what went wrong, as JSON for the API and else as a page. It never shows a fault's details to a student."""
    message, status = error.description or "", error.code or 500
    if cause := getattr(error, "original_exception", None):
        is_disk = isinstance(cause, sqlite3.Error | OSError)
        message = f"The site {'could not use its disk' if is_disk else 'failed here'}, so that may not be stored."
        message += " Try again, and tell your instructor if it goes on. All that has a receipt is safe."
    elif isinstance(error, CSRFError):
        message = "That page was out of date, so nothing was stored. Go back, reload it, and try again."
    elif status == 413:
        message = TOO_LARGE if flask.request.endpoint in _UPLOADS else "That is too much text."
    elif status == 404 and message == type(error).description:
        message = "There is no such page for you."
    headers = {name: value for name, value in error.get_headers() if name in ("Retry-After", "Allow")}
    if flask.request.path.startswith("/api/"):
        return {"error": message}, status, headers
    if status == 503 and flask.request.method == "GET" and "Retry-After" in headers:
        headers["Refresh"] = headers["Retry-After"]
    if flask.request.url_rule is None and status == 400:  # The host is unknown, so no address can be made.
        return "This site isn't known by that name. If it is behind a proxy, start it with --url.", status, headers
    return (
        render("message.html", title="Not signed in" if status == 401 else error.name, message=message),
        status,
        headers,
    )


def _without_links(record: logging.LogRecord) -> bool:
    """Takes any personal link out of a line before it is logged."""
    record.msg, record.args = without_links(record.getMessage()), ()
    return True
