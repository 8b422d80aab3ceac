"""An answer that is data: a number, text, a container or a table."""

from typing import Any, ClassVar, Self

from msgspec.structs import replace

from grader.model.protocol import Answer
from grader.model.results import KnownMistake
from grader.questions.arguments import Arguments
from grader.questions.question import Expected, Question
from grader.values import numbers
from grader.values.compare import Difference, difference, in_words
from grader.values.display import quote
from grader.values.plain import Seq, Value, is_number, leaves
from grader.values.tables import without_extra_columns
from grader.wording import code

PERCENT = KnownMistake(
    "percent", "That is the right amount as a percentage. Give it as a fraction, where 1 stands for 100%.", 0.5
)
_ROUNDED = KnownMistake(
    "rounded", "That is rounded too far. Keep at least three significant digits, or leave it unrounded.", 0.5
)
_TEXT = KnownMistake("text", "The right number is in there, but as text. Give the number itself, with no quotes.", 0.5)
_RULES = {PERCENT.id: numbers.is_percent, _ROUNDED.id: numbers.is_roughly_right, _TEXT.id: numbers.is_in_text}
_SLIP = numbers.within_share(0.2)


class ValueQuestion(Question, frozen=True, kw_only=True):
    tolerance: float | None = None
    any_order: bool = False
    extra_columns: bool = False

    KIND = "number"
    BUILT_IN: ClassVar[tuple[KnownMistake, ...]] = (PERCENT, _ROUNDED, _TEXT)

    @classmethod
    def claims(cls, arguments: Arguments, thing: Any) -> bool:
        return True

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        return {
            "tolerance": None if arguments.tolerance is None else float(arguments.tolerance),
            "any_order": bool(arguments.any_order),
            "extra_columns": bool(arguments.extra_columns),
        }

    def difference(self, given: Value, expected: Value, rule: numbers.Rule | None = None) -> Difference | None:
        rule = rule or (numbers.is_right if self.tolerance is None else numbers.within(self.tolerance))
        given = without_extra_columns(given, expected) if self.extra_columns else given
        return difference(given, expected, rule, self.any_order)

    def matches(self, given: Value, expected: Value, rule: numbers.Rule | None = None) -> bool:
        return not self.difference(given, expected, rule)

    def mistakes_that_fit(self, given: Value, expected: Expected) -> set[str]:
        fitting = super().mistakes_that_fit(given, expected)
        return fitting if self.bounds else fitting | self.built_in_that_fit(given, expected)

    def built_in_that_fit(self, given: Value, expected: Expected) -> set[str]:
        return {
            name for name, rule in _RULES.items() if any(self.matches(given, each, rule) for each in expected.right)
        }

    def is_near(self, given: Value, expected: Value) -> bool:
        return self.matches(given, expected, _SLIP) and not is_trivial(given, expected)

    def explain(self, answer: Answer) -> str:
        value, expected = answer.value, self.right
        if is_number(expected) and isinstance(value, Seq) and value.container == "tuple" and len(value.items) == 2:
            return (
                f"You gave a pair, {quote(value)}, where one number is needed. Python writes decimals with a point,"
                " not a comma."
            )
        found = self.difference(value, expected)
        if not found or (self.is_measured and not found.problem):  # The solution's own content is beside the point.
            return f"Your {code(self.id)}, {quote(value)}, could not be scored. Check its form against the prompt."
        words = in_words(found, f"Your {code(self.id)}")
        if isinstance(expected, float) and value == float(f"{expected:.1g}"):
            words += " If you rounded it, keep three digits or more."
        return words

    def without_values(self) -> Self:
        return replace(super().without_values(), tolerance=None)


def is_trivial(given: Value, expected: Value) -> bool:
    """A rate of exactly 0 or 1 makes all that follows from it easy."""
    return all(leaf in (0, 1) for leaf in leaves(given)) and any(
        isinstance(leaf, float) and leaf not in (0, 1) for leaf in leaves(expected)
    )
