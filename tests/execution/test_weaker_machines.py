"""Machines and containers that offer less than ours, and what is then said and done."""

import json
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from grader.cli.platforms import classroom50
from grader.cli.platforms.classroom50 import release_body
from grader.cli.platforms.deadline import graded_by
from grader.cli.platforms.gradescope_results import results_json
from grader.common.results import Mark, Result
from grader.execution.sandbox.advice import advice_on, cure_for
from tests.support.notebooks import NotebookCode, built_course, grader
from tests.support.platforms import CLASSROOM50, lacking

QUIZ = """
# %%
### BEGIN SOLUTION
reached = ["nothing"]
### END SOLUTION
ask("reached")
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's layers")


def on_gradescope(root, runner, code, settings=""):
    built_course(course := root / "source" / "course", runner, settings, quiz=QUIZ)
    NotebookCode("quiz", course).solved().insert(code, after="reached =").save(root / "submission" / "hw.ipynb")
    (root / "results").mkdir()
    subprocess.run([sys.executable, "-m", "grader.cli.platforms.gradescope", root], check=True)
    return {each["name"]: each for each in json.loads((root / "results" / "results.json").read_bytes())["tests"]}


@pytest.mark.slow
@linux_only
def test_on_gradescope_a_hog_is_stopped_inside_the_containers_memory(tmp_path, runner):
    tests = on_gradescope(tmp_path, runner, "block = bytearray(b'x') * 700_000_000\nreached = 'memory'")
    assert tests["quiz: reached"]["score"] == 1
    assert "memory limit of 468 MB" in tests["quiz: notes"]["output"]


def mark(name, verdict, score, **more):
    return Mark(name, verdict, score, 2, feedback=f"About {name}.", **more)


MARKS = (
    mark("right", "correct", 2),
    mark("carried", "carried", 2),
    mark("wrong", "wrong", 0),
    mark("figure", "to_review", None, answer="a violin plot"),
    mark("why", "to_review", None, kind="written"),
    mark("bonus", "correct", 2, extra_credit=True),
    mark("skipped_bonus", "unanswered", 0, extra_credit=True),
)


def test_gradescope_gets_no_score_for_an_undecided_question_and_no_maximum_for_extra_credit():
    results = results_json([Result(exercise="hw", questions=MARKS)], ["hw"], {}, [])
    assert {each["name"]: tuple(map(each.get, ("score", "max_score", "status"))) for each in results["tests"]} == {
        "hw: right": (2, 2, "passed"),
        "hw: carried": (2, 2, "passed"),
        "hw: wrong": (0, 2, "failed"),
        "hw: figure (2 points, for a person to mark)": (None, None, None),
        "hw: why": (0, 0, None),
        "hw: bonus (extra credit)": (2, 0, "passed"),
        "hw: skipped_bonus (extra credit)": (0, 0, "failed"),
    }
    assert results["score"] == 6 and "not final" in results["output"]
    assert "a violin plot" in results["tests"][3]["output"]


def test_on_gradescope_an_exam_shows_the_same_whatever_its_marks():
    def shown(marks):
        results = results_json([Result(exercise="hw", questions=marks, notes=("A note.",))], [], {}, ["Received."])
        assert {each["visibility"] for each in results["tests"]} == {"after_published"}
        return results["output"], results["stdout_visibility"]

    assert shown(MARKS) == shown(MARKS[:1]) == ("Received.", "hidden")


def test_classroom50_counts_neither_an_undecided_question_nor_extra_credit_against_a_student():
    key = SimpleNamespace(exercise="hw", questions=[SimpleNamespace(id=each.id, can_be_checked=True) for each in MARKS])
    tests = classroom50._tests([(key, each) for each in MARKS if not each.by_person])
    assert [(each["score"], each["max-score"], each["passed"]) for each in tests] == [
        *((200, 200, True), (200, 200, True), (0, 200, False)),
        *((0, 0, True), (200, 200, True), (0, 0, False)),
    ]
    assert "2 points, for a person to mark" in tests[3]["test-name"]


def test_a_deadline_keeps_what_is_ready_and_a_fault_is_no_result():
    release = threading.Event()
    jobs = {"quick": Result, "endless": release.wait, "after": Result}
    assert graded_by(time.monotonic() + 1, jobs) == {"quick": Result()}
    release.set()
    with pytest.raises(ZeroDivisionError):
        graded_by(time.monotonic() + 60, {"faulty": lambda: 1 / 0})


@linux_only
@pytest.mark.slow
def test_on_gradescope_a_notebook_that_outlasts_the_timeout_is_left_for_a_person(tmp_path, runner):
    settings = "gradescope_minutes = 0.1\n[limits]\ncell_seconds = 900\nnotebook_seconds = 900"
    tests = on_gradescope(tmp_path, runner, "import time; time.sleep(800)", settings)
    (test,) = tests.values()
    assert test["name"] == "quiz: reached (1 point, for a person to mark)"
    assert "score" not in test and "status" not in test and "time ran out" in test["output"]


@linux_only
@pytest.mark.slow
def test_classroom50_leaves_a_notebook_that_outlasts_its_job_for_a_person(tmp_path, runner, monkeypatch):
    built_course(release := tmp_path / "release", runner, quiz=f'# %%\nexercise(mode="practice")\n{QUIZ}')
    NotebookCode("quiz", release).solved().insert("import time; time.sleep(25)").save(
        tmp_path / "checkout" / "hw.ipynb"
    )
    monkeypatch.setattr(classroom50, "_SECONDS", 1)
    (test,) = classroom50.check_repository(release, tmp_path / "checkout", CLASSROOM50)["tests"]
    assert (test["score"], test["max-score"]) == (0, 0) and "time ran out" in test["message"]


@linux_only
@pytest.mark.slow
def test_doctor_says_why_a_layer_is_missing_and_what_to_do():
    said = " ".join(grader("doctor", under=lacking("no-namespaces,no-landlock,not-root"), status=1).said.split())
    assert "Not in use: namespaces (unshare: Operation not permitted)" in said
    assert "Not in use: landlock" in said and "`grader grade` refuses" in said


@pytest.mark.parametrize(
    ("layer", "error", "release", "apparmor", "words"),
    [
        ("namespaces", "Permission denied", "6.8.0-45-generic", True, "apparmor_restrict_unprivileged_userns=0"),
        ("namespaces", "syscall: Function not implemented", "5.4.0-200-generic", False, "Linux 5.12"),
        ("namespaces", "unshare: Operation not permitted", "6.12.1", False, "seccomp profile"),
        ("namespaces", "mount: Operation not permitted", "6.12.1", False, "systempaths"),
        ("landlock", "Function not implemented", "4.4.0", False, "gVisor"),
        ("landlock", "Function not implemented", "5.10.0", True, "5.13"),
        ("landlock", "Operation not supported", "6.1.0", False, "lsm="),
        ("seccomp", "Unable to find libseccomp", "6.1.0", False, "libseccomp2"),
    ],
)
def test_each_cause_has_its_cure(layer, error, release, apparmor, words):
    assert words in cure_for(layer, error, release, apparmor)


def test_outside_linux_the_missing_backstop_is_named():
    assert "no resource limit" in next(advice_on(None))


def test_classroom50s_feedback_stays_text_and_fits_a_release():
    test = {
        "test-name": "q",
        "passed": False,
        "score": 0,
        "max-score": 100,
        "message": "\n\n# <script> @all" + "'" * 9999,
    }
    body = release_body({"score": 0, "max-score": 9, "tests": [test] * 100})
    assert len(body) < 125_000 and "<script>" not in body and body.count("\n\n") == 1
