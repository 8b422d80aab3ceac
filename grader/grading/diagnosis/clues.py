"""Says what a wrong answer's code shows of its fault, where no edit mends it.

A clue proves nothing about the rest of the answer, so it earns no credit. Each sentence states only what was seen.
The student is told only the surest clue, since a second one is as often about a matter of style as about the fault.
"""

import ast
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from grader.common.results import Location, Mark
from grader.common.wording import code, counted, listed
from grader.grading.diagnosis.code_slice import in_notebook, own_statements
from grader.grading.diagnosis.data_use import Clue
from grader.grading.diagnosis.prompt_terms import (
    ignores_weights,
    is_in_prompt,
    lacking_steps,
    lacking_terms,
    other_test,
)
from grader.grading.diagnosis.randomness import misused_randomness
from grader.grading.diagnosis.repair_messages import quoted_line
from grader.grading.diagnosis.repairs import Repair
from grader.grading.diagnosis.step_comparison import StepFindings
from grader.grading.for_review.near_models import library_lacking
from grader.grading.question_code import NotebookCode
from grader.marking.feedback_lines import is_typed, start_of
from grader.marking.slip_messages import Slip
from grader.notebooks.dataflow.names import names_in
from grader.notebooks.dataflow.statements import Statement, any_has
from grader.notebooks.leakage import Leak, leak_in
from grader.questions.base import Question
from grader.values.content import Grid, is_number
from grader.values.conversion import content_of
from grader.values.summaries import FEWEST_ROWS

_MOST_LINES = 3
_READS_ELSEWHERE = re.compile(r"\b(execute|\w*sql\w*)\(")  # Data flow can't see what goes into a query.


def with_clues(
    mark: Mark, work: NotebookCode, steps: StepFindings | None, statements: Sequence[Statement], is_described: bool
) -> Mark:
    """Adds the surest clue to the mark's feedback. `statements` are those of the slice that was compared.

    `is_described` says that the feedback already tells which part of the value is off. A number or variable that the
    code lacks is then more often a false lead than a help.
    """
    if mark.verdict not in ("wrong", "partial"):
        return mark
    question = work.solution_code.questions[mark.id]
    where, sentence = next(_clues(question, work, steps, statements, is_described), (None, ""))
    sentence = f"{quoted_line(where, work.placement.cells)}: {sentence}" if where else sentence
    return replace(mark, feedback=f"{mark.feedback}\n{sentence}".rstrip(), where=where)


def _clues(
    question: Question,
    work: NotebookCode,
    steps: StepFindings | None,
    statements: Sequence[Statement],
    is_described: bool,
) -> Iterator[tuple[Location | None, str]]:
    """Yields each clue with its line, if it has one. The surest come first."""
    if leak := own_leak(question, work):
        yield start_of(leak.statement), f"{Slip('', 'leakage').description}."
    yield from misused_randomness(question, work)
    if steps and steps.broadcast:
        where, size = steps.broadcast
        why = "because one side is a flat array and the other a column"
        yield in_notebook(where, statements), f"this gives a table of {size} by {size}, {why}."
    yield from ((None, sentence) for sentence in _unused_parameters(question, work))
    yield from _placed([steps.wrong_call] if steps else [], statements)
    if not is_described and (unused := _unused_inputs(question, work, steps)):
        yield None, f"Your code for this answer never uses {listed(map(code, unused))}."
    yield from _placed(steps.on_data if steps else [], statements)
    yield from ((None, sentence) for sentence in _on_the_method(question, work))
    yield from _placed([steps.fewer_rows] if steps else [], statements)
    yield from _where_values_part(steps, statements) if steps else ()
    yield from ((None, sentence) for sentence in _on_the_terms(question, work) if not is_described)


def on_the_prompt(question: Question, work: NotebookCode) -> str:
    """Returns a line on what the prompt calls for and the answer's code lacks, or "" if there is nothing to say."""
    return next((f"\n{each}" for each in _on_the_method(question, work)), "")


def _on_the_method(question: Question, work: NotebookCode) -> Iterator[str]:
    """Yields sentences on a library, a test or an everyday step that the solution uses, and the student doesn't."""
    own, prompt = own_statements(work, question), work.bundle.prompts.get(question.id, "")
    solution = work.solution_code.added_statements(question)
    if all(map(is_typed, solution[-1:])):
        return
    if all(map(is_typed, own)):
        if question.KIND == "number" and is_in_prompt(own[-1:], prompt):
            yield "That number stands in the question itself. The answer has to be worked out."
        return
    if library := library_lacking(question, work):
        yield f"The question asks for a model from {library}, and yours is from another library."
    if ignores_weights(prompt, solution, work.added_statements(question)):
        yield "A step of yours treats all rows alike. Check whether it should use the weights."
    if test := other_test(solution, own):
        yield f"Check whether {code(test)} is the test that the question calls for."
    # To pick a label by eye from an earlier answer does the work of the solution's `idxmax` or the like.
    is_read_off = any(_is_typed_in(name, work, own) for name in work.solution_code.alone(question.id).earlier)
    if not is_read_off and (steps := lacking_steps(solution, own, question.id)):
        yield f"Your code doesn't seem to {listed(steps, 'or')}, which this answer needs."


def _on_the_terms(question: Question, work: NotebookCode) -> Iterator[str]:
    """Yields a sentence on the numbers and functions that the prompt gives, and the student's code lacks."""
    own, solution = own_statements(work, question), work.solution_code.added_statements(question)
    if all(map(is_typed, solution[-1:])) or all(map(is_typed, own)):
        return
    right = content_of(question.right) if question.IS_CAPTURED_WHOLE else None
    prompt = work.bundle.prompts.get(question.id, "")
    if terms := lacking_terms(prompt, solution, own, right if is_number(right) else None):
        yield f"The question mentions {listed(map(code, terms))}. Check whether your code takes account of that."


def own_leak(question: Question, work: NotebookCode) -> Leak | None:
    """Returns the leakage in the student's code for this answer, unless the solution has some too."""
    return None if leak_in(work.solution_code.own_statements(question)) else leak_in(own_statements(work, question))


def where_made(repair: Repair, statements: Sequence[Statement], own: Sequence[Statement]) -> list[Location]:
    """Returns the few lines that make the argument which a repair replaces. The slip is then among those lines."""
    (slip, _), *others = repair.slips
    if others or slip.id != "wrong-argument" or not slip.text.isidentifier():
        return []
    mended, text = statements[repair.texts[0][0]], repair.texts[0][1]
    wanted, lines = set(mended.effects.reads) - set(re.findall(r"\w+", text)), []
    for statement in reversed([each for each in own if start_of(each) < start_of(mended)]):
        if wanted & (statement.effects.sets | statement.effects.changes) and not is_typed(statement):
            lines.append(start_of(statement))
            wanted = (wanted - statement.effects.sets) | statement.effects.reads
    return sorted(lines) if len(lines) <= _MOST_LINES else []


def _where_values_part(steps: StepFindings, statements: Sequence[Statement]) -> Iterator[tuple[Location, str]]:
    """Yields the lines at which the student's values stop being the solution's."""
    if departure := steps.departure:
        where = in_notebook(departure.where, statements)
        sentence = "this is your first step with a result that the solution doesn't have. Check it, and what follows."
        if right := departure.right_so_far[-4:]:
            sentence += f" Before it, {listed(map(code, right))} {'is' if len(right) == 1 else 'are'} fine."
        if departure.rows and not departure.is_after_a_slip:
            rows, needed = departure.rows
            sentence += f" It leaves {counted(rows, 'row')}, which is too {'many' if rows > needed else 'few'}."
        # A value from an earlier cell may have been made for another question.
        if departure.rows or where.cell > max(statement.cell for statement in statements):
            yield where, sentence
    if 0 < len(parts := steps.wrong_parts) <= _MOST_LINES:
        wrong = listed(code(part.text, 60) for part in parts)
        verb = "doesn't" if len(parts) == 1 else "don't"
        yield in_notebook(parts[0].where, statements), f"{wrong} {verb} give the values that are needed."
    if steps.last_step and steps.last_step.where:
        yield in_notebook(steps.last_step.where, statements), steps.last_step.sentence


def _placed(clues: Sequence[Clue | None], statements: Sequence[Statement]) -> Iterator[tuple[Location | None, str]]:
    """Yields the clues, each with its place in the notebook if it has one."""
    return ((each.where and in_notebook(each.where, statements), each.sentence) for each in clues if each)


def _unused_parameters(question: Question, work: NotebookCode) -> Iterator[str]:
    """Yields a sentence if the student's function ignores some parameters, and the solution's ignores none."""

    def unused(statements: Sequence[Statement]) -> list[str]:
        nodes = (node for each in statements for node in each.tree.body)
        functions = (node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == question.id)
        return [each.arg for function in functions for each in function.args.args if each.arg not in names_in(function)]

    if (names := unused(own_statements(work, question))) and not unused(work.solution_code.statements_for(question)):
        yield f"Your function never uses {listed(map(code, names))}."


def _unused_inputs(question: Question, work: NotebookCode, steps: StepFindings | None) -> list[str]:
    """Returns the variables that the solution starts from and students know of, but the answer doesn't depend on."""
    solution, prompt = work.solution_code.statements_for(question), work.bundle.prompts.get(question.id, "")
    own = work.own_statements(question)
    if not steps or all(map(is_typed, own)) or any_has(_READS_ELSEWHERE, own):
        return []
    inputs = {name for each in solution for name in each.effects.reads} - work.solution_code.flow.imports.keys()
    inputs -= {name for each in solution for name in each.effects.sets}
    used = {name for at in work.excerpt(question, ()).behind for name in work.flow.reads[at]}
    unused = inputs & work.flow.touches.keys() - used - steps.reached - work.flow.functions.keys()
    known = (name for name in unused if _is_mentioned(name, prompt) or _is_a_bypassed_answer(name, work, own))
    return sorted(name for name in known if not _is_typed_in(name, work, own))


def _is_a_bypassed_answer(name: str, work: NotebookCode, own: Sequence[Statement]) -> bool:
    """Whether it is an earlier answer, and these statements use nothing that was made on the way to it."""
    earlier = work.solution_code.questions.get(name)
    if earlier is not None and earlier.KIND == "model":  # To use its rows is not to use the model.
        return set(own).isdisjoint(each for each in own_statements(work, earlier) if ".fit(" in each.text)
    return earlier is not None and earlier.IS_CAPTURED_WHOLE and set(own).isdisjoint(own_statements(work, earlier))


def _is_mentioned(name: str, prompt: str) -> bool:
    """Whether the prompt has the name, also as words: "your chosen depth" for `chosen_depth`."""
    return f"`{name}`" in prompt or (len(name) > 3 and bool(re.search(rf"(?i)\b{name.replace('_', '[_ ]')}", prompt)))


def _is_typed_in(name: str, work: NotebookCode, own: Sequence[Statement]) -> bool:
    """Whether the code has the student's earlier answer of this name as a literal, or labels that were read off it."""
    answer = work.run.answers.get(name)
    literals = [node.value for each in own for node in ast.walk(each.tree) if isinstance(node, ast.Constant)]
    value = answer and content_of(answer.value)
    if isinstance(value, Grid) and len(value) < FEWEST_ROWS:
        return any(isinstance(label := value.label(row), str) and label in literals for row in range(len(value)))
    return isinstance(value, int | float | str) and value in literals
