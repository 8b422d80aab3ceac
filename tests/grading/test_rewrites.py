"""A right answer keeps its mark however it is written, under redraws too."""

import random

import pytest

from tests.support.notebooks import SPLIT, NotebookCode, built_course, not_correct

SOLUTION = """
# %%
exercise(data=["rain.csv"])
# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

class Stock:
    def __init__(self, sizes):
        self.sizes = list(sizes)
    def above(self, least):
        return Stock(each for each in self.sizes if each > least)

n = 10
pair = (48, 18)
marks = [3, 8, 15]
stock = Stock([1, 5, 9])
rain = pd.read_csv(data_file("rain.csv"))
# %%
@redraw
def other_givens(rng):
    return {"n": 15, "pair": (114, 48), "marks": [40, 3, 20, 8], "stock": Stock([2, 7, 11, 30])}

@redraw
def other_file(rng):
    return {"rain.csv": rain.assign(mm=rain["mm"] * 3 + 1), "n": 4, "marks": [15, 3, 8, 9]}
# %%
### BEGIN SOLUTION
total = n * (n + 1) // 2
### END SOLUTION
ask("total", kind="formula")
# %%
### BEGIN SOLUTION
divisor = int(np.gcd(*pair)) + pair[0]
### END SOLUTION
ask("divisor", kind="formula")
# %%
### BEGIN SOLUTION
spread = max(marks) - sum(marks) / len(marks)
### END SOLUTION
ask("spread", kind="formula")
# %%
### BEGIN SOLUTION
large = sum(stock.above(3).sizes)
### END SOLUTION
ask("large", kind="formula")
# %%
### BEGIN SOLUTION
wettest = rain["mm"].max()
### END SOLUTION
ask("wettest", kind="formula")
# %%
### BEGIN SOLUTION
chart, ax = plt.subplots()
ax.bar(rain["year"], rain["mm"])
### END SOLUTION
ask("chart", kind="formula")
"""
# A line of dashes is where a cell may be split.
WAYS = {
    "total": [
        "total = 0\n---\nwhile n > 0:\n    total += n\n    n = n - 1",
        "def upto(n):\n    t = 0\n    while n:\n        t, n = t + n, n - 1\n    return t\n---\ntotal = upto(n)",
        "def upto(n):\n    if n == 0:\n        return 0\n    n = n - 1\n    return n + 1 + upto(n)\ntotal = upto(n)",
        "total = 0\nwhile n:\n    below = n - 1\n    total += n\n    n = below",
        "total = 0\nwhile n > 10:\n    total += n\n    n -= 1\n---\ntotal += sum(range(n + 1))",
        "last, total = n, 0\n---\nfor n in range(last + 1):\n    total += n",
        "last = n\nn = total = 0\n---\nwhile n < last:\n    n += 1\n    total += n",
        "n = 10\n---\ntotal = int(np.arange(n + 1).sum())",
        "last = n\n---\nn = 10  # decimals\ntotal = sum(range(last + 1)) * n // 10",
        "def size():\n    n = 10\n    return n\n---\ntotal = %time sum(range(size() + 1))",
    ],
    "divisor": [
        "first = pair[0]\nwhile pair[1]:\n    pair = (pair[1], pair[0] % pair[1])\n---\ndivisor = pair[0] + first",
        "import math\n---\ndivisor = math.gcd(*pair) + pair[0]",
    ],
    "spread": [
        "marks = sorted(marks)\n---\nspread = marks[-1] - np.mean(marks)",
        "marks = []\n---\nfor each in (3, 8, 15):\n    marks.append(each)\n---\nspread = max(marks) - np.mean(marks)",
        "def positive(x):\n    assert x > 0\n    return x\nkept = []\nfor each in [*marks, -1]:\n    try:\n"
        "        kept.append(positive(each))\n    except AssertionError:\n        pass\n---\n"
        "spread = max(kept) - np.mean(kept)",
        "left = sorted(marks)\nassert (top := left.pop()) == 15\n---\nspread = top - np.mean(marks)",
    ],
    "large": [
        "stock = stock.above(3)\n---\nlarge = sum(stock.sizes)",
        "all_sizes = stock.sizes\nstock = Stock([3])\n---\nlarge = sum(s for s in all_sizes if s > stock.sizes[0])",
        "stock = Stock([1, 5, 9])\n---\nlarge = sum(stock.above(3).sizes)",
    ],
    "wettest": [
        "wettest = 0\n---\nfor mm in rain.mm:\n    wettest = max(wettest, mm)",
        "import polars as pl\n---\nwettest = pl.read_csv('rain.csv').select(pl.col('mm').max())",
        "rain = rain.sort_values('mm')\n---\nwettest = rain.mm.iloc[-1]",
    ],
    "chart": [
        "chart = rain.plot.bar(x='year', y='mm')",
        "import seaborn as sns\n---\nplt.figure()\nchart = sns.barplot(rain, x='year', y='mm')",
        "import plotly.express as px\n---\nchart = px.bar(rain, x='year', y='mm')",
    ],
}
CHECKS = [
    "assert rain.mm.sum() == 18",
    "np.testing.assert_allclose(rain.mm.mean(), 6)",
    "if rain.mm.max() != 9:\n    raise ValueError('not my data')",
    "def verify(table):\n    assert table.mm.min() == 4, 'wrong file'\nverify(rain)",
    "assert rain[rain.mm == 9].index[0] >= 0",
    "print(list(rain.mm).index(9))\nwhere = rain.set_index('mm').year[4]",
]


@pytest.fixture(scope="module")
def course(tmp_path_factory, runner):
    root = tmp_path_factory.mktemp("rewrites")
    (root / "data").mkdir()
    (root / "data" / "rain.csv").write_text("year,mm\n2021,5\n2022,9\n2023,4\n")
    built_course(root, runner, sums=SOLUTION)
    return root


@pytest.mark.parametrize("seed", range(max(map(len, WAYS.values()))))
@pytest.mark.slow
def test_rewrites_of_a_solved_notebook_score_the_same(course, grade, seed):
    rng, work = random.Random(seed), NotebookCode("sums", course)
    for name, ways in WAYS.items():
        code = f"{rng.choice(CHECKS)}\n{ways[seed % len(ways)]}"
        *first, last = code.split("\n---\n") if rng.random() < 0.5 else [code.replace("\n---", "")]
        work.answer(**{name: last})
        at = work.find(f'check("{name}")') - 1
        work.nodes[at:at] = [{"cell_type": "code", "source": each} for each in first]
    result = grade(work)
    assert (not_correct(result), result.notes) == ({}, ()), [each.feedback for each in result.questions]


def test_typed_values_are_still_caught(course, grade):
    typed = {"total": "total = 55", "large": "assert True\nlarge = 14", "wettest": "mm = 9\nwettest = mm"}
    assert not_correct(grade(NotebookCode("sums", course).solved().answer(**typed))) == dict.fromkeys(
        typed, "hard-coded"
    )


def test_an_assert_on_the_data_as_shown_survives_a_redrawn_file(grade):
    work = NotebookCode(SPLIT).solved().edit("train_accuracy =", "assert X.iloc[0, 0] == 39.1\ntrain_accuracy =")
    assert not_correct(grade(work)) == {}
