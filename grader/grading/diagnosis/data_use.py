"""Says how a wrong answer uses the data otherwise than the solution does: other rows, other columns, or another order.

This is for a wrong approach, which no small edit mends. It goes by the values in the two traces, so it doesn't matter
how either side is written.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from grader.common.results import Location
from grader.common.wording import code, listed
from grader.grading.diagnosis.traces import Trace
from grader.values.conversion import content_of
from grader.values.summaries import COLUMN, FEWEST_ROWS, NUMBER, TABLE, Summary

_MOST_COLUMNS = 4
_NEARLY = 0.6
# With these, the columns that the code names needn't be those that it uses.
_HIDES_COLUMNS = {"drop", "drop_duplicates", "execute", "read_sql", "read_sql_query", "sql", "iloc", "itertuples"}
_SIGNS = {ast.Div: "division", ast.Sub: "subtraction", ast.Mult: "multiplication"}


class Clue(NamedTuple):
    """Something that was seen in a student's code."""

    where: Location | None  # In the student's slice. Without a place, the sentence stands alone.
    sentence: str


class OpenSteps(NamedTuple):
    """One side's trace, with its nodes that may hold the slip, and the index of each one's statement."""

    trace: Trace
    nodes: Mapping[ast.AST, int]

    def values(self) -> Iterator[tuple[ast.AST, Summary]]:
        return ((node, self.trace.summaries[node]) for node in self.nodes if node in self.trace.summaries)

    def place_of(self, node: ast.AST) -> Location:
        return Location(self.nodes[node] + 1, getattr(node, "lineno", 1))


def clues_on_data(student: OpenSteps, solution: OpenSteps) -> Iterator[Clue]:
    """Yields what differs in the order of the steps, in the columns that they use, and in the rows that they keep."""
    yield from _in_another_order(student, solution)
    yield from _on_other_columns(student, solution)
    yield from _on_lost_rows(student)


def _in_another_order(student: OpenSteps, solution: OpenSteps) -> Iterator[Clue]:
    """Yields a clue if one side does its arithmetic row by row, and the other after summing the rows up."""
    for operator, name in _SIGNS.items():
        theirs, ours = _rows_by_operation(student, operator), _rows_by_operation(solution, operator)
        if len(theirs) == len(ours) == 1:
            ((node, own_rows),), (rows,) = theirs.items(), ours.values()
            if own_rows < FEWEST_ROWS <= rows:
                words = "comes after the rows are summed up, but it is needed for each row, before that"
                yield Clue(student.place_of(node), f"this {name} {words}.")
            elif rows < FEWEST_ROWS <= own_rows:
                words = "is done for each row, but it is needed after the rows are summed up"
                yield Clue(student.place_of(node), f"this {name} {words}.")


def _rows_by_operation(side: OpenSteps, operator: type[ast.operator]) -> dict[ast.AST, int]:
    """Returns the uses of an operator on two computed values, each with the number of rows in its result."""
    return {
        node: value.rows
        for node, value in side.values()
        if isinstance(node, ast.BinOp)
        and isinstance(node.op, operator)
        and value.form in (COLUMN, NUMBER)
        and all(side.trace.summaries.get(part, Summary("")).form == value.form for part in (node.left, node.right))
    }


def _on_lost_rows(student: OpenSteps) -> Iterator[Clue]:
    """Yields a clue on the filter after which a table of data never again has as many rows as the answer needs."""
    question = student.trace.code.question
    right = content_of(question.right) if question.form == "a table" and question.expected else ()
    tables = sorted((student.place_of(node), value) for node, value in student.values() if value.form == TABLE)
    enough = [(where, table) for where, table in tables if table.rows >= len(right)]
    if len(right) < FEWEST_ROWS or not enough:
        return
    last, whole = enough[-1]
    for where, table in tables:
        if where.cell == last.cell and table.rows < len(right) and table.columns == whole.columns:
            yield Clue(where, f"this leaves {table.rows:,} rows, which is too few. Check the values that it tests.")
            return


def on_fewer_rows(student: OpenSteps, solution: OpenSteps) -> Iterator[Clue]:
    """Yields a clue if all of the student's work is on a selection of rows, where the solution's is on all of them."""
    sizes = {value.rows for value in solution.trace.summaries.values()}
    whole = max((each for _, each in solution.values() if each.form == TABLE), key=lambda one: one.rows, default=None)
    tables = [
        (node, each)
        for node, each in student.values()
        if whole and 2 * len({*each.columns} & {*whole.columns}) > len(whole.columns)
    ]
    parts = [(node, each) for node, each in tables if whole and 0 < each.rows < whole.rows and each.rows not in sizes]
    if not whole or whole.rows < FEWEST_ROWS or not parts:
        return
    node, part = min(parts, key=lambda pair: (-pair[1].rows, student.place_of(pair[0])))
    uses_all = any(
        each.rows == whole.rows and student.nodes[other] > student.nodes[node] for other, each in student.values()
    )
    # The student may only have chosen the rows of a selection that the solution makes too, a little differently.
    selects_too = any(_NEARLY * part.rows < each.rows < part.rows / _NEARLY for _, each in solution.values())
    if not (uses_all or selects_too):
        words = "keeps only some of the rows. Check whether what you work out from it needs the others too."
        yield Clue(student.place_of(node), f"{code(ast.unparse(node), 40)} {words}")


def _on_other_columns(student: OpenSteps, solution: OpenSteps) -> Iterator[Clue]:
    """Yields a clue on the columns of the input tables that only the solution's code names."""
    inputs = [value for value in solution.trace.inputs() if value.form == TABLE]
    digests = {name: digest for each in inputs for name, digest in zip(each.columns, each.digests, strict=False)}
    theirs = _names_in(student, student.trace.code.code_slice.editable)
    ours = _names_in(solution, _working_statements(solution))
    if (theirs | ours) & _HIDES_COLUMNS or "merge" in theirs:  # A join brings along the columns that it doesn't name.
        return
    flow, values = student.trace.code.flow, student.trace.summaries.values()
    # The student may have a column's values under another name, or have used it above to make what they start from.
    had = {digest for value in values if value.form == COLUMN for digest in value.digests}
    secret = _answers_in_words(solution)
    theirs, ours = theirs - secret, ours - secret
    unused = (ours & digests.keys()) - theirs - _names_in(student, _statements_above(student, solution))
    lacking = sorted(name for name in unused if digests[name] not in had and name not in flow.touches)
    if 0 < len(lacking) <= _MOST_COLUMNS:
        yield Clue(None, f"Your answer is worked out without the data in {listed(map(code, lacking))}.")


def _answers_in_words(solution: OpenSteps) -> set[str]:
    """Returns the texts that are right answers, or entries of one. A column may be, as the best predictor."""
    questions = solution.trace.code.solution_code.questions.values()
    rights = (content_of(each.right) for each in questions if each.IS_CAPTURED_WHOLE and each.expected)
    items = (item for right in rights for item in (right if isinstance(right, list | tuple) else [right]))
    return {item for item in items if isinstance(item, str)}


def _statements_above(student: OpenSteps, solution: OpenSteps) -> set[int]:
    """Returns the statements that make what the student's code starts from, back to the solution's own variables."""
    flow, shared, found = student.trace.code.flow, solution.trace.code.flow.touches, set[int]()
    waiting = list(student.trace.code.code_slice.editable)
    while waiting:
        at = waiting.pop()
        for name in flow.reads[at] - shared.keys():
            waiting += (more := set(flow.statements_making(name, at)) - found)
            found |= more
    return found


def _working_statements(side: OpenSteps) -> set[int]:
    """Returns the open statements in the answer's own cell, without those that add a column for another question."""
    statements = side.trace.code.flow.statements
    last_cell = side.trace.code.code_slice.in_last_cell
    return {at for at in side.nodes.values() if at in last_cell and not statements[at].effects.changes}


def _names_in(side: OpenSteps, places: Iterable[int]) -> set[str]:
    """Returns the texts and attributes in some statements, and the words in a formula or a query."""
    names, statements = set[str](), side.trace.code.flow.statements
    for node in (node for at in places for node in ast.walk(statements[at].tree)):
        match node:
            case ast.Attribute(attr=text) | ast.Constant(str(text)):
                names |= {text, *(re.findall(r"\w+", text) if re.search("[~<>=]", text) else ())}
    return names
