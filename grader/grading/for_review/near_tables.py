"""Recognises a table that has the right values, but under other labels or in another layout than the solution's."""

import dataclasses
import re
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.grading.question_code import NotebookCode
from grader.questions.kinds.value import ValueQuestion, is_distinctive
from grader.values.compare import Comparison
from grader.values.content import Array, Content, Grid, entries, sort_key
from grader.values.labels import move_keys, other_layouts
from grader.values.long_form import as_cells

_NAMES_A_LAYOUT = re.compile(
    r"(?i)\b(rows?|columns?|wide|long|pivot\w*|cross.?tab\w*|contingency|two.way|index\w*|series|dict\w*|matrix"
    r"|reshape\w*|melt\w*|(un)?stack\w*|transpos\w*|tidy)\b"
)


def how_a_table_misses(question: ValueQuestion, actual: Content, expected: Content, work: NotebookCode) -> str:
    """Returns the rest of a sentence that begins with the table's name, or "" if it differs in another way."""
    if not isinstance(actual, Grid):
        return ""
    prompt = work.bundle.prompts.get(question.id) or work.solution_code.stub_text
    if isinstance(expected, np.ndarray) and expected.ndim == 2:
        # A confusion matrix may have its classes in any order, if it is labelled.
        rows = sorted(range(len(actual)), key=lambda row: sort_key(actual.label(row)))
        columns = (actual.columns[name][rows] for name in sorted(actual.columns, key=sort_key))
        is_right = not question.difference(Grid("frame", dict(enumerate(columns))), expected)
        return "is right, except perhaps for its index or its totals" if is_right else ""
    if not isinstance(expected, Grid):
        return ""
    if (
        _has_own_column_names(question, actual, expected, prompt)
        or _has_own_months(question, actual, expected)
        or _has_own_row_labels(question, actual, expected)
    ):
        return "has the right values, under other labels than the solution's"
    if any(not question.difference(*tables) for tables in other_layouts(actual, expected)):
        return "is right, except perhaps for its index or its totals"
    cells = () if _NAMES_A_LAYOUT.search(prompt) or question.is_ranked else as_cells(actual, expected)
    is_right = any(not Comparison(question.rule).difference(*tables) for tables in cells)
    return "has the right values, in another layout than the solution's" if is_right else ""


def _has_own_column_names(question: ValueQuestion, actual: Grid, expected: Grid, prompt: str) -> bool:
    """Whether it is right once it has the solution's names for the columns that the prompt doesn't name."""
    lacking = [name for name in expected.columns if name not in actual.columns]
    table = (move_keys(actual, expected) if lacking and expected.levels else None) or actual
    if (
        not lacking
        or len(table.columns) != len(expected.columns)
        or any(_is_given(str(each), prompt) for each in lacking)
    ):
        return False
    columns = _renamed(table, [name for name in expected.columns if name not in table.columns], expected)
    return not question.difference(dataclasses.replace(table, columns=columns), expected)


def _is_given(name: str, prompt: str) -> bool:
    """Whether the prompt gives this as a column's name. In "the mean wait in each shop", "mean" is only a word."""
    if not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", prompt):
        return False
    return "_" in name or bool(re.search(rf"""[`'"*]{re.escape(name)}[`'"*]|\bcolumns?\b""", prompt))


def _renamed(table: Grid, lacking: list[Any], expected: Grid) -> dict[Any, Array]:
    """Returns the student's columns with the `lacking` names in the place of their own.

    A column gets the name that its own contains, as "mean_wait" does "mean". The rest go from left to right.
    """
    own = [name for name in table.columns if name not in expected.columns]
    new = {}
    for name in lacking:
        alike = [each for each in own if re.search(rf"(?i)(?<![a-z]){re.escape(str(name))}", str(each))]
        if len(alike) == 1 and alike[0] not in new:
            new[alike[0]] = name
    rest = [each for each in own if each not in new], [name for name in lacking if name not in new.values()]
    new |= zip(*rest, strict=False)
    return {new.get(name, name): column for name, column in table.columns.items()}


def _has_own_months(question: ValueQuestion, actual: Grid, expected: Grid) -> bool:
    """Whether it has the right value for each month, under labels that the grader can't read as months."""
    if not (question.any_day_of_month and len(actual.columns) == len(expected.columns) == 1 and expected.levels):
        return False
    if not replace(question, is_ranked=False, in_order=False).difference(actual, expected):
        return False  # The labels are right, and the order isn't.
    theirs, ours = (list(next(iter(grid.columns.values()))) for grid in (actual, expected))
    return len(ours) > 2 and not Comparison(question.rule, any_order=True).difference(theirs, ours)


def _has_own_row_labels(question: ValueQuestion, actual: Grid, expected: Grid) -> bool:
    """Whether it has the right values under words that aren't the solution's, such as "Smoker" for "yes"."""
    if not len(actual.levels) == len(expected.levels) == 1:
        return False
    theirs, ours = (set(map(str, entries(grid.levels[0]))) for grid in (actual, expected))
    are_words = all(isinstance(label, str) for label in entries(actual.levels[0]))
    their_values, our_values = (dataclasses.replace(grid, levels=[]) for grid in (actual, expected))
    any_order = replace(question, any_order=True, is_ranked=False, in_order=False)
    is_telling = is_distinctive(question.right) and len(actual) > 1
    return are_words and theirs.isdisjoint(ours) and is_telling and not any_order.difference(their_values, our_values)


def helper_columns(actual: Content, expected: Content, work: NotebookCode) -> list[str]:
    """Returns the answer's extra columns, if the student's code sets all of them and the solution's sets none."""
    if not (isinstance(actual, Grid) and isinstance(expected, Grid)):
        return []
    extra = actual.columns.keys() - expected.columns.keys()
    return sorted(extra) if extra <= work.columns_set - work.solution_code.columns_set else []
