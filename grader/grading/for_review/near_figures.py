"""Recognises a figure that differs from the solution's only in a way that the prompt may allow."""

import dataclasses
import re

import numpy as np
from msgspec.structs import replace

from grader.common.plain_values import Value
from grader.grading.for_review.conventions import has_components
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.statements import any_has
from grader.questions.kinds.value import ValueQuestion
from grader.values.conversion import content_of
from grader.values.figures import decoration
from grader.values.figures.drawing import Drawing
from grader.values.figures.scene import BOXES, HEATMAP, IMAGE, LINE, Series

_UNITS = (1e-9, 1e-6, 1e-3, 1e3, 1e6)
_TRACES_A_CURVE = re.compile(r"roc_curve|precision_recall_curve|(RocCurve|PrecisionRecall)Display")
_ROLLS = re.compile(r"\.rolling\(")
_BIN_COUNT = re.compile(r"(?:\bbins=|\bhist\([^,]+, )(\d+)")
_FEWEST_THRESHOLDS = 10


def how_a_figure_misses(question: ValueQuestion, value: Value, work: NotebookCode) -> str:
    """Returns the rest of a sentence that begins with the figure's name, or "" if the figure is plainly wrong."""
    actual, expected = content_of(value), content_of(question.right)
    if not isinstance(expected, Drawing):
        return ""
    if not (actual.series or actual.unread):
        return "is empty, though your cell shows another figure" if _shows_a_figure(question, work) else ""
    if question.is_right(value, 0):
        return ""  # It may be wrong only on other data.
    if _differs_only_in_bins(actual, expected, work) or _has_other_edges(question, actual, expected, work):
        return "seems to count the right values, in other bins than the solution's"
    if question.order_is_unasked and replace(question, is_ranked=False, any_order=True).is_right(value, 0):
        return "is right, except perhaps for its order"
    if not question.difference(_with_names_of(actual, expected), expected):
        return "has the right values, under other labels than the solution's"
    if any(not question.difference(decoration.scaled(actual, factor), expected) for factor in _UNITS):
        return "is right, except perhaps for its unit"
    if _is_normalised(question, actual, expected, work):
        return "shows shares where the solution shows counts, which the prompt leaves open"
    if len(actual.panels) > len(expected.panels) == 1 and _boxes_in(actual) == _boxes_in(expected) != []:
        return "has the right boxes, but in several panels"
    is_rolling = any_has(_ROLLS, work.solution_code.statements_for(question))
    if is_rolling and not question.difference(_starting_like(actual, expected), expected):
        return "is right, except perhaps that its running mean starts before the first window is full"
    if _is_turned_round(question, actual, expected, work):
        return "has the right data, with an axis the other way round"
    mirrored = (_mirrored(actual, *signs) for signs in ((-1, 1), (1, -1), (-1, -1)))
    if has_components(question, work) and any(not question.difference(each, expected) for each in mirrored):
        return "is a mirror image of the solution's, as it may be where a component has the other sign"
    if _is_traced_by_hand(question, actual, work):
        return "is a curve at thresholds of your own, which the grader can't compare"
    return ""


def _mirrored(figure: Drawing, x_sign: int, y_sign: int) -> Drawing:
    return figure.with_series(lambda each: dataclasses.replace(each, at=x_sign * each.at, values=y_sign * each.values))


def _shows_a_figure(question: ValueQuestion, work: NotebookCode) -> bool:
    """Whether the answer comes from `gcf`, `gca` or `figure`, in a cell that shows a picture or just below one.

    `plt.gcf()` gives a new figure after `plt.show()`, and a table's `plot` opens its own after `plt.figure()`.
    """
    getting = (one.cell for one in work.own_statements(question) if re.search(r"\b(gc[fa]|figure)\(", one.text))
    outputs = (output for cell in getting for at in (cell - 1, cell) for output in work.run.outputs.get(at, ()))
    return any(output.kind in ("png", "jpeg", "svg") for output in outputs)


def _differs_only_in_bins(actual: Drawing, expected: Drawing, work: NotebookCode) -> bool:
    """Whether both are histograms of as many values around the same mean, and the stub says nothing of bins."""
    bars = [decoration.histograms_in(actual), decoration.histograms_in(expected)]
    words = set(re.findall(r"[a-z]+", work.solution_code.stub_text.lower()))
    if len(bars[0]) != 1 or len(bars[1]) != 1 or "histogram" not in words or words & {"bin", "bins"}:
        return False
    (theirs,), (ours,) = bars
    if not theirs.values.sum() == ours.values.sum() > 0:
        return False
    gap = (theirs.values[:, 0] @ theirs.at - ours.values[:, 0] @ ours.at) / ours.values.sum()
    return bool(abs(gap) <= (theirs.width + ours.width) / 2 and theirs.width != ours.width)


def _has_other_edges(question: ValueQuestion, actual: Drawing, expected: Drawing, work: NotebookCode) -> bool:
    """Whether it is the right histogram with the right number of bins, but over a range of the student's own."""
    theirs, ours = (
        {count for one in statements for count in _BIN_COUNT.findall(one.text)}
        for statements in (work.own_statements(question), work.solution_code.statements_for(question))
    )
    return bool(theirs & ours) and not question.difference(decoration.in_the_bins_of(actual, expected), expected)


def _with_names_of(actual: Drawing, expected: Drawing) -> Drawing:
    """Returns the figure with the solution's name for each category that has another name, but the same values.

    A category keeps a name that the solution has too, or that has a word of another category's, so swaps stay wrong.
    """
    items = [(name, row) for series in expected.series for name, row in zip(series.names, series.values, strict=False)]

    def name_for(own: str, values: np.ndarray) -> str:
        named = [name for name, _ in items if name and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", own)]
        alike = [name for name, row in items if row.shape == values.shape and np.allclose(row, values, 1e-3)]
        return alike[0] if own and len(alike) == 1 and (not named or alike[0] in named) else own

    return actual.with_series(
        lambda one: dataclasses.replace(
            one, names=[name_for(*item) for item in zip(one.names, one.values, strict=False)]
        )
    )


def _is_normalised(question: ValueQuestion, actual: Drawing, expected: Drawing, work: NotebookCode) -> bool:
    """Whether it is the solution's confusion matrix as shares of each row, of each column or of the whole."""
    prompt = work.bundle.prompts.get(question.id, "")
    if "confusion" not in prompt.lower() or re.search(r"(?i)\b(counts?|numbers?|how many|normali\w+)\b", prompt):
        return False

    def as_shares(axis: int | None) -> Drawing:
        return expected.with_series(
            lambda one: dataclasses.replace(one, values=one.values / one.values.sum(axis, keepdims=True).clip(1))
        )

    return any(not question.difference(actual, as_shares(axis)) for axis in (1, 0, None))


def _boxes_in(figure: Drawing) -> list[list[float]]:
    return sorted(box for series in figure.series if series.kind == BOXES for box in series.values.round(6).tolist())


def _starting_like(actual: Drawing, expected: Drawing) -> Drawing:
    """Returns the figure without the start of each line whose remaining heights are those of a shorter expected one."""

    def cut(one: Series) -> Series:
        shorter = (each for each in expected.series if each.kind == one.kind == LINE and len(each.at) < len(one.at))
        sizes = (len(each.at) for each in shorter if np.allclose(one.values[-len(each.at) :], each.values))
        return one.only(slice(-next(sizes, 0), None))

    return actual.with_series(cut)


def _is_turned_round(question: ValueQuestion, actual: Drawing, expected: Drawing, work: NotebookCode) -> bool:
    """Whether it is the transpose of a heatmap or a ROC curve by specificity, with labels that may say so."""
    prompt = work.bundle.prompts.get(question.id, "")
    if not actual.is_labelled or re.search(
        r"(?i)(?<!test )\b(rows?|columns?|[xy].axis|against|versus|false positive)\b", prompt
    ):
        return False
    is_roc = any_has(_TRACES_A_CURVE, work.solution_code.own_statements(question))

    def turned(one: Series) -> Series:
        if one.kind in (HEATMAP, IMAGE):
            at = np.zeros(one.values.shape[1])
            return dataclasses.replace(one, at=at, values=one.values.T, names=one.columns, columns=one.names)
        return dataclasses.replace(one, at=1 - one.at) if is_roc else one

    return not question.difference(actual.with_series(turned), expected)


def _is_traced_by_hand(question: ValueQuestion, actual: Drawing, work: NotebookCode) -> bool:
    """Whether the solution takes a ROC curve or the like from a library, and the student has worked out their own."""
    has_a_curve = any(one.kind == LINE and len(one.at) >= _FEWEST_THRESHOLDS for one in actual.series)
    is_from_library = any_has(_TRACES_A_CURVE, work.solution_code.own_statements(question))
    return has_a_curve and is_from_library and not any_has(_TRACES_A_CURVE, work.own_statements(question))
