"""Does once, in the fork server, the first-use work that every lesson would repeat in its own fork."""

import importlib
import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn import metrics, model_selection, utils

from grader.execution.kernel.app import prepared_kernel
from grader.model.protocol import Watch
from grader.questions.calls import call_on_cases
from grader.questions.kinds import answer_in
from grader.values.crossing import capture
from grader.values.digests import fingerprint

_PRELOADED = """
    grader.author ipywidgets pandas.plotting._matplotlib sklearn.linear_model sklearn.neighbors sklearn.pipeline
    sklearn.preprocessing sklearn.tree
"""


def preload() -> None:
    """It fits nothing: OpenMP hangs in the fork of a process that has used it."""
    shell = prepared_kernel().shell
    for module in _PRELOADED.split():
        importlib.import_module(module)
    table = pd.read_csv(io.StringIO("kind,size,count\n" + "a,1.5,1\nb,2,3\n" * 5))
    for _ in range(3):  # Python rewrites hot code in place, and each fork would copy those pages to do so.
        shell.display_formatter.format(pd.crosstab(table["kind"], table["size"]))
        shell.display_formatter.format(table[table["kind"].isin(["a"])].head())
        shell.transform_cell("%time pass")
        (
            answer_in({"a": np.float64(1)}, Watch("a")),
            call_on_cases(Watch("a"), np.abs, [(np.eye(2),)], ["sklearn.metrics"]),
        )
        model_selection.train_test_split(table[["size"]], table["count"], random_state=0)
        utils.check_X_y(table[["size"]], table["count"])
        metrics.confusion_matrix(table["kind"], np.array(table["kind"], dtype=str))
        fingerprint(table), fingerprint(preload), capture([table, np.float64(1), np.eye(2), {"a": (1,)}])
    figure, axes = plt.subplots()
    axes.plot(table["size"], label="size")
    axes.legend()
    figure.savefig(io.BytesIO(), format="png")
    capture(figure)
    plt.close(figure)
