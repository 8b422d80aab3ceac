"""Keeps a function's test case out of a stub without answers, where that case is made from an answer."""

import ast
from collections.abc import Iterable

from msgspec.structs import replace

from grader.course.build.sort_analysis import called
from grader.course.build.stub import notebook_cells
from grader.course.solution import Solution
from grader.notebooks.dataflow.names import names_in
from grader.notebooks.dataflow.statements import Flow
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.registry import AnyQuestion


def with_private_cases(questions: Iterable[AnyQuestion], solution: Solution) -> tuple[AnyQuestion, ...]:
    """`ask("f", cases=[(cleaned,)])` would otherwise hand out `cleaned`, which students are to work out."""
    questions = tuple(questions)
    if solution.declared.mode == "practice" or not any(isinstance(each, FunctionQuestion) for each in questions):
        return questions
    private = _with_cases_from_answers(solution)
    return tuple(
        replace(each, public=0) if isinstance(each, FunctionQuestion) and each.id in private else each
        for each in questions
    )


def _with_cases_from_answers(solution: Solution) -> set[str]:
    solved, stub = (Flow.of(notebook_cells(solution, solved=each)).statements for each in (True, False))
    secret = {each.text for each in solved if not each.is_import} - {each.text for each in stub}
    flow, found = Flow.of(solution.runnable()), set()
    for place, statement in enumerate(flow.statements):
        for call in (each for each in ast.walk(statement.tree) if isinstance(each, ast.Call) and called(each) == "ask"):
            cases = (each.value for each in call.keywords if each.arg in ("cases", None))
            firsts = (each.elts[0] if isinstance(each, ast.List | ast.Tuple) and each.elts else each for each in cases)
            names = {name for first in firsts for name in names_in(first)}
            if call.args and any(flow.statements[at].text in secret for at in flow.behind(names, place)):
                found.add(ast.unparse(call.args[0]).strip("'"))
    return found
