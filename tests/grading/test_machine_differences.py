"""A difference between the student's machine and the grader's is never a zero."""

import random

import pandas as pd
import pytest

from tests.support.notebooks import NotebookCode, built_course, marks_of

SOLUTION = """
# %%
from grader.author import test
exercise(mode="practice")
# %%
import numpy as np
import pandas as pd
marks = [3, 5, 10, 14]
# %%
@redraw
def other(rng):
    return {"marks": [1, 2, 7, 14]}
# %%
### BEGIN SOLUTION
total = sum(marks)
### END SOLUTION
ask("total", kind="formula")
# %%
### BEGIN SOLUTION
mean = total / len(marks)
### END SOLUTION
ask("mean")
# %%
def double(n):
    ### BEGIN SOLUTION
    return 2 * n
    ### END SOLUTION
ask("double", cases=[(1,), (4,)])
# %%
### BEGIN SOLUTION
top = max(marks)
### END SOLUTION
@test("largest")
def is_largest():
    assert top == 14
"""
RIGHT = "total = sum(marks)"
UNUSED_LINES = [
    'who = input("Name? ")',
    'who = input("Name? ")\nprint("Hello", who.title())',
    "import getpass\nsecret = getpass.getpass()",
    "breakpoint()",
    "import pdb; pdb.set_trace()",
    "%load_ext lab_black",
    "\n\n%load_ext lab_black\n%unheard_of",
    "%%time\nimport absent_package",
    "import absent_package",
    "import absent_package as ap\nap.configure(quiet=True)",
    "from absent_package import *\nconfigure()",
    'import matplotlib.pyplot as plt\nplt.style.use("seaborn")',
    "pd.Series(marks).to_csv('my results/marks.csv')",
    "extra = pd.DataFrame().append({'a': 1}, ignore_index=True)",
    "np.float(3)",
    "marks = pd.Series(marks)\nunused = marks.set_axis(range(4)).iteritems()",
    "if marks:\n    import absent_package",
]
NEEDED_LINES = [
    "import absent_package\ntotal = absent_package.total(marks)",
    "from absent_package import add_up\ntotal = add_up(marks)",
    "from absent_package import *\ntotal = add_up(marks)",
    "def add_up(values):\n    import absent_package\n    return absent_package.total(values)\ntotal = add_up(marks)",
    'total = int(input("The total? "))',
    'total = sum(marks)\ntotal = int(input("Or another? "))',
    "try:\n    total = int(input())\nexcept Exception:\n    total = 0",
    "total = sum(pd.read_csv('my marks.csv').mark)",
    "total = sum(np.float(each) for each in marks)",
    "total = sum(each for _, each in pd.Series(marks).iteritems())",
    "total = %unheard_of marks",
    "own = pd.read_csv('my marks.csv')\n%time total = own.mark.sum()",
    "%%unheard_of\ntotal = sum(marks)",
    "%run my_helpers.py\ntotal = add_up(marks)",
]


@pytest.fixture(scope="module")
def solved(tmp_path_factory, runner):
    built_course(root := tmp_path_factory.mktemp("machines"), runner, sums=SOLUTION)
    return lambda: NotebookCode("sums", root).solved()


def verdicts(result):
    return {each.id: each.verdict for each in result.questions if each.verdict != "correct"}


@pytest.mark.parametrize("lines", UNUSED_LINES)
def test_a_line_that_fails_only_here_does_not_take_its_cell_along(solved, grade, lines):
    work = solved().edit(RIGHT, f"{lines}\n{RIGHT}").edit("top = max", f"{lines.replace('%%time', '')}\ntop = max")
    assert grade(work).score == 4


def test_the_missing_name_in_an_import_does_not_cost_the_others(solved, grade):
    code = (
        "import absent_package, math\nfrom statistics import absent_name, fmean\ntotal = math.fsum([4 * fmean(marks)])"
    )
    assert verdicts(grade(solved().answer(total=code))) == {}


@pytest.mark.sampled
@pytest.mark.parametrize("lines", UNUSED_LINES)
def test_a_wrong_answer_below_such_a_line_is_still_wrong(solved, grade, lines):
    result = grade(solved().edit(RIGHT, f"{lines}\ntotal = sum(marks) + 1"))
    # Any name may come from an `import *`.
    assert verdicts(result) == {"total": "to_review" if "*" in lines else "wrong", "mean": "carried"}
    assert "stopped" not in marks_of(result)["total"].feedback


@pytest.mark.sampled
@pytest.mark.parametrize("lines", NEEDED_LINES)
def test_an_answer_that_needs_such_a_line_waits_for_a_person(solved, grade, lines):
    work = solved().answer(total=lines)
    marks = marks_of(grade(work))
    assert (marks["total"].verdict, marks["total"].score) == ("to_review", None)
    assert work.find(lines.splitlines()[-1]) + 1 in marks["total"].cells
    assert [marks[name].score for name in ("mean", "double", "largest")] == [1, 1, 1]
    assert "mend" not in marks["mean"].feedback


def test_functions_and_tests_that_need_such_a_line_wait_for_a_person(solved, grade):
    work = solved().answer(double="def double(n):\n    import absent_package\n    return absent_package.twice(n)")
    result = grade(work.edit("top = max(marks)", "import other_package\ntop = other_package.largest(marks)"))
    assert verdicts(result) == {"double": "to_review", "largest": "to_review"}
    assert result.snags == ("a missing package",)


@pytest.mark.parametrize(
    "line",
    [
        't["m"].fillna(14, inplace=True)',
        "t.m[t.m.isna()] = 14",
        "for c in t:\n    t[c].loc[3] = 14",
        'if pd.Series(["text"]).dtype == "object":\n    t.loc[3, "m"] = 14',
    ],
)
def test_code_that_pandas_3_changed_in_silence_is_no_zero(solved, grade, line):
    code = f"t = pd.DataFrame({{'m': [*marks[:3], np.nan]}})\n{line}\ntotal = t.m.sum()"
    wanted = "correct" if pd.__version__.startswith("2.") else "to_review"
    assert marks_of(grade(solved().answer(total=code)))["total"].verdict == wanted
    code = code.replace(line, "t.loc[t.m.isna(), 'm'] = 13")
    assert marks_of(grade(solved().answer(total=code)))["total"].verdict == "wrong"


def test_a_line_that_failed_on_the_students_machine_too_is_their_own_error(solved, grade):
    work = solved().answer(total="import nunpy\ntotal = nunpy.sum(marks)")
    mark = marks_of(grade(work.as_run(errors={"nunpy": "ModuleNotFoundError"})))["total"]
    assert (mark.verdict, mark.score) == ("error", 0)


@pytest.mark.parametrize("code", ["total = summ(marks)", "print(markz)\ntotal = sum(marks)", "total = sum(marks"])
def test_an_ordinary_error_ends_its_cell(solved, grade, code):
    assert verdicts(grade(solved().answer(total=code)))["total"] == "error"
    assert verdicts(grade(solved().answer(total=code).as_run(errors={code: "NameError"})))["total"] == "error"


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("pd.Series(marks).newer_method()\ntotal = sum(marks)", None),
        ("total = pd.Series(marks).sum(newer_argument=True)", "to_review"),
        ("total = sum(marks) newer syntax", "to_review"),
        ("while True: pass\ntotal = sum(marks)", "to_review"),
        ("raise NotImplementedError()\ntotal = sum(marks)", "error"),
        ("total = 31", "wrong"),
    ],
)
def test_a_saved_run_without_an_error_shows_that_a_failure_is_this_machines(solved, grade, code, verdict):
    assert verdicts(grade(solved().answer(total=code).as_run(), cell_seconds=1)).get("total") == verdict


def test_a_saved_output_is_never_an_answer(solved, grade):
    work = solved().answer(total="total = ...\nprint(total)").as_run()
    work.nodes[work.find("print(total)")]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "32"}]
    assert marks_of(grade(work))["total"].score == 0


@pytest.mark.parametrize("above", ["", "def add_up(values):\n    return 0\n"])
def test_a_helper_further_down_that_ran_first_goes_to_a_person(solved, grade, above):
    def work():
        made = solved().answer(total="total = add_up(marks)").insert("def add_up(values):\n    return sum(values)")
        return made.insert(above, after="marks = [3")

    first = ["marks = [3", *(["return 0"] if above else []), "return sum(values)"]
    assert verdicts(grade(work().as_run(*first)))["total"] == "to_review"
    assert marks_of(grade(work().as_run(errors=None if above else {"add_up(marks)": "NameError"})))["total"].score == 0


@pytest.mark.parametrize("seed", range(4))
def test_such_lines_anywhere_in_a_solved_notebook_cost_nothing(solved, grade, seed):
    rng, work = random.Random(seed), solved()
    for node in (each for each in work.nodes[work.find("marks = [3") + 1 :] if each["cell_type"] == "code"):
        lines = rng.choice([each for each in UNUSED_LINES if not each.startswith("%%")])
        node["source"] = "\n".join([lines, node["source"]][:: rng.choice([1, -1])])
    assert verdicts(grade(work.as_run() if seed % 2 else work)) == {}
