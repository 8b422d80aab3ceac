"""Draws an answer that is a figure, inside the student's kernel, for the person who marks it."""

import base64
import io
import json
from typing import Any

from IPython.display import publish_display_data

from grader.execution.client.outputs import PLOTLY
from grader.values.adapters.matplotlib_figures import axes_of

_MOST_FIGURES = 6


def draw(obj: Any) -> None:
    """Displays a matplotlib or plotly figure as a cell's output, whichever backend or renderer the notebook has
    chosen.
    """
    if hasattr(obj, "to_plotly_json"):
        publish_display_data({PLOTLY: json.loads(obj.to_json())})
        return
    for figure in list(dict.fromkeys(each.figure.figure for each in axes_of(obj) or ()))[:_MOST_FIGURES]:
        figure.savefig(file := io.BytesIO(), format="png", dpi=100, bbox_inches="tight")
        publish_display_data({"image/png": base64.b64encode(file.getvalue()).decode()})
