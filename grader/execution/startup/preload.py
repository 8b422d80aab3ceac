"""Does once, in the fork server, the first-use work that every notebook of a course would repeat in its own fork."""

import importlib.util
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from grader.common.run_protocol import AnswerSpec
from grader.execution.kernel.app import prepared_kernel
from grader.questions.registry import answer_in
from grader.testing.function_calls import call_on_cases
from grader.values.conversion import capture
from grader.values.digests import fingerprint

# Importing these is known to leave a process fit to fork. Others are tried in a fork first.
_KNOWN = [
    "grader",
    "IPython",
    "ipywidgets",
    "matplotlib",
    "numpy",
    "pandas",
    "pytest",
    "scipy",
    "seaborn",
    "sklearn",
    "statsmodels",
    "sympy",
]
_NEVER = ["antigravity", "this", "turtle", "tkinter", "idlelib", "otter", "nose", "google", "__future__"]
_TRIAL_SECONDS = 60


def preload(modules: Sequence[str]) -> None:
    """Imports the modules, and warms up the common ones. It fits no model, since OpenMP hangs after a fork."""
    shell = prepared_kernel().shell
    roots = {name: name.partition(".")[0] for name in modules if name.partition(".")[0] not in _NEVER}
    known = [name for name, root in roots.items() if root in _KNOWN or root in sys.stdlib_module_names]
    for name in known:
        _load(name)
    for name in roots:
        if name not in known and name not in sys.modules and _is_harmless(name):
            _load(name)
    for _ in range(3):  # Python rewrites hot code in place, and each fork would copy those pages to do so.
        shell.transform_cell("%time pass")
        answer_in({"a": np.float64(1)}, AnswerSpec("a"))
        call_on_cases(
            AnswerSpec("a"), np.abs, [(np.eye(2),)], ["sklearn.metrics"] if "sklearn.metrics" in sys.modules else []
        )
        fingerprint(preload), capture([np.float64(1), np.eye(2), {"a": (1,)}])
        if "pandas" in sys.modules:
            _use_tables(shell.display_formatter.format)
    if "matplotlib.pyplot" in sys.modules:
        _draw()


def _load(name: str) -> None:
    with suppress(Exception, SystemExit), warnings.catch_warnings():  # It may be the course's own, or no module.
        importlib.import_module(name)


def _is_harmless(name: str) -> bool:
    """Whether a test fork can import the module without starting a thread, which later forks would lack."""
    try:
        root = importlib.util.find_spec(name.partition(".")[0])
    except (ImportError, ValueError):
        return False
    # A mere folder would stand in the way of a student's module of that name. Most dotted names are functions.
    if not root or not root.origin or hasattr(sys.modules.get(name.rpartition(".")[0]), name.rpartition(".")[2]):
        return False
    if test := os.fork():
        return os.waitpid(test, 0)[1] == 0
    try:
        signal.alarm(_TRIAL_SECONDS)
        importlib.import_module(name)
        os._exit(len(os.listdir("/proc/self/task")) > 1)
    finally:
        os._exit(1)


def _use_tables(show: Callable[[object], object]) -> None:
    import pandas as pd

    table = pd.read_csv(io.StringIO("kind,size,count\n" + "a,1.5,1\nb,2,3\n" * 5))
    show(pd.crosstab(table["kind"], table["size"]))
    show(table[table["kind"].isin(["a"])].head())
    fingerprint(table), capture(table)
    if "matplotlib.pyplot" in sys.modules:
        _load("pandas.plotting._matplotlib")
    if "sklearn" in sys.modules:
        from sklearn import metrics, model_selection, utils

        model_selection.train_test_split(table[["size"]], table["count"], random_state=0)
        utils.check_X_y(table[["size"]], table["count"])
        metrics.confusion_matrix(table["kind"], np.array(table["kind"], dtype=str))


def _draw() -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots()
    axes.plot([1.5, 2], label="size")
    axes.legend()
    figure.savefig(io.BytesIO(), format="png")
    capture(figure)
    plt.close(figure)
