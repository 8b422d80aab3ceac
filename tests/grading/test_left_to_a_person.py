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
# %% [markdown]
# Set `by_month` to the distance of the cars sold in each month, in calendar order.
# %%
### BEGIN SOLUTION
by_month = cars.groupby(cars.sold.dt.to_period("M")).km.sum()
### END SOLUTION
ask("by_month")
# %%
### BEGIN SOLUTION
counts = pd.crosstab(cars.km > 50, cars.year > 2009)
### END SOLUTION
ask("counts")
# %% [markdown]
# Each car is one order. Set `worn` to a list of the years of those with over 50 km.
# %%
### BEGIN SOLUTION
worn = cars.loc[cars.km > 50, "year"].tolist()
### END SOLUTION
ask("worn")
# %%
### BEGIN SOLUTION
last_sale = cars.sold.max()
weekday = last_sale.day_name()
spread = cars.km.std()
interval = stats.t.interval(0.95, 4, cars.km.mean(), cars.km.sem())
### END SOLUTION
ask("last_sale")
ask("weekday")
ask("spread")
ask("interval")
"""
AROUND_THE_MEAN = "interval = [cars.km.mean() + sign * {} * cars.km.sem() for sign in (-1, 1)]"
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
            "by_month": (f"by_month = {BY_MONTH}.sum().sort_values()", "to_review"),
            "worn": ("worn = sorted(cars.year[:3], reverse=True)", "to_review"),
            "last_sale": (
                "last_sale = '20 April 2024'\nweekday = 'sat'\n"
                "spread = (((cars.km - round(cars.km.mean() + 0.05, 2)) ** 2).sum() / 4) ** 0.5\n"
                + AROUND_THE_MEAN.format(2.776),
                "to_review",
            ),
            "weekday": (None, "to_review"),
            "spread": (None, "correct"),
            "interval": (None, "correct"),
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
        {
            "mean_year": ("mean_year = 2011", "correct"),
            "chart": ("chart = plt.figure()", "wrong"),
            "by_month": (f"by_month = {BY_MONTH}.sum()", "correct"),
            "worn": ("worn = [2014, 2010, 2009]", "wrong"),
            "last_sale": ("last_sale = '21 April 2024'\nweekday = 'Fri'\n" + AROUND_THE_MEAN.format(1.96), "wrong"),
            "weekday": (None, "wrong"),
            "interval": (None, "wrong"),
        },
        {
            "chart": (f"chart = plt.figure()\n{BY_MONTH}.sum().to_frame().plot.bar()", "to_review"),
            "old": ("old = cars.iloc[1:3].set_index('year')", "to_review"),
            "counts": ("counts = pd.crosstab(cars.km > 50, cars.year > 2009, margins=True)", "to_review"),
        },
    ],
)
def test_only_a_doubtful_answer_goes_to_a_person(solved, grade, answers):
    marks = marks_of(grade(solved().answer(**{name: code for name, (code, _) in answers.items() if code})))
    assert {name: marks[name].verdict for name in answers} == {name: each for name, (_, each) in answers.items()}


OPEN_CHOICES = """
# %%
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
shop = pd.DataFrame({"age": np.arange(200) * 7 % 61 + 0.5, "city": list("aabbbcaaab") * 20})
shop["items"] = np.arange(200) % 9
# %% [markdown]
# Set `z` to the standardised ages, fit `line` to predict items from age, and draw `bars` of the cities' counts.
# %%
### BEGIN SOLUTION
z = (shop.age - shop.age.mean()) / shop.age.std()
line = LinearRegression().fit(shop[["age"]], shop["items"])
bars = shop.city.value_counts().plot.bar()
### END SOLUTION
ask("z")
ask("line")
ask("bars")
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spread", "model", "counts", "verdict"),
    [
        ("np.std(shop.age)", "make_pipeline(StandardScaler(), LinearRegression())", "iloc[[1, 0, 2]]", "to_review"),
        ("shop.age.var()", "Ridge()", "iloc[[1, 0]]", "wrong"),
    ],
)
def test_a_choice_that_the_prompt_leaves_open_goes_to_a_person(tmp_path, runner, grade, spread, model, counts, verdict):
    code = f"""
        z = (shop.age - shop.age.mean()) / {spread}
        line = {model}.fit(shop[["age"]], shop["items"])
        bars = shop.city.value_counts().{counts}.plot.bar()
    """
    work = NotebookCode("shop", quick_course(tmp_path, runner, shop=OPEN_CHOICES)).answer(z=code)
    assert [mark.verdict for mark in grade(work).questions] == [verdict] * 3


@pytest.mark.slow
@pytest.mark.parametrize("words", ["from the unscaled age", "from age, without standardising it"])
def test_a_scaled_model_is_wrong_where_the_prompt_rules_scaling_out(tmp_path, runner, grade, words):
    course = quick_course(tmp_path, runner, shop=OPEN_CHOICES.replace("from age", words))
    code = 'line = make_pipeline(StandardScaler(), LinearRegression()).fit(shop[["age"]], shop["items"])'
    assert marks_of(grade(NotebookCode("shop", course).answer(z=code)))["line"].verdict == "wrong"


@pytest.mark.parametrize(("later", "verdict"), [("mean", "to_review"), ("min", "wrong")])
def test_an_answer_that_is_mended_below_its_check_goes_to_a_person(solved, grade, later, verdict):
    work = solved().answer(mean_year="mean_year = cars.year.max()").insert(f"mean_year = cars.year.{later}()")
    assert marks_of(grade(work))["mean_year"].verdict == verdict


OTHER_FORMS = """
# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
club = pd.DataFrame({"age": np.arange(150) * 7 % 61 + 0.5, "kind": ["casual", "member", "member"] * 50})
club["visits"], club["town"] = np.arange(150) % 9 + club.age / 20, list("ababb") * 30
X, y = club[["age", "visits"]], club.kind
young, old = club.visits[club.age < 20], club.visits[club.age >= 20]
# %% [markdown]
# Set `mix` to the share of each kind of visitor in each town.
# %%
### BEGIN SOLUTION
mix = pd.crosstab(club.town, club.kind, normalize="index")
### END SOLUTION
ask("mix")
# %%
### BEGIN SOLUTION
model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
### END SOLUTION
ask("model")
# %%
### BEGIN SOLUTION
p_value = stats.ttest_ind(young, old, equal_var=False).pvalue
differs = p_value < 0.05
### END SOLUTION
ask("p_value")
ask("differs")
# %%
### BEGIN SOLUTION
slope = smf.ols("visits ~ age", club).fit().conf_int().loc["age"]
### END SOLUTION
ask("slope")
# %% [markdown]
# Draw `boxes` of the ages by kind, with a title.
# %%
### BEGIN SOLUTION
boxes = club.boxplot("age", by="kind")
### END SOLUTION
ask("boxes")
"""
WELCH = """
    a, b = young.sem() ** 2, old.sem() ** 2
    degrees = int((a + b) ** 2 / (a**2 / (len(young) - 1) + b**2 / (len(old) - 1)))
    p_value = {} * stats.t.sf(abs(young.mean() - old.mean()) / (a + b) ** 0.5, degrees)
    differs = {!r}
"""
IN_PANELS = (
    "boxes, axes = plt.subplots(1, 2)\nfor ax, (_, part) in zip(axes, club.groupby('{}')):\n    ax.boxplot(part.age)"
)
SCALED_FIRST = "model = make_pipeline({}LogisticRegression()).fit(StandardScaler().fit_transform(X), y)"


@pytest.fixture(scope="module")
def club(tmp_path_factory, runner):
    return quick_course(tmp_path_factory.mktemp("club"), runner, club=OTHER_FORMS)


@pytest.mark.slow
@pytest.mark.parametrize(
    "answers",
    [
        {
            "mix": ("mix = pd.get_dummies(club[['kind']]).groupby(club.town).mean()", "to_review"),
            "model": (SCALED_FIRST.format(""), "to_review"),
            "p_value": (WELCH.format(2, "No"), "to_review"),
            "differs": (None, "to_review"),
            "slope": ("slope = smf.glm('visits ~ age', club).fit().conf_int().loc['age']", "correct"),
            "boxes": (IN_PANELS.format("kind"), "to_review"),
        },
        {
            "mix": (
                "mix = pd.crosstab(club.town, club.kind, normalize='index').reset_index()\n"
                "mix.columns = ['Town', 'Casual', 'Member']",
                "to_review",
            ),
            "model": (SCALED_FIRST.format("StandardScaler(), "), "to_review"),
            "p_value": (WELCH.format(1.5, "Yes"), "wrong"),
            "differs": (None, "wrong"),
            "boxes": (IN_PANELS.format("town"), "wrong"),
        },
        {
            "mix": ("mix = pd.crosstab(club.town, club.kind, normalize='index').style.format('{:.1%}')", "correct"),
            "model": (
                "scaling = make_column_transformer((StandardScaler(), ['visits']), (StandardScaler(), ['age']))\n"
                "model = make_pipeline(scaling, LogisticRegression()).fit(X, y)",
                "correct",
            ),
            "boxes": ("import plotly.express as px\nboxes = px.box(club, x='kind', y='age')", "partial"),
        },
    ],
)
def test_other_forms_of_a_right_answer_lose_nothing_unseen(club, grade, answers):
    work = NotebookCode("club", club).solved().answer(**{name: code for name, (code, _) in answers.items() if code})
    marks = marks_of(grade(work))
    assert {name: marks[name].verdict for name in answers} == {name: each for name, (_, each) in answers.items()}
