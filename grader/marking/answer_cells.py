"""Finds the cells that a marker needs to see to check an automatically marked answer."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from grader.common.base import Cell
from grader.common.results import Mark
from grader.notebooks.check_calls import checked_questions
from grader.notebooks.dataflow.statements import Flow

_LONGEST = 20_000  # characters of a cell that are searched as text


class AnswerCells(NamedTuple):
    """The indexes of the cells that bear on one answer, in order."""

    own: list[int]  # Those that make or show the answer, and those that its feedback speaks of.
    earlier: list[int]  # The others that its value comes from.


def answer_cells(mark: Mark, cells: Sequence[Cell], flow: Flow, failed: Collection[int]) -> AnswerCells:
    """Returns an answer's cells, by following the data flow back from it. `failed` are the cells with an error."""
    name, place = re.escape(mark.id), flow.read_at(mark.id)
    touches = [at for at in flow.touches.get(mark.id, ()) if at < place]
    start = max((at for at in touches if mark.id in flow.statements[at].effects.sets), default=0)
    own = {flow.statements[at].cell for at in touches if at >= start} | {number - 1 for number in mark.cells}
    code = {at: cell.source[:_LONGEST] for at, cell in enumerate(cells) if cell.kind == "code" and cell.source.strip()}

    def matching(pattern: str) -> list[int]:
        return [at for at, source in code.items() if mark.id in source and re.search(pattern, source)]

    # The data flow has no statements from a cell that doesn't parse.
    setting = matching(rf"(?m)^[ \t]*((def|class) +|[\w, ]{{0,200}}\b){name}\b[\w, ]{{0,200}}(=(?!=)|[(:])")
    own.update(at for at in setting if at in failed)
    if not own:  # The id of a question with tests is no variable. Its answer stands above its test.
        tests = [at for at in code if cells[at].label == mark.id] or [
            at for at in code if mark.id in checked_questions(code[at], in_comments_too=True)
        ]
        own.update(setting[-3:] or [at for at in code if at < min(tests, default=0)][-1:])
    showing = matching(rf"(?m)^((display|print)\()?{name}(\.(show|head)\(.*\))?\)?;?[ \t]*$")
    own.update([at for at in showing if at > max(own, default=-1)][:1])
    names = {name for statement in flow.statements if statement.cell in own for name in statement.effects.sets}
    behind = flow.behind([mark.id], place) if touches else flow.behind(names, flow.place_of(max(own, default=-1) + 1))
    earlier = {flow.statements[at].cell for at in behind}
    own |= earlier.intersection(failed) | {int(each) - 1 for each in re.findall(r"\b[Cc]ell (\d{1,6})", mark.feedback)}
    own |= {mark.where.cell - 1} if mark.where else set()
    return AnswerCells(sorted(own.intersection(range(len(cells)))), sorted(earlier - own))
