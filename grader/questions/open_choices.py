"""Reads which choices a prompt leaves to the student, such as whether a rate is a fraction or a percentage.

The solution has made each such choice one way. An answer that makes it the other way is just as right.
"""

import re
from typing import Literal

OpenChoice = Literal["axes", "bins", "month-labels", "one-month", "percent", "scale", "steps", "weekday-labels"]

# For each choice, the words that bring it up, and the words that settle it.
_WORDS: dict[OpenChoice, tuple[str, str]] = {
    # What goes on which axis of a scatter plot.
    "axes": ("", r"\b(against|versus|vs|function of|over|depends|[xy]|ax[ie]s|horizontal|vertical)\b"),
    "bins": ("histogram", r"\b(bins?|bars|width|intervals?|buckets?)\b"),
    # How a month is written, where the answer is one month.
    "one-month": (r"\b(which|what|the) month\b", r"\b(as an?|such as|e\.g|like|number|integer|string|name)\b"),
    "percent": (r"\b(rates?|shares?|roc)\b", r"fraction|proportion|percent|%|\b0 (and|to) 1"),
    # Whether a histogram shows counts, shares or densities.
    "scale": (
        "histogram",
        r"\b(count|frequenc|densit|number of|how many|share|proportion|percent|normali[sz]|probabilit)",
    ),
    # How an empirical distribution function is drawn.
    "steps": (r"\be?cdfs?\b|cumulative distribution", r"\b(steps?|points|dots|markers|scatter)\b"),
    "weekday-labels": (
        r"\bweekdays?\b|\bdays? of (the )?week",
        r"""\b(names?|numbered|numbers|abbreviat\w*|label\w*|[01])\b|[`'"](mon|sun)""",
    ),
}


def leaves_open(prompt: str, choice: OpenChoice) -> bool:
    """Whether the prompt brings the choice up and doesn't settle it."""
    brings_up, settles = _WORDS[choice]
    return bool(re.search(brings_up, prompt, re.IGNORECASE)) and not re.search(settles, prompt, re.IGNORECASE)
