"""Who may use which route. The requests are generated from the application's own list of routes."""

import io
import itertools
import logging
import re
import zipfile

import pytest

from grader.gradebook.intake.rosters import Person
from grader.gradebook.site.accounts import Accounts
from grader.web.site import context
from tests.support.term import SUMS, Term, in_days, schedule, sums

SETTINGS = schedule(one={"exercises": ["sums"], "due": in_days(2)})
BOBS = ("Bob", "Brown", "canary-of-bob", "424242")
# What each argument of a route is tried with. A route with a new argument fails here until it is added.
ARGUMENTS = {
    **dict.fromkeys(("number", "row"), (1, 2, 3, 10**30)),
    "exercise": ("sums",),
    "question": ("total",),
    "name": ("one", "totals.csv", "grades.csv", "links.csv"),
    **dict.fromkeys(("key", "secret", "token"), ("x",)),
}
FORM = {"question": "total", "text": "Why?", "do": "publish", "name": "Eve", "more_tries": "9", "step": "1"}


@pytest.fixture
def term(tmp_path, runner):
    with Term(tmp_path, runner, SETTINGS, sums=SUMS) as running:
        running.user("b2").submit(sums(total=424242, more="print('canary-of-bob')"), name="Bob Brown.ipynb")
        running.user("a1").submit(sums(total=1))
        running.grade()
        yield running


def requests_to(app):
    """Each route's endpoint, with every method and every path that the arguments give."""
    adapter = app.url_map.bind("localhost")
    for rule in app.url_map.iter_rules():
        for values in itertools.product(*(ARGUMENTS[name] for name in rule.arguments)):
            for method in rule.methods - {"HEAD", "OPTIONS"}:
                arguments = dict(zip(rule.arguments, values, strict=True))
                if rule.endpoint != "lead.export" or arguments["name"].endswith(".csv"):
                    yield rule.endpoint, method, adapter.build(rule.endpoint, arguments, method)


def replies_to(term, name):
    """Makes each request in a new browser, with a valid token for forms and for the API."""
    for endpoint, method, path in requests_to(term.app):
        if not name:
            yield endpoint, method, term.app.test_client().open(path, method=method, data=FORM)
            continue
        user = term.user(name)
        token = re.search(
            r'name="csrf_token" value="(.*?)"', user.client.get("/no-such-page").text + user.client.get("/").text
        )
        headers = {"Authorization": f"Bearer {user.token}"}
        yield (
            endpoint,
            method,
            user.client.open(path, method=method, data=FORM | {"csrf_token": token[1]}, headers=headers),
        )


def stored(term):
    return [term.book.db.execute(f"SELECT * FROM {table}").fetchall() for table in ("journal", "accounts", "hand_ins")]


@pytest.mark.parametrize("is_published", [pytest.param(False, marks=pytest.mark.slow), True])
def test_no_route_shows_a_student_or_a_stranger_anything_of_a_classmates(term, is_published, monkeypatch):
    monkeypatch.setattr("grader.web.site.app._slow_down", lambda *_: None)
    if is_published:
        term.user("Lee").publish("one")
        term.user("b2").post("/exercise/sums/query", question="total", text="canary-of-bob")
    before, secrets = stored(term), (*BOBS, *(term.user(name).token for name in ("b2", "Lee", "Max")))
    for name in ("a1", None):
        allowed = set()
        for endpoint, _, reply in replies_to(term, name):
            assert reply.status_code < 500, endpoint
            if endpoint != "review.plotly":
                seen = re.sub(
                    r"grader-key-\S+|value=\"[\w.-]{60,}\"",
                    "",
                    reply.text + reply.headers.get("Content-Disposition", ""),
                )
                assert not [each for each in secrets if each in seen], endpoint
                allowed |= {endpoint.partition(".")[0]} if reply.status_code < 400 else set()
        assert allowed == ({"home", "student", "api"} if name else set())
    assert stored(term) == before
    # The same search does find Bob's work where it should be.
    assert all(each in term.user("b2").get("/receipt/1").text for each in BOBS)


@pytest.mark.slow
def test_a_marker_changes_nothing_but_marks_and_every_route_works_for_a_lead(term):
    lee, marker = term.user("Lee"), term.user("Max")
    lee.post("/lead/student/1/one", more_tries="1")
    before = stored(term)
    for endpoint, _, reply in replies_to(term, "Max"):
        assert reply.status_code < 500 and (
            reply.status_code == 403 or not endpoint.startswith(("lead.", "student.", "api."))
        )
    rubric = {"item": "", "text": "Neat", "points": "1", "old_text": "", "old_points": ""}
    refused = [
        marker.post("/review/rubric/sums/total", **rubric),
        marker.post("/review/answer/1/total", do="add", item_text="Neat", item_points="1"),
        marker.post("/review/history", step="1"),
        marker.post("/review/submission/1", person="Ada Lovelace"),
    ]
    assert [page.status for page in refused] == [403] * 4 and stored(term) == before
    assert (
        "Saved: Max marked"
        in marker.get("/review/answer/1/total").press("Save and go on", score="1", comment="Near.").text
    )
    assert lee.post("/review/rubric/sums/total", **rubric).status == 200
    for endpoint, _, reply in replies_to(term, "Lee"):
        assert reply.status_code < 500, endpoint


def test_a_form_from_another_site_is_refused_and_the_api_takes_no_cookie(term):
    before = stored(term)
    for endpoint, method, path in requests_to(term.app):
        if method == "POST":
            user = term.user("a1" if endpoint.startswith(("student.", "api.")) else "Lee")
            assert user.client.post(path, data=FORM).status_code == (401 if endpoint.startswith("api.") else 400)
    assert stored(term) == before


def test_a_replaced_link_ends_at_once_in_the_browser_too(term):
    ada, lee = term.user("a1"), term.user("Lee")
    new = lee.get("/lead/people/1").press("Replace the link").soup.select_one("input[readonly]")["value"]
    assert ada.get().status == ada.get(f"/join/{ada.token}").status == ada.receipt(2).status_code == 401
    assert "Receipt 2" in ada.get(f"{new}.").text
    assert (
        new in (term.out / "links.csv").read_text("utf-8-sig") and (term.out / "links.csv").stat().st_mode & 0o077 == 0
    )
    marker = term.user("Max")
    lee.get(f"/lead/people/{marker.account.id}").press("Remove from the staff")
    assert marker.get("/review/").status == 401


def test_a_link_is_in_no_log_no_stored_notebook_and_not_in_the_gradebook(term, caplog, monkeypatch):
    ada, bob = term.user("a1"), term.user("b2")
    notebook = sums(more=f"link = 'http://localhost/join/{ada.token}'\nprint('{bob.token}')")
    number = ada.submit(notebook, name=f"{ada.token}.ipynb", files={"link.txt": ada.token.encode()}).json["number"]
    term.grade()
    stored = zipfile.ZipFile(io.BytesIO(ada.client.get(f"/receipt/{number}/notebook").data))
    assert [b"link_removed" in stored.read(name) for name in ("link.txt", "link_removed.ipynb")] == [True, True]
    kept = (term.out / "gradebook.sqlite").read_bytes().decode("latin-1") + repr(term.book.cells(number))
    monkeypatch.setattr(context, "go_to", lambda _: 1 / 0)
    with caplog.at_level(logging.DEBUG):
        assert ada.client.get(f"/join/{ada.token}").status_code == 500
    assert "/join/link_removed" in caplog.text
    assert not [token for token in (ada.token, bob.token) if token in kept + caplog.text]


def test_a_flood_is_refused_and_nobody_else_is(term):
    ada = term.user("a1")
    assert [ada.submit(b"x").status_code for _ in range(85)].count(429) >= 5
    assert term.user("c3").submit(sums()).status_code == 201


def test_a_new_roster_keeps_each_students_link_and_gives_nobody_anothers_work(term):
    ada, bob, cy = (term.user(name) for name in ("a1", "b2", "c3"))
    term.book.remember(
        "roster", roster := [Person("Ada King", ("a1", "ada@example.org")), Person("Bob Brown", ("b9",))]
    )
    term.accounts.enrol(roster)
    term.user("Lee").publish("one")
    assert "4 of 10" in ada.get("/exercise/sums/feedback").text
    assert term.user("b9").get("/exercise/sums/feedback").status == 404
    finals = {name: row[-1] for (name, assignment), row in term.totals().items() if assignment == "one"}
    assert finals == {"Ada King": "4", "Bob Brown (b2)": "4", "Bob Brown (b9)": "0"}
    assert "Ada King" in ada.get().text and "Receipt 2" in ada.get().text
    assert bob.get().status == cy.get().status == 401 and term.user("b9").receipt(1).status_code == 404
    assert not term.accounts.follow_key() and Accounts(term.book, b"another key").follow_key()
    assert ada.get().status == 401
