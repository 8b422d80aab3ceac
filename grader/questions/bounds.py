"""Bounds on an answer, or on a measure of it, in place of equality. Any kind of question may have them."""

import math

from grader.model.base import Record
from grader.questions.arguments import Arguments
from grader.values import numbers
from grader.values.display import quote, show
from grader.values.plain import Keyed, Seq, Value, is_number
from grader.wording import listed


class Bounds(Record, frozen=True, omit_defaults=True):
    at_least: float | None = None
    at_most: float | None = None
    measured: bool = False  # They apply to a measure that only the solution can take.

    @classmethod
    def declared(cls, arguments: Arguments) -> "Bounds | None":
        low, high = (None if each is None else float(each) for each in (arguments.at_least, arguments.at_most))
        if low is None and high is None:
            return cls(at_least=1.0, measured=True) if arguments.measure else None
        return cls(low, high, arguments.measure is not None)

    def hold(self, value: Value) -> bool:
        low = -math.inf if self.at_least is None else self.at_least
        high = math.inf if self.at_most is None else self.at_most
        while isinstance(value, Seq | Keyed) and len(value.items) == 1:
            value = value.items[0]
        return is_number(value) and (
            low <= value <= high or numbers.is_same(value, low) or numbers.is_same(value, high)
        )

    def explain(self, value: Value) -> str:
        limits = {"at least": self.at_least, "at most": self.at_most}
        needed = listed(f"{words} {show(limit)}" for words, limit in limits.items() if limit is not None)
        return f"{'Your answer scores' if self.measured else 'You gave'} {quote(value)}, and {needed} is needed."
