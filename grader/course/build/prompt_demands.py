"""Adds to a question what its prompt demands and leaves open, where telling that needs the solution's code."""

import ast
import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from msgspec.structs import replace

from grader.grading.question_code import SolutionCode
from grader.notebooks.dataflow.statements import Statement
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.value import ValueQuestion
from grader.questions.prompts import (
    asks_for_rounding,
    columns_in,
    forbids_changing_arguments,
    precision_in,
    sentences_about,
)
from grader.questions.registry import AnyQuestion
from grader.values import numbers


def with_demands(question: AnyQuestion, solution_code: SolutionCode, prompts: Mapping[str, str]) -> AnyQuestion:
    """Returns the question with the precision, form and other demands that its prompt states."""
    if question.BY_PERSON:
        return question
    prompt, sentences = prompts[question.id], sentences_about(question.id, prompts)
    if isinstance(question, ValueQuestion):
        decimals = 0 if asks_for_rounding(prompt) else _decimals_kept(solution_code.alone(question.id).own_statements)
        unasked: numbers.Precision | None = ("solution", 0.5 / 10**decimals) if decimals else None
        question = replace(question, precision=unasked or precision_in(sentences))
    if isinstance(question, ValueQuestion) and question.is_unnamed:
        question = replace(question, free_columns=_free_columns(solution_code))
    if isinstance(question, ValueQuestion) and question.form == "a table":
        question = replace(question, spare_columns=_spare_columns(question, solution_code, prompt))
    if isinstance(question, FunctionQuestion) and not question.expected[0].changes_arguments:
        question = replace(question, keeps_arguments=forbids_changing_arguments(sentences))
    return question.as_prompted(prompt)


def _free_columns(solution_code: SolutionCode) -> tuple[str, ...]:
    """Returns the columns that the solution sets, and whose names the stub neither quotes nor prescribes."""
    stub = solution_code.stub_text
    prescribes = r"""(['"`*>‘“]|\b(called|named?|as|to|call it|name it) ){0}\b"""  # noqa: RUF001
    statements = (each.text for each in solution_code.flow.statements)
    lists = (
        each for text in statements for each in re.findall(r"(?:\.columns = |DataFrame\(.*columns=)(\[.*?\])", text)
    )
    typed = {name for each in lists for name in re.findall("'([^']+)'", each)}
    # The solution may spell a name otherwise than its own prompt does.
    quoted = set(re.findall(r"""[`'"](\w+)(?=[`'"])""", stub)) - typed
    given_in_lists = {
        name for name in typed if name.lower() not in stub.lower() or get_close_matches(name, quoted, cutoff=0.8)
    }
    names = sorted(solution_code.columns_set | given_in_lists)
    return tuple(name for name in names if not re.search(prescribes.format(re.escape(name)), stub))


def _spare_columns(question: AnyQuestion, solution_code: SolutionCode, prompt: str) -> tuple[str, ...]:
    """Returns the columns that the solution joins or filters by, unless the prompt says which columns to keep."""
    if re.search(r"(?i)\b(all|every|same|keep\w*)( \w+){0,2} columns?\b", prompt):
        return ()
    text = "\n".join(each.text for each in solution_code.own_statements(question))
    found = re.findall(r"(?:left|right)_on='(\w+)'|(?:\['(\w+)'\]|\.(\w+)) [=!]= |~\w+(?:\['(\w+)'\]|\.(\w+))\]", text)
    selected = re.findall(r"\w+", " ".join(re.findall(r"\[\[.*?\]\]", text)))  # As in `table[['city', 'km']]`.
    needed = {"", *selected, *solution_code.columns_set, *columns_in(question.id, prompt)}
    return tuple(sorted({name for names in found for name in names} - needed))


def _decimals_kept(statements: Sequence[Statement]) -> int:
    """Returns to how many decimals the last statement rounds, as in `round(x, 2)` or `table.round(2)`, or else 0."""
    calls = (node for statement in statements[-1:] for node in ast.walk(statement.tree) if isinstance(node, ast.Call))
    rounding = (call for call in calls if ast.unparse(call.func).endswith("round"))
    arguments = (one for call in rounding for one in (*call.args[-1:], *(named.value for named in call.keywords)))
    return max(
        (
            argument.value
            for argument in arguments
            if isinstance(argument, ast.Constant) and type(argument.value) is int
        ),
        default=0,
    )
