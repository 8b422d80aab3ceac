"""Recognises a right answer that no single result holds, in the forms that leave no doubt of it.

A student may print a line for each entry of a Series, or show the one row of a table that has all that was asked for.
"""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from grader.grading.unnamed.candidates import Candidate
from grader.questions.base import Question
from grader.questions.kinds.value import is_distinctive
from grader.values import numbers
from grader.values.content import Content, Grid, entries, entry, is_number
from grader.values.conversion import capture, content_of

_NUMBER = re.compile(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?")
_MOST_LINES = 40
_BUILDS_A_TABLE = re.compile(r"DataFrame|Series|\.(T|agg|describe|assign|to_frame|transpose)\b")


def labels_of_all_parts(questions: Sequence[Question], candidate: Candidate) -> list[str]:
    """Returns the key or column under which a result holds each part of an answer, or nothing if it lacks any part.

    The result must be a dict with just those parts, a table with just those, or a row that is selected from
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
    elif len(questions) == len(whole) * len(whole.columns) > len(whole) > 1:
        cells = ((row, name) for row in range(len(whole)) for name in whole.columns)
        items = ((f"{whole.label(row)} {name}", entry(whole.columns[name], row)) for row, name in cells)
    else:
        return []
    values = {str(label): item for label, item in items}
    labels = _label_of_each(questions, values)
    return labels if whole.container != "dict" or labels == list(values) else []


def labels_in_text(questions: Sequence[Question], printed: str, source: str) -> list[str]:
    """Returns the words before each part of an answer, if the text has just those numbers. Else returns nothing.

    That is for a function of the student's own that prints them. `source` is the notebook's code, where none may stand.
    """
    found = [(line, each) for line in printed.splitlines() for each in _NUMBER.finditer(line) if len(each[0]) > 2]
    if len(found) != len(questions) or any(each[0] in source for _, each in found):
        return []
    if not all(
        each.expected and is_number(content_of(each.right)) and is_distinctive(each.right) for each in questions
    ):
        return []
    values = {
        f"{at} {_words_before(line, each)}": float(each[0].replace(",", "")) for at, (line, each) in enumerate(found)
    }
    return _label_of_each(questions, values)


def _words_before(line: str, number: re.Match[str]) -> str:
    """Returns the line's first word, which may say what all its numbers are about, and the text since the last one."""
    return f"{line.split()[0]} {_NUMBER.split(line[: number.start()])[-1]}"


def _label_of_each(questions: Sequence[Question], values: Mapping[str, Content]) -> list[str]:
    """Returns the label of another value for each part, or nothing if no value is right for some part."""
    captured, labels = {label: capture(one) for label, one in values.items()}, list[str]()
    for part in questions:
        labels += [label for label, one in captured.items() if label not in labels and part.is_right(one, 0)][:1]
    return labels if len(labels) == len(questions) else []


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
