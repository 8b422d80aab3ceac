"""A student alone with a release: `check` in the notebook, `grader check`, pytest, and the platforms' autograders."""

import json
import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from msgspec.structs import replace

from grader.common.results import Mark
from grader.marking.keys import Key
from grader.student import cards, practice_key
from tests.support.answers import asked
from tests.support.notebooks import (
    ACCURACY,
    ERRORS,
    PRECISION,
    ROOT,
    NotebookCode,
    everything_in,
    grader,
    shown_in_jupyter,
    write_course,
)
from tests.support.platforms import classroom50_result, gradescope_layout, gradescope_results

SENTINELS = """
# %%
exercise(data=["shown.csv"], private=["labels.csv"], mode="{mode}")
# %%
marks = [4, 8, 15]
# %%
@redraw
def other(rng):
    return dict(marks=[770001, 770002])
# %% [markdown]
# Set `total` to a number.
# %%
### BEGIN SOLUTION
SENTINEL_helper = 424242
total = sum(marks) + SENTINEL_helper  # SENTINEL comment
### END SOLUTION
ask("total", kind="formula", mistakes=[Mistake("slip", 515151, "Told only in practice.")])
# %%
def shout(text):
    ### BEGIN SOLUTION
    return text.upper()
    ### END SOLUTION
ask("shout", cases=[("public-input",), ("SENTINEL-hidden",)])
# %% [markdown]
# Why?
#
# ### BEGIN SOLUTION
# SENTINEL model answer
# ### END SOLUTION
# %%
ask("why", kind="written", rubric="SENTINEL rubric")
"""


def said(shown, source):
    return "\n".join(each["text/plain"] for each in shown[source])


def pytest_in(folder, *arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8").stdout


@pytest.mark.slow
def test_from_init_to_every_way_of_checking(tmp_path):
    grader("init", "course", cwd=tmp_path)
    course, release = tmp_path / "course", tmp_path / "release"
    assert (course / "data" / "sample_class" / "crash").is_dir()
    grader("release", release, "--exercise", PRECISION, cwd=course)
    grader("export", "gradescope", "--exercise", PRECISION, "--to", tmp_path, cwd=course)
    shutil.rmtree(course)
    grader("export", "classroom50", release, "--to", tmp_path, cwd=tmp_path)
    assert [each.name for each in (release / "data").iterdir()] == ["pima.csv"]
    assert re.search(r"^scikit-learn==\d", (release / "requirements.txt").read_text(), re.MULTILINE)
    stub = release / "exercises" / f"{PRECISION}.ipynb"
    work = NotebookCode(PRECISION, stub=stub).solved().edit("precision = tp / (tp + fp)", "precision = tp / (tp + fn)")
    work.save(stub)
    why = "which gives recall"

    shown = shown_in_jupyter(work.insert('hint("f1")'), stub.parent)
    assert why in said(shown, 'check("precision")\ncheck("recall")')
    assert "rests on `precision`" in said(shown, 'check("f1")')
    assert "more inputs" in said(shown, 'check("precision_of")\ncheck("recall_of")\ncheck("f1_of")')
    assert "brackets" in said(shown, 'hint("f1")')
    assert said(shown, "check()  # How far have you come?").startswith("11 of 13 right so far")

    checked = grader("check", stub, cwd=release, status=1).said
    assert all(words in checked for words in (why, "11 of 13 checks pass", "hidden inputs"))

    assert "no tests ran" in pytest_in(release, "exercises")
    tested = pytest_in(release, "--grade", "exercises/")
    assert all(words in tested for words in (why, "2 failed, 11 passed", f"{PRECISION}.ipynb::precision"))

    result = classroom50_result(release, "-m", "grader.cli.platforms.classroom50", tmp_path / "classroom50")
    assert (result["score"], result["max-score"]) == (1300, 1700)

    if os.name == "posix":
        root = gradescope_layout(tmp_path / "gradescope.zip", tmp_path / "autograder")
        (root / "venv").symlink_to(sys.prefix)  # In place of setup.sh, which test_installed.py runs.
        tests = gradescope_results(root, work)["tests"]
        assert sum(each["score"] for each in tests) == 15  # With follow-through.
        assert {each["visibility"] for each in tests} == {"visible"}
        assert why in next(each["output"] for each in tests if each["status"] == "failed")

    NotebookCode(PRECISION, stub=stub).solved().save(stub)
    assert "13 of 13" in grader("check", "exercises", cwd=release).said


@pytest.mark.slow
def test_a_stub_works_alone_in_an_empty_folder_and_check_never_raises(tmp_path):
    work = NotebookCode(ACCURACY).answer(accuracy="accuracy = '<b>98.9%</b>'")
    work.answer(accuracy_from_table="def accuracy_from_table(table):\n    raise SystemExit")
    for code in ("import os; os.chdir('/')", "check('acuracy')", "check(0.9)", "hint()"):
        work.insert(code)
    shown = shown_in_jupyter(work, tmp_path)
    assert "not answered" in said(shown, 'check("n_correct")')
    assert "&lt;b&gt;98.9%" in shown['check("accuracy")'][0]["text/html"]
    assert "SystemExit" in said(shown, 'check("accuracy_from_table")')
    assert "Did you mean `accuracy`?" in said(shown, "check('acuracy')")
    assert "in quotes" in said(shown, "check(0.9)") == said(shown, "hint()")


def test_outside_jupyter_the_verdict_is_plain_text(tmp_path):
    work = NotebookCode(ACCURACY)
    script = work.nodes[work.find("grader-key")]["source"] + "\nn_correct = 271\ncheck('n_correct')"
    ran = subprocess.run([sys.executable, "-Xutf8", "-c", script], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert ran.stdout.splitlines() == ["Ready: 1. Accuracy: how often is a rule right?", "✓ `n_correct`: correct"]
    bare = subprocess.run([sys.executable, "-S", "-c", script], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert "needs the package grader-kit" in bare.stderr
    assert "Don't install `grader` from PyPI" in bare.stderr


@pytest.mark.slow
def test_grader_check_finds_cells_that_were_run_out_of_order(tmp_path):
    work = NotebookCode(ERRORS).solved().answer(mae_A="mae_A, mae_B = early, 3").insert("early = 2")
    assert "NameError" in grader("check", work.save(tmp_path / "hw.ipynb"), cwd=tmp_path, status=1).said


@pytest.mark.parametrize("mode", ["practice", "exam"])
@pytest.mark.slow
def test_a_release_holds_no_secret(tmp_path, mode):
    course = write_course(tmp_path / "course", quiz=SENTINELS.format(mode=mode))
    for name, text in (("shown.csv", "a"), ("labels.csv", "SENTINEL"), ("unused.csv", "SENTINEL")):
        (course / "data" / name).write_text(text)
    grader("release", tmp_path / "release", cwd=course)
    held = b"\n".join(everything_in(tmp_path / "release"))
    assert not re.findall(rb"SENTINEL|770001|1964245|text\.upper", held)
    for_practice = (b"424269", b"515151", b"Told only in practice", b"PUBLIC-INPUT")
    assert [each in held for each in for_practice] == [mode == "practice"] * 4

    grader("release", tmp_path / "release", "--with-solutions", cwd=course)
    solution_code = nbformat.read(tmp_path / "release" / "worked" / "quiz.ipynb", 4)
    nbformat.validate(solution_code)
    assert "SENTINEL model answer" in str(solution_code)
    assert "SENTINEL rubric" not in str(solution_code)
    assert "is in use" in grader("release", course, cwd=course, status=2).said


@pytest.mark.slow
def test_an_exam_tells_nothing_but_presence_and_form(tmp_path):
    course = write_course(tmp_path / "course", quiz=SENTINELS.format(mode="exam"))
    for name in ("shown.csv", "labels.csv"):
        (course / "data" / name).write_text("a")
    grader("build", cwd=course)

    def checked(answer, status):
        work = NotebookCode("quiz", course).solved().answer(total=f"total = {answer}")
        return grader("check", work.save(course / "hw.ipynb"), cwd=course, status=status).said

    assert checked(424269, 0) == checked(515151, 0) == checked(1, 0)
    assert "where a number is needed" in checked("'many'", 1)
    if os.name == "posix":
        grader("export", "gradescope", "--to", tmp_path, cwd=course)
        root = gradescope_layout(tmp_path / "gradescope.zip", tmp_path / "autograder")
        (root / "venv").symlink_to(sys.prefix)
        results = gradescope_results(root, NotebookCode("quiz", course).solved())
        assert {each["visibility"] for each in results.pop("tests")} == {"after_published"}
        assert (results["stdout_visibility"], "score" in results) == ("hidden", False)


@pytest.mark.slow
def test_worked_notebooks_are_executed(tmp_path):
    grader("release", tmp_path, "--exercise", ACCURACY, "--with-solutions", cwd=ROOT)
    cells = json.loads((tmp_path / "worked" / f"{ACCURACY}.ipynb").read_bytes())["cells"]
    assert {"image/png", "text/html"} <= {
        kind for cell in cells for each in cell.get("outputs", ()) for kind in each["data"]
    }


def test_a_handed_out_stub_of_format_1_still_checks(tmp_path):
    work = NotebookCode("sums", stub=ROOT / "tests" / "fixtures" / "formats" / "stub-1.ipynb").answer(total="total = 9")
    assert "That is their mean." in grader("check", work.save(tmp_path / "hw.ipynb"), status=1).said


def test_progress_counts_only_what_the_key_can_check():
    questions = (asked(1), replace(asked([1], measure=len), id="y"))
    key = practice_key.practice_key(Key("quiz", "Quiz", questions))
    marks = [Mark("x", "wrong", 0, 1), Mark("y", "to_review", None, 1)]
    assert cards.overview(key, marks, (), {}).text.startswith("0 of 1 right so far")
