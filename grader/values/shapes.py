"""Whether a value whose content is right also has the shape that a function's caller needs.

Comparison looks through containers: `(3,)` has the content of `3`. That suits an answer that a person reads, but code
that calls a function would fail on it. Lists, tuples, arrays and Series still stand for one another.
"""

from collections.abc import Iterator

import numpy as np

from grader.values import labels
from grader.values.content import UNNAMED, Content, Grid, Special, Unordered, entries, is_collection, is_number
from grader.values.describing.differences import Difference
from grader.values.display import form_of, quote
from grader.values.row_matching import sort_key


def wrong_shape(given: Content, expected: Content, any_order: bool = False) -> Difference | None:
    """With `any_order`, a set may stand for the outermost list."""
    for path, theirs, ours in _parts(given, expected, any_order):
        if problem := _problem(theirs, ours, any_order and not path):
            return Difference(theirs, problem, path)
    return None


def wrong_truth_value(given: Content, expected: Content, any_order: bool = False) -> Difference | None:
    """Finds `True` for 1, or 1 for `True`. In arrays and tables they are alike, since libraries differ on that."""
    for path, theirs, ours in _parts(given, expected, any_order, only_plain=True):
        if is_number(theirs) and is_number(ours) and isinstance(theirs, bool) != isinstance(ours, bool):
            return Difference(theirs, f"is {quote(theirs)}, where {form_of(ours)} is needed", path)
    return None


def _problem(given: Content, expected: Content, any_order: bool) -> str:
    if isinstance(given, Special) or isinstance(expected, Special):
        is_wrapped = isinstance(given, list | tuple) and len(given) == 1 and isinstance(given[0], Special)
        return f"is {_container(given)}, where {form_of(expected)} is needed" if is_wrapped else ""
    if not is_collection(expected):
        return f"is {_container(given)} of one entry, where the entry itself is needed" if is_collection(given) else ""
    if not is_collection(given):  # Solvers and `predict` give one number as an array, which nobody asks for.
        return (
            "" if isinstance(expected, np.ndarray) else f"is {form_of(given)}, where {_container(expected)} is needed"
        )
    if isinstance(expected, Grid):
        is_wrapped = not isinstance(given, Grid) and len(given) == 1 and isinstance(given[0], Grid)
        return f"is {_container(given)}, where {_container(expected)} is needed" if is_wrapped else ""
    is_set_for_list = isinstance(given, Unordered) and not isinstance(expected, Unordered) and not any_order
    is_table_for_list = isinstance(given, Grid) and given.container == "frame" and not _has_rows(expected)
    if is_set_for_list or is_table_for_list or (isinstance(given, Grid) and given.container == "dict"):
        return f"is {_container(given)}, where {_container(expected)} is needed"
    if len(given) != len(expected) or (_has_rows(given) != _has_rows(expected) and not isinstance(given, Grid)):
        return f"has the right entries, but is nested too {'deeply' if _depth(given) > _depth(expected) else 'little'}"
    return ""


def _parts(
    given: Content, expected: Content, any_order: bool, only_plain: bool = False, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Content, Content]]:
    """Both values, and then each pair of entries within them, with the way to it."""
    yield path, given, expected
    sequences = list | tuple if only_plain else list | tuple | np.ndarray
    if isinstance(given, sequences) and isinstance(expected, sequences) and len(given) == len(expected):
        if all(isinstance(each, np.ndarray) and each.dtype != object for each in (given, expected)):
            return
        is_free = any_order or isinstance(expected, Unordered)
        theirs, ours = (sorted(_items(each), key=sort_key) if is_free else _items(each) for each in (given, expected))
        steps = [() if is_free else (f"position {at}",) for at in range(len(ours))]
    elif _is_dict(given) and _is_dict(expected) and (order := labels.rows_by_label(given, expected)) is not None:
        theirs, ours = entries(given.columns[UNNAMED][order]), entries(expected.columns[UNNAMED])
        steps = [(f"label {quote(given.label(at))}",) for at in order]
    else:
        return
    for step, one, other in zip(steps, theirs, ours, strict=True):
        yield from _parts(one, other, False, only_plain, (*path, *step))


def _items(sequence: Content) -> list[Content]:
    return entries(sequence) if isinstance(sequence, np.ndarray) else list(sequence)


def _is_dict(content: Content) -> bool:
    return isinstance(content, Grid) and content.container == "dict"


def _has_rows(collection: Content) -> bool:
    """Whether every entry is a collection, as is true of none at all."""
    return not isinstance(collection, Grid) and all(map(is_collection, collection))


def _depth(content: Content) -> int:
    if not is_collection(content):
        return 0
    return 1 + (_depth(content[0]) if not isinstance(content, Grid) and len(content) else 0)


def _container(content: Content) -> str:
    names: dict[type, str] = {Unordered: "a set", tuple: "a tuple", list: "a list", np.ndarray: "an array"}
    return names.get(type(content)) or form_of(content)
