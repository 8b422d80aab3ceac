"""Bounds on an answer, or on a measure of it, that take the place of an expected value: `at_least=` and `at_most=`."""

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
    """The range in which a right answer lies. Practice keys store this record."""

    at_least: float | None = None
    at_most: float | None = None
    measured: bool = False  # They apply to a measure that only the solution can take.

    @classmethod
    def declared(cls, arguments: Arguments) -> "Bounds | None":
        """Returns the bounds that a call of `ask` sets, if any. A `measure=` alone must give at least 1."""
        low, high = (None if each is None else float(each) for each in (arguments.at_least, arguments.at_most))
        if low is None and high is None:
            return cls(at_least=1.0, measured=True) if arguments.measure else None
        return cls(low, high, arguments.measure is not None)

    def admit(self, actual: Value, own: Value) -> bool:
        """Whether the value is of a kind that the bounds apply to. `own` is the solution's value.

        If that is a number, then the student's must be a finite number too, and not `True` or `False`.
        """
        student_value, solution_value = (sole_entry(content_of(each)) for each in (actual, own))
        if not _is_quantity(solution_value) or (self.measured and not isinstance(student_value, int | float)):
            return True
        return _is_quantity(student_value)

    def hold(self, value: Value) -> bool:
        """Whether the value is a number within the bounds, allowing for float noise."""
        number = sole_entry(content_of(value))
        if not isinstance(number, int | float):
            return False
        low = -math.inf if self.at_least is None else self.at_least
        high = math.inf if self.at_most is None else self.at_most
        if low <= number <= high or abs(number) > 1e300:
            return low <= number <= high
        return any(math.isclose(number, each, rel_tol=2e-7, abs_tol=0 if each else 1e-12) for each in (low, high))

    def explain(self, value: Value) -> str:
        """Returns the feedback for a value outside the bounds."""
        limits = {"at least": self.at_least, "at most": self.at_most}
        needed = listed(f"{relation} {show(limit)}" for relation, limit in limits.items() if limit is not None)
        opening = "Your answer scores" if self.measured else "You gave"
        return f"{opening} {quote(content_of(value))}, and {needed} is needed."


def measure_of(student_value: Any, own: Any, arguments: Arguments) -> float:
    """Applies the author's measure to a student's value.

    If that fails and the measure isn't about types, it is tried again with the value in the container that `own` has.
    """
    from grader.values.reshaping import shaped_like

    assert arguments.measure
    try:
        return float(arguments.measure(student_value))
    except Exception:
        if not inspect.isfunction(arguments.measure) or _ABOUT_TYPES.intersection(arguments.measure.__code__.co_names):
            raise
        return float(arguments.measure(shaped_like(own, student_value)))


def _is_quantity(content: Any) -> bool:
    return not isinstance(content, bool) and (
        isinstance(content, int) or (isinstance(content, float) and math.isfinite(content))
    )
