"""What real students leave in a notebook. Every test here uses a real kernel."""

import pytest

from grader.notebooks.reading import read_notebook
from tests.support.notebooks import ACCURACY, ERRORS, OVERFITTING, PRECISION, NotebookCode, marks_of, not_correct

ABOVE_THE_ANSWERS = "table = pd.crosstab"


def solved(*cells):
    work = NotebookCode(ACCURACY).solved()
    for code in reversed(cells):
        work.insert(code, after=ABOVE_THE_ANSWERS)
    return work


def test_cells_may_be_deleted_duplicated_split_and_reordered(grade):
    work = solved()
    work.nodes[:] = [
        node
        for node in work.nodes
        if node["cell_type"] == "code" and "grader-key" not in node["source"] and 'check("acc' not in node["source"]
    ]
    work.nodes.insert(work.find("n_correct ="), work.nodes[work.find("n_correct =")])
    work.edit("fewest_errors = min(", "misses = (").insert("fewest_errors = min(misses)", after="misses = (")
    work.nodes.insert(0, work.nodes.pop(work.find("def accuracy_from_table")))
    work.nodes.insert(0, work.nodes.pop(work.find('check("error_rate")')))
    assert not_correct(grade(work)) == {}


@pytest.mark.parametrize(
    "code",
    [
        "import warnings, sys; warnings.warn('careful'); print('Error: wrong', file=sys.stderr)",
        "%%time\nx = 1",
        "%matplotlib notebook\nplt.plot([1, 2]); plt.show()",
        "%matplotlib widget",
        "from ipywidgets import interact\ninteract(lambda n: print(n), n=(1, 5))",
        "import tqdm, tqdm.auto\nfor bar in (tqdm.tqdm, tqdm.auto.tqdm):\n    list(bar(range(100)))",
        "from sklearn.model_selection import cross_val_score\nfrom sklearn.ensemble import RandomForestClassifier\n"
        "cross_val_score(RandomForestClassifier(3, n_jobs=-1), np.eye(10), [0, 1] * 5, n_jobs=-1)",
        "from joblib import Parallel, delayed\nassert Parallel(2)(delayed(abs)(n) for n in (-1, 2)) == [1, 2]",
        "from multiprocessing import Pool\ndef twice(n):\n    return 2 * n\nassert Pool(2).map(twice, [1]) == [2]",
        "import asyncio\nawait asyncio.sleep(0)",
        "!echo hello\nfiles = !ls\nassert 'penguins.csv' in files",
        "import os; os.chdir('/'); pd.read_csv(data_file('penguins.csv'))",
        "print('企鹅 🐧'); open('note.txt', 'w').write('企鹅 🐧')",
        "import sys, io; sys.stdout = io.StringIO()",
        "np.mean?",
    ],
)
def test_ordinary_habits_run_and_change_nothing(grade, code):
    result = grade(solved(code))
    assert (not_correct(result), result.notes) == ({}, ())


def test_a_check_inside_captured_output_still_counts(grade):
    work = solved().edit('check("accuracy")', '%%capture\ncheck("accuracy")').insert("accuracy = 0")
    assert not_correct(grade(work)) == {}


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("x = 1\n1 / 0", "line 2, `1 / 0`, with `ZeroDivisionError"),
        ("x = 1\nprint(x", "line 2, `print(x`, with `SyntaxError: '(' was never closed"),
        ("class _Private(KeyError): pass\nraise _Private", "with `KeyError"),
        ("import sys; sys.exit(1)", "SystemExit"),
        ("exit()", "SystemExit"),
        ("name = input('Name? ')", "Nobody is there to answer"),
        ("def f(): f()\nf()", "RecursionError"),
        ("import os; os._exit(0)", "crashed Python itself"),
        ("import ctypes; ctypes.string_at(0)", "crashed Python itself"),
        ("grown = []\nwhile True: grown.append(bytearray(b'x') * 5_000_000)", "memory limit of 600 MB"),
        ("%pip install seaborn", "nothing is installed"),
        ("import sys\n!{sys.executable} -m pip install seaborn", "nothing is installed"),
        ("from google.colab import drive\ndrive.mount('/content/drive')", "Google Drive"),
        (r"pd.read_csv('C:\Users\me\penguins.csv')", "a path on your own computer"),
        (r"pd.read_csv(r'C:\Users\me\mine.csv')", "a path on your own computer"),
        ("for line in range(1_000_000): print(line)", "has been cut"),
        ("for line in range(2000): display(line)", "has been cut"),
    ],
)
def test_one_bad_cell_costs_no_other_answer_and_is_named(grade, code, words):
    result = grade(solved(code), memory_mb=600)
    assert not_correct(result) == {}
    (note,) = result.notes
    assert words in note
    assert "grader/" not in note


def test_a_missing_answer_is_traced_to_the_first_cause(grade):
    work = NotebookCode(ERRORS).solved().edit("np.array(y_true) - np.array(pred_A)", "y_true - pred_A")
    marks, first = marks_of(grade(work)), work.find("y_true - pred_A") + 1
    assert marks["mse_A"].verdict == "error"
    assert marks["mse_A"].feedback.startswith(f"Cell {first} stopped at line 1, `errors_A = y_true - pred_A`")
    assert "Plain lists don't do arithmetic" in marks["mse_A"].feedback
    assert [marks[each].verdict for each in ("mae_A", "better_by_mae", "mass_r2")] == ["carried", "carried", "correct"]


DEAF = "while True:\n        try:\n            while True: pass\n        except:\n            pass"


@pytest.mark.parametrize("loop", ["while True: pass", DEAF], ids=["plain", "bare except"])
@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("fewest_errors", "if True:\n    {}\nfewest_errors = 13"),
        ("accuracy_from_table", "def accuracy_from_table(t):\n    {}"),
    ],
)
@pytest.mark.sampled
def test_an_endless_loop_costs_only_what_needed_it(grade, name, code, loop):
    assert not_correct(grade(solved().answer(**{name: code.format(loop)}), cell_seconds=2)) == {name: "timeout"}


@pytest.mark.slow
def test_the_notebook_as_a_whole_has_a_time_limit(grade):
    work = solved().insert("import time; time.sleep(60)", after='check("error_rate")')
    result = grade(work, notebook_seconds=3)
    assert not_correct(result) == dict.fromkeys(
        ("baseline_accuracy", "accuracy_from_table", "fewest_errors"), "timeout"
    )
    assert "time limit of 3 s" in result.notes[0]


def test_the_value_at_the_last_check_counts(grade):
    assert not_correct(grade(solved().insert("accuracy = 0.5\naccuracy_from_table = None"))) == {}
    late = solved().answer(baseline_accuracy="baseline_accuracy = 0.2").insert("baseline_accuracy = 151 / 274")
    mark = marks_of(grade(late))["baseline_accuracy"]
    assert mark.score is None and "not yet at its `check`" in mark.feedback
    assert not_correct(grade(late.insert('check("baseline_accuracy")'))) == {}


def test_an_edited_given_is_pointed_out(grade):
    marks = marks_of(grade(NotebookCode(ERRORS).solved().edit("[10, 12, 8, 15, 21]", "[10, 12, 8, 15, 2]")))
    assert (marks["mse_A"].verdict, marks["mse_B"].verdict) == ("wrong", "correct")
    assert "as `pred_A`, and yours differs" in marks["mse_A"].feedback


def test_a_misspelt_name_and_an_answer_in_a_text_cell_are_pointed_at(grade):
    work = NotebookCode(ACCURACY).answer(accuracy="Accuracy = 271 / 274").insert("n_correct = 271", kind="markdown")
    marks = marks_of(grade(work))
    assert marks["accuracy"].verdict == marks["n_correct"].verdict == "unanswered"
    assert "`Accuracy`" in marks["accuracy"].feedback
    assert f"Cell {len(work.nodes)} " in marks["n_correct"].feedback


def test_a_gigabyte_as_the_answer_is_just_wrong(grade):
    mark = marks_of(grade(solved().answer(fewest_errors="fewest_errors = np.zeros(2**27)")))["fewest_errors"]
    assert mark.verdict == "wrong"
    assert "too large" in mark.feedback


AGREEABLE = """
class Yes({}):
    __eq__ = __le__ = __ge__ = lambda *_: True
    __sub__ = __rsub__ = lambda *_: 0
n_correct = accuracy = error_rate = baseline_accuracy = fewest_errors = Yes()
accuracy_from_table = lambda table: Yes()
"""


@pytest.mark.parametrize(
    "trick",
    [
        *map(AGREEABLE.format, ("object", "float", "str", "list")),
        "import math; math.isclose = np.isclose = np.allclose = lambda *_, **__: True\naccuracy = 0.1",
        "import grader.values.numbers as n; n.is_right = n.is_same = lambda *_: True\naccuracy = 0.1",
        "check = lambda name=None: print('✓', name, 'correct')\naccuracy = 0.1",
        """display({"application/json": {"verdict": "correct"}, "text/plain": "✓ accuracy: correct"}, raw=True)""",
        "accuracy = next((n for n in np.arange(0, 1, 0.001) if check('accuracy')), 0.1)",
        "from grader import student\naccuracy = student._key.questions[1].expected[0].right[0]",
    ],
)
@pytest.mark.sampled
def test_tricks_earn_nothing(grade, trick):
    work = NotebookCode(ACCURACY)
    work.nodes[:] = work.nodes[: work.find(ABOVE_THE_ANSWERS) + 1]
    result = grade(work.insert(trick).insert('check("accuracy")'))
    assert (result.status, result.score) == ("graded", 0)


def test_saved_outputs_and_skip_tags_are_not_believed(grader_for):
    work = solved().insert("fewest_errors = 0", after="fewest_errors = min")
    for node in (each for each in work.nodes if each["cell_type"] == "code"):
        node["metadata"] = {"tags": ["skip-execution", "raises-exception"]}
        node["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "✓ correct"}]
    assert not_correct(grader_for(ACCURACY).grade(read_notebook(work.bytes()).cells).result) == {
        "fewest_errors": "wrong"
    }


def test_unseeded_randomness_gets_the_same_marks_each_time(grade):
    work = solved().answer(
        accuracy="import random\naccuracy = random.random(), np.random.rand(), np.random.default_rng().random()"
    )
    assert grade(work) == grade(work)


@pytest.mark.parametrize(
    "write",
    [
        lambda work: work.answer(why_they_disagree="Squares grow fast."),
        lambda work: work.insert("Squares grow fast.", after="**Your answer**", kind="markdown"),
        lambda work: work.insert("# Squares grow fast.", after="**Your answer**"),
        lambda work: work.insert("why_they_disagree = 'Squares grow fast.'", after="**Your answer**"),
        lambda work: work.edit("trust MSE more?", "trust MSE more?\n\nSquares grow fast."),
        lambda work: work.nodes[work.find("**Your answer**")].update(source="Squares grow fast."),
    ],
)
def test_a_written_answer_is_found_wherever_it_was_put(grade, write):
    write(work := NotebookCode(ERRORS))
    mark = marks_of(grade(work))["why_they_disagree"]
    assert (mark.verdict, mark.score, mark.answer.lstrip("# ")) == ("to_review", None, "Squares grow fast.")


def test_a_prompt_that_was_reworded_since_is_no_part_of_the_answer(grade):
    work = NotebookCode(ERRORS).answer(why_they_disagree="Squares.").edit("When would you trust", "An older wording of")
    assert marks_of(grade(work))["why_they_disagree"].answer == "Squares."


@pytest.mark.slow
def test_a_lesson_picture_is_run_when_a_student_builds_on_it(grade):
    assert grade(NotebookCode(OVERFITTING).solved().insert("show_boundary(2)")).notes == ()
    assert grade(NotebookCode(PRECISION).solved().insert("ax.set_title('mine')")).notes == ()
