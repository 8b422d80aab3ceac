"""Compares a student's code for an answer with the solution's, step by step, by the values that the steps gave.

Code is followed back from the answer until it reaches a value that the other side also has. All that is passed on the
way is "open": the student's slip is in their open steps, and what they left out is among the solution's. How either
side is written doesn't matter.
"""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property, partial
from typing import NamedTuple

from grader.common.results import Location
from grader.common.wording import code, listed
from grader.grading.diagnosis.call_comparison import first_wrong_call
from grader.grading.diagnosis.data_use import Clue, OpenSteps, clues_on_data, on_fewer_rows
from grader.grading.diagnosis.edits.change import Definition, Step, library_name
from grader.grading.diagnosis.edits.definitions import LARGEST_DEFINITION, without_locals
from grader.grading.diagnosis.edits.solution_steps import (
    as_expression,
    in_their_terms,
    operands_of,
    operation_of,
    steps_at,
)
from grader.grading.diagnosis.traces import Trace
from grader.notebooks.dataflow.names import assigned_names
from grader.values.summaries import COLUMN, FEWEST_ROWS, MODULE, NUMBER, TABLE, Summary

# A mask or a range is only a means to other values, and the solution may get those without it.
_MASK_OR_RANGE = re.compile(
    r" ([<>]=?|[=!]=|in|is) |\b(notna|notnull|isna|isnull|isin|between|a?range|linspace|sorted)\("
)
_MOST_INLINED = 20  # nodes


class Departure(NamedTuple):
    """Where a student's values first part from the solution's."""

    where: Location  # In the slice.
    right_so_far: tuple[str, ...] = ()  # The variables before it whose values the solution has too.
    rows: tuple[int, int] | None = None  # If its table has other rows: how many, and how many are needed.
    is_after_a_slip: bool = False  # Right earlier answers were put in, so the student's own notebook has other rows.


class Part(NamedTuple):
    """The code for one entry or column of an answer."""

    where: Location  # In the slice.
    text: str
    column: str  # Empty for an entry.


class StepFindings(NamedTuple):
    """What a comparison shows, without the traces themselves. Its places are in the slice."""

    departure: Departure | None
    broadcast: tuple[Location, int] | None  # A step that makes a square table out of two columns, and its size.
    wrong_parts: tuple[Part, ...]  # The wrong entries or columns, beside ones that are right.
    wrong_call: Clue | None
    reached: frozenset[str]  # The solution's variables whose values the student has too, under any name.
    on_data: tuple[Clue, ...]  # See `data_use.py`.
    fewer_rows: Clue | None  # A selection of rows that the solution doesn't make.
    last_step: Clue | None  # Blames the last line.
    starts_wrong: bool  # The student starts from a value of an earlier cell that the solution doesn't have.

    def apart_from(self, right_columns: Collection[str]) -> "StepFindings":
        """Returns the findings without the parts that set these columns, which later lines have put right."""
        return self._replace(wrong_parts=tuple(part for part in self.wrong_parts if part.column not in right_columns))


class StepComparison:
    """What the two traces show of where the student's work parts from the solution's."""

    def __init__(self, student: Trace, solution: Trace) -> None:
        self.student = student
        self.solution = solution
        self.student_open = _open_nodes(student, self.agrees)
        self.solution_open = _open_nodes(solution, self.is_reached)

    @cached_property
    def columns(self) -> frozenset[str]:
        """The names of the columns of the data on both sides."""
        values = (*self.student.summaries.values(), *self.solution.summaries.values())
        return frozenset(name for value in values if value.rows >= FEWEST_ROWS for name in value.columns)

    def agrees(self, student_value: Summary) -> bool:
        """Whether the solution has this value of the student's at some step."""
        return any(student_value.holds(each) or student_value.is_in(each) for each in self.solution.summaries.values())

    def is_reached(self, solution_value: Summary) -> bool:
        """Whether the student has this value of the solution's at some step."""
        return any(each.holds(solution_value) for each in self.student.summaries.values())

    def is_open(self, where: Location) -> bool:
        """Whether a place in the student's slice, given by its statement and node numbers, may hold the slip."""
        return where in self._open_places or not self.student.summaries

    def findings(self) -> StepFindings:
        """Returns all that the two traces show of the fault."""
        variables = ((node, value) for node, value in self.solution.summaries.items() if isinstance(node, ast.Name))
        reached = frozenset(node.id for node, value in variables if self.is_reached(value))
        # The solution's trace starts above the student's, at the given data, so it has the right inputs.
        inputs = [value for value in self.student.inputs() if value.digests]
        starts_wrong = bool(self.solution.summaries) and not all(map(self.agrees, inputs))
        sides = OpenSteps(self.student, self.student_open), OpenSteps(self.solution, self.solution_open)
        return StepFindings(
            departure=self._departure(),
            broadcast=self._broadcast(),
            wrong_parts=self._wrong_parts(),
            wrong_call=first_wrong_call(*sides),
            reached=reached,
            on_data=tuple(clues_on_data(*sides)),
            fewer_rows=next(on_fewer_rows(*sides), None),
            last_step=self._last_step(),
            starts_wrong=starts_wrong,
        )

    def _last_step(self) -> Clue | None:
        """Blames the last line, if all of the student's own variables that it reads have values that are needed."""
        flow, editable = self.student.code.flow, self.student.code.code_slice.editable
        last = max(self.student_open.values(), default=0)
        names = (node for node, at in self.student_open.items() if at == last and isinstance(node, ast.Name))
        made = [node for node in names if flow.last_touch(node.id, last) in editable]
        # To have copied the given data is no progress.
        needed = {self.solution.summaries.get(node) for node in self.solution_open} - {*self.solution.inputs()}
        digests = [set(value.digests) for value in needed if value and value.digests]
        are_right = (
            node in self.student.summaries and set(self.student.summaries[node].digests) in digests for node in made
        )
        if not made or flow.statements[last].effects.changes or not all(are_right):
            return None
        names_read = listed(map(code, sorted({node.id for node in made})))
        return Clue(
            Location(last + 1, 1), f"the solution has the values of {names_read} too, so check the rest of this line."
        )

    def _broadcast(self) -> tuple[Location, int] | None:
        for node, at in self.student_open.items():
            if isinstance(node, ast.BinOp) and (result := self.student.summaries.get(node)):
                sides = [self.student.summaries.get(side) for side in (node.left, node.right)]
                are_columns = all(side and (side.form, side.rows) == (COLUMN, result.rows) for side in sides)
                if are_columns and result.rows == len(result.columns) > 1:
                    return Location(at + 1, node.lineno), result.rows
        return None

    def _wrong_parts(self) -> tuple[Part, ...]:
        """Returns the parts of the answer that the solution doesn't have, if it has at least as many of the others.

        A variable that holds such a part is followed to the line that makes it.
        """
        parts = [(part, at) for node, at in self.student_open.items() for part in _parts_of(node)]
        values = {(part, at): value for part, at in parts if (value := self.student.summaries.get(part))}
        known = {place: self.agrees(value) for place, value in values.items() if value.digests and value.form != TABLE}
        columns = {node.value: _column_set_by(node) for node in self.student_open if isinstance(node, ast.Assign)}
        wrong = [(*self._definition(*place), columns.get(place[0], "")) for place in known if not known[place]]
        found = (
            Part(Location(at + 1, getattr(node, "lineno", 1)), ast.unparse(node), name) for node, at, name in wrong
        )
        return tuple(sorted(found)) if 2 * len(wrong) <= len(known) else ()

    def _definition(self, node: ast.AST, at: int) -> tuple[ast.AST, int]:
        """Returns the expression that a variable was set to, with its statement's index. Any other node stays."""
        flow = self.student.code.flow
        made_at = flow.last_touch(node.id, at) if isinstance(node, ast.Name) else None
        if made_at is not None and made_at in self.student.code.code_slice.editable:
            match flow.statements[made_at].tree.body[0]:
                case ast.Assign([ast.Name()], value):
                    return value, made_at
        return node, at

    def _departure(self) -> Departure | None:
        """Returns the student's first step with a result that the solution doesn't have, if that tells anything.

        A table can differ by mere style. So it counts only if the solution makes one with the same columns, but other
        rows, by the same operation on the same value. A number or a column counts if it is a variable's value, and no
        mask.
        """
        right, unreached = [], list(_first_steps(self.solution, self.solution_open, self.is_reached))
        for where, operation, start, theirs in sorted(_first_steps(self.student, self.student_open, self.agrees)):
            for _, _, our_start, ours in (each for each in unreached if each[1] == operation):
                is_alike = (
                    start.holds(our_start) and theirs.form == ours.form == TABLE and theirs.columns == ours.columns
                )
                # Rows that are still in may be dropped by a later step, since filters can come in any order.
                tables = (each for each in self.student.summaries.values() if each.form == TABLE)
                may_drop_more = theirs.rows > ours.rows and any(each.rows < theirs.rows for each in tables)
                if is_alike and theirs.rows != ours.rows and not may_drop_more:
                    return Departure(where, (), (theirs.rows, ours.rows), bool(self.student.code.put_in))
        for at, node in self.student.own_nodes():
            is_variable = isinstance(node, ast.Assign) and not isinstance(node.targets[0], ast.Subscript)
            value = self.student.summaries.get(node.value) if isinstance(node, ast.Assign) else None
            if isinstance(node, ast.Assign) and is_variable and value and value.digests and node in self.student_open:
                if self.agrees(value):
                    right += assigned_names(node)
                elif any(one.digests[:1] == value.digests[:1] for one in self.solution.summaries.values()):
                    continue  # The solution has these values under other labels.
                elif _MASK_OR_RANGE.search(ast.unparse(node.value)):
                    return None  # It may be right or wrong, so no later step is known to be the first.
                elif value.form == TABLE and all(one.rows != value.rows for one in self.solution.summaries.values()):
                    return None  # Its rows may well be the fault, and so no later step is the first.
                elif value.form != TABLE:
                    # Without a like value that they never reach, the solution may simply have no need of this one.
                    values = map(self.solution.summaries.get, self.solution_open)
                    has_like = any(one and one[:2] == value[:2] and not self.is_reached(one) for one in values)
                    is_telling = has_like and (right or (value.form != NUMBER and node.value is not self._last_value))
                    return Departure(Location(at + 1, 1), tuple(right)) if is_telling else None
        return None

    @cached_property
    def _last_value(self) -> ast.AST | None:
        """The right side of the student's last statement. That it differs from the solution's is no news."""
        return getattr(
            self.student.code.flow.statements[self.student.code.code_slice.editable[-1]].tree.body[0], "value", None
        )

    def missing_steps(self, known: Collection[str]) -> list[Step]:
        """Returns the solution's open steps, in terms of the names that are `known` in the student's code."""
        theirs = [operation_of(node) for _, node in self.student.own_nodes()]
        ours = [operation_of(node) for _, node in self.solution.own_nodes()]
        surplus = frozenset(each for each in theirs if each and theirs.count(each) > ours.count(each))
        # A student's own step from a column to a number stands in the place of the solution's, and not beside it.
        changes = {
            _change_of_form(node, self.student) for _, node in self.student.own_nodes() if operation_of(node) in surplus
        }
        steps: dict[str, Step] = {}
        for node, at in self.solution_open.items():
            value, statement = self.solution.summaries.get(node), self.solution.code.flow.statements[at]
            is_library_code = any(
                name in self._libraries
                for name in statement.effects.reads.union(
                    *(call.reads for call in statement.effects.when_called.values())
                )
            )
            if (value and self.is_reached(value)) or (statement.effects.when_called and not is_library_code):
                continue
            if self._adds_a_column_of_theirs(node):
                continue
            expression = as_expression(node)
            for step in steps_at(expression, self.solution.summaries, partial(self._code_for, at=at, known=known)):
                is_lacking = ours.count(step.operation) > theirs.count(step.operation) or expression is not node
                only_replaces = _change_of_form(node, self.solution) in changes - {None}
                step = step._replace(is_lacking=is_lacking, replaces=surplus, only_replaces=only_replaces)
                steps.setdefault(step.template, step)
        return list(steps.values())

    def definitions(self, known: Collection[str]) -> list[Definition]:
        """Returns what the solution assigns on its way to the answer, in terms of the student's `known` names."""
        found, ours = [], self.solution.code
        for node, at in self.solution_open.items():
            (statement,) = ours.flow.statements[at].tree.body[:1]
            is_the_answer = node is statement and at == ours.code_slice.editable[-1]
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name) and not is_the_answer:
                value, expression = self.solution.summaries.get(node.value), without_locals(node.value, statement)
                text = in_their_terms(expression, partial(self._code_for, at=at, known=known), LARGEST_DEFINITION)
                found += [Definition(text, value)] if text and not (value and self.is_reached(value)) else []
        return found

    def _adds_a_column_of_theirs(self, node: ast.AST) -> bool:
        """Whether the solution adds a column here that the student has made too. Doing it again would mend no slip."""
        match node:
            case ast.Assign([ast.Subscript(table, ast.Constant(str(column)))]):
                columns = {column}
            case ast.Call(ast.Attribute(table, "assign"), keywords=keywords):
                columns = {keyword.arg or "" for keyword in keywords}
            case _:
                return False
        before = self.solution.summaries.get(table)
        theirs = {name for each in self.student.summaries.values() for name in each.columns}
        return before is not None and columns <= theirs.difference(before.columns)

    def _code_for(self, name: ast.Name, at: int, known: Collection[str]) -> ast.expr | None:
        """Returns what stands for one of the solution's names in the student's code, or None if nothing does.

        That is their variable with the same value, or the same name, or a library, or the name's short definition.
        """
        value = self.solution.summaries.get(name)
        for node, theirs in self.student.summaries.items() if value else ():
            if value and isinstance(node, ast.Name) and theirs.holds(value):
                return ast.Name(node.id)
        flow = self.solution.code.flow
        made_at = flow.last_touch(name.id, at)
        if name.id in self._libraries:
            return ast.Name(name.id) if name.id in known else library_name(self._libraries[name.id])
        if made_at not in self.solution.code.code_slice.editable:
            return ast.Name(name.id)
        match flow.statements[made_at or 0].tree.body[0]:
            case ast.Assign([ast.Name()], definition) if len(list(ast.walk(definition))) <= _MOST_INLINED:
                names = (node.id for node in ast.walk(definition) if isinstance(node, ast.Name))
                return definition if all(each in known and each != name.id for each in names) else None
        return ast.Name(name.id) if name.id in known else None

    @cached_property
    def _open_places(self) -> set[Location]:
        """The open nodes and their keywords. A call's result can hold a shared value though a keyword is wrong."""
        return {
            Location(at + 1, getattr(part, "lineno", 1))
            for node, at in self.student_open.items()
            for part in (node, *getattr(node, "keywords", ()))
        }

    @cached_property
    def _libraries(self) -> dict[str, str]:
        """The full path of each name that the solution imports."""
        return self.solution.code.solution_code.flow.imports


def _open_nodes(trace: Trace, is_shared: Callable[[Summary], bool]) -> dict[ast.AST, int]:
    """Returns the nodes from the answer back to the first values that are shared, with their statements' indexes."""
    flow, code_slice, found = trace.code.flow, trace.code.code_slice, dict[ast.AST, int]()

    def statements_behind(name: str, place: int) -> Iterator[tuple[ast.AST, int]]:
        making = (at for at in flow.statements_making(name, place) if at in code_slice.editable)
        return ((flow.statements[at].tree.body[0], at) for at in making)

    waiting = [each for name in sorted(code_slice.names) for each in statements_behind(name, len(flow.statements))]
    while waiting:
        node, at = waiting.pop()
        if node not in found:
            found[node], value = at, trace.summaries.get(node)
            if not (value and value.form != MODULE and is_shared(value)):
                waiting += ((child, at) for child in ast.iter_child_nodes(node) if child._fields)
                waiting += statements_behind(node.id, at) if isinstance(node, ast.Name) else ()
            elif isinstance(node, ast.Name):  # A step that is left out may belong where the variable is made.
                made = ((getattr(statement, "value", node), at) for statement, at in statements_behind(node.id, at))
                found |= {part: at for part, at in made if trace.summaries.get(part) == value}
    return found


def _parts_of(node: ast.AST) -> list[ast.expr]:
    """Returns the entries or columns that a node puts together, as `(low, high)` or `table['rate'] = ...` does."""
    match node:
        case ast.Dict(values=parts) | ast.Tuple(parts, ast.Load()) | ast.List(parts, ast.Load()):
            return parts
        case ast.Call(ast.Name("dict"), [], keywords):
            return [keyword.value for keyword in keywords]
        case ast.Assign(value=value) if _column_set_by(node):
            return [value]
    return []


def _column_set_by(node: ast.Assign) -> str:
    match node.targets:
        case [ast.Subscript(slice=ast.Constant(str(column)))]:
            return column
    return ""


def _change_of_form(node: ast.AST, trace: Trace) -> tuple[str, str] | None:
    """Returns the forms of a step's operand and of its result, if it makes a number out of something else."""
    values = [trace.summaries.get(each) for each in (*operands_of(node, trace.summaries)[:1], node)]
    forms = [value.form for value in values if value]
    return (forms[0], forms[1]) if len(forms) == 2 and forms[0] != forms[1] == NUMBER else None


def _first_steps(
    trace: Trace, open_nodes: Mapping[ast.AST, int], is_shared: Callable[[Summary], bool]
) -> Iterator[tuple[Location, str, Summary, Summary]]:
    """Yields each open step that leads from a shared value to one that isn't: its place, operation and values."""
    for node, at in open_nodes.items():
        result = trace.summaries.get(node)
        if not (result and result.digests) or is_shared(result):
            continue
        operands = operands_of(node, trace.summaries)
        while operands and not getattr(trace.summaries.get(operands[0]), "digests", True):  # As after `groupby`.
            operands = operands_of(operands[0], trace.summaries)
        starts = [start for start in map(trace.summaries.get, operands) if start and start.digests]
        if starts and all(map(is_shared, starts)):
            yield Location(at + 1, getattr(node, "lineno", 1)), operation_of(node), starts[0], result
