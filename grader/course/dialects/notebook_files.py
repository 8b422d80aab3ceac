"""Opens a solution's file, in any dialect."""

import json
from pathlib import Path
from typing import Any

from grader.common.base import GraderError
from grader.course.solution import place_in


def read_nodes(path: Path) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Its cells, each with its source as one text, and its metadata."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        notebook = json.loads(text) if path.suffix == ".ipynb" else {}
        if "cells" not in notebook:  # A script, or nbformat 3.
            import jupytext

            notebook = jupytext.reads(text, fmt="ipynb" if path.suffix == ".ipynb" else "py:percent", as_version=4)
        nodes = [
            {**each, "metadata": {**each.get("metadata", {})}, "source": "".join(each["source"]).replace("\r\n", "\n")}
            for each in notebook["cells"]
        ]
        if odd := [each["cell_type"] for each in nodes if each["cell_type"] not in ("code", "markdown", "raw")]:
            raise ValueError(f"it has a cell of type {odd[0]!r}")
        return nodes, {**notebook.get("metadata", {})}
    except Exception as error:  # jupytext passes on whatever its parsers raise.
        raise GraderError(f"{place_in(path)} can't be read as a notebook: {error}") from None
