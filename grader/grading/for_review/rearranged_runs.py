"""Finds the answers that lose marks only because of where their code stands in the notebook.

Grading runs a notebook from top to bottom, and reads each answer at its `check`. But Jupyter lets a student run a lower
cell first, or mend an answer further down. Either would also be a way to have two tries, so a person decides.
"""

import ast
import math
import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.results import Mark
from grader.common.run_protocol import Run
from grader.common.wording import code
from grader.grading.for_review.undecided import for_a_person
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.statements import Flow

_OTHER_ORDER = (
    "Your answer is right when the cells run in the order that your saved notebook shows, but not when they run from"
    " top to bottom. Before you hand in, restart the kernel and run all cells."
)
_MENDED_BELOW = (
    "Your answer is right at the end of your notebook, but not yet at its `check` cell, which is where it counts."
)


def with_rearranged_runs(
    marks: Sequence[Mark], work: NotebookCode, run: Callable[[Sequence[Cell]], Run]
) -> tuple[Mark, ...]:
    """Sends an answer to a person if it lost marks, but is right in the saved order of cells, or at another place.

    `run` runs cells. It is called only if a rearrangement changes the statements behind such an answer.
    """
    questions, cells = work.solution_code.questions, list(work.placement.cells)
    at_fault = (mark.id for mark in marks if mark.verdict in ("wrong", "partial", "error"))
    lost = [name for name in at_fault if questions[name].HAS_VARIABLE]
    reasons: dict[str, str] = {}
    for rearranged, why in ((_in_saved_order(work), _OTHER_ORDER), (_without_early_checks(work, lost), _MENDED_BELOW)):
        if lost and rearranged != cells:
            flows = Flow.of(cells), Flow.of(rearranged)
            affected = [name for name in lost if _code_behind(name, flows[0]) != _code_behind(name, flows[1])]
            answers = run(rearranged).answers if affected else {}
            for name in answers.keys() & affected:
                if questions[name].is_right(answers[name].value, 0):
                    reasons.setdefault(name, why)
    missing = [mark.id for mark in marks if mark.verdict == "unanswered" and questions[mark.id].HAS_VARIABLE]
    for name in (each for each in (*lost, *missing) if each not in reasons):
        if (cell := _cell_that_overwrites(name, work)) is not None:
            answer = run(cells[:cell]).answers.get(name)
            if answer and questions[name].is_right(answer.value, 0):
                reasons[name] = f"Your {code(name)} is right at first, but cell {cell + 1} sets that name again."
    return tuple(
        for_a_person(mark, reasons[mark.id], work.excerpt(questions[mark.id], ()).own_statements)
        if mark.id in reasons
        else mark
        for mark in marks
    )


def _cell_that_overwrites(name: str, work: NotebookCode) -> int | None:
    """Returns the index of a cell that replaces an answer by accident, if there is one.

    It may be the stub's `total = ...` below a cell of the student's own. Or it is a loop that counts with that name.
    """
    flow = work.flow
    setting = [at for at in flow.touches.get(name, ()) if at < flow.read_at(name) and name in flow.made_anew[at]]
    first = next((at for at in setting if not flow.statements[at].is_blank), None)
    if first is None or flow.statements[first].cell == (last := flow.statements[setting[-1]]).cell:
        return None
    return last.cell if last.is_blank or isinstance(last.tree.body[0], ast.For) else None


def _in_saved_order(work: NotebookCode) -> list[Cell]:
    """Sorts the cells by their saved execution counts.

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


def _without_early_checks(work: NotebookCode, names: Sequence[str]) -> list[Cell]:
    """Returns the cells without the `check` of each of these answers that changed later, so it is read at the end."""
    changed = [re.escape(name) for name in names if name in work.run.answers and work.run.answers[name].changed_later]
    check = re.compile(rf"""(\w+\.)?\bcheck\(\s*["']({"|".join(changed)})["']\s*\)""")
    return [replace(cell, source=check.sub("None", cell.source)) if changed else cell for cell in work.placement.cells]


def _code_behind(name: str, flow: Flow) -> list[str]:
    return [flow.statements[at].text for at in flow.behind([name], flow.read_at(name))]
