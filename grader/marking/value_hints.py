"""Explains a wrong value from the value alone, where none of its question's known mistakes fits it as it stands."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from grader.common.run_protocol import Answer
from grader.common.wording import code
from grader.marking.answer_checker import AnswerChecker
from grader.marking.feedback import with_own_fault
from grader.marking.slip_messages import Slip
from grader.questions.base import Expected, Question
from grader.questions.kinds.function import IGNORES_ARGUMENTS
from grader.questions.kinds.value import PERCENT, is_distinctive
from grader.values.content import is_number, sole_entry
from grader.values.conversion import content_of
from grader.values.display import quote

SWAPPED, OTHER_ANSWER, IMPOSSIBLE = "swapped-answers", "other-answer", "impossible-value"
# These mistakes say what was seen but not how it came about, so a hint or a diagnosis may still help.
UNEXPLAINED = (None, OTHER_ANSWER, IMPOSSIBLE, IGNORES_ARGUMENTS.id)


class ValueHint(NamedTuple):
    """A sentence for the student, and the id under which the results record the mistake."""

    mistake: str
    message: str
    stands_alone: bool = False  # It takes the place of the account of where the value is off.
    credit: float = 0  # That of a known mistake, which is all that is wrong once earlier slips are allowed for.


def hint_for(question: Question, answer: Answer, checker: AnswerChecker) -> ValueHint | None:
    """Returns the first explanation that fits the wrong answer, if any does."""
    finders = (
        _on_the_original,
        _on_earlier_slips,
        _in_percent,
        _impossible,
        _of_another_question,
        _from_generated_mistakes,
    )
    return next((hint for finder in finders for hint in finder(question, answer, checker)), None)


def swapped(question: Question, answer: Answer, checker: AnswerChecker) -> ValueHint | None:
    """Returns a hint if two answers have changed places, unless the author has written a mistake for each of them."""
    for other in _asking_for(question, answer, checker):
        student_answer = checker.evidence.answer(other, 0)
        is_written = checker.mistakes(question.id, 0) and checker.mistakes(other.id, 0)
        if not student_answer or is_written or other.is_right(student_answer.value, 0):
            continue  # If that answer is right where it stands, the two questions only have close values.
        if question.is_right(student_answer.value, 0):
            return ValueHint(
                SWAPPED, f"That is your other answer: {code(question.id)} and {code(other.id)} are swapped."
            )
    return None


def as_one_slip_gives(slip: Slip) -> ValueHint:
    return ValueHint(slip.id, f"That is just what comes of one slip: {slip.description}.")


def _on_the_original(question: Question, answer: Answer, checker: AnswerChecker) -> Iterator[ValueHint]:
    """Yields a hint if a student with data of their own gave the answer for the original data."""
    original = checker.key.originals.get(question.id)
    if original and original.expected and original.is_right(answer.value, 0) and is_distinctive(answer.value):
        advice = "Run all the cells with your id filled in, and work from what the variables then hold."
        advice += " Open files with `data_file`." if checker.key.data else ""
        yield ValueHint("original-data", f"That fits the exercise's original data, but you have your own. {advice}")


def _on_earlier_slips(question: Question, answer: Answer, checker: AnswerChecker) -> Iterator[ValueHint]:
    """Yields a hint if a known mistake shows once the student's earlier slips are allowed for."""
    if (substituted := checker.evidence.substituted(question, 0)) and substituted.answer:
        fitting = question.mistakes_that_fit(substituted.answer.value, question.expected[0])
    else:
        reworks = checker.finding(question.id, 0).unmatched_reworks
        expectations = (Expected((rework.value, *rework.also), rework.mistakes) for rework in reworks)
        fitting = {name for expected in expectations for name in question.mistakes_that_fit(answer.value, expected)}
    if len(fitting) == 1:
        mistake = question.known_mistake(fitting.pop())
        message = f"{with_own_fault(question)} {mistake.feedback}"
        yield ValueHint(mistake.id, message, True, mistake.credit if substituted else 0)


def _in_percent(question: Question, answer: Answer, _: AnswerChecker) -> Iterator[ValueHint]:
    """Yields a hint if the answer is one of the author's mistakes, given as a percentage."""
    expected = question.expected[0]
    fitting = [
        name
        for name, values in expected.mistakes.items()
        if PERCENT.id in question.mistakes_that_fit(answer.value, Expected(values)) and is_distinctive(values[0])
    ]
    if len(fitting) == 1:
        advice = question.known_mistake(fitting[0]).feedback
        yield ValueHint(fitting[0], f"It is a percentage, where a fraction is needed, and has a second slip. {advice}")


def _impossible(question: Question, answer: Answer, _: AnswerChecker) -> Iterator[ValueHint]:
    """Yields a hint if the answer isn't finite, or is outside the range that its measure can have."""
    value, right = (sole_entry(content_of(each)) for each in (answer.value, question.right))
    if isinstance(value, float) and not math.isfinite(value) and is_number(right) and abs(right) < 1e300:
        cause = "0 divided by 0, the mean of nothing, or a gap in the data" if value != value else "a division by 0"
        yield ValueHint(IMPOSSIBLE, f"You gave {quote(value)}, which is no finite number. Look for {cause}.", True)
    elif problem := question.required_form.span_problem(answer.value):
        yield ValueHint(IMPOSSIBLE, problem, True)


def _of_another_question(question: Question, answer: Answer, checker: AnswerChecker) -> Iterator[ValueHint]:
    """Yields a hint if the answer is right for exactly one other question."""
    others = list(_asking_for(question, answer, checker))
    if len(others) == 1 and is_distinctive(answer.value) and not others[0].has_tolerance:
        yield ValueHint(OTHER_ANSWER, f"That is the value that {code(others[0].id)} asks for, and not this question.")


def _from_generated_mistakes(question: Question, answer: Answer, _: AnswerChecker) -> Iterator[ValueHint]:
    """Yields a hint if the answer is what exactly one small edit of the solution gives."""
    fitting = [mistake for mistake in question.generated_mistakes if question.matches(answer.value, mistake.value)]
    if len(fitting) == 1:
        yield as_one_slip_gives(Slip(*fitting[0].slip))


def _asking_for(question: Question, answer: Answer, checker: AnswerChecker) -> Iterator[Question]:
    """Yields the other questions for which this value would be right. Choices have too few options to count."""
    for other in checker.key.questions if question.KIND == "number" else ():
        is_alike = other.KIND == question.KIND and other.expected and not other.bounds and other is not question
        if is_alike and other.is_right(answer.value, 0):
            yield other
