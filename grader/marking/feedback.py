"""The sentences that tell a student about an answer. They quote the student's values, and never the right ones."""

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


def for_mistake(question: Question, name: str, answer: Answer, is_right_on_original: bool) -> str:
    """Returns the feedback for an answer that shows the known mistake `name`."""
    shown = quote(content_of(answer.value))
    if question.is_formula and name == HARD_CODED.id:
        return (
            f"Your answer stayed {shown} when the notebook was run again on other data, so it is typed in, or doesn't"
            " depend on the data. Compute it from the variables that the exercise gives you."
        )
    if is_right_on_original:
        advice = question.known_mistake(name).feedback
        return f"{shown} is right for the data as shown, but other data show a flaw in the method. {advice}"
    return question.explain_mistake(name, answer)


def for_carried(slips: Sequence[Mark]) -> str:
    """Returns the feedback for a right method that builds on these earlier slips."""
    names = [code(mark.id) + (f" ({code(mark.answer, 60)})" if mark.answer else "") for mark in slips]
    cause = f"your {listed(names)}" if names else "an earlier answer"
    return f"{RIGHT_METHOD} It builds on {cause}: mend that, and this follows."


def for_typed_from(question: Question, answer: Answer, slips: Sequence[Mark]) -> str:
    """Returns the feedback for a typed-in answer that follows from earlier slips, but earns nothing for that."""
    return (
        f"{question.explain(answer)} It does follow from your {listed(code(mark.id) for mark in slips)},"
        " so mend that first. That answer is far off, so this one keeps its marks only if your code works it out"
        " from that, and not if it is typed in."
    )


def with_own_fault(question: Question) -> str:
    """Returns the sentence that opens the feedback for an answer which is still wrong without an earlier slip."""
    return f"Your {code(question.id)} builds on an earlier slip, but also has a fault of its own."


def for_right_method(slips: Sequence[Mark]) -> str:
    """Returns a note that the tests would pass but for earlier slips, for exercises that give no mark for that."""
    cause = listed(code(mark.id) for mark in slips) if slips else "an earlier question"
    return f"With a right answer to {cause}, these tests pass. So your method here is right: mend that first."


def for_wrong_prerequisites(slips: Sequence[str], practice: bool) -> str:
    """Returns a sentence that points to the earlier wrong answers, or "" if none."""
    if not slips:
        return ""
    names = f"{listed(map(code, slips))}, which {'is' if len(slips) == 1 else 'are'}n't right"
    message = f" If it rests on {names}, start there."
    return f"{message} At grading, an honest slip costs you only once." if practice else message


def for_other_data(question: Question, cells: Sequence[Cell], redrawn: Run) -> str:
    """Returns the feedback for a formula that is right on the original data, but not in the `redrawn` run."""
    cause = missing_answers.failure_behind(question.id, cells, redrawn)
    return "Your value is right for the data as shown, but not when the notebook is run again on other data. " + (
        cause[1] if cause else "Look for a typed-in number, or a step that holds only for these rows."
    )


def for_wrong(question: Question, answer: Answer, measure: float | None) -> str:
    """Returns the feedback for a wrong answer that no known mistake fits."""
    if question.bounds and not question.bounds.admit(answer.value, question.right):
        return f"You gave {quote(content_of(answer.value))}, where a finite number is needed."
    if question.bounds and not question.is_measured:
        return question.bounds.explain(answer.value)
    if question.bounds and measure is not None:
        return question.bounds.explain(measure)
    return question.explain(answer)


def for_form_only(question: Question, answer: Answer) -> tuple[Verdict, str]:
    """Returns the verdict and feedback of a student's `check`, where the stub holds no answers to compare with."""
    if problem := question.problem_with_form(answer):
        return "wrong", problem
    return "to_review", question.explain_unchecked(answer)


def for_written(text: str, is_a_guess: bool) -> tuple[Verdict, str]:
    """Returns the verdict and feedback for a written answer, before a person has marked it."""
    if not text:
        return "unanswered", "Nothing is written under the prompt."
    if is_a_guess:
        return "to_review", "Nothing is written under the prompt, so a person will see whether this is the answer."
    return "to_review", "A person will read and mark this."


def for_manual(text: str, may_be_elsewhere: bool, points: float) -> tuple[Verdict, str]:
    """Returns the verdict and feedback for cells that a person is to mark, before they have done so."""
    if text or may_be_elsewhere:
        return "to_review", "A person will mark this." if points else (
            "This is for a person to read, and carries no points."
        )
    return "unanswered", "The cells for this answer are as they were handed out."


def circumstances(question: Question, answer: Answer, cells: Sequence[Cell], run: Run) -> str:
    """Returns sentences on what else may explain a wrong answer: a changed given, a later change, or a failure."""
    message = ""
    digests = ((name, expected, answer.givens.get(name, expected)) for name, expected in question.givens.items())
    # Digests of different lengths were made in different ways, and say nothing.
    if edited := [name for name, expected, actual in digests if expected != actual and len(expected) == len(actual)]:
        message += (
            f" Marks go by what the exercise gave you as {listed(map(code, edited))}, and yours differs from that."
        )
    if answer.changed_later and question.form != "a table":  # Later questions often add columns to a table.
        message += f" {code(question.id)} changed after its `check` cell; what counts is its value at the check."
    if cause := missing_answers.failure_behind(question.id, cells, run):
        message += f" {cause[1]}"
    return message
