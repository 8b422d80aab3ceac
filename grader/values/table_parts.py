"""Compares a wrong table with the right one row by row and column by column.

It says what the extra or missing rows have in common, and how much of the table is right.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from grader.common.wording import code, counted, listed
from grader.values import labels, tables
from grader.values.compare import Comparison
from grader.values.content import UNNAMED, Array, Content, Grid, count_of, entry, is_collection, numbers_in
from grader.values.display import quote
from grader.values.summaries import FEWEST_ROWS, TABLE, Summary, column_digest, entry_keys, key_levels

_Columns: TypeAlias = dict[Any, list[object]]  # By name, a key for each entry.
_MOST_ENTRIES = 300_000


def describe_rows(actual: Content, expected: Content) -> str:
    """Returns a sentence on what the student's extra rows, or the missing ones, have in common. It may be ""."""
    if not (pair := _aligned(actual, expected)) or len(pair[0]) == len(pair[1]):
        return ""
    is_longer = len(pair[0]) > len(pair[1])
    grid = pair[0] if is_longer else pair[1]
    longer, shorter = (_keys(each) for each in (pair if is_longer else pair[::-1]))
    # Rows are known by the columns that differ in nothing but those rows.
    names = [name for name in shorter if name in longer and Counter(shorter[name]) <= Counter(longer[name])]
    rows, kept = _rows(longer, names), Counter(_rows(shorter, names))
    surplus = []
    for at, row in enumerate(rows):
        kept[row] -= 1
        surplus += [at] if kept[row] < 0 else []
    are_told_apart = len(names) == len(shorter) or 2 * len(kept) > min(map(len, pair))
    if not (names and are_told_apart) or len(surplus) != abs(len(pair[0]) - len(pair[1])):
        return ""
    subject = f"The {counted(len(surplus), 'row')} that it {'should not have' if is_longer else 'lacks'}"
    others = sorted(set(range(len(rows))).difference(surplus))
    if {rows[at] for at in surplus} <= {rows[at] for at in others} and len(names) > 1:
        return f"{subject} only {'repeats' if len(surplus) == 1 else 'repeat'} others."
    for name in (name for name in grid.columns if len(surplus) > 1):
        if shared := _what_they_share(grid, name, longer[name], surplus, others):
            return f"{subject} all have {shared}."
    gaps = (any(longer[name][at] is None for name in longer) for at in surplus)
    return f"{subject} all have a missing value somewhere." if len(surplus) > 1 and all(gaps) else ""


def _what_they_share(grid: Grid, name: Any, keys: Sequence[Any], chosen: Sequence[int], others: Sequence[int]) -> str:
    """Says what sets the chosen rows apart from all the others in one column, as in "a missing `km`", or ""."""
    theirs, rest = {keys[at] for at in chosen}, {keys[at] for at in others} - {None}
    column = "value" if name is UNNAMED else code(str(name))
    if theirs == {None}:
        return f"a missing {column}" if sum(keys[at] is None for at in others) < len(chosen) else ""
    is_rare = len(chosen) > 4 and 2 * sum(keys[at] in theirs for at in others) < len(others)
    if len(theirs) == 1 and (is_rare or not theirs & rest):
        return f"{quote(entry(grid.columns[name], chosen[0]))} as their {column}"
    if len(chosen) > 3 and rest and not key_levels(grid) and all(isinstance(key, float) for key in theirs | rest):
        if min(theirs) > max(rest):
            return f"a larger {column} than the rest"
        return f"a smaller {column} than the rest" if max(theirs) < min(rest) else ""
    return ""


def describe_gaps(actual: Content, expected: Content) -> str:
    """Returns a sentence if all the numbers of a collection are NaN, and those of the right one aren't. Else ""."""
    are_nan = [
        [bool(np.isnan(each).all()) for each in numbers_in(content) if each.dtype.kind == "f"]
        for content in (actual, expected)
    ]
    is_spoilt = is_collection(actual) and are_nan[0] and all(are_nan[0]) and not any(are_nan[1])
    return (
        "Its numbers are all NaN, which is what comes of missing values or of an empty selection." if is_spoilt else ""
    )


def describe_filled_gaps(actual: Content, expected: Content) -> str:
    """Returns a sentence if the entries differ only in that one side has a missing value. Else ""."""
    if not (pair := _aligned(actual, expected)) or len(pair[0]) != len(pair[1]):
        return ""
    theirs, ours = map(_keys, pair)
    if theirs.keys() != ours.keys():
        return ""
    entries = (each for name in ours for each in zip(theirs[name], ours[name], strict=True))
    wrong = {(own, right) for own, right in entries if own != right}
    if wrong and all(right is None for _, right in wrong):
        (own, _), *others = wrong
        filler = code(f"{own:.0f}") if isinstance(own, float) and own.is_integer() and not others else "a value"
        return f"Wherever it is wrong, it has {filler} where the entry should be missing."
    is_emptied = wrong and all(own is None for own, _ in wrong) and not describe_gaps(actual, expected)
    if is_emptied and all(right == 0 for _, right in wrong):
        return "Wherever it is wrong, it has a missing value where the entry should be `0`."
    return "Wherever it is wrong, a value that should be there is missing." if is_emptied else ""


def describe_columns(actual: Content, expected: Content) -> str:
    """Returns a sentence that names the wrong columns of a table, if they are few and the others are right. Else ""."""
    if not ((right := right_columns(actual, expected)) and (pair := _aligned(actual, expected))):
        return ""
    wrong = [name for name in map(str, pair[1].columns) if name not in right]
    is_few = 0 < len(wrong) <= min(3, len(right)) and pair[0].columns.keys() >= pair[1].columns.keys()
    is_in_order = all(_is_right_column(name, *pair, Comparison()) for name in pair[1].columns if str(name) in right)
    aside = ["its further columns"] * (len(pair[0].columns) > len(pair[1].columns))
    aside += ["the order of its rows"] * (not is_in_order)
    opening = f"Apart from {listed(aside)}, only" if aside else "Only"
    return f"{opening} {listed(map(code, wrong))} {'is' if len(wrong) == 1 else 'are'} off." if is_few else ""


def right_columns(actual: Content, expected: Content) -> list[str]:
    """Returns the names of a table's right columns, if it has the right number of rows.

    Where the rows stand in another order, a column counts as right if it has the right entries.
    """
    is_table = isinstance(actual, Grid) and isinstance(expected, Grid) and expected.container == "frame"
    if not (is_table and (pair := _aligned(actual, expected)) and len(pair[0]) == len(pair[1])):
        return []
    theirs, ours = (grid.columns for grid in pair)
    in_place = [name for name in ours if _is_right_column(name, *pair, Comparison())]
    anywhere = [name for name in ours if name in theirs and column_digest(theirs[name]) == column_digest(ours[name])]
    return list(map(str, anywhere if len(anywhere) > len(in_place) + 1 else in_place))


def describe_spellings(actual: Content, expected: Content) -> str:
    """Returns a sentence if a table of data has other rows, and text that is right but for its case or spaces."""
    if not (pair := _aligned(actual, expected)) or len(pair[0]) == len(pair[1]) or len(pair[1]) < FEWEST_ROWS:
        return ""
    theirs, ours = map(_keys, pair)
    texts = {name: {key for key in keys if isinstance(key, str)} for name, keys in ours.items()}
    spelt = {name: {key.strip().casefold() for key in keys} for name, keys in texts.items()}
    for name in (name for name in pair[0].columns if name in ours):
        strays = (key for key in theirs[name] if isinstance(key, str) and key not in texts[name])
        if stray := next((key for key in strays if key.strip().casefold() in spelt[name]), None):
            return f"Its {code(str(name))} still has entries in another spelling, such as {quote(stray)}."
    return ""


def _is_right_column(name: Any, actual: Grid, expected: Grid, comparison: Comparison) -> bool:
    if name not in actual.columns:
        return False
    theirs, ours = (Grid("series", {UNNAMED: grid.columns[name]}, key_levels(grid)) for grid in (actual, expected))
    return not comparison.difference(theirs, ours)


def share_right(actual: Content, expected: Content, comparison: Comparison, inputs: Sequence[Summary]) -> float:
    """Returns the share of the columns, or else of the rows, that are right: whichever is larger.

    `inputs` are the tables that the question starts from. What they already hold is nobody's work, and doesn't count.
    """
    if not (pair := _aligned(actual, expected)):
        return 0
    given = {each for summary in inputs for each in summary.digests}
    return max(_share_of_columns(*pair, comparison, given), _share_of_rows(*pair, inputs))


def _share_of_columns(actual: Grid, expected: Grid, comparison: Comparison, given: set[str]) -> float:
    asked = [name for name, each in expected.columns.items() if column_digest(each) not in given and not _is_key(each)]
    if len(asked) < 2 or len(actual) != len(expected):
        return 0
    right = sum(_is_right_column(name, actual, expected, comparison) for name in asked)
    return right / (len(asked) + max(len(actual.columns) - len(expected.columns), 0))


def _is_key(column: Array) -> bool:
    """Whether the column only names its rows, as a group's label does after `reset_index()`."""
    return column.dtype == object and len(set(entry_keys(column))) == len(column)


def _share_of_rows(actual: Grid, expected: Grid, inputs: Sequence[Summary]) -> float:
    """Returns how far the rows have come, from those of the input table or else from none, to the right ones."""
    theirs, ours = _keys(actual), _keys(expected)
    if theirs.keys() != ours.keys() or len({*_rows(ours, list(ours))}) < 2:
        return 0
    if len(ours) == 1:  # Entries without labels count only in their own places.
        theirs, ours = theirs | {None: [*range(len(actual))]}, ours | {None: [*range(len(expected))]}
    right = (Counter(_rows(theirs, list(ours))) & Counter(_rows(ours, list(ours)))).total()
    errors = max(len(actual), len(expected)) - right
    names = set(map(str, expected.columns))
    starts = [
        one for one in inputs if one.form == TABLE and len(one.digests) and 2 * len(names & {*one.columns}) > len(names)
    ]
    # A selection from an input has the input's own rows, so all that there is to do is to leave the others out.
    starts = [one for one in starts if not (len(actual) == len(expected) and _adds_to(one, ours))]
    to_do = [abs(one.rows - len(expected)) for one in starts if len(key_levels(expected)) == 0]
    if len(expected.columns) == 1:  # Nor is it work to give a value that most entries have, such as 0.
        usual = max(Counter(entry_keys(next(iter(expected.columns.values())))).values())
        to_do += [len(expected) - usual] if 2 * usual > len(expected) else []
    return max(1 - errors / max(min([len(expected), *to_do]), 1), 0)


def _adds_to(start: Summary, columns: _Columns) -> bool:
    """Whether there is a column that the input table lacks, and that no single value would mostly fill."""
    new = (keys for name, keys in columns.items() if str(name) not in start.columns)
    return any(2 * max(Counter(keys).values()) < len(keys) for keys in new)


def _aligned(actual: Content, expected: Content) -> tuple[Grid, Grid] | None:
    """Returns both as grids, with the student's keys where the solution has them. None if either is no collection."""
    if (
        not (is_collection(actual) and is_collection(expected))
        or max(map(count_of, (actual, expected))) > _MOST_ENTRIES
    ):
        return None
    theirs, ours = (tables.as_table(each) or tables.as_grid(each) for each in (actual, expected))
    if not (len(theirs) and len(ours)):
        return None
    if bool(key_levels(theirs)) != bool(key_levels(ours)):
        theirs = labels.move_keys(theirs, ours) or theirs
    return theirs, ours


def _keys(grid: Grid) -> _Columns:
    levels = {("level", at): level for at, level in enumerate(key_levels(grid))}
    return {name: entry_keys(column) for name, column in (levels | grid.columns).items()}


def _rows(columns: _Columns, names: Sequence[Any]) -> list[tuple[object, ...]]:
    return list(zip(*(columns[name] for name in names), strict=True))
