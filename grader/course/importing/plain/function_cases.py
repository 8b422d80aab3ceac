"""Makes the cases for a function question out of the calls that a plain solution makes of its own function."""

import ast
from collections.abc import Iterator, Set

from grader.notebooks.dataflow.names import assigned_names, names_in
from grader.notebooks.dataflow.statements import Flow, Statement


def cases_for(function: str, last: Statement, flow: Flow) -> Iterator[str]:
    """Yields code for the arguments of the solution's calls, where those can be worked out right after `last`."""
    asked_at = flow.statements.index(last) + 1
    for at, statement in enumerate(flow.statements):
        if (
            statement.effects.when_called
            or statement.is_unsure
            or flow.last_touch(function, at) != flow.last_touch(function, asked_at)
        ):
            continue
        for case, names in _calls_in(function, statement.tree):
            is_local = names & set(assigned_names(statement.tree))
            if not is_local and all(flow.last_touch(name, at) == flow.last_touch(name, asked_at) for name in names):
                yield case


def _calls_in(function: str, tree: ast.AST) -> Iterator[tuple[str, Set[str]]]:
    """Yields code for the cases that a statement passes to the function, each with the variables that it needs."""
    loops = [node for node in ast.walk(tree) if isinstance(node, ast.For | ast.comprehension)]
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name(name), [_, *_] as arguments, []) if name == function:
                case, names = ast.unparse(ast.Tuple(arguments)), {each for one in arguments for each in names_in(one)}
                for loop in (each for each in loops if names & names_in(each.target)):
                    case = f"*({case} for {ast.unparse(loop.target)} in list({ast.unparse(loop.iter)})[:20])"
                    names = (names - names_in(loop.target)) | names_in(loop.iter)
                    break
                yield case, names
            case ast.Call(ast.Attribute(values, "apply" | "map"), [ast.Name(name)], []) if name == function:
                yield f"*((each,) for each in list(dict.fromkeys({ast.unparse(values)}))[:20])", names_in(values)
