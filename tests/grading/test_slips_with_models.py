"""A slip on the way to a model costs marks once, and is called by its name."""

import pytest

from tests.support.notebooks import NotebookCode, marks_of, quick_course

SOLUTION = """
# %%
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, precision_score, recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
rng = np.random.default_rng(1)
raw = pd.DataFrame({"heat": rng.normal(60, 9, 300).round(1), "age": rng.gamma(3, 2, 300).round(1)})
raw["failed"] = (rng.random(300) < raw.heat / 90 - 0.3 + raw.age / 50).astype(int)
raw.loc[::40, "heat"] = -999
# %%
### BEGIN SOLUTION
pumps = raw.copy()
pumps["heat"] = pumps["heat"].replace(-999, 60)
### END SOLUTION
ask("pumps")
# %%
### BEGIN SOLUTION
X_train, X_test = pumps[["heat", "age"]][:200], pumps[["heat", "age"]][200:]
y_train, y_test = pumps.failed[:200], pumps.failed[200:]
model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_train, y_train)
### END SOLUTION
ask("model")
# %%
### BEGIN SOLUTION
scores = precision_score(y_test, model.predict(X_test)), recall_score(y_test, model.predict(X_test))
### END SOLUTION
ask("scores")
# %%
### BEGIN SOLUTION
clearest = X_train.corrwith(y_train).idxmax()
### END SOLUTION
ask("clearest")
"""
WEAR = """
# %%
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, mean_squared_error
rng = np.random.default_rng(1)
pumps = pd.DataFrame({"heat": rng.normal(60, 9, 300).round(1), "age": rng.gamma(3, 2, 300).round(1)})
pumps["site"] = rng.choice(list("abcde"), 300, p=[0.1, 0.3, 0.15, 0.25, 0.2])
pumps["wear"] = 4 + pumps.heat / 9 + pumps.age + rng.normal(0, 2, 300)
X_train, X_test = pumps[["heat", "age"]][:200], pumps[["heat", "age"]][200:]
y_train, y_test = pumps.wear[:200], pumps.wear[200:]
# %%
### BEGIN SOLUTION
model = LinearRegression().fit(X_train, y_train)
### END SOLUTION
ask("model")
# %%
### BEGIN SOLUTION
mse = mean_squared_error(y_test, model.predict(X_test))
### END SOLUTION
ask("mse")
# %%
### BEGIN SOLUTION
mae = mean_absolute_error(y_test, model.predict(X_test))
### END SOLUTION
ask("mae")
# %%
### BEGIN SOLUTION
old = pumps[pumps.age > 8]
### END SOLUTION
ask("old")
# %% [markdown]
# Set `per_site` to the number of old pumps at each site.
# %%
### BEGIN SOLUTION
per_site = old.groupby("site").size()
### END SOLUTION
ask("per_site")
# %%
### BEGIN SOLUTION
inertia = KMeans(2, n_init=10, random_state=0).fit(X_train).inertia_
### END SOLUTION
ask("inertia", tolerance=50)
# %%
### BEGIN SOLUTION
error = rng.choice(pumps.age, (2000, 300)).mean(axis=1).std()
### END SOLUTION
ask("error", tolerance=0.02)
"""


@pytest.fixture(scope="module")
def wear(tmp_path_factory, runner):
    root = quick_course(tmp_path_factory.mktemp("wear"), runner, "slip_credit = 0.5", wear=WEAR)
    return lambda: NotebookCode("wear", root).solved()


@pytest.fixture(scope="module")
def solved(tmp_path_factory, runner):
    root = quick_course(tmp_path_factory.mktemp("pumps"), runner, "slip_credit = 0.5", pumps=SOLUTION)
    return lambda: NotebookCode("pumps", root).solved()


@pytest.mark.slow
def test_a_right_pipeline_on_wrongly_cleaned_data_is_carried(solved, grade):
    marks = marks_of(grade(solved().answer(pumps="pumps = raw.copy()\npumps.heat.replace(-999, 60)")))
    assert (marks["pumps"].mistake, marks["model"].verdict) == ("result-dropped", "carried")


@pytest.mark.slow
def test_labels_and_predictions_swapped_in_each_call_are_one_slip_and_a_choice_by_test_rows_is_doubted(solved, grade):
    answers = {
        "scores": "guess = model.predict(X_test)\nscores = precision_score(guess, y_test), recall_score(guess, y_test)",
        "clearest": "clearest = pd.concat([X_train, X_test]).corrwith(pd.concat([y_train, y_test])).idxmax()",
    }
    marks = marks_of(grade(solved().answer(**answers)))
    assert (marks["scores"].mistake, marks["scores"].score) == ("truth-last", 0.5)
    assert "uses the test rows" in marks["clearest"].feedback


@pytest.mark.slow
def test_a_refit_on_the_test_rows_costs_marks_once(wear, grade):
    refit = "model.fit(X_test, y_test)\nmse = mean_squared_error(y_test, model.predict(X_test))"
    marks = marks_of(grade(wear().answer(mse=refit)))
    assert [(marks[name].score, marks[name].mistake) for name in ("model", "mse", "mae")] == [
        (1, None),
        (0.5, "wrong-rows"),
        (1, None),
    ]


@pytest.mark.slow
def test_a_column_of_ones_may_stand_for_the_intercept(wear, grade):
    fit = "model = LinearRegression(fit_intercept=False).fit({}, y_train)"
    verdicts = [
        marks_of(grade(wear().answer(model=fit.format(rows))))["model"].verdict
        for rows in ("X_train.assign(one=1)", "X_train")
    ]
    assert verdicts == ["correct", "partial"]


@pytest.mark.slow
def test_a_near_miss_that_builds_on_an_earlier_slip_goes_to_a_person(wear, grade):
    answers = {"old": "old = pumps[pumps.age > 9]", "per_site": "per_site = old.site.str.upper().value_counts()"}
    mark = marks_of(grade(wear().answer(**answers)))["per_site"]
    assert mark.verdict == "to_review"
    assert mark.feedback.startswith("With the right earlier answers, your `per_site` has the right values")


@pytest.mark.slow
def test_a_formula_for_a_simulation_is_doubted_and_a_model_without_a_seed_is_not(wear, grade):
    answers = {"inertia": "inertia = KMeans(2, n_init=20).fit(X_train).inertia_", "error": "error = pumps.age.sem()"}
    marks = marks_of(grade(wear().answer(**answers)))
    assert marks["inertia"].verdict == "correct"
    assert "doesn't seem to draw random numbers" in marks["error"].feedback
