"""Opens a solution's file, in any dialect."""

from pathlib import Path
from typing import Any

from grader.common.base import GraderError
from grader.course.solution import place_in
from grader.notebooks.ipynb import read_authors_notebook


def read_nodes(path: Path) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Returns a notebook's cells as dicts, and its metadata. Raises `GraderError` if it can't be read."""
    try:
        return read_authors_notebook(path)
    except Exception as error:  # jupytext passes on whatever its parsers raise.
        raise GraderError(f"{place_in(path)} can't be read as a notebook: {error}") from None
