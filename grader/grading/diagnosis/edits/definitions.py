"""Proposes edits that give one of a student's variables a definition from the solution, as for a typed `z = 1.96`.

If such an edit makes the answer right, all the lines that go on from that variable are right.
"""

import ast
from collections import Counter
from collections.abc import Iterator

from grader.grading.diagnosis.edits.change import POSSIBLE, EditContext, Meaning, Replacement, from_template, swaps
from grader.grading.diagnosis.edits.solution_steps import with_gap
from grader.marking.slip_messages import Slip
from grader.notebooks.dataflow.names import assigned_names
from grader.values.summaries import NUMBER

LARGEST_DEFINITION = 60  # nodes. A larger one is most of an answer.


def replacements_for(node: ast.expr, parent: ast.AST, context: EditContext) -> Iterator[Replacement]:
    """Yields each definition that gives a value of the same form, in the place of a variable's own or of a decimal."""
    match parent:
        case ast.Assign([ast.Name(name)], value) if value is node and name != context.answer:
            own = context.summaries.get(node)
            for text, gives in context.definitions:
                if not (own and gives) or own[:2] == gives[:2]:
                    meaning = Meaning(Slip("wrong", "definition", name), Slip("wrong", "step", text))
                    yield Replacement(from_template(text), meaning, POSSIBLE)
        case ast.BinOp() if isinstance(node, ast.Constant) and isinstance(node.value, float):
            for text in (text for text, gives in context.definitions if not gives or gives.form == NUMBER):
                yield Replacement(from_template(text), swaps("number", repr(node.value), text), POSSIBLE)


def without_locals(node: ast.expr, statement: ast.stmt) -> ast.expr:
    """Returns an expression of a function's body with its local variables written out, since a student's differ."""
    if not isinstance(statement, ast.FunctionDef):
        return node
    times_set = Counter([*assigned_names(statement), *(each.arg for each in statement.args.args)])
    values: dict[str, ast.expr] = {}

    def written_out(expression: ast.expr) -> ast.expr:
        return with_gap(expression, "", lambda name: values.get(name.id, name))  # type: ignore[no-any-return]

    for line in statement.body:
        match line:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(parts)):
                pass
            case ast.Assign(targets, value):
                parts = [value]
            case _:
                continue
        pairs = ((target, part) for target, part in zip(targets, parts, strict=False) if isinstance(target, ast.Name))
        values |= {target.id: written_out(part) for target, part in pairs if times_set[target.id] == 1}
    return written_out(node)
