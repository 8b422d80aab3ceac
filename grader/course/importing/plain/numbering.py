"""Reads from a handout's prompts how its tasks are numbered, and what each is worth."""

import itertools
import re
from collections.abc import Iterator, Sequence

from grader.course.importing.plain.pairing import Task

_NUMBER = r"((?-i:[A-Z]?)\d+(?:\.\d+)*[a-z]?)(?:[.:)*]|\s*$| [-(\[A-Z])"
_KEYWORD = r"(?:step|exercise|question|task|problem|q)\W{0,3}"
_LABEL = re.compile(rf"(?im)^[\W_]*(?:{_KEYWORD})?{_NUMBER}")
_LABEL_IN_A_LINE = re.compile(rf"(?im)\b{_KEYWORD}{_NUMBER}")
_LETTER = re.compile(r"(?m)^[\W_]*([a-h])\)")
_POINTS = re.compile(r"(?i)[(\[]\s*(\d+(?:\.\d+)?) ?(?:points?|pts?|marks?)\.?\s*[)\]]")


def is_numbered(task: Task) -> bool:
    return bool(_LABEL.search(task.prompt))


def labels_of(tasks: Sequence[Task]) -> Iterator[str]:
    """Yields the number by which the handout knows each task, such as "8" or "8b", or else ""."""
    number = ""
    for task in tasks:
        if found := _LABEL.findall(task.prompt) or _LABEL_IN_A_LINE.findall(task.prompt)[:1]:
            number = found[-1].replace(".", "_").lower()
        letter = _LETTER.search(task.prompt)
        yield number.rstrip("abcdefgh") + letter[1] if letter and number else number if found else ""


def points_of(tasks: Sequence[Task], labels: Sequence[str]) -> list[float]:
    """Returns each task's points. Those that are stated only above a part (a) are shared among all the parts."""
    stated = [[*_POINTS.finditer(task.prompt)] for task in tasks]
    points = [float(found[-1][1]) if found else 1 for found in stated]
    for number, group in itertools.groupby(range(len(tasks)), lambda at: labels[at].rstrip("abcdefgh")):
        first, *others = group
        letter = _LETTER.search(tasks[first].prompt)
        is_above = letter and stated[first] and stated[first][-1].start() < letter.start()
        if number and is_above and not any(stated[at] for at in others):
            points[first : first + len(others) + 1] = [points[first] / (len(others) + 1)] * (len(others) + 1)
    return points
