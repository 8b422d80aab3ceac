"""Each library's objects, one module each. `adapter.py` says what a module offers."""

from grader.values.adapters import (
    matplotlib_figures,
    numpy_arrays,
    pandas_frames,
    plotly_figures,
    polars_frames,
    python_objects,
    scipy_sparse,
    sklearn_estimators,
    statsmodels_fits,
    sympy_expressions,
)
from grader.values.adapters.adapter import Adapter

# The first that knows an object gets it. Python's is last, since libraries subclass its types.
ADAPTERS: tuple[Adapter, ...] = (
    matplotlib_figures,
    plotly_figures,
    numpy_arrays,
    pandas_frames,
    polars_frames,
    scipy_sparse,
    sklearn_estimators,
    statsmodels_fits,
    sympy_expressions,
    python_objects,
)
