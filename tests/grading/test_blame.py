"""A slip costs marks in the question whose code has it, and no right line or step is blamed."""

import pytest

from tests.support.notebooks import NotebookCode, line_of, marks_of, quick_course

pytestmark = pytest.mark.slow

SOLUTION = """
# %%
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LinearRegression, Ridge
rng = np.random.default_rng(8)
sales = pd.DataFrame({"shop": rng.choice(["Yew", "Ash", "Elm"], 240), "qty": rng.integers(1, 9, 240)})
sales["price"] = rng.gamma(4, 12, 240).round(2) + np.where(rng.random(240) < 0.1, np.nan, 0)
sales["age"] = rng.normal(40, 12, 240).round(1)
# %% [markdown]
# Set `filled` to the sales with 0 for each missing price. Leave `sales` unchanged.
# %%
### BEGIN SOLUTION
filled = sales.fillna(0)
### END SOLUTION
ask("filled")
# %%
### BEGIN SOLUTION
n_missing = sales.price.isna().sum()
### END SOLUTION
ask("n_missing")
# %%
### BEGIN SOLUTION
mean_price = sales.price.mean()
### END SOLUTION
ask("mean_price")
# %% [markdown]
# Store the natural logarithms of the ages in `logs`, and set `n_older` to how many of those are above their median.
# %%
### BEGIN SOLUTION
logs = np.log(sales.age)
n_older = (logs > logs.median()).sum()
### END SOLUTION
ask("n_older")
# %%
### BEGIN SOLUTION
n_big = (sales.qty >= 5).sum()
### END SOLUTION
ask("n_big")
# %%
### BEGIN SOLUTION
centre = logs.mean()
### END SOLUTION
ask("centre")
# %%
### BEGIN SOLUTION
fit = stats.linregress(np.log10(sales.age), np.log10(sales.qty))
law = (10 ** fit.intercept, fit.slope)
### END SOLUTION
ask("law")
# %%
### BEGIN SOLUTION
at_fifty = law[0] * 50 ** law[1]
### END SOLUTION
ask("at_fifty")
# %%
### BEGIN SOLUTION
best = sales.groupby("shop").qty.sum().idxmax()
### END SOLUTION
ask("best")
# %%
### BEGIN SOLUTION
totals = sales.groupby("shop").age.sum()
shops = sales.groupby("shop").agg(n=("qty", "size")).assign(years=totals, each=totals / 7)
### END SOLUTION
ask("shops")
# %% [markdown]
# Set `interval` to a 95% confidence interval for the mean age.
# %%
### BEGIN SOLUTION
interval = stats.t.interval(0.95, 239, sales.age.mean(), sales.age.sem())
### END SOLUTION
ask("interval")
# %%
### BEGIN SOLUTION
line = LinearRegression().fit(sales[["age"]], sales["qty"])
### END SOLUTION
ask("line")
# %% [markdown]
# Set `divisors` to those of 360, in increasing order.
# %%
### BEGIN SOLUTION
divisors = [each for each in range(1, 361) if 360 % each == 0]
### END SOLUTION
ask("divisors")
# %%
### BEGIN SOLUTION
has_gaps = bool(sales.price.hasnans)
### END SOLUTION
ask("has_gaps")
# %%
def hits(guesses, truths):
    ### BEGIN SOLUTION
    return sum(guess == truth for guess, truth in zip(guesses, truths))
    ### END SOLUTION
ask("hits", cases=[([1, 0, 1], [1, 0, 0]), ([1, 1], [1, 0])])
"""
LAW = "fit = stats.linregress(np.log10(sales.age), np.log10(sales.qty))\n"
AROUND_THE_MEAN = "m, s = sales.age.mean(), sales.age.sem()\ninterval = m - {0} * s, m + {0} * s"


@pytest.fixture(scope="module")
def solved(tmp_path_factory, runner):
    root = quick_course(tmp_path_factory.mktemp("sales"), runner, "slip_credit = 0.5", sales=SOLUTION)
    return lambda: NotebookCode("sales", root).solved()


def verdicts(marks):
    return {name: mark.verdict for name, mark in marks.items() if mark.verdict != "correct"}


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("filled = sales\nfilled['price'] = filled['price'].fillna(0)", 1),
        ("sales.fillna(0, inplace=True)\nfilled = sales.copy()", 0),
        ("sales = sales.fillna(0)\nfilled = sales", 0),
    ],
)
def test_a_change_to_a_given_table_costs_no_later_right_answer(solved, grade, code, line):
    work = solved().answer(filled=code)
    marks = marks_of(grade(work))
    later = {"n_missing": "carried", "mean_price": "carried", "has_gaps": "to_review"}
    assert verdicts(marks) == {"filled": "to_review"} | later
    assert line_of(marks["filled"], work) == code.split("\n")[line]


def test_a_change_to_a_given_table_excuses_no_later_slip(solved, grade):
    work = solved().answer(filled="filled = sales = sales.fillna(0)", mean_price="mean_price = sales.price.max() - 3")
    assert marks_of(grade(work))["mean_price"].score == 0


def test_a_harmless_change_matters_only_where_the_prompt_forbids_it(solved, grade):
    work = solved().answer(
        filled="sales.sort_values('age')\nfilled = sales.fillna(0)",
        n_big="sales['big'] = sales.qty > 4\nn_big = sales.big.sum()",
    )
    assert verdicts(marks_of(grade(work))) == {}
    work.answer(filled="filled = sales.fillna(0)\nsales['known'] = sales.price.notna()")
    assert verdicts(marks_of(grade(work))) == {"filled": "to_review"}


def test_a_slip_in_a_variable_that_an_earlier_prompt_asks_for_is_that_question_s(solved, grade):
    work = solved().edit("np.log(sales.age)", "np.log2(sales.age)")
    marks = marks_of(grade(work))
    assert verdicts(marks) == {"n_older": "to_review", "centre": "carried"}
    assert line_of(marks["n_older"], work).startswith("logs =")


def test_a_slip_in_one_entry_of_a_pair_follows_through_its_variable(solved, grade):
    work = solved().answer(law=f"{LAW}z, c = fit[:2]\nlaw = c, z", at_fifty="at_fifty = c * 50 ** z")
    assert verdicts(marks_of(grade(work))) == {"law": "partial", "at_fifty": "carried"}


def test_a_later_slip_is_not_put_down_to_a_line_that_an_earlier_answer_needs(solved, grade):
    work = solved().answer(
        n_big="big = sales[sales.qty >= 5]\nn_big = len(big) + 1", centre="centre = np.log(big.age).mean()"
    )
    assert marks_of(grade(work))["centre"].score < 1


@pytest.mark.parametrize(
    ("name", "code", "verdict", "said", "unsaid"),
    [
        ("interval", AROUND_THE_MEAN.format(2), "to_review", "2 standard errors", "isn't right"),
        ("interval", AROUND_THE_MEAN.format("2 * 1.2"), "partial", "its width is not", "standard errors"),
        ("best", "best = sales.groupby('shop').qty.sum().nlargest(1)", "to_review", "as its label", "a number"),
        ("best", "best = sales.groupby('shop').qty.sum().nsmallest(1)", "partial", "is a Series", "is a number"),
        ("mean_price", "mean_price = sales.price.sum() / len(sales)", "partial", "missing value", "doesn't belong"),
        ("mean_price", "mean_price = sales.price.median()", "partial", "`median`", "The rest"),
        ("n_big", "n_big = sales[sales.qty >= 5][['age', 'qty']].count()", "wrong", "a Series", "average"),
        ("line", "line = Ridge().fit(sales[['age']], sales.qty)", "partial", "another kind", "isn't given"),
        ("divisors", "divisors = list({n for n in range(1, 361) if not 360 % n})", "partial", "is off", "belong"),
        ("filled", "filled = sales.fillna(0)[['shop', 'qty']]", "partial", "the selection", "index"),
        ("law", f"{LAW}law = np.exp(fit.intercept), fit.slope", "partial", "`exp`", "`log10`"),
        (
            "shops",
            "shops = sales.groupby('shop').agg(n=('qty', 'size'), years=('age', 'sum'), each=('age', np.ptp))",
            "partial",
            "Only `each` is off",
            "left out",
        ),
        (
            "hits",
            "def hits(guesses, truths):\n    return sum(a == b for a, b in list(zip(guesses, truths))[1:])",
            "partial",
            "`[1:]`",
            "`==`",
        ),
    ],
)
def test_the_feedback_names_no_slip_that_the_student_did_not_make(solved, grade, name, code, verdict, said, unsaid):
    mark = marks_of(grade(solved().answer(**{name: code})))[name]
    assert (mark.verdict, said in mark.feedback, unsaid in mark.feedback) == (verdict, True, False), mark.feedback


FOLDS = """
# %%
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
X = np.random.default_rng(1).normal(size=(60, 3))
y = X @ [1, 2, 3] + np.sin(np.arange(60))
# %% [markdown]
# Use five shuffled folds throughout, with the seed 0.
# %%
### BEGIN SOLUTION
folds = KFold(5, shuffle=True, random_state=0)
score = cross_val_score(Ridge(), X, y, cv=folds).mean()
### END SOLUTION
ask("score")
# %%
### BEGIN SOLUTION
scores = {}
for alpha in np.logspace(-2, 3, 12):
    scores[alpha] = cross_val_score(make_pipeline(StandardScaler(), Ridge(alpha)), X, y, cv=folds).mean()
### END SOLUTION
ask("scores")
"""


@pytest.mark.parametrize(("scaler", "is_repeated"), [("StandardScaler()", True), ("None", False)])
def test_a_slip_that_is_repeated_in_slow_code_is_named(tmp_path, runner, grade, scaler, is_repeated):
    loop = "scores = {}\nfor a in np.logspace(-2, 3, 12):\n"
    loop += f"    scores[a] = cross_val_score(make_pipeline({scaler}, Ridge(a)), X, y, cv=5).mean()"
    work = NotebookCode("folds", quick_course(tmp_path, runner, folds=FOLDS))
    mark = marks_of(grade(work.answer(score="score = cross_val_score(Ridge(), X, y, cv=5).mean()", scores=loop)))[
        "scores"
    ]
    assert ("cv=5).mean()`: this has the same slip as your `score`" in mark.feedback) == is_repeated, mark.feedback
