"""The functions that a solution's marking cells call. See docs/reference/author-api.md.

In the author's own Jupyter they only check their arguments. In the grader's kernel they report the answer key.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar, overload

import numpy as np

from grader.common.base import GraderError
from grader.execution.kernel.solution_reporter import SolutionReporter
from grader.questions.ask_arguments import Arguments, Mistake
from grader.questions.registry import kind_for
from grader.student import api

__all__ = ["Mistake", "ask", "exercise", "redraw", "test"]

Drawer = TypeVar("Drawer", bound=Callable[[np.random.Generator], dict[str, Any]])


def exercise(
    *,
    data: Sequence[str] = (),
    givens: Sequence[str] = (),
    private: Sequence[str] = (),
    mode: Literal["practice", "exam"] = "exam",
    variants: int = 0,
) -> None:
    """Declares the exercise's files and givens. The build reads this call as text, so it takes only literals.

    The stub holds the right answers only with `mode="practice"`, since a student can read whatever it holds.
    """
    if isinstance(api.recorder, SolutionReporter):
        api.recorder.givens, api.recorder.files, api.recorder.variants = givens, data, variants
    api.make_importable([*data, *private])


def ask(
    name: str,
    *,
    points: float = 1,
    kind: str | None = None,
    hint: str = "",
    follows: Sequence[str] = (),
    mistakes: Sequence[Mistake] = (),
    also: Sequence[Any] = (),
    options: Sequence[Any] = (),
    tolerance: float | None = None,
    relative_tolerance: float | None = None,
    any_order: bool = False,
    in_order: bool = False,
    extra_columns: bool = False,
    at_least: float | None = None,
    at_most: float | None = None,
    measure: Callable[[Any], float] | None = None,
    cases: Sequence[tuple[Any, ...]] = (),
    public: int = 1,
    forbid: Sequence[str] = (),
    require: Sequence[str] = (),
    predicts: Any = None,
    attributes: Sequence[str] = (),
    rubric: str | Mapping[str, float] = "",
    extra_credit: bool = False,
    per_case: bool = False,
    unnamed: bool = False,
    stored_in: str = "",
    strict: Sequence[str] = (),
    review_if_wrong: bool = False,
) -> None:
    """Makes `name` a question. Its value in the solution at this point is the right answer."""
    arguments = Arguments(**locals())
    question_kind = kind_for(arguments, api.namespace())
    if isinstance(api.recorder, SolutionReporter):
        api.recorder.ask(question_kind, arguments)
    elif not api.recorder:
        for misuse in question_kind.misuses_in(arguments, api.namespace().get(name)):
            raise GraderError(misuse)


@overload
def test(question: Callable[[], object], /) -> Any: ...
@overload
def test(
    question: str = "", /, *, points: float = 1, hidden: bool | None = None, hint: str = "", extra_credit: bool = False
) -> Callable[[Callable[[], object]], Any]: ...
def test(question: Any = "", /, **_: Any) -> Any:
    """Decorates a function that passes or raises. The build reads it as text; in Jupyter it runs at once."""

    def decorate(function: Callable[[], object]) -> Any:
        if not api.recorder:
            function()
        return api.namespace().get(function.__name__, function)  # It may be named after what it tests.

    return decorate(question) if callable(question) else decorate


test.__test__ = False  # type: ignore[attr-defined]  # Or pytest would collect it.


@overload
def redraw(draw: Drawer, /) -> Drawer: ...
@overload
def redraw(*, seed: int = 0, times: int = 1) -> Callable[[Drawer], Drawer]: ...
def redraw(draw: Any = None, /, *, seed: int = 0, times: int = 1) -> Any:
    """Decorates a function from a NumPy generator to a dict of other givens or data files, by name."""
    if draw is None:
        return lambda function: _redraw(function, range(seed, seed + times))
    return _redraw(draw, range(seed, seed + times))


def _redraw(draw: Drawer, seeds: range) -> Drawer:
    if isinstance(api.recorder, SolutionReporter):
        api.recorder.redraw(draw, seeds)
    return draw
