"""Decides what a wrong answer earns once diagnosis has shown which part of it is wrong.

All of it but the credit for rounding depends on `slip_credit` in grader.toml, and without that an answer earns nothing.
"""

import ast
import re
from collections.abc import Sequence

from msgspec.structs import replace

from grader.common.results import Mark
from grader.common.run_protocol import Answer
from grader.common.wording import EARNS_PART
from grader.grading.diagnosis.edits.solution_steps import operation_of
from grader.grading.diagnosis.repairs import Repair
from grader.notebooks.dataflow.names import called_name
from grader.notebooks.dataflow.statements import Statement
from grader.questions.base import Question
from grader.questions.kinds.figure import FigureQuestion
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.value import ROUNDED, ValueQuestion, is_distinctive
from grader.questions.prompts import asks_for_rounding
from grader.values.compare import Comparison
from grader.values.conversion import content_of
from grader.values.summaries import Summary
from grader.values.table_parts import share_right

_MOST_FOR_PARTS = 0.8  # One wrong row in a hundred still comes of a wrong step.
_SENSIBLE_DECIMALS = 3
FOR_ONE_STEP = f"That counts as one slip, {EARNS_PART}"
FOR_PARTS = f"Much of it is right, {EARNS_PART}"
FOR_PARTS_AFTER_A_SLIP = f"Apart from what comes of an earlier answer, much of it is right, {EARNS_PART}"


def can_earn_part(question: Question) -> bool:
    """Whether a wrong answer may earn credit. Tests give their own, and a choice is always one change from right."""
    return question.KIND not in ("tests", "choice") and not isinstance(content_of(question.right), bool)


def with_share(mark: Mark, share: float, reason: str) -> Mark:
    """Returns the mark with this share of its points and the reason, unless it has as much already."""
    score = round(share * mark.max_score, 6)
    if score <= (mark.score or 0):
        return mark
    feedback = mark.feedback if mark.score else f"{mark.feedback}\n{reason}"
    return replace(mark, verdict="partial", score=score, feedback=feedback)


def for_one_step(mark: Mark, question: Question, slip_credit: float) -> Mark:
    """Returns the mark of an answer with one wrong step. Classmates share it, if the value can't be guessed."""
    credited = with_share(mark, slip_credit, FOR_ONE_STEP)
    return replace(credited, has_slip_credit=credited is not mark and is_distinctive(question.right))


def has_other_work(statements: Sequence[Statement], is_whole_step: bool = False) -> bool:
    """Whether the code has steps besides the wrong one. `answer = table` may be one step from right, but is no work.

    `is_whole_step` says that the repair replaces all of a call. If that makes a model, to call `fit` is no other work.
    """
    nodes = [node for statement in statements for node in ast.walk(statement.tree)]
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    if not is_whole_step and any(len([*node.args, *node.keywords]) > 3 for node in nodes if isinstance(node, ast.Call)):
        return True  # The other arguments of a call such as `pivot_table` are that work.
    nodes = [node for node in nodes if not (is_whole_step and called_name(node) == "fit")]
    return sum(bool(operation_of(node)) or isinstance(node, ast.For) for node in nodes if node not in called) >= 2


def for_rounding(mark: Mark, repair: Repair, statement: Statement, prompt: str) -> Mark | None:
    """Returns the mark of an answer that is right without its own rounding, or None if that isn't the repair."""
    if {slip.id for slip, _ in repair.slips} != {"extra-rounding"} or repair.besides:
        return None
    decimals = min(map(int, re.findall(r"(?:round\(|, |=)(\d+)\)", statement.text)), default=0)
    if decimals >= _SENSIBLE_DECIMALS and not asks_for_rounding(prompt):
        feedback = "It is right before you round it."
        return replace(
            mark, verdict="correct", score=mark.max_score, feedback=feedback, mistake=None, where=None, hint=""
        )
    return with_share(mark, ROUNDED.credit, f"Only the rounding is at fault, {EARNS_PART}") if decimals > 1 else None


def share_of_parts(question: Question, answer: Answer, inputs: Sequence[Summary], slip_credit: float) -> float:
    """Returns the share that a table, a figure or a function earns if at least half of it is right, and else 0."""
    share, actual = 0.0, content_of(answer.value)
    if isinstance(question, FigureQuestion):
        share = question.share_of_series(actual)
    elif isinstance(question, FunctionQuestion):
        # A function that fails on some cases has at least one wrong step. Passing on a single result proves nothing.
        passes = question.passes(answer.value, 0)
        passed = (
            {repr(result) for result, is_right in zip(actual, passes, strict=True) if is_right} if passes else set()
        )
        return slip_credit if len(passed) > 1 and 2 * sum(passes) > len(passes) else 0
    elif isinstance(question, ValueQuestion) and question.IS_CAPTURED_WHOLE and is_distinctive(answer.value):
        comparison = Comparison(question.rule, question.expected[0].noise)
        share = share_right(actual, content_of(question.right), comparison, inputs)
    return min(round(share, 2), _MOST_FOR_PARTS) if share >= 0.5 else 0
