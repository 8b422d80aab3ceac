"""Which of the student's rows stands for which of the expected: by label, or by content. Sorting does the work."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from grader.values.content import MISSING, Array, Content, Grid, Special, Unordered, entries, is_collection, is_gap

Pairs = Sequence[tuple[Array, Array]]  # The student's column, and the expected one.
_MOST_CANDIDATES = 2_000_000


def sort_key(content: Content) -> tuple[Any, ...]:
    """Orders any content, and is the same for values that differ only by float noise."""
    if isinstance(content, str):
        return 1, content.replace(".0,", ",").replace(".0]", "]").replace(".0)", ")") if _is_bin(content) else content
    if is_gap(content):
        return (3,)
    if isinstance(content, int):
        return 0, content, 0
    if isinstance(content, float | complex):
        return 0, _steady(content.real), _steady(content.imag)
    if isinstance(content, Grid):
        rows = zip(*map(entries, (*content.levels, *content.columns.values())), strict=True)
        return 2, tuple(sorted(map(sort_key, rows)))
    if is_collection(content):
        keys = map(sort_key, entries(content) if isinstance(content, np.ndarray) else content)
        return 2, tuple(sorted(keys) if isinstance(content, Unordered) else keys)
    return content.sort_key() if isinstance(content, Special) else (5, repr(content))


def _is_bin(text: str) -> bool:
    """Such as `(0.0, 3.0]`, which is also `(0, 3]`."""
    return text.startswith(("(", "[")) and text.endswith((")", "]"))


def _steady(number: float) -> float:
    return 0.0 if number != number else number if number % 1 == 0 else float(f"{number:.11g}")


def ranks(given: Array, expected: Array) -> tuple[Array, Array]:
    """Integers for both columns' entries, in their order if they are numbers. Equal entries get the same."""
    kinds = {given.dtype.kind, expected.dtype.kind}
    if given.ndim == expected.ndim == 1 and (kinds <= set("biuf") or kinds in ({"M"}, {"m"})):
        distinct, found = np.unique(np.concatenate([given, expected]), return_inverse=True)
        if distinct.dtype.kind == "f":
            with np.errstate(all="ignore"):
                is_noise = (np.diff(distinct) <= 1e-12 * abs(distinct[1:])) & (np.diff(distinct) < 0.5)
            found = np.concatenate([[0], np.cumsum(~is_noise)])[found]
    else:
        items = entries(given) + entries(expected)
        if set(map(type, items)) <= {str, type(MISSING)} and not _is_bin(str(items[0] if items else "")):
            keys, rank = items, dict(zip(items, itertools.count(), strict=False))  # Text needs no true order.
        else:
            keys = list(map(sort_key, items))
            rank = dict(zip(sorted(set(keys)), itertools.count(), strict=False))
        found = np.fromiter(map(rank.__getitem__, keys), np.int64, len(keys))
    return found[: len(given)], found[len(given) :]


def row_ids(pairs: Pairs) -> tuple[Array, Array]:
    """One integer for each row, over several columns."""
    theirs, ours = ranks(*pairs[0])
    for pair in pairs[1:]:
        more_theirs, more_ours = ranks(*pair)
        width = max(more_theirs.max(initial=0), more_ours.max(initial=0)) + 1
        theirs, ours = ranks(theirs * width + more_theirs, ours * width + more_ours)
    return theirs, ours


def in_step(theirs: Array, ours: Array) -> Array:
    """For each expected row, the student's row at the same place in sorted order. Ties keep their order."""
    order = np.empty(len(ours), np.int64)
    order[np.argsort(ours, kind="stable")] = np.argsort(theirs, kind="stable")
    return order


def by_rank(pairs: Pairs) -> Array:
    """Pairs rows by their places in each column's order, which rounding leaves alone.

    Rounding also makes ties. Places that are tied on either side count as one on both, and the next column decides.
    """
    theirs = ours = np.zeros(len(pairs[0][0]), np.int64)
    for pair in pairs:
        if len(ours) == 0 or ours.max() == len(ours) - 1:
            break
        ranked = ranks(*pair)
        orders = [np.argsort(each, kind="stable") for each in ranked]
        steps = [np.diff(each[order]) > 0 for each, order in zip(ranked, orders, strict=True)]
        classes = np.concatenate([[0], np.cumsum(steps[0] & steps[1])])
        more_theirs, more_ours = np.empty_like(classes), np.empty_like(classes)
        more_theirs[orders[0]] = more_ours[orders[1]] = classes
        theirs, ours = ranks(theirs * len(classes) + more_theirs, ours * len(classes) + more_ours)
    return in_step(theirs, ours)


def by_neighbours(pairs: Pairs, first: Array, fit: Callable[[Array, Array], Array]) -> Array:
    """The most rows that can be paired, each with `first`'s choice or one of its nearest. For noise that reorders."""
    from scipy.spatial import KDTree

    size = len(first)
    theirs, ours = (np.column_stack(each) for each in zip(*(_coordinates(*pair) for pair in pairs), strict=True))
    count = min(size, 32, max(2, _MOST_CANDIDATES // size))
    candidates = np.column_stack([first, KDTree(theirs).query(ours, count)[1].reshape(size, count)])
    rows, partners = np.repeat(np.arange(size), count + 1), candidates.ravel()
    fitting = fit(partners, rows)
    order = most_pairs(rows[fitting], partners[fitting], (size, size))
    order[order < 0] = np.setdiff1d(np.arange(size), order)
    return order


def most_pairs(rows: Array, partners: Array, shape: tuple[int, int]) -> Array:
    """A largest matching among these possible pairs: the partner of each row, or -1."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    graph = csr_array((np.ones(len(rows)), (rows.astype(np.int32), partners.astype(np.int32))), shape=shape)
    return np.asarray(maximum_bipartite_matching(graph, perm_type="column"), np.int64)


def _coordinates(given: Array, expected: Array) -> tuple[Array, Array]:
    if expected.dtype.kind == "f" and given.dtype.kind in "biuf":
        theirs, ours = (np.nan_to_num(each.astype(float), nan=1e15).clip(-1e15, 1e15) for each in (given, expected))
        return theirs, ours
    theirs, ours = ranks(given, expected)
    return theirs * 1e3, ours * 1e3
