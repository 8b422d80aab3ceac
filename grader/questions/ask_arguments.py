"""The arguments that an author passes to `ask`, and the checks that they make sense together."""

from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from typing import Any

from grader.common.base import require
from grader.values.table_layout import ASPECT


@dataclass(frozen=True)
class Mistake:
    """A typical wrong answer: what it gives (for a function question, a function) and what to tell the student."""

    id: str
    value: Any
    feedback: str
    _: KW_ONLY
    credit: float = 0
    also: Sequence[Any] = ()

    def __post_init__(self) -> None:
        require(0 <= self.credit < 1, f"the credit of {self.id!r} is a share of the points: from 0 to below 1")


@dataclass(frozen=True, kw_only=True)
class Arguments:
    """The arguments of one call of `ask`. `grader.author.ask` says what each one means."""

    name: str
    points: float
    kind: str | None
    hint: str
    follows: Sequence[str]
    mistakes: Sequence[Mistake]
    also: Sequence[Any]
    options: Sequence[Any]
    tolerance: float | None
    relative_tolerance: float | None
    any_order: bool
    in_order: bool
    extra_columns: bool
    at_least: float | None
    at_most: float | None
    measure: Callable[[Any], float] | None
    cases: Sequence[tuple[Any, ...]]
    public: int
    forbid: Sequence[str]
    require: Sequence[str]
    predicts: Any
    attributes: Sequence[str]
    rubric: str | Mapping[str, float]
    extra_credit: bool
    per_case: bool
    unnamed: bool
    stored_in: str
    strict: Sequence[str]
    review_if_wrong: bool

    def __post_init__(self) -> None:
        for label in ("follows", "forbid", "require", "attributes", "options", "also", "strict"):
            given = getattr(self, label)
            require(not isinstance(given, str), f"{label}= takes a list, such as [{given!r}]")
        for label in ("tolerance", "relative_tolerance"):
            require((getattr(self, label) or 0) >= 0, f"{label}= can't be below 0")
        require(not (self.any_order and self.in_order), "any_order= and in_order= contradict each other")
        require(self.unnamed or not self.stored_in, "stored_in= needs unnamed=True")
        require(
            all(ASPECT.fullmatch(str(each)) for each in self.strict),
            'strict= takes "index", "column order" and "dtype of NAME"',
        )
        require(0 <= self.points < 1e6, "points= can't be below 0")
        require(not self.per_case or len(self.cases) > 0, "per_case= needs cases=")
        require(not (self.per_case and self.measure), "per_case= and measure= contradict each other")
        require(
            all(isinstance(case, tuple) for case in self.cases), "each of cases= is a tuple of arguments, such as (x,)"
        )
        require(
            isinstance(self.rubric, str) or _is_rubric(self.rubric),
            'rubric= takes a text, or items with their points, such as {"Names the cause": 1, "No example": -0.5}',
        )
        ids = [mistake.id for mistake in self.mistakes]
        require(len(set(ids)) == len(ids), "two mistakes share an id: use also= for more values")

    @property
    def given(self) -> list[str]:
        """The names of the arguments that have another value than their default."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return [name for name, value in values.items() if (value != 1 if name == "public" else _is_set(value))]


def _is_set(argument: object) -> bool:
    return len(argument) > 0 if isinstance(argument, Sized) else argument is not None and argument is not False


def _is_rubric(items: object) -> bool:
    return isinstance(items, Mapping) and all(
        isinstance(text, str) and text.strip() and isinstance(points, Real) and abs(float(points)) < 1e6
        for text, points in items.items()
    )
