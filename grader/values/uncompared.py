"""Finds the parts of an answer that its comparison can't decide, so that a person can mark them."""

from collections.abc import Iterator

import numpy as np

from grader.values.compare import Comparison, SelfComparing
from grader.values.content import Content, Grid


class PartlyComparing(SelfComparing):
    """Content, such as a figure, for which finding no difference doesn't always prove that an answer is right."""

    def not_compared(self, given: Content, comparison: Comparison) -> str:
        """Returns a sentence on what is left open when this is expected, or "" if everything was compared."""
        raise NotImplementedError


def not_compared(given: Content, expected: Content, comparison: Comparison) -> str:
    """Returns feedback on the first open part of an otherwise right answer, at any depth, or "" if there is none."""
    ours = list(_parts(expected))
    theirs = list(_parts(given)) if ours else []
    for index, part in enumerate(ours if theirs else ()):
        # The counterpart usually stands in the same place, but a set or a dict may come in another order.
        candidates = theirs[index:] + theirs[:index]
        fitting = (each for each in candidates if len(theirs) == 1 or not part.difference(each, comparison))
        if words := part.not_compared(next(fitting, candidates[0]), comparison):
            return f"{words} A person will mark it."
    return ""


def _parts(content: Content) -> Iterator[PartlyComparing]:
    if isinstance(content, PartlyComparing):
        yield content
    elif isinstance(content, Grid):
        for column in content.columns.values():
            yield from _parts(column)
    elif isinstance(content, list | tuple) or (isinstance(content, np.ndarray) and content.dtype == object):
        for each in content:
            if not isinstance(each, str | int | float):
                yield from _parts(each)
