"""Signing in through JupyterHub, where the site runs as one of the Hub's services.

A browser gets a token by the Hub's OAuth, and `submit` sends the one that the student's own server has. The Hub says
whose a token is.
"""

import os
import secrets
from urllib.parse import urlencode, urlsplit

import flask
from werkzeug.wrappers import Response

from grader.common.base import GraderError
from grader.common.site_protocol import LINK_TOKEN
from grader.gradebook.intake.rosters import Person
from grader.gradebook.site.accounts import Account, Accounts
from grader.web.review.server import Listener
from grader.web.site import context

_CACHE_SECONDS = 60  # How long a token that the Hub has ended may still work here.


def is_service() -> bool:
    """Whether a Hub has started this process as a service. In a user's own server, it sets no service's name."""
    return "JUPYTERHUB_SERVICE_NAME" in os.environ


def listener(public_url: str | None) -> Listener:
    """Listens where the Hub's proxy expects the service."""
    own, prefix = urlsplit(os.environ.get("JUPYTERHUB_SERVICE_URL", "")), os.environ["JUPYTERHUB_SERVICE_PREFIX"]
    if not own.hostname or not own.port:
        raise GraderError('Give the service a "url" with a port in the Hub\'s settings, such as http://127.0.0.1:8400.')
    public = urlsplit(public_url or f"http://{own.netloc}")
    listening = Listener(own.hostname, own.port, f"{public.scheme}://{public.netloc}{prefix}")
    listening.trusted_hosts = None  # The Hub may be known by any name.
    return listening


class Hub:
    """The way in for the Hub's users. With a roster, only those on it get in. Without one, all are students."""

    def __init__(self) -> None:
        try:
            from jupyterhub.services.auth import HubOAuth
        except ImportError:
            raise GraderError("As a Hub's service, grader-kit needs its `hub` extra. Install that.") from None
        self._auth = HubOAuth(cache_max_age=_CACHE_SECONDS)
        self.blueprint = flask.Blueprint("hub", __name__)
        self.blueprint.add_url_rule("/oauth_callback", "callback", self._callback)

    def account_for(self, token: str, accounts: Accounts) -> Account | None:
        is_the_hubs = token.isascii() and token.isprintable() and not LINK_TOKEN.match(token)
        if not (user := self._auth.user_for_token(token) if is_the_hubs else None) or user["kind"] != "user":
            return None
        if not self._auth.check_scopes(self._auth.access_scopes, user):
            flask.abort(403, "The Hub doesn't give you access to this course's site. Tell your instructor.")
        return _account_of(user["name"], accounts)

    def invitation(self) -> Response:
        state = secrets.token_urlsafe(16)
        flask.session["hub"] = state, flask.request.script_root + flask.request.path
        return flask.redirect(f"{self._auth.login_url}&{urlencode({'state': state})}")

    def _callback(self) -> Response:
        state, page = flask.session.get("hub", (None, ""))
        if not state or flask.request.args.get("state") != state or "code" not in flask.request.args:
            flask.abort(403, "Signing in through the Hub was broken off. Open the site again.")
        token = self._auth.token_for_code(flask.request.args["code"])
        flask.session.clear()
        flask.session["token"] = token
        return flask.redirect(page)


def _account_of(user: str, accounts: Accounts) -> Account:
    """Returns the account of the Hub's user with this name, or ends the request with 403."""
    known = [account for account in context.offered().accounts.values() if user.casefold() in _user_names(account)]
    if not known and not context.offered().lists.roster:
        with accounts.book.writing():  # Two requests at once must make one account.
            known = [account for account in accounts.all() if user.casefold() in _user_names(account)]
            known = known or [accounts.add("student", Person(user, (user,)))]
        flask.g.pop("offered")
    active = [account for account in known if account.is_active]
    if len(found := [account for account in active if account.role != "student"] or active) != 1:
        flask.abort(403, f"The class's list has no one student with the id {user}. Tell your instructor.")
    return found[0]


def _user_names(account: Account) -> set[str]:
    """Returns the user names that mean this account. Nothing is guessed, since that could let a stranger in."""
    without_ids = [account.name] if account.role == "student" else []
    return {name.casefold() for name in account.person.ids or without_ids}
