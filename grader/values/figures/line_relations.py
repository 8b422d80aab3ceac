"""Finds a simple relation between the lines of a wrong figure and the right ones, such as that they stop short.

Like a relation between two values (see `values/relations.py`), it shows that all but one step was right.
"""

import numpy as np

from grader.values.figures.drawing import Drawing
from grader.values.figures.scene import LINE, Series
from grader.values.relations import relation_between

_FEWEST_POINTS = 3


def relation_between_lines(actual: Drawing, expected: Drawing) -> str:
    """Returns a sentence that holds for each of the solution's lines and the student's line in its place, or "".

    Short lines are left out, since they are reference lines.
    """
    theirs, ours = (
        [each for each in figure.series if each.kind == LINE and len(each.at) >= _FEWEST_POINTS]
        for figure in (actual, expected)
    )
    if len(theirs) != len(ours) or any(each.kind != LINE and len(each.at) > 1 for each in expected.series):
        return ""
    sentences = set(map(_relation, theirs, ours))
    return sentences.pop() if len(sentences) == 1 else ""


def _relation(actual: Series, expected: Series) -> str:
    size = min(len(actual.at), len(expected.at))
    has_places = np.allclose(actual.at[:size], expected.at[:size])
    has_heights = np.allclose(actual.values[:size], expected.values[:size])
    if len(actual.at) != len(expected.at):
        is_near = has_places and has_heights and size >= 0.75 * max(len(actual.at), len(expected.at))
        return (
            f"It is right as far as it goes, but it ends too {'soon' if size == len(actual.at) else 'late'}."
            if is_near
            else ""
        )
    if has_heights:
        return "" if has_places else "Only its x values are off."
    return relation_between(actual.values[:, 0], expected.values[:, 0]) if has_places else ""
