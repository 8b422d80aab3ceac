"""Signing in by a personal link. Opening it once signs the browser in, and its token also serves `submit`."""

import csv
import io

import flask
from werkzeug.wrappers import Response

from grader.common.site_protocol import LINK_TOKEN
from grader.gradebook.site.accounts import Account, Accounts, write_privately
from grader.gradebook.totals import names_of
from grader.web.reports.csv_json_junit import as_text_cell, csv_bytes
from grader.web.site import context


class Links:
    """The way in that every site has."""

    def __init__(self) -> None:
        self.blueprint = flask.Blueprint("links", __name__)
        self.blueprint.add_url_rule("/join/<token>", "join", self._join, strict_slashes=False)

    def account_for(self, token: str, accounts: Accounts) -> Account | None:
        return accounts.with_token(token)

    def invitation(self) -> None:
        return None

    def _join(self, token: str) -> Response:
        """Signs the browser in and leaves the link's address at once, so that nobody copies it from the address bar."""
        flask.session.clear()
        found = LINK_TOKEN.match(token)  # A mail program may have taken the full stop after it along.
        if not found or not context.accounts().with_token(found[0]):
            flask.abort(
                401, "This link doesn't work. See that you have all of it, or ask your instructor for a new one."
            )
        flask.session["token"] = found[0]
        return context.go_to("home.index")


def link_of(site: context.Site, accounts: Accounts, account: Account) -> str:
    address = context.site_address() if flask.has_request_context() else site.address
    return f"{address}/join/{accounts.token_of(account)}"


def links_csv(site: context.Site, accounts: Accounts) -> bytes:
    """Returns links.csv, which has each student's name and link, and their email address if the roster has those."""
    students, text = accounts.active("student"), io.StringIO()
    names = names_of([student.person for student in students])
    emails = {student.id: next((each for each in student.person.ids if "@" in each), "") for student in students}
    columns = 3 if any(emails.values()) else 2
    rows = (
        [as_text_cell(names[student.person]), link_of(site, accounts, student), as_text_cell(emails[student.id])]
        for student in students
    )
    csv.writer(text).writerows(row[:columns] for row in (["student", "link", "email"], *rows))
    return csv_bytes(text.getvalue())


def write_links(site: context.Site, accounts: Accounts) -> None:
    write_privately(accounts.book.folder / "links.csv", links_csv(site, accounts))
