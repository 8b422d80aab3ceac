"""Answers that a person marks."""

from typing import Any, Self

from msgspec.structs import replace

from grader.common.results import Criterion
from grader.questions.ask_arguments import Arguments
from grader.questions.base import Question


class PersonMarkedQuestion(Question, frozen=True, kw_only=True):
    """The base of the questions that get no automatic mark."""

    rubric: str = ""
    criteria: tuple[Criterion, ...] = ()

    TAKES = Question.TAKES | {"rubric"}
    KIND = "written"
    BY_PERSON = True

    @classmethod
    def claims(cls, arguments: Arguments, obj: Any) -> bool:
        return arguments.kind == cls.KIND

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        if isinstance(arguments.rubric, str):
            return {"rubric": arguments.rubric}
        return {"criteria": tuple(Criterion(text, float(points)) for text, points in arguments.rubric.items())}

    def public_part(self, exam: bool) -> Self:
        return replace(self.without_values(), rubric="", criteria=())

    def left_for_grading(self) -> tuple[str, str]:
        return "", "has a person read your written answers"


class WrittenQuestion(PersonMarkedQuestion, frozen=True, kw_only=True):
    """A question that is answered in prose, under its label in the stub."""


class ManualQuestion(PersonMarkedQuestion, frozen=True, kw_only=True):
    """A question whose answer is code, a plot or text. It is found by its place and shown with its output."""

    model_answer: str = ""

    KIND = "manual"
    HAS_VARIABLE = False

    def public_part(self, exam: bool) -> Self:
        return replace(super().public_part(exam), model_answer="")

    def left_for_grading(self) -> tuple[str, str]:
        return "", "has a person mark some answers"
