"""A solution notebook as it is read, without running it: its solution blocks, questions and declarations."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from grader.model.base import Cell, Record

BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"


class Declared(Record, frozen=True, forbid_unknown_fields=True):
    """The arguments of `exercise(...)`."""

    data: tuple[str, ...] = ()
    givens: tuple[str, ...] = ()
    private: tuple[str, ...] = ()
    mode: Literal["practice", "exam"] = "practice"


@dataclass(frozen=True)
class SolutionCell:
    kind: Literal["code", "markdown", "raw"]
    source: str
    parts: tuple[str, ...]  # What students get and solution blocks, by turns. Marking code is in neither.
    asks: tuple[str, ...] = ()
    attachments: dict[str, Any] = field(default_factory=dict)
    is_picture: bool = False
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def blocks(self) -> tuple[str, ...]:
        return self.parts[1::2]


@dataclass(frozen=True)
class Solution:
    path: Path
    cells: tuple[SolutionCell, ...]
    declared: Declared
    written: dict[str, int]  # The cell that holds each written question's model answer.

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def title(self) -> str:
        headings = (re.match(r"\s*# +(.+)", cell.parts[0]) for cell in self.cells if cell.kind == "markdown")
        return next((heading[1].strip() for heading in headings if heading), self.name)

    @property
    def questions(self) -> list[str]:
        return [name for cell in self.cells for name in cell.asks]

    @property
    def marking_functions(self) -> tuple[str, ...]:
        def defined(texts: Iterable[str]) -> set[str]:
            return {name for text in texts for name in re.findall(r"^(?:def|class) (\w+)", text, re.MULTILINE)}

        everywhere = defined(cell.source for cell in self.cells)
        return tuple(sorted(everywhere - defined(part for cell in self.cells for part in cell.parts)))

    def runnable(self) -> tuple[Cell, ...]:
        return tuple(Cell(cell.kind, cell.source if cell.kind == "code" else "") for cell in self.cells)

    def place(self, where: int | str) -> str:
        """Of a cell, or of the cell that asks a question."""
        index = where if isinstance(where, int) else next(i for i, cell in enumerate(self.cells) if where in cell.asks)
        return place_in(self.path, index, self.cells[index].source)


def parse(source: str) -> ast.Module:
    """With IPython's magics blanked out, line for line."""
    try:
        return ast.parse(source)
    except SyntaxError:
        return ast.parse(re.sub(r"^([ \t]*)(?:\w+ *= *)?[%!].*", r"\1pass", source, flags=re.MULTILINE))


def place_in(path: Path, index: int | None = None, source: str = "") -> str:
    file = f"{path.parent.name}/{path.name}"
    opening = next((line.strip() for line in source.splitlines() if line.strip() not in ("", BEGIN)), "")
    return file if index is None else f"{file}, cell {index + 1} ({opening[:40]!r})"
