"""A solution notebook as it is read, without running it: its solution blocks, questions and declarations.

A solution block is the text between `### BEGIN SOLUTION` and `### END SOLUTION`. Marking code is the author's calls of
`ask` and the like. Students get neither.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from grader.common.base import Cell, Record, digest
from grader.common.exercise_tests import ExerciseTest
from grader.questions.kinds.manual import ManualQuestion
from grader.questions.kinds.tested import SuiteQuestion

BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"


class Declared(Record, frozen=True, forbid_unknown_fields=True):
    """The arguments of `exercise(...)`."""

    data: tuple[str, ...] = ()
    givens: tuple[str, ...] = ()
    private: tuple[str, ...] = ()
    mode: Literal["practice", "exam"] = "exam"  # Answers go into the stub only where the author asks for that.
    variants: Annotated[int, Meta(ge=0, le=200)] = 0


class Imported(Record, frozen=True, forbid_unknown_fields=True):
    """The settings in solutions/NAME.toml, for a notebook that came from nbgrader or Otter.

    Its files are in data/NAME.
    """

    dialect: Literal["nbgrader", "otter"]
    format: Literal[1] = 1
    source: str = ""  # The notebook's folder and name, by which submissions are told apart.
    private: tuple[str, ...] = ()  # Files for the tests alone.
    withheld: tuple[str, ...] = ()  # Files that a notebook can read at grading, and that no release holds.
    student_files: tuple[str, ...] = ()  # The solution's version of files that students write.
    requirements: tuple[str, ...] = ()  # As in grader.toml.
    extra_credit: tuple[str, ...] = ()
    in_kernel: tuple[str, ...] = ()
    follow_through: bool = False
    config: dict[str, Any] = {}  # From nbgrader_config.py, or Otter's `config_file`.


@dataclass(frozen=True)
class SolutionCell:
    """One cell of a solution, in any dialect."""

    kind: Literal["code", "markdown", "raw"]
    source: str
    parts: tuple[str, ...]  # Text that students get and solution blocks, by turns. Marking code is in neither.
    asks: tuple[str, ...] = ()  # The questions that it calls `ask` on.
    attachments: dict[str, Any] = field(default_factory=dict)
    is_picture: bool = False
    metadata: dict[str, Any] = field(default_factory=dict)
    number: int = 0  # Its place in the file.
    is_answer: bool = False
    is_marking: bool = False
    suites: tuple[SuiteQuestion, ...] = ()  # The questions whose tests run after it.
    for_tests: str = ""  # The imports and helpers in its marking code.
    answers: str = ""  # The question that a person marks from it.
    solved: str | None = None  # For an imported cell, its solved text. Its first part is then all that students get.
    manual: ManualQuestion | None = None
    label: str = ""
    is_locked: bool = False
    unnamed: tuple[str, ...] = ()  # Those of its `asks` that students needn't give that name.
    as_test: str | None = None  # For an nbgrader test, what nbgrader's own release has here.

    @property
    def questions(self) -> list[str]:
        """The ids of all the questions that this cell declares."""
        return [*self.asks, *(each.id for each in (*self.suites, self.manual) if each)]

    @property
    def as_solved(self) -> str:
        """The cell's text as a student with the right answer would have it."""
        return "\n".join(filter(None, self.parts)) if self.solved is None else self.solved

    @property
    def as_released(self) -> str:
        """An imported cell as it stands in the notebook that nbgrader or Otter gives to students."""
        return self.parts[0] if self.as_test is None else self.as_test

    @property
    def blocks(self) -> tuple[str, ...]:
        """The cell's solution blocks."""
        return self.parts[1::2]

    @property
    def public_text(self) -> str:
        """The cell's text without its solution blocks and marking code."""
        return "\n".join(self.parts[::2])


@dataclass(frozen=True)
class Solution:
    """An exercise's solution notebook."""

    path: Path
    cells: tuple[SolutionCell, ...]
    declared: Declared
    written: dict[str, int]  # The cell that holds each written question's model answer.
    imported: Imported | None = None
    seeding: str = ""
    warnings: tuple[str, ...] = ()
    is_from_plain: bool = False  # It was imported from a plain notebook, so students may hand in the old handout.

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def title(self) -> str:
        headings = (re.match(r"\s*# +(.+)", cell.parts[0]) for cell in self.cells if cell.kind == "markdown")
        return next((heading[1].strip() for heading in headings if heading), self.name)

    @property
    def questions(self) -> list[str]:
        return [name for cell in self.cells for name in cell.questions]

    @property
    def asked(self) -> list[str]:
        """The ids of the questions that are declared by `ask`, in order."""
        return [name for cell in self.cells for name in cell.asks]

    @property
    def unnamed(self) -> set[str]:
        return {name for cell in self.cells for name in cell.unnamed}

    @property
    def tests(self) -> list[ExerciseTest]:
        return [entry.case for cell in self.cells for suite in cell.suites for entry in suite.tests]

    @property
    def model_answers(self) -> dict[str, str]:
        """The model answer of each question that a person marks, in Markdown."""
        found = {name: "\n\n".join(self.cells[at].blocks).strip() for name, at in self.written.items()}
        for cell in (each for each in self.cells if each.answers and not self.imported):
            found[cell.answers] = (
                f"```python\n{cell.as_solved}\n```" if cell.kind == "code" else "\n\n".join(cell.blocks)
            )
        return found | {cell.manual.id: cell.manual.model_answer for cell in self.cells if cell.manual}

    @property
    def marking_functions(self) -> tuple[str, ...]:
        """The functions and classes that only marking code defines, so that no student's notebook has them."""

        def defined(texts: Iterable[str]) -> set[str]:
            return {name for text in texts for name in re.findall(r"^(?:def|class) (\w+)", text, re.MULTILINE)}

        everywhere = defined(cell.source for cell in self.cells)
        return tuple(sorted(everywhere - defined(part for cell in self.cells for part in cell.parts)))

    @property
    def content_digest(self) -> str:
        """A digest of all in the solution that bears on marks. Saving the notebook again doesn't change it."""
        cells = [(cell.kind, cell.source, cell.metadata.get("tags", [])) for cell in self.cells]
        if not self.imported:
            return digest(cells)
        roles = [
            (cell.parts, cell.suites, cell.manual, cell.label, cell.is_locked, cell.is_answer) for cell in self.cells
        ]
        return digest(cells, self.imported, self.seeding, roles)

    def runnable(self) -> tuple[Cell, ...]:
        """Returns the cells as the grader runs the solution: with its marking code, and with text cells blank."""

        def code(cell: SolutionCell) -> str:
            if cell.as_test is not None:  # Later cells may use what it sets.
                return cell.as_test
            return (
                "" if cell.kind != "code" else cell.source if cell.is_marking or not self.imported else cell.as_solved
            )

        return tuple(Cell("code", code(cell)) for cell in self.cells)

    def may_fail(self, index: int) -> bool:
        """Whether an error in this cell is allowed: it is tagged to raise one, or is a lesson cell from another
        tool.
        """
        cell = self.cells[index]
        return not cell.is_marking if self.imported else "raises-exception" in cell.metadata.get("tags", ())

    def place(self, where: int | str) -> str:
        """Returns words that lead the author to a cell, which is given by its index or by a question that it
        declares.
        """
        cell = (
            self.cells[where]
            if isinstance(where, int)
            else next(cell for cell in self.cells if where in cell.questions)
        )
        return place_in(self.path, cell.number, cell.source)


def place_in(path: Path, index: int | None = None, source: str = "") -> str:
    """Returns a place for a message, such as "solutions/lab.py, cell 3 ('x = 1')"."""
    file = f"{path.absolute().parent.name}/{path.name}"
    opening = next((line.strip() for line in source.splitlines() if line.strip() not in ("", BEGIN)), "")
    return file if index is None else f"{file}, cell {index + 1}" + (f" ({opening[:40]!r})" if opening else "")
