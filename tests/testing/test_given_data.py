"""A test uses the course's given data, and not what the student made of it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.testing.test_kernel.rearranged_data import Rearrangement
from tests.support.imported_notebooks import Imported, answer, cell, graded, handed_in, question, raw, text
from tests.support.notebooks import NotebookCode, built_course, marks_of

TABLE = "df = pd.DataFrame({'x': [5.0, 1, 9, 7, 2], 'y': list('abcde')})"
DRAWN = "df = pd.DataFrame({'x': np.random.rand(5)})"
SPREAD = "spread = df.x.std()", "assert np.isclose(spread, df.x.std())"
DOUBLED = "doubled = df.x * 2", "assert np.allclose(doubled, df.x * 2)"
LARGE = "large = df[df.x > 4]", "assert large.equals(df[df.x > 4])"
TOTAL = "total = sum(xs)", "assert total == sum(xs)"
FUNCTION = "def spread_of(t): return t.x.std()", "assert np.isclose(spread_of(df), df.x.std())"
GAIN = "df['z'] = df.x - df.x.mean()", "assert np.allclose(df.z, df.x - df.x.mean())"
RANKED = "ranked = sorted(xs)", "assert ranked == [1, 2, 3]\nassert xs == [3, 1, 2]"
RESCALE, SORT = "df['x'] *= 2\n", "df = df.sort_values('x').reset_index(drop=True)\n"
# What is given, the solution, its test, the student's answer, and the verdict.
CASES = {
    "rescaled": (TABLE, *SPREAD, RESCALE + SPREAD[0], "to_review"),
    "rebound": (TABLE, *SPREAD, "df = df[['x']] / 10\n" + SPREAD[0], "to_review"),
    "rows dropped": (TABLE, *SPREAD, "df.drop(0, inplace=True)\n" + SPREAD[0], "to_review"),
    "changed and wrong": (TABLE, *SPREAD, RESCALE + "spread = 1", "wrong"),
    "from a file": ("df = pd.read_csv('t.csv')", *SPREAD, RESCALE + SPREAD[0], "to_review"),
    "from an address": ("df = pd.read_csv('https://example.org/t.csv')", *SPREAD, RESCALE + SPREAD[0], "to_review"),
    "in two steps": (f"{TABLE}\ndf['x'] += df.index\ndf.head()", *SPREAD, RESCALE + SPREAD[0], "to_review"),
    "appended": ("xs = [3, 1, 2]", *TOTAL, "xs.append(4)\n" + TOTAL[0], "to_review"),
    "an array": ("xs = np.arange(4.0)", *TOTAL, "xs -= 1\n" + TOTAL[0], "to_review"),
    "a number": ("n = 4", "square = n * n", "assert square == n**2", "n = square = 1", "to_review"),
    "by the function": (TABLE, *FUNCTION, "def spread_of(t):\n    t['x'] *= 2\n    return t.x.std()", "to_review"),
    "random and rescaled": (DRAWN, *SPREAD, RESCALE + SPREAD[0], "to_review"),
    "sorted for the first": (
        "xs = [3, 1]",
        "one = xs[0]",
        "assert one == xs[0]",
        "xs.sort()\none = xs[0]",
        "to_review",
    ),
    "to be left alone": ("xs = [3, 1, 2]", *RANKED, "xs.sort()\nranked = list(xs)", "wrong"),
    "no copy": ("xs = [3]", "ys = xs + [4]", "assert len(ys) == len(xs) + 1", "ys = xs\nys.append(4)", "wrong"),
    "column added": (TABLE, *SPREAD, "df['z'] = 1\n" + SPREAD[0], "correct"),
    "column added to rows": (TABLE, *LARGE, "df['z'] = df.x > 4\nlarge = df[df.z]", "correct"),
    "sorted": (TABLE, *SPREAD, SORT + SPREAD[0], "correct"),
    "sorted first": (TABLE, *DOUBLED, SORT + DOUBLED[0], "correct"),
    "sorted after": (TABLE, *DOUBLED, f"{DOUBLED[0]}\n{SORT}", "correct"),
    "sorted rows": (TABLE, *LARGE, SORT + LARGE[0], "correct"),
    "sorted list": (
        "xs = [3, 1, 2]",
        "ys = [2 * v for v in xs]",
        "assert ys == [v + v for v in xs]",
        "xs.sort()\nys = [2 * v for v in xs]",
        "correct",
    ),
    "changed after": (TABLE, *SPREAD, f"{SPREAD[0]}\n{RESCALE}", "correct"),
    "deleted after": (TABLE, *SPREAD, f"{SPREAD[0]}\ndel df", "correct"),
    "random": (DRAWN, *SPREAD, SPREAD[0], "correct"),
    "random generator": ("xs = np.random.default_rng().random(3)", *TOTAL, TOTAL[0], "correct"),
    "seeded far above": ("xs = rng.random(3)", *TOTAL, TOTAL[0], "correct"),
    "the solution changes it": (TABLE, RESCALE + SPREAD[0], SPREAD[1], "df.x = df.x + df.x\n" + SPREAD[0], "correct"),
    "filled by the answer": ("ys = []", "ys.append(1)", "assert ys == [1]", "ys += [1]", "correct"),
    "made from an answer": ("xs = [a, a]", *TOTAL, "xs = [a] * 3\n" + TOTAL[0], "correct"),
    "a dictionary": ("d = {'a': 1}", "v = d['a']", "assert v == d['a']", "d['a'] = v = 5", "to_review"),
    "by a given function": (
        f"def load():\n    {TABLE}\n    return df\ndf = load()",
        *SPREAD,
        RESCALE + SPREAD[0],
        "to_review",
    ),
    "with a check of its shape": (
        TABLE,
        SPREAD[0],
        f"assert len(df) == 5\n{SPREAD[1]}",
        RESCALE + SPREAD[0],
        "to_review",
    ),
    "by a public helper": (
        f"{TABLE}\ndef want(): return df.x.std()",
        SPREAD[0],
        "assert spread == want()",
        RESCALE + SPREAD[0],
        "to_review",
    ),
    "gains a column": (TABLE, *GAIN, RESCALE + GAIN[0], "to_review"),
    "gains one, and loses rows": (TABLE, *GAIN, "df = df[df.x > 1].copy()\n" + GAIN[0], "to_review"),
    "gains one, sorted": (TABLE, *GAIN, f"{SORT}df = df.set_index('y')\n{GAIN[0]}", "correct"),
    "gains one, and another type": (TABLE, *GAIN, "df['x'] = df.x.astype(int)\n" + GAIN[0], "correct"),
    "the test changes it": ("xs = [2, 1]", "def order(a): a.sort()", "order(xs)\nassert xs[0] == 1", None, "correct"),
}
BY_DEFAULT = ("rescaled", "appended", "column added", "sorted first", "random")
OTHERS = tuple(name for name in CASES if name not in BY_DEFAULT)


@pytest.mark.slow
@pytest.mark.parametrize("names", [BY_DEFAULT, pytest.param(OTHERS, marks=pytest.mark.slow)], ids=["few", "others"])
def test_a_changed_given_earns_nothing_and_a_harmless_change_costs_nothing(tmp_path, runner, names):
    cells = [cell("import numpy as np\nimport pandas as pd\nrng = np.random.default_rng(1)"), answer("first", "a = 1")]
    for name in names:
        data, solution, test, *_ = CASES[name]
        cells += [text(f"Now do {name}."), cell(data), answer(name, solution), graded(name, "", hidden=test)]
    exercise = Imported(tmp_path, runner, cells, {"t.csv": "x\n1\n2\n4"})
    assert all(each.tests[0].plan for each in exercise.questions.values())
    answers = {name: CASES[name][3] or CASES[name][1] for name in names}
    other_draws = "np.random.rand(), np.random.default_rng(), rng.random()"
    marks = exercise.marks(handed_in(cells, first=other_draws, **answers))
    assert {name: each.verdict for name, each in marks.items()} == {name: CASES[name][-1] for name in names}
    words = marks["rescaled" if "rescaled" in names else "changed and wrong"].feedback
    assert "Your notebook changes `df`" in words and "df.x.std()" not in words


@pytest.mark.slow
def test_an_edit_of_the_cell_that_gives_the_data_earns_nothing(tmp_path, runner):
    test = cell("# HIDDEN\ndef check(total, xs):\n    assert total == sum(xs)")
    solution = cell("xs = [3, 1, 2]\ntotal = sum(xs) # SOLUTION")
    config = raw("# ASSIGNMENT CONFIG\ntests:\n  ok_format: false")
    exercise = Imported(tmp_path, runner, [config, *question("q", [solution], [test])])
    assert exercise.scores([cell("xs = [3, 1]\ntotal = sum(xs)")]) == {"q": None}
    assert exercise.scores([cell("xs = [1, 2, 3]\ntotal = 6")]) == {"q": 1}


@pytest.mark.slow
def test_a_list_that_the_answer_fills_is_no_given_and_may_be_filled_in_another_cell(tmp_path, runner):
    filling = cell("ys = []\n### BEGIN SOLUTION\nys.append(1)\n### END SOLUTION", grade_id="a", solution=True)
    test = graded("q", "assert ys == [1]")
    assert Imported(tmp_path, runner, [filling, test]).scores([cell("ys = []"), cell("ys.append(1)"), test]) == {"q": 1}


OWN_TEST = """
# %%
from grader.author import ask, exercise, redraw, test
exercise(givens=["xs"], variants=2)

# %%
xs = [3, 1, 2]

# %%
### BEGIN SOLUTION
top = max(xs)
### END SOLUTION
ask("top")

# %%
### BEGIN SOLUTION
total = sum(xs)
### END SOLUTION

# %%
@test("sum", hidden=True)
def adds_up():
    assert total == sum(xs)

@redraw
def other(rng):
    return {"xs": rng.integers(10, 99, 3).tolist()}
"""


@pytest.mark.slow
def test_our_own_tests_use_the_data_of_the_students_variant(tmp_path, runner, grade):
    built_course(tmp_path, runner, sums=OWN_TEST)
    for code, verdict in (("total = sum(xs)", "correct"), ("xs.pop()\ntotal = sum(xs)", "to_review")):
        work = NotebookCode("sums", tmp_path).solved()
        work.nodes[work.find("total = ")]["source"] = code
        work.nodes[work.find("student_id =")]["source"] = "student_id = 'ada'"
        result = grade(work)
        assert result.variant and marks_of(result)["sum"].verdict == verdict


@given(st.lists(st.integers(0, 4), min_size=1, max_size=8).flatmap(lambda v: st.tuples(st.just(v), st.permutations(v))))
def test_any_order_of_the_rows_is_undone_and_any_other_change_is_no_rearrangement(pair):
    values, shuffled = pair
    for make in (list, np.array, pd.Series, lambda rows: pd.DataFrame({"x": rows})):
        found = Rearrangement.between(make(values), make(shuffled))
        assert np.array_equal(
            found.undone_in(make([-each for each in shuffled]), True), make([-each for each in values])
        )
        assert not Rearrangement.between(make(values), make([shuffled[0] + 1, *shuffled[1:]]))
        assert not Rearrangement.between(make(values), make(shuffled[1:]))
