"""Recognises a table that has the right values, but under other labels or in another layout than the solution's."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from grader.common.plain_values import Value
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.statements import any_has
from grader.questions.kinds.value import ValueQuestion, is_distinctive
from grader.values.bins import numbered_like
from grader.values.compare import Comparison
from grader.values.content import Array, Content, Grid, as_array, entries, is_collection, sort_key
from grader.values.conversion import content_of
from grader.values.formula_terms import has_terms
from grader.values.labels import move_keys, other_layouts, without_extra_columns, without_totals
from grader.values.long_form import has_same_cells
from grader.values.summaries import FEWEST_ROWS
from grader.values.tables import as_grid, as_table

_MOST_ROWS, _FEW = 10_000, 4
_ORDERS_CLASSES = re.compile(r"confusion_matrix\(.*labels=")
_TAKES_THE_TOP = re.compile(r"\w+ = \w+\.(nlargest|nsmallest|sort_values\([^()]*\)\.head)\([^()]*\)")
_NAMES_A_LAYOUT = re.compile(
    r"(?i)(?<!test )(?<!training )\b(rows?|columns?|wide|long|pivot\w*|cross.?tab\w*|contingency|two.way"
    r"|index\w*|series|dict\w*|matrix|reshape\w*|melt\w*|(un)?stack\w*|transpos\w*|tidy)\b"
)


def how_a_table_misses(question: ValueQuestion, value: Value, work: NotebookCode) -> str:
    """Returns the rest of a sentence that begins with the table's name, or "" if it differs in another way."""
    actual, expected = content_of(value), content_of(question.right)
    prompt = work.bundle.prompts.get(question.id) or work.solution_code.stub_text
    # An unnamed list of pairs is right as it stands (see `unnamed/other_forms.py`).
    is_a_candidate = isinstance(actual, Grid | np.ndarray) if question.is_unnamed else is_collection(actual)
    stated_form = dataclasses.replace(question.required_form, form=question.stated_form)
    if not is_a_candidate or stated_form.shape_problem(value):
        return ""
    if isinstance(expected, np.ndarray) and expected.ndim == 2:
        is_right = any(not question.difference(each, expected) for each in _as_matrices(question, actual, work))
        return "is right, except perhaps for the order of its rows and columns, or for its totals" if is_right else ""
    if not isinstance(expected, Grid):
        return (
            "has the right values, with labels and in another order" if _is_labelled(question, actual, expected) else ""
        )
    if _has_the_values(question, as_table(actual) or as_grid(actual), expected, prompt):
        return "has the right values, under other labels than the solution's"
    if not isinstance(actual, Grid):
        return ""
    if has_terms(actual) and has_terms(expected) and _has_the_rows(question, actual, expected):
        return "has the right values, under other labels than the solution's"
    if (in_bins := numbered_like(actual, expected, any_labels=True)) and not question.difference(in_bins, expected):
        return "has the right values, under other labels than the solution's"
    lacking = expected.columns.keys() - actual.columns.keys()
    if not any(_is_given(str(name), prompt) for name in lacking):
        if has_other_column_names(question, actual, expected) or _has_worded_labels(question, actual, expected):
            return "has the right values, under other labels than the solution's"
        if _keeps_some_columns(question, actual, expected, work):
            return "has the right rows, with only some of their columns"
    if any(not question.difference(*tables) for tables in other_layouts(actual, expected)):
        return "is right, except perhaps for its index or its totals"
    is_right = not (_NAMES_A_LAYOUT.search(prompt) or question.is_ranked) and has_same_cells(actual, expected)
    return "has the right values, in another layout than the solution's" if is_right else ""


def _is_labelled(question: ValueQuestion, actual: Content, expected: Content) -> bool:
    """Whether a few numbers are expected, and the student's have names, as a model's `params` do."""
    if not (isinstance(actual, Grid) and len(actual.levels) == len(actual.columns) == 1 and is_collection(expected)):
        return False
    has_names = all(isinstance(label, str) for label in entries(actual.levels[0]))
    if not (has_names and 1 < len(actual) == len(expected) <= _FEW and is_distinctive(question.right)):
        return False
    return not question.is_ranked and not Comparison(question.rule, any_order=True).difference(
        actual.arrays[-1], expected
    )


def _as_matrices(question: ValueQuestion, actual: Content, work: NotebookCode) -> Iterator[Content]:
    """Yields other readings of a matrix: sorted by label and without totals, or with its classes reversed."""
    if isinstance(actual, Grid):
        table = without_totals(actual)
        rows = sorted(range(len(table)), key=lambda row: sort_key(table.label(row)))
        yield Grid("frame", dict(enumerate(table.columns[name][rows] for name in sorted(table.columns, key=sort_key))))
    elif isinstance(actual, np.ndarray) and any_has(_ORDERS_CLASSES, work.own_statements(question)):
        yield from (
            ()
            if re.search(r"(?i)\b(order|first)\b|labels=", work.bundle.prompts.get(question.id, ""))
            else [np.flip(actual)]
        )


def _has_the_values(question: ValueQuestion, table: Grid, expected: Grid, prompt: str) -> bool:
    """Whether a Series or a dict is expected, and one of the student's columns has its values under other labels.

    Those may be "Smoker" for "yes", or week numbers for dates. A label that both use must have the same value in both.
    """
    if not (len(expected.columns) == 1 and expected.levels and 1 < len(table) == len(expected) <= _MOST_ROWS):
        return False
    right, labels = as_array(entries(expected.arrays[-1])), _labels_of(expected, str)
    if right.dtype.kind not in "iuf" or not (is_distinctive(question.right) or len(right) > 2):
        return False
    are_quoted = not set(labels).isdisjoint(re.findall(r"[`'\"]([^\W\d][^`'\"]*)(?=[`'\"])", prompt))
    has_same_labels = set(_labels_of(table, repr)) == set(_labels_of(expected, repr))  # 1990 isn't "1990".
    if are_quoted or (len(table.columns) == 1 and has_same_labels):
        return False
    keys = [*table.levels, *(column for column in table.columns.values() if column.dtype.kind in "OM")]
    if sum(column.dtype.kind not in "OM" for column in table.columns.values()) > 3:
        return False  # It shows all sorts of things, and picks none of them.
    theirs, ours = _rows_with_shared_labels(keys, labels)
    any_order = bool(keys) and (question.order_is_unasked or not question.is_ranked)
    return any(
        not Comparison(question.rule, any_order=any_order).difference(values, right)
        and not (theirs and Comparison(question.rule).difference(values[theirs], right[ours]))
        for values in table.columns.values()
    )


def _has_the_rows(question: ValueQuestion, actual: Grid, expected: Grid) -> bool:
    """Whether the rows are right in some order apart from their labels, of which some are the student's own."""
    is_renamed = not set(_labels_of(actual, str)) <= set(_labels_of(expected, str))
    theirs, ours = (dataclasses.replace(table, levels=[]) for table in (actual, expected))
    return is_renamed and not Comparison(question.rule, any_order=True).difference(theirs, ours)


def _has_worded_labels(question: ValueQuestion, actual: Grid, expected: Grid) -> bool:
    """Whether a small table is right, but adds words to its labels, as in "actual 0" for 0."""
    if not (len(actual.levels) == len(expected.levels) == 1 and len(actual) == len(expected) < FEWEST_ROWS):
        return False
    theirs, ours = ([*_labels_of(table, str), *map(str, table.columns)] for table in (actual, expected))
    if theirs == ours or len(theirs) != len(ours):
        return False
    are_worded = all(label in (own, *re.split(r"[\W_]", own)) for own, label in zip(theirs, ours, strict=True))
    columns = dict(zip(expected.columns, actual.columns.values(), strict=True))
    return are_worded and not question.difference(Grid(actual.container, columns, expected.levels), expected)


def _labels_of(table: Grid, as_text: Callable[[Any], str]) -> list[str]:
    return [as_text(table.label(row)) for row in range(len(table))]


def _rows_with_shared_labels(keys: Sequence[Array], labels: Sequence[str]) -> tuple[list[int], list[int]]:
    """Returns the student's rows that have one of the expected labels in a key, and the expected row for each."""
    row_of = {label.casefold(): row for row, label in enumerate(labels)}
    texts = ((row, str(key).casefold()) for column in keys for row, key in enumerate(entries(column)))
    shared = [(row, row_of[text]) for row, text in texts if text in row_of]
    return [row for row, _ in shared], [row for _, row in shared]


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
        word = rf"(?i)(?<![a-z]){re.escape(str(name))}(imum)?(?![a-z])"
        alike = [each for each in own if re.search(word, str(each))]
        if len(alike) == 1 and alike[0] not in new:
            new[alike[0]] = name
    rest = [each for each in own if each not in new], [name for name in lacking if name not in new.values()]
    new |= zip(*rest, strict=False)
    return {new.get(name, name): column for name, column in table.columns.items()}
