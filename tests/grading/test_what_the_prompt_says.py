"""A choice that a prompt leaves open costs no marks, and a demand that it makes in words isn't ignored."""

import pytest

from grader.questions.prompts import asks_to_reset_the_index, methods_ruled_out
from tests.support.notebooks import NotebookCode, marks_of, quick_course

SOLUTION = """
# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
rng = np.random.default_rng(2)
parcels = pd.DataFrame({"lb": rng.gamma(9, 2, 90), "month": rng.integers(1, 9, 90), "by": ["air", "sea", "sea"] * 30})
air, sea = parcels.lb[parcels.by == "air"], parcels.lb[parcels.by == "sea"]
# %% [markdown]
# Set `kg` to the mean weight in kilograms.
# %%
### BEGIN SOLUTION
kg = parcels.lb.mean() / 2.2
### END SOLUTION
ask("kg")
# %% [markdown]
# Set `p` to the p-value of a t-test of `air` against `sea`.
# %%
### BEGIN SOLUTION
p = stats.ttest_ind(air, sea).pvalue
### END SOLUTION
ask("p")
# %% [markdown]
# Set `limits` to a 95% confidence interval for the mean weight.
# %%
### BEGIN SOLUTION
limits = stats.t.interval(0.95, 89, parcels.lb.mean(), parcels.lb.sem())
### END SOLUTION
ask("limits")
# %% [markdown]
# Set `heavy` to the parcels over 20 lb, and reset the index.
# %%
### BEGIN SOLUTION
heavy = parcels[parcels.lb > 20].reset_index(drop=True)
### END SOLUTION
ask("heavy")
# %% [markdown]
# Draw `chart`, with a bar for the number of parcels in each month.
# %%
### BEGIN SOLUTION
chart = parcels.groupby("month").size().plot.bar(xlabel="Month", ylabel="Parcels")
### END SOLUTION
ask("chart")
# %% [markdown]
# Set `busiest` to the weights of the three months with the most weight, the largest first.
# %%
### BEGIN SOLUTION
busiest = parcels.groupby("month").lb.sum().nlargest(3)
### END SOLUTION
ask("busiest")
# %% [markdown]
# Set `by_nines` to the sum of each nine weights in turn, as a column vector.
# %%
### BEGIN SOLUTION
by_nines = parcels.lb.to_numpy().reshape(10, 9).sum(axis=1, keepdims=True)
### END SOLUTION
ask("by_nines")
# %% [markdown]
# Set `stones` to all the weights in stones of 14 lb.
# %%
### BEGIN SOLUTION
stones = parcels[["lb"]].to_numpy() / 14
### END SOLUTION
ask("stones")
# %% [markdown]
# Write `excess`, the total by which some weights go over a limit.
# %%
def excess(weights, limit):
    ### BEGIN SOLUTION
    return float((np.asarray(weights) - limit).clip(0).sum())
    ### END SOLUTION
ask("excess", cases=[([1.5, 9.25], 2), ([4.125, 7, 3], 3.5)])
# %% [markdown]
# Write a recursive function `ways`, the number of orders of `n` parcels. Do not use the math module.
# %%
def ways(n):
    ### BEGIN SOLUTION
    return n * ways(n - 1) if n else 1
    ### END SOLUTION
ask("ways", cases=[(0,), (3,), (6,)])
# %%
def is_prime(n):
    ### BEGIN SOLUTION
    return n > 1 and all(n % each for each in range(2, n))
    ### END SOLUTION
ask("is_prime", cases=[(1,), (2,), (15,), (17,), (100,)])
"""
BOOTSTRAP = "limits = np.percentile(rng.choice(parcels.lb, (2000, 90)).mean(axis=1), [{}, 97.5])"
BY_NINES = "by_nines = np.array([part.sum() for part in np.split(parcels.lb.to_numpy(), 10)])"
ON_ITS_SIDE = "chart = parcels.groupby('month').size().plot.barh()\nchart.set(xlabel='{}', ylabel='{}')"


@pytest.fixture(scope="module")
def solved(tmp_path_factory, runner):
    root = quick_course(tmp_path_factory.mktemp("parcels"), runner, "slip_credit = 0.5", parcels=SOLUTION)
    return lambda: NotebookCode("parcels", root).solved()


@pytest.mark.slow
@pytest.mark.parametrize(
    "answers",
    [
        {
            "kg": ("kg = parcels.lb.mean() * 0.4536", "to_review"),
            "p": ("p = stats.ttest_ind(air, sea, equal_var=False).pvalue", "to_review"),
            "limits": (BOOTSTRAP.format(2.5), "to_review"),
            "heavy": ("heavy = parcels.query('lb > 20')", "to_review"),
            "chart": ("chart = parcels.month.value_counts().plot.bar()", "to_review"),
            "by_nines": (BY_NINES, "to_review"),
            "stones": ("stones = parcels.lb.to_numpy() / 14", "correct"),
            "excess": ("def excess(weights, limit):\n    return (weights - limit)[weights > limit].sum()", "to_review"),
            "ways": ("def ways(n):\n    return int(np.prod(range(1, n + 1)))", "to_review"),
            "is_prime": ("def is_prime(n):\n    return n > 1 and all(n % d for d in range(2, n // 2))", "to_review"),
        },
        {
            "kg": ("kg = parcels.lb.mean() * 0.5", "partial"),
            "p": ("p = stats.ttest_ind(air, sea, alternative='less').pvalue", "partial"),
            "limits": (BOOTSTRAP.format(25), "wrong"),
            "heavy": ("heavy = parcels.query('lb > 20').reset_index(drop=True)", "correct"),
            "chart": (ON_ITS_SIDE.format("Parcels", "Month"), "correct"),
            "by_nines": (f"{BY_NINES}[:, None]", "correct"),
            "ways": ("def ways(n):\n    return 1 if n < 2 else ways(n - 1) * n", "correct"),
            "is_prime": ("def is_prime(n):\n    return sum(n % d == 0 for d in range(1, n + 1)) == 2", "correct"),
        },
        {
            "chart": (ON_ITS_SIDE.format("Month", "Parcels"), "partial"),
            "heavy": ("heavy = parcels[parcels.lb > 20].reset_index()", "partial"),
            "ways": ("import math\ndef ways(n):\n    return math.prod([n, ways(n - 1)]) if n else 1", "to_review"),
        },
    ],
)
def test_only_an_open_choice_or_an_ignored_demand_goes_to_a_person(solved, grade, answers):
    marks = marks_of(grade(solved().answer(**{name: code for name, (code, _) in answers.items()})))
    assert {name: marks[name].verdict for name in answers} == {name: each for name, (_, each) in answers.items()}


@pytest.mark.slow
def test_feedback_counts_the_labels_that_a_ranking_lacks_and_does_not_name_them(solved, grade):
    mark = marks_of(grade(solved().answer(busiest="busiest = parcels.groupby('month').lb.sum().nsmallest(3)")))
    assert "lacks 3 of the labels that it needs" in mark["busiest"].feedback


@pytest.mark.parametrize(
    ("prompt", "methods"),
    [
        ("Do not use NumPy or the statistics module.", ["numpy", "statistics"]),
        ("Sum them without a loop.", ["for", "while"]),
        ("Don't use the built-in `sorted` function or pandas.", ["sorted", "pandas"]),
        ("Use NumPy, but no `np.mean`.", ["numpy.mean"]),
        ("Do not use sklearn's `accuracy_score` or `f1_score`.", ["accuracy_score", "f1_score"]),
        ("Count them without using the pandas function `crosstab`.", ["crosstab"]),
        ("Don't use pandas' `crosstab`.", ["crosstab"]),
        ("Don't use SciPy's own t-test.", []),
        ("Use a loop, and report summary statistics without rounding.", []),
    ],
)
def test_what_a_prompt_rules_out_in_words(prompt, methods):
    assert methods_ruled_out(prompt) == methods


@pytest.mark.parametrize(
    ("prompt", "is_asked"),
    [
        ("Do not fill the gaps. Keep the order and reset the index.", True),
        ("You don't need to reset the index.", False),
        ("Do not reset the index.", False),
    ],
)
def test_whether_a_prompt_asks_to_reset_the_index(prompt, is_asked):
    assert asks_to_reset_the_index(prompt) == is_asked
