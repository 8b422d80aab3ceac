"""Recognises a table that has the right values, but under other labels or in another layout than the solution's."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.common.plain_values import Value
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.statements import any_has
from grader.questions.kinds.value import ValueQuestion, is_distinctive
from grader.values.compare import Comparison
from grader.values.content import Array, Content, Grid, as_array, entries, is_collection, sort_key
from grader.values.conversion import content_of
from grader.values.labels import move_keys, other_layouts, without_extra_columns, without_totals
from grader.values.long_form import has_same_cells
from grader.values.tables import as_grid, as_table

_ORDERS_CLASSES = re.compile(r"confusion_matrix\(.*labels=")
_TAKES_THE_TOP = re.compile(r"\w+ = \w+\.(nlargest|nsmallest|sort_values\([^()]*\)\.head)\([^()]*\)")
_NAMES_A_LAYOUT = re.compile(
    r"(?i)(?<!test )(?<!training )\b(rows?|columns?|wide|long|pivot\w*|cross.?tab\w*|contingency|two.way"
    r"|index\w*|series|dict\w*|matrix"
    r"|reshape\w*|melt\w*|(un)?stack\w*|transpos\w*|tidy)\b"
)


def how_a_table_misses(question: ValueQuestion, value: Value, work: NotebookCode) -> str:
    """Returns the rest of a sentence that begins with the table's name, or "" if it differs in another way."""
    actual, expected = content_of(value), content_of(question.right)
    prompt = work.bundle.prompts.get(question.id) or work.solution_code.stub_text
    # An unnamed list of pairs is right as it stands (see `unnamed/other_forms.py`).
    is_a_candidate = isinstance(actual, Grid | np.ndarray) if question.is_unnamed else is_collection(actual)
    if not is_a_candidate or question.required_form.shape_problem(value):
        return ""
    if isinstance(expected, np.ndarray) and expected.ndim == 2:
        is_right = any(not question.difference(each, expected) for each in _as_matrices(question, actual, work))
        return "is right, except perhaps for the order of its classes or for its totals" if is_right else ""
    if not isinstance(expected, Grid):
        return ""
    if _has_the_values(question, as_table(actual) or as_grid(actual), expected, prompt):
        return "has the right values, under other labels than the solution's"
    if not isinstance(actual, Grid):
        return ""
    lacking = expected.columns.keys() - actual.columns.keys()
    if not any(_is_given(str(name), prompt) for name in lacking):
        if has_other_column_names(question, actual, expected):
            return "has the right values, under other labels than the solution's"
        if _keeps_some_columns(question, actual, expected, work):
            return "has the right rows, with only some of their columns"
    if any(not question.difference(*tables) for tables in other_layouts(actual, expected)):
        return "is right, except perhaps for its index or its totals"
    is_right = not (_NAMES_A_LAYOUT.search(prompt) or question.is_ranked) and has_same_cells(actual, expected)
    return "has the right values, in another layout than the solution's" if is_right else ""


def _as_matrices(question: ValueQuestion, actual: Content, work: NotebookCode) -> Iterator[Content]:
    """Yields other readings of a matrix of counts: sorted by label and without totals, or with its classes reversed."""
    if isinstance(actual, Grid):
        table = without_totals(actual)
        rows = sorted(range(len(table)), key=lambda row: sort_key(table.label(row)))
        yield Grid("frame", dict(enumerate(table.columns[name][rows] for name in sorted(table.columns, key=sort_key))))
    elif isinstance(actual, np.ndarray) and any_has(_ORDERS_CLASSES, work.own_statements(question)):
        yield from () if re.search(r"(?i)order|first|labels", work.bundle.prompts[question.id]) else [np.flip(actual)]


def _has_the_values(question: ValueQuestion, table: Grid, expected: Grid, prompt: str) -> bool:
    """Whether a Series or a dict is expected, and one of the student's columns has its values under other labels.

    Those may be "Smoker" for "yes", or week numbers for dates. A label that both use must have the same value in both.
    """
    if not (len(expected.columns) == 1 and expected.levels and len(table) == len(expected) > 1):
        return False
    ours, labels = as_array(entries(expected.arrays[-1])), [expected.label(row) for row in range(len(expected))]
    are_given = any(
        isinstance(label, str) and re.search(rf"[`'\"]{re.escape(label)}[`'\"]", prompt) for label in labels
    )
    if are_given or ours.dtype.kind not in "iuf" or not (is_distinctive(question.right) or len(ours) > 2):
        return False
    row_of = {str(label).casefold(): row for row, label in enumerate(labels)}
    if len(table.columns) == 1 and {str(table.label(row)) for row in range(len(table))} == set(map(str, labels)):
        return False  # The labels are right, so the fault is in something else.
    for values in table.columns.values():
        keys = [
            *table.levels,
            *(each for each in table.columns.values() if each.dtype.kind in "OM" and each is not values),
        ]
        found = ((at, row_of.get(str(key).casefold())) for array in keys for at, key in enumerate(entries(array)))
        theirs, rows = (
            zip(*shared, strict=True) if (shared := [each for each in found if each[1] is not None]) else ((), ())
        )
        in_any_order = bool(keys) and (question.order_is_unasked or not question.is_ranked)
        if not Comparison(question.rule, any_order=in_any_order).difference(values, ours) and not (
            shared and Comparison(question.rule).difference(values[list(theirs)], ours[list(rows)])
        ):
            return True
    return False


def _keeps_some_columns(question: ValueQuestion, actual: Grid, expected: Grid, work: NotebookCode) -> bool:
    """Whether the solution only takes the top rows of a table, and the student shows a few of their columns."""
    is_the_top = any(_TAKES_THE_TOP.fullmatch(each.text) for each in work.solution_code.statements_for(question)[-1:])
    if not (is_the_top and len(actual.columns) > 1 and actual.columns.keys() < expected.columns.keys()):
        return False
    return not question.difference(actual, without_extra_columns(expected, actual))


def has_other_column_names(question: ValueQuestion, actual: Grid, expected: Grid) -> bool:
    """Whether a table is right once it has the solution's names for its columns."""
    if actual.columns.keys() >= expected.columns.keys():
        return False
    table = (move_keys(actual, expected) if expected.levels else None) or actual
    if len(table.columns) != len(expected.columns):
        return False
    return not question.difference(dataclasses.replace(table, columns=_renamed(table, expected)), expected)


def _is_given(name: str, prompt: str) -> bool:
    """Whether the prompt gives this as a column's name. In "the mean wait in each shop", "mean" is only a word."""
    if not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", prompt):
        return False
    return "_" in name or bool(re.search(rf"""[`'"*]{re.escape(name)}[`'"*]|\bcolumns?\b""", prompt))


def _renamed(table: Grid, expected: Grid) -> dict[Any, Array]:
    """Returns the student's columns with the expected names in the place of their own.

    A column gets the name that its own contains, as "mean_wait" does "mean". The rest go from left to right.
    """
    own = [name for name in table.columns if name not in expected.columns]
    lacking = [name for name in expected.columns if name not in table.columns]
    new = {}
    for name in lacking:
        alike = [each for each in own if re.search(rf"(?i)(?<![a-z]){re.escape(str(name))}", str(each))]
        if len(alike) == 1 and alike[0] not in new:
            new[alike[0]] = name
    rest = [each for each in own if each not in new], [name for name in lacking if name not in new.values()]
    new |= zip(*rest, strict=False)
    return {new.get(name, name): column for name, column in table.columns.items()}


def helper_columns(actual: Content, expected: Content, work: NotebookCode) -> list[str]:
    """Returns the answer's extra columns, if the student's code sets all of them and the solution's sets none."""
    if not (isinstance(actual, Grid) and isinstance(expected, Grid)):
        return []
    extra = actual.columns.keys() - expected.columns.keys()
    return sorted(extra) if extra <= work.columns_set - work.solution_code.columns_set else []
