"""An analysis with several figures and models, and answers to it that are right, or wrong, in unusual ways."""

import pytest

from tests.support.notebooks import NotebookCode, marks_of, quick_course

pytestmark = pytest.mark.slow
LESSON = """
# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
rng = np.random.default_rng(3)
loans = pd.DataFrame({"amount": rng.uniform(900, 9000, 120), "town": ["bath", "ely", "york"] * 40})
loans["bad"] = (loans.amount + rng.normal(0, 2500, 120) > 5000).astype(int)
loans.loc[loans.town == "bath", "amount"] += 2000
X_train, X_test, y_train, y_test = loans[["amount"]][:80], loans[["amount"]][80:], loans.bad[:80], loans.bad[80:]
"""
QUESTIONS = {  # The prompt and the solution.
    "large": ("the loans over 2000", "large = loans[loans.amount > 2000]"),
    "bars": ("each town's total", "bars, ax = plt.subplots()\nlarge.groupby('town').amount.sum().plot.bar(ax=ax)"),
    "histogram": ("a histogram with 12 bins", "histogram, ax = plt.subplots()\nax.hist(large.amount, bins=12)"),
    "means": ("each town's mean", "means = loans.groupby('town').amount.mean()"),
    "dearest": ("the town with the highest mean", "dearest = loans.groupby('town').amount.mean().idxmax()"),
    "tiny": ("the chance", "tiny = 0.00148 * len(loans) / 120"),
    "share": ("the percentage, rounded to one decimal", "share = round(13.2 * len(loans) / 120, 1)"),
    "knn": ("a pipeline", "knn = make_pipeline(StandardScaler(), KNeighborsClassifier(1)).fit(X_train, y_train)"),
    "line": ("a logistic model", "line = LogisticRegression().fit(X_train, y_train)"),
    "matrix": ("its confusion matrix", "matrix = metrics.confusion_matrix(y_test, line.predict(X_test))"),
    "roc": (
        "its ROC curve",
        "roc, ax = plt.subplots()\nax.plot(*metrics.roc_curve(y_test, line.predict_proba(X_test)[:, 1])[:2])",
    ),
    "running": ("a running mean", "running, ax = plt.subplots()\nax.plot(loans.amount.rolling(9).mean())"),
    "scores": ("each alpha's error", "scores = {1: 5.25, 10: 3.75 * len(loans) / 120, 100: 4.5}"),
    "alpha": ("the best alpha", "alpha = min(scores, key=scores.get)"),
    "link": ("the feature most related to `bad`", "link = X_train.corrwith(y_train).abs().idxmax()"),
    "better": ("whether it beats a coin", "better = 'model' if line.score(X_test, y_test) > 0.5 else 'coin'"),
}
OPTIONS = {"better": ", options=['model', 'coin']"}
BARS = "bars, ax = plt.subplots()\ntotals = large.groupby('town').amount.sum()\n"
BY_HAND = """roc, ax = plt.subplots()
chance, cuts = line.predict_proba(X_test)[:, 1], np.linspace(0, 1, 11)
ax.plot(*([(chance[y_test == each] > cut).mean() for cut in cuts] for each in (0, 1)))"""
TURNED = "pd.DataFrame(metrics.confusion_matrix(y_test, line.predict(X_test), labels=[1, 0]), {0}, {0})"


@pytest.fixture(scope="module")
def solved(tmp_path_factory, runner):
    cells = (
        f"# %% [markdown]\n# Set `{name}` to {prompt}.\n# %%\n### BEGIN SOLUTION\n{code}\n### END SOLUTION\n"
        f"ask({name!r}{OPTIONS.get(name, '')})\n"
        for name, (prompt, code) in QUESTIONS.items()
    )
    root = quick_course(tmp_path_factory.mktemp("loans"), runner, loans=LESSON + "".join(cells))
    return lambda: NotebookCode("loans", root).solved()


@pytest.mark.parametrize(
    "answers",
    [
        {
            "large": ("large = loans[loans.amount > 3000]", "wrong"),
            "bars": (None, "carried"),
            "histogram": (None, "carried"),
            "line": ("line = LogisticRegression().fit(X_train, 1 - y_train)", "wrong"),
            "roc": (None, "carried"),
            "better": ("better = 'coin'", "to_review"),
        },
        {
            "bars": (f"{BARS}ax.bar(['Bath Spa', 'Cambs', 'York'], totals)", "to_review"),
            "histogram": ("histogram, ax = plt.subplots()\nax.hist(large.amount, 12, (0, 12000))", "to_review"),
            "means": ("means = loans.groupby('town').amount.mean().set_axis(['B', 'E', 'Y'])", "to_review"),
            "dearest": ("dearest = loans.groupby('town').amount.mean().index[0]", "to_review"),
            "tiny": ("tiny = round(0.00088 * len(loans) / 120, 3)", "to_review"),
            "share": ("share = round(13.04 * len(loans) / 120, 1)", "wrong"),
            "knn": ("knn = KNeighborsClassifier(1).fit(StandardScaler().fit_transform(X_train), y_train)", "to_review"),
            "matrix": (f"matrix = {TURNED.format([1, 0])}", "to_review"),
            "roc": (BY_HAND, "to_review"),
            "better": ("better = 'model' if line.score(X_train, y_train) > 0.5 else 'coin'", "to_review"),
        },
        {
            "bars": (f"{BARS}ax.bar(['York city', 'ely', 'Bath Spa'], totals)", "wrong"),
            "histogram": (
                "histogram, ax = plt.subplots()\nax.hist(large.amount, bins=12, range=(0, 12000))",
                "to_review",
            ),
            "means": ("means = loans.groupby('town').amount.mean().set_axis(['york', 'ely', 'bath'])", "wrong"),
            "dearest": ("dearest = loans.groupby('town').amount.mean().sort_values().index[-1]", "correct"),
            "tiny": ("tiny = round(0.00148 * len(loans) / 120, 4)", "correct"),
            "share": ("share = round(13.2 * len(loans) / 120, 0)", "partial"),
            "matrix": (f"matrix = {TURNED.format([0, 1])}", "wrong"),
            "scores": ("scores = {1: 4.4, 10: 4.45 * len(loans) / 120, 100: 4.5}", "wrong"),
            "alpha": (None, "carried"),
            "link": ("link = abs(X_train.corrwith(y_train)).sort_values().index[-1]", "correct"),
            "better": ("better = 'model'", "correct"),
        },
        {
            "running": (
                "running, ax = plt.subplots()\nax.plot(loans.amount.rolling(9, min_periods=1).mean())",
                "to_review",
            ),
            "scores": ("scores = {1: 4.4, 10: 4.45 * len(loans) / 120, 100: 4.5}", "wrong"),
            "alpha": ("alpha = min(scores)", "to_review"),
            "link": ("link = X_train.corrwith(y_train).idxmax()", "to_review"),
            "means": ("means = loans.groupby('town').amount.mean().sort_values(ascending=False)", "correct"),
            "dearest": ("dearest = means.index[0]", "correct"),
            "bars": (f"{BARS}(totals / 1000).plot.bar(ax=ax)", "to_review"),
            "histogram": ("histogram, ax = plt.subplots()\nax.hist(large.amount, bins=6)", "wrong"),
            "better": ("better = 'coin'", "wrong"),
        },
    ],
)
def test_each_answer_gets_its_verdict_and_no_search_fails(solved, grade, answers, caplog):
    marks = marks_of(grade(solved().answer(**{name: code for name, (code, _) in answers.items() if code})))
    assert {name: marks[name].verdict for name in answers} == {name: each for name, (_, each) in answers.items()}
    assert "search for a slip" not in caplog.text
