"""A homework with bare questions is marked as a teacher would: other right ways, one wrong step, and true feedback."""

import pytest

from tests.support.homework import SETTINGS, SHARED_TABLE, SOLUTION
from tests.support.notebooks import NotebookCode, line_of, marks_of, quick_course

pytestmark = pytest.mark.slow

DUMMIES = "X = pd.get_dummies(rides[['km', 'town']], drop_first=True, dtype=float)"
SPLIT = "a, b, y_a, y_b = train_test_split(features, rides.tipped, random_state=0)"


@pytest.fixture(scope="module")
def solved(tmp_path_factory, runner):
    root = quick_course(tmp_path_factory.mktemp("rides"), runner, SETTINGS, rides=SOLUTION)
    return lambda: NotebookCode("rides", root).solved()


def scores(marks):
    return {name: mark.score / mark.max_score for name, mark in marks.items() if mark.score != mark.max_score}


def test_other_right_ways_keep_their_marks(solved, grade):
    work = solved().answer(
        timed="timed = rides.query('km > 3 and wait == wait').sort_values('fare').reset_index(drop=True)",
        model=f"{DUMMIES}\nmodel = sm.OLS(np.log(rides.fare), sm.add_constant(X))\nfit = model.fit()",
        interval="interval = fit.params['km'] - 1.96 * fit.bse['km'], fit.params['km'] + 1.96 * fit.bse['km']",
        p_value="p_value = round(fit.pvalues['km'], 4)",
        chart="plt.plot(fit.fittedvalues, fit.resid, 'o')\nplt.xlabel('fitted')\nchart = plt.gca()",
        classifier=f"""
            from sklearn.pipeline import make_pipeline
            features = rides[['fare', 'km']]
            {SPLIT}
            classifier = make_pipeline(StandardScaler(), LogisticRegression()).fit(a, y_a)
            loss = log_loss(y_b, classifier.predict_proba(b))
        """,
    )
    assert scores(marks_of(grade(work))) == {}


def test_one_wrong_step_earns_its_share_and_is_named(solved, grade):
    work = solved().answer(
        towns="towns = rides.groupby('town').agg(n=('wait', 'count'), fare=('fare', 'mean'), longest=('km', 'max'))",
        timed="long = rides.loc[rides['km'] > 3]\ntimed = long.copy()",
        mean_fare="means = rides.groupby('town')['fare'].mean()\nmean_fare = sum(means) / len(means)",
        shares="shares = rides.groupby('town')['km'].count()",
        model=f"{DUMMIES}\nmodel = sm.OLS(np.log(rides.fare), X).fit()",
        classifier=f"""
            features = StandardScaler().fit_transform(rides[['km', 'fare']])
            {SPLIT}
            classifier = LogisticRegression().fit(a, y_a)
            loss = log_loss(y_b, classifier.predict_proba(b)[:, 1])
        """,
    )
    marks = marks_of(grade(work))
    halves = dict.fromkeys(("mean_fare", "shares", "model", "classifier"), 0.5)
    assert scores(marks) == pytest.approx(halves | {"towns": 0.67, "timed": 0.66})
    for name, words in {
        "timed": "all have a missing `wait`",
        "mean_fare": "averages within groups",
        "shares": "counts or totals, where shares are needed",
        "model": "no intercept",
        "classifier": "leak into the training",
    }.items():
        assert words in marks[name].feedback
    assert line_of(marks["model"], work).startswith("model = sm.OLS")
    assert {marks[name].verdict for name in ("interval", "p_value", "chart", "loss")} == {"carried"}


def test_a_change_to_the_given_data_costs_once(solved, grade):
    work = solved().answer(timed="rides = rides.dropna()\ntimed = rides[rides.km > 3]")
    marks = marks_of(grade(work))
    assert line_of(marks["timed"], work) == "rides = rides.dropna()"
    assert marks.pop("timed").verdict == "to_review" and marks["mean_fare"].verdict == "carried"
    assert scores(marks) == {}


def test_no_work_a_guess_and_a_forbidden_method_earn_nothing(solved, grade):
    work = solved().answer(
        towns="towns = rides.describe()",
        timed="timed = rides",
        mean_fare="from statistics import mean as average\nmean_fare = average(rides.fare)",
        shares="shares = rides.town.value_counts(normalize=True)",
        interval="interval = 0.05, 0.15",
    )
    marks = marks_of(grade(work))
    assert scores(marks) == dict.fromkeys(("towns", "timed", "mean_fare", "shares", "interval"), 0)
    assert (marks["mean_fare"].mistake, marks["shares"].mistake) == ("forbidden-method", "required-method")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("predict_proba(scaler.transform(X_test))[:, 1]", "predict(scaler.transform(X_test))", "class labels"),
        ("scaler.transform(X_test)", "scaler.fit_transform(X_test)", "not fitted anew"),
        (
            "y_test, classifier.predict_proba(scaler.transform(X_test))",
            "y_train, classifier.predict_proba(scaler.transform(X_train))",
            "rows that it was fitted on",
        ),
    ],
)
def test_a_classic_slip_in_scoring_is_named(solved, grade, old, new, words):
    marks = marks_of(grade(solved().edit(old, new)))
    assert scores(marks) == {"loss": 0.5} and words in marks["loss"].feedback


def test_without_slip_credit_a_slip_is_named_and_earns_nothing(tmp_path, runner, grade):
    work = NotebookCode("rides", quick_course(tmp_path, runner, rides=SOLUTION)).solved()
    marks = marks_of(grade(work.edit('"km", "max"', '"km", "min"')))
    assert scores(marks) == {"towns": 0} and marks["towns"].where


def test_a_shared_table_a_rounded_quantile_and_a_comparison_with_nan(tmp_path, runner, grade):
    solution = SOLUTION.split("# %% [markdown]")[0] + SHARED_TABLE
    work = NotebookCode("rides", quick_course(tmp_path, runner, SETTINGS, rides=solution)).solved()
    work.answer(
        by_town="""
            kept = rides.dropna(subset=['fare'])
            by_town = kept.groupby('town').agg(n=('fare', 'count'))
            by_town['fare'] = kept.groupby('town')['fare'].mean()
        """,
        per_km="per_km = kept['fare'].sum() / kept['km'].sum()",
        limits="limits = [middle - 1.96 * error, middle, middle + 1.96 * error]",
        known="def known(values):\n    return sum(value for value in values if value != np.nan)",
    )
    marks = marks_of(grade(work))
    assert scores(marks) == {"by_town": 0.5, "known": 0.5}
    assert line_of(marks["by_town"], work).startswith("kept =") and marks["per_km"].verdict == "carried"
    assert marks["known"].mistake == "compares-with-nan"
