"""Writes feedback as a copy of the student's own notebook, with each mark below its answer.

Students open it in Jupyter, so all text from students and markers is escaped for markdown.
"""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from grader.common.base import Cell, Output
from grader.common.results import Mark
from grader.common.wording import VERDICTS, format_points, signed_points
from grader.execution.client.outputs import PLOTLY
from grader.gradebook.class_results import NOT_ON_ROSTER
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.store import Gradebook
from grader.marking.written_answers import label
from grader.notebooks.check_calls import checked_questions
from grader.web.reports import safe_html
from grader.web.reports.pages import GradedNotebook
from grader.web.reports.plotly_json import safe_figure
from grader.web.reports.text_spans import Span, spans_in

_TYPES = {"png": "image/png", "jpeg": "image/jpeg", "markdown": "text/markdown"}
_MARKUP = re.compile(r"((?:\$|\\(?:[(\[]|begin))+)|[\\`*_\[\]<>#|~&!]|^[-+]|(?<=\d)[.)](?= |$)")
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def feedback_notebook(book: Gradebook, current: CurrentResult) -> bytes:
    """Returns the content of the .ipynb file. It opens with a table of the marks."""
    assert current.row
    result, notebook = current.result, GradedNotebook(book, current.row)
    marks_after: dict[int, list[Mark]] = defaultdict(list)
    for mark in result.questions:
        marks_after[_cell_above(mark, notebook.cells)].append(mark)
    score = f"{format_points(result.score or 0)} of {format_points(result.max_score or 0)} points"
    table = [
        f"| {_escaped(mark.id)} | {' '.join(VERDICTS[mark.verdict])} | {_score(mark)} |" for mark in result.questions
    ]
    opening = [
        f"# Feedback for {_escaped(result.shown_name)}: {score}",
        "\n".join(["| question | mark | points |", "|---|---|---|", *table]),
        *(_message(note) for note in (*filter(None, [result.lateness]), *result.notes) if note != NOT_ON_ROSTER),
        "Your notebook follows, as it ran when it was graded.",
    ]
    nodes = [_markdown_cell("\n\n".join(opening)), *map(_mark_cell, marks_after[-1])]
    for index in range(len(notebook.cells)):
        nodes += [_copied_cell(notebook, index, result.questions), *map(_mark_cell, marks_after[index])]
    cells = [node | {"id": f"cell-{number}"} for number, node in enumerate(nodes)]
    whole = {"cells": cells, "metadata": {"kernelspec": _KERNEL}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, ensure_ascii=False, indent=1).encode()


def _cell_above(mark: Mark, cells: Sequence[Cell]) -> int:
    """Returns the index of the cell below which a mark is shown, or -1 for the top. The surest clue wins."""
    name = re.escape(mark.id)
    for fits in (
        lambda at, cell: at + 1 in mark.cells,
        lambda at, cell: cell.kind == "code" and mark.id in checked_questions(cell.source, in_comments_too=True),
        lambda at, cell: cell.label == mark.id or label(mark.id) in cell.source,
        lambda at, cell: cell.kind == "code" and re.search(rf"(?m)^(def +{name}\b|{name} *=)", cell.source),
    ):
        if found := [at for at, cell in enumerate(cells) if fits(at, cell)]:
            return found[-1]
    return -1


def _copied_cell(notebook: GradedNotebook, index: int, marks: Sequence[Mark]) -> dict[str, Any]:
    """Returns one of the student's cells in Jupyter's format, with its outputs and pasted pictures."""
    cell = notebook.cells[index]
    node: dict[str, Any] = {"cell_type": cell.kind, "metadata": {}, "source": cell.source}
    if cell.kind == "code":
        outputs = list(map(_output, notebook.outputs(index)))
        if failure := notebook.failure(index):
            outputs.append({"output_type": "stream", "name": "stderr", "text": failure})
        source = _with_pointers(cell.source, [mark for mark in marks if mark.where and mark.where.cell == index + 1])
        return node | {"source": source, "outputs": outputs, "execution_count": None}
    parts = {name: notebook.pictures[key].removeprefix("data:").partition(";base64,") for name, key in cell.pictures}
    return node | ({"attachments": {name: {part[0]: part[2]} for name, part in parts.items()}} if parts else {})


def _with_pointers(source: str, marks: Sequence[Mark]) -> str:
    """Adds a comment to each line that feedback points at, unless a comment there would change the code."""
    lines = source.split("\n")
    for number, line in enumerate(lines, 1):
        names = [" ".join(mark.id.split()) for mark in marks if mark.where and mark.where.line == number]
        if names and not line.endswith("\\") and not any(line.count(each) % 2 for each in ('"""', "'''")):
            lines[number - 1] += f"  # ◀ see the feedback on {', '.join(names)}"
    return "\n".join(lines)


def _output(output: Output) -> dict[str, Any]:
    """Returns an output in Jupyter's format."""
    if output.kind in ("text", "error"):
        return {"output_type": "stream", "name": "stdout", "text": output.content}
    if output.kind == "plotly":
        return {"output_type": "display_data", "metadata": {}, "data": {PLOTLY: safe_figure(output.content)}}
    # Jupyter doesn't trust a download, and shows neither an SVG of its own nor styles in it.
    data = (
        {_TYPES[output.kind]: output.content} if output.kind in _TYPES else {"text/html": str(safe_html.output(output))}
    )
    return {"output_type": "display_data", "metadata": {}, "data": data}


def _mark_cell(mark: Mark) -> dict[str, Any]:
    """Returns a markdown cell with one question's verdict, score and feedback."""
    lines = [
        f"**{VERDICTS[mark.verdict][0]} {_escaped(mark.id)}: {VERDICTS[mark.verdict][1].lower()}, {_score(mark)}**",
        *map(_message, mark.feedback.splitlines()),
        f"Hint: {_message(mark.hint)}" if mark.hint else "",
        *(f"**{signed_points(criterion.points)}** {_remark(criterion.text)}" for criterion in mark.rubric),
        "*Marked by your instructor.*" if mark.manual else "",
        *_remark(mark.comment).splitlines(),
    ]
    return _markdown_cell("\n>\n".join(f"> {line}" for line in lines if line))


def _score(mark: Mark) -> str:
    return f"{'–' if mark.score is None else format_points(mark.score)} / {format_points(mark.max_score)}"


def _markdown_cell(source: str) -> dict[str, Any]:
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def _message(text: str) -> str:
    """Escapes one of the grader's messages for markdown, and keeps the parts in backticks as code."""
    parts = re.split(r"(`[^`]+`)", text)
    return "".join(part if turn % 2 else _escaped(part) for turn, part in enumerate(parts))


def _remark(text: str) -> str:
    """Writes a marker's words as markdown in which, as on the feedback page, only code and formulas are markup."""

    def written(span: Span) -> str:
        inner = " ".join(span.inner.split())
        if span.kind == "code":
            return "\n".join(f"`` {line} ``" for line in span.inner.splitlines() if line.strip())
        if span.kind in ("inline", "block"):
            sign = "$$" if span.kind == "block" else "$"
            return sign + inner.replace("<", r"\lt ").replace(">", r"\gt ") + sign
        return "\n".join(map(_escaped, span.source.replace("\\$", "$").split("\n")))

    return "".join(map(written, spans_in("\n".join(map(str.strip, text.splitlines())))))


def _escaped(text: str) -> str:
    """Escapes text so that Jupyter shows it as it is.

    Jupyter looks for formulas after it has read the markdown, so a sign that would open one is put in backticks.
    """
    return _MARKUP.sub(lambda found: f"`{found[1]}`" if found[1] else f"\\{found[0]}", text.replace("\n", " "))
