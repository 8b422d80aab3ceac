"""A later answer is judged on its own code, whatever went wrong above it. And what full marks must not hide."""

import numpy as np
import pandas as pd
import pytest

from tests.support.notebooks import NotebookCode, line_of, marks_of, quick_course

SOLUTION = """
# %%
exercise(data=["parcels.csv"])
# %%
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_score, train_test_split
parcels = pd.read_csv(data_file("parcels.csv"))
# %%
### BEGIN SOLUTION
train, test = train_test_split(parcels, random_state=1, stratify=parcels.late)
### END SOLUTION
ask("train")
# %%
### BEGIN SOLUTION
matrix = confusion_matrix(test.late, test.km > 150)
### END SOLUTION
ask("matrix")
# %%
### BEGIN SOLUTION
model = LinearRegression().fit(parcels[["km", "weight"]].values, parcels.days)
### END SOLUTION
ask("model")
# %%
### BEGIN SOLUTION
forecast = model.predict([[400, 2]])[0]
### END SOLUTION
ask("forecast")
# %% [markdown]
# Cross-validate a line through the distances, and set `score` to its mean R squared.
# %%
### BEGIN SOLUTION
score = cross_val_score(LinearRegression(), parcels[["km"]], parcels.days).mean()
### END SOLUTION
ask("score")
# %%
### BEGIN SOLUTION
by_depot = parcels.groupby("depot").days.agg(["mean", "std"])
### END SOLUTION
ask("by_depot")
# %% [markdown]
# Which depot is slowest: Ash, Elm or Oak? Set `slowest` to its name.
# %%
### BEGIN SOLUTION
slowest = parcels.groupby("depot").days.mean().idxmax()
### END SOLUTION
ask("slowest")
# %% [markdown]
# Draw `chart`, the days against the distance, and label the axes.
# %%
### BEGIN SOLUTION
chart = parcels.plot.scatter("km", "days")
### END SOLUTION
ask("chart")
# %%
def fee(total):
    ### BEGIN SOLUTION
    return 0 if total >= 50 else 4.99 + 7.5
    ### END SOLUTION
ask("fee", cases=[(20,), (60,)])
# %%
### BEGIN SOLUTION
share = (parcels.depot == "Elm").mean()
### END SOLUTION
ask("share")
# %% [markdown]
# Set `margin` to half the width of the 95% t interval for the mean weight of the first six parcels.
# %%
### BEGIN SOLUTION
from scipy import stats
margin = stats.t.ppf(0.975, 5) * parcels.weight[:6].sem()
### END SOLUTION
ask("margin")
# %%
### BEGIN SOLUTION
far = parcels[parcels.km > 250].assign(speed=parcels.km / parcels.days)
### END SOLUTION
ask("far")
# %% [markdown]
# Is the heaviest depot Ash, Elm or Oak? Set `heaviest` to its name.
# %%
### BEGIN SOLUTION
heaviest = "Elm" if parcels.weight.max() > 0 else "Ash"
### END SOLUTION
ask("heaviest")
# %%
### BEGIN SOLUTION
pair = parcels.late.mean(), parcels.km.sum() / 7
### END SOLUTION
ask("pair")
"""
NORMAL_MARGIN = "from scipy import stats\nsix = parcels.weight[:6]\nmargin = stats.norm.ppf(0.975) * six.sem()"
RENUMBERED = "far = parcels[parcels.km > 250].reset_index(drop=True)\nfar['speed'] = far.days / far.km"
LABELLED = "chart = parcels.plot.scatter('km', 'days', xlabel='Distance', ylabel={!r})"


@pytest.fixture(scope="module")
def solved(tmp_path_factory, runner):
    root, rng = tmp_path_factory.mktemp("parcels"), np.random.default_rng(2)
    parcels = pd.DataFrame({"km": rng.integers(5, 500, 161), "weight": rng.gamma(2, 2, 161).round(1)})
    parcels["depot"] = rng.choice(["Ash", "Elm", "Oak"], 161)
    parcels["days"] = (1 + parcels.km / 120 + (parcels.depot == "Oak") * 3 + rng.gamma(2, 0.5, 161)).round(1)
    (root / "data").mkdir()
    parcels.assign(late=(parcels.days > 6).astype(int)).to_csv(root / "data" / "parcels.csv", index=False)
    quick_course(root, runner, "slip_credit = 0.5", parcels=SOLUTION)
    return lambda: NotebookCode("parcels", root).solved()


def verdicts(marks):
    return {name: mark.verdict for name, mark in marks.items() if mark.verdict != "correct"}


def test_a_second_slip_is_found_and_credited_beside_an_earlier_one_in_a_shared_line(solved, grade):
    work = solved().answer(
        train="train, test = train_test_split(parcels.dropna(), random_state=1)",
        matrix="matrix = confusion_matrix(test.km > 150, test.late)",
    )
    marks = marks_of(grade(work))
    assert verdicts(marks) == {"train": "partial", "matrix": "partial"}
    assert line_of(marks["matrix"], work).startswith("matrix =") and "stratify" not in marks["matrix"].feedback


@pytest.mark.slow
def test_code_that_fits_the_student_s_own_model_is_not_blamed(solved, grade):
    work = solved().answer(
        model="model = LinearRegression().fit(parcels[['km']].values, parcels.days)",
        forecast="forecast = model.predict([[400]])[0]",
    )
    assert verdicts(marks_of(grade(work))) == {"model": "partial", "forecast": "to_review"}


@pytest.mark.slow
def test_an_answer_that_shares_a_line_with_an_unexplained_one_is_no_zero(solved, grade):
    work = solved().answer(
        by_depot="days = parcels.km.rolling(7).max().pow(2).groupby(parcels.weight > 3)\n"
        "by_depot = days.agg(['mean', 'std'])",
        far="far = days.describe()",
    )
    assert verdicts(marks_of(grade(work))) == {"by_depot": "wrong", "far": "to_review"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "code", "said", "unsaid"),
    [
        ("score", "score = parcels.km.corr(parcels.days) ** 2", "or cross-validate", "cross_val_score"),
        ("share", "share = (parcels.depot == 'Elm').sum() / (parcels.depot == 'Ash').sum()", "isn't right", "`==`"),
        (
            "forecast",
            "forecast = 0\nfor part in (40, 60):\n    forecast += part * model.predict([[400, 2]])[0]",
            "unit",
            "%",
        ),
        ("margin", NORMAL_MARGIN, "from the normal distribution", "each tail"),
        ("far", RENUMBERED, "`'speed'`", "lacks the rows"),
        ("heaviest", "heaviest = parcels.depot.mode()[0][::-1]", "isn't right", "mentions"),
        ("slowest", "slowest = 'not Oak'", "isn't right", "A person"),
        ("pair", "pair = parcels.km.sum() / 7, parcels.late.mean()", "changed places", "rows and columns"),
        ("pair", "pair = parcels.late.mean() * 1.96, parcels.km.sum() / 7", "is off in 1 of 2", "A person"),
        ("chart", "chart = parcels.plot.scatter('days', 'km')", "which axis", "x and y values"),
    ],
)
def test_the_feedback_says_what_differs(solved, grade, name, code, said, unsaid):
    feedback = marks_of(grade(solved().answer(**{name: code})))[name].feedback
    assert said in feedback and unsaid not in feedback and "percentage" not in feedback, feedback


@pytest.mark.slow
def test_a_person_sees_what_the_value_alone_does_not_settle(solved, grade):
    answers = {
        "by_depot": "by_depot = parcels.groupby('depot').days.agg(['mean', 'std']).reset_index(drop=True)",
        "slowest": "slowest = 'Oak depot'",
        "chart": LABELLED.format("Weight in kg"),
        "fee": "def fee(total):\n    return 0 if total >= 50 else 12.5",
    }
    assert verdicts(marks_of(grade(solved().answer(**answers)))) == dict.fromkeys(answers, "to_review")


@pytest.mark.slow
def test_their_right_counterparts_keep_their_marks(solved, grade):
    answers = {
        "by_depot": "by_depot = parcels.groupby('depot').days.agg(['mean', 'std']).reset_index()",
        "far": "far = parcels.assign(speed=parcels.km / parcels.days).query('km > 250').reset_index()",
        "slowest": "slowest = pd.read_csv('parcels.csv').sort_values('km').groupby('depot').days.mean().idxmax()",
        "chart": LABELLED.format("Days, whatever the weight"),
        "fee": "def fee(total):\n    return 0 if total >= 50 else round(12.49, 1)",
    }
    assert verdicts(marks_of(grade(solved().answer(**answers)))) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "words"),
    [("ylim=(0, 3)", "hide part"), ("xlabel='x', ylabel='y'", "only `x` and `y`"), ("ylim=(0, 40)", "")],
)
def test_a_figure_that_may_mislead_goes_to_a_person(solved, grade, settings, words):
    mark = marks_of(grade(solved().answer(chart=f"chart = parcels.plot.scatter('km', 'days', {settings})")))["chart"]
    assert mark.verdict == ("to_review" if words else "correct") and words in mark.feedback


@pytest.mark.slow
def test_a_pair_that_is_no_interval_is_not_taken_for_two_standard_errors(solved, grade):
    doubled = "pair = parcels.late.mean(), parcels.km.sum() / 7 + parcels.days.std() * 2"
    assert marks_of(grade(solved().answer(pair=doubled)))["pair"].verdict == "partial"


@pytest.mark.slow
def test_each_edit_is_tried_on_the_data_as_loaded_though_the_code_changes_them(solved, grade):
    shifted = "parcels['km'] += 40\nparcels['km'] = (parcels.km + 40) / 7\npair = parcels.late.mean(), parcels.km.sum()"
    assert marks_of(grade(solved().answer(pair=shifted)))["pair"].mistake == "wrong-operator"
