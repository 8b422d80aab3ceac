"""An answer that is a figure."""

from typing import Any

from grader.model.protocol import Answer
from grader.model.results import KnownMistake
from grader.questions.arguments import Arguments
from grader.questions.question import Expected
from grader.questions.value import ValueQuestion
from grader.values.plain import Plot, Value
from grader.values.plots import axes_of
from grader.wording import code

_UNLABELLED = KnownMistake("unlabelled-axes", "The data are right, but a reader needs a label on each axis.", 0.5)


class FigureQuestion(ValueQuestion, frozen=True, kw_only=True):
    KIND = "figure"
    BUILT_IN = (_UNLABELLED,)

    @classmethod
    def claims(cls, arguments: Arguments, thing: Any) -> bool:
        return axes_of(thing) is not None

    def built_in_that_fit(self, given: Value, expected: Expected) -> set[str]:
        return set()

    def blemish(self, answer: Answer) -> str | None:
        given, expected = answer.value, self.right
        lacks = isinstance(given, Plot) and isinstance(expected, Plot) and expected.labelled and not given.labelled
        return _UNLABELLED.id if lacks else None

    def explain_mistake(self, name: str, answer: Answer) -> str:
        return _UNLABELLED.feedback if name == _UNLABELLED.id else super().explain_mistake(name, answer)

    def explain_blank(self, is_set: bool) -> str:
        if is_set:
            return f"Nothing is drawn on {code(self.id)} yet. Draw on that figure, and not on a new one."
        return super().explain_blank(is_set)
