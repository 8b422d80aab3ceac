"""The notebooks derived from a solution: the student's stub, and the solution as a student would hand it in."""

import ast
import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from grader.courses.solution import Solution, SolutionCell, parse
from grader.marking.prose import PLACEHOLDER, label
from grader.model.base import Cell, Output

FORMAT = 1
_SETUP = """\
# Run this cell first: it sets up check() and hint(). There is nothing to edit here.
try:
    from grader import check
    from grader import data_file
    from grader import hint
    from grader import start
except ImportError:
    raise SystemExit(
        "This notebook needs the package grader-kit. {install} "
        "In Colab, add ` msgspec --no-deps` to that command. Then run this cell again. "
        "Don't install `grader` from PyPI: that is an unrelated project."
    ) from None

start("{name}", key="{key}")"""
_INSTALL = (
    "Run `%pip install SOURCE` in a new cell, where SOURCE is the grader-kit wheel, folder or git address "
    "from your course."
)
_HOW_TO = """\
**How this works.** Run the cells from the top, and replace each `...` with your own code. \
The `check` cell under an answer {checks}; `hint("name")` gives a nudge, and `check()` shows your progress. \
Keep each answer above its check, since that is where it is read. Save before you hand in."""


def notebook_cells(solution: Solution, *, solved: bool = False) -> list[Cell]:
    return [cell for cell, _ in _with_attachments(solution, solved, key="", install="")]


def _with_attachments(solution: Solution, solved: bool, key: str, install: str) -> list[tuple[Cell, dict[str, Any]]]:
    cells = [
        (each, _shown_in(each.source, origin.attachments))
        for index, origin in enumerate(solution.cells)
        for each in _derived(solution, index, solved)
    ]
    checks = (
        "tells you whether it has the right form"
        if solution.declared.mode == "exam"
        else "tells you at once how you did"
    )
    how = json.dumps(f"Run `%pip install {install}` in a new cell.")[1:-1] if install else _INSTALL
    setup = _SETUP.format(name=solution.name, key=key, install=how)
    first_code = next(index for index, (cell, _) in enumerate(cells) if cell.kind == "code")
    cells[first_code:first_code] = [(Cell("markdown", _HOW_TO.format(checks=checks)), {}), (Cell("code", setup), {})]
    return [*cells, (Cell("code", "check()  # How far have you come?"), {})]


def _shown_in(source: str, attachments: dict[str, Any]) -> dict[str, Any]:
    """Each cell names its pasted pictures afresh, and those of a model answer stay behind with it."""
    text = unquote(source)
    return {
        name: data
        for name, data in attachments.items()
        if re.search(rf"""attachment:{re.escape(unquote(name))}(?=[)>"'\]]|\s+["'()]|[ \t]*$)""", text, re.MULTILINE)
    }


def _derived(solution: Solution, index: int, solved: bool) -> Iterator[Cell]:
    cell = solution.cells[index]
    written = next((name for name, at in solution.written.items() if at == index), None)
    if written:
        prompt, *_, after = cell.parts
        answer = "\n\n".join(cell.blocks).strip() if solved else PLACEHOLDER
        sources = [prompt, f"{label(written)}\n\n{answer}", after]
    else:
        parts = (
            part if solved or turn % 2 == 0 else _gap(cell, part, solution.questions)
            for turn, part in enumerate(cell.parts)
        )
        sources = ["\n".join(part for part in parts if part)]
    yield from (Cell(cell.kind, source.strip("\n")) for source in sources if source.strip())
    if cell.asks:
        yield Cell("code", "\n".join(f'check("{name}")' for name in cell.asks))


def _gap(cell: SolutionCell, block: str, asked: Sequence[str]) -> str:
    """What stands in for a solution block: a placeholder for each answer that it sets."""
    if cell.kind != "code":
        return ""
    first = next((line for line in block.splitlines() if line.strip()), "")
    indent = first[: len(first) - len(first.lstrip())]
    try:
        statements = parse(textwrap.dedent(block)).body
    except SyntaxError:  # Part of a statement, such as the arguments of a call.
        statements = []
    lines: dict[str, str] = {}
    for statement in statements if not indent else ():
        if isinstance(statement, ast.FunctionDef):
            if statement.name in asked:
                lines[statement.name] = f"def {statement.name}({ast.unparse(statement.args)}):\n    ..."
            continue
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id in asked:
                lines[node.id] = f"{node.id} = ..."
    return textwrap.indent("\n".join(["# Your code here", *(lines.values() or ["..."])]), indent)


def as_file(
    solution: Solution, *, key: str, install: str, outputs: dict[int, tuple[Output, ...]] | None = None
) -> bytes:
    """The stub or, with `outputs`, the worked notebook. The same each time, and laid out as Jupyter saves it."""
    nodes = []
    for index, (cell, attachments) in enumerate(_with_attachments(solution, outputs is not None, key, install)):
        node: dict[str, Any] = {"cell_type": cell.kind, "id": f"cell-{index + 1}", "metadata": {}}
        node["source"] = cell.source.splitlines(keepends=True)
        if cell.kind == "code":
            node |= {
                "execution_count": None,
                "outputs": [_output_node(each) for each in (outputs or {}).get(index, ())],
            }
        elif attachments:
            node["attachments"] = attachments
        if cell.source.startswith(_SETUP[:30]):
            node["metadata"] = {"cellView": "form", "jupyter": {"source_hidden": True}}
        nodes.append(node)
    metadata = {
        "grader": {"exercise": solution.name, "format": FORMAT},
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }
    notebook = {"cells": nodes, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return (json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode()


def _output_node(output: Output) -> dict[str, Any]:
    mime = {"png": "image/png", "jpeg": "image/jpeg", "html": "text/html", "markdown": "text/markdown"}
    return {
        "output_type": "display_data",
        "metadata": {},
        "data": {mime.get(output.kind, "text/plain"): output.content},
    }
