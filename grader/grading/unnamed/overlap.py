"""Notices an answer that isn't the solution's value, but holds it, is a part of it, or gives it in a text.

A prompt that names no variable seldom says which form its answer is to have, so a person decides on such an answer.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.grading.unnamed.candidates import Candidate, general_form
from grader.questions.base import Question
from grader.questions.kinds.value import is_distinctive
from grader.values import numbers
from grader.values.content import Array, Content, Grid, count_of, entries, is_collection, is_number
from grader.values.conversion import content_of
from grader.values.summaries import column_digest
from grader.values.tables import as_grid

_MOST_ITEMS = 100  # Among more, any number may turn up by chance.
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?")


def overlaps(question: Question, guess: Candidate | None, shown: Sequence[Candidate]) -> bool:
    """Whether what is `shown` overlaps with the right value. `guess` is the result that is taken as the answer."""
    if not question.expected:
        return False
    right = content_of(question.right)
    if not question.stored_in and any(_shares_a_column(each.content, right) for each in filter(None, (guess, *shown))):
        return True
    if guess and (_has_other_names(guess.content, right) or _is_in_another_unit(guess.content, right)):
        return not question.stored_in
    if guess and (_are_its_labels(right, guess.content) or _are_its_labels(guess.content, right)):
        return True
    if (
        guess
        and guess.form == general_form(right) == "a table"
        and sum(each.result is guess.result for each in shown) > 1
    ):
        return True  # A loop shows a table for each group, where the solution has them all in one.
    if isinstance(right, float) and is_distinctive(question.right):
        tables = (each.content for each in shown if isinstance(each.content, Grid))
        if any(
            np.isclose(item, right, 1e-6, 0) for each in tables for item in _items_of(each, False) if is_number(item)
        ):
            return True  # Another number was only a step on the way to a table that holds the answer.
    has_the_form = guess and guess.form == general_form(right) and not guess.is_from_a_loop
    if has_the_form and guess and not (guess.form == "a list" and count_of(guess.content) != count_of(right)):
        return False
    return _is_among(right, [item for each in shown for item in _items_of(each.content, True)], or_half=True)


def _are_its_labels(value: Content, table: Content) -> bool:
    """Whether a value lists just a table's labels, as `unique()` lists those of `value_counts()`."""
    names = _items_of(value, with_labels=False)
    if not (names and all(isinstance(each, str) for each in names) and isinstance(table, Grid)):
        return False
    return len(table.levels) == 1 and sorted(map(str, entries(table.levels[0]))) == sorted(names)


def _has_other_names(actual: Content, right: Content) -> bool:
    """Whether two tables have the same size, and no column name in common."""
    if not (isinstance(actual, Grid) and isinstance(right, Grid) and len(right.columns) > 1):
        return False
    is_as_large = (len(actual), len(actual.columns)) == (len(right), len(right.columns))
    return is_as_large and actual.columns.keys().isdisjoint(right.columns)


def _is_in_another_unit(actual: Content, right: Content) -> bool:
    """Whether a number is a thousand or a million times the right one, or that much smaller."""
    factors = np.array([1e-6, 1e-3, 1e3, 1e6])
    return is_number(actual) and isinstance(right, float) and bool(np.isclose(right * factors, actual, 1e-3, 0).any())


def is_in_text(right: Content, text: str) -> bool:
    """Whether the text has the right value. Of a small table or list, it must have all entries or just its labels."""
    if (
        isinstance(right, Grid)
        and right.levels
        and text.strip().splitlines() == [str(right.label(at)) for at in range(len(right))]
    ):
        return True
    written, needed = _NUMBER.findall(text), _items_of(right, with_labels=False)
    words = [each for each in needed if isinstance(each, str) and each.casefold() in text.casefold()]
    short = [each for each in needed if isinstance(each, float) and f"{each:.2f}" in written]  # As scikit-learn prints.
    return _is_among(right, [*map(float, written), *words, *short])


def _shares_a_column(actual: Content, right: Content) -> bool:
    """Whether one has all the other's columns under any names, as a table of teams has the list of their names."""
    if not (is_collection(actual) and isinstance(right, Grid) and len(right) > 1):
        return False
    grid = as_grid(actual)
    if len(grid) != len(right) or grid.columns.keys() == right.columns.keys():
        return False
    theirs, ours = ({*map(column_digest, each.columns.values())} for each in (grid, right))
    labels = {*map(column_digest, right.levels)}
    is_a_selection = theirs <= (ours | labels if len(right.columns) > 1 else labels)
    return is_a_selection or ours <= theirs


def _is_among(right: Content, items: Sequence[Any], or_half: bool = False) -> bool:
    """Whether each entry of the right value is among the items, as a correlation is in its matrix.

    With `or_half`, half the entries of a longer value will do, as when some of `describe()` is worked out by hand.
    """
    found, needed = np.array([*filter(is_number, items)], float), _items_of(right, with_labels=False)
    present = [_is_near_any(each, found) if is_number(each) else each in items for each in needed]
    return bool(needed) and sum(present) >= (len(needed) / 2 if or_half and len(needed) > 4 else len(needed))


def _is_near_any(number: float, others: Array) -> bool:
    """Whether one of the others is this number, where either may have been rounded."""
    repeated = np.full(len(others), number, float)
    return bool(numbers.RIGHT(others, repeated).any() or (number % 1 and np.isclose(others, number, 1e-3, 0).any()))


def _items_of(content: Content, with_labels: bool) -> list[Any]:
    """Returns the real numbers and the texts in a value, or nothing if it is too long."""
    items = [content]
    if is_collection(content):
        grid = as_grid(content) if count_of(content) <= _MOST_ITEMS else Grid("list", {})
        items = [item for column in (grid.arrays if with_labels else grid.columns.values()) for item in entries(column)]
    return [item for item in items if isinstance(item, str | float) or (isinstance(item, int) and abs(item) < 2**63)]
