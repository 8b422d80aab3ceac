"""An answer may be shown, printed or stored under any name, and offering several earns no more than offering one."""

import ast
import contextlib
import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.common.results import Location
from grader.notebooks.cell_results import Binding, bound, results_in, with_answers_named
from grader.notebooks.parsing import statements_in
from tests.support.imported_notebooks import cell, text
from tests.support.notebooks import NotebookCode, built_course, marks_of
from tests.support.plain_notebooks import PlainExercise, notebook, solved

TASKS = {
    "mean": ("What is the mean height?", "plants.height.mean()"),
    "clean": ("Drop the rows that have no height from `plants`.", "plants = plants.dropna()\nplants.head()"),
    "beds": ("Find the median height in each bed.", "plants.groupby('bed').height.median()"),
    "spread": (
        "Report the variance and the skew of the number of leaves.",
        "print(f'variance {plants.leaves.var():.3f}, skew {plants.leaves.skew():.3f}')",
    ),
    "ratio": ("What is the total height per leaf?", "print(plants.height.sum() / plants.leaves.sum())"),
}
ALL_RIGHT = dict.fromkeys(TASKS, "correct") | {"spread": "correct correct"}
WAYS_TO_GIVE = [
    "{}",
    "print({})",
    "display({})",
    "mine = {}",
    "result = {}\nresult",
    "x = {}\nprint('It is', x)",
    "x = {}\nprint(f'It is {{x}}.')",
    "x = {}\nprint('It is %s' % (x,))",
    "x = {}\nprint('It is {{}}'.format(x))",
    "x = {}\nprint('It is ' + str(x))",
    "plants.head()\nif True:\n    print({})",
]


@pytest.fixture(scope="module")
def exercise(tmp_path_factory, runner):
    return PlainExercise(tmp_path_factory.mktemp("plain"), runner, TASKS)


def test_the_solution_gets_all_marks_and_the_handout_none(exercise):
    assert exercise.verdicts(solved(TASKS)) == ALL_RIGHT
    assert [mark.cells for mark in exercise.grade(solved(TASKS))[:3]] == [(4,), (6,), (8,)]
    assert {mark.verdict for marks in exercise.marks(notebook(TASKS)).values() for mark in marks} == {"unanswered"}


@pytest.mark.sampled
@pytest.mark.parametrize("seed", range(8))
def test_how_an_answer_is_given_changes_no_mark(exercise, seed):
    rng = random.Random(seed)
    codes = {"mean": TASKS["mean"][1], "beds": TASKS["beds"][1], "ratio": "sum(plants.height) / sum(plants.leaves)"}
    looks = [cell("plants.head()"), cell("plants.shape"), text("Let me see."), cell("")]
    answers = {name: [rng.choice(looks), cell(rng.choice(WAYS_TO_GIVE).format(code))] for name, code in codes.items()}
    assert exercise.verdicts(solved(TASKS, **answers)) == ALL_RIGHT, answers


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("name", "code", "verdict", "mistake"),
    [
        ("mean", "h = plants.height\nprint(h.median(), h.mean(), h.max() - h.min())", "wrong", "several-answers"),
        ("mean", "print(plants.height.median())\nprint(plants.height.mean())", "to_review", None),
        ("mean", "for guess in (22.928571, 21.5, 24.25):\n    print(guess)", "wrong", "several-answers"),
        ("mean", "print(plants.height.mean(), 'from', len(plants), 'plants')", "correct", None),
        ("clean", "plants.dropna()", "partial", "not-stored"),
        ("clean", "plants.dropna(inplace=True)", "correct", None),
        ("spread", "plants.leaves.agg(['var', 'skew'])", "correct correct", None),
        ("spread", "print(plants.leaves.var())", "correct unanswered", None),
        ("spread", "v = plants.leaves\nprint('skew', v.var(), 'variance', v.skew())", "to_review to_review", None),
        ("mean", "plants[['height', 'leaves']].mean()", "to_review", None),
        (
            "beds",
            "for bed in ('south', 'north', 'east'):\n    print(plants.height[plants.bed == bed].median())",
            "to_review",
            None,
        ),
        ("beds", "plants.groupby('bed').height.agg(['median', 'max'])", "to_review", None),
        ("ratio", "# It is 2.0577 by my calculator.", "to_review", None),
    ],
)
def test_hedged_unstored_and_unclear_answers(exercise, name, code, verdict, mistake):
    marks = exercise.marks(solved(TASKS, **{name: code}))[name]
    assert (" ".join(mark.verdict for mark in marks), marks[0].mistake or None) == (verdict, mistake)


def test_a_slip_is_pointed_out_and_costs_marks_once(exercise):
    cells = solved(TASKS, clean="plants = plants.fillna(0)", mean="h = plants.height\nprint(h.dropna().median())")
    marks = exercise.marks(cells)
    (mean,) = marks["mean"]
    assert (mean.where, mean.score) == (Location(4, 2), 0.5) and "question_1" not in mean.feedback
    assert marks["clean"][0].score < 1
    assert {mark.verdict for name in ("beds", "spread", "ratio") for mark in marks[name]} == {"carried"}


def test_tables_that_are_tried_one_after_another_are_rivals(exercise):
    tries = [cell(f"plants.pivot_table('height', 'bed', aggfunc='{each}')") for each in ("mean", "median", "max")]
    assert exercise.verdicts(solved(TASKS, beds=tries))["beds"] == "to_review"


def test_an_answer_under_another_prompt_earns_nothing(exercise):
    marks = exercise.marks(solved(TASKS, mean="", beds=TASKS["mean"][1]))
    assert (marks["mean"][0].score, marks["beds"][0].score) == (0, 0)


def test_a_reworded_prompt_is_found_and_a_missing_one_goes_to_a_person(exercise):
    cells = solved(TASKS)
    cells[2] = text("1. What is the mean height of the plants?")
    assert exercise.verdicts(cells) == ALL_RIGHT
    only_code = [each for each in solved(TASKS) if each["cell_type"] == "code"]
    assert {mark.verdict for marks in exercise.marks(only_code).values() for mark in marks} <= {"correct", "to_review"}


def test_an_author_asks_for_what_a_cell_shows(tmp_path, runner, grade):
    solution = """
    # %%
    exercise(mode="practice")
    # %%
    waits = [4, 11, 7, 0, 15, 9, 3]
    # %% [markdown]
    # What is the mean wait?
    # %%
    ### BEGIN SOLUTION
    print("The mean is", sum(waits) / len(waits) + 0.25)
    ### END SOLUTION
    ask("mean_wait", unnamed=True)
    # %% [markdown]
    # Name one wait of which you would complain.
    # %%
    ### BEGIN SOLUTION
    max(waits)
    ### END SOLUTION
    ask("long_wait", unnamed=True, review_if_wrong=True)
    """
    built_course(tmp_path, runner, lab=solution)
    work = NotebookCode("lab", tmp_path).insert("(sum(waits) + 1.75) / 7", after="What is the mean wait?")
    marks = marks_of(grade(work.insert("waits[1]", after="Name one wait")))
    assert (marks["mean_wait"].verdict, marks["long_wait"].verdict) == ("correct", "to_review")


class _Checks:
    def __init__(self, namespace):
        self.namespace, self.values = namespace, []

    def check(self, name):
        self.values.append(self.namespace[name])


@given(way=st.sampled_from(WAYS_TO_GIVE), before=st.sampled_from(["", "n = 2\n", "print('Working')\n"]))
def test_a_cell_with_a_bound_answer_works_that_answer_out_once(way, before):
    source = before + way.replace("plants.head()", "0").format("work()")
    results = [each for each in results_in(statements_in(source)) if each.how != "drawn"]
    key = results[-1].key
    calls = []
    namespace = {"work": lambda: calls.append(1) or 42, "display": print}
    namespace["__grader_reporter__"] = checks = _Checks(namespace)
    statements = with_answers_named(bound(source, [Binding("answer", key)]))
    with contextlib.redirect_stdout(io.StringIO()):
        exec(compile(ast.Module(statements, []), "cell", "exec"), namespace)
    assert (checks.values, calls) == ([42], [1])
