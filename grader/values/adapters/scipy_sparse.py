"""The adapter for SciPy's sparse matrices and arrays. One of them equals the dense array with the same entries."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.common.plain_values import Typed
from grader.values import tables
from grader.values.adapters.adapter import Capturer, ConvertPart
from grader.values.compare import Comparison, SelfComparing
from grader.values.content import Array, Content, is_collection
from grader.values.differences import Difference, wrong_form

LIBRARY, IS_DATA = "scipy.sparse", True
_TYPES = {
    f"{layout}_{kind}" for layout in ("bsr", "coo", "csc", "csr", "dia", "dok", "lil") for kind in ("array", "matrix")
}


@dataclass(frozen=True, eq=False)
class _Sparse(SelfComparing):
    """The content of a sparse matrix: its entries that aren't zero, and where they are."""

    shape: tuple[int, ...]
    places: Array  # The index of each of those entries in the flattened array.
    data: Array
    form = "a sparse matrix"

    def as_text(self) -> str:
        return f"<sparse matrix of {' × '.join(f'{size:,}' for size in self.shape)}>"

    def difference(self, actual: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(sparse_actual := _as_sparse(actual), _Sparse):
            return wrong_form(actual, self.form)
        if [size for size in sparse_actual.shape if size != 1] != [size for size in self.shape if size != 1]:
            return Difference(actual, f"has the shape {sparse_actual.shape}, where {self.shape} is needed")
        places = np.union1d(sparse_actual.places, self.places)
        wrong = ~comparison.rule(sparse_actual.at(places), self.at(places), comparison.noise)
        if not wrong.any():
            return None
        path = tuple(f"position {each}" for each in np.unravel_index(places[wrong.argmax()], sparse_actual.shape))
        return Difference(sparse_actual.at(places)[wrong.argmax()].item(), path=path)

    def as_ordinary_content(self, expected: Content) -> Content:
        """Returns the matrix as a dense array, unless that would be far larger than the expected one."""
        dense = _as_sparse(expected)
        if isinstance(dense, _Sparse) and math.prod(self.shape) <= 4 * math.prod(dense.shape):
            return self.at(np.arange(math.prod(self.shape))).reshape(self.shape)
        return self

    def at(self, places: Array) -> Array:
        """Returns the entries at these sorted places, which must include all of the matrix's own."""
        entries = np.zeros(len(places), self.data.dtype)
        entries[np.searchsorted(places, self.places)] = self.data
        return entries


def _as_sparse(content: Content) -> Content:
    """Returns a numeric array or table as a `_Sparse`. Any other content comes back unchanged."""
    if is_collection(content) and not isinstance(content, np.ndarray):
        columns = list((tables.as_table(content) or tables.as_grid(content)).columns.values())
        if columns and all(
            column.dtype.kind in "biufc" or set(map(type, column)) <= {int, float} for column in columns
        ):
            content = np.column_stack(
                [column.astype(float) if column.dtype == object else column for column in columns]
            )
    if isinstance(content, np.ndarray) and content.dtype.kind in "biufc":
        places = np.flatnonzero(content)
        return _Sparse(content.shape, places, content.ravel()[places])
    return content


def capture(obj: Any, capturer: Capturer) -> Any:
    from scipy import sparse

    if not sparse.issparse(obj):
        return NotImplemented
    capturer.spend(obj.nnz)
    entries = obj.tocoo(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    name = f"{obj.format}_{'matrix' if isinstance(obj, sparse.spmatrix) else 'array'}"
    return Typed(LIBRARY, name, capturer.each([[int(size) for size in obj.shape], entries.data, *entries.coords]))


def read(value: Typed, convert_part: ConvertPart) -> Content:
    shape, data, *coordinates = map(convert_part, value.items)
    places = np.ravel_multi_index(coordinates, shape)
    if places.shape != data.shape or data.ndim != 1 or data.dtype.kind not in "biufc":
        raise ValueError("no sparse matrix")
    return _Sparse(tuple(shape), places, data)


def restore(value: Typed, convert_part: ConvertPart) -> Any:
    from scipy import sparse

    shape, data, *coordinates = map(convert_part, value.items)
    entries = sparse.coo_array((data, tuple(coordinates)), shape=tuple(shape))
    return getattr(sparse, value.type)(entries) if value.type in _TYPES else entries
