"""The parts of a figure that aren't read as series, such as contours, arrows and marker sizes.

Each sort of part has a name for messages, and a digest of its data. Equal digests show that two figures have the
very same parts. Unequal ones prove nothing, so a person then decides.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from grader.values.content import Array
from grader.values.figures.scene import MOST_GROUPS, Series, plain_text

TEXT, TABLE, ARROWS, VIOLINS = "text about the data", "a table", "arrows", "a violin or sideways area"
SIZES, COLOURS, MARKERS = "markers of several sizes", "a scale of colours on points", "markers of several shapes"
BAR_COLOURS, COORDINATES = "bars of several colours", "cells with coordinates of their own"
# These two are read as implied series, and have no digest, since seaborn draws them from random numbers.
SEABORN_BARS, SEABORN_BAND = "seaborn's error bars", "seaborn's error band"
# These only add to a series that is there: they can't stand in for one, or offer another answer.
DETAILS = {TEXT, TABLE, SIZES, COLOURS, MARKERS, BAR_COLOURS, COORDINATES, SEABORN_BARS, SEABORN_BAND}
UNKNOWN = ""  # The digest of a part whose data can't be found. It equals nothing.

_NUMBER = re.compile(r"-?\d[\d,]*(?:\.(\d+))?(?:e[-+]?\d+)?")
_STEPS = 99_991.37  # Numbers count to about five digits of their range. No simple fraction falls between two steps.


def is_annotation(name: str) -> bool:
    """Whether a student's figure may have the part of this name even if the solution's doesn't."""
    return name in DETAILS or name == ARROWS or name.startswith("a shape")


class UnreadParts:
    """Collects the unread parts of one panel."""

    def __init__(self) -> None:
        self.found: dict[str, list[tuple[str, str]]] = defaultdict(list)

    def add(self, name: str, *data: Any, colour: Any = None) -> None:
        """Adds a part. Without `data` it is unknown. Its colour counts only if parts of one name differ in colour."""
        self.found[name].append((_digest(data) if data else UNKNOWN, _digest(colour)))

    @contextmanager
    def or_unknown(self, name: str) -> Iterator[None]:
        """Adds an unknown part if reading one fails, so that an odd detail never makes a whole figure unreadable."""
        try:
            yield
        except (AttributeError, IndexError, TypeError, ValueError):
            self.add(name)

    def digests(self) -> list[tuple[str, str]]:
        """Returns the name of each sort of part, with one digest for all the parts of that sort."""

        def of(parts: list[tuple[str, str]]) -> str:
            has_colours = len({colour for _, colour in parts}) > 1
            known = sorted(data + colour * has_colours for data, colour in parts)
            return UNKNOWN if any(data == UNKNOWN for data, _ in parts) else _digest(known)

        return [(name, of(parts)) for name, parts in self.found.items()]

    def add_scale(self, name: str, points: Array, amounts: Array) -> None:
        """Adds sizes or colours that show an amount at each point. Their unit is free, and so is the points' order."""
        rows = np.column_stack([points, amounts]).astype(float)
        rows = rows[np.isfinite(rows).all(axis=1)]
        if len(rows) and (spread := np.ptp(rows[:, 2:])):
            rows[:, 2:] = np.rint((rows[:, 2:] - rows[:, 2:].min()) / spread * _STEPS)
            self.add(name, rows[np.lexsort(rows.T[::-1])])

    def add_groups(self, name: str, points: Array, groups: Sequence[Any]) -> None:
        """Adds which points look alike, whatever their look is."""
        order = np.lexsort(points.T[::-1])
        numbers: dict[Any, int] = {}
        self.add(name, points[order], [numbers.setdefault(groups[each], len(numbers)) for each in order])

    def add_texts(self, texts: Sequence[tuple[str, Any, bool]], series: Sequence[Series]) -> None:
        """Adds the texts that carry data. These are numbers, and the names of points.

        Each text comes with its place among the data, if any, and whether it points at that place. Numbers that only
        spell out the bars, cells or slices are a style.
        """
        texts = [(plain_text(words).replace(" ", ""), *rest) for words, *rest in texts if str(words).strip()]  # type: ignore[misc]
        bare = [words for words, *_ in texts if _NUMBER.fullmatch(words.strip("%$€£"))]
        if len(bare) > 1 and _spell_out(bare, series):
            texts = [text for text in texts if text[0] not in set(bare)]
        placed = sum(place is not None for _, place, _ in texts)
        for words, place, is_pointing in texts:
            if is_pointing or (place is not None and placed > 2):
                self.add(TEXT, words, place)
            elif _NUMBER.search(words):
                self.add(TEXT, words)


def _spell_out(texts: Sequence[str], series: Sequence[Series]) -> bool:
    """Whether every one of these numbers is a rounded value of some series, or that value as a percentage."""
    values = np.concatenate([[np.inf], *(each.values.ravel() for each in series)])
    values = np.unique(np.concatenate([values, 100 * values]))
    found = [number for text in set(texts) if (number := _NUMBER.search(text))]
    numbers = np.array([float(match[0].replace(",", "")) for match in found])
    slack = np.array([10.0 ** -len(match[1] or "") for match in found]) + ["e" in match[0] for match in found] * abs(
        numbers
    )
    nearest = values[np.searchsorted(values, numbers - slack).clip(max=len(values) - 1)]
    return bool((abs(nearest - numbers) <= slack).all())


def is_scale(colours: Array) -> bool:
    """Whether points' colours, as numbers or in any other form, show an amount rather than a few groups."""
    distinct = np.unique(colours, axis=0)
    are_amounts = colours.ndim == 1 and colours.dtype.kind in "iuf" and (np.diff(distinct) != 1).any()
    return len(distinct) > min(MOST_GROUPS, max(2, len(colours) // 2)) or bool(are_amounts and len(distinct) > 2)


def _digest(data: Any) -> str:
    digest = hashlib.blake2b(digest_size=8)
    for part in _as_bytes(data):
        digest.update(part + b"\0")
    return digest.hexdigest()


def _as_bytes(data: Any) -> Iterator[bytes]:
    """Yields nested data as bytes without float noise, so that a key from one machine fits a figure from another."""
    if isinstance(data, list | tuple) and data and all(isinstance(each, int | float | np.number) for each in data):
        data = np.array(data)
    if isinstance(data, dict):
        yield from _as_bytes(sorted(data.items()))
    elif isinstance(data, np.ndarray) and data.dtype.kind in "biuf" and data.size:
        numbers: Array = np.atleast_1d(np.ma.filled(np.ma.asarray(data, float), np.nan))
        for column in numbers.T if numbers.ndim == 2 and numbers.shape[1] <= 4 else [numbers.ravel()]:
            finite = column[np.isfinite(column)]
            size = max(np.ptp(finite), 1e-4 * abs(finite).max()) if finite.any() else 1
            yield f"{size * _STEPS:.5g}".encode()
            yield (np.nan_to_num(np.rint(column / size * _STEPS), nan=0.5) + 0.0).tobytes()
    elif isinstance(data, list | tuple | np.ndarray):
        yield b"["
        for each in data.ravel() if isinstance(data, np.ndarray) else data:
            yield from _as_bytes(each)
    else:
        yield (f"{data:.9g}" if isinstance(data, float) else str(data)).encode(errors="replace")
