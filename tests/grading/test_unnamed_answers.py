"""An answer may be shown, printed or stored under any name, and offering several earns no more than offering one."""

import ast
import contextlib
import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.cli.self_check import check_notebook, open_notebook
from grader.common.results import Location
from grader.common.run_protocol import Answer, Run
from grader.marking.evidence import Evidence
from grader.marking.marks import mark as mark_all
from grader.notebooks.cell_results import Binding, bound, results_in, with_answers_named
from grader.notebooks.parsing import statements_in
from grader.student import cards
from grader.student.practice_key import practice_key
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


@pytest.mark.slow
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
        ("spread", "print(-plants.leaves.skew())", "unanswered partial", None),
        ("spread", "v = plants.leaves\nprint('skew', v.var(), 'variance', v.skew())", "to_review to_review", None),
        ("mean", "plants[['height', 'leaves']].mean()", "to_review", None),
        (
            "beds",
            "for bed in ('south', 'north', 'east'):\n    print(plants.height[plants.bed == bed].median())",
            "to_review",
            None,
        ),
        ("beds", "plants.groupby('bed').height.agg(['median', 'max'])", "to_review", None),
        ("beds", "for bed, h in plants.groupby('bed').height:\n    print(bed, 'has', h.median())", "correct", None),
        ("beds", "[(bed, h.median()) for bed, h in plants.groupby('bed').height]", "correct", None),
        ("spread", "{'variance': plants.leaves.var(), 'skew': plants.leaves.skew()}", "correct correct", None),
        ("spread", "{'variance': plants.leaves.skew(), 'skew': plants.leaves.var()}", "to_review to_review", None),
        (
            "spread",
            "import numpy as np\nnp.array([plants.leaves.var(), plants.leaves.skew()])",
            "correct correct",
            None,
        ),
        ("mean", "h = plants.height\nprint(h.mean(), '+/-', h.std())", "correct", None),
        ("spread", "{'skew': plants.leaves.var(), 'variance': plants.leaves.skew()}", "to_review to_review", None),
        ("spread", "pd.DataFrame([[plants.leaves.var(), 5.5, plants.leaves.skew()]])", "to_review to_review", None),
        ("mean", "h = plants.height\nh.mean(), h.median(), h.max() - h.min(), h.std()", "wrong", "several-answers"),
        ("beds", "print('north 12.5\\nsouth 39.75\\neast 21.125')", "to_review", None),
        ("mean", "h = plants.height\nprint(h.max() - h.min(), h.quantile(0.7))\nprint(h.mean())", "to_review", None),
        ("ratio", "1000 * plants.height.sum() / plants.leaves.sum()", "to_review", None),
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


@pytest.mark.slow
def test_wrong_parts_in_another_order_each_go_to_their_own_part(exercise):
    code = "print(plants.leaves.kurt())\nprint(plants.leaves.var(ddof=0) + 3)"
    variance, skew = exercise.marks(solved(TASKS, spread=code))["spread"]
    assert float(variance.answer) > 20 > float(skew.answer)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "verdict"),
    [("print(plants.leaves.var(), plants.leaves.skew())", "to_review"), ("print(plants.leaves.vat())", "error")],
)
def test_a_students_own_check_looks_at_each_part_and_calls_none_right(exercise, runner, tmp_path, code, verdict):
    work = NotebookCode("lab", exercise.course.root).insert(code, after="Report the variance")
    path = work.save(tmp_path / "lab.ipynb")
    marks = check_notebook(path, *open_notebook(path), runner, exercise.course.root).questions
    parts = [mark for mark in marks if mark.id.startswith("question_4")]
    assert [mark.verdict for mark in parts] == [verdict] * 2
    assert not any("can't see" in mark.feedback for mark in parts)


def test_a_card_says_not_checked_only_of_an_unnamed_answer_that_it_cannot_see(exercise):
    key = practice_key(exercise.grader.bundle.key)
    for answers, is_seen in (({}, False), ({"question_1": Answer("question_1", 22.5)}, True)):
        marks = mark_all(key, (), Evidence({0: Run(answers)}))
        assert ("not checked" not in cards.verdict(key.questions[0], marks[0]).text) == is_seen
        assert ("`question_1`: answered" in cards.overview(key, marks, (), {}).text) == is_seen


@pytest.mark.slow
@pytest.mark.parametrize(("asked", "mistake"), [(" Label your axes.", "unlabelled-axes"), ("", None)])
def test_axes_need_labels_only_where_the_prompt_asks_for_them(tmp_path, runner, asked, mistake):
    drawing = "import matplotlib.pyplot as plt\nplt.scatter(plants.leaves, plants.height)"
    tasks = {"plot": (f"Plot height against leaves.{asked}", f"{drawing}\nplt.xlabel('leaves')\nplt.ylabel('height')")}
    plain = PlainExercise(tmp_path, runner, tasks)
    assert plain.verdicts(solved(tasks, plot="plants.plot.scatter('leaves', 'height')")) == {"plot": "correct"}
    (mark,) = plain.grade(solved(tasks, plot=drawing))
    assert (mark.mistake, mark.score) == (mistake, 0.5 if mistake else 1)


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


@pytest.mark.slow
def test_all_that_a_prompt_asks_for_is_compared_and_nothing_else(tmp_path, runner):
    tasks = {
        "both": (
            "Plot the leaves against the height, and find their correlation.",
            "plants.plot.scatter('height', 'leaves')\nprint(plants.height.corr(plants.leaves))",
        ),
        "tall": (
            "Add a column `tall`, for a height above 20. What percentage of the plants are tall?",
            "plants['tall'] = plants.height > 20\nprint(f'{plants.tall.mean():.1%}')\nplants.head(3)",
        ),
        "test": (
            "Give the p-value of a chi-squared test of `bed` and `tall`.",
            "from scipy import stats\nchi2, p, dof, _ = stats.chi2_contingency(pd.crosstab(plants.bed, plants.tall))\n"
            "print(f'chi2 {chi2} on {dof} df, p {p}')",
        ),
        "counts": ("How many plants are there in each bed?", "plants.bed.value_counts()"),
        "top": ("Show the five plants with the most leaves.", "plants.sort_values('leaves', ascending=False).head()"),
        "gaps": (
            "How many heights are missing? Then fill them with 0.",
            "print(plants.height.isna().sum() * 1.0)\nplants['height'] = plants.height.fillna(0)",
        ),
    }
    exercise = PlainExercise(tmp_path, runner, tasks)
    work = solved(
        tasks,
        both="plants.plot.scatter('height', 'leaves')\nprint(plants.height.max() / 77)",
        tall="plants['tall'] = plants.height > 20\n100 * plants.tall.sum() / len(plants)",
        test="import scipy.stats\nscipy.stats.chi2_contingency(pd.crosstab(plants.bed, plants.tall)).pvalue",
        counts="plants.groupby('bed').size()",
        top="plants.nlargest(5, 'leaves')",
        gaps="print(plants.height.isna().sum())",
    )
    assert exercise.verdicts(work) == dict.fromkeys(tasks, "correct") | {
        "both": "correct wrong",
        "gaps": "correct unanswered",
    }
