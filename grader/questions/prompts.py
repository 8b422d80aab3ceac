"""What a question's name and prompt say of its answer's form."""

import re
from typing import Literal, TypeAlias

Span: TypeAlias = Literal["", "fraction", "not-negative"]

_FRACTIONS = {"accuracy", "accuracies", "precision", "precisions", "recall", "recalls", "f1", "f1s", "auc", "fraction"}
_NOT_NEGATIVE = {"mse", "mae", "rmse", "std", "variance", "count", "n"}
_DIFFERENCES = {"gap", "gain", "change", "difference", "diff", "delta", "drop", "log"}
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_ABOUT_TIES = re.compile(
    r"(?i)\b(ties?|tied|tie-?break\w*|stable sort|(original|relative) order|(same|equal) \w+ (keep|stay|remain))\b"
)
_LEAVES_TIES_OPEN = re.compile(r"(?i)\b(any|either|arbitrar\w+|matter|ignore|worry|no ties|you (like|wish))\b")


def span_in(name: str, prompt: str) -> Span:
    words = set(name.casefold().split("_"))
    if words & _DIFFERENCES:
        return ""
    if words & _FRACTIONS or re.search(r"\bas (a fraction|fractions)\b|between 0 and 1\b", prompt):
        return "fraction"
    return "not-negative" if words & _NOT_NEGATIVE else ""


def states(prompt: str, number: int) -> bool:
    """Headings have their own numbers."""
    spellings = "|".join([str(number), *_NUMBERS[number : number + 1]])
    return bool(re.search(rf"(?i)(?<![\w.])({spellings})(?!\w|\.\d)", re.sub(r"(?m)^#.*", "", prompt)))


def settles_ties(prompt: str) -> bool:
    """Whether it gives a rule for ties, so that they may not fall either way."""
    sentences = (each for each in re.split(r"(?<=[.?!])\s|\n", prompt) if _ABOUT_TIES.search(each))
    return any(not _LEAVES_TIES_OPEN.search(each) for each in sentences)
