"""Small edits of the solution. The value that each gives is a mistake that nobody had to write."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from grader.common.plain_values import Seq, Value, size_of
from grader.execution.runner import Runner
from grader.grading.diagnosis.code_slice import extract_of
from grader.grading.diagnosis.edit_runner import AS_IT_IS, EditRunner
from grader.grading.diagnosis.edits.change import POSSIBLE
from grader.grading.question_code import Worked
from grader.marking.slip_messages import Slip
from grader.questions.base import GeneratedMistake, Question
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.value import is_telling
from grader.values.content import count_of, numbers_in
from grader.values.conversion import content_of, is_data

_MOST_EDITS, _MOST_CALLS = 300, 600_000
MOST_PUBLIC = 40
_LARGEST = 4096  # bytes of one value
_FITS_A_MODEL = re.compile(r"\.fit\(|cross_val|_split\(")


def slips_of(
    runner: Runner, worked: Worked, question: Question, most: int = _MOST_EDITS
) -> list[tuple[Slip, tuple[Value, ...]]]:
    """Each with its value under every draw that counts."""
    found = extract_of(worked, question, (), 0) if _can_have_them(question) else None
    if not found:
        return []
    bench = EditRunner(runner, worked, found[0], {})
    candidates = bench.candidates(AS_IT_IS, most)
    candidates = [each for each in candidates if each.edits[0].sense.makes and each.edits[0].rarity <= POSSIBLE]
    values: dict[object, list[Value]] = defaultdict(list)
    for draw in range(len(question.expected) if question.is_formula else 1):
        results = bench.run(candidates, draw, _MOST_CALLS) if candidates else {}
        answers = {each: tried.answer.value for each, tried in results.items() if tried.answer}
        if AS_IT_IS not in answers or not question.is_right(answers[AS_IT_IS], draw):
            return []
        candidates = [each for each in candidates if each in answers and _is_small_data(answers[each])]
        candidates = [each for each in candidates if draw or not question.is_right(answers[each], 0)]
        for each in candidates:
            values[each].append(answers[each])
    public = {word for each in worked.bundle.stub_statements for word in re.findall(r"\w+", each)} | {*worked.questions}
    return [(_public(slip, public), tuple(values[each])) for each in candidates if (slip := each.edits[0].sense.makes)]


def sole(slips: Sequence[Slip]) -> Slip | None:
    """What they all have in common, if that is their kind."""
    if len({each.id for each in slips}) != 1:
        return None
    return slips[0] if len(set(slips)) == 1 else slips[0]._replace(text="")


def is_chaotic(worked: Worked, question: Question) -> bool:
    """Any change to a model may hit any of its few possible scores."""
    is_score = not isinstance(question, FunctionQuestion) and count_of(content_of(question.right)) == 1
    return is_score and any(_FITS_A_MODEL.search(each.text) for each in worked.statements_for(question))


def for_practice(
    runner: Runner, worked: Worked, question: Question, public: Question, most: int = MOST_PUBLIC
) -> Question:
    """`public` with those that can be told by their value alone, on the data as shown."""
    if not public.expected or not _can_have_them(question) or is_chaotic(worked, question):
        return public
    found = slips_of(runner, worked, replace(question, is_formula=False), min(_MOST_EDITS, 8 * most))
    slips = [(slip, _public_part(values[0], public)) for slip, values in found]
    return replace(public, ready_made=tuple(_distinct(slips, public))[:most])


def _distinct(slips: Sequence[tuple[Slip, Value]], question: Question) -> Iterator[GeneratedMistake]:
    waiting = list(slips)
    while waiting:
        value = waiting[0][1]
        alike = [waiting[0], *(each for each in waiting[1:] if question.matches(each[1], value))]
        waiting = [each for each in waiting if each not in alike]
        is_known = question.is_right(value, 0) or question.mistakes_that_fit(value, question.expected[0])
        is_small = size_of(value) <= 2 * size_of(question.right) + 64  # A stub has no room for whole columns.
        if is_telling(value) and is_small and not is_known and (slip := sole([each for each, _ in alike])):
            yield GeneratedMistake(slip, value)


def _can_have_them(question: Question) -> bool:
    if question.KIND not in ("number", "function") or not question.expected or question.bounds:
        return False
    # Many different programs give the same few counts or truth values. A formula's digits tell.
    reals = (each for each in numbers_in(content_of(question.right)) if each.dtype.kind == "f")
    return not isinstance(question, FunctionQuestion) or any((each != each.round(3)).any() for each in reals)


def _is_small_data(value: Value) -> bool:
    return is_data(value) and size_of(value, _LARGEST) <= _LARGEST


def _public(slip: Slip, words: Collection[str]) -> Slip:
    """The solution's own names and values mean nothing to a student, and are not theirs to see."""
    is_public = slip.what in ("operator", "comparison", "function") or (slip.what == "variable" and slip.text in words)
    return slip if is_public and slip.how == "wrong" else slip._replace(text="")


def _public_part(value: Value, question: Question) -> Value:
    return (
        Seq(value.items[: question.public])
        if isinstance(question, FunctionQuestion) and isinstance(value, Seq)
        else value
    )
