"""Finds the statements with which a student changes the data that the stub gives, where the solution leaves it alone.

Such a change, as by `orders.dropna(inplace=True)`, often leaves its own question's answer right and spoils later ones.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.effects import Effects
from grader.notebooks.dataflow.statements import Statement
from grader.questions.base import Question
from grader.questions.prompts import forbids_changing_arguments

_COPY = "__import__('copy').deepcopy"


class Change(NamedTuple):
    """One statement that changes a given."""

    statement: Statement
    given: str
    question: Question  # The one that it was written for: the first that is answered in its cell or below.


def changes_in(work: NotebookCode) -> list[Change]:
    """Returns the changes in order. Those to a given that the solution changes too are a part of the task."""
    allowed = {given for _, given in _changing(work.solution_code)}
    answered = [(cell, each) for each in work.bundle.key.questions if (cell := _cell_of(work, each)) is not None]
    changes = []
    for statement, given in _changing(work):
        if given not in allowed and (below := [each for each in answered if each[0] >= statement.cell]):
            changes.append(Change(statement, given, min(below, key=lambda each: each[0])[1]))
    return changes


def is_forbidden(change: Change, work: NotebookCode) -> bool:
    """Whether the prompt of the change's question says to leave that given as it is."""
    return _forbids_changing(change.given, work.bundle.prompts.get(change.question.id, ""))


def _forbids_changing(name: str, prompt: str) -> bool:
    """Whether a sentence of the prompt names this variable, and says to copy it or to leave it as it is."""
    if f"`{name}`" not in prompt:  # This is asked for every pair of questions, and is seldom so.
        return False
    if re.search(rf"(?i)\bcopy(,? (called |named )?`\w+`,?)? of `{name}`", prompt):
        return True
    return forbids_changing_arguments([each for each in re.split(r"(?<=[.?!;])\s", prompt) if f"`{name}`" in each])


def undoing(
    changes: Sequence[Change], question: Question, work: NotebookCode
) -> tuple[Change, dict[ast.Module, str]] | None:
    """Returns the first change above a question's code to a given that it reads, and new texts that undo all such.

    The texts keep a copy of each given before it is changed, and put that back where the question's code begins.
    """
    cell = _cell_of(work, question) or 0
    above = [at for each in work.bundle.key.questions if (at := _cell_of(work, each)) is not None and at < cell]
    own = [each for each in work.own_statements(question) if each.cell > max(above, default=cell)]
    reads = work.flow.needs(name for each in own for name in each.effects.reads)
    first = {
        each.given: each for each in reversed(changes) if each.given in reads and each.statement.cell < own[0].cell
    }
    texts: dict[ast.Module, str] = {}
    for given, change in first.items():
        kept = f"__grader_given_{given}"
        for statement, line in (
            (change.statement, f"{kept} = {_COPY}({given})"),
            (own[0], f"{given} = {_COPY}({kept})"),
        ):
            texts[statement.tree] = f"{line}\n{texts.get(statement.tree, statement.text)}"
    return (min(first.values(), key=changes.index), texts) if first else None


def _cell_of(work: NotebookCode, question: Question) -> int | None:
    """Returns the index of the cell that finishes the answer, or None if no cell sets it."""
    at = work.flow.last_touch(question.id, work.place(question.id))
    return None if at is None else work.flow.statements[at].cell


def _changing(work: NotebookCode) -> Iterator[tuple[Statement, str]]:
    """Yields each statement outside the stub that sets a given or changes it under any name, with that given.

    An earlier answer counts as a given from its check on, if another question's prompt says to leave it as it is.
    """
    givens: set[str] = set()
    prompts = work.bundle.prompts
    kept = [
        name for name in prompts if any(_forbids_changing(name, prompts[other]) for other in prompts if other != name)
    ]
    aliases: dict[str, str] = {}  # After `mine = orders`, a change to `mine` is one to `orders`.
    for at, statement in (each for each in enumerate(work.flow.statements) if not each[1].is_import):
        givens |= {name for name in kept if name in work.solution_code.questions and work.place(name) <= at}
        node, effects = statement.tree.body[0], statement.effects
        if statement.text in work.bundle.stub_statements:
            givens |= set() if statement.is_blank else effects.sets - work.solution_code.questions.keys()
            continue
        if isinstance(node, ast.Expr):  # Data flow guesses that any call which stands alone changes its object.
            effects = Effects.of([ast.Return(node.value)])
        changed = effects.sets | {aliases.get(name, name) for name in effects.changes}
        yield from ((statement, given) for given in sorted(changed & givens))
        aliases = {name: given for name, given in aliases.items() if not {name, given} & effects.sets}
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name):
            aliases |= dict.fromkeys(effects.sets, node.value.id)
