"""The few statements that an answer comes from, apart from their notebook, so that classmates can share a search."""

import ast
import builtins
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from grader.common.base import Record
from grader.common.results import Where
from grader.execution.startup.shared_first_cells import opening_of
from grader.grading.question_code import Work
from grader.notebooks.dataflow.statements import Flow, Statement
from grader.questions.base import Question
from grader.values.content import is_collection
from grader.values.conversion import content_of

_MOST_NODES = 1500  # in the statements that are edited
_MOST_VARIABLES, _MOST_FUNCTIONS = 14, 6


class Extract(Record, frozen=True):
    question: str
    draw: int
    texts: tuple[str, ...]
    names: frozenset[str]  # What is read after them.
    editable: tuple[int, ...]
    shared: frozenset[int]  # Those of them that a right answer also came from.
    failed: frozenset[int]
    put_in: tuple[tuple[int, str, str], ...]  # A statement, the earlier question, and its name.
    variables: tuple[str, ...]  # These two may stand in for one another.
    functions: tuple[str, ...]
    opening: tuple[str, ...]  # The lesson's first cells are run whole, so that a primer can serve.
    in_opening: frozenset[int]


def extract_of(
    work: Work, question: Question, wrong: Sequence[Question], draw: int
) -> tuple[Extract, list[Statement]] | None:
    """With the notebook's statement for each of its texts. `wrong` are the earlier answers to put right."""
    alone, excerpt = work.excerpt(question, work.before(question)), work.excerpt(question, wrong)
    flow = excerpt.flow.without_gates()
    own = _own_work(work, alone.flow.without_gates(), alone.names, alone.place, alone.put_in)
    proven = _proven(work, [each for each in work.before(question) if each not in wrong])
    last = max((each.cell for each in flow.statements if id(each.tree) in own), default=0)
    own -= {tree for tree, cell in proven.items() if cell < last}
    editable = _within_bounds([at for at, each in enumerate(flow.statements) if id(each.tree) in own], flow)
    if not editable:
        return None
    variables, functions = _stand_ins(flow, editable, work.worked.statements_for(question))
    more = {at: {*variables, *functions, *_rebound(flow, at)} for at in editable}
    # The right value of a list is given in the student's own kind of container.
    questions = work.worked.questions
    shaped = (at for at, (name, _) in excerpt.put_in.items() if _has_a_shape(questions[name]))
    more |= {at: {excerpt.put_in[at][1]} for at in shaped}
    kept = flow.reading_too(more).behind(excerpt.names, excerpt.place)
    statements = [flow.statements[at] for at in kept]
    sources = ((at, each.source) for at, each in enumerate(work.placement.cells) if each.kind == "code")
    ran = ((at, each) for at, each in sources if each.strip() and each.strip() not in work.bundle.pictures)
    opening = opening_of(ran, work.bundle.lesson)
    if any(at in work.failures for at in opening):
        opening = {}
    extract = Extract(
        question.id,
        draw,
        tuple(each.text for each in statements),
        excerpt.names,
        tuple(kept.index(at) for at in editable if at in kept),
        frozenset(at for at, each in enumerate(statements) if id(each.tree) in own and id(each.tree) in proven),
        frozenset(index for index, at in enumerate(kept) if flow.statements[at].is_unsure and at not in excerpt.put_in),
        tuple((index, *excerpt.put_in[at]) for index, at in enumerate(kept) if at in excerpt.put_in),
        variables,
        functions,
        tuple(opening.values()),
        frozenset(at for at, each in enumerate(statements) if each.cell in opening and kept[at] not in excerpt.put_in),
    )
    return extract, statements


def own_statements(work: Work, question: Question) -> list[Statement]:
    """What the student wrote for this question, and for no earlier one."""
    alone = work.excerpt(question, work.before(question))
    own = _own_work(work, alone.flow.without_gates(), alone.names, alone.place, alone.put_in)
    return [each for each in alone.flow.statements if id(each.tree) in own]


def nodes_in(tree: ast.AST) -> Iterator[ast.AST]:
    """In reading order. A node is known by its number here, since lines differ with the layout."""
    yield from [tree] if hasattr(tree, "lineno") else ()
    for child in ast.iter_child_nodes(tree):
        yield from nodes_in(child)


def in_notebook(where: Where, statements: Sequence[Statement]) -> Where:
    """From the numbers of a text and of a node in it."""
    statement = statements[where.cell - 1]
    lines = [getattr(each, "lineno", 1) for each in nodes_in(statement.tree)]
    return Where(statement.cell + 1, lines[where.line - 1] if where.line <= len(lines) else lines[0])


def _own_work(work: Work, flow: Flow, names: Iterable[str], place: int, put_in: Iterable[int]) -> set[int]:
    behind = (flow.statements[at] for at in set(flow.behind(names, place)).difference(put_in))
    return {id(each.tree) for each in behind if each.text not in work.bundle.stub_statements and not each.is_import}


def _proven(work: Work, right: Iterable[Question]) -> dict[int, int]:
    """What right answers came from, with its cell."""
    flow = work.flow.without_gates()
    behind = (flow.statements[at] for each in right for at in flow.behind([each.id], work.place(each.id)))
    return {id(each.tree): each.cell for each in behind}


def _within_bounds(editable: Sequence[int], flow: Flow) -> list[int]:
    """The last ones first, since they are most particular to the question."""
    room, kept = _MOST_NODES, []
    for at in reversed(editable):
        if (size := sum(1 for _ in ast.walk(flow.statements[at].tree))) <= room:
            room -= size
            kept.append(at)
    return kept[::-1]


def _stand_ins(flow: Flow, editable: Sequence[int], model: Sequence[Statement]) -> tuple[tuple[str, ...], ...]:
    """The names in the code, those that the solution uses there, and the nearest others."""
    statements = flow.statements[: editable[-1] + 1]
    imported = {name for each in statements if each.is_import for name in each.effects.sets}
    defined = [name for each in reversed(statements) for name in sorted(each.effects.sets - imported)]
    defined = list(filter(str.isidentifier, defined))
    is_all_functions = all(statements[at].effects.when_called for at in editable)
    used = [name for at in editable for name in re.findall(r"[^\W\d]\w*", statements[at].text)]
    unknown = sorted(
        {name for at in editable for name in flow.needs(flow.reads[at])} - {*defined, *imported, *dir(builtins)}
    )
    misspelt = [each for name in unknown for each in get_close_matches(name, defined, 2, 0.7)]
    wanted = [name for each in model for name in sorted(each.effects.reads)]
    cells = {statements[at].cell for at in editable}
    beside = [name for each in statements if each.cell in cells for name in sorted(each.effects.sets)]
    parts = [name for each in statements if _is_part(each, used) for name in sorted(each.effects.sets)]
    names = [each for each in dict.fromkeys([*used, *misspelt, *wanted, *beside, *parts[-2:]]) if each in defined]
    variables = [
        each for each in names if each not in flow.functions and (each in used + misspelt or not is_all_functions)
    ]
    functions = [each for each in dict.fromkeys([*names, *defined]) if each in flow.functions]
    return tuple(variables[:_MOST_VARIABLES]), tuple(functions[:_MOST_FUNCTIONS])


def _is_part(statement: Statement, names: Sequence[str]) -> bool:
    """As in `adults = people[people.age > 17]`, where `people` is among the names."""
    match statement.tree.body:
        case [ast.Assign(value=ast.Subscript(ast.Name(whole) | ast.Attribute(ast.Name(whole))))]:
            return whole in names
    return False


def _rebound(flow: Flow, at: int) -> set[str]:
    """Without this statement, these would keep an earlier value."""
    return {name for name in flow.statements[at].effects.sets if flow.last_touch(name, at) is not None}


def _has_a_shape(question: Question) -> bool:
    return question.IS_CAPTURED_WHOLE and is_collection(content_of(question.right))
