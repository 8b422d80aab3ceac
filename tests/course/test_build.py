"""What `grader build` makes, and what it refuses."""

import json
import textwrap

import pytest

from grader.course.build.builder import build
from grader.course.folder import Course
from tests.support.notebooks import ACCURACY, ROOT, NotebookCode, built_course, grader, write_course


def question(solution, asking='ask("total")', givens="marks = [4, 8, 15]"):
    return f"# %%\n{givens}\n# %%\n### BEGIN SOLUTION\n{solution}\n### END SOLUTION\n# %%\n{asking}\n"


SOUND = question("total = sum(marks)")
REDRAW = "@redraw\ndef other(rng):\n    return {{'marks': {}}}\n"
FAULTS = {
    "misspelt marker": (SOUND.replace("BEGIN SOLUTION", "BEGIN SOLUTON"), "cell 3", "looks like a marker"),
    "both markers in lower case": (SOUND.replace("SOLUTION", "solution"), "cell 3", "looks like a marker"),
    "unclosed marker": (SOUND.replace("### END SOLUTION", ""), "cell 3", "never closed"),
    "misspelt tag": (SOUND + '# %% tags=["markng"]\nsecret = 1', "cell 5", '"marking"'),
    "solution raises": (question("total = 1 / 0"), "cell 3", "ZeroDivisionError"),
    "undeclared file": (question("total = len(data_file('a.csv').read_text())"), "cell 3", "exercise(data="),
    "name never set": (question("tota = 1"), "cell 4", "has not set `total`"),
    "stub scores": (question("pass", givens="total = 27"), "cell 4", "the stub already answers"),
    "solution needs its marking cell": (
        question("total = bonus + 1", givens="exercise()\nbonus = 1"),
        "cell 4",
        "the solution is marked error",
    ),
    "runs disagree": (question("import random\ntotal = random.random()"), "cell 4", "two runs disagree"),
    "noise near the tolerance": (
        question("import random\ntotal = random.gauss(1, 0.03)", "ask('total', tolerance=0.05)"),
        "cell 4",
        "more than half of its tolerance",
    ),
    "unknown type": (question("import io\ntotal = io.StringIO()"), "cell 4", "gives a StringIO"),
    "mistake is right": (
        question("total = sum(marks)", "ask('total', mistakes=[Mistake('same', 27, '')])"),
        "cell 4",
        "indistinguishable from the right answer",
    ),
    "mistakes are twins": (
        question("total = sum(marks)", "ask('total', mistakes=[Mistake('a', 1, ''), Mistake('b', 1, '')])"),
        "cell 4",
        "mistake a of `total` is indistinguishable from b",
    ),
    "formula without a redraw": (
        question("total = sum(marks)", "ask('total', kind='formula')"),
        "cell 4",
        "typed constant",
    ),
    "redraw changes nothing": (
        question("total = sum(marks)", REDRAW.format("marks[::-1]") + "ask('total', kind='formula')"),
        "cell 4",
        "typed constant",
    ),
    "cases all alike": (
        question("total = abs", "ask('total', cases=[(1,), (-1,)])"),
        "cell 4",
        "a constant would pass",
    ),
    "answer in a hint": (
        question("total = sum(marks) + 100", "ask('total', hint='Try total = sum(marks) + 100')"),
        "cell 3",
        "also stands",
    ),
    "follows nothing": (question("total = 1", "ask('total', follows=['later'])"), "cell 4", "not an earlier question"),
    "an argument that does nothing": (
        question("total = 1", "ask('total', at_least=1, also=[2])"),
        "cell 4",
        "also= does",
    ),
    "not an option": (question("total = 'c'", "ask('total', options=['a', 'b'])"), "cell 4", "options"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.sampled
def test_an_unsound_exercise_is_refused_with_its_file_and_cell(tmp_path, runner, fault):
    source, cell, words = FAULTS[fault]
    (built,) = build(Course.open(write_course(tmp_path, sums=source)), ["sums"], runner, 1)
    assert not built.stub
    assert built.problems[0].startswith(f"solutions/sums.py, {cell} ")
    assert words in built.problems[0]


def test_a_simple_question_costs_one_line_and_its_stub_holds_no_solution(tmp_path, runner):
    source = """
        # %%
        marks = [4, 8, 15]
        ### BEGIN SOLUTION
        halfway = sorted(marks)
        middle = halfway[1]
        ### END SOLUTION
        ask("middle")
    """
    (built,) = build(Course.open(write_course(tmp_path, one=textwrap.dedent(source))), ["one"], runner, 1)
    cells = ["".join(each["source"]) for each in json.loads(built.stub)["cells"]]
    assert cells[-3:-1] == ["marks = [4, 8, 15]\n# Your code here\nmiddle = ...", 'check("middle")']
    assert b"halfway" not in built.stub


@pytest.mark.slow
def test_builds_repeat_byte_for_byte_and_drift_is_found(tmp_path):
    sound = f'# %%\nexercise(mode="practice")\n{SOUND}'  # A stub without answers is the same for any solution.
    course = write_course(tmp_path, sums=sound)
    stub = course / "exercises" / "sums.ipynb"
    assert "drifted" in grader("build", "--check", cwd=course, status=1).said
    assert not stub.exists()
    grader("build", cwd=course)
    first = stub.read_bytes()
    stub.unlink()
    grader("build", cwd=course)
    assert stub.read_bytes() == first
    write_course(course, sums=sound.replace("sum(marks)", "max(marks)"))
    assert "drifted" in grader("build", "--check", cwd=course, status=1).said
    write_course(course, sums=FAULTS["unclosed marker"][0])
    grader("build", cwd=course, status=1)
    assert stub.read_bytes() == first


@pytest.mark.slow
def test_a_new_exercise_builds_and_its_stub_can_be_answered(tmp_path):
    grader("init", "course", "--empty", cwd=tmp_path)
    course = tmp_path / "course"
    assert "only the form" in grader("new", "01_means", cwd=course).said
    assert "already exists" in grader("new", "01_means.py", cwd=course, status=2).said
    assert "only the form" in grader("build", cwd=course).said
    NotebookCode("01_means", course).answer(mean_mark="mean_mark = 66 / 5").save(course / "mine.ipynb")
    grader("grade", "mine.ipynb", "--min-score", 100, cwd=course)


def test_a_bundled_solution_taken_out_of_practice_mode_draws_a_warning(tmp_path, runner):
    source = (ROOT / "solutions" / f"{ACCURACY}.py").read_text("utf-8").replace(', mode="practice"', "")
    course = write_course(tmp_path, final=source)
    (course / "data" / "penguins.csv").write_bytes((ROOT / "data" / "penguins.csv").read_bytes())
    (built,) = build(Course.open(course), ["final"], runner, 1)
    assert "which are public" in built.warnings[0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["grade", "nowhere"], "doesn't exist"),
        (["grade", ".", "--course", "."], "is not a course"),
        (["grade", ".", "--exercise", "01_acuracy"], "Did you mean 01_accuracy?"),
        (["grade", ".", "--jobs", "0"], "--jobs"),
        (["review"], "holds no gradebook"),
        (["export", "canvas"], "Grades > Export"),
        (["check", "nowhere.ipynb"], "can't be read"),
    ],
)
def test_a_wrong_call_exits_with_2_and_names_the_cause(tmp_path, arguments, words):
    assert words in grader(*arguments, cwd=tmp_path, status=2).said


def test_a_misspelt_setting_is_named(tmp_path):
    assert "memory" in grader("build", cwd=write_course(tmp_path, "[limits]\nmemory = 1", sums=SOUND), status=2).said


def test_an_unseeded_simulation_builds_where_its_noise_is_well_inside_the_tolerance(tmp_path, runner, grade):
    simulation = "import numpy as np\ntotal = np.random.default_rng().random(20_000).mean()"
    built_course(tmp_path, runner, sums=question(simulation, "ask('total', tolerance=0.05)"))
    answers = ["import random\ntotal = sum(random.random() for _ in range(9999)) / 9999", "total = 0.56"]
    assert [grade(NotebookCode("sums", tmp_path).answer(total=each)).score for each in answers] == [1, 0]


@pytest.mark.parametrize(
    ("solution", "right", "wrong"),
    [
        ("total = ((np.arange(1, 9) ** 0.5) ** 2 - np.arange(1, 9)).mean()", "0", "1e-6"),
        ("total = 1.0\nwhile 1 + total / 2 > 1:\n    total /= 2", "2.22e-16", "1.11e-16"),
        ("from scipy import stats\ntotal = 2 * stats.norm.sf(9)", "2.257e-19", "1.129e-19"),
    ],
    ids=["a residual", "machine epsilon", "a p-value"],
)
def test_a_tiny_result_is_rounding_error_only_if_it_depends_on_rounding(
    tmp_path, runner, grade, solution, right, wrong
):
    built_course(tmp_path, runner, sums=question(solution, givens="import numpy as np"))
    assert [grade(NotebookCode("sums", tmp_path).answer(total=f"total = {each}")).score for each in (right, wrong)] == [
        1,
        0,
    ]


def test_a_measure_sees_the_students_own_type(tmp_path, runner, grade):
    source = question(
        "total, row, spot = np.ones(3), np.ones(3), Spot(2)",
        "ask('total', measure=lambda v: isinstance(v, np.ndarray) and v.dtype == float)\n"
        "ask('row', measure=lambda v: v.sum() == row.sum())\n"
        "ask('spot', measure=lambda v: isinstance(v, Spot) and v.x > 1)",
        "import dataclasses, numpy as np\n@dataclasses.dataclass\nclass Spot:\n    x: int",
    )
    built_course(tmp_path, runner, sums=source)
    answers = ["np.zeros(2), [1, 2], Spot(5)", "[1.0] * 3, np.ones(2), {'x': 5}", "np.ones(3, int), 'abc', Spot(0)"]
    works = [NotebookCode("sums", tmp_path).answer(total=f"total, row, spot = {each}") for each in answers]
    assert [grade(each).score for each in works] == [3, 0, 0]


@pytest.mark.slow
def test_a_large_table_is_compared_at_grading_and_stays_out_of_the_stub(tmp_path, runner, grade):
    givens = (
        "import numpy as np, pandas as pd\ntable = pd.DataFrame(np.random.default_rng(0).normal(size=(200_000, 8)))"
    )
    source = question("total = table * 2", "exercise(mode='practice')\nask('total', any_order=True)", givens)
    (warning,) = built_course(tmp_path, runner, sums=source)
    assert "too large for the practice key" in warning
    assert (tmp_path / "exercises" / "sums.ipynb").stat().st_size < 10_000
    answers = [
        "total = (table + table).round(3)[::-1].reset_index(drop=True)",
        "total = table * 2\ntotal.iloc[777, 3] += 1",
    ]
    assert [grade(NotebookCode("sums", tmp_path).answer(total=each)).score for each in answers] == [1, 0]


def test_a_case_may_be_a_function_and_takes_none_of_the_solution_with_it(tmp_path, runner, grade, grader_for):
    source = question(
        "def half(x):\n    return x / 2 + 0 * len('SOLUTION-CODE')\ndef total(f):\n    return f(1) + f(2)",
        "def runge(t):\n    return 1 / (1 + t * t)\nask('half', cases=[(1,), (2,)])\n"
        "ask('total', cases=[(runge,), (lambda t: half(t) * marks[0],), (half,), (abs,)])",
    )
    built_course(tmp_path, runner, sums=source)
    assert b"SOLUTION-CODE" not in grader_for("sums", tmp_path).bundle.inputs["total"].data
    works = [
        NotebookCode("sums", tmp_path).answer(total=f"half = lambda x: x / 2\ntotal = lambda f: f(1) + f({n})")
        for n in (2, 3)
    ]
    right, wrong = (grade(each).questions[1] for each in works)
    assert (right.verdict, wrong.feedback.splitlines()[0]) == (
        "correct",
        "`total(runge)` returned `0.6`, which isn't right.",
    )
    lacking = grade(NotebookCode("sums", tmp_path).answer(total="total = sum"))
    assert "__grader" not in str(lacking)
