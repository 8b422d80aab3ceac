"""Finds two misuses of random numbers that no small edit mends, by reading a wrong answer's code."""

import ast
import re
from collections.abc import Iterator, Sequence

from grader.common.results import Location
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.names import called_name, calls_in, names_in
from grader.notebooks.dataflow.statements import any_has
from grader.questions.base import Question

_LOOPS = ast.For | ast.While | ast.ListComp | ast.GeneratorExp
_SEEDS = ("default_rng", "RandomState", "seed")
_SPLITS_AT_RANDOM = re.compile(r"split\(|sample\(|permutation|shuffle|random|Fold")


def misused_randomness(question: Question, work: NotebookCode) -> Iterator[tuple[Location, str]]:
    """Yields a line that seeds a generator for each repeat, or splits rows at random where the solution doesn't."""
    own = work.added_statements(question)
    nodes = [node for each in own for node in ast.walk(each.tree)]
    in_loops = [call for node in nodes if isinstance(node, _LOOPS) for call in calls_in(node)]
    repeated = {
        called_name(call) for call in in_loops if not any(names_in(each) & _counters(nodes) for each in call.args)
    }
    helpers = [node for node in nodes if isinstance(node, ast.FunctionDef) and node.name in repeated]
    in_helpers = [call for helper in helpers for call in calls_in(helper)]
    for statement, call in ((each, call) for each in own for call in calls_in(each.tree)):
        where, name = Location(statement.cell + 1, call.lineno), called_name(call)
        is_repeated = call in in_helpers or (call in in_loops and name in repeated)
        if name in _SEEDS and (call.args or call.keywords) and is_repeated:
            yield where, "this starts the random numbers afresh at each repeat, so all the repeats are the same."
        is_shuffled = name == "train_test_split" and "shuffle=False" not in statement.text
        if is_shuffled and not any_has(_SPLITS_AT_RANDOM, work.solution_code.own_statements(question)):
            yield where, "this splits the rows at random, which the question doesn't ask for."


def _counters(nodes: Sequence[ast.AST]) -> set[str]:
    """Returns the variables of the loops among these nodes."""
    return {name for node in nodes if isinstance(node, ast.For | ast.comprehension) for name in names_in(node.target)}
