"""Finds a simple relation between a wrong value and the right one, such as its sign or a factor of 100.

Such a relation shows that all but one step was right. Its sentence names the kind of step, and never the right value.
"""

from collections.abc import Callable, Iterator

import numpy as np

from grader.values import tables
from grader.values.compare import Comparison
from grader.values.content import Array, Content, Grid, count_of, entries, is_collection, numbers_in, object_array
from grader.values.numbers import Rule

# Each takes the student's numbers and the right ones, and gives what the student's would be under that relation.
_RELATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "It is a fraction, where a percentage is needed.": lambda _, right: np.where(
        abs(right) <= 500, right / 100, np.nan
    ),
    "It is a percentage, where a fraction is needed.": lambda _, right: np.where(abs(right) <= 2, right * 100, np.nan),
    "It is off by a factor of 100. Check its unit.": lambda own, right: (
        right * np.where(abs(own) > abs(right), 100, 0.01)
    ),
    "It has the wrong sign. Check what is taken from what.": lambda _, right: -right,
    "It is the opposite of what is asked for.": lambda _, right: np.where(abs(right) <= 1, 1, 100) - _share(right),
    "It is a ratio, where a change is needed.": lambda _, right: 1 + _long(right, below=2),
    "It is a ratio in percent, where a change is needed.": lambda _, right: 100 + _long(right, below=200),
    "It is a ratio the wrong way round.": lambda _, right: 1 / _long(right),
    "It is still a square, as a variance is.": lambda _, right: _long(right) ** 2,
    "It has one square root too many.": lambda _, right: np.sqrt(_long(right)),
    "It is still on the scale of logarithms.": lambda _, right: np.log(_long(right)),
    "It is off by a factor of two.": lambda own, right: _doubled_or_halved(own, _not_small(right)),
}
# These compare the numbers with each other too.
_OF_THE_WHOLE: dict[str, Callable[[Array, Array], Array]] = {
    "It has counts or totals, where shares are needed.": lambda own, right: _scaled(own, right, sums_to=(1, 100)),
    "The wrong entries are all off by the same factor.": lambda own, right: _scaled(own, right),
    "The wrong entries are all off by the same amount.": lambda own, right: _shifted(own, right),
    "Both its ends have the wrong sign. Check what is taken from what.": lambda own, right: -_swapped(own, right),
    "Its centre is right, but its width is not.": lambda own, right: _widened(own, right),
}
_MOST_ENTRIES = 100_000


def relation_between(actual: Content, expected: Content, is_one_value: bool = True) -> str:
    """Returns a sentence on how the student's value relates to the right one, or "" if no relation fits.

    Without `is_one_value`, each of the two is a list of separate values, such as a function's results.
    """
    if count_of(expected) > _MOST_ENTRIES or not any(len(each) for each in numbers_in(expected)):
        return ""
    if not _comparison_under(lambda _, right: right).difference(actual, expected):
        return ""  # The numbers are right, and the fault is elsewhere.
    for sentence, relation in (_RELATIONS | _OF_THE_WHOLE if is_one_value else _RELATIONS).items():
        if not _comparison_under(relation).difference(actual, expected):
            return sentence
    if is_one_value and count_of(expected) == 2 and not _comparison_under(_swapped).difference(actual, expected):
        return "Its two values have changed places."
    is_transposed = is_one_value and any(
        not Comparison().difference(turned, expected) for turned in _transposed(actual)
    )
    return "Its rows and columns have changed places." if is_transposed else ""


def _comparison_under(relation: Callable[[Array, Array], Array]) -> Comparison:
    """Returns a comparison that accepts each number if it is right, or has this relation to the right one."""

    def accepts(actual: Array, expected: Array) -> Array:
        is_related = np.isclose(actual, relation(actual, expected), 1e-5, 0)
        return np.asarray(is_related | np.isclose(actual, expected, 1e-5, 0))

    return Comparison(Rule(accepts, is_exact=False))


def _long(numbers: Array, below: float = np.inf) -> Array:
    """Returns NaN in place of each number with one decimal or none, since such numbers are often related by chance."""
    return np.where((abs(numbers) < below) & ~np.isclose(numbers, np.round(numbers, 1), 0, 1e-9), numbers, np.nan)


def _not_small(numbers: Array) -> Array:
    """Returns NaN in place of each small whole number, since 1 is half of 2 whatever went wrong."""
    return np.where((numbers % 1 == 0) & (abs(numbers) <= 6), np.nan, numbers)


def _doubled_or_halved(actual: Array, expected: Array) -> Array:
    """Returns twice or half the expected numbers. A large count may then be off by one, since it was rounded."""
    scaled = expected * np.where(actual > expected, 2, 0.5)
    return np.where(
        (actual % 1 == 0) & (expected % 1 == 0) & (scaled > 200) & (abs(actual - scaled) <= 1), actual, scaled
    )


def _share(numbers: Array) -> Array:
    """Returns the numbers if they can be shares, and NaN if they are all small counts."""
    return numbers if np.isfinite(_not_small(numbers)).any() else numbers * np.nan


def _scaled(actual: Array, expected: Array, sums_to: tuple[float, ...] = ()) -> Array:
    """Returns the expected numbers scaled to the student's total, if they are enough for that to mean something."""
    fits = np.isclose(np.nansum(expected), sums_to).any() and expected.size > 1 if sums_to else _varies(expected)
    return expected * (np.nansum(actual) / np.nansum(expected) if fits and np.nansum(actual) else np.nan)


def _shifted(actual: Array, expected: Array) -> Array:
    return expected + (np.nanmedian(actual - expected) if _varies(expected) else np.nan)


def _widened(actual: Array, expected: Array) -> Array:
    """Returns an interval with the expected centre and the student's width."""
    if not (expected.shape == (2,) and expected[0] < expected[1] and actual[0] < actual[1]):
        return expected
    return np.asarray(actual - actual.mean() + expected.mean())


def _swapped(_: Array, expected: Array) -> Array:
    return _long(expected)[::-1] if expected.shape == (2,) else expected


def _varies(numbers: Array) -> bool:
    return len(np.unique(numbers[np.isfinite(numbers) & (numbers != 0)])) > 2


def _transposed(actual: Content) -> Iterator[Content]:
    """Yields the table with its rows as columns, if it is a table that can be turned."""
    table = tables.as_table(actual) if is_collection(actual) else None
    if table is None or len(table.columns) < 2 or len(table) > 200:
        return
    if any(is_collection(label) for level in table.levels for label in level):  # It couldn't name a column.
        return
    rows = zip(*map(entries, table.columns.values()), strict=True)
    columns = [(table.label(at), object_array(row)) for at, row in enumerate(rows)]
    is_labelled = isinstance(actual, Grid)
    yield tables.make_grid("frame", columns, [object_array(list(table.columns))] if is_labelled else [])
