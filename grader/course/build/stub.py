"""Makes the notebooks that come from a solution: the student's stub, and the solution as a student would hand it in."""

import ast
import base64
import json
import mimetypes
import posixpath
import re
import textwrap
from collections.abc import Collection, Iterable, Mapping
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from grader.common.base import Cell, Output, is_tagged_to_skip
from grader.common.student_ids import EDITION, ID_CELL
from grader.course.packaging import boilerplate
from grader.course.solution import Solution, SolutionCell
from grader.marking.written_answers import PLACEHOLDER, label
from grader.notebooks.dataflow.names import assigned_names, names_read
from grader.notebooks.layout import SET_UP, Slot, lines_of, names_set_in, words_in
from grader.notebooks.parsing import parse

FORMAT = 1
CHECKER = "vendor/grader-kit.zip"  # In a release that is served.
NO_GAP = "# Students get no gap for this."  # As the first line of a solution block that sets no named answer.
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
_HOW_TO_IMPORTED = """\
**How this works.** Run the cells from the top. The `check` cell under an answer runs its public tests, and `check()` \
shows your progress. Keep each answer above its check, since that is where it is tested. Save before you hand in."""


def layout_of(solution: Solution) -> tuple[Slot, ...]:
    """Returns a `Slot` for each cell of the stub, by which its place is found again in a submission.

    The same layout fits the notebook that nbgrader or Otter released. It is empty if every answer is found by its name.
    """
    has_unnamed = any(cell.unnamed for cell in solution.cells)
    if not (solution.imported or has_unnamed or any(cell.suites or cell.answers for cell in solution.cells)):
        return ()
    manual = {cell.answers: cell.manual.id for cell in solution.cells if cell.manual}
    slots, names = [], set[int]()
    for index, cell in enumerate(solution.cells):
        answers = manual.get(cell.answers, cell.answers)
        own = names_set_in(cell.as_solved) if cell.is_answer and cell.kind == "code" else frozenset()
        names |= own
        shown, check = _derived(solution, index, solved=False)
        for each in shown:
            is_code = each.kind == "code"
            known_by = words_in(each.source) if has_unnamed and not is_code and not cell.is_answer else own
            slot = Slot(_sorted(lines_of(each.source)), _sorted(known_by), each.label, is_code, cell.is_answer, answers)
            slots.append(replace(slot, locked=each.source if cell.is_locked and slot.is_code else None))
        if check:
            checks = (*cell.asks, *(question.id for question in cell.suites))
            lines = _sorted(lines_of(cell.as_test or ""))
            slot = Slot(lines, _sorted(names), check.label, True, checks=checks, is_test=cell.as_test is not None)
            slots.append(replace(slot, is_unnamed=bool(cell.unnamed)))
        elif cell.manual and not any(slot.answers == answers for slot in slots):
            slots.append(Slot(answers=answers))
    return tuple(slots)


def _sorted(numbers: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(numbers))


def notebook_cells(solution: Solution, *, solved: bool = False) -> list[Cell]:
    """Returns the cells of the stub or, with `solved`, of the stub with the right answers filled in."""
    return [cell for cell, _ in _with_attachments(solution, solved, key="", install="")]


def _with_attachments(
    solution: Solution, solved: bool, key: str, install: str, edition: str = ""
) -> list[tuple[Cell, dict[str, Any]]]:
    """Returns those cells with the instructions and the set-up cell added, each with its pasted pictures."""
    cells = []
    for index, origin in enumerate(solution.cells):
        shown, check = _derived(solution, index, solved)
        cells += [(cell, _shown_in(cell.source, origin.attachments)) for cell in (*shown, check) if cell]
    checks = (
        "runs its public tests or looks at its form, and can't tell you your mark"
        if solution.declared.mode == "exam"
        else "tells you at once how you did"
    )
    how = json.dumps(f"Run `%pip install {install}` in a new cell.")[1:-1] if install else _INSTALL
    setup = _SETUP.format(name=solution.name, key=key, install=how)
    first_code = next((index for index, (cell, _) in enumerate(cells) if cell.kind == "code"), 0)
    how_to = _HOW_TO_IMPORTED if solution.imported else _HOW_TO.format(checks=checks)
    opening = [Cell("markdown", how_to), Cell("code", setup)]
    if count := solution.declared.variants:
        opening[1:] = [
            Cell("code", setup.replace("\n", f"\n{EDITION.format(count, edition)}\n", 1)),
            Cell("code", ID_CELL),
        ]
    cells[first_code:first_code] = [(cell, {}) for cell in opening]
    return [*cells, (Cell("code", "check()  # How far have you come?"), {})]


def _shown_in(source: str, attachments: dict[str, Any]) -> dict[str, Any]:
    """Returns the attachments that this text refers to, so that those of a model answer stay behind."""
    text = unquote(source)
    return {
        name: data
        for name, data in attachments.items()
        if re.search(rf"""attachment:{re.escape(unquote(name))}(?=[)>"'\]]|\s+["'()]|[ \t]*$)""", text, re.MULTILINE)
    }


def _derived(solution: Solution, index: int, solved: bool) -> tuple[list[Cell], Cell | None]:
    """Returns the cells that stand for one of the solution's, and the `check` cell below them, if there is one."""
    cell = solution.cells[index]
    names = [*cell.asks, *(question.id for question in cell.suites)]
    check = Cell("code", "\n".join(f'check("{name}")' for name in names), cell.label if cell.suites else "")
    if cell.solved is not None:
        source = (cell.solved if solved else cell.parts[0]).strip("\n")
        is_kept = source.strip() or (cell.kind == "code" and not cell.is_marking)  # It may be there to be filled in.
        shown = Cell(cell.kind, source, "" if cell.suites else cell.label, is_skipped=is_tagged_to_skip(cell.metadata))
        return [shown] if is_kept else [], check if names else None
    if written := next((name for name, at in solution.written.items() if at == index), None):
        prompt, *_, after = cell.parts
        answer = "\n\n".join(cell.blocks).strip() if solved else PLACEHOLDER
        sources = [prompt, f"{label(written)}\n\n{answer}", after]
    else:
        tested = names_read(test.source for test in solution.tests)
        named = {*solution.asked, *tested} - solution.unnamed
        parts = (  # A cell's parts alternate between given code and blocks of solution.
            part if solved or turn % 2 == 0 else _placeholder_for(cell, part, named)
            for turn, part in enumerate(cell.parts)
        )
        sources = ["\n".join(part for part in parts if part)]
    return [Cell(cell.kind, source.strip("\n")) for source in sources if source.strip()], check if names else None


def _placeholder_for(cell: SolutionCell, block: str, asked: Collection[str]) -> str:
    """Returns what students get in place of a solution block: a `...` for each answer that it sets."""
    if cell.kind != "code":
        return PLACEHOLDER if cell.answers else ""
    first = next((line for line in block.splitlines() if line.strip()), "")
    indent = first[: len(first) - len(first.lstrip())]
    try:
        statements = parse(textwrap.dedent(block)).body
    except SyntaxError:  # Part of a statement, such as the arguments of a call.
        statements = []
    lines: dict[str, str] = {}
    for statement in statements if not indent else ():
        if isinstance(statement, ast.ClassDef) and statement.name in asked:
            lines[statement.name] = f"class {statement.name}:\n    ..."
            continue
        if isinstance(statement, ast.FunctionDef):
            if statement.name in asked:
                lines[statement.name] = f"def {statement.name}({ast.unparse(statement.args)}):\n    ..."
            continue
        lines |= {name: f"{name} = ..." for name in assigned_names(statement) if name in asked}
    if first == NO_GAP and not lines:
        return ""
    return textwrap.indent("\n".join(["# Your code here", *(lines.values() or ["..."])]), indent)


def as_file(
    solution: Solution,
    *,
    key: str,
    install: str,
    edition: str,
    files: Mapping[str, bytes],
    outputs: dict[int, tuple[Output, ...]] | None = None,
) -> bytes:
    """Returns the stub as an .ipynb file or, with `outputs`, the worked notebook. The bytes are the same each time."""
    nodes = []
    for index, (cell, attachments) in enumerate(
        _with_attachments(solution, outputs is not None, key, install, edition)
    ):
        node: dict[str, Any] = {"cell_type": cell.kind, "id": f"cell-{index + 1}", "metadata": {}}
        if solution.imported and cell.kind == "markdown":
            cell, attachments = _with_pictures(cell, attachments, files)
        node["source"] = cell.source.splitlines(keepends=True)
        if cell.kind == "code":
            node |= {
                "execution_count": None,
                "outputs": [_output_node(output) for output in (outputs or {}).get(index, ())],
            }
        elif attachments:
            node["attachments"] = attachments
        if cell.label:
            node["metadata"] = {"nbgrader": {"grade_id": cell.label}}
        if cell.is_skipped:
            node["metadata"]["tags"] = ["skip-execution"]
        if cell.source.startswith(SET_UP):
            node["metadata"] = {"cellView": "form", "jupyter": {"source_hidden": True}}
        nodes.append(node)
    metadata = {
        "grader": {"exercise": solution.name, "format": FORMAT},
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }
    return _as_saved({"cells": nodes, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5})


def fetching_from(stub: bytes, address: str, edition: str) -> bytes:
    """Returns the stub with a first cell that downloads grader-kit and the data from `address`."""
    notebook = json.loads(stub)
    node = next(each for each in notebook["cells"] if "".join(each["source"]).startswith(SET_UP))
    opening, _, rest = "".join(node["source"]).partition("try:\n")
    fetching = boilerplate("fetch_grader.txt", address=address + CHECKER, edition=edition).decode()
    node["source"] = f'{opening}{fetching}try:\n{rest.removesuffix(")")}, url="{address}")'.splitlines(keepends=True)
    return _as_saved(notebook)


def _as_saved(notebook: dict[str, Any]) -> bytes:
    """Returns a notebook's JSON as Jupyter lays it out."""
    return (json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode()


def _output_node(output: Output) -> dict[str, Any]:
    if output.kind == "plotly":
        data = {"application/vnd.plotly.v1+json": json.loads(output.content)}
        return {"output_type": "display_data", "metadata": {}, "data": data}
    mime = {"png": "image/png", "jpeg": "image/jpeg", "html": "text/html", "markdown": "text/markdown"}
    return {
        "output_type": "display_data",
        "metadata": {},
        "data": {mime.get(output.kind, "text/plain"): output.content},
    }


def _with_pictures(cell: Cell, attachments: dict[str, Any], files: Mapping[str, bytes]) -> tuple[Cell, dict[str, Any]]:
    """Returns a text cell with the exercise's picture files pasted in, since a stub doesn't lie beside those files."""
    attachments = dict(attachments)

    def pasted(found: re.Match[str]) -> str:
        name = posixpath.normpath(unquote(found[2])).lstrip("./")
        if name not in files or not (kind := mimetypes.guess_type(name)[0] or "").startswith("image/"):
            return found[0]
        label = re.sub(r"[^\w.-]", "_", name)
        attachments[label] = {kind: base64.b64encode(files[name]).decode()}
        return f"{found[1]}attachment:{label}"

    source = re.sub(r"""(!\[[^\]\n]*\]\(|<img [^>]*?src=["'])([^)"'\s]+)""", pasted, cell.source)
    return replace(cell, source=source), attachments
