"""What a wrong value tells by itself, where none of its question's mistakes fits. None of this earns a mark."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from grader.common.run_protocol import Answer
from grader.common.wording import code, listed
from grader.marking.answer_checker import AnswerChecker
from grader.marking.slip_messages import Slip
from grader.questions.base import Expected, Question
from grader.questions.kinds.function import IGNORES_ARGUMENTS
from grader.questions.kinds.value import PERCENT, is_telling
from grader.values.content import is_number, sole_entry
from grader.values.conversion import content_of
from grader.values.display import quote

SWAPPED, OTHER_ANSWER, IMPOSSIBLE = "swapped-answers", "other-answer", "impossible-value"
# These say what was seen, and not how it came about.
LEAVE_IT_OPEN = (None, OTHER_ANSWER, IMPOSSIBLE, IGNORES_ARGUMENTS.id)


class Reading(NamedTuple):
    mistake: str
    words: str


def reading_of(question: Question, answer: Answer, judge: AnswerChecker) -> Reading | None:
    readers = (_on_the_original, _on_earlier_slips, _in_percent, _impossible, _of_another_question, _ready_made)
    return next((found for reader in readers for found in reader(question, answer, judge)), None)


def swapped(question: Question, answer: Answer, judge: AnswerChecker) -> Reading | None:
    """Unless the author has written a mistake for each of the two, which then says it better."""
    for other in _asking_for(question, answer, judge):
        theirs = judge.evidence.answer(other, 0)
        is_written = judge.mistakes(question.id, 0) and judge.mistakes(other.id, 0)
        if theirs and question.is_right(theirs.value, 0) and not is_written:
            return Reading(SWAPPED, f"That is your other answer: {code(question.id)} and {code(other.id)} are swapped.")
    return None


def as_one_slip_gives(slip: Slip) -> Reading:
    return Reading(slip.id, f"That is just what comes of one slip: {slip.description}.")


def _on_the_original(question: Question, answer: Answer, judge: AnswerChecker) -> Iterator[Reading]:
    original = judge.key.originals.get(question.id)
    if original and original.expected and original.is_right(answer.value, 0) and is_telling(answer.value):
        advice = "Run all the cells with your id filled in, and work from what the variables then hold."
        advice += " Open files with `data_file`." if judge.key.data else ""
        yield Reading("original-data", f"That fits the exercise's original data, but you have your own. {advice}")


def _on_earlier_slips(question: Question, answer: Answer, judge: AnswerChecker) -> Iterator[Reading]:
    if (substituted := judge.evidence.substituted(question, 0)) and substituted.answer:
        fitting = question.mistakes_that_fit(substituted.answer.value, question.expected[0])
        opening = f"Even with the right {listed(map(code, substituted.earlier))}, a slip remains here."
    else:
        reworks = judge.reworks.get((question.id, 0), ())
        theirs = (Expected((each.value, *each.also), each.mistakes) for each in reworks)
        fitting = {name for each in theirs for name in question.mistakes_that_fit(answer.value, each)}
        opening = "Going by your own earlier answers, there is a slip here too."
    if len(fitting) == 1:
        yield Reading(name := fitting.pop(), f"{opening} {question.known_mistake(name).feedback}")


def _in_percent(question: Question, answer: Answer, _: AnswerChecker) -> Iterator[Reading]:
    expected = question.expected[0]
    fitting = [
        name
        for name, values in expected.mistakes.items()
        if PERCENT.id in question.mistakes_that_fit(answer.value, Expected(values)) and is_telling(values[0])
    ]
    if len(fitting) == 1:
        advice = question.known_mistake(fitting[0]).feedback
        yield Reading(fitting[0], f"It is a percentage, where a fraction is needed, and has a second slip. {advice}")


def _impossible(question: Question, answer: Answer, _: AnswerChecker) -> Iterator[Reading]:
    value, right = (sole_entry(content_of(each)) for each in (answer.value, question.right))
    if isinstance(value, float) and not math.isfinite(value) and is_number(right) and abs(right) < 1e300:
        cause = "0 divided by 0, the mean of nothing, or a gap in the data" if value != value else "a division by 0"
        yield Reading(IMPOSSIBLE, f"You gave {quote(value)}, which is no finite number. Look for {cause}.")
    elif problem := question.problem_with_span(answer):
        yield Reading(IMPOSSIBLE, problem)


def _of_another_question(question: Question, answer: Answer, judge: AnswerChecker) -> Iterator[Reading]:
    others = list(_asking_for(question, answer, judge))
    if len(others) == 1 and is_telling(answer.value):
        yield Reading(OTHER_ANSWER, f"That is the value that {code(others[0].id)} asks for, and not this question.")


def _ready_made(question: Question, answer: Answer, _: AnswerChecker) -> Iterator[Reading]:
    fitting = [each for each in question.ready_made if question.matches(answer.value, each.value)]
    if len(fitting) == 1:
        yield as_one_slip_gives(Slip(*fitting[0].slip))


def _asking_for(question: Question, answer: Answer, judge: AnswerChecker) -> Iterator[Question]:
    """The other questions that this value would answer. There are too few options for a choice to tell."""
    for other in judge.key.questions if question.KIND == "number" else ():
        is_alike = other.KIND == question.KIND and other.expected and not other.bounds and other is not question
        if is_alike and other.is_right(answer.value, 0):
            yield other
