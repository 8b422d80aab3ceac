"""Slips that no author foresaw: named, with their line, and never with the mended one."""

import ast
import textwrap

import pytest
from msgspec.structs import replace

from grader.grading.submission_grader import SubmissionGrader
from tests.support.notebooks import (
    ACCURACY,
    ERRORS,
    FOLDS,
    MULTICLASS,
    OVERFITTING,
    PRECISION,
    SELECTION,
    SPLIT,
    NotebookCode,
    built_course,
    grader,
    line_of,
    marks_of,
    not_correct,
    results_in,
)

HELD_OUT = "X, y, test_size=0.2, random_state=42)"
KNN = "model = KNeighborsClassifier().fit(X_train"
IN_THE_KIT = {
    "stratify added": (SPLIT, HELD_OUT, HELD_OUT[:-1] + ", stratify=y)", "test_accuracy", "extra-argument-stratify"),
    "no random_state": (SPLIT, HELD_OUT, "X, y, test_size=0.2)", "test_accuracy", "missing-argument-random_state"),
    "n_neighbors": (SPLIT, KNN, KNN.replace("()", "(n_neighbors=3)"), "test_accuracy", "extra-argument-n_neighbors"),
    "average": (
        MULTICLASS,
        "micro_f1 = 2 * hits / (2 * hits + misses + misses)",
        "from sklearn.metrics import f1_score\nmicro_f1 = f1_score(y_test, y_pred, average='macro')",
        "micro_f1",
        "macro-instead",
    ),
    "a caret": (ERRORS, "np.mean(errors_A**2)", "np.mean(errors_A ^ 2)", "mse_A", "wrong-operator"),
    "a caret among typed numbers": (ERRORS, "np.mean(errors_A**2)", "(0 + 10^2) / 5", "mse_A", "wrong-operator"),
    "a model left from another question": (
        FOLDS,
        "model.fit(X.iloc[train], y.iloc[train])\n        scores.append(model.score",
        "knn.fit(X.iloc[train], y.iloc[train])\n        scores.append(knn.score",
        "cross_validate_by_hand",
        "unused-parameter",
    ),
    "a root that was never imported": (
        ERRORS,
        "mass_rmse = np.sqrt(",
        "mass_rmse = sqrt(",
        "mass_rmse",
        "missing-import",
    ),
    "max for mean": (SELECTION, ").mean()", ").max()", "cv_means", "wrong-function"),
    "min for max": (SELECTION, "best_name = max(", "best_name = min(", "best_name", "wrong-function"),
    "an edit that comes late in a costly search": (
        FOLDS,
        "scores.append(model.score(X.iloc[test], y.iloc[test]))\n    return",
        "scores.append(model.score(X.iloc[test], y.iloc[test]) / 2)\n    return",
        "cross_validate_by_hand",
        "extra-factor",
    ),
}


@pytest.mark.parametrize("case", IN_THE_KIT)
@pytest.mark.slow
def test_a_slip_in_the_kit_is_named_with_its_line(grade, case):
    exercise, old, new, name, mistake = IN_THE_KIT[case]
    work = NotebookCode(exercise).solved().edit(old, new)
    work = work.edit("folds = KFold(", "knn = KNeighborsClassifier()\nfolds = KFold(") if exercise == FOLDS else work
    mark = marks_of(grade(work))[name]
    assert (mark.mistake, mark.score) == (mistake, 0), mark.feedback
    assert any(each.strip() in line_of(mark, work) for each in new.split("\n"))
    assert old not in mark.feedback


def test_an_edit_that_would_spoil_a_later_line_is_no_repair(grade):
    """With `y = y.iloc[:171]`, the last line would be right if `y_late` were left as it is."""
    lines = (
        "X_early = X.iloc[:171]\ny_early = y.iloc[:171]\nX_late = X.iloc[171:]\ny_late = y.iloc[171:]",
        "guesses = KNeighborsClassifier().fit(X_early, y_early).predict(X_late)",
        "naive_accuracy = (guesses == y_late).sum() / len(y)",
    )
    work = NotebookCode(SPLIT).solved().answer(naive_accuracy="\n".join(lines))
    assert line_of(marks_of(grade(work))["naive_accuracy"], work) == lines[-1]


def test_what_a_right_answer_came_from_is_not_blamed(grade):
    table = "df = pd.DataFrame({'y': y_true, 'A': pred_A, 'B': pred_B})\nmse_A, mse_B = df.y.sub(df.A).pow(2).mean(), 9"
    work = NotebookCode(ERRORS).answer(
        mse_A=table, mae_A="mae_A = 2\nmisses = df.y - df.A\nmae_B = misses.abs().mean()"
    )
    mark = marks_of(grade(work))["mae_B"]
    assert (mark.mistake, line_of(mark, work)) == ("wrong-label", "misses = df.y - df.A")


SUMMING = "for at in range(5):\n    total = total + (y_true[at] - pred_{0}[at]) ** 2\nmse_{0} = total / 5\n"
COUNTING = """
guesses = KNeighborsClassifier().fit(X[:171], y[:171]).predict(X[171:])
late, hits = y[171:], 0
for guess, truth in zip(guesses, late):
    if guess == truth:
        hits = hits + 1
naive_accuracy = hits / len(y)
"""
GROWING = """
depths, train_scores, test_scores = range(1, 13), [], []
for depth in depths:
    tree = DecisionTreeClassifier(max_depth=depth, random_state=42).fit(X_{rows}, y_{rows})
{indent}train_scores.append(tree.score(X_train, y_train))
{indent}test_scores.append(tree.score(X_test, y_test))
"""
IN_THEIR_OWN_STYLE = {
    "a total that goes on": (
        (ERRORS, "mse_B", "total = 0\n" + SUMMING.format("A") + SUMMING.format("B")),
        ("missing-reset", "for at in range(5):"),
    ),
    "a count over twice the rows": (
        (SPLIT, "naive_accuracy", COUNTING),
        ("wrong-variable", "naive_accuracy = hits / len(y)"),
    ),
    "the whole table for its part": (
        (ACCURACY, "accuracy", "total = len(penguins)\naccuracy = n_correct / total"),
        ("wrong-variable", "total = len(penguins)"),
    ),
    "two lines below their loop": (
        (OVERFITTING, "test_scores", GROWING.format(rows="train", indent="")),
        ("wrong-indent", "test_scores.append(tree.score(X_test, y_test))"),
    ),
    "a class for its object": (
        (SPLIT, "train_accuracy", "knn = KNeighborsClassifier\ntrain_accuracy = knn.fit(X, y).score(X, y)"),
        ("missing-call", "knn = KNeighborsClassifier"),
    ),
    "trees fitted on other rows": (
        (
            OVERFITTING,
            "train_scores",
            "X_some, y_some = X[::2], y[::2]" + GROWING.format(rows="some", indent="    "),
        ),
        ("wrong-rows", "tree = DecisionTreeClassifier(max_depth=depth, random_state=42).fit(X_some, y_some)"),
    ),
    "one list under two names": (
        (
            OVERFITTING,
            "train_scores",
            GROWING.format(rows="train", indent="    ").replace(
                "depths, train_scores, test_scores = range(1, 13), [], []",
                "depths = range(1, 13)\ntrain_scores = test_scores = []",
            ),
        ),
        ("one-object", "train_scores = test_scores = []"),
    ),
    "a plus on the wrong side of its equals sign": (
        (SPLIT, "naive_accuracy", COUNTING.replace("= hits + 1", "=+ 1").replace("len(y)", "len(late)")),
        ("wrong-operator", "hits =+ 1"),
    ),
    "a total from the question before": (
        (ERRORS, "mae_A", "for at in range(5):\n    mse_A += abs(y_true[at] - pred_A[at])\nmae_A = mse_A / 5"),
        ("missing-reset", "for at in range(5):"),
    ),
    "a product as on paper": (
        (PRECISION, "f1", "f1 = 2(precision * recall) / (precision + recall)"),
        ("missing-operator", "f1 = 2(precision * recall) / (precision + recall)"),
    ),
    "the largest in place of the last, which two far-fetched edits also mend": (
        (
            OVERFITTING,
            "optimism",
            "gaps = np.array(train_scores) - np.array(test_scores)\noptimism = gaps.max()",
        ),
        ("wrong-function", "optimism = gaps.max()"),
    ),
}


@pytest.mark.parametrize("case", IN_THEIR_OWN_STYLE)
@pytest.mark.slow
def test_an_edit_that_fits_by_luck_gives_way_to_the_real_slip(grade, case):
    (exercise, name, code), expected = IN_THEIR_OWN_STYLE[case]
    work = NotebookCode(exercise).solved().answer(**{name: code})
    mark = marks_of(grade(work))[name]
    assert (mark.mistake, line_of(mark, work)) == expected, mark.feedback


PROGRAMS = """
# %%
from grader.author import test
prices = [4.25, 9.5, 1.75, 6.0]
# %%
def total_of(items):
    ### BEGIN SOLUTION
    return sum(items)
    ### END SOLUTION
ask("total_of", cases=[([],), ([3],), ([1, 2, 4],), ([5, -9],)])
# %%
def is_sorted(items):
    ### BEGIN SOLUTION
    return items == sorted(items)
    ### END SOLUTION
ask("is_sorted", cases=[([1, 2],), ([2, 1],), ([1, 3, 2],), ([1, 1],)])
# %%
def largest(items):
    ### BEGIN SOLUTION
    return max(items)
    ### END SOLUTION
# %%
@test("largest", hidden=True)
def finds_it():
    assert [largest(each) for each in ([1, 7, 3], [-5, -2], [9])] == [7, -2, 9]
# %%
### BEGIN SOLUTION
share = max(prices) / sum(prices)
### END SOLUTION
ask("share", hint="Use `max(prices)` and `sum(prices)`.")
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory, runner):
    root = tmp_path_factory.mktemp("programs")
    built_course(root, runner, "[limits]\ncell_seconds = 2", quiz=PROGRAMS)
    return root


LOOP = "def total_of(items):\n    total = 0\n    for each in items:\n"
WITHOUT_MISTAKES = {
    "return inside the loop": (
        "total_of",
        f"{LOOP}        total += each\n        return total",
        ("return-in-loop", "return total"),
    ),
    "two slips": (
        "total_of",
        f"{LOOP.replace('0', '1')}        total += each\n        return total",
        ("wrong-number", "total = 1"),
    ),
    "an item for a list": (
        "total_of",
        "def total_of(items):\n    kept = []\n    for each in items:\n        kept = kept + each\n    return sum(kept)",
        ("missing-list", "kept = kept + each"),
    ),
    "a line that raises": (
        "total_of",
        "def total_of(items):\n    count = len(items)\n    raise ValueError(count)",
        (None, "raise ValueError(count)"),
    ),
    "a loop that never ends": (
        "total_of",
        "def total_of(items):\n    total = at = 0\n    while at < len(items):\n        total += items[at]\n"
        "    at += 1\n    return total",
        ("wrong-indent", "at += 1"),
    ),
    "the notebook's variable for the argument": (
        "total_of",
        "def total_of(items):\n    count = len(prices)\n    return sum(prices)",
        ("unused-parameter", "return sum(prices)"),
    ),
    "always true, and no trick": (
        "is_sorted",
        "def is_sorted(items):\n    for a, b in zip(items, items):\n        if a > b:\n            return False\n"
        "    return True",
        (None, ""),
    ),
    "a hidden test": (
        "largest",
        "def largest(items):\n    best = items[0]\n    for each in items:\n        if each < best:\n"
        "            best = each\n    return best",
        ("wrong-comparison", "if each < best:"),
    ),
    "a typed value that an edit of the solution gives": ("share", "share = 0.0813953", ("wrong-function", None)),
    "percent on top of a slip": (
        "share",
        "top = min(prices)\nshare = 100 * top / sum(prices)",
        ("wrong-function", "top = min(prices)"),
    ),
}


@pytest.mark.parametrize("case", WITHOUT_MISTAKES)
def test_a_course_without_mistakes_is_told_where_and_what(grade, course, case):
    name, code, (mistake, line) = WITHOUT_MISTAKES[case]
    work = NotebookCode("quiz", course).solved().answer(**{name: code})
    result = grade(work)
    mark = marks_of(result)[name]
    assert (list(not_correct(result)), mark.mistake, mark.score) == ([name], mistake, 0), mark.feedback
    assert line is None or line_of(mark, work) == line
    assert "-5" not in mark.feedback


def test_a_hint_is_shown_only_where_it_can_help(grade, course):
    def hint_for(code):
        return marks_of(grade(NotebookCode("quiz", course).answer(share=code)))["share"].hint

    assert hint_for("share = 0.123")
    assert not hint_for("share = (max(prices) + 3.7) / (sum(prices) * 8.1 - 5.3)")


class Counting:
    def __init__(self, runner):
        self.runner, self.searches = runner, 0

    def run(self, *arguments, series=(), **options):
        self.searches += any(each.budget for each in series)
        return self.runner.run(*arguments, series=series, **options)


def test_a_search_is_made_once_for_a_class_and_only_where_nothing_explains(grader_for, runner, course):
    counting = Counting(runner)
    fresh = SubmissionGrader(counting, grader_for("quiz", course).bundle)
    fresh.grade(NotebookCode("quiz", course).solved().answer(share="share = 100 * max(prices) / sum(prices)").cells())
    assert counting.searches == 0
    slip = f"{LOOP}        total += each\n        return total"
    first = fresh.grade(NotebookCode("quiz", course).answer(total_of=slip).cells()).result
    assert counting.searches == 1
    classmate = (
        NotebookCode("quiz", course).answer(total_of=f"# Mine\n\n{slip}  # done").insert("x = 1", after="prices =")
    )
    second = fresh.grade(classmate.cells()).result
    assert counting.searches == 1
    (one, other) = (marks_of(each)["total_of"].where for each in (first, second))
    assert other == replace(one, cell=one.cell + 1, line=one.line + 2)


def test_a_later_failure_in_the_cell_is_not_blamed(grade, course):
    work = NotebookCode("quiz", course).answer(share="low = 0.37\nshare = low * len(prices) / 9.1\nprint(nothing)")
    assert "nothing" not in line_of(marks_of(grade(work))["share"], work)


def test_the_failing_call_can_be_pasted(grade):
    code = "def mae(y_true, y_pred):\n    return float((y_true - y_pred).clip(0).mean()) + 1 / (len(y_true) + 7)"
    said = marks_of(grade(NotebookCode(ERRORS).answer(mse=code)))["mae"].feedback
    call, result = said.split("`")[1:4:2]
    names = {}
    exec(f"import numpy as np, pandas as pd\n{textwrap.dedent(code)}", names)
    assert eval(call, names) == pytest.approx(ast.literal_eval(result), rel=1e-4)


@pytest.mark.parametrize(
    ("exercise", "answers", "name", "finding", "words"),
    [
        (
            ERRORS,
            [("mass_r2 = r2(y_test, mass_pred)", "mass_r2 = round(r2(y_test, mass_pred), 2)")],
            "mass_r2",
            "rounded",
            "",
        ),
        (ERRORS, [("mass_r2 = r2(y_test, mass_pred)", "mass_r2 = 0.37")], "mass_r2", "hard-coded", "typed in"),
        (ACCURACY, [("error_rate = 1 - accuracy", "error_rate = 0.01")], "error_rate", "wrong", "If you rounded it"),
        (ERRORS, [('"A" if mae_A < mae_B else "B"', '"Model A"')], "better_by_mae", None, ""),
        (
            PRECISION,
            [('screening_metric = "recall"', "screening_metric = recall")],
            "screening_metric",
            "wrong",
            "quotes",
        ),
        (
            ERRORS,
            [("mass_rmse = np", "mass_mae = np"), ("mass_mae = mae(", "mass_rmse = mae(")],
            "mass_rmse",
            "swapped-answers",
            "That is your other answer",
        ),
    ],
)
def test_what_a_value_tells_by_itself(grade, exercise, answers, name, finding, words):
    work = NotebookCode(exercise).solved()
    for edit in answers:
        work.edit(*edit)
    result = grade(work)
    assert not_correct(result).get(name) == finding
    assert words in marks_of(result)[name].feedback


@pytest.mark.slow
def test_a_given_that_the_question_does_not_use_is_not_blamed(grade):
    work = (
        NotebookCode(ERRORS)
        .solved()
        .edit("mass_pred = line.predict(X_test)", "y_true = y_test\nmass_pred = y_test * 0.93")
    )
    assert "y_true" not in marks_of(grade(work))["mass_mse"].feedback.partition("\n")[0]


LOAN = """
# %%
def payment(loan, rate, n):
    ### BEGIN SOLUTION
    return loan * rate / (1 - (1 + rate) ** -n)
    ### END SOLUTION
ask("payment", cases=[(1000, 0.01, 12), (25000, 0.004, 60)])
"""


@pytest.mark.slow
def test_a_first_import_does_not_use_up_the_search(tmp_path, runner):
    """The course has no use for the large libraries, so the command loads none beforehand."""
    built_course(tmp_path, runner, quiz=LOAN)
    code = "def payment(loan, rate, n):\n    return loan / sum(1 / (1 + rate) ** k for k in range(1, n))"
    NotebookCode("quiz", tmp_path).answer(payment=code).save(tmp_path / "in" / "ada" / "hw.ipynb")
    grader("grade", "in", cwd=tmp_path)
    (result,) = results_in(tmp_path / "grades")
    assert result["questions"][0]["mistake"] == "off-by-one"
