"""Machines and containers that offer less than ours, and what is then said and done."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from notebooks import ROOT, Work, built_course, grader

from grader.execution.advice import advice_on, cure_for
from grader.platforms.classroom50 import release_body

QUIZ = """
# %%
### BEGIN SOLUTION
reached = ["nothing"]
### END SOLUTION
ask("reached")
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's layers")


def lacking(what):
    return [sys.executable, ROOT / "tests" / "weaker.py", what]


def on_gradescope(root, runner, code, under=()):
    built_course(course := root / "source" / "course", runner, quiz=QUIZ)
    Work("quiz", course).solved().insert(code, after="reached =").save(root / "submission" / "hw.ipynb")
    (root / "results").mkdir()
    subprocess.run([*under, sys.executable, "-m", "grader.platforms.gradescope", root], check=True)
    return {each["name"]: each for each in json.loads((root / "results" / "results.json").read_bytes())["tests"]}


@linux_only
def test_on_gradescope_a_hog_is_stopped_inside_the_containers_memory(tmp_path, runner):
    tests = on_gradescope(tmp_path, runner, "block = bytearray(b'x') * 700_000_000\nreached = 'memory'")
    assert tests["quiz: reached"]["score"] == 1
    assert "memory limit of 468 MB" in tests["quiz: notes"]["output"]


@linux_only
def test_on_gradescope_without_either_main_layer_it_is_another_user_or_the_instructor_is_told(tmp_path, runner):
    for folder in (tmp_path, *tmp_path.parents[:2]):
        folder.chmod(0o755)  # As /autograder is.
    solution = tmp_path / "source" / "course" / "solutions" / "quiz.py"
    code = f"import os\nif os.access({str(solution)!r}, os.R_OK): reached = 'the solution'"
    tests = on_gradescope(tmp_path, runner, code, lacking("no-namespaces,no-landlock"))
    can_change_user = (
        os.geteuid() == 0
        and shutil.which("setpriv")
        and not subprocess.call(
            ["setpriv", "--reuid=20000", "--clear-groups", "--regid=20000", "cat", os.__file__, __file__],
            stdout=subprocess.DEVNULL,
        )
    )
    if can_change_user:
        assert tests["quiz: reached"]["score"] == 1 and "For the instructor" not in tests
    else:
        assert "solutions included" in tests["For the instructor"]["output"]
        assert tests["For the instructor"]["visibility"] == "hidden"


@linux_only
@pytest.mark.slow
def test_doctor_says_why_a_layer_is_missing_and_what_to_do():
    said = " ".join(grader("doctor", under=lacking("no-namespaces,no-landlock"), status=1).said.split())
    assert "Not in use: namespaces (unshare: Operation not permitted)" in said
    assert "Not in use: landlock" in said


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
