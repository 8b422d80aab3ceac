"""What released versions stored still opens, and means what it meant. See tests/fixtures/formats/README.md."""

import base64
import json
import re
import shutil
import sqlite3
import tomllib
import zlib
from contextlib import closing

import msgspec
import pytest

from grader.cli.self_check import check_notebook, open_notebook
from grader.course.folder import Course
from grader.gradebook.store import Gradebook
from grader.marking.slip_messages import in_general
from grader.notebooks.layout import ENCODED_KEY
from grader.student import practice_key
from grader.web.reports.publish import publish
from tests.support.notebooks import ROOT, grader, results_in

RELEASED = ROOT / "tests" / "fixtures" / "formats" / "course-1"
CHECKED = json.loads((RELEASED / "checked.json").read_bytes())
SECOND = ROOT / "tests" / "fixtures" / "formats" / "course-2"
SECOND_CHECKED = json.loads((SECOND / "checked.json").read_bytes())


def copy_of(released, folder):
    root = shutil.copytree(released, folder / "course")
    (root / "grades").mkdir()
    with closing(sqlite3.connect(root / "grades" / "gradebook.sqlite")) as database:
        database.executescript((root / "gradebook.sql").read_text("utf-8"))
    return root


@pytest.fixture
def course(tmp_path):
    return copy_of(RELEASED, tmp_path)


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


@pytest.mark.slow
def test_grading_again_moves_no_score(course):
    def marks(results):
        fields = ("id", "kind", "verdict", "score", "mistake", "comment", "manual", "stale")
        for mark in (mark for each in results for mark in each["questions"] if in_general(mark["mistake"] or "")):
            mark["mistake"] = None  # Version 1 could name no such slip.
        return [[[mark[name] for name in fields] for mark in each["questions"]] for each in results]

    assert "Unchanged" not in grader("grade", "in", cwd=course).said
    expected = results_in(RELEASED)
    # One automatic mark rises, since its prompt doesn't ask for axis labels. The person's mark on it stays, as a doubt.
    (unlabelled,) = (mark for each in expected for mark in each["questions"] if mark["mistake"] == "unlabelled-axes")
    unlabelled.update(mistake=None, stale=True)
    assert marks(results_in(course / "grades")) == marks(expected)


@pytest.mark.slow
def test_a_solution_builds_and_is_released_over_its_earlier_release(course, tmp_path):
    (tmp_path / "release" / "data").mkdir(parents=True)
    (tmp_path / "release" / "data" / "sales.csv").write_text("earlier")
    shutil.copy(RELEASED / "release-manifest.json", tmp_path / "release" / ".grader-release.json")
    assert "Warning" not in grader("release", tmp_path / "release", cwd=course).said
    assert (tmp_path / "release" / "data" / "sales.csv").read_bytes() == (course / "data" / "sales.csv").read_bytes()


def lost_from(stored, opened, path=""):
    """Where the stored data has something that the opened data lacks, or has otherwise. New fields don't count."""
    if isinstance(stored, dict) and isinstance(opened, dict):
        return [at for name, each in stored.items() for at in lost_from(each, opened.get(name, ...), f"{path}/{name}")]
    if isinstance(stored, list) and isinstance(opened, list) and len(stored) == len(opened):
        return [at for n, each in enumerate(stored) for at in lost_from(each, opened[n], f"{path}/{n}")]
    return [] if repr(stored) == repr(opened) else [path]


@pytest.mark.parametrize("name", ["every_argument", "exam", "own_data", "squares"])
def test_a_key_of_format_2_opens_whole(name):
    found = ENCODED_KEY.search((SECOND / "exercises" / f"{name}.ipynb").read_text("utf-8"))
    stored = msgspec.msgpack.decode(zlib.decompress(base64.urlsafe_b64decode(found[2])))
    opened = msgspec.msgpack.decode(msgspec.msgpack.encode(practice_key.decode(found[0])))
    assert (found[1], lost_from(stored, opened)) == ("2", [])


@pytest.mark.parametrize("name", sorted(SECOND_CHECKED, key=lambda each: each != "slips/every_argument"))
@pytest.mark.sampled
def test_a_handed_out_stub_of_format_2_checks_as_it_did(runner, name):
    path = SECOND / "in" / f"{name}.ipynb"
    marks = check_notebook(path, *open_notebook(path), runner).questions
    assert {each.id: each.mistake or each.verdict for each in marks} == SECOND_CHECKED[name]


def test_the_settings_of_an_import_open_whole():
    stored = tomllib.loads((SECOND / "solutions" / "squares.toml").read_text("utf-8"))
    opened = json.loads(msgspec.json.encode(Course.open(SECOND).read("squares").imported))
    assert stored["config"] and not lost_from(stored, opened)


def test_a_gradebook_of_version_2_gives_the_results_that_it_gave(tmp_path):
    root = copy_of(SECOND, tmp_path)
    with Gradebook.open(root / "grades") as book:
        publish(book)
    assert not lost_from(results_in(SECOND), results_in(root / "grades"))
    assert (root / "grades" / "grades.csv").read_bytes() == (SECOND / "grades.csv").read_bytes()


@pytest.mark.slow
def test_grading_version_2_again_keeps_every_mark_comment_and_rubric_item(tmp_path):
    def marks(results):
        fields = ("id", "verdict", "score", "comment", "manual", "stale", "rubric")
        return [[[mark.get(name) for name in fields] for mark in each["questions"]] for each in results]

    root = copy_of(SECOND, tmp_path)
    assert "Unchanged" not in grader("grade", "in", cwd=root).said
    expected = results_in(SECOND)
    # One mark rises, since its prompt doesn't ask for axis labels.
    (unlabelled,) = (mark for each in expected for mark in each["questions"] if mark["mistake"] == "unlabelled-axes")
    unlabelled.update(verdict="correct", score=1)
    assert marks(results_in(root / "grades")) == marks(expected)
