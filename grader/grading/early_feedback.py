"""Early feedback is what the site shows a student while they can still hand in. It must give nothing hidden away.

So it comes from a grading of its own, in which no hidden test or case is run, and no choice's answer is known. Removing
their traces from the real feedback wouldn't do. A notebook can print whatever its functions were called with, and it
can make another answer depend on a choice, so that follow-through tells whether the choice is right.
"""

from collections.abc import Container, Iterable, Sequence

from msgspec.structs import replace

from grader.common.plain_values import SerializedValue
from grader.common.results import Mark, Result
from grader.common.wording import code, listed
from grader.marking.keys import Bundle, Key
from grader.questions.base import Question
from grader.questions.kinds.choice import ChoiceQuestion
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.tested import SuiteEntry, SuiteQuestion
from grader.questions.registry import AnyQuestion
from grader.values.conversion import content_of

_LATER = "when the marks are published"


def early_bundle(bundle: Bundle) -> Bundle:
    """Returns the bundle without all that is hidden. If nothing is, that is the very same object."""
    key = bundle.key
    secret = {
        each.id
        for each in key.questions
        if not each.BY_PERSON and (_can_be_guessed(each) or _choices_behind(each, key))
    }
    if not secret and not any(map(_has_hidden_part, key.questions)):
        return bundle
    questions = _public_parts(key.questions, secret)
    variants = []
    for variant in key.variants:
        own = _public_parts(variant.questions, secret)
        variants.append(replace(variant, questions=own, inputs=_inputs(own, variant.questions, variant.inputs)))
    in_variables = (each for each in key.questions if each.HAS_VARIABLE and not each.IS_CALLED and not each.is_unnamed)
    return replace(
        bundle,
        key=replace(key, questions=questions, variants=tuple(variants)),
        inputs=_inputs(questions, key.questions, bundle.inputs),
        form_only=tuple(each.without_values().without_clues() for each in in_variables if each.id in secret),
    )


def early_result(result: Result, key: Key) -> Result:
    """Returns a result from the early bundle as a student sees it, with a mark for each question of the whole `key`.

    A mark has no score where the real one may differ.
    """
    if result.status != "graded":
        return result
    found = {mark.id: mark for mark in result.questions}
    marks = tuple(_early_mark(question, found.get(question.id), key) for question in key.questions)
    score = round(sum(mark.score or 0 for mark in marks), 6)
    return replace(result, questions=marks, score=score, max_score=key.points, snags=())


def _early_mark(question: Question, mark: Mark | None, key: Key) -> Mark:
    blank = Mark(question.id, "to_review", None, question.points, kind=question.kind, extra_credit=question.is_extra)

    def withheld(message: str) -> Mark:
        return (
            replace(blank, feedback=message, answer=mark.answer, cells=mark.cells)
            if mark
            else replace(blank, feedback=message)
        )

    choices = [] if question.BY_PERSON else _choices_behind(question, key)
    if (is_choice := _can_be_guessed(question)) or choices:
        if mark and mark.verdict != "to_review":  # It is missing, or has the wrong form.
            return replace(mark, score=None)
        reason = "This is a choice" if is_choice else f"It builds on your choice for {listed(map(code, choices))}"
        return withheld(f"{reason}, so you see whether it is right {_LATER}.")
    if not mark or (isinstance(question, SuiteQuestion) and not _public_tests(question).tests):
        return withheld(f"All that it is tested on is hidden. You see its result {_LATER}.")
    if not _has_hidden_part(question):
        return mark
    parts = "tests" if isinstance(question, SuiteQuestion) else "cases"
    if mark.verdict in ("correct", "carried"):
        return withheld(f"It passes the public {parts}. You see the result of the hidden ones {_LATER}.")
    return replace(mark, score=None)


def _choices_behind(question: Question, key: Key) -> list[str]:
    """Returns the choices that the solution's answer builds on. Its verdict would tell whether they are right."""
    return [other.id for other in key.prerequisites_of(question) if _can_be_guessed(other)]


def _can_be_guessed(question: Question) -> bool:
    """Whether the answer is one of a few, so that a verdict on each try would soon give it away."""
    if isinstance(question, ChoiceQuestion):
        return True
    right = content_of(question.right) if question.expected and not question.IS_CALLED else None
    return isinstance(right, bool | str) and str(right).casefold() in ("true", "false", "yes", "no")


def _has_hidden_part(question: Question) -> bool:
    if isinstance(question, FunctionQuestion):
        return question.public < len(question.inputs)
    return isinstance(question, SuiteQuestion) and any(test.case.hidden or _is_private(test) for test in question.tests)


def _is_private(test: SuiteEntry) -> bool:
    """Whether the test reads a file that students don't get."""
    return bool(test.plan and test.plan.private_files)


def _public_parts(questions: Sequence[AnyQuestion], secret: Container[str]) -> tuple[AnyQuestion, ...]:
    """Returns the questions without their hidden parts. The `secret` ones, and functions with no public case, go."""
    public = [part for question in questions if question.id not in secret and (part := _public_part(question))]
    gone = {question.id for question in questions} - {question.id for question in public}
    return tuple(replace(each, follows=tuple(name for name in each.follows if name not in gone)) for each in public)


def _public_part(question: AnyQuestion) -> AnyQuestion | None:
    if isinstance(question, SuiteQuestion):
        return _public_tests(question)
    if not isinstance(question, FunctionQuestion) or not _has_hidden_part(question):
        return question
    by_draw = [replace(question, expected=(expected,)).public_part(exam=False) for expected in question.expected]
    if not by_draw[0].expected:
        return None
    expected = (
        replace(part.expected[0], digest=whole.digest, changes_arguments=whole.changes_arguments)
        for part, whole in zip(by_draw, question.expected, strict=True)
    )
    return replace(by_draw[0], expected=tuple(expected))


def _public_tests(question: SuiteQuestion) -> SuiteQuestion:
    """Returns the question with only its public tests. They run as in `check`, since a plan may hold hidden lines."""
    return replace(question, tests=tuple(test for test in question.tests if not _is_private(test))).public_part(
        exam=True
    )


def _inputs(
    public: Iterable[Question], whole: Iterable[Question], inputs: dict[str, SerializedValue]
) -> dict[str, SerializedValue]:
    """Returns the arguments that each function is called with in early grading."""
    cut = {question.id for question in whole if _has_hidden_part(question)}
    return {each.id: each.public_cases() if each.id in cut else inputs[each.id] for each in public if each.id in inputs}
