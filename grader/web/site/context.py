"""What the site's routes share: the site's settings, who is asking, and how a page is made."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Protocol, cast

import flask
import jinja2
from flask_wtf.csrf import generate_csrf
from werkzeug.exceptions import ServiceUnavailable
from werkzeug.wrappers import Response

from grader.common.base import GraderError
from grader.common.wording import counted
from grader.course.schedule import Assignment
from grader.gradebook.class_results import ClassResults
from grader.gradebook.intake.identities import Directory, is_same_person
from grader.gradebook.intake.rosters import Person
from grader.gradebook.site.accounts import Account, Accounts
from grader.gradebook.site.offered import Offered
from grader.gradebook.store import Gradebook
from grader.web.reports import pages
from grader.web.review.service import ReviewService

_MOST_WAITING = 6  # requests, which is half of the server's threads

templates = pages.templates.overlay(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader("grader.web.site"), jinja2.PackageLoader("grader.web.reports")])
)


class SignIn(Protocol):
    """A way to sign in. Its routes put a token into the session, and `submit` sends the same kind in a header."""

    blueprint: flask.Blueprint  # Anybody may use its routes.

    def account_for(self, token: str, accounts: Accounts) -> Account | None:
        """Returns whose token this is, or None if it is none that this way gives out."""
        ...

    def invitation(self) -> Response | None:
        """Returns the redirect that starts signing in, if this way has one."""
        ...


@dataclass
class Site:
    """One running site. Its own `book` serves review and the class's results, and each request opens another."""

    book: Gradebook
    key: bytes
    address: str  # Without a slash at its end.
    ways_in: Sequence[SignIn]
    wake_worker: Callable[[], None]
    is_address_known: bool = True  # Behind a JupyterHub it may not be, and each request's own is used.
    review: ReviewService = field(init=False)
    _offered: Offered | None = None
    _places_to_wait: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(_MOST_WAITING))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self.review = ReviewService(self.book)

    @property
    def is_on_hub(self) -> bool:
        return any(way.blueprint.name == "hub" for way in self.ways_in)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Runs a block that may have to wait, unless too many wait already. So threads are always left for hand-ins."""
        if not self._places_to_wait.acquire(blocking=False):
            raise ServiceUnavailable("The site is busy. This page will try again in a moment.", retry_after=3)
        try:
            yield
        finally:
            self._places_to_wait.release()

    def offered(self, book: Gradebook) -> Offered:
        """Returns the course and the class. They are read again only when the gradebook says that they changed."""
        with self._lock, book.reading():
            if not self._offered or self._offered.edition != book.recall("edition", int):
                self._offered = Offered(book, Accounts(book, self.key).all())
            return self._offered

    @contextmanager
    def results(self) -> Iterator[ClassResults]:
        """Provides the class's current results, to one request at a time. Handing in never needs them."""
        with self.waiting(), self.review.lock:
            self.review.results.refresh()
            yield self.review.results


def site() -> Site:
    return cast(Site, flask.current_app.extensions["site"])


def book() -> Gradebook:
    """Returns this request's own connection to the gradebook."""
    if "book" not in flask.g:
        flask.g.book = flask.g.closing.enter_context(Gradebook.open(site().book.folder))
    return cast(Gradebook, flask.g.book)


def accounts() -> Accounts:
    return Accounts(book(), site().key)


def offered() -> Offered:
    if "offered" not in flask.g:
        flask.g.offered = site().offered(book())
    return cast(Offered, flask.g.offered)


def me() -> Account:
    """Returns the account that is signed in."""
    return cast(Account, flask.g.account)


def site_address() -> str:
    return site().address if site().is_address_known else flask.request.url_root.rstrip("/")


def assignment_named(name: str) -> Assignment:
    """Returns the assignment, or ends the request with 404."""
    try:
        return offered().schedule.named(name)
    except GraderError:
        flask.abort(404)


def person_in(results: ClassResults, account: Account) -> Person:
    """Returns the entry under which the class's results have this student. It is never a namesake's."""
    if account.person in results.by_person():
        return account.person
    found = _directory_of(results, results.version).find(account.person)
    is_theirs = found and account.is_active and is_same_person(found, account.person)
    return found if found and is_theirs else Person(account.name, account.person.ids[:1] or (f"account {account.id}",))


@lru_cache(1)
def _directory_of(results: ClassResults, _version: int) -> Directory:
    return Directory(list(results.by_person()))


def go_to(endpoint: str, **values: Any) -> Response:
    return flask.redirect(flask.url_for(endpoint, **values), 303)


def render(template: str, **values: Any) -> str:
    """Renders a page of the site, with the values that all of them use."""
    return templates.get_template(template).render(
        me=flask.g.get("account"),
        url_for=flask.url_for,
        form_token=generate_csrf,
        messages=flask.get_flashed_messages(with_categories=True),
        when=lambda moment: offered().schedule.shown(moment),
        counted=counted,
        name_of=lambda account: offered().name_of(account),
        **values,
    )
