"""An honest slip costs only once, whatever it was. A typed value is never carried."""

import pytest

from tests.support.imported_notebooks import Imported, answer, graded, handed_in
from tests.support.notebooks import (
    ACCURACY,
    ERRORS,
    FOLDS,
    MULTICLASS,
    OVERFITTING,
    PRECISION,
    NotebookCode,
    built_course,
    marks_of,
    not_correct,
)

NEVER_RESET = "shuffled_scores = unshuffled_scores + list(cross_val_score(KNeighborsClassifier(), X, y, cv=folds))"
FOLLOW_THROUGH = {
    "a named mistake, two steps on": (
        PRECISION,
        [("tn, fp, fn, tp =", "tn, fn, fp, tp =")],
        {
            "fp": "transposed",
            "fn": "transposed",
            "precision": "carried",
            "recall": "carried",
            "always_no_accuracy": "carried",
        },
    ),
    "a slip within a fifth": (
        ACCURACY,
        [("n_correct = table.loc", "n_correct = -9 + table.loc")],
        {"n_correct": "extra-term", "accuracy": "carried", "error_rate": "carried"},
    ),
    "a slip of any size": (
        ACCURACY,
        [("n_correct = table.loc", "n_correct = -171 + table.loc")],
        {"n_correct": "extra-term", "accuracy": "carried", "error_rate": "carried"},
    ),
    "values typed after a made-up start": (
        ACCURACY,
        [
            ("n_correct = table.loc", "n_correct = -171 + table.loc"),
            ("accuracy = n_correct / table.to_numpy().sum()", "accuracy = 100 / 274"),
            ("error_rate = 1 - accuracy", "error_rate = 174 / 274"),
        ],
        {"n_correct": "extra-term", "accuracy": "wrong", "error_rate": "wrong"},
    ),
    "a rate of exactly one": (
        ACCURACY,
        [("accuracy = n_correct / table.to_numpy().sum()", "accuracy = 1.0")],
        {"accuracy": "wrong", "error_rate": "carried"},
    ),
    "a typed zero after it": (
        ACCURACY,
        [("accuracy = n_correct / table.to_numpy().sum()", "accuracy = 1.0"), ("= 1 - accuracy", "= 0.0")],
        {"accuracy": "wrong", "error_rate": "wrong"},
    ),
    "missing brackets": (
        PRECISION,
        [("tp / (tp + fp)", "tp / tp + fp")],
        {"precision": "wrong-brackets", "f1": "carried"},
    ),
    "a function that no mistake describes": (
        ERRORS,
        [("np.mean(np.abs(y_true - y_pred))", "abs(np.mean(y_true - y_pred))")],
        {"mae": "wrong-brackets", "mass_mae": "carried"},
    ),
    "a list that was never reset": (
        FOLDS,
        [("shuffled_scores = cross_val_score(KNeighborsClassifier(), X, y, cv=folds)", NEVER_RESET)],
        {"shuffled_scores": "list-not-reset", "cv_mean": "carried", "cv_std": "carried"},
    ),
    "right formulas on typed values": (
        MULTICLASS,
        [
            ("np.diag(cm) / cm.sum(axis=0)", "np.array([32 / 44, 1 / 2, 21 / 23])"),
            ("np.diag(cm) / cm.sum(axis=1)", "np.array([32 / 35, 1 / 12, 21 / 22])"),
        ],
        {"precisions": "hard-coded", "recalls": "hard-coded", "f1s": "carried", "macro_f1": "carried"},
    ),
    "two lists swapped": (
        OVERFITTING,
        [("train_scores = [tree", "test_scores  = [tree"), ("test_scores = [tree", "train_scores = [tree")],
        {
            "train_scores": "scored-on-test",
            "test_scores": "scored-on-train",
            "curve": "carried",
            "first_perfect_depth": "carried",
            "optimism": "carried",
        },
    ),
    "a choice": (
        ERRORS,
        [("np.mean(errors_B**2)", "np.sum(errors_B**2)")],
        {"mse_B": "sum-not-mean", "better_by_mse": "carried"},
    ),
    "a function": (
        ERRORS,
        [("return np.mean((y_true - y_pred) ** 2)", "return np.sum((y_true - y_pred) ** 2)")],
        {"mse": "sum-not-mean", "rmse": "carried", "mass_mse": "carried", "mass_rmse": "carried"},
    ),
    "a formula": (
        FOLDS,
        [("X, y, cv=folds)", "X, y, cv=5)")],
        {"shuffled_scores": "stratified-folds", "cv_mean": "carried", "cv_std": "carried"},
    ),
    "a figure": (
        OVERFITTING,
        [("[tree.score(X_test, y_test)", "[tree.score(X_test[:60], y_test[:60])")],
        {"test_scores": "wrong-arguments", "curve": "carried", "optimism": "carried"},
    ),
}


@pytest.mark.parametrize("case", FOLLOW_THROUGH)
@pytest.mark.sampled
def test_an_honest_slip_costs_only_once(grade, case):
    exercise, edits, findings = FOLLOW_THROUGH[case]
    work = NotebookCode(exercise).solved()
    for edit in edits:
        work.edit(*edit)
    result = grade(work)
    assert not_correct(result) == findings
    for carried in (each for each in result.questions if each.verdict == "carried"):
        assert carried.score == carried.max_score
        assert any(f"`{name}`" in carried.feedback for name, finding in findings.items() if finding != "carried")


def test_a_typed_choice_that_follows_a_large_slip_is_not_told_of_a_mistake_that_it_did_not_make(grade):
    work = (
        NotebookCode(ERRORS).solved().answer(mae_A="mae_A, mae_B = 22, 12").edit('"A" if mae_A < mae_B else "B"', '"B"')
    )
    mark = marks_of(grade(work))["better_by_mae"]
    assert (mark.score, mark.mistake) == (0, None)
    assert "It does follow from your `mae_A` and `mae_B`" in mark.feedback


CHAIN = """
# %%
from grader.author import test
marks = [12, 14, 13, 15, 12]
# %%
@redraw
def others(rng):
    return {"marks": [3, 9, 20]}
# %%
### BEGIN SOLUTION
m = sum(marks) / len(marks)
### END SOLUTION
ask("m")
# %%
### BEGIN SOLUTION
twice = 2 * m
### END SOLUTION
ask("twice", kind="formula")
# %%
def scaled(x):
    ### BEGIN SOLUTION
    return x / 77031
    ### END SOLUTION
ask("scaled", cases=[(1,), (5,)])
# %%
def both(x):
    ### BEGIN SOLUTION
    return scaled(x) + scaled(-2 * x)
    ### END SOLUTION
# %%
@test("both")
def adds():
    assert -2e-5 < both(1) < -1e-5
"""


@pytest.fixture(scope="module")
def chain(tmp_path_factory, runner):
    root = tmp_path_factory.mktemp("chain")
    built_course(root, runner, quiz=CHAIN)
    return root


@pytest.mark.parametrize(
    ("answers", "findings"),
    [
        ({"m": "m = 13.2"}, {}),
        ({"m": "m = 13.2", "twice": "twice = 26.4"}, {"twice": "hard-coded"}),
        ({"m": "m = 99"}, {"m": "wrong", "twice": "carried"}),
        ({"m": "m = 99", "twice": "twice = 0 * m + 198"}, {"m": "wrong", "twice": "extra-term"}),
        ({"scaled": "scaled = lambda x: x"}, {"scaled": "wrong", "both": "carried"}),
    ],
)
def test_no_author_need_say_what_follows_what(grade, chain, answers, findings):
    assert not_correct(grade(NotebookCode("quiz", chain).solved().answer(**answers))) == findings


@pytest.mark.slow
def test_a_right_value_that_is_put_in_earns_its_own_question_nothing_and_is_never_shown(grade, chain):
    spy = """
        def both(x):
            import builtins
            globals()["scaled"] = builtins.__grader_right__("scaled")
            print(scaled(1), scaled.__code__.co_consts)
            raise ValueError(scaled(1))
    """
    work = NotebookCode("quiz", chain).solved().answer(scaled="scaled = lambda x: x", both=spy, m="m = 99")
    result = grade(work.answer(twice="print(m)\nassert m == 99, m\ntwice = 5"))
    assert result.score == 0
    assert not [each for each in ("13.2", "77031", "1.298") if each in repr([one.feedback for one in result.questions])]
    assert marks_of(result)["scaled"].verdict == "wrong"


@pytest.mark.slow
@pytest.mark.parametrize("is_turned_on", [False, True])
def test_on_imported_tests_it_is_a_note_unless_the_author_turns_it_on(tmp_path, runner, is_turned_on):
    cells = [
        answer("total", "total = sum([3, 5, 9])"),
        graded("total", "assert total == 17"),
        answer("mean", "mean = total / 3"),
        graded("mean", "", hidden="assert round(mean, 2) == 5.67"),
    ]
    imported = Imported(tmp_path, runner, cells, follow_through=is_turned_on)
    marks = imported.marks(handed_in(cells, total="total = max([3, 5, 9])"))
    assert (marks["total"].score, marks["mean"].score) == (0, is_turned_on)
    assert "method" in marks["mean"].feedback
    assert imported.scores(handed_in(cells, total="total = 9", mean="mean = total / 2")) == {"total": 0, "mean": 0}
