"""Reads a solution that stays in nbgrader's or Otter's dialect, with any marking code of ours that was added to it."""

import ast
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from msgspec.structs import replace

from grader.common.base import GraderError, is_tagged_to_skip
from grader.course.dialects import nbgrader, otter
from grader.course.dialects.marking_code import MarkingCode, read_marking, require_new_names
from grader.course.dialects.notebook_files import read_nodes
from grader.course.solution import Declared, Imported, Solution, SolutionCell, place_in
from grader.notebooks.parsing import statements_in
from grader.questions.kinds.tested import SuiteQuestion


class DialectReader(Protocol):
    """Turns the cells of an nbgrader or Otter notebook into `SolutionCell`s, one after another."""

    warnings: list[str]

    @property
    def seeding(self) -> str:
        """The code that the tool runs before each cell."""
        ...

    def last_lesson_line(self, node: Mapping[str, Any]) -> int:
        """Returns the line below which marking code may come. With 0, marking code hides the whole cell."""
        ...

    def cells(self, node: Mapping[str, Any], source: str) -> Iterator[SolutionCell]: ...

    def finish(self, cells: list[SolutionCell]) -> list[SolutionCell]:
        """Returns all the cells, with the settings applied that concern the notebook as a whole."""
        ...


READERS: dict[str, Callable[[Imported], DialectReader]] = {
    "nbgrader": nbgrader.NbgraderReader,
    "otter": otter.OtterReader,
}


def dialect_of(nodes: Sequence[Mapping[str, Any]]) -> str | None:
    """Returns "otter" or "nbgrader" if the cells have that tool's markers, and otherwise None."""
    return "otter" if otter.claims(nodes) else "nbgrader" if nbgrader.claims(nodes) else None


def read_imported(path: Path, imported: Imported, nodes: Sequence[dict[str, Any]] = ()) -> Solution:
    """Reads an imported solution. Raises `GraderError`, with the cell, if it breaks its dialect's rules.

    `nodes` are read in place of the file's own cells.
    """
    nodes = nodes or read_nodes(path)[0]
    reader = READERS[imported.dialect](imported)
    # A course may have functions of its own called `ask` or `exercise`.
    has_marking = any("grader.author" in node["source"] for node in nodes)
    cells: list[SolutionCell] = []
    imports: list[ast.stmt] = []
    declared = Declared()
    for index, node in enumerate(nodes):
        try:
            marking = MarkingCode(node["source"])
            if has_marking and node["cell_type"] == "code":
                marking = read_marking(node["source"], reader.last_lesson_line(node), imports)
            declared = marking.declared or declared
            is_replaced = marking.lesson != node["source"] and not statements_in(marking.lesson)
            found = [] if is_replaced else list(reader.cells(node, marking.lesson))
            if is_tagged_to_skip(node["metadata"]):
                found = [_skipped(cell, node["metadata"]) if cell.kind == "code" else cell for cell in found]
            if marking.lesson != node["source"]:
                found.append(_marking_cell(node["source"], marking))
            for cell in found:
                require_new_names(cell, cells)
                cells.append(dataclasses.replace(cell, number=index, attachments=node.get("attachments", {})))
            if index == len(nodes) - 1:
                cells = reader.finish(cells)
        except (ValueError, SyntaxError) as error:
            raise GraderError(f"{place_in(path, index, node['source'])}: {error}.") from None
    solution = Solution(path, tuple(_with_settings(cell, imported) for cell in cells), declared, {}, imported)
    if not solution.questions:
        raise GraderError(
            f"{place_in(path)} has no test and no cell for a person to mark, so there is nothing to grade."
        )
    if unknown := sorted({*imported.extra_credit, *imported.in_kernel} - set(solution.questions)):
        raise GraderError(f"{place_in(path.with_suffix('.toml'))} names `{unknown[0]}`, which is no question's id.")
    # A question whose tests have made way for `ask` needs none.
    warnings = tuple(warning for warning in reader.warnings if not (has_marking and warning.endswith(otter.NOT_MARKED)))
    return dataclasses.replace(solution, seeding=reader.seeding, warnings=warnings)


def _skipped(cell: SolutionCell, metadata: dict[str, Any]) -> SolutionCell:
    """Returns a cell that is tagged to be skipped: students get it with its tag, and the solution doesn't run it."""
    return dataclasses.replace(cell, solved="", metadata=metadata, is_locked=False)


def _marking_cell(source: str, marking: MarkingCode) -> SolutionCell:
    """Returns the marking code that was added to an imported cell, as a cell of its own."""
    if {"written", "manual"} & set(marking.asks.values()):
        raise ValueError("in an imported notebook, mark a cell for a person in its own tool's way, and not with ask()")
    if marking.unnamed:
        raise ValueError("in a notebook from nbgrader or Otter, an answer needs a name, so unnamed= can't be used")
    tail = "\n".join(each for each in source.split("\n") if each not in marking.lesson.split("\n") or not each.strip())
    tail = source[len(marking.lesson) :] if source.startswith(marking.lesson) else tail
    return SolutionCell(
        "code",
        tail,
        ("",),
        tuple(marking.asks),
        solved="",
        suites=tuple(marking.suites),
        for_tests=marking.for_tests,
        is_marking=True,
    )


def _with_settings(cell: SolutionCell, imported: Imported) -> SolutionCell:
    """Returns the cell with the questions that `in_kernel` names set to run in the student's kernel."""

    def in_kernel(suite: SuiteQuestion) -> SuiteQuestion:
        return replace(
            suite, tests=tuple(replace(entry, why_in_kernel="`in_kernel` names it") for entry in suite.tests)
        )

    return dataclasses.replace(
        cell,
        suites=tuple(
            in_kernel(question) if question.id in imported.in_kernel else question for question in cell.suites
        ),
    )
