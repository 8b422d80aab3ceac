"""Feedback as the student's own notebook, with each mark below its answer."""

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
from grader.web.reports.pages import AsRun
from grader.web.reports.plotly_json import safe_figure
from grader.web.reports.text_spans import Span, spans_in

_TYPES = {"png": "image/png", "jpeg": "image/jpeg", "markdown": "text/markdown"}
_MARKUP = re.compile(r"((?:\$|\\(?:[(\[]|begin))+)|[\\`*_\[\]<>#|~&!]|^[-+]|(?<=\d)[.)](?= |$)")
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def feedback_notebook(book: Gradebook, standing: CurrentResult) -> bytes:
    assert standing.row
    result, notebook = standing.result, AsRun(book, standing.row)
    marks: dict[int, list[Mark]] = defaultdict(list)
    for mark in result.questions:
        marks[_place(mark, notebook.cells)].append(mark)
    score = f"{format_points(result.score or 0)} of {format_points(result.max_score or 0)} points"
    table = [
        f"| {_literal(mark.id)} | {' '.join(VERDICTS[mark.verdict])} | {_score(mark)} |" for mark in result.questions
    ]
    opening = [
        f"# Feedback for {_literal(result.shown_name)}: {score}",
        "\n".join(["| question | mark | points |", "|---|---|---|", *table]),
        *(_words(note) for note in result.notes if note != NOT_ON_ROSTER),
        "Your notebook follows, as it ran when it was graded.",
    ]
    nodes = [_text("\n\n".join(opening)), *map(_card, marks[-1])]
    for index in range(len(notebook.cells)):
        nodes += [_node(notebook, index, result.questions), *map(_card, marks[index])]
    cells = [node | {"id": f"cell-{number}"} for number, node in enumerate(nodes)]
    whole = {"cells": cells, "metadata": {"kernelspec": _KERNEL}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, ensure_ascii=False, indent=1).encode()


def _place(mark: Mark, cells: Sequence[Cell]) -> int:
    """The cell that it follows, or -1 for the top."""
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


def _node(notebook: AsRun, index: int, marks: Sequence[Mark]) -> dict[str, Any]:
    cell = notebook.cells[index]
    node: dict[str, Any] = {"cell_type": cell.kind, "metadata": {}, "source": cell.source}
    if cell.kind == "code":
        outputs = list(map(_output, notebook.outputs(index)))
        if failure := notebook.failure(index):
            outputs.append({"output_type": "stream", "name": "stderr", "text": failure})
        source = _pointed(cell.source, [mark for mark in marks if mark.where and mark.where.cell == index + 1])
        return node | {"source": source, "outputs": outputs, "execution_count": None}
    parts = {name: notebook.pictures[key].removeprefix("data:").partition(";base64,") for name, key in cell.pictures}
    return node | ({"attachments": {name: {part[0]: part[2]} for name, part in parts.items()}} if parts else {})


def _pointed(source: str, marks: Sequence[Mark]) -> str:
    """With a comment on each line that feedback points at, unless the line goes on in the next."""
    lines = source.split("\n")
    for number, line in enumerate(lines, 1):
        names = [" ".join(mark.id.split()) for mark in marks if mark.where and mark.where.line == number]
        if names and not line.endswith("\\") and not any(line.count(each) % 2 for each in ('"""', "'''")):
            lines[number - 1] += f"  # ◀ see the feedback on {', '.join(names)}"
    return "\n".join(lines)


def _output(output: Output) -> dict[str, Any]:
    if output.kind in ("text", "error"):
        return {"output_type": "stream", "name": "stdout", "text": output.content}
    if output.kind == "plotly":
        return {"output_type": "display_data", "metadata": {}, "data": {PLOTLY: safe_figure(output.content)}}
    # Jupyter doesn't trust a download, and shows neither an SVG of its own nor styles in it.
    data = (
        {_TYPES[output.kind]: output.content} if output.kind in _TYPES else {"text/html": str(safe_html.output(output))}
    )
    return {"output_type": "display_data", "metadata": {}, "data": data}


def _card(mark: Mark) -> dict[str, Any]:
    lines = [
        f"**{VERDICTS[mark.verdict][0]} {_literal(mark.id)}: {VERDICTS[mark.verdict][1].lower()}, {_score(mark)}**",
        *map(_words, mark.feedback.splitlines()),
        f"Hint: {_words(mark.hint)}" if mark.hint else "",
        *(f"**{signed_points(criterion.points)}** {_remark(criterion.text)}" for criterion in mark.rubric),
        "*Marked by your instructor.*" if mark.manual else "",
        *_remark(mark.comment).splitlines(),
    ]
    return _text("\n>\n".join(f"> {line}" for line in lines if line))


def _score(mark: Mark) -> str:
    return f"{'–' if mark.score is None else format_points(mark.score)} / {format_points(mark.max_score)}"


def _text(source: str) -> dict[str, Any]:
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def _words(text: str) -> str:
    parts = re.split(r"(`[^`]+`)", text)
    return "".join(part if turn % 2 else _literal(part) for turn, part in enumerate(parts))


def _remark(text: str) -> str:
    """Writes a marker's words as markdown in which, as on the feedback page, only code and formulas are set."""

    def written(span: Span) -> str:
        inner = " ".join(span.inner.split())
        if span.kind == "code":
            return "\n".join(f"`` {line} ``" for line in span.inner.splitlines() if line.strip())
        if span.kind in ("inline", "block"):
            sign = "$$" if span.kind == "block" else "$"
            return sign + inner.replace("<", r"\lt ").replace(">", r"\gt ") + sign
        return "\n".join(map(_literal, span.source.replace("\\$", "$").split("\n")))

    return "".join(map(written, spans_in("\n".join(map(str.strip, text.splitlines())))))


def _literal(text: str) -> str:
    """Jupyter looks for formulas after it has read markdown, so what would open one gets an element of its own."""
    return _MARKUP.sub(lambda found: f"`{found[1]}`" if found[1] else f"\\{found[0]}", text.replace("\n", " "))
