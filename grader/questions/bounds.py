"""Bounds on an answer, or on a measure of it, in place of equality. Any kind of question may have them."""

import inspect
import math
from typing import Any

from grader.common.base import Record
from grader.common.plain_values import Value
from grader.common.wording import listed
from grader.questions.ask_arguments import Arguments
from grader.values.content import sole_entry
from grader.values.conversion import content_of
from grader.values.display import quote, show

_ABOUT_TYPES = {"isinstance", "type", "__class__", "dtype", "dtypes", "issparse", "is_dataclass", "hasattr"}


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

    def admit(self, given: Value, own: Value) -> bool:
        """Infinity and True are within many bounds, and are no answer where the solution has a number."""
        theirs, ours = (sole_entry(content_of(each)) for each in (given, own))
        if not _is_quantity(ours) or (self.measured and not isinstance(theirs, int | float)):
            return True
        return _is_quantity(theirs)

    def hold(self, value: Value) -> bool:
        number = sole_entry(content_of(value))
        if not isinstance(number, int | float):
            return False
        low = -math.inf if self.at_least is None else self.at_least
        high = math.inf if self.at_most is None else self.at_most
        if low <= number <= high or abs(number) > 1e300:
            return low <= number <= high
        return any(math.isclose(number, each, rel_tol=2e-7, abs_tol=0 if each else 1e-12) for each in (low, high))

    def explain(self, value: Value) -> str:
        limits = {"at least": self.at_least, "at most": self.at_most}
        needed = listed(f"{words} {show(limit)}" for words, limit in limits.items() if limit is not None)
        opening = "Your answer scores" if self.measured else "You gave"
        return f"{opening} {quote(content_of(value))}, and {needed} is needed."


def measure_of(theirs: Any, own: Any, arguments: Arguments) -> float:
    """It gets the student's own type or, if it fails on that and isn't about types, the solution's."""
    from grader.values.reshaping import shaped_like

    assert arguments.measure
    try:
        return float(arguments.measure(theirs))
    except Exception:
        if not inspect.isfunction(arguments.measure) or _ABOUT_TYPES.intersection(arguments.measure.__code__.co_names):
            raise
        return float(arguments.measure(shaped_like(own, theirs)))


def _is_quantity(content: Any) -> bool:
    return not isinstance(content, bool) and (
        isinstance(content, int) or (isinstance(content, float) and math.isfinite(content))
    )
