"""Reads a solution in the grader's own dialect: nbgrader's solution markers, and marking code that calls `ask`."""

import ast
import dataclasses
import re
from collections.abc import Collection, Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from grader.common.base import GraderError
from grader.course.dialects.imported import dialect_of
from grader.course.dialects.marking_code import MarkingCode, read_marking, require_new_names
from grader.course.dialects.notebook_files import read_nodes
from grader.course.solution import BEGIN, END, Declared, Solution, SolutionCell, place_in
from grader.notebooks.cell_results import results_in
from grader.notebooks.dataflow.effects import Effects
from grader.notebooks.dataflow.names import scope_of_cell
from grader.notebooks.parsing import statements_in

NAME = "grader"
_MARKING = re.compile(
    r"^[^#\n]*?(\bgrader\.author\b|from grader import .*\bauthor\b|\bMistake\(\s*(id=|f?[\"']|$)|\bredraw\(\w+\)$)",
    re.M,
)


def marking_code(text: str) -> str | None:
    """Returns a piece of marking code that stands in this text, or None."""
    return found[1].strip() if (found := _MARKING.search(text)) else None


def secret_marker(text: str, metadata: Mapping[str, Any]) -> str | None:
    if found := marking_code(text):
        return found
    marker = next(
        (line.strip() for line in text.splitlines() if "olu" in line.lower() and _resembles_marker(line)), None
    )
    return marker or ("marking" if "marking" in metadata.get("tags", ()) else None)


def read_solution(path: Path) -> Solution:
    """Reads a solution. Raises `GraderError`, with the cell, if its markers or marking code are wrong."""
    solution = _read(path, ())
    if solution.declared.mode == "practice" or not any(cell.suites for cell in solution.cells):
        return solution
    return _read(path, _variables_in_answers(solution))  # Only now is it known which tests would give an answer away.


def _variables_in_answers(solution: Solution) -> set[str]:
    """Returns the variables that students are to set. Functions are left out: a test shows only an example of one."""
    blocks = (block for cell in solution.cells if cell.kind == "code" for block in cell.blocks)
    statements = (
        statement for block in blocks if not re.match(r"\n*[ \t]", block) for statement in statements_in(block)
    )
    effects = [
        Effects.of([statement]) for statement in statements if not isinstance(statement, ast.Import | ast.ImportFrom)
    ]
    return {name for effect in effects for name in (effect.sets | effect.changes) - effect.when_called.keys()}


def _read(path: Path, secrets: Collection[str]) -> Solution:
    cells: list[SolutionCell] = []
    written: dict[str, int] = {}
    imports: list[ast.stmt] = []
    declared = Declared()
    nodes, metadata = read_nodes(path)
    for index, node in enumerate(nodes):
        try:
            cell, marking = _read_cell(node, index, imports, secrets)
            declared = marking.declared or declared
            require_new_names(cell, cells)
            cells.append(cell)
            for name in marking.unnamed:
                _name_the_answer(name, cells)
            for name, kind in marking.asks.items():
                if kind == "written":
                    written[name] = _model_answer_cell(cells[:-1], written)
                elif kind == "manual":
                    at = _answer_cell(cells)
                    cells[at] = dataclasses.replace(cells[at], answers=name)
        except (ValueError, SyntaxError) as error:
            raise GraderError(f"{place_in(path, index, node['source'])}: {error}") from None
    solution = Solution(
        path, tuple(cells), declared, written, is_from_plain="as_imported" in metadata.get("grader", {})
    )
    if not solution.questions:
        advice = 'After an answer, add a cell with ask("its_name").'
        if dialect_of(nodes):
            advice = "To use a notebook from nbgrader or Otter, keep it elsewhere and run `grader import` on it."
        raise GraderError(f"{place_in(path)} asks nothing. {advice}")
    return solution


def _read_cell(
    node: dict[str, Any], index: int, imports: list[ast.stmt], secrets: Collection[str]
) -> tuple[SolutionCell, MarkingCode]:
    source, tags = node["source"], node["metadata"].get("tags", [])
    if misspelt := [tag for tag in tags if tag != "marking" and _alike(tag, "marking", 0.8)]:
        raise ValueError(f'the tag "{misspelt[0]}" should be "marking"')
    _split(source)
    ends = [number for number, line in enumerate(source.splitlines(), 1) if line.strip() == END]
    marking = (
        read_marking(source, max(ends, default=0), imports, secrets)
        if node["cell_type"] == "code"
        else MarkingCode(source)
    )
    is_hidden = "marking" in tags
    parts = _split("" if is_hidden else marking.lesson)
    cell = SolutionCell(
        node["cell_type"],
        source,
        parts,
        tuple(marking.asks),
        node.get("attachments", {}),
        "picture" in tags,
        node["metadata"],
        number=index,
        is_answer=len(parts) > 1,
        unnamed=tuple(marking.unnamed),
        suites=tuple(marking.suites),
        for_tests=marking.for_tests or (marking.lesson if is_hidden and node["cell_type"] == "code" else ""),
    )
    return cell, marking


def _name_the_answer(name: str, cells: list[SolutionCell]) -> None:
    """Makes the last solution block set `name` to the expression that it ends with, unless some cell sets that name."""
    if any(name in scope_of_cell(cell.as_solved).sets for cell in cells if cell.kind == "code"):
        return
    at = max((at for at, cell in enumerate(cells) if cell.kind == "code" and cell.blocks), default=0)
    cell, block = cells[at], "".join(cells[at].blocks[-1:])
    results = [result for result in results_in(statements_in(block)) if result.how == "shown"]
    if not results:
        raise ValueError(f"the solution above shows no result for `{name}`. End it with the answer, or set `{name}`")
    lines = block.split("\n")
    lines.insert(
        results[-1].statement.end_lineno or 0, " " * results[-1].statement.col_offset + f"{name} = {results[-1].code}"
    )
    before, _, after = cell.source.rpartition(block)
    parts = (*cell.parts[:-2], "\n".join(lines), cell.parts[-1])
    cells[at] = dataclasses.replace(cell, source=before + parts[-2] + after, parts=parts)


def _answer_cell(cells: list[SolutionCell]) -> int:
    """Returns the index of the last cell with a solution block, which a manual question is marked from."""
    index = max((index for index, cell in enumerate(cells) if cell.blocks), default=None)
    if index is None or cells[index].answers:
        raise ValueError(f"a manual question needs a cell of its own above, with its answer between {BEGIN} and {END}")
    return index


def _model_answer_cell(cells: list[SolutionCell], written: dict[str, int]) -> int:
    """Returns the index of the last cell with a solution block, which must be a written question's model answer."""
    index = max((index for index, cell in enumerate(cells) if cell.blocks), default=None)
    if index is None or cells[index].kind == "code" or index in written.values():
        raise ValueError(
            f"a written question needs its model answer in a markdown cell above, between {BEGIN} and {END}"
        )
    return index


def _split(source: str) -> tuple[str, ...]:
    """Splits a cell at its markers, into text that students get and solution blocks by turns."""
    parts: list[list[str]] = [[]]
    for line in source.splitlines():
        due = END if len(parts) % 2 == 0 else BEGIN
        if line.strip() == due:
            parts.append([])
        elif line.strip() in (BEGIN, END):
            raise ValueError(f"{line.strip()} stands where {due} is due")
        elif _resembles_marker(line):
            raise ValueError(
                f"{line.strip()!r} looks like a marker. Only {BEGIN} and {END} are, each alone on its line"
            )
        else:
            parts[-1].append(line)
    if len(parts) % 2 == 0:
        raise ValueError(f"{BEGIN} is never closed. Add {END} in the same cell")
    return tuple("\n".join(lines) for lines in parts)


def _resembles_marker(line: str) -> bool:
    """Whether the line looks like a misspelt or foreign marker, which would leave a solution in the stub."""
    if re.search(r"\b(BEGIN|END) (SOLUTION|HIDDEN TESTS)", line):
        return True
    words = re.findall(r"[a-z]+", line.lower())
    if not line.lstrip().startswith("#") or not 1 <= len(words) <= 3:
        return False
    edge = any(_alike(word, each, 0.65) for word in words for each in ("begin", "end", "start"))
    joined = any(_alike("".join(words), each, 0.9) for each in ("beginsolution", "endsolution"))
    return joined or (edge and any(_alike(word, "solution", 0.7) for word in words))


def _alike(text: str, other: str, least: float) -> bool:
    return SequenceMatcher(None, text.lower(), other).ratio() >= least
