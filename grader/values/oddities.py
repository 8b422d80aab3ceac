"""Says what is odd about a wrong value, where it has no simple relation to the right one.

Unlike such a relation (see `relations.py`), an oddity doesn't show that the rest of the work is right.
"""

import numpy as np

from grader.values.content import Content, is_collection, numbers_in


def describe_shares(actual: Content, expected: Content) -> str:
    """Returns a sentence if the right numbers look like shares, and the student's can't be those shares. Else ""."""
    theirs, ours = (np.concatenate([[], *map(np.real, numbers_in(each))]).astype(float) for each in (actual, expected))
    theirs, ours = theirs[np.isfinite(theirs)], ours[np.isfinite(ours)]
    if (
        not is_collection(expected)
        or len(ours) < 3
        or len(theirs) != len(ours)
        or not ((ours >= 0) & (ours <= 1)).all()
    ):
        return ""
    if not (ours % 1).any():  # Zeros and ones are labels or counts.
        return ""
    if (theirs > 1).all():
        return "Its values are all above 1, where fractions between 0 and 1 are needed."
    if (own := _sums_to_one(actual)) and (right := _sums_to_one(expected)) and own != right:
        return f"Its {own} add up to 1, where its {right} should."
    if np.isclose(theirs.sum(), 1) and not np.isclose(ours.sum(), 1):
        return "Its values add up to 1, so they are shares of one whole. Check what each is to be a share of."
    return ""


def _sums_to_one(content: Content) -> str:
    """Returns "rows" or "columns", if each of those of a table adds up to 1. Else ""."""
    columns = list(numbers_in(content))
    if len(columns) < 2 or len(set(map(len, columns))) > 1:
        return ""
    table = np.real(np.column_stack(columns)).astype(float)
    return next((name for name, axis in (("rows", 1), ("columns", 0)) if np.allclose(table.sum(axis), 1)), "")


def describe_width(actual: Content, expected: Content) -> str:
    """Returns a sentence if both values are a pair in rising order, on how they differ as intervals. It may be ""."""
    if not all(isinstance(each, tuple | list | np.ndarray) and len(each) == 2 for each in (actual, expected)):
        return ""
    theirs, ours = ([float(np.real(one)) for part in numbers_in(each) for one in part] for each in (actual, expected))
    if not (len(theirs) == len(ours) == 2 and theirs[0] <= theirs[1] and ours[0] < ours[1]):
        return ""
    if theirs[0] == theirs[1]:
        return "Its two ends are the same, so nothing that it comes from varies."
    if np.allclose(theirs, ours, 0, 0.02 * (ours[1] - ours[0])):
        return ""  # Other random draws can do as much.
    if theirs[0] < ours[0] and ours[1] < theirs[1]:
        return "As an interval, it is too wide."
    if ours[0] < theirs[0] and theirs[1] < ours[1]:
        return "As an interval, it is too narrow."
    is_shifted = abs(np.mean(theirs) - np.mean(ours)) > 0.1 * (ours[1] - ours[0])
    return "As an interval, it has the wrong centre, so check the estimate that it is built on." if is_shifted else ""
