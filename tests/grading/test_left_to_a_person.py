"""Answers that the grader can call neither right nor wrong from their value, and others like them that it can."""

import pandas as pd
import pytest

from tests.support.notebooks import NotebookCode, marks_of, quick_course

SOLUTION = """
# %%
import matplotlib.pyplot as plt
import pandas as pd
from scipy import stats
cars = pd.DataFrame({"year": [2003, 2009, 2010, 2014, 2021], "km": [90.5, 70.5, 82.5, 31.5, 8.5]})
cars["sold"] = pd.to_datetime(["2024-01-05", "2024-02-09", "2024-02-11", "2024-03-01", "2024-04-20"])
sample = pd.Series(range(300)) % 7
# %%
### BEGIN SOLUTION
mean_year = cars.year.mean()
### END SOLUTION
ask("mean_year")
# %% [markdown]
# Give the statistic and its p-value.
# %%
### BEGIN SOLUTION
outcome = tuple(stats.ttest_1samp(sample, 1.5))
### END SOLUTION
ask("outcome")
# %%
### BEGIN SOLUTION
old = cars[cars.km > 31.5].iloc[1:]
### END SOLUTION
ask("old")
# %%
def first(series):
    ### BEGIN SOLUTION
    return series.iloc[0]
    ### END SOLUTION
ask("first", cases=[(pd.Series([4, 5], ["a", "b"]),), (pd.Series([6, 7], ["c", "d"]),)])
# %%
### BEGIN SOLUTION
chart = cars.groupby(cars.sold.dt.to_period("M")).km.sum().plot.bar()
### END SOLUTION
ask("chart")
"""
BY_MONTH = "cars.groupby(cars.sold.dt.month.rename('month')).km"


@pytest.fixture(scope="module")
def solved(tmp_path_factory, runner):
    root = quick_course(tmp_path_factory.mktemp("cars"), runner, cars=SOLUTION)
    return lambda: NotebookCode("cars", root).solved()


@pytest.mark.parametrize(
    "answers",
    [
        {
            "mean_year": ("mean_year = cars.year.median()", "to_review"),
            "outcome": ("outcome = tuple(stats.ttest_1samp(sample, 1.5, alternative='greater'))", "to_review"),
            "old": ("old = cars.iloc[1:3].sort_values('km', ascending=False).reset_index(drop=True)", "correct"),
            "first": ("def first(series):\n    return series[0]", "to_review" if pd.__version__ >= "3" else "correct"),
            "chart": (f"{BY_MONTH}.sum().plot.bar()\nplt.show()\nchart = plt.gcf()", "to_review"),
        },
        {
            "mean_year": ("mean_year = round(cars.year.mean(), -1)", "correct"),
            "outcome": ("outcome = stats.ttest_1samp(sample, 1.5).statistic, 0.0", "correct"),
            "old": ("old = cars.iloc[:2].reset_index(drop=True)", "wrong"),
            "first": ("def first(series):\n    return dict(series)[0]", "wrong"),
            "chart": (f"chart = {BY_MONTH}.sum().plot.bar()", "correct"),
        },
        {"mean_year": ("mean_year = 2011", "correct"), "chart": ("chart = plt.figure()", "wrong")},
    ],
)
def test_only_a_doubtful_answer_goes_to_a_person(solved, grade, answers):
    marks = marks_of(grade(solved().answer(**{name: code for name, (code, _) in answers.items()})))
    assert {name: marks[name].verdict for name in answers} == {name: each for name, (_, each) in answers.items()}


@pytest.mark.parametrize(("later", "verdict"), [("mean", "to_review"), ("min", "wrong")])
def test_an_answer_that_is_mended_below_its_check_goes_to_a_person(solved, grade, later, verdict):
    work = solved().answer(mean_year="mean_year = cars.year.max()").insert(f"mean_year = cars.year.{later}()")
    assert marks_of(grade(work))["mean_year"].verdict == verdict
