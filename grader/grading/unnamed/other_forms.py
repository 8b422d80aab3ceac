"""Recognises a right answer that no single result holds, in the forms that leave no doubt of it.

A student may print a line for each entry of a Series, or show the one row of a table that has all that was asked for.
"""

import ast
import re
from collections.abc import Iterable, Sequence

import numpy as np

from grader.grading.unnamed.candidates import Candidate
from grader.questions.base import Question
from grader.values import numbers
from grader.values.content import Content, Grid, entries, entry, is_number
from grader.values.conversion import capture

_NUMBER = re.compile(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?")
_MOST_LINES = 40
_BUILDS_A_TABLE = re.compile(r"DataFrame|Series|\.(T|agg|describe|assign|to_frame|transpose)\b")


def labels_of_all_parts(questions: Sequence[Question], candidate: Candidate) -> list[str]:
    """Returns the key or column under which a result holds each part of an answer, or nothing if it lacks any part.

    The result must be a dict with just those parts, a summary of groups with just those, or a row that is selected from
    the data. A row that the student has put together could be full of guesses.
    """
    whole = candidate.content
    if not (isinstance(whole, Grid) and candidate.is_shown and all(each.expected for each in questions)):
        return []
    items: Iterable[tuple[object, Content]]
    if whole.container == "dict" and len(whole) == len(questions) > 1:
        items = zip(entries(whole.levels[0]), entries(next(iter(whole.columns.values()))), strict=True)
    elif len(whole) == 1 < len(questions) and not _BUILDS_A_TABLE.search(candidate.code + candidate.sources):
        items = zip(whole.columns, [entry(column, 0) for column in whole.columns.values()], strict=True)
    elif len(questions) == len(whole) * len(whole.columns) > len(whole) > 1 and "groupby" in candidate.code:
        cells = ((row, name) for row in range(len(whole)) for name in whole.columns)
        items = ((f"{whole.label(row)} {name}", entry(whole.columns[name], row)) for row, name in cells)
    else:
        return []
    values, labels = {str(label): capture(item) for label, item in items}, list[str]()
    for part in questions:
        labels += [label for label, one in values.items() if label not in labels and part.is_right(one, 0)][:1]
    is_in_order = whole.container != "dict" or labels == list(values)
    return labels if len(labels) == len(questions) and is_in_order else []


def is_formatted_as_percentage(question: Question, candidate: Candidate) -> bool:
    """Whether a share is printed with a format such as `:.1%`, and the percentage that this shows is right."""
    is_formatted = re.search(r":[^{}]*%}", ast.unparse(candidate.result.statement)) and is_number(candidate.content)
    return bool(is_formatted) and question.is_right(capture(100 * candidate.content), 0)


def is_a_fraction_with_a_percent_sign(candidate: Candidate) -> bool:
    """Whether a number below 1 is printed just before a "%", as in `f"{share:.3f}%"`, and was never multiplied."""
    statement = ast.unparse(candidate.result.statement)
    has_a_sign = re.search(rf"\{{{re.escape(candidate.code)}(:[\d.]*f)?\}} ?%", statement)
    is_a_fraction = isinstance(candidate.content, float) and 0 < candidate.content < 1
    return bool(has_a_sign) and is_a_fraction and "100" not in statement + candidate.sources


def is_printed_by_label(right: Content, text: str, rule: numbers.Rule, in_order: bool) -> bool:
    """Whether each entry of a Series has one line, with its label and its number, and no other line has a number."""
    if not (isinstance(right, Grid) and len(right.levels) == len(right.columns) == 1 and 1 < len(right) <= _MOST_LINES):
        return False
    (labels,), (values,) = ([entries(each) for each in part] for part in (right.levels, right.columns.values()))
    lines = [
        line
        for line in re.sub("[$£€]", "", text).splitlines()
        if _NUMBER.search(line) or re.search(r"(?i)\bnan\b", line)
    ]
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
        if len(own) != 1 or len(printed) != 1 or not rule(np.array(printed), np.array([value]))[0]:
            return False
        places += own
    return len(set(places)) == len(places) and (not in_order or places == sorted(places))
