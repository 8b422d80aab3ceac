"""Marking like a teacher: right answers in any style, named mistakes, redraws, leaks and follow-through."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from grader.common.plain_values import Seq
from grader.common.run_protocol import Answer, Run
from grader.grading.submission_grader import SubmissionGrader
from grader.marking.evidence import Evidence
from grader.marking.marks import mark
from grader.questions.kinds.function import FunctionQuestion
from grader.student.practice_key import practice_key
from tests.support.answer_styles import BEGINNER, FLUENT
from tests.support.forgeries import forged
from tests.support.notebooks import (
    ACCURACY,
    ERRORS,
    FOLDS,
    MULTICLASS,
    OVERFITTING,
    SELECTION,
    SPLIT,
    NotebookCode,
    marks_of,
    not_correct,
)


@pytest.mark.slow
@pytest.mark.parametrize("style", [BEGINNER, FLUENT], ids=["beginner", "fluent"])
@pytest.mark.parametrize("exercise", BEGINNER)
def test_a_right_solution_in_another_style_gets_full_marks(grade, exercise, style):
    result = grade(NotebookCode(exercise).answer(**style[exercise]))
    assert not_correct(result) == {}, [each.feedback for each in result.questions]
    assert all(each.score == each.max_score for each in result.questions if not each.by_person)
    assert result.notes == ()


def marked_alone(grader_for, exercise, name, value):
    evidence = Evidence({0: Run({name: Answer(name, value)})}, fetch=lambda need: pytest.fail(f"it asked for {need}"))
    return next(each for each in mark(grader_for(exercise).bundle.key, (), evidence) if each.id == name)


@pytest.mark.parametrize(
    ("name", "value", "verdict", "mistake", "score"),
    [
        ("accuracy", 0.989, "correct", None, 2),
        ("accuracy", 98.9, "partial", "percent", 1),
        ("accuracy", "98.9%", "partial", "percent", 1),
        ("accuracy", 0.99, "partial", "rounded", 1),
        ("accuracy", "0.989", "partial", "text", 1),
        ("accuracy", "271/274", "partial", "text", 1),
        ("accuracy", "0.5 or 0.989", "wrong", None, 0),
        ("accuracy", 1, "wrong", None, 0),
        ("accuracy", 3 / 274, "wrong", "error-rate", 0),
        ("accuracy", 271, "wrong", "count-not-fraction", 0),
        ("error_rate", 0, "wrong", None, 0),
        ("baseline_accuracy", 0.6, "wrong", None, 0),
        ("n_correct", 270, "wrong", None, 0),
    ],
)
def test_numbers_and_their_built_in_mistakes(grader_for, name, value, verdict, mistake, score):
    got = marked_alone(grader_for, ACCURACY, name, value)
    assert (got.verdict, got.mistake, got.score) == (verdict, mistake, score)


def test_where_two_mistakes_fit_neither_is_named(grader_for):
    key = grader_for(ACCURACY).bundle.key
    first = key.questions[0]
    twins = replace(first.expected[0], mistakes={"counted-errors": (7,), "counted-all": (7,)})
    key = replace(key, questions=(replace(first, expected=(twins,)),))
    (got,) = mark(key, (), Evidence({0: Run({first.id: Answer(first.id, 7)})}))
    assert (got.verdict, got.mistake) == ("wrong", None)


@pytest.mark.parametrize("exercise", BEGINNER)
@given(value=forged, as_results=st.booleans())
@pytest.mark.slow
def test_no_value_breaks_marking(grader_for, exercise, value, as_results):
    key = grader_for(exercise).bundle.key
    answers = {
        each.id: Answer(
            each.id, Seq((value,) * len(each.inputs)) if as_results and isinstance(each, FunctionQuestion) else value
        )
        for each in key.questions
    }
    for each in (key, practice_key(key), practice_key(replace(key, exam=True))):
        marks = mark(each, (), Evidence(dict.fromkeys(range(3), Run(answers))))
        assert all(one.feedback for one in marks if one.verdict != "correct")


def test_naming_every_option_earns_nothing(grader_for):
    assert marked_alone(grader_for, ERRORS, "better_by_mse", "A, B").score == 0


KNN = "KNeighborsClassifier()"
TREE = "DecisionTreeClassifier(max_depth=d, random_state=42)"
ONLY_ONE_WRONG = {
    "a typed formula": (SPLIT, "test_accuracy", "test_accuracy = 0.782609", "hard-coded", "other data"),
    "a typed choice of model": (SELECTION, "best_depth", "best_depth = 4", "hard-coded", "typed in"),
    "a constant function": (
        ACCURACY,
        "accuracy_from_table",
        "accuracy_from_table = lambda t: 0.8125",
        "hard-coded",
        "",
    ),
    "a function that prints": (ACCURACY, "accuracy_from_table", "accuracy_from_table = print", "no-return", "printing"),
    "a diagonal": (
        ACCURACY,
        "accuracy_from_table",
        "accuracy_from_table = lambda t: np.trace(t) / t.values.sum()",
        "by-position",
        "cat",
    ),
    "a function that fails": (
        ACCURACY,
        "accuracy_from_table",
        "accuracy_from_table = lambda t: t['Adelie']",
        "wrong",
        "raised `KeyError",
    ),
    "a forbidden call under an alias": (
        FOLDS,
        "cross_validate_by_hand",
        "mine = cross_val_score\ndef cross_validate_by_hand(m, X, y, cv):\n    return mine(m, X, y, cv=cv)",
        "library-call",
        "cross_val_score",
    ),
    "default folds": (
        FOLDS,
        "unshuffled_scores",
        f"unshuffled_scores = cross_val_score({KNN}, X, y, cv=5)",
        "stratified-folds",
        "",
    ),
    "too few scores": (
        SPLIT,
        "split_scores",
        "split_scores = [0.5] * 9",
        "wrong",
        "has 9 entries, where 10 are needed",
    ),
    "a depth chosen on the test rows": (
        SELECTION,
        "best_depth",
        f"best_depth = max(range(1, 13), key=lambda d: {TREE}.fit(X_train, y_train).score(X_test, y_test))",
        "chosen-on-test",
        "`4` is right for the data as shown",
    ),
    "a scaler fitted on all rows": (
        SELECTION,
        "scaled_predictions",
        "s = StandardScaler().fit(X).transform\n"
        f"scaled_predictions = {KNN}.fit(s(X_train), y_train).predict(s(X_test))",
        "scaler-saw-test-rows",
        "",
    ),
    "a split made after scaling": (
        SELECTION,
        "scaled_predictions",
        "X = StandardScaler().fit_transform(X)\n"
        "X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)\n"
        f"scaled_predictions = {KNN}.fit(X_train, y_train).predict(X_test)",
        "scaler-saw-test-rows",
        "",
    ),
    "the test labels handed back": (SELECTION, "scaled_predictions", "scaled_predictions = y_test", "wrong", "1 of 69"),
    "unlabelled axes": (
        OVERFITTING,
        "curve",
        "curve, ax = plt.subplots()\nax.plot(depths, train_scores, depths, test_scores)",
        "unlabelled-axes",
        "label",
    ),
    "one curve of two": (
        OVERFITTING,
        "curve",
        "curve, ax = plt.subplots()\nax.plot(depths, train_scores)",
        "wrong",
        "shows 1 of the 2 series",
    ),
}


@pytest.mark.parametrize("case", ONLY_ONE_WRONG)
@pytest.mark.sampled
def test_a_wrong_answer_is_told_why(grade, case):
    exercise, name, code, finding, words = ONLY_ONE_WRONG[case]
    result = grade(NotebookCode(exercise).solved().answer(**{name: code}))
    assert not_correct(result) == {name: finding}
    assert words in marks_of(result)[name].feedback


@pytest.mark.slow
def test_a_model_chosen_on_the_test_rows_is_caught_though_the_choice_is_the_same(grade):
    peek = "best_name = max(candidates, key=lambda n: candidates[n].fit(X_train, y_train).score(X_test, y_test))"
    result = grade(NotebookCode(SELECTION).solved().answer(best_name=peek))
    assert not_correct(result) == {"best_name": "chosen-on-test", "final_accuracy": "carried"}


def test_a_library_may_verify_but_not_answer(grade):
    work = (
        NotebookCode(ERRORS)
        .solved()
        .insert("from sklearn.metrics import mean_absolute_error as mine", after="y_true = [")
    )
    assert not_correct(grade(work.insert("mine(y_true, pred_A)"))) == {}
    work.edit("return np.mean(np.abs(y_true - y_pred))", "return mine(y_true, y_pred)")
    assert not_correct(grade(work)) == {"mae": "library-call"}


@pytest.mark.parametrize(
    "givens",
    [
        "cm = np.array([[32, 1, 2], [11, 1, 0], [1, 0, 21]])",
        "cm = [[32, 1, 2], [11, 1, 0], [1, 0, 21]]\ncm = np.array(cm)",
        "cm = confusion_matrix(y_test, y_pred)",
        "y_pred = KNeighborsClassifier().fit(X_train, y_train).predict(X_test)\ncm = confusion_matrix(y_test, y_pred)",
        "cm = cm * 2",
    ],
)
def test_a_redraw_follows_a_retyped_given_and_leaves_other_rebindings(grade, givens):
    work = NotebookCode(MULTICLASS).solved().edit("precisions = np.diag", f"{givens}\nprecisions = np.diag")
    assert not_correct(grade(work)) == {}


def test_data_loaded_again_under_another_name_follows_a_redraw(grade):
    own = "birds = pd.read_csv('penguins.csv')\nA, b = birds[list(X)].values, birds.species"
    work = NotebookCode(SPLIT).solved().answer(train_accuracy=f"{own}\ntrain_accuracy = {KNN}.fit(A, b).score(A, b)")
    assert not_correct(grade(work)) == {}


@pytest.mark.slow
def test_a_second_right_answer_may_build_on_rounded_scores(grade):
    work = (
        NotebookCode(FOLDS)
        .solved()
        .insert("shuffled_scores = shuffled_scores.round(3)", after="shuffled_scores = cross")
    )
    assert not_correct(grade(work.edit("np.std(shuffled_scores)", "np.std(shuffled_scores, ddof=1)"))) == {}


def test_a_formula_that_rests_on_typed_counts_is_hard_coded(grade):
    work = NotebookCode(MULTICLASS).solved().edit("hits = np.trace(cm)", "hits = 54").edit("cm.sum() - hits", "15")
    assert not_correct(grade(work)) == {"micro_f1": "hard-coded"}


class Counting:
    def __init__(self, runner):
        self.runner, self.roles = runner, []

    def run(self, cells, data, spec, *more, **options):
        self.roles.append("redraw" if spec.role == "student" and spec.quiet else spec.role)
        return self.runner.run(cells, data, spec, *more, **options)


def test_no_run_is_made_that_cannot_change_a_mark(grader_for, runner):
    def runs_for(*works):
        counting = Counting(runner)
        fresh = SubmissionGrader(counting, grader_for(works[0].exercise).bundle)
        for work in works:
            fresh.grade(work.cells())
        return counting.roles

    assert runs_for(NotebookCode(SPLIT)) == runs_for(NotebookCode(ACCURACY).solved()) == ["student"]
    assert runs_for(NotebookCode(SPLIT).answer(test_accuracy="test_accuracy = 0.1")) == ["student"]
    assert runs_for(NotebookCode(SPLIT).solved()) == ["student", "redraw"]
    slip = NotebookCode(ACCURACY).solved().answer(n_correct="n_correct = 149")
    assert runs_for(slip, slip).count("rework") == runs_for(slip).count("rework") > 0
