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
