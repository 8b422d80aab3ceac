"""Finds the parts of an answer that the comparison can't decide, so that a person can mark them."""

from collections.abc import Iterator

import numpy as np

from grader.values.compare import Comparison, SelfComparing
from grader.values.content import Content, Grid


class PartlyComparing(SelfComparing):
    """Content, such as a figure, for which finding no difference doesn't always prove that an answer is right."""

    def not_compared(self, actual: Content, comparison: Comparison) -> str:
        """Returns a sentence on what is left open when `actual` is compared with this, or "" if nothing is."""
        raise NotImplementedError


def not_compared(actual: Content, expected: Content, comparison: Comparison) -> str:
    """Returns feedback on the first open part of an otherwise right answer, at any depth, or "" if there is none."""
    expected_parts = list(_partly_comparing_parts(expected))
    parts = list(_partly_comparing_parts(actual)) if expected_parts else []
    for index, wanted in enumerate(expected_parts if parts else ()):
        # The counterpart usually stands in the same place, but a set or a dict may come in another order.
        candidates = parts[index:] + parts[:index]
        matching = (part for part in candidates if len(parts) == 1 or not wanted.difference(part, comparison))
        if message := wanted.not_compared(next(matching, candidates[0]), comparison):
            return f"{message} A person will mark it."
    return ""


def _partly_comparing_parts(content: Content) -> Iterator[PartlyComparing]:
    """Yields the figures and formulas in the content, at any depth."""
    if isinstance(content, PartlyComparing):
        yield content
    elif isinstance(content, Grid):
        yield from _partly_comparing_parts(list(content.columns.values()))
    elif isinstance(content, list | tuple) or (isinstance(content, np.ndarray) and content.dtype == object):
        for item in content:
            if not isinstance(item, str | int | float):  # Skipping these saves a call for each entry of a long list.
                yield from _partly_comparing_parts(item)
