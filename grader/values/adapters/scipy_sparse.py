"""SciPy's sparse matrices and arrays. One equals the dense array with the same entries."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.common.plain_values import Typed
from grader.values import tables
from grader.values.adapters.adapter import Capturer, Inner
from grader.values.compare import Comparison, SelfComparing
from grader.values.content import Array, Content, is_collection
from grader.values.describing.differences import Difference, wrong_form

LIBRARY, IS_DATA = "scipy.sparse", True
_TYPES = {
    f"{layout}_{kind}" for layout in ("bsr", "coo", "csc", "csr", "dia", "dok", "lil") for kind in ("array", "matrix")
}


@dataclass(frozen=True, eq=False)
class _Sparse(SelfComparing):
    shape: tuple[int, ...]
    places: Array  # In the flattened array.
    data: Array
    form = "a sparse matrix"

    def shown(self) -> str:
        return f"<sparse matrix of {' × '.join(f'{each:,}' for each in self.shape)}>"

    def difference(self, given: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(theirs := _as_sparse(given), _Sparse):
            return wrong_form(given, self.form)
        if [each for each in theirs.shape if each != 1] != [each for each in self.shape if each != 1]:
            return Difference(given, f"has the shape {theirs.shape}, where {self.shape} is needed")
        places = np.union1d(theirs.places, self.places)
        wrong = ~comparison.rule(theirs.at(places), self.at(places), comparison.noise)
        if not wrong.any():
            return None
        path = tuple(f"position {each}" for each in np.unravel_index(places[wrong.argmax()], theirs.shape))
        return Difference(theirs.at(places)[wrong.argmax()].item(), path=path)

    def standing_for(self, expected: Content) -> Content:
        dense = _as_sparse(expected)
        if isinstance(dense, _Sparse) and math.prod(self.shape) <= 4 * math.prod(dense.shape):
            return self.at(np.arange(math.prod(self.shape))).reshape(self.shape)
        return self

    def at(self, places: Array) -> Array:
        entries = np.zeros(len(places), self.data.dtype)
        entries[np.searchsorted(places, self.places)] = self.data
        return entries


def _as_sparse(content: Content) -> Content:
    if is_collection(content) and not isinstance(content, np.ndarray):
        columns = list((tables.as_table(content) or tables.as_grid(content)).columns.values())
        if columns and all(each.dtype.kind in "biufc" or set(map(type, each)) <= {int, float} for each in columns):
            content = np.column_stack([each.astype(float) if each.dtype == object else each for each in columns])
    if isinstance(content, np.ndarray) and content.dtype.kind in "biufc":
        places = np.flatnonzero(content)
        return _Sparse(content.shape, places, content.ravel()[places])
    return content


def capture(thing: Any, capturer: Capturer) -> Any:
    from scipy import sparse

    if not sparse.issparse(thing):
        return NotImplemented
    capturer.spend(thing.nnz)
    entries = thing.tocoo(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    name = f"{thing.format}_{'matrix' if isinstance(thing, sparse.spmatrix) else 'array'}"
    return Typed(LIBRARY, name, capturer.each([[int(each) for each in thing.shape], entries.data, *entries.coords]))


def read(value: Typed, inner: Inner) -> Content:
    shape, data, *coordinates = map(inner, value.items)
    places = np.ravel_multi_index(coordinates, shape)
    if places.shape != data.shape or data.ndim != 1 or data.dtype.kind not in "biufc":
        raise ValueError("no sparse matrix")
    return _Sparse(tuple(shape), places, data)


def restore(value: Typed, inner: Inner) -> Any:
    from scipy import sparse

    shape, data, *coordinates = map(inner, value.items)
    entries = sparse.coo_array((data, tuple(coordinates)), shape=tuple(shape))
    return getattr(sparse, value.type)(entries) if value.type in _TYPES else entries
