"""A prompt asks for a table that isn't marked itself. A slip in it costs once, and later work is judged on its own."""

import pytest

from tests.support.notebooks import NotebookCode, line_of, marks_of, quick_course

SOLUTION = """
# %%
import numpy as np
import pandas as pd
from scipy import stats
rng = np.random.default_rng(8)
lines = pd.DataFrame({"order": rng.integers(0, 60, 200), "shop": rng.choice(["Ash", "Elm", "Oak"], 200)})
lines["price"], lines["kilos"] = rng.gamma(3, 4, 200).round(2), rng.gamma(4, 1, 200).round(2)
lines["status"], lines["late"] = rng.choice(["sent", "Sent ", "lost"], 200), rng.random(200) < 0.3
# %% [markdown]
# Make `sales`, the lines that were sent, with a column `net` that takes off 20%. Set `total` to its sum.
# %%
### BEGIN SOLUTION
sales = lines[lines["status"].str.strip().str.lower() == "sent"].copy()
sales["net"] = sales["price"] * 0.8
total = sales["net"].sum()
### END SOLUTION
ask("total", points=2)
# %% [markdown]
# Set `basket` to the mean value of an order.
# %%
### BEGIN SOLUTION
basket = sales.groupby("order")["net"].sum().mean()
### END SOLUTION
ask("basket", points=2)
# %% [markdown]
# Set `rates` to each shop's typical price for a kilo.
# %%
### BEGIN SOLUTION
rates = (sales["net"] / sales["kilos"]).groupby(sales["shop"]).median()
### END SOLUTION
ask("rates", points=2)
# %% [markdown]
# Set `lateness` to the share of each shop's sales that were late.
# %%
### BEGIN SOLUTION
lateness = sales.groupby("shop")["late"].mean()
### END SOLUTION
ask("lateness", points=2)
# %% [markdown]
# Set `middle` to the limits of the middle 95% of the prices, without using `quantile`.
# %%
### BEGIN SOLUTION
middle = tuple(np.percentile(lines["price"], [2.5, 97.5]))
### END SOLUTION
ask("middle", points=2)
# %%
def margin(spread, level):
    ### BEGIN SOLUTION
    z = stats.norm.ppf(1 - (1 - level) / 2)
    return z * spread / 3
    ### END SOLUTION
ask("margin", points=2, cases=[(2.5, 0.9), (4, 0.99), (1, 0.8), (7, 0.5)])
"""
BOTCHED = "sales = lines.head(150).assign(net=lambda each: each.price.round() - 1)\ntotal = sum(sales.net)"
CHAINED = """sales = lines[lines.status != "lost"].copy()
sales["net"] = sales.price
sales[sales.price > 0]["net"] = sales.price * 0.8
total = sales.net.sum()"""


@pytest.fixture(scope="module")
def solved(tmp_path_factory, runner):
    root = quick_course(tmp_path_factory.mktemp("shop"), runner, "slip_credit = 0.5", shop=SOLUTION)
    return lambda: NotebookCode("shop", root).solved()


@pytest.mark.slow
def test_later_answers_are_judged_with_the_right_table_though_no_edit_mends_the_students(solved, grade):
    work = solved().answer(
        total=BOTCHED,
        basket="basket = sales.net.sum() / sales.order.nunique()",
        rates="rates = (sales.net / sales.kilos).groupby(sales.shop).mean()",
        lateness="lateness = sales.groupby('shop').kilos.max()",
    )
    marks = marks_of(grade(work))
    assert [marks[name].score for name in ("total", "basket", "rates", "lateness")] == [0, 2, 1, 0]
    assert marks["basket"].verdict == "carried" and line_of(marks["rates"], work).startswith("rates =")
    assert "without the data in `late`" in marks["lateness"].feedback and "all above 1" in marks["lateness"].feedback


@pytest.mark.slow
def test_a_sound_table_with_the_students_own_names_is_kept(solved, grade):
    work = solved().answer(
        total="sales = lines[lines.status != 'lost'].assign(net=lines.price * 0.8, own=1)\ntotal = 7.5",
        basket="basket = total / sales.groupby('order').own.max().sum()",
    )
    assert marks_of(grade(work))["basket"].verdict == "carried"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "code", "words", "score"),
    [
        ("basket", "basket = np.median(sales.net) * 1.5", "without the data in `order`", 0),
        ("rates", "by = sales.groupby('shop')\nrates = by.net.sum() / by.kilos.sum()", "division comes after", 0),
        ("lateness", "late = sales[sales.late]\nlateness = late.shop.value_counts() / len(late)", "add up to 1", 0),
        ("middle", "middle = np.percentile(lines.price, 5), np.percentile(lines.price, 95)", "too narrow", 1),
        ("margin", "def margin(spread, level):\n    z = 1.96\n    return spread * z / 3", "`z` isn't worked out", 1),
        ("margin", "def margin(spread, level):\n    return np.log(spread + 4)", "never uses `level`", 0),
        ("total", CHAINED, "makes a copy", 1),
        ("middle", "middle = tuple(lines.price.quantile([0.025, 0.975]))", "against the question", None),
    ],
)
def test_a_wrong_approach_is_told_how_it_uses_the_data(solved, grade, name, code, words, score):
    mark = marks_of(grade(solved().answer(**{name: code})))[name]
    assert words in mark.feedback and mark.score == score, mark.feedback
