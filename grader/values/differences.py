"""The record of where an answer first differs from the expected value, and the sentence that tells the student."""

from dataclasses import dataclass

from grader.values.content import Content
from grader.values.display import form_of, quote

OUT_OF_ORDER = "has the right entries, but not in the order needed"
MOST_COUNTED = 500  # Wrong entries are counted up to this number. Any more are called "many".


@dataclass(frozen=True)
class Difference:
    """What is wrong with an answer, and where. It never holds the expected value, so it can't give the answer away."""

    actual: Content  # The student's value at that place.
    problem: str = ""  # The rest of a sentence, such as "lacks the column `a`". Empty if only a value is wrong.
    path: tuple[str, ...] = ()  # The way to the wrong part, such as ("row `3`", "column `'age'`").
    tally: str = ""  # How much is wrong, such as "2 of 10 rows".


def wrong_form(actual: Content, needed: str) -> Difference:
    """Returns the difference for a value of the wrong kind, such as "is text, where a number is needed"."""
    return Difference(actual, f"is {form_of(actual)}, where {needed} is needed")


def tally_of(wrong: int, size: int, are_rows: bool = False) -> str:
    """Returns a phrase such as "2 of 10 places", or nothing if there is only one place."""
    count = f"{wrong:,} of {size:,}" if wrong < MOST_COUNTED else "many"
    return f"{count} {'rows' if are_rows else 'places'}" if size > 1 else ""


def describe_difference(difference: Difference, subject: str) -> str:
    """Returns the difference as one sentence of feedback about `subject`, which is a phrase such as "Your `total`"."""
    place = f" at {', '.join(difference.path)}" if difference.path else ""
    if difference.problem:
        return f"{subject}{place} {difference.problem}."
    if difference.tally:
        first = f"first{place}, where you have" if place else "such as"
        return f"{subject} has the right shape, but is off in {difference.tally}, {first} {quote(difference.actual)}."
    return f"{subject}{place} is {quote(difference.actual)}, which isn't right."
