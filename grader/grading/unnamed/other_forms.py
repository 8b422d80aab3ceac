"""Recognises a right answer that no single result holds, in the forms that leave no doubt of it.

A student may print a line for each entry of a Series, or show the one row of a table that has all that was asked for.
"""

import re
from collections.abc import Sequence

import numpy as np

from grader.grading.unnamed.candidates import Candidate
from grader.questions.base import Question
from grader.values import numbers
from grader.values.content import Content, Grid, entries, is_number
from grader.values.conversion import capture

_NUMBER = re.compile(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?")
_MOST_LINES = 40


def holds_all_parts(questions: Sequence[Question], candidate: Candidate) -> bool:
    """Whether a table of one row has every part of an answer, or a dict has just those, in their order."""
    whole = candidate.content
    if not (
        isinstance(whole, Grid)
        and candidate.is_shown
        and len(questions) > 1
        and all(each.expected for each in questions)
    ):
        return False
    values = [capture(item) for column in whole.columns.values() for item in entries(column[: len(questions) + 1])]
    if whole.container == "dict":
        return len(values) == len(questions) and all(map(lambda part, one: part.is_right(one, 0), questions, values))
    return len(whole) == 1 and all(any(part.is_right(one, 0) for one in values) for part in questions)


def is_printed_by_label(right: Content, text: str, in_order: bool) -> bool:
    """Whether each entry of a Series has one line, with its label and its number, and no other line has a number."""
    if not (isinstance(right, Grid) and len(right.levels) == len(right.columns) == 1 and 1 < len(right) <= _MOST_LINES):
        return False
    (labels,), (values,) = ([entries(each) for each in part] for part in (right.levels, right.columns.values()))
    lines = [line for line in text.splitlines() if _NUMBER.search(line)]
    if (
        len(lines) != len(right)
        or not all(isinstance(label, str) for label in labels)
        or not all(map(is_number, values))
    ):
        return False
    places = []
    for label, value in zip(labels, values, strict=True):
        name = re.compile(rf"(?i)(?<!\w){re.escape(label)}(?!\w)")
        own = [at for at, line in enumerate(lines) if name.search(line)]
        printed = [float(each.replace(",", "")) for at in own for each in _NUMBER.findall(name.sub("", lines[at]))]
        if len(own) != 1 or len(printed) != 1 or not numbers.RIGHT(np.array(printed), np.array([value]))[0]:
            return False
        places += own
    return len(set(places)) == len(places) and (not in_order or places == sorted(places))
