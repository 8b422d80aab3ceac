"""Early feedback agrees with the real marks wherever it gives a score, and no notebook can coax more out of it."""

import random

import pytest

from grader.grading.early_feedback import early_bundle, early_result
from grader.grading.submission_grader import SubmissionGrader
from grader.notebooks.reading import read_notebook
from tests.support.notebooks import NotebookCode, bundle_of, course_at, quick_course, write_course
from tests.support.term import HIDDEN_CASE, SECRETS, doubling

pytestmark = pytest.mark.slow
SLIPS = [("mean(", "sum("), (".max()", ".min()"), (" + ", " - "), (" / ", " * "), ("_test", "_train"), ("==", "!=")]


def early(runner, bundle, cells):
    graded = SubmissionGrader(runner, early_bundle(bundle)).grade(cells)
    return early_result(graded.result, bundle.key), graded


@pytest.mark.parametrize("exercise", course_at().paths)
def test_early_marks_are_the_real_ones_or_have_no_score(exercise, runner, grader_for):
    real, rng = grader_for(exercise), random.Random(exercise)
    solved, slipped = NotebookCode(exercise).solved(), NotebookCode(exercise).solved()
    own = [
        node for node in slipped.nodes if node["cell_type"] == "code" and node["source"] != slipped.blank[node["id"]]
    ]
    node, old, new = rng.choice(
        [(node, *slip) for node in own for slip in SLIPS if slip[0] in node["source"] and "def " not in node["source"]]
    )
    node["source"] = node["source"].replace(old, new, 1)
    for work in (solved, slipped, NotebookCode(exercise)):
        shown, whole = early(runner, real.bundle, work.cells())[0], real.grade(work.cells()).result
        assert [mark.id for mark in shown.questions] == [mark.id for mark in whole.questions]
        for first, last in zip(shown.questions, whole.questions, strict=True):
            if first.verdict != "to_review":
                assert (first.verdict in ("correct", "carried")) == (last.verdict in ("correct", "carried")), first
            assert first.score is None or first.score == last.score, (first, last)
        assert any(mark.score is not None for mark in shown.questions)


def test_follow_through_cant_be_made_to_tell_whether_a_choice_is_right(tmp_path, runner):
    solution = SECRETS + '# %%\n### BEGIN SOLUTION\nanswer = 6 * 7\n### END SOLUTION\nask("answer")\n'
    bundle = bundle_of("doubling", write_course(tmp_path, doubling=solution), runner)
    told, real = set(), set()
    for chosen, other in (("curve", "line"), ("line", "curve")):
        probe = f"answer = 42 * (shape == {other!r} or letters == {len(other)})"
        cells = read_notebook(doubling(shape=chosen, after=probe)).cells
        told.add(tuple((mark.verdict, mark.score) for mark in early(runner, bundle, cells)[0].questions))
        real.add(SubmissionGrader(runner, bundle).grade(cells).result.questions[-1].verdict)
    assert len(told) == 1 and len(real) == 2


def test_a_students_own_variant_is_used_without_its_hidden_cases(tmp_path, runner):
    solution = f"""
        # %%
        exercise(variants=3)
        size = 5
        @redraw
        def other(rng):
            return {{"size": int(rng.integers(10, 1000))}}
        # %%
        ### BEGIN SOLUTION
        area = size**2
        ### END SOLUTION
        ask("area")
        # %%
        def grown(x):
            ### BEGIN SOLUTION
            return x + size
            ### END SOLUTION
        ask("grown", cases=[(size,), ({HIDDEN_CASE},)])
    """
    root = quick_course(
        tmp_path, runner, hw=solution.replace("size = 5\n        @", "# %%\n        size = 5\n        # %%\n        @")
    )
    work = NotebookCode("hw", root).solved().by("ada").answer(grown="def grown(x):\n    return print(x) or 2 * x")
    shown, graded = early(runner, bundle_of("hw", root, runner), work.cells())
    assert shown.variant and [(mark.verdict, mark.score) for mark in shown.questions] == [
        ("correct", 1),
        ("to_review", None),
    ]
    assert HIDDEN_CASE not in repr(graded)


def test_a_quiz_of_choices_alone_tells_only_their_form(tmp_path, runner):
    ask = "# %%\n### BEGIN SOLUTION\n{} = {}\n### END SOLUTION\nask({!r}{})\n"
    quiz = ask.format("pick", "'a'", "pick", ", options=['a', 'b']") + ask.format("holds", "2 > 1", "holds", "")
    root = quick_course(tmp_path, runner, quiz=quiz)

    def verdicts(**answers):
        shown, _ = early(runner, bundle_of("quiz", root, runner), NotebookCode("quiz", root).answer(**answers).cells())
        return [(mark.verdict, mark.score) for mark in shown.questions]

    right, wrong = verdicts(pick="pick = 'a'", holds="holds = True"), verdicts(pick="pick = 'b'", holds="holds = False")
    assert right == wrong == [("to_review", None)] * 2
    assert verdicts(pick="pick = 'c'") == [("wrong", None), ("unanswered", None)]
