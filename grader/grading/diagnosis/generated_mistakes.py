"""Makes mistakes by editing the solution. If a student's value equals that of one edit, the edit names their slip."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from grader.common.plain_values import Seq, Value, size_of
from grader.execution.runner import Runner
from grader.grading.diagnosis.code_slice import slice_for
from grader.grading.diagnosis.edit_runner import AS_IT_IS, EditRunner
from grader.grading.diagnosis.edits.change import POSSIBLE
from grader.grading.diagnosis.slice_runner import SliceRunner
from grader.grading.question_code import SolutionCode
from grader.marking.slip_messages import Slip
from grader.questions.base import GeneratedMistake, Question
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.value import is_distinctive
from grader.values.content import count_of, numbers_in
from grader.values.conversion import content_of, is_data

_MOST_EDITS, _MOST_CALLS = 300, 600_000
MOST_PUBLIC = 40
_LARGEST = 4096  # bytes of one value
_FITS_A_MODEL = re.compile(r"\.fit\(|cross_val|_split\(")


def slips_of(
    runner: Runner, solution_code: SolutionCode, question: Question, most: int = _MOST_EDITS
) -> list[tuple[Slip, tuple[Value, ...]]]:
    """Returns the slip that each small edit of the solution makes, with its wrong value under every draw that
    counts.
    """
    found = slice_for(solution_code, question, (), 0) if _can_have_them(question) else None
    if not found:
        return []
    edit_runner = EditRunner(SliceRunner(runner, solution_code, found[0], {}))
    candidates = edit_runner.candidates(AS_IT_IS, most)
    candidates = [
        candidate
        for candidate in candidates
        if candidate.edits[0].meaning.makes and candidate.edits[0].rarity <= POSSIBLE
    ]
    values: dict[object, list[Value]] = defaultdict(list)
    for draw in range(len(question.expected) if question.is_formula else 1):
        results = edit_runner.run(candidates, draw, _MOST_CALLS) if candidates else {}
        answers = {candidate: result.answer.value for candidate, result in results.items() if result.answer}
        if AS_IT_IS not in answers or not question.is_right(answers[AS_IT_IS], draw):
            return []
        candidates = [
            candidate for candidate in candidates if candidate in answers and _is_small_data(answers[candidate])
        ]
        candidates = [candidate for candidate in candidates if draw or not question.is_right(answers[candidate], 0)]
        for each in candidates:
            values[each].append(answers[each])
    public = {word for statement in solution_code.bundle.stub_statements for word in re.findall(r"\w+", statement)} | {
        *solution_code.questions
    }
    return [
        (_public(slip, public), tuple(values[candidate]))
        for candidate in candidates
        if (slip := candidate.edits[0].meaning.makes)
    ]


def common_slip(slips: Sequence[Slip]) -> Slip | None:
    """Returns the slip that these have in common, without its text if that differs. None if their kinds differ."""
    if len({slip.id for slip in slips}) != 1:
        return None
    return slips[0] if len(set(slips)) == 1 else slips[0]._replace(text="")


def is_chaotic(solution_code: SolutionCode, question: Question) -> bool:
    """Whether the answer is a model's score. It has few possible values, so any edit may hit any of them by chance."""
    is_score = not isinstance(question, FunctionQuestion) and count_of(content_of(question.right)) == 1
    return is_score and any(
        _FITS_A_MODEL.search(statement.text) for statement in solution_code.statements_for(question)
    )


def for_practice(
    runner: Runner, solution_code: SolutionCode, question: Question, public: Question, most: int = MOST_PUBLIC
) -> Question:
    """Returns the stub's question, `public`, with the generated mistakes that a value alone can identify."""
    if not public.expected or not _can_have_them(question) or is_chaotic(solution_code, question):
        return public
    found = slips_of(runner, solution_code, replace(question, is_formula=False), min(_MOST_EDITS, 8 * most))
    slips = [(slip, _public_part(values[0], public)) for slip, values in found]
    return replace(public, generated_mistakes=tuple(_distinct(slips, public))[:most])


def _distinct(slips: Sequence[tuple[Slip, Value]], question: Question) -> Iterator[GeneratedMistake]:
    """Yields a mistake for each distinct value that is wrong, unlikely by chance, small, and due to one kind of
    slip.
    """
    waiting = list(slips)
    while waiting:
        value = waiting[0][1]
        alike = [waiting[0], *(each for each in waiting[1:] if question.matches(each[1], value))]
        waiting = [each for each in waiting if each not in alike]
        is_known = question.is_right(value, 0) or question.mistakes_that_fit(value, question.expected[0])
        is_small = size_of(value) <= 2 * size_of(question.right) + 64  # A stub has no room for whole columns.
        if is_distinctive(value) and is_small and not is_known and (slip := common_slip([each for each, _ in alike])):
            yield GeneratedMistake(slip, value)


def _can_have_them(question: Question) -> bool:
    """Whether a wrong value for this question could identify a slip."""
    if question.KIND not in ("number", "function") or not question.expected or question.bounds:
        return False
    # Many different programs give the same few counts or truth values. A formula's digits tell.
    return not isinstance(question, FunctionQuestion) or has_long_numbers(question)


def has_long_numbers(question: Question) -> bool:
    """Whether the right value has a number with more than three decimals."""
    reals = (each for each in numbers_in(content_of(question.right)) if each.dtype.kind == "f")
    return any((real != real.round(3)).any() for real in reals)


def _is_small_data(value: Value) -> bool:
    return is_data(value) and size_of(value, _LARGEST) <= _LARGEST


def _public(slip: Slip, words: Collection[str]) -> Slip:
    """Returns the slip without its text if that comes from the solution, whose names and values students mustn't
    see.
    """
    is_public = slip.what in ("operator", "comparison", "function") or (slip.what == "variable" and slip.text in words)
    return slip if is_public and slip.how == "wrong" else slip._replace(text="")


def _public_part(value: Value, question: Question) -> Value:
    """Returns a function's results for its public cases alone, and any other value unchanged."""
    return (
        Seq(value.items[: question.public])
        if isinstance(question, FunctionQuestion) and isinstance(value, Seq)
        else value
    )
