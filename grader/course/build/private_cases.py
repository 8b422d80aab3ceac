"""Keeps a function's test case out of a stub without answers, where that case is made from an answer."""

import ast
from collections.abc import Iterable

from msgspec.structs import replace

from grader.course.build.stub import notebook_cells
from grader.course.solution import Solution
from grader.notebooks.dataflow.names import called_name, names_in
from grader.notebooks.dataflow.statements import Flow
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.registry import AnyQuestion


def with_private_cases(questions: Iterable[AnyQuestion], solution: Solution) -> tuple[AnyQuestion, ...]:
    """Returns the questions with no public case for a function whose first case comes from an answer.

    `ask("f", cases=[(cleaned,)])` would otherwise hand out `cleaned`, which students are to work out.
    """
    questions = tuple(questions)
    if solution.declared.mode == "practice" or not any(
        isinstance(question, FunctionQuestion) for question in questions
    ):
        return questions
    private = _with_cases_from_answers(solution)
    return tuple(
        replace(question, public=0) if isinstance(question, FunctionQuestion) and question.id in private else question
        for question in questions
    )


def _with_cases_from_answers(solution: Solution) -> set[str]:
    """Returns the questions whose first case depends on a statement that isn't in the stub."""
    solved, stub = (Flow.of(notebook_cells(solution, solved=each)).statements for each in (True, False))
    secret = {statement.text for statement in solved if not statement.is_import} - {
        statement.text for statement in stub
    }
    flow, found = Flow.of(solution.runnable()), set()
    for place, statement in enumerate(flow.statements):
        for call in (
            node for node in ast.walk(statement.tree) if isinstance(node, ast.Call) and called_name(node) == "ask"
        ):
            cases = (keyword.value for keyword in call.keywords if keyword.arg in ("cases", None))
            firsts = (case.elts[0] if isinstance(case, ast.List | ast.Tuple) and case.elts else case for case in cases)
            names = {name for first in firsts for name in names_in(first)}
            if call.args and any(flow.statements[at].text in secret for at in flow.behind(names, place)):
                found.add(ast.unparse(call.args[0]).strip("'"))
    return found
