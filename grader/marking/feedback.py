"""What a student is told about an answer that they gave. It has their numbers in it, never the right ones."""

from collections.abc import Sequence

from grader.common.base import Cell
from grader.common.results import Mark, Verdict
from grader.common.run_protocol import Answer, Run
from grader.common.wording import code, listed
from grader.marking import missing_answers
from grader.questions.base import HARD_CODED, Question
from grader.values.conversion import content_of
from grader.values.display import quote

RIGHT_METHOD = "Your method is right, so you get full marks here."
ON_ROUNDED = "It is as near as your rounded earlier answers allow. Grading works it out from them exactly."
PERHAPS_ON_ROUNDED = " If it builds on an answer that you rounded, try it unrounded; grading allows for that."


def for_mistake(question: Question, name: str, answer: Answer, right_here: bool) -> str:
    shown = quote(content_of(answer.value))
    if question.is_formula and name == HARD_CODED.id:
        return (
            f"Your answer stayed {shown} when the notebook was run again on other data, so it is typed in, or doesn't"
            " depend on the data. Compute it from the variables that the exercise gives you."
        )
    if right_here:
        advice = question.known_mistake(name).feedback
        return f"{shown} is right for the data as shown, but other data show a flaw in the method. {advice}"
    return question.explain_mistake(name, answer)


def for_carried(slips: Sequence[Mark]) -> str:
    names = [code(each.id) + (f" ({code(each.answer, 60)})" if each.answer else "") for each in slips]
    cause = f"your {listed(names)}" if names else "an earlier answer"
    return f"{RIGHT_METHOD} It builds on {cause}: mend that, and this follows."


def for_typed_from(question: Question, answer: Answer, slips: Sequence[Mark]) -> str:
    return (
        f"{question.explain(answer)} It does follow from your {listed(code(each.id) for each in slips)},"
        " so mend that first. After a slip of that size, only an answer that your code works out from it keeps its"
        " marks."
    )


def for_right_method(slips: Sequence[Mark]) -> str:
    """Where that earns no mark."""
    cause = listed(code(each.id) for each in slips) if slips else "an earlier question"
    return f"With a right answer to {cause}, these tests pass. So your method here is right: mend that first."


def for_shaky_ground(slips: Sequence[Mark], practice: bool) -> str:
    if not slips:
        return ""
    names = f"{listed(code(each.id) for each in slips)}, which {'is' if len(slips) == 1 else 'are'}n't right"
    words = f" If it rests on {names}, start there."
    return f"{words} At grading, an honest slip costs you only once." if practice else words


def for_other_data(question: Question, cells: Sequence[Cell], redrawn: Run) -> str:
    cause = missing_answers.failure_behind(question.id, cells, redrawn)
    return "Your value is right for the data as shown, but not when the notebook is run again on other data. " + (
        cause[1] if cause else "Look for a typed-in number, or a step that holds only for these rows."
    )


def for_wrong(question: Question, answer: Answer, measure: float | None) -> str:
    if question.bounds and not question.bounds.admit(answer.value, question.right):
        return f"You gave {quote(content_of(answer.value))}, where a finite number is needed."
    if question.bounds and not question.is_measured:
        return question.bounds.explain(answer.value)
    if question.bounds and measure is not None:
        return question.bounds.explain(measure)
    return question.explain(answer)


def for_form_only(question: Question, answer: Answer) -> tuple[Verdict, str]:
    """For a practice key that holds no values."""
    if problem := question.problem_with_form(answer):
        return "wrong", problem
    return "to_review", question.said_of_form(answer)


def for_written(text: str, is_astray: bool) -> tuple[Verdict, str]:
    if not text:
        return "unanswered", "Nothing is written under the prompt."
    if is_astray:
        return "to_review", "Nothing is written under the prompt, so a person will see whether this is the answer."
    return "to_review", "A person will read and mark this."


def for_manual(text: str, may_be_elsewhere: bool, points: float) -> tuple[Verdict, str]:
    if text or may_be_elsewhere:
        return "to_review", "A person will mark this." if points else (
            "This is for a person to read, and carries no points."
        )
    return "unanswered", "The cells for this answer are as they were handed out."


def circumstances(question: Question, answer: Answer, cells: Sequence[Cell], run: Run) -> str:
    """What else may lie behind a wrong answer."""
    words = ""
    digests = ((name, ours, answer.givens.get(name, ours)) for name, ours in question.givens.items())
    # Digests of different lengths were made in different ways, and say nothing.
    if edited := [name for name, ours, theirs in digests if ours != theirs and len(ours) == len(theirs)]:
        words += f" Marks go by what the exercise gave you as {listed(map(code, edited))}, and yours differs from that."
    if answer.changed_later:
        words += f" {code(question.id)} changed after its `check` cell; what counts is its value at the check."
    if cause := missing_answers.failure_behind(question.id, cells, run):
        words += f" {cause[1]}"
    return words
