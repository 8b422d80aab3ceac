"""Finds two misuses of random numbers that no small edit mends, by reading a wrong answer's code."""

import ast
import re
from collections.abc import Iterator, Sequence

from grader.common.results import Location
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.names import assigned_names, called_name, calls_in, names_in
from grader.notebooks.dataflow.statements import any_has
from grader.questions.base import Question

_LOOPS = ast.For | ast.While | ast.ListComp | ast.DictComp | ast.GeneratorExp
_SEEDS = ("default_rng", "RandomState", "seed")
_SPLITS_AT_RANDOM = re.compile(r"split\(|sample\(|permutation|shuffle|random|Fold")


def misused_randomness(question: Question, work: NotebookCode) -> Iterator[tuple[Location, str]]:
    """Yields a line that seeds a generator for each repeat, or splits rows at random where the solution doesn't."""
    own = work.added_statements(question)
    repeated = _repeated_calls([node for each in own for node in ast.walk(each.tree)])
    may_shuffle = any_has(_SPLITS_AT_RANDOM, work.solution_code.own_statements(question))
    for statement, call in ((each, call) for each in own for call in calls_in(each.tree)):
        where, name = Location(statement.cell + 1, call.lineno), called_name(call)
        if name in _SEEDS and call in repeated and _arguments_of(call):
            yield where, "this starts the random numbers afresh at each repeat, so all the repeats are the same."
        if name == "train_test_split" and "shuffle=False" not in statement.text and not may_shuffle:
            yield where, "this splits the rows at random, which the question doesn't ask for."


def _repeated_calls(nodes: Sequence[ast.AST]) -> list[ast.Call]:
    """Returns the calls that a loop makes again and again with the same arguments, and the calls inside those.

    An argument may differ from turn to turn if it has a variable that any of the loops sets.
    """
    loops = [node for node in nodes if isinstance(node, _LOOPS)]
    varying = {name for loop in loops for name in assigned_names(loop)}
    starts = (getattr(node, "iter", None) for node in nodes)  # What a loop runs through is worked out only once.
    once = [call for start in starts if start for call in calls_in(start)]
    calls = [
        call
        for loop in loops
        for call in calls_in(loop)
        if call not in once and all(varying.isdisjoint(names_in(each)) for each in _arguments_of(call))
    ]
    helpers = (node for node in nodes if isinstance(node, ast.FunctionDef) and node.name in map(called_name, calls))
    inner = (call for helper in helpers for call in calls_in(helper))
    return calls + [call for call in inner if not any(map(calls_in, _arguments_of(call)))]


def _arguments_of(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]
