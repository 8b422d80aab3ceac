"""The HTML pages. Each stands alone, works offline and runs no script."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import jinja2
from markupsafe import Markup

from grader.gradebook.standings import NOT_ON_ROSTER, Standing
from grader.gradebook.store import Gradebook
from grader.marking.missing import describe
from grader.model.base import Output
from grader.model.results import Outline
from grader.reports import markup
from grader.wording import VERDICTS, format_points

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("grader.reports"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
)
templates.filters.update(words=markup.words, prose=markup.prose, points=format_points)
templates.globals["VERDICTS"] = VERDICTS


@dataclass(frozen=True)
class _ShownCell:
    number: int
    kind: str
    source: Markup
    outputs: list[Markup]
    failure: str


def feedback_page(book: Gradebook, standing: Standing, outline: Outline | None) -> str:
    result = standing.result
    cells = list(shown_cells(book, standing.row.id)) if standing.row and result.status == "graded" else []

    def linked(text: str) -> Markup:
        return Markup(re.sub(r"(?<!\S)Cell (\d+)\b", r'<a href="#cell-\1">\g<0></a>', str(markup.words(text))))

    notes = [note for note in result.notes if note != NOT_ON_ROSTER]
    title = outline.title if outline else "Your submission"
    return templates.get_template("feedback.html").render(
        result=result, notes=notes, title=title, cells=cells, linked=linked
    )


def shown_cells(book: Gradebook, row: int, only: Collection[int] = ()) -> Iterator[_ShownCell]:
    run = book.run(row)
    for index, cell in enumerate(book.cells(row)):
        if not cell.source.strip() or (only and index + 1 not in only):
            continue
        is_setup = cell.source.startswith("# Run this cell first") and cell.source.endswith('key="")')
        source = cell.source.partition("\n")[0] if is_setup else cell.source
        failure = describe(f"Cell {index + 1}", run.failures[index]) if index in run.failures else ""
        outputs = [markup.output(each) for each in _joined(run.outputs.get(index, ())) if each.content.strip()]
        yield _ShownCell(
            index + 1,
            cell.kind,
            markup.python(source) if cell.kind == "code" else markup.prose(source),
            outputs,
            failure,
        )


def _joined(outputs: Sequence[Output]) -> Iterator[Output]:
    for kind, group in groupby(outputs, key=lambda each: each.kind):
        run = list(group)
        yield from [Output("text", "".join(each.content for each in run))] if kind == "text" else run
