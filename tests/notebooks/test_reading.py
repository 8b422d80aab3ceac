"""Notebook files as they are really handed in."""

import json
import os

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.common.base import Cell
from grader.gradebook.intake.which_exercise import recognise
from grader.notebooks.reading import MAX_CELLS, Notebook, Unreadable, read_notebook
from tests.support.notebooks import ACCURACY, ERRORS, PRECISION, ROOT, NotebookCode, by_student, course_at, grader

WHOLE = NotebookCode(ACCURACY).solved().insert("# 企鹅 🐧").bytes()
EXERCISES = {name: each.questions for name, each in course_at().solutions.items()}


def changed(ids=True, **fields):
    notebook = json.loads(WHOLE) | fields
    for cell in notebook["cells"] if not ids else ():
        del cell["id"], cell["metadata"]
    return json.dumps(notebook).encode()


def version_3():
    notebook = nbformat.reads(WHOLE.decode(), 4)
    return nbformat.writes(notebook, version=3).encode()


SAME_MARKS = {
    "v3/hw.ipynb": version_3(),
    "v4.0/hw (1).ipynb": changed(ids=False, nbformat_minor=0, metadata={}),
    "v4.0 with ids/Copy of hw.ipynb": changed(nbformat_minor=0),
    "newer/hw-1.ipynb": changed(nbformat_minor=9),
    "bom/hw.ipynb.json": b"\xef\xbb\xbf" + WHOLE,
    "crlf/hw.ipynb.txt": WHOLE.replace(b"\n", b"\r\n").replace(b'\\n"', b'\\r\\n"'),
    "merged/hw.ipynb": WHOLE.replace(b' "nbformat"', b'<<<<<<< HEAD\n=======\n>>>>>>> main\n "nbformat"'),
    "conda/HW.IPYNB": changed(metadata={"kernelspec": {"name": "conda-env-course-py"}}),
    "企鹅/02_regression_errors.ipynb": WHOLE,
}
UNREADABLE = {
    "conflict": (
        WHOLE.replace(b'"source": [\n', b'"source": [\n<<<<<<< a\n"1",\n=======\n>>>>>>> b\n'),
        "git conflict",
    ),
    "empty": (b"", "empty"),
    "cut": (WHOLE[:5000], "cut off"),
    "page": (b"<!DOCTYPE html><html></html>", "web page"),
    "pdf": (b"%PDF-1.7\n\xe2\xe3", "PDF"),
    "script": (b"import numpy as np\naccuracy = 0.9\n", "script"),
    "json": (b"[1, 2]", "doesn't hold a notebook's cells"),
    "many": (json.dumps({"cells": [{}] * (MAX_CELLS + 1)}).encode(), "limit"),
}


@pytest.mark.slow
def test_a_class_of_odd_files_under_a_c_locale(tmp_path):
    other_course = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(f"open({str(tmp_path / 'ran')!r}, 'w')")])
    files = {
        **SAME_MARKS,
        **{f"{name}/hw.ipynb": content for name, (content, _) in UNREADABLE.items()},
        "elsewhere/hw.ipynb": nbformat.writes(other_course).encode(),
        **dict.fromkeys(("bom/.ipynb_checkpoints/hw.ipynb", "__MACOSX/bom/hw.ipynb", "bom/._hw.ipynb"), b"\0"),
    }
    for name, content in files.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(content)
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    grader("grade", "in", "--sandbox", "off", cwd=tmp_path, env=plain)
    results = by_student(tmp_path / "grades")
    for name in SAME_MARKS:
        result = results.pop(name.partition("/")[0])
        assert (result["exercise"], result["score"], result["file"]) == (ACCURACY, 10, name)
    for name, (_, words) in UNREADABLE.items():
        result = results.pop(name)
        assert (result["status"], result["score"]) == ("unreadable", None)
        assert words in result["notes"][0]
    assert {name: each["status"] for name, each in results.items()} == {"elsewhere": "unmatched"}
    assert not (tmp_path / "ran").exists()


any_json = st.recursive(
    st.none() | st.integers() | st.text(max_size=5) | st.sampled_from(["code", "markdown"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["cells", "worksheets", "source", "cell_type", "metadata", "grader"]), inner)
    ),
    max_leaves=10,
)


@pytest.mark.slow
@given(any_json.map(lambda each: json.dumps(each).encode()) | st.binary())
def test_any_file_is_read_or_refused_with_a_cause(content):
    try:
        assert all(isinstance(cell.source, str) for cell in read_notebook(content).cells)
    except Unreadable as refusal:
        assert str(refusal).startswith("The ")


@given(st.integers(1, len(WHOLE) - 2))
def test_a_file_cut_anywhere_is_called_cut_off(size):
    with pytest.raises(Unreadable, match="cut off"):
        read_notebook(WHOLE[:size])


def test_an_exercise_is_recognised_by_metadata_then_checks_then_name():
    def code(source, claims=""):
        return Notebook((Cell("code", source),), claims)

    assert recognise(code("", PRECISION), "hw.ipynb", EXERCISES) == PRECISION
    assert recognise(code("check('mse_A')"), "01_accuracy.ipynb", EXERCISES) == ERRORS
    assert recognise(Notebook(tuple(NotebookCode(ERRORS).cells()), ACCURACY), "hw.ipynb", EXERCISES) == ERRORS
    assert recognise(code("accuracy = 1"), "Copy of 01_Accuracy (2).ipynb", EXERCISES) == ACCURACY
    assert recognise(code("accuracy = 1"), "hw.ipynb", EXERCISES) is None
    assert recognise(code("n_correct = 1\naccuracy = 1"), "hw.ipynb", EXERCISES, only=ACCURACY) == ACCURACY
    assert recognise(code("check('accuracy')", "physics_1"), "hw.ipynb", EXERCISES) is None


@pytest.mark.slow
def test_the_sample_class(tmp_path):
    said = grader("grade", ROOT / "data" / "sample_class", cwd=tmp_path).said
    results = by_student(tmp_path / "grades")
    assert {name: each["score"] for name, each in results.items()} == {
        "all-right": 10,
        "crash": 8,
        "cut-off": None,
        "half-way": 3.5,
        "list-error": 12,
        "no-labels": 7,
        "one-slip": 16,
        "peeked": 6,
        "same-seed": 7,
        "shortcuts": 8,
        "swapped": 10,
        "unsaved": 0,
    }
    findings = {mark["mistake"] or mark["verdict"] for each in results.values() for mark in each["questions"]}
    assert {"carried", "hard-coded", "chosen-on-test", "scaler-saw-test-rows"} <= findings
    assert "\x1b" not in said
    assert all((tmp_path / "grades" / each["page"]).is_file() for each in results.values())


@pytest.mark.parametrize(
    ("code", "is_taken"),
    [
        ("print('accuracy of my own model')\naccuracy = model.score(X, y)", False),
        ("fit(n_correct=1,\n    accuracy=2) if error_rate == 3 else 0", False),
        ("n_correct, accuracy = 271, 0.989", True),
        ("check('accuracy')", True),
    ],
)
def test_one_shared_word_does_not_make_a_notebook_the_named_exercise(code, is_taken):
    exercises = {ACCURACY: course_at().solutions[ACCURACY].questions}
    found = recognise(Notebook((Cell("code", code),)), "project.ipynb", exercises, only=ACCURACY)
    assert found == (ACCURACY if is_taken else None)


def test_a_large_practice_key_does_not_count_against_a_notebook():
    key = {"cell_type": "code", "source": f'start("a", key="grader-key-2:{"A" * 1_400_000}")'}
    assert len(read_notebook(json.dumps({"cells": [key, key]}).encode()).cells) == 2
