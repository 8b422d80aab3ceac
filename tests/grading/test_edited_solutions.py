"""An edit of the solution after its stubs are out never zeroes a class."""

import json
import re

import pytest

from grader.course.build.answer_key import make_bundle
from grader.course.build.builder import build
from grader.course.folder import Course
from grader.grading.submission_grader import SubmissionGrader
from tests.support.notebooks import NotebookCode, built_course, marks_of, write_course

pytestmark = pytest.mark.slow

SOLUTION = """
# %%
from grader.author import test
exercise(data=["km.txt"])
# %%
marks = [3, 5, 10, 14]
km = int(data_file("km.txt").read_text())
# %% [markdown]
# Work out the mean of the marks.
#
# Call it `middle`.
# %%
### BEGIN SOLUTION
middle = sum(marks) / len(marks)
### END SOLUTION
ask("middle")
# %% [markdown]
# Set `metres`.
# %%
### BEGIN SOLUTION
metres = 1000 * km
### END SOLUTION
ask("metres")
# %%
def double(n):
    ### BEGIN SOLUTION
    return 2 * n
    ### END SOLUTION
@test("doubling")
def doubles():
    assert double(4) == 8
"""
NEW_QUESTION = "# %%\n### BEGIN SOLUTION\nleast = min(marks)\n### END SOLUTION\nask('least')\n# %%\ndef double"
EDITS = {
    "a given": ({"10, 14]": "10, 15]"}, "7", {"middle"}),
    "a question's name": ({"middle": "centre"}, "7", {"centre"}),
    "a tested function's name": ({"double(": "twice("}, "7", {"doubling"}),
    "a new question": ({"# %%\ndef double": NEW_QUESTION}, "7", {"least"}),
    "the question": ({"the mean of": "the median of", "sum(marks) / len(marks)": "(5 + 10) / 2"}, "7", {"middle"}),
    "a data file": ({}, "8", {"metres"}),
}
VARIANTS = """
# %%
exercise(variants=3)
# %%
marks = [3, 5, 10, 14]
# %%
@redraw
def other(rng):
    return {"marks": rng.integers(1, 500, 4).tolist()}
# %%
### BEGIN SOLUTION
total = sum(marks)
### END SOLUTION
ask("total")
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory, runner):
    (write_course(root := tmp_path_factory.mktemp("handed-out")) / "data" / "km.txt").write_text("7")
    built_course(root, runner, hw=SOLUTION)
    return root


def grader_of(folder, runner, text, km="7"):
    (write_course(folder, hw=text) / "data" / "km.txt").write_text(km)
    course = Course.open(folder)
    return SubmissionGrader(runner, make_bundle(course, course.solutions["hw"], runner))


def without_its_key(work):
    del work.nodes[work.find("grader-key")]
    return work


@pytest.mark.parametrize("edit", EDITS)
def test_right_work_on_the_earlier_stub_waits_for_a_person(root, tmp_path, runner, edit):
    changes, km, affected = EDITS[edit]
    submission_grader = grader_of(
        tmp_path,
        runner,
        re.sub("|".join(map(re.escape, changes)) or "$^", lambda found: changes[found[0]], SOLUTION),
        km,
    )
    works = [NotebookCode("hw", root).solved().answer(metres="metres = 7000")]
    if edit not in ("a data file", "a new question"):  # Only the key tells of these.
        works.append(without_its_key(NotebookCode("hw", root).solved()))
    for work in works:
        result = submission_grader.grade(work.cells()).result
        assert {each.id: each.score for each in result.questions if each.score != 1} == dict.fromkeys(affected)
        assert result.snags == ("an edit of the exercise after its stub was handed out",)


def test_an_edit_holds_no_answer_that_it_does_not_touch(root, tmp_path, runner):
    submission_grader = grader_of(tmp_path, runner, SOLUTION.replace("10, 14]", "10, 15]"))
    marks = marks_of(
        submission_grader.grade(NotebookCode("hw", root).answer(metres="metres = 100 * km").cells()).result
    )
    assert [each.verdict for each in marks.values()] == ["unanswered", "wrong", "unanswered"]


def test_a_mended_solution_marks_anew(root, tmp_path, runner):
    submission_grader = grader_of(tmp_path, runner, SOLUTION.replace("1000 * km", "100 * km"))
    assert (
        marks_of(submission_grader.grade(NotebookCode("hw", root).solved().cells()).result)["metres"].verdict == "wrong"
    )


def test_a_given_that_the_student_edited_is_their_own_slip(root, grade):
    assert marks_of(grade(NotebookCode("hw", root).solved().edit("10, 14]", "10, 15]")))["middle"].verdict == "wrong"


def test_a_damaged_key_costs_no_mark(root, grade):
    assert grade(NotebookCode("hw", root).solved().edit('", key="', '", key="grader-key-2:AAAA')).score == 3


def test_variants_that_change_stop_the_build_and_hold_typed_answers(tmp_path, runner):
    built_course(tmp_path, runner, hw=VARIANTS)
    work = NotebookCode("hw", tmp_path).by("s1")
    before = grader_of(tmp_path, runner, VARIANTS)
    result = before.grade(work.cells()).result
    right = before.of_variant(result.variant).bundle.key.questions[0].right
    work.answer(total=f"total = {json.dumps(right)}")
    assert before.grade(work.cells()).result.score == 1

    after = grader_of(tmp_path, runner, VARIANTS.replace("1, 500", "1, 900"))
    assert [each.score for each in after.grade(work.cells()).result.questions] == [None]
    (built,) = build(Course.open(tmp_path), ["hw"], runner, 1)
    assert "has other variants" in built.problems[0]


def test_a_mistake_that_is_right_in_one_variant_stops_the_build(tmp_path, runner):
    text = VARIANTS.replace("rng.integers(1, 500, 4).tolist()", "[*rng.integers(1, 500, 3).tolist(), 0]")
    text = text.replace('ask("total")', 'ask("total", mistakes=[Mistake("short", sum(marks[:3]), "Add them all.")])')
    (built,) = build(Course.open(write_course(tmp_path, hw=text)), ["hw"], runner, 1)
    assert "indistinguishable from the right answer" in built.problems[0]


def test_a_practice_stub_shows_whether_new_words_ask_for_a_new_answer(tmp_path, runner):
    practice = SOLUTION.replace('["km.txt"]', '["km.txt"], mode="practice"')
    (write_course(tmp_path) / "data" / "km.txt").write_text("7")
    built_course(tmp_path, runner, hw=practice)
    cells = NotebookCode("hw", tmp_path).solved().answer(middle="middle = 9").cells()
    reworded = practice.replace("the mean of", "the average of")
    for text, verdict in ((reworded, "wrong"), (reworded.replace("/ len(marks)", "/ 3"), "to_review")):
        assert marks_of(grader_of(tmp_path, runner, text).grade(cells).result)["middle"].verdict == verdict
