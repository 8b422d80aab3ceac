"""Finds the right values of a question's side results: variables that its prompt asks for, but that aren't marked.

A prompt may say "Build `sales`, and set `total` to its sum", and ask only for `total`. A slip in `sales` then spoils
every later answer, and putting `total` right doesn't help. So follow-through puts in the solution's `sales` too.
"""

import re

from msgspec.structs import replace

from grader.common.base import Cell, MachineFault
from grader.common.plain_values import Value
from grader.common.run_protocol import AnswerSpec
from grader.execution.run_files import Files
from grader.execution.runner import Runner
from grader.grading.question_code import SolutionCode
from grader.values.conversion import is_data


def side_results_of(name: str, solution: SolutionCode, runner: Runner) -> dict[str, Value]:
    """Runs the solution up to this question, and returns those of its side results that are plain data."""
    if not (variables := _side_variables(name, solution)):
        return {}
    bundle, flow = solution.bundle, solution.flow
    source = "\n".join(flow.statements[at].text for at in flow.behind(variables, solution.place(name)))
    spec = replace(
        bundle.key.spec(),
        answer_specs=tuple(map(AnswerSpec, variables)),
        overrides=bundle.draws[0].overrides,
        quiet=True,
    )
    run = runner.run([Cell("code", source)], Files(bundle.data | bundle.private_data | bundle.draws[0].files), spec)
    if any(failure.stop != "error" for failure in run.failures.values()):
        raise MachineFault("the solution ran into a limit while its values were read")
    return {} if run.failures else {key: answer.value for key, answer in run.answers.items() if is_data(answer.value)}


def _side_variables(name: str, solution: SolutionCode) -> list[str]:
    """Returns the variables that the prompt names, and that the solution makes here and uses later."""
    question, flow = solution.questions[name], solution.flow
    if not question.HAS_VARIABLE or question.is_unnamed:
        return []
    start, end = max((solution.place(each.id) for each in solution.before(question)), default=0), solution.place(name)
    written = (at for at in range(start, end) if flow.statements[at].text not in solution.bundle.stub_statements)
    made = {variable for at in written for variable in flow.statements[at].effects.sets | flow.changes[at]}
    named = set(re.findall(r"`(\w+)`", solution.bundle.prompts.get(name, ""))) - solution.questions.keys()
    return sorted(made & named & set[str]().union(*flow.reads[end:]))
