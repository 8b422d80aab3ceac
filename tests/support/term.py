"""A course with a schedule and a site. `Term` runs the site in this process, and `serving` runs the real command."""

import csv
import io
import re
import socket
import threading
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta

import msgspec
import psutil
from bs4 import BeautifulSoup

from grader.common.paths import write_atomically
from grader.common.site_protocol import Upload
from grader.course.folder import Course
from grader.gradebook.class_grading.batch import local_pool
from grader.gradebook.intake.rosters import read_roster
from grader.gradebook.site import jobs
from grader.gradebook.site.accounts import Accounts, site_key
from grader.gradebook.site.course_watcher import CourseWatcher
from grader.gradebook.site.offered import take_course
from grader.gradebook.site.worker import Worker
from grader.gradebook.store import Gradebook
from grader.web.reports.publish import publish
from grader.web.site.app import site_app
from grader.web.site.context import Site
from grader.web.site.sign_in.links import Links
from tests.support.imported_notebooks import as_bytes, cell, text
from tests.support.marking_team import Page
from tests.support.notebooks import started, wait_until, write_course

SUMS = """
# %% [markdown]
# # Sums
# Add the numbers up, and say which is the largest.
# %%
numbers = [3, 9, 4]
# %%
### BEGIN SOLUTION
total = sum(numbers)
largest = max(numbers)
### END SOLUTION
ask("total", points=6)
ask("largest", points=4)
"""
HIDDEN_CASE, HIDDEN_TEST = "7001337", "canary-in-a-hidden-test"
SECRETS = f"""
# %% [markdown]
# # Doubling
# Write `double`, and choose the `shape` of its graph: "line" or "curve".
# %%
def double(x):
    ### BEGIN SOLUTION
    return 2 * x
    ### END SOLUTION
ask("double", cases=[(3,), ({HIDDEN_CASE},), (-2,)], points=4)
# %%
### BEGIN SOLUTION
shape = "line"
### END SOLUTION
ask("shape", options=["line", "curve"], points=2)
# %%
### BEGIN SOLUTION
letters = len(shape)
### END SOLUTION
ask("letters")
# %%
def half(x):
    ### BEGIN SOLUTION
    return x / 2
    ### END SOLUTION
# %%
from grader.author import test
@test("halving")
def four():
    assert half(4) == 2
@test("halving", hidden=True)
def large():
    '''{HIDDEN_TEST}'''
    assert half({HIDDEN_CASE}0) == {HIDDEN_CASE}0 / 2
# %% [markdown]
# Say why.
#
# ### BEGIN SOLUTION
# Because it is.
# ### END SOLUTION
# %%
ask("why", kind="written", points=1)
"""
ROSTER = "name,id\nAda Lovelace,a1\nBob Brown,b2\nCy Żółć,c3\n"


def sums(total="sum(numbers)", largest="max(numbers)", more="", exercise="sums"):
    code = f"total = {total}\nlargest = {largest}\n{more}"
    cells = [cell("numbers = [3, 9, 4]"), cell(code), cell('check("total")\ncheck("largest")')]
    return as_bytes(cells, grader={"exercise": exercise})


def doubling(double="2 * x", shape="line", half="x / 2", why="It just is.", before="", after=""):
    cells = [
        cell(f"{before}\ndef double(x):\n    return {double}"),
        cell('check("double")'),
        cell(f"shape = {shape!r}"),
        cell('check("shape")'),
        cell("letters = len(shape)"),
        cell('check("letters")'),
        cell(f"def half(x):\n    return {half}"),
        cell('check("halving")'),
        text("Say why."),
        text(f"**Your answer** (`why`):\n\n{why}"),
        cell('check("why")'),
        cell(after),
    ]
    return as_bytes(cells, grader={"exercise": "doubling"})


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).replace(microsecond=0)


def schedule(**assignments):
    """grader.toml with these assignments, each a dict of its settings. A time is a datetime."""
    lines = ['timezone = "Europe/Berlin"']
    for name, settings in assignments.items():
        lines.append(f"[assignments.{name}]")
        for key, value in settings.items():
            lines.append(
                f"{key} = {value.isoformat() if isinstance(value, datetime) else msgspec.json.encode(value).decode()}"
            )
    return "\n".join(lines) + "\n"


def totals_in(out):
    rows = csv.DictReader(io.StringIO((out / "totals.csv").read_text("utf-8-sig")))
    return {(row.pop("student"), row.pop("assignment")): tuple(row.values()) for row in rows}


_BUILDS = {}  # The site's cached build of each solution, so that the next test needn't build it again.


class Term:
    """The site with real builds, kernels and SQLite. Nothing is graded until `grade` is called."""

    def __init__(self, folder, runner, settings, roster=ROSTER, **solutions):
        self.folder, self.out, self.stack = folder, folder / "grades", ExitStack()
        write_course(folder, settings, **solutions)
        (folder / "roster.csv").write_text(roster, "utf-8")
        self.book = self.stack.enter_context(Gradebook.open(self.out, create=True))
        for (name, source), files in _BUILDS.items():
            for file, content in files.items() if solutions.get(name) == source else ():
                write_atomically(self.out / file, content)
        take_course(self.book, Course.open(folder))
        self.book.remember("roster", people := read_roster(folder / "roster.csv"))
        self.accounts = Accounts(self.book, key := site_key(self.out))
        self.accounts.enrol(people)
        self.accounts.appoint("lead", "Lee")
        self.accounts.appoint("marker", "Max")
        self.watcher = CourseWatcher(self.book, folder, runner, 2)
        self.worker = Worker(self.book, self.watcher, local_pool(runner, 2), threading.Event())
        self.watcher.catch_up()
        for name, source in solutions.items():
            _BUILDS[name, source] = {
                path.relative_to(self.out): path.read_bytes() for path in self.out.glob(f".built/{name}.*")
            }
        sites_book = self.stack.enter_context(Gradebook.open(self.out))
        self.app = site_app(Site(sites_book, key, "http://localhost", [Links()], lambda: None))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.worker.close()
        self.stack.close()

    def reschedule(self, settings):
        (self.folder / "grader.toml").write_text(settings)
        self.watcher.catch_up()

    def waiting(self):
        return jobs.waiting_jobs(self.book, {name: each.cache_key for name, each in self.watcher.builds.items()}, ())

    def grade(self):
        self.watcher.catch_up()
        self.worker.work()
        while self.worker.is_busy:
            self.worker.wake.wait(1)
            self.worker.wake.clear()
            self.worker.work()

    def totals(self):
        publish(self.book)
        return totals_in(self.out)

    def user(self, name):
        return User(self, self.accounts.named(name))


class User:
    """A browser that has come by a person's link, and `submit` with that link."""

    def __init__(self, term, account):
        self.account, self.token, self.client = account, term.accounts.token_of(account), term.app.test_client()
        self.client.get(f"/join/{self.token}")

    def get(self, path="/"):
        return Page(self, self.client.get(path, follow_redirects=True))

    def post(self, path, **form):
        token = BeautifulSoup(self.client.get("/").text, "html.parser").select_one("[name=csrf_token]")
        form |= {"csrf_token": token["value"]} if token else {}
        return Page(self, self.client.post(path, data=form, follow_redirects=True))

    def submit(self, notebook, at=None, name="work.ipynb", files=None, can_confirm=False):
        """`at` is when the server has received it."""
        return self.client.post(
            "/api/hand-ins",
            data=msgspec.json.encode(Upload(name, notebook, files or {}, can_confirm)),
            headers={"Authorization": f"Bearer {self.token}"},
            environ_overrides={"HTTP_arrived": str(at.timestamp())} if at else {},
        )

    def receipt(self, number):
        return self.client.get(f"/api/hand-ins/{number}", headers={"Authorization": f"Bearer {self.token}"})

    def marks(self, number):
        return {mark["id"]: (mark["verdict"], mark["score"]) for mark in self.receipt(number).json["marks"]}

    def publish(self, assignment):
        assert "You published" in self.post(f"/lead/assignment/{assignment}/publish", do="publish").text


@contextmanager
def serving(folder, *options, **popen):
    """The real command. Its process has the site's `address`, and the `links` of staff and students by name."""
    with started("serve", *options, *([] if "--port" in options else ["--port", 0]), cwd=folder, **popen) as server:
        try:
            server.said = ""
            while "The site is at" not in server.said:
                server.said += (line := server.stdout.readline())
                assert line, server.said
            server.address = re.search(r"The site is at (\S+)\. ", server.said)[1]
            server.links = dict(re.findall(r"The link of the \w+ (.+): (\S+)", server.said))
            with open(folder / "grades" / "links.csv", encoding="utf-8-sig") as file:
                server.links |= {row["student"]: row["link"] for row in csv.DictReader(file)}
            yield server
        finally:
            with suppress(psutil.NoSuchProcess):
                server.terminate()
            server.said += server.communicate()[0]
    assert "Traceback" not in server.said, server.said


def fetched(link, path):
    """What a browser that has come by the link gets at this path of the site."""
    browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
    browser.open(link).close()
    with browser.open(link.partition("join/")[0] + path) as reply:
        return reply.read()


def wait_for_marks(out, count):
    def is_done():
        with Gradebook.open(out) as book:
            return sum(row.is_current for row in book.rows()) == count

    wait_until(is_done)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
