"""The record of where an answer first differs from the expected value, and the sentence that tells the student."""

from dataclasses import dataclass

from grader.values.content import Content
from grader.values.display import form_of, quote

OUT_OF_ORDER = "has the right entries, but not in the order needed"


@dataclass(frozen=True)
class Difference:
    """What is wrong with an answer, and where. It never holds the expected value, so it can't give the answer away."""

    given: Content
    problem: str = ""  # The rest of a sentence, such as "lacks the column `a`". Empty if only a value is wrong.
    path: tuple[str, ...] = ()  # The way to the wrong part, such as ("row `3`", "column `'age'`").
    tally: str = ""  # How much is wrong, such as "2 of 10 rows".


def wrong_form(actual: Content, needed: str) -> Difference:
    """Returns the difference for a value of the wrong kind, such as "is text, where a number is needed"."""
    return Difference(actual, f"is {form_of(actual)}, where {needed} is needed")


def in_words(difference: Difference, subject: str) -> str:
    """Returns the difference as one sentence of feedback about `subject`, which is a phrase such as "Your `total`"."""
    place = f" at {', '.join(difference.path)}" if difference.path else ""
    if difference.problem:
        return f"{subject}{place} {difference.problem}."
    if difference.tally:
        first = f"first{place}, where you have {quote(difference.given)}"
        return f"{subject} has the right shape, but is off in {difference.tally}, {first}."
    return f"{subject}{place} is {quote(difference.given)}, which isn't right."
