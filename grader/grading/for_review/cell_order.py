"""Finds the answers that are right when the cells run in the order in which the student ran them.

Grading runs a notebook from top to bottom, but Jupyter lets a student run a lower cell first. The saved execution
counts tell when that happened. They are the student's word, so such an answer goes to a person.
"""

import math
from collections.abc import Callable, Sequence

from grader.common.base import Cell
from grader.common.results import Mark
from grader.common.run_protocol import Run
from grader.grading.for_review.undecided import for_a_person
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.statements import Flow

_WHY = (
    "Your answer is right when the cells run in the order that your saved notebook shows, but not when they run from"
    " top to bottom. Before you hand in, restart the kernel and run all cells."
)


def with_saved_order(
    marks: Sequence[Mark], work: NotebookCode, run: Callable[[Sequence[Cell]], Run]
) -> tuple[Mark, ...]:
    """Sends an answer to a person if it lost marks, but is right when the cells run in their saved order.

    `run` runs cells. It is called only if that order changes the statements behind such an answer.
    """
    questions, cells = work.solution_code.questions, work.placement.cells
    lost = [
        mark.id for mark in marks if mark.verdict in ("wrong", "partial", "error") and questions[mark.id].HAS_VARIABLE
    ]
    if not lost or (reordered := _as_run(work)) == list(cells):
        return tuple(marks)
    flows = Flow.of(cells), Flow.of(reordered)
    lost = [name for name in lost if _code_behind(name, flows[0]) != _code_behind(name, flows[1])]
    answers = run(reordered).answers if lost else {}
    right = {name for name in lost if name in answers and questions[name].is_right(answers[name].value, 0)}
    return tuple(
        for_a_person(mark, _WHY, work.excerpt(questions[mark.id], ()).own_statements) if mark.id in right else mark
        for mark in marks
    )


def _as_run(work: NotebookCode) -> list[Cell]:
    """Sorts the cells by their counts.

    A count tells only of a cell's last run. So a cell of the lesson's, which is often run again, stays above all that
    follow it, and so does a cell without a count.
    """
    places, earliest = [], math.inf
    for index, cell in reversed(list(enumerate(work.placement.cells))):
        count = cell.count or math.inf
        earliest = min(earliest, count)
        is_movable = cell.count and cell.source not in work.bundle.lesson and "start(" not in cell.source
        places.append((count if is_movable else earliest, index))
    return [work.placement.cells[index] for _, index in sorted(places)]


def _code_behind(name: str, flow: Flow) -> list[str]:
    return [flow.statements[at].text for at in flow.behind([name], flow.read_at(name))]
