"""The kit's exercises against figures published elsewhere, and against the mistakes that they promise to name."""

import json

import nbformat
import pandas as pd
import pytest

from grader.common.base import Cell
from grader.common.run_protocol import AnswerSpec, RunSpec
from grader.execution.run_files import Files
from grader.student import practice_key
from grader.values.conversion import restore
from tests.support.notebooks import (
    ACCURACY,
    ERRORS,
    FOLDS,
    MULTICLASS,
    OVERFITTING,
    PRECISION,
    ROOT,
    SELECTION,
    SPLIT,
    THRESHOLDS,
    NotebookCode,
    grader,
    line_of,
    not_correct,
)

# Each answer's kind, value and mistakes. The givens and side figures follow.
COURSE = {
    ACCURACY: {
        "n_correct": ("number", 271, "one-class-only"),
        "accuracy": ("number", 0.989051, "error-rate count-not-fraction one-class-only"),
        "error_rate": ("number", 0.010949, ""),
        "baseline_accuracy": ("number", 0.551095, "minority-class"),
        "accuracy_from_table": ("function", None, "two-classes-only by-position"),
        "fewest_errors": ("number", 13, ""),
    },
    ERRORS: {
        "mse_A": ("number", 20, "sum-not-mean n-minus-one took-root squared-the-mean"),
        "mse_B": ("number", 9, "sum-not-mean n-minus-one took-root squared-the-mean"),
        "mae_A": ("number", 2, "sum-not-mean no-abs"),
        "mae_B": ("number", 3, "sum-not-mean no-abs"),
        "better_by_mse": ("choice", "B", "higher-is-better"),
        "better_by_mae": ("choice", "A", "higher-is-better"),
        "mse": ("function", None, "sum-not-mean n-minus-one took-root squared-the-mean"),
        "mae": ("function", None, "sum-not-mean no-abs"),
        "rmse": ("function", None, "sum-not-mean n-minus-one"),
        "r2": ("function", None, "sample-variance arguments-swapped"),
        "mass_mse": ("formula", 421419.006, "scored-on-train"),
        "mass_rmse": ("formula", 649.168, "scored-on-train"),
        "mass_mae": ("formula", 539.530, "scored-on-train"),
        "mass_r2": ("formula", 0.366209, "scored-on-train"),
        "why_they_disagree": ("written", None, ""),
    },
    PRECISION: {
        "tn": ("number", 201, "wrong-positive"),
        "fp": ("number", 22, "transposed"),
        "fn": ("number", 47, "transposed"),
        "tp": ("number", 62, "wrong-positive"),
        "precision": ("number", 0.738095, "swapped-with-recall wrong-positive accuracy-instead"),
        "recall": ("number", 0.568807, "swapped-with-precision wrong-positive"),
        "f1": ("number", 0.642487, "arithmetic-mean missing-factor-two"),
        "always_no_accuracy": ("number", 0.671687, ""),
        "precision_of": ("function", None, "swapped-with-recall wrong-positive accuracy-instead ignores-positive"),
        "recall_of": ("function", None, "swapped-with-precision wrong-positive ignores-positive"),
        "f1_of": ("function", None, "arithmetic-mean missing-factor-two ignores-positive"),
        "screening_metric": ("choice", "recall", ""),
        "credit_metric": ("choice", "precision", ""),
    },
    SPLIT: {
        "train_accuracy": ("formula", 0.839181, ""),
        "naive_accuracy": ("formula", 0.023392, "scored-on-train"),
        "unseen_species": ("choice", "Gentoo", ""),
        "test_accuracy": ("formula", 0.782609, "scored-on-train fitted-on-all"),
        "split_scores": ("formula", None, "same-seed"),
    },
    OVERFITTING: {
        "train_scores": ("formula", [0.7839, 0.9744, 0.9853, 0.9963, *[1] * 8], ""),
        "test_scores": ("formula", [0.8261, 0.9275, 0.9275, *[0.9565] * 9], ""),
        "curve": ("figure", None, ""),
        "first_perfect_depth": ("number", 5, ""),
        "optimism": ("number", 0.043478, ""),
        "underfit_depth": ("choice", 1, ""),
    },
    FOLDS: {
        "unshuffled_scores": (
            "formula",
            [0.652174, 0.753623, 0.205882, 0.764706, 0.867647],
            "stratified-folds scored-on-train",
        ),
        "shuffled_scores": ("formula", [0.782609, 0.855072, 0.75, 0.897059, 0.720588], "not-shuffled"),
        "cv_mean": ("number", 0.801066, ""),
        "cv_std": ("number", 0.065660, "variance"),
        "cross_validate_by_hand": ("function", None, "scored-on-train last-fold-only"),
    },
    SELECTION: {
        "cv_means": ("formula", {"knn": 0.787138, "tree": 0.970842}, "used-test-rows"),
        "best_name": ("formula", "tree", "chosen-on-test"),
        "best_depth": ("formula", 4, "chosen-on-test chosen-on-train"),
        "final_accuracy": ("formula", 0.956522, "scored-on-train fitted-on-all cv-score-reported"),
        "scaled_predictions": ("formula", None, "scaler-saw-test-rows not-scaled"),
    },
    MULTICLASS: {
        "precisions": ("formula", [0.727273, 0.5, 0.913043], "wrong-axis"),
        "recalls": ("formula", [0.914286, 0.083333, 0.954545], "wrong-axis"),
        "f1s": ("formula", [0.810127, 0.142857, 0.933333], ""),
        "macro_f1": ("formula", 0.628772, "weighted f1-of-averages micro-instead"),
        "micro_f1": ("formula", 0.782609, "macro-instead"),
        "weakest_class": ("choice", "Chinstrap", ""),
    },
    THRESHOLDS: {"auc": ("formula", None, "thresholded-first"), "honest_auc": ("formula", None, "still-leaks")},
}
SIDE_FIGURES = [
    (ACCURACY, "table.to_numpy().ravel()", [149, 2, 1, 122]),
    (PRECISION, "[*cm.ravel(), np.mean(y_true == y_pred)]", [201, 22, 47, 62, 0.792169]),
    (SPLIT, "y_train.value_counts()[['Adelie', 'Gentoo', 'Chinstrap']].to_numpy()", [116, 101, 56]),
    (SELECTION, "[sum(scaled_predictions == y_test), len(y_test)]", [68, 69]),
    (
        SELECTION,
        "[round(cross_val_score(m, X_train, y_train, cv=folds).std(), 3) for m in candidates.values()]",
        [0.055, 0.032],
    ),
    (
        SELECTION,
        "[np.argmax([cross_val_score(candidates['tree'].set_params(max_depth=depth), X, y, cv=folds).mean()"
        " for depth in range(1, 13)]) + 1]",
        [5],
    ),
    (
        OVERFITTING,
        "(plt.__setattr__('show', int), show_careless_labels(), [np.ptp(plt.gca().lines[1].get_ydata()[2:]) > 0.1,"
        " plt.gca().lines[1].get_ydata()[2:].argmin() > 5])[2]",
        [1, 1],
    ),
    (SELECTION, "[np.ptp(depth_means[3:])]", [0]),
    (MULTICLASS, "cm.ravel()", [32, 1, 2, 11, 1, 0, 1, 0, 21]),
]


def questions_of(grader_for, exercise):
    return {each.id: each for each in grader_for(exercise).bundle.key.questions}


def about(figure):
    """To the last digit that was published."""
    decimals = (
        4 if isinstance(figure, list) and len(figure) == 12 else 3 if figure in (421419.006, 649.168, 539.53) else 6
    )
    return figure if isinstance(figure, str) else pytest.approx(figure, abs=0.6 * 10**-decimals)


@pytest.mark.parametrize("exercise", COURSE)
@pytest.mark.sampled
def test_the_solution_gives_the_published_figures(grader_for, exercise):
    questions = questions_of(grader_for, exercise)
    for name, (kind, figure, mistakes) in COURSE[exercise].items():
        assert questions[name].kind == kind
        assert figure is None or restore(questions[name].expected[0].right[0]) == about(figure), name
        assert set(mistakes.split()) <= {each.id for each in questions[name].mistakes}, name
    assert all(each.hint for each in questions.values())


@pytest.mark.parametrize(("exercise", "expression", "figures"), SIDE_FIGURES)
@pytest.mark.slow
def test_the_givens_are_the_published_ones(grader_for, runner, exercise, expression, figures):
    cells = [*NotebookCode(exercise).solved().cells(), Cell("code", f"seen = list({expression})")]
    run = runner.run(cells, Files(grader_for(exercise).bundle.data), RunSpec((AnswerSpec("seen"),), quiet=True))
    assert restore(run.answers["seen"].value) == pytest.approx(figures, abs=1e-6)


@pytest.mark.parametrize(
    ("exercise", "name", "mistake", "figure"),
    [
        (SPLIT, "test_accuracy", "scored-on-train", 0.849817),
        (SPLIT, "test_accuracy", "fitted-on-all", 0.840580),
        (MULTICLASS, "macro_f1", "weighted", 0.733363),
        (MULTICLASS, "macro_f1", "f1-of-averages", 0.680638),
        (SELECTION, "best_name", "chosen-on-test", "tree"),
        (SELECTION, "best_depth", "chosen-on-test", 4),
    ],
)
def test_mistakes_give_the_published_figures(grader_for, exercise, name, mistake, figure):
    assert restore(questions_of(grader_for, exercise)[name].expected[0].mistakes[mistake][0]) == about(figure)


def test_the_leak_in_lesson_9_inflates_the_score_in_every_variant(grader_for):
    for variant in grader_for(THRESHOLDS).bundle.key.variants:
        expected = next(each for each in variant.questions if each.id == "honest_auc").expected[0]
        assert restore(expected.right[0]) < 0.62 and restore(expected.mistakes["still-leaks"][0]) > 0.78


@pytest.mark.parametrize(
    ("old", "new", "findings"),
    [
        ("found / n_flagged", "found / len(scores)", {"precision"}),
        ("said_yes = y_score >= threshold", "said_yes = y_score > threshold", {"roc_point"}),
        ("np.argmin(costs)", "np.argmax(costs)", {"CostThreshold"}),
        ("fit(y_train, scores)\nbest", "fit(y_test, test_scores)\nbest", {"best_threshold"}),
    ],
)
@pytest.mark.slow
def test_lesson_9_needs_no_written_mistake_for_these(grade, old, new, findings):
    work = NotebookCode(THRESHOLDS).solved().by("ada").edit(old, new)
    lost = [each for each in grade(work).questions if each.verdict in ("wrong", "partial")]
    assert {each.id for each in lost} == findings
    assert all(new.split("\n")[0] in line_of(each, work) for each in lost), lost


def test_the_sample_deviation_is_right_too(grader_for):
    assert restore(questions_of(grader_for, FOLDS)["cv_std"].expected[0].right[1]) == about(0.073410)


def test_the_data_are_as_described():
    penguins, pima = (pd.read_csv(ROOT / "data" / name) for name in ("penguins.csv", "pima.csv"))
    assert list(penguins["species"]) == ["Adelie"] * 151 + ["Chinstrap"] * 68 + ["Gentoo"] * 123
    assert penguins["sex"].isna().sum() == 9
    assert list(pima) == ["npreg", "glu", "bp", "skin", "bmi", "ped", "age", "type"]
    assert dict(pima["type"].value_counts()) == {"No": 223, "Yes": 109}


@pytest.mark.slow
def test_every_exercise_is_sound_and_its_committed_stub_is_current():
    assert grader("build", "--check", cwd=ROOT).stdout.count("checked and up to date") == len(COURSE)


@pytest.mark.parametrize("exercise", COURSE)
@pytest.mark.sampled
def test_an_untouched_stub_runs_cleanly_and_scores_nothing(grader_for, exercise):
    work = NotebookCode(exercise)
    nbformat.validate(json.loads(work.bytes()))
    graded = grader_for(exercise).grade(work.cells())
    assert (graded.result.status, graded.result.score, graded.failures) == ("graded", 0, {})
    assert set(not_correct(graded.result).values()) == {"unanswered"}
    assert "unsaved" in graded.result.notes[0]
    assert "SOLUTION" not in work.bytes().decode()
    assert all(len(each.expected) <= 1 for each in practice_key.key_in(work.cells()).questions)
