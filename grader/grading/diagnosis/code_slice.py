"""Cuts the few statements behind an answer out of their notebook, so that diagnosis can edit and run them quickly.

A slice holds no cell numbers or layout, so classmates who wrote the same code share one search.
"""

import ast
import builtins
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches

from grader.common.base import Record
from grader.common.results import Location
from grader.execution.startup.shared_first_cells import shared_first_cells
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.statements import Flow, Statement
from grader.questions.base import Question
from grader.values.content import is_collection
from grader.values.conversion import content_of

_MOST_NODES = 1500  # in the statements that are edited
_MOST_VARIABLES, _MOST_FUNCTIONS = 14, 6


class CodeSlice(Record, frozen=True, kw_only=True):
    """The statements that one answer comes from. The numbers in its fields are indexes of `statements`."""

    question: str
    draw: int
    statements: tuple[str, ...]
    names: frozenset[str]  # The names that are read after the statements.
    editable: tuple[int, ...]  # The student's own statements for this question.
    shared: frozenset[int]  # Those of them that a right answer also came from.
    in_last_cell: frozenset[int]  # Those that stand in the answer's own cell.
    failed: frozenset[int]
    # For each statement that puts in a right value: its index, the earlier question, and the variable.
    put_in: tuple[tuple[int, str, str], ...]
    # The variables that an edit may swap for one another. `functions` are the same for functions.
    variables: tuple[str, ...]
    functions: tuple[str, ...]
    # The lesson's first cells, which are run whole so that a checkpoint kernel can be used.
    first_cells: tuple[str, ...]
    in_first_cells: frozenset[int]


def slice_for(
    work: NotebookCode,
    question: Question,
    wrong: Sequence[Question],
    draw: int,
    doubts_all: bool = False,
    mends: Mapping[ast.Module, str] | None = None,
    with_side_results: bool = False,
) -> tuple[CodeSlice, list[Statement]] | None:
    """Returns a question's slice, and the notebook's statement for each of the slice's. None if nothing can be edited.

    `wrong` are the earlier answers whose right values are to be put in. With `doubts_all`, the statements that a right
    answer came from may be edited too. `mends` are new texts for statements with earlier slips, which aren't edited.
    `with_side_results` is as for `NotebookCode.excerpt`.
    """
    work = work.with_texts(mends) if mends else work
    alone, excerpt = (
        work.excerpt(question, work.before(question)),
        work.excerpt(question, wrong, with_side_results),
    )
    flow = excerpt.flow.without_gates()
    own = _own_work(work, alone.flow.without_gates(), alone.names, alone.place, alone.put_in)
    proven = _proven(work, [each for each in work.before(question) if each not in wrong])
    last = max((statement.cell for statement in flow.statements if id(statement.tree) in own), default=0)
    # What a right answer came from is sound.
    own -= {tree for tree, cell in proven.items() if cell < last and not doubts_all} | set(map(id, mends or ()))
    behind = flow.behind(excerpt.names, excerpt.place)  # Without what only makes a side result that is put in.
    editable = _within_bounds([at for at in behind if id(flow.statements[at].tree) in own], flow)
    if not editable:
        return None
    variables, functions = _swappable_names(flow, editable, work.solution_code.statements_for(question))
    more = {at: {*variables, *functions, *_rebound(flow, at)} for at in editable}
    # The right value of a list is given in the student's own kind of container.
    questions = work.solution_code.questions
    shaped = (
        at for at, (name, variable) in excerpt.put_in.items() if name == variable and _has_a_shape(questions[name])
    )
    more |= {at: {excerpt.put_in[at][1]} for at in shaped}
    kept = flow.reading_too(more).behind(excerpt.names, excerpt.place)
    statements = [flow.statements[at] for at in kept]
    sources = ((at, cell.source) for at, cell in enumerate(work.placement.cells) if cell.kind == "code")
    ran = ((at, each) for at, each in sources if each.strip() and each.strip() not in work.bundle.pictures)
    first_cells = shared_first_cells(ran, work.bundle.lesson)
    if any(at in work.failures for at in first_cells):
        first_cells = {}
    written = [index for index, at in enumerate(kept) if at not in excerpt.put_in]
    return CodeSlice(
        question=question.id,
        draw=draw,
        statements=tuple(statement.text for statement in statements),
        names=excerpt.names,
        editable=tuple(kept.index(at) for at in editable if at in kept),
        shared=frozenset(at for at, statement in enumerate(statements) if id(statement.tree) in own & proven.keys()),
        in_last_cell=frozenset(at for at in written if statements[at].cell == last),
        failed=frozenset(at for at in written if statements[at].is_unsure),
        put_in=tuple((index, *excerpt.put_in[at]) for index, at in enumerate(kept) if at in excerpt.put_in),
        variables=variables,
        functions=functions,
        first_cells=tuple(first_cells.values()),
        in_first_cells=frozenset(at for at in written if statements[at].cell in first_cells),
    ), statements


def own_statements(work: NotebookCode, question: Question) -> list[Statement]:
    """Returns the statements that the student wrote for this question, and for no earlier one."""
    alone = work.excerpt(question, work.before(question))
    own = _own_work(work, alone.flow.without_gates(), alone.names, alone.place, alone.put_in)
    return [statement for statement in alone.flow.statements if id(statement.tree) in own]


def nodes_in(tree: ast.AST) -> Iterator[ast.AST]:
    """Yields the nodes in reading order. A slice's node is known by its number in this order, since lines vary."""
    yield from [tree] if hasattr(tree, "lineno") else ()
    for child in ast.iter_child_nodes(tree):
        yield from nodes_in(child)


def in_notebook(where: Location, statements: Sequence[Statement]) -> Location:
    """Turns a place in a slice (the numbers of a statement and of a node) into a cell and line of the notebook."""
    statement = statements[where.cell - 1]
    lines = [getattr(node, "lineno", 1) for node in nodes_in(statement.tree)]
    return Location(statement.cell + 1, lines[where.line - 1] if where.line <= len(lines) else lines[0])


def _own_work(work: NotebookCode, flow: Flow, names: Iterable[str], place: int, put_in: Iterable[int]) -> set[int]:
    """Returns the ids of the syntax trees of the statements behind `names`, without imports and the stub's own."""
    behind = (flow.statements[at] for at in set(flow.behind(names, place)).difference(put_in))
    return {
        id(statement.tree)
        for statement in behind
        if statement.text not in work.bundle.stub_statements and not statement.is_import
    }


def _proven(work: NotebookCode, right: Iterable[Question]) -> dict[int, int]:
    """Returns the statements that right answers came from, as the id of each one's tree with the index of its cell."""
    flow = work.flow.without_gates()
    behind = (flow.statements[at] for question in right for at in flow.behind([question.id], work.place(question.id)))
    return {id(statement.tree): statement.cell for statement in behind}


def _within_bounds(editable: Sequence[int], flow: Flow) -> list[int]:
    """Returns as many statements as fit the size limit, and prefers later ones as closer to the question."""
    nodes_left, kept = _MOST_NODES, []
    for at in reversed(editable):
        if (size := sum(1 for _ in ast.walk(flow.statements[at].tree))) <= nodes_left:
            nodes_left -= size
            kept.append(at)
    return kept[::-1]


def _swappable_names(flow: Flow, editable: Sequence[int], solution: Sequence[Statement]) -> tuple[tuple[str, ...], ...]:
    """Returns the variables and the functions that the student may have mixed up.

    Those are the names in their code, near spellings of unknown ones, the names in the solution, and the nearest
    others.
    """
    statements = flow.statements[: editable[-1] + 1]
    imported = {name for statement in statements if statement.is_import for name in statement.effects.sets}
    defined = [name for statement in reversed(statements) for name in sorted(statement.effects.sets - imported)]
    defined = list(filter(str.isidentifier, defined))
    is_all_functions = all(statements[at].effects.when_called for at in editable)
    used = [name for at in editable for name in re.findall(r"[^\W\d]\w*", statements[at].text)]
    unknown = sorted(
        {name for at in editable for name in flow.needs(flow.reads[at])} - {*defined, *imported, *dir(builtins)}
    )
    misspelt = [match for name in unknown for match in get_close_matches(name, defined, 2, 0.7)]
    wanted = [name for statement in solution for name in sorted(statement.effects.reads)]
    cells = {statements[at].cell for at in editable}
    beside = [name for statement in statements if statement.cell in cells for name in sorted(statement.effects.sets)]
    parts = [name for statement in statements if _is_part(statement, used) for name in sorted(statement.effects.sets)]
    names = [each for each in dict.fromkeys([*used, *misspelt, *wanted, *beside, *parts[-2:]]) if each in defined]
    variables = [
        name for name in names if name not in flow.functions and (name in used + misspelt or not is_all_functions)
    ]
    functions = [each for each in dict.fromkeys([*names, *defined]) if each in flow.functions]
    return tuple(variables[:_MOST_VARIABLES]), tuple(functions[:_MOST_FUNCTIONS])


def _is_part(statement: Statement, names: Sequence[str]) -> bool:
    """Whether the statement selects a part of one of these names, as `adults = people[people.age > 17]` does."""
    match statement.tree.body:
        case [ast.Assign(value=ast.Subscript(ast.Name(whole) | ast.Attribute(ast.Name(whole))))]:
            return whole in names
    return False


def _rebound(flow: Flow, at: int) -> set[str]:
    """Returns the names that this statement sets again. Without it they would keep an earlier value."""
    return {name for name in flow.statements[at].effects.sets if flow.last_touch(name, at) is not None}


def _has_a_shape(question: Question) -> bool:
    return question.IS_CAPTURED_WHOLE and is_collection(content_of(question.right))
