"""Finds the line of the notebook that feedback should point at, in the cases that need no experiment."""

import ast
from collections.abc import Iterator, Sequence

from grader.common.base import Cell
from grader.common.results import Location
from grader.common.run_protocol import SourceLine
from grader.marking import missing_answers
from grader.marking.evidence import Evidence
from grader.notebooks.dataflow.statements import Statement
from grader.questions.base import Question


def line_that_raised(
    question: Question, cells: Sequence[Cell], evidence: Evidence, own: Sequence[Statement]
) -> Location | None:
    """Returns the line whose error cost this answer its marks. `own` is the student's code for it."""
    run, answer = evidence.run(0), evidence.answer(question, 0)
    results = [result for where, result in run.tests.items() if where[0] == question.id and result.share < 1]
    source_lines = [answer and question.raised_at(answer), *(result.raised_at for result in results)]
    if source_line := next(filter(None, source_lines), None):
        return _locate(source_line, cells)
    if answer and not any(statement.is_unsure for statement in own):  # It was made before its cell failed.
        return None
    for name in (question.id, *(result.missing for result in results if result.missing)):
        if (failed := missing_answers.failed_cells(name, cells, run)) and (
            failure := run.cell_failures[failed[0]]
        ).stop != "crash":
            if failure.raised_at and (inside := _locate(failure.raised_at, cells)):
                return inside
            return _locate(SourceLine(failure.line, failure.code), cells, failed[0])
    return None


def start_of(statement: Statement) -> Location:
    """Returns the first line of a statement."""
    return Location(statement.cell + 1, statement.lines.start)


def sole_line(statements: Sequence[Statement]) -> Location | None:
    """Returns the line of these statements if they have only one, since the slip must then be in it."""
    lines = {
        Location(statement.cell + 1, node.lineno) for statement in statements for node in _steps_in(statement.tree)
    }
    return lines.pop() if len(lines) == 1 else None


def sole_while(statements: Sequence[Statement]) -> Location | None:
    """Returns the line of the only `while` loop, if there is one. Where a time-out stopped it would vary by run."""
    steps = ((statement.cell, node) for statement in statements for node in _steps_in(statement.tree))
    loops = [Location(cell + 1, node.lineno) for cell, node in steps if isinstance(node, ast.While)]
    return loops[0] if len(loops) == 1 else None


def is_typed(statement: Statement) -> bool:
    """Whether the statement only types in numbers or text, and computes nothing from a variable."""
    return not statement.effects.when_called and statement.effects.reads <= {"np", "pd", "numpy", "float", "int"}


def _steps_in(tree: ast.AST) -> Iterator[ast.stmt]:
    """Yields the statements that do something, at any depth: no definitions, and no docstrings."""
    for node in ast.walk(tree):
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if isinstance(node, ast.stmt) and not is_text and not isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node


def _locate(source_line: SourceLine, cells: Sequence[Cell], only: int | None = None) -> Location | None:
    """Returns where in the notebook a kernel's source line is, looking `only` in one cell if that is given.

    IPython drops a cell's leading blank lines, so the text decides. Of two copies, the later one was in force.
    """
    found = [
        Location(index + 1, number)
        for index, cell in enumerate(cells)
        if cell.kind == "code" and only in (None, index) and source_line.code and source_line.code in cell.source
        for number, line in enumerate(cell.source.split("\n"), 1)
        if line.strip()[:400] == source_line.code
    ]
    return min(
        reversed(found),
        key=lambda where: (where.line < source_line.line, abs(where.line - source_line.line)),
        default=None,
    )
