"""Makes the tables and pictures that review shows for answers which don't fit in a line of text.

A notebook need not display its answers, so a marker can't rely on its outputs alone.
"""

import html
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from grader.common.base import Cell, Output
from grader.common.results import Mark
from grader.common.run_protocol import Run
from grader.common.wording import clip, counted
from grader.marking.answer_cells import answer_cells
from grader.notebooks.dataflow.statements import Flow
from grader.values.content import UNNAMED, Content, Grid, entry, is_collection
from grader.values.conversion import content_of
from grader.values.display import show
from grader.values.tables import as_grid, as_table

_MOST_ENTRIES, _MOST_COLUMNS = 5000, 100  # of a table
_LONGEST_TEXT = 20_000  # characters
_PICTURES = ("png", "jpeg", "svg", "plotly")


def answer_views(
    marks: Sequence[Mark], cells: Sequence[Cell], run: Run, rerun: Callable[[Sequence[Cell]], Run]
) -> dict[str, tuple[Output, ...]]:
    """Returns a table or picture for each answer that needs one, by question.

    `rerun` runs other cells as the notebook was run, to draw the figures that it didn't show.
    """
    answered = [mark for mark in marks if mark.answer and not mark.by_person and mark.id in run.answers]
    views = {mark.id: _of_value(content_of(run.answers[mark.id].value), mark.answer) for mark in answered}
    if figures := [mark.id for mark in answered if mark.kind == "figure" and _needs_drawing(mark, cells, run)]:
        views |= _drawn(figures, cells, run, rerun)
    return {name: view for name, view in views.items() if view}


def _of_value(content: Content, short_form: str) -> tuple[Output, ...]:
    """Returns a table or the full text of a value, unless its short form in the results already shows all of it."""
    is_table = isinstance(content, Grid) and UNNAMED not in content.columns
    if is_table or (is_collection(content) and "…" in short_form):
        return (Output("html", _table(as_table(content) or as_grid(content))),)
    return (Output("text", clip(content, _LONGEST_TEXT)),) if isinstance(content, str) and "…" in short_form else ()


def _table(grid: Grid) -> str:
    """Writes a grid as HTML. Of a long one it keeps the first and the last rows."""
    columns = list(grid.columns.items())[:_MOST_COLUMNS]
    half = _MOST_ENTRIES // (2 * max(len(columns), 5))
    positions = np.arange(len(grid))
    parts = [positions] if len(grid) <= 2 * half else [positions[:half], positions[-half:]]

    def row(label: Content, items: Iterable[Content], tag: str = "td") -> str:
        return f"<tr><th>{_text(label)}</th>{''.join(f'<{tag}>{_text(item)}</{tag}>' for item in items)}</tr>"

    gap = row("…", ["…"] * len(columns))
    body = gap.join(
        "".join(row(grid.label(at), (entry(column, at) for _, column in columns)) for at in part.tolist())
        for part in parts
    )
    size = f"{counted(len(grid), 'row')} × {counted(len(grid.columns), 'column')}"
    size += f". The first and the last {half} rows are shown" if len(parts) > 1 else ""
    size += f". The first {len(columns)} columns are shown" if len(columns) < len(grid.columns) else ""
    header = row("", ("" if name is UNNAMED else name for name, _ in columns), "th")
    return f"<p>{size}.</p><table><thead>{header}</thead><tbody>{body}</tbody></table>"


def _text(content: Content) -> str:
    return html.escape(clip(content) if isinstance(content, str) else show(content))


def _needs_drawing(mark: Mark, cells: Sequence[Cell], run: Run) -> bool:
    """Whether a figure must be drawn: it waits for a person, or the last of its cells shows no picture."""
    last = answer_cells(mark, cells, Flow.of(cells), ()).own[-1:]
    return mark.score is None or not any(output.kind in _PICTURES for at in last for output in run.outputs.get(at, ()))


def _drawn(
    names: Sequence[str], cells: Sequence[Cell], run: Run, rerun: Callable[[Sequence[Cell]], Run]
) -> dict[str, tuple[Output, ...]]:
    """Runs the notebook again, with a cell that draws each figure at the place where that answer was read."""
    flow = Flow.of(cells)
    ends = [*(statement.cell for statement in flow.statements), len(cells) - 1]
    after = {name: ends[flow.read_at(name)] for name in names}
    endless = {step for step, failure in run.cell_failures.items() if failure.stop != "error"}
    extended: list[Cell] = []
    drawn_in = {}
    for at, cell in enumerate(cells[: max(after.values()) + 1]):
        extended.append(Cell("code", "") if at in endless else cell)
        for name in (each for each in names if after[each] == at):
            drawn_in[name] = len(extended)
            extended.append(Cell("code", f"import grader.execution.kernel.pictures as _p; _p.draw({name})"))
    outputs = rerun(extended).outputs
    return {
        name: tuple(output for output in outputs.get(at, ()) if output.kind != "text") for name, at in drawn_in.items()
    }
