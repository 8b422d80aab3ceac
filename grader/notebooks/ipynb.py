"""Knows how an .ipynb file stores its cells. Whatever reads a notebook's file gets the cells through this module.

A "node" is one cell as the file's JSON has it: a dictionary with `cell_type`, `source`, `metadata` and so on.
The files aren't validated with nbformat, because a notebook that breaks its schema can still be graded.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

Node: TypeAlias = dict[str, Any]

# What `cell_nodes` raises for JSON that is no notebook.
NOT_A_NOTEBOOK = (KeyError, TypeError, AttributeError)


def cell_nodes(notebook: Any) -> list[Node]:
    """Returns the cells of a notebook's parsed JSON, in nbformat 3 or 4.

    Each node is tidied in place: its `source` becomes one text with Unix line ends, and it gets a `metadata`
    dictionary if it has none.
    """
    if "cells" in notebook:
        nodes = list(notebook["cells"])
    else:
        nodes = [node for worksheet in notebook["worksheets"] for node in worksheet["cells"]]
    for node in nodes:
        lines = node.get("source") or node.get("input") or ""  # nbformat 3 calls a code cell's text its input.
        node["source"] = "".join(lines).replace("\r\n", "\n")
        if not isinstance(node.get("metadata"), dict):
            node["metadata"] = {}
    return nodes


def as_ipynb(nodes: Sequence[Node], metadata: Mapping[str, Any]) -> bytes:
    """Returns a notebook's file as Jupyter lays it out. Each cell gets a new id."""
    cells = [
        node | {"id": f"cell-{number}", "source": node["source"].splitlines(keepends=True)}
        for number, node in enumerate(nodes, 1)
    ]
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return (json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode()


def read_authors_notebook(path: Path) -> tuple[list[Node], dict[str, Any]]:
    """Returns the cells, in nbformat 4, and the metadata of an author's .ipynb file or jupytext script.

    A damaged file raises whatever error its parser does. For a student's file, use `reading.read_notebook`.
    """
    text = path.read_text(encoding="utf-8-sig")
    is_ipynb = path.suffix == ".ipynb"
    notebook = json.loads(text) if is_ipynb else {}
    if "cells" not in notebook:  # A script, or nbformat 3.
        import jupytext  # It is slow to import.

        notebook = jupytext.reads(text, fmt="ipynb" if is_ipynb else "py:percent", as_version=4)
    nodes = [{**node, "metadata": dict(node["metadata"])} for node in cell_nodes(notebook)]
    for node in nodes:
        if node["cell_type"] not in ("code", "markdown", "raw"):
            raise ValueError(f"it has a cell of type {node['cell_type']!r}")
    return nodes, dict(notebook.get("metadata", {}))
