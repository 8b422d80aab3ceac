"""The line of the notebook that feedback points at, where that takes no experiment."""

import ast
from collections.abc import Iterator, Sequence

from grader.common.base import Cell
from grader.common.results import Where
from grader.common.run_protocol import Spot
from grader.marking import missing_answers
from grader.marking.evidence import Evidence
from grader.notebooks.dataflow.statements import Statement
from grader.questions.base import Question


def that_raised(
    question: Question, cells: Sequence[Cell], evidence: Evidence, own: Sequence[Statement]
) -> Where | None:
    """`own` is the work on this answer."""
    run, answer = evidence.run(0), evidence.answer(question, 0)
    results = [each for where, each in run.cases.items() if where[0] == question.id and each.share < 1]
    spots = [answer and question.raised_at(answer), *(each.raised_at for each in results)]
    if spot := next(filter(None, spots), None):
        return _find(spot, cells)
    if answer and not any(each.is_unsure for each in own):  # It was made before its cell failed.
        return None
    for name in (question.id, *(each.missing for each in results if each.missing)):
        if (failed := missing_answers.failed_cells(name, cells, run)) and (
            failure := run.cell_failures[failed[0]]
        ).stop != "crash":
            if failure.raised_at and (inside := _find(failure.raised_at, cells)):
                return inside
            return _find(Spot(failure.line, failure.code), cells, failed[0])
    return None


def sole_line(statements: Sequence[Statement]) -> Where | None:
    """If one line is all the work, the slip is in it."""
    lines = {Where(each.cell + 1, node.lineno) for each in statements for node in _steps_in(each.tree)}
    return lines.pop() if len(lines) == 1 else None


def sole_while(statements: Sequence[Statement]) -> Where | None:
    """The line at which a loop was stopped depends on the clock, so the loop itself is pointed at."""
    steps = ((each.cell, node) for each in statements for node in _steps_in(each.tree))
    loops = [Where(cell + 1, node.lineno) for cell, node in steps if isinstance(node, ast.While)]
    return loops[0] if len(loops) == 1 else None


def is_typed(statement: Statement) -> bool:
    """It has only numbers and text in it, in whatever container."""
    return not statement.effects.when_called and statement.effects.reads <= {"np", "pd", "numpy", "float", "int"}


def _steps_in(tree: ast.AST) -> Iterator[ast.stmt]:
    for node in ast.walk(tree):
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if isinstance(node, ast.stmt) and not is_text and not isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node


def _find(spot: Spot, cells: Sequence[Cell], only: int | None = None) -> Where | None:
    """IPython drops a cell's leading blank lines, so the text decides. Of two copies, the later one was in force."""
    found = [
        Where(index + 1, number)
        for index, cell in enumerate(cells)
        if cell.kind == "code" and only in (None, index) and spot.code and spot.code in cell.source
        for number, line in enumerate(cell.source.split("\n"), 1)
        if line.strip()[:400] == spot.code
    ]
    return min(reversed(found), key=lambda each: (each.line < spot.line, abs(each.line - spot.line)), default=None)
