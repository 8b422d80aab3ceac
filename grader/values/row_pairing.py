"""The basic tools for pairing the student's rows with the expected rows.

Rows of any content are first replaced by integers, equal for equal rows, so that NumPy's sorting can do the pairing.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from grader.values.content import MISSING, Array, entries, is_bin, sort_key

ColumnPairs: TypeAlias = Sequence[tuple[Array, Array]]  # Each of the student's columns, with the expected one.


def entry_ids(actual: Array, expected: Array) -> tuple[Array, Array]:
    """Returns an integer for each entry of two columns. Equal entries get the same, and numbers keep their order."""
    kinds = {actual.dtype.kind, expected.dtype.kind}
    if actual.ndim == expected.ndim == 1 and (kinds <= set("biuf") or kinds in ({"M"}, {"m"})):
        distinct, ids = np.unique(np.concatenate([actual, expected]), return_inverse=True)
        if distinct.dtype.kind == "f":  # Neighbours that differ only by float noise share an id.
            with np.errstate(all="ignore"):
                is_noise = (np.diff(distinct) <= 1e-12 * abs(distinct[1:])) & (np.diff(distinct) < 0.5)
            ids = np.concatenate([[0], np.cumsum(~is_noise)])[ids]
    else:
        items = entries(actual) + entries(expected)
        is_text = set(map(type, items)) <= {str, type(MISSING)} and not is_bin(str(items[0] if items else ""))
        keys = items if is_text else list(map(sort_key, items))  # Text needs no true order, so it isn't sorted.
        id_of = {key: number for number, key in enumerate(keys if is_text else sorted(set(keys)))}
        ids = np.fromiter(map(id_of.__getitem__, keys), np.int64, len(keys))
    return ids[: len(actual)], ids[len(actual) :]


def row_ids(columns: ColumnPairs) -> tuple[Array, Array]:
    """Returns an integer for each of the student's rows and each expected row. Equal rows get the same."""
    actual, expected = entry_ids(*columns[0])
    for pair in columns[1:]:
        next_actual, next_expected = entry_ids(*pair)
        base = max(next_actual.max(initial=0), next_expected.max(initial=0)) + 1
        actual, expected = entry_ids(actual * base + next_actual, expected * base + next_expected)
    return actual, expected


def pair_in_sorted_order(actual_ids: Array, expected_ids: Array) -> Array:
    """Returns, for each expected row, the student's row that has the same place once both are stably sorted."""
    partners = np.empty(len(expected_ids), np.int64)
    partners[np.argsort(expected_ids, kind="stable")] = np.argsort(actual_ids, kind="stable")
    return partners


def maximum_matching(rows: Array, partners: Array, shape: tuple[int, int]) -> Array:
    """Makes as many pairs as it can, given that `rows[i]` may go with `partners[i]`. Returns each row's partner, or -1.

    `shape` is the number of rows and the number of partners.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    graph = csr_array((np.ones(len(rows)), (rows.astype(np.int32), partners.astype(np.int32))), shape=shape)
    return np.asarray(maximum_bipartite_matching(graph, perm_type="column"), np.int64)
