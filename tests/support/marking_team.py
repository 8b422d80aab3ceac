"""A small course, its class and its markers, in this process, with real kernels and a real gradebook."""

import csv
from contextlib import ExitStack, contextmanager

from bs4 import BeautifulSoup

from grader.cli.grade_and_report import grade_and_report
from grader.course.folder import Course
from grader.gradebook.store import Gradebook
from grader.lms.registry import SYSTEMS_THAT_TAKE_GRADES
from grader.web.reports.lms_upload import feedback_files, fill_in
from grader.web.reports.publish import publish
from grader.web.review.app import Review
from tests.support.imported_notebooks import as_bytes, cell, text
from tests.support.lms_downloads import Canvas, csv_of
from tests.support.notebooks import results_in, started, write_course

SOLUTION = """
# %% [markdown]
# Add the numbers up, and list them.
# %%
### BEGIN SOLUTION
total = {total}
rows = list(range(300))
### END SOLUTION
ask("total", points=2)
ask("rows")
# %% [markdown]
# Say what the total is for.
#
# ### BEGIN SOLUTION
# To have the sum.
# ### END SOLUTION
# %%
ask("{why}", kind="written", points={points}, rubric={rubric!r})
# %% [markdown]
# That is the end of the lesson.
"""


def work(why="Because.", total=6, rows="list(range(300))", below=(), name="why", exercise="hw", attachments=None):
    written = text(f"**Your answer** (`{name}`):\n\n{why}") | ({"attachments": attachments} if attachments else {})
    cells = [
        text("Add the numbers up, and list them."),
        cell(f"total = {total}\nrows = {rows}"),
        cell('check("total")\ncheck("rows")'),
        text("Say what the total is for."),
        written,
        cell(f'check("{name}")'),
        *below,
        text("That is the end of the lesson."),
    ]
    return as_bytes(cells, grader={"exercise": exercise})


class Day:
    def __init__(self, folder, runner):
        self.folder, self.runner, self.out = folder, runner, folder / "grades"
        self.stack, self.review = ExitStack(), None
        self.edit()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stack.close()

    def edit(self, exercise="hw", total=6, why="why", points=2, rubric=""):
        for old in self.folder.glob("solutions/*"):
            old.unlink()
        write_course(self.folder, **{exercise: SOLUTION.format(total=total, why=why, points=points, rubric=rubric)})
        self.exercise = exercise

    def put(self, files):
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def grade(self, *paths, files=None, **options):
        self.put(files or {})
        options = {name: self.folder / each if name != "only" else each for name, each in options.items()}
        paths = [self.folder / each for each in paths or ["subs"]]
        try:
            return grade_and_report(Course.open(self.folder), paths, self.out, self.runner, jobs=2, **options)
        finally:
            self.runner.cancelled.clear()  # An error ends a real command, and its runner with it.

    def results(self):
        with Gradebook.open(self.out) as book:
            publish(book)
        return {each["student"]: each for each in results_in(self.out)}

    def marker(self, name="ann"):
        if not self.review:
            book = self.stack.enter_context(Gradebook.open(self.out))
            self.review = Review(book, {each: f"link-{each}" for each in ("ann", "ben")})
        return Marker(self.review, name)

    def export(
        self, sheet=None, lms=Canvas, students=("ada", "bob", "cy"), column="Errors", as_numbers=True, exercises=()
    ):
        """By default to Canvas, where each student's folder is named by their login. Gives the grades by first cell."""
        if sheet is None:
            sheet = Canvas.sheet([(n, f"{each} X") for n, each in enumerate(students, 1001)])
            for row, each in zip(sheet[3:], students, strict=False):
                row[0], row[3], sheet[2][6] = each, each, "100"
        self.put({"sheet.csv": sheet if isinstance(sheet, bytes) else csv_of(sheet)})
        system = SYSTEMS_THAT_TAKE_GRADES[lms.name]
        with Gradebook.open(self.out) as book:
            chosen = column if lms is Canvas else None
            self.filled = fill_in(system, self.folder / "sheet.csv", book, exercises or [self.exercise], chosen, None)
            self.feedback = feedback_files(system, book, list(self.filled.final.values()))
        self.sent = list(csv.reader(self.filled.sheet.decode().splitlines()))
        if not as_numbers:
            return None
        at = self.sent[0].index(self.filled.column)
        return {row[0]: float(row[at].replace(",", ".")) for row in self.sent[1 + 2 * (lms is Canvas) :] if row[at]}


class Marker:
    """Fills in the pages' own forms, as a browser without scripts would."""

    def __init__(self, review, name):
        self.review, self.client, self.root = review, review.app.test_client(), f"/link-{name}/"

    def get(self, path=""):
        return Page(self, self.client.get(path if path.startswith("/") else self.root + path, follow_redirects=True))

    def row(self, student):
        self.get()
        students = self.review.service.results.students
        return next(
            each.row.id
            for student_entry in students
            for each in student_entry.results.values()
            if each.result.student == student and each.result.exercise
        )

    def open(self, student, question="why"):
        return self.get(f"answer/{self.row(student)}/{question}")

    def mark(self, student, score, comment="", question="why"):
        page = self.open(student, question).press("Save and go on", score=score, comment=comment, equals=[])
        assert page.status == 200, page.text
        return page

    def settle(self, label):
        page = self.get("doubts").press(label)
        assert page.status == 200, page.text
        return page


class Page:
    def __init__(self, marker, response):
        self.marker, self.status, self.path = marker, response.status_code, response.request.full_path
        self.soup = BeautifulSoup(response.text, "html.parser")
        self.text = " ".join(self.soup.body.get_text().split()) if self.soup.body else response.text

    def edit_items(self, **columns):
        """Types into the rubric's rows and presses Save. Each column is a dict from a row's number to its text."""
        for name, typed in columns.items():
            for number, each in typed.items():
                self.soup.select(f"[name={name}]")[number - 1]["value"] = each
        return self.press("Save")

    def press(self, label, items=None, nth=0, **typed):
        """`items` are the numbers of the rubric items to have ticked."""
        buttons = [each for each in self.soup.select("form button") if each.get_text().startswith(label)]
        assert buttons, self.text
        form, data = buttons[nth].find_parent("form"), {}
        for each in (*form.select("input, textarea"), buttons[nth]):
            is_ticked = each.has_attr("checked") or each.get("type") != "checkbox"
            if each.get("name") == "items" and items is not None:
                is_ticked = int(each["data-number"]) in items
            if each.get("name") and is_ticked:
                data.setdefault(each["name"], []).append(
                    each.text if each.name == "textarea" else each.get("value", "")
                )
        response = self.marker.client.post(form.get("action", self.path), data=data | typed, follow_redirects=True)
        return Page(self.marker, response)


@contextmanager
def reviewing(cwd, *options):
    """The real command. Gives its first address."""
    with started("review", "--no-browser", *options, cwd=cwd) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()
            assert "up to date" in server.communicate()[0]


def press(page, keys):
    with page.expect_navigation():
        page.keyboard.press(keys)
    page.wait_for_function("document.activeElement !== document.body || !document.querySelector('[autofocus]')")
