"""Stricter checks for a value whose content is right: does it also have the containers and types that a caller needs?

The usual comparison looks through containers, so that `(3,)` matches `3`. That suits an answer that a person reads, but
code that calls a student's function would fail on it. Lists, tuples, arrays and Series still stand for one another.
`actual` is the student's value, and a `Grid` is a table, a Series or a dict.
"""

from collections.abc import Iterator

import numpy as np

from grader.values import labels
from grader.values.content import UNNAMED, Content, Grid, Special, Unordered, entries, is_collection, sort_key
from grader.values.differences import Difference
from grader.values.display import form_of, quote

_CONTAINER_NAMES: dict[type, str] = {Unordered: "a set", tuple: "a tuple", list: "a list", np.ndarray: "an array"}


def wrong_shape(actual: Content, expected: Content, any_order: bool = False) -> Difference | None:
    """Finds the first container, at any depth, that is of the wrong kind or is nested wrongly.

    With `any_order`, a set may stand for the outermost list.
    """
    for path, part, expected_part in _paired_parts(actual, expected, any_order):
        if problem := _container_problem(part, expected_part, allows_set=any_order and not path):
            return Difference(part, problem, path)
    return None


def wrong_truth_value(actual: Content, expected: Content, any_order: bool = False) -> Difference | None:
    """Finds `True` given for 1, or 1 for `True`. In arrays and tables they are alike, as libraries differ on that."""
    for path, part, expected_part in _paired_parts(actual, expected, any_order, enters_arrays=False):
        are_numbers = all(isinstance(value, int | float | complex) for value in (part, expected_part))
        if are_numbers and isinstance(part, bool) != isinstance(expected_part, bool):
            return Difference(part, f"is {quote(part)}, where {form_of(expected_part)} is needed", path)
    return None


def _container_problem(actual: Content, expected: Content, allows_set: bool) -> str:
    """Says what is wrong with the outermost container of `actual`, as the rest of a sentence. Empty if nothing is."""
    name, expected_name = (_CONTAINER_NAMES.get(type(value)) or form_of(value) for value in (actual, expected))
    wrong_container = f"is {name}, where {expected_name} is needed"
    if isinstance(actual, Special) or isinstance(expected, Special):
        is_wrapped = isinstance(actual, list | tuple) and len(actual) == 1 and isinstance(actual[0], Special)
        return wrong_container if is_wrapped else ""
    if not is_collection(expected):
        return f"is {name} of one entry, where the entry itself is needed" if is_collection(actual) else ""
    if not is_collection(actual):  # Solvers and `predict` give one number as an array, which nobody asks for.
        return "" if isinstance(expected, np.ndarray) else wrong_container
    if isinstance(expected, Grid):
        is_wrapped = not isinstance(actual, Grid) and len(actual) == 1 and isinstance(actual[0], Grid)
        return wrong_container if is_wrapped else ""
    is_set_for_list = isinstance(actual, Unordered) and not isinstance(expected, Unordered) and not allows_set
    is_table_for_list = isinstance(actual, Grid) and actual.container == "frame" and not _has_rows(expected)
    if is_set_for_list or is_table_for_list or _is_dict(actual):
        return wrong_container
    if len(actual) != len(expected) or (_has_rows(actual) != _has_rows(expected) and not isinstance(actual, Grid)):
        return f"has the right entries, but is nested too {'deeply' if _depth(actual) > _depth(expected) else 'little'}"
    return ""


def _paired_parts(
    actual: Content, expected: Content, any_order: bool, enters_arrays: bool = True, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Content, Content]]:
    """Yields both values, and then each pair of corresponding entries inside them, each after the path to it."""
    yield path, actual, expected
    sequence = list | tuple | np.ndarray if enters_arrays else list | tuple
    if isinstance(actual, sequence) and isinstance(expected, sequence) and len(actual) == len(expected):
        if all(isinstance(value, np.ndarray) and value.dtype != object for value in (actual, expected)):
            return
        parts, expected_parts = entries(actual), entries(expected)
        paths = [(*path, f"position {index}") for index in range(len(parts))]
        if any_order or isinstance(expected, Unordered):
            parts, expected_parts = sorted(parts, key=sort_key), sorted(expected_parts, key=sort_key)
            paths = [path] * len(parts)
    elif _is_dict(actual) and _is_dict(expected) and (rows := labels.pair_rows_by_label(actual, expected)) is not None:
        parts, expected_parts = entries(actual.columns[UNNAMED][rows]), entries(expected.columns[UNNAMED])
        paths = [(*path, f"label {quote(actual.label(row))}") for row in rows]
    else:
        return
    for inner_path, part, expected_part in zip(paths, parts, expected_parts, strict=True):
        yield from _paired_parts(part, expected_part, False, enters_arrays, inner_path)


def _is_dict(content: Content) -> bool:
    return isinstance(content, Grid) and content.container == "dict"


def _has_rows(collection: Content) -> bool:
    """Whether it is a sequence in which every entry is a collection. That includes an empty one."""
    return not isinstance(collection, Grid) and all(map(is_collection, collection))


def _depth(content: Content) -> int:
    """Returns how deeply the first entry is nested: 0 for a number, 1 for `[1]`, 2 for `[[1]]`."""
    if not is_collection(content):
        return 0
    return 1 + (_depth(content[0]) if not isinstance(content, Grid) and len(content) else 0)
