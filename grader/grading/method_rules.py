"""Holds an answer to the methods that its author requires or forbids, by reading the code that it comes from.

A method is a function's or a module's full path, such as "scipy.stats.ttest_ind" or "sklearn.metrics", under whatever
name it was imported. It may also be a bare name, such as "groupby", or the keyword "for" or "while".
"""

import ast
import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from grader.common.results import Mark
from grader.common.wording import code
from grader.grading.diagnosis.code_slice import own_statements
from grader.grading.for_review.undecided import for_a_person, is_full
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.names import names_in
from grader.notebooks.dataflow.statements import Statement
from grader.questions.base import FORBIDDEN_METHOD, REQUIRED_METHOD
from grader.questions.prompts import methods_ruled_out

_KEYWORDS: dict[type[ast.AST], str] = {ast.For: "for", ast.comprehension: "for", ast.While: "while"}
_ASKS_FOR_RECURSION = re.compile(r"(?i)\b(a recursive|recursively|(us(e|ing)|by|with) recursion)\b")


def with_method_rules(marks: Sequence[Mark], work: NotebookCode) -> tuple[Mark, ...]:
    """Returns the marks, with no points for an answer whose code breaks its question's `require=` or `forbid=`."""
    return tuple(_held_to_rules(mark, work) if mark.score else mark for mark in marks)


def _held_to_rules(mark: Mark, work: NotebookCode) -> Mark:
    question = work.solution_code.questions[mark.id]
    if not (question.required or question.forbidden):
        return _held_to_the_prompt(mark, work) if is_full(mark) and question.HAS_VARIABLE else mark
    # A required method may stand in the work for an earlier question. A forbidden one may have been allowed there.
    anywhere, here = (
        _methods_in([statement.tree for statement in statements], work.flow.imports)
        for statements in (work.own_statements(question), own_statements(work, question))
    )
    if used := [name for name in question.forbidden if name in here]:
        mistake, feedback = FORBIDDEN_METHOD, f"Your code uses {code(used[0])}."
    elif lacking := [name for name in question.required if name not in anywhere]:
        mistake, feedback = REQUIRED_METHOD, f"Your code doesn't use {code(lacking[0])}."
    else:
        return mark
    feedback = f"{feedback} {mistake.feedback}"
    return replace(mark, verdict="wrong", score=0, mistake=mistake.id, feedback=feedback, has_slip_credit=False)


def _held_to_the_prompt(mark: Mark, work: NotebookCode) -> Mark:
    """Leaves the answer to a person if the prompt says not to use something, and only the student's code uses it."""
    question, solution = work.solution_code.questions[mark.id], work.solution_code
    prompt = work.bundle.prompts.get(mark.id, "")
    ruled_out, may_recurse = methods_ruled_out(prompt), question.IS_CALLED and _ASKS_FOR_RECURSION.search(prompt)
    if not (ruled_out or may_recurse):
        return mark
    own = own_statements(work, question)
    if may_recurse and _recurses(solution.statements_for(question)) and not _recurses(work.own_statements(question)):
        return for_a_person(mark, f"Your {code(mark.id)} is right, but doesn't seem to be recursive.", own)
    theirs = _methods_in([each.tree for each in own], work.flow.imports)
    ours = _methods_in([each.tree for each in solution.statements_for(question)], solution.flow.imports)
    text = "\n".join(each.text for each in own)
    libraries = [path.partition(".")[0] for path in work.flow.imports.values()]
    # In "orders with no `discount`", the name is a column's. A method is called, or is a library or a keyword.
    methods = (
        each for each in ruled_out if f"{each}(" in text or "." in each or each in (*libraries, *_KEYWORDS.values())
    )
    if not (used := [each for each in methods if each in theirs - ours]):
        return mark
    return for_a_person(mark, f"Your {code(mark.id)} is right, but uses {code(used[0])}, against the question.", own)


def _recurses(statements: Sequence[Statement]) -> bool:
    """Whether any function in the statements has its own name in it."""
    nodes = (node for each in statements for node in ast.walk(each.tree))
    return any(isinstance(node, ast.FunctionDef) and node.name in names_in(node) for node in nodes)


def _methods_in(trees: Sequence[ast.AST], imports: Mapping[str, str]) -> set[str]:
    """Returns every way to name what the code uses: "numpy", "numpy.mean" and "mean" for `np.mean(x)`."""
    methods = set()
    for node in (node for tree in trees for node in ast.walk(tree)):
        methods.add(_KEYWORDS.get(type(node), ""))
        if isinstance(node, ast.Attribute) or (isinstance(node, ast.Name) and node.id in imports):
            first, *rest = ast.unparse(node).split(".")
            path = [*imports[first].split("."), *rest] if first in imports else rest[-1:]
            methods |= {path[-1], *(".".join(path[: at + 1]) for at in range(len(path)))}
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            methods |= {node.func.id, f"builtins.{node.func.id}"}
    return methods
