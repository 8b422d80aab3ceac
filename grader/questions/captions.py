"""Checks the words around a figure whose data are right: its axis labels, its title and its legend.

Their wording is free. Labels are read only to notice that each has the words of the solution's other one.
"""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from grader.common.results import KnownMistake
from grader.common.run_protocol import Captions

UNLABELLED = KnownMistake("unlabelled-axes", "The data are right, but a reader needs a label on each axis.", 0.5)
_SWAPPED = KnownMistake("swapped-labels", "The data are right, but each axis has the label of the other.", 0.5)
_NO_TITLE = KnownMistake("no-title", "The data are right, but the question also asks for a title.", 0.75)
_NO_LEGEND = KnownMistake("no-legend", "The data are right, but the question also asks for a legend.", 0.75)
MISTAKES = (UNLABELLED, _SWAPPED, _NO_TITLE, _NO_LEGEND)
_MAKES_OPTIONAL = re.compile(r"\b(no|not|without|may|optional\w*|if|or|free|ignored?)\b|n't")


def asked_for(solution: Captions, prompt: str) -> tuple[str, ...]:
    """Returns "legend" and "title", each if the solution has it and the prompt plainly asks for it."""
    sentences = re.split(r"(?<=[.?!;])\s|\n", re.sub(r"ax[ie]s titles?|`[^`]*`", "", prompt.lower()))
    demands = " ".join(sentence for sentence in sentences if not _MAKES_OPTIONAL.search(sentence))
    return tuple(each for each in ("legend", "title") if _has(solution, each) and re.search(rf"\b{each}\b", demands))


def has_labels(captions: Captions | None, axes: str) -> bool:
    """Whether each of the `axes`, which are given as "x", "y" or "xy", has a label."""
    return all(captions and getattr(captions, f"{axis}_label") for axis in axes)


def mistake_in(actual: Captions, solution: Captions, asked: Sequence[str], can_be_turned: bool) -> str | None:
    """Returns the id of the mistake in a student's captions, if there is one.

    `can_be_turned` says that the figure may be drawn on its side, so that its labels rightly change places.
    """
    if not can_be_turned and swapped_labels(actual, solution) == 2:
        return _SWAPPED.id
    return next((f"no-{each}" for each in asked if not _has(actual, each)), None)


def _has(captions: Captions, part: str) -> bool:
    return captions.has_title if part == "title" else captions.has_legend


def swapped_labels(actual: Captions, solution: Captions) -> int:
    """Counts the labels that have words of the solution's other label. It is 0 if either has words of its own axis."""
    if actual.is_sideways != solution.is_sideways:  # Bars that are drawn the other way need their labels swapped.
        actual = replace(actual, x_label=actual.y_label, y_label=actual.x_label)
    own_x, own_y, x, y = map(_words_in, (actual.x_label, actual.y_label, solution.x_label, solution.y_label))
    only_x, only_y = x - y, y - x
    return 0 if own_x & only_x or own_y & only_y else bool(own_x & only_y) + bool(own_y & only_x)


def _words_in(label: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}", label.lower())) - {"the", "per", "and", "for"}
