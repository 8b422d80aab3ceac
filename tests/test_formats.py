"""What released versions stored still opens, and means what it meant. See tests/formats/README.md."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from notebooks import ROOT, grader, results_in

from grader.gradebook.store import Gradebook
from grader.marking.slips import in_general
from grader.pipeline.selfcheck import check_notebook, open_notebook
from grader.reports.publish import publish

RELEASED = ROOT / "tests" / "formats" / "course-1"
CHECKED = json.loads((RELEASED / "checked.json").read_bytes())


@pytest.fixture
def course(tmp_path):
    root = shutil.copytree(RELEASED, tmp_path / "course")
    (root / "grades").mkdir()
    with closing(sqlite3.connect(root / "grades" / "gradebook.sqlite")) as database:
        database.executescript((root / "gradebook.sql").read_text("utf-8"))
    return root


@pytest.mark.parametrize("name", CHECKED)
def test_a_handed_out_stub_checks_as_it_did(runner, name):
    path = RELEASED / "in" / f"{name}.ipynb"
    marks = check_notebook(path, *open_notebook(path), runner).questions
    assert {each.id: each.mistake or each.verdict for each in marks} == CHECKED[name]
    assert not [each.feedback for each in marks if "yours differs from that" in each.feedback]


def test_a_gradebook_gives_the_files_that_it_gave(course):
    with Gradebook.open(course / "grades") as book:
        publish(book)
    for name in ("results.json", "grades.csv"):
        written = re.sub(rb',\s+"where": null', b"", (course / "grades" / name).read_bytes())
        assert written == (RELEASED / name).read_bytes()
    assert "One is left out." in (course / "grades" / "report.html").read_text("utf-8")


def test_grading_again_moves_no_mark_and_flags_none(course):
    def marks(results):
        fields = ("id", "kind", "verdict", "score", "mistake", "comment", "manual", "stale")
        for mark in (mark for each in results for mark in each["questions"] if in_general(mark["mistake"] or "")):
            mark["mistake"] = None  # Version 1 could name no such slip.
        return [[[mark[name] for name in fields] for mark in each["questions"]] for each in results]

    assert "Unchanged" not in grader("grade", "in", cwd=course).said
    assert marks(results_in(course / "grades")) == marks(results_in(RELEASED))


@pytest.mark.slow
def test_a_solution_builds_and_is_released_over_its_earlier_release(course, tmp_path):
    (tmp_path / "release" / "data").mkdir(parents=True)
    (tmp_path / "release" / "data" / "sales.csv").write_text("earlier")
    shutil.copy(RELEASED / "release-manifest.json", tmp_path / "release" / ".grader-release.json")
    assert "Warning" not in grader("release", tmp_path / "release", cwd=course).said
    assert (tmp_path / "release" / "data" / "sales.csv").read_bytes() == (course / "data" / "sales.csv").read_bytes()
