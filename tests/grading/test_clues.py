"""Where no small edit mends an answer, the feedback still says what its code shows, and says only that."""

import pytest

from tests.support.notebooks import NotebookCode, line_of, marks_of, quick_course

SOLUTION = """
# %%
import numpy as np
import pandas as pd
from scipy import stats
rng = np.random.default_rng(5)
trees = pd.DataFrame({"girth": rng.uniform(1, 9, 40).round(2), "site": ["hill", "vale"] * 20})
trees["height"] = (2 * trees.girth + rng.normal(0, 3, 40)).round(2)
weights = rng.uniform(1, 2, 40).round(2)
young = trees.iloc[:25]
# %%
### BEGIN SOLUTION
fit = stats.linregress(young.girth, young.height)
line = np.exp(fit.slope), np.exp(fit.intercept)
### END SOLUTION
ask("line")
# %% [markdown]
# Set `typical` to the mean height, weighted by `weights`.
# %%
### BEGIN SOLUTION
typical = np.average(trees.height, weights=weights)
### END SOLUTION
ask("typical")
# %%
### BEGIN SOLUTION
sites = trees.groupby("site")[["girth", "height"]].mean()
sites["spread"] = trees.groupby("site").height.std() / sites.height
### END SOLUTION
ask("sites")
# %%
def gap(first, second):
    ### BEGIN SOLUTION
    return float(np.mean(second) - np.mean(first))
    ### END SOLUTION
ask("gap", cases=[([1, 2.5], [4.25, 9]), ([3.5, 1], [0.125]), ([7], [1, 2, 4])])
# %%
def total(values):
    ### BEGIN SOLUTION
    return float(np.nansum(values))
    ### END SOLUTION
ask("total", cases=[([1, 2.5],), ([4, 5],), ([np.nan, 3],), ([6, 1.5, 2],)])
"""
SITES = "sites = trees.groupby('site')[['girth', 'height']].mean()\n"


@pytest.fixture(scope="module")
def solved(tmp_path_factory, runner):
    root = quick_course(tmp_path_factory.mktemp("trees"), runner, "slip_credit = 0.5", trees=SOLUTION)
    return lambda: NotebookCode("trees", root).solved()


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("name", "code", "words", "line"),
    [
        (
            "line",
            "r = stats.linregress(trees.girth, trees.height)\nline = 2 * r.slope ** 3, 5 - r.intercept",
            "`linregress` is given other rows",
            "r = ",
        ),
        (
            "line",
            "r = stats.linregress(young.height, young.girth)\nline = 2 * r.slope ** 3, 5 - r.intercept",
            "arguments of `linregress` are in the wrong order",
            "r = ",
        ),
        ("typical", "typical = (trees.height.max() + trees.height.min()) / 2", "never uses `weights`", ""),
        (
            "sites",
            f"{SITES}wide = trees.groupby('site').girth.agg(np.ptp)\nsites['spread'] = np.log(wide) - 1\nsites = "
            "sites.copy()",
            "Only `spread` is off",
            "",
        ),
        ("gap", "import statistics as s\ngap = lambda *both: s.fmean(both[0]) - s.fmean(both[1])", "wrong sign", ""),
        (
            "total",
            "from functools import reduce\nfrom operator import add\ntotal = lambda each: reduce(add, each)",
            "only where the input has a missing value",
            "",
        ),
    ],
)
def test_the_feedback_says_what_the_code_shows(solved, grade, name, code, words, line):
    work = solved().answer(**{name: code})
    mark = marks_of(grade(work))[name]
    assert words in mark.feedback and "left out" not in mark.feedback, mark.feedback
    assert line_of(mark, work).startswith(line) and mark.score < mark.max_score
