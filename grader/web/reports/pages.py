"""A student's feedback page, and the display of a graded notebook that it shares with review.

The page is one file that works offline and runs no script.
"""

import base64
import mimetypes
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, TypeAlias
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from grader.common.base import Cell, Output
from grader.common.results import GradedSubmission, Mark, Outline
from grader.common.student_ids import STUDENT_ID
from grader.common.wording import VERDICTS, format_points, signed_points
from grader.gradebook.class_results import NOT_ON_ROSTER
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.store import Gradebook, Row
from grader.marking.answer_cells import answer_cells
from grader.marking.missing_answers import describe_failure
from grader.marking.written_answers import label
from grader.notebooks.dataflow.statements import Flow
from grader.notebooks.layout import HOW_TO, SET_UP, is_a_hint, lines_of
from grader.web.reports import safe_html

Frames: TypeAlias = Callable[[Output], Markup]  # Makes the frame in which review draws a plotly figure.
_ID_CELL = re.compile(rf"(#.*\n|\n)*{STUDENT_ID} *=.*(\n(#.*|check\(.*)?)*")

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("grader.web.reports"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
)
templates.filters.update(
    remark=safe_html.remark,
    message=safe_html.message,
    prose=safe_html.prose,
    preview=safe_html.preview,
    points=format_points,
    signed=signed_points,
)
templates.globals["VERDICTS"] = VERDICTS


@dataclass(frozen=True)
class _ShownCell:
    """A cell as HTML. Its number counts from 1, and `failure` describes the error that it raised, if any."""

    number: int
    kind: str
    source: Markup
    outputs: list[Markup]
    failure: str


class GradedNotebook:
    """An attempt's notebook, with what it showed when it was graded."""

    def __init__(
        self,
        book: Gradebook,
        row: Row,
        frames: Frames | None = None,
        hides_id: bool = False,
        run: GradedSubmission | None = None,
    ) -> None:
        """Without `frames`, a plotly figure is only named. `hides_id` leaves out the cell with the student's id.

        `run` is shown in place of the run that gave the marks.
        """
        self.cells, self.run, self.frames = book.cells(row.id), run or book.run(row.id), frames
        self.hidden = {at for at, cell in enumerate(self.cells) if hides_id and _ID_CELL.fullmatch(cell.source)}
        self.pictures = {key: book.kept(key).decode() for cell in self.cells for _, key in cell.pictures}
        text = "\n".join(cell.source for cell in self.cells if cell.kind == "markdown") if row.submission.own else ""
        for name, key in row.submission.own.items():
            kind = mimetypes.guess_type(name)[0] or ""
            if kind.startswith("image/") and (name in text or quote(name) in text):
                self.pictures[name] = f"data:{kind};base64,{base64.b64encode(book.kept(key)).decode()}"

    def prose(self, source: str, pasted: Iterable[tuple[str, str]] = ()) -> Markup:
        """Renders markdown with its pictures. `pasted` pairs the name of each pasted picture with its key."""

        def picture(name: str) -> str:
            name = name.removeprefix("attachment:").removeprefix("./")
            return self.pictures.get(dict(pasted).get(name, name), "")

        return safe_html.prose(source, picture)

    def outputs(self, index: int) -> Iterator[Output]:
        """Yields a cell's outputs, with consecutive pieces of text joined and blank ones left out."""
        for kind, group in groupby(self.run.outputs.get(index, ()), key=lambda output: output.kind):
            parts = list(group)
            joined = [Output("text", "".join(output.content for output in parts))] if kind == "text" else parts
            yield from (output for output in joined if output.content.strip())

    def failure(self, index: int) -> str:
        return describe_failure(f"Cell {index + 1}", self.run.failures[index]) if index in self.run.failures else ""

    def shown(self, only: Collection[int] = (), marks: Sequence[Mark] = ()) -> Iterator[_ShownCell]:
        """Yields the cells as HTML, or `only` those with these numbers. Lines that `marks` point at are highlighted."""
        for index, cell in enumerate(self.cells):
            if cell.source.strip() and (not only or index + 1 in only) and index not in self.hidden:
                outputs = list(map(self._output, self.outputs(index)))
                lines = tuple(mark.where.line for mark in marks if mark.where and mark.where.cell == index + 1)
                yield _ShownCell(index + 1, cell.kind, self._source(cell, lines), outputs, self.failure(index))

    def cells_of(self, mark: Mark) -> tuple[list[int], list[int]]:
        """Returns the numbers of the cells that hold an answer, and of the earlier ones that it builds on."""
        if mark.by_person:
            return list(mark.cells), []
        own, earlier = answer_cells(mark, self.cells, self._flow, self.run.failures)
        return [each + 1 for each in own], [each + 1 for each in earlier]

    def view_of(self, mark: Mark) -> list[Markup]:
        """Returns the table or picture of an automatically marked answer, if it has one."""
        return list(map(self._output, self.run.views.get(mark.id, ())))

    def prompt(self, mark: Mark) -> Markup:
        """Returns a question's prompt as HTML, taken to be the nearest text above its answer."""
        labelled = [at + 1 for at, cell in enumerate(self.cells) if label(mark.id) in cell.source]
        # nbgrader's task is its own prompt, and has no cell for the answer.
        below_task = [
            at + 2 for at, cell in enumerate(self.cells) if cell.label == mark.id and at + 1 not in mark.cells
        ]
        own = self.cells_of(mark)[0]
        naming = [each for each in own if not mark.by_person and mark.id in self.cells[each - 1].source]
        above = self.cells[: min(labelled or below_task or naming or own, default=1) - 1]
        texts = [
            cell
            for cell in above
            if cell.kind == "markdown" and lines_of(cell.source) and not cell.source.startswith(HOW_TO)
        ]
        start = max((at for at, cell in enumerate(texts) if not is_a_hint(cell.source)), default=0)
        return Markup().join(map(self._source, texts[start:]))

    @cached_property
    def _flow(self) -> Flow:
        return Flow.of(self.cells)

    def _output(self, output: Output) -> Markup:
        return self.frames(output) if self.frames and output.kind == "plotly" else safe_html.output(output)

    def _source(self, cell: Cell, marked: tuple[int, ...] = ()) -> Markup:
        """Returns a cell's source as HTML.

        Of the set-up cell, which students didn't write, only the first line is shown.
        """
        if cell.kind != "code":
            return (
                self.prose(cell.source, cell.pictures) if cell.kind == "markdown" else safe_html.verbatim(cell.source)
            )
        is_setup = cell.source.startswith(SET_UP) and cell.source.endswith('key="")')
        return safe_html.python(cell.source.partition("\n")[0] if is_setup else cell.source, marked)


def prepare_pages(lessons: Iterable[Cell]) -> None:
    """Does ahead of time what is the same on every student's page. It only fills caches."""
    for name in templates.list_templates():
        templates.get_template(name)
    for cell in lessons:
        if cell.kind == "code":
            safe_html.python(cell.source, ())
        elif cell.kind == "markdown":
            safe_html.prose(cell.source)


def feedback_page(
    book: Gradebook,
    current: CurrentResult,
    outline: Outline | None,
    frames: Frames | None = None,
    hides_id: bool = False,
) -> str:
    """Returns a student's feedback page as HTML: their marks, and then their notebook as it ran."""
    is_graded = current.result.status == "graded"
    notebook = GradedNotebook(book, current.row, frames, hides_id) if current.row and is_graded else None
    title = outline.title if outline else "Your submission"
    return templates.get_template("feedback.html").render(feedback_values(current, notebook, title))


def feedback_values(current: CurrentResult, notebook: GradedNotebook | None, title: str) -> dict[str, Any]:
    """Returns the values that feedback.html needs. The site's pages extend that template."""
    result = current.result
    cells = list(notebook.shown(marks=result.questions)) if notebook else []
    numbers = {str(cell.number) for cell in cells}

    def linked(text: str) -> Markup:
        """Renders a message, with each mention of a cell as a link to that cell."""

        def link(found: re.Match[str]) -> str:
            return f'<a href="#cell-{found[1]}">{found[0]}</a>' if found[1] in numbers else found[0]

        return Markup(re.sub(r"<code>.*?</code>|(?<!\S)Cell (\d+)\b", link, str(safe_html.message(text))))

    return {
        "result": result,
        "notes": [note for note in result.notes if note != NOT_ON_ROSTER],
        "title": title,
        "is_provisional": any(doubt.moves_marks for doubt in current.doubts),
        "notebook": notebook,
        "has_frames": bool(notebook and notebook.frames),
        "cells": cells,
        "linked": linked,
    }
