"""What the marking cells of a solution use. See docs/authoring.md.

In the author's own Jupyter these only check their arguments; in the grader's kernel they report the key.
"""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeVar, overload

import numpy as np
import pandas as pd
from msgspec.structs import replace

from grader import student
from grader.kernel import probe
from grader.kernel.calls import call
from grader.marking.words import form_of
from grader.model import Answer, Asked, Expected, GraderError, Kind, KnownMistake, Override, Question, Redrawn, Watch
from grader.values.capture import capture, fingerprint
from grader.values.plain import Opaque, Pickled, Plot, Raised, Recipe, Value, leaves
from grader.values.rebuild import shaped_like, unpack

__all__ = ["Mistake", "ask", "exercise", "redraw"]

Drawer = TypeVar("Drawer", bound=Callable[[np.random.Generator], dict[str, Any]])
_givens: list[str] = []
_files: list[str] = []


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
        _require(0 <= self.credit < 1, f"the credit of {self.id!r} is a share of the points: from 0 to below 1")


def exercise(
    *,
    data: Sequence[str] = (),
    givens: Sequence[str] = (),
    private: Sequence[str] = (),
    mode: Literal["practice", "exam"] = "practice",
) -> None:
    """Declares the exercise's files and givens. The build reads this call as text, so it takes only literals."""
    _givens[:], _files[:] = givens, data
    student.make_importable([*data, *private])


def ask(
    name: str,
    *,
    points: float = 1,
    kind: Kind | None = None,
    hint: str = "",
    follows: Sequence[str] = (),
    mistakes: Sequence[Mistake] = (),
    also: Sequence[Any] = (),
    options: Sequence[Any] = (),
    tolerance: float | None = None,
    any_order: bool = False,
    extra_columns: bool = False,
    at_least: float | None = None,
    at_most: float | None = None,
    measure: Callable[[Any], float] | None = None,
    cases: Sequence[tuple[Any, ...]] = (),
    public: int = 1,
    forbid: Sequence[str] = (),
    predicts: Any = None,
    attributes: Sequence[str] = (),
    rubric: str = "",
) -> None:
    """Makes `name` a question. Its value in the solution at this point is the right answer."""
    lists = {"follows": follows, "forbid": forbid, "attributes": attributes, "options": options, "also": also}
    for label, given in lists.items():
        _require(not isinstance(given, str), f"{label}= takes a list, such as [{given!r}]")
    _require(points > 0, "points= must be above 0")
    _require(all(isinstance(case, tuple) for case in cases), "each of cases= is a tuple of arguments, such as (x,)")
    _require(
        len({each.id for each in mistakes}) == len(mistakes), "two mistakes share an id: use also= for more values"
    )
    if predicts is not None:
        cases, public = [(predicts,)], 0
    watch = Watch(name, bool(cases), "" if predicts is None else "predict", tuple(attributes), tuple(forbid))
    namespace = student.namespace()
    _require(kind == "written" or name in namespace, f"the solution has not set `{name}` before this cell")
    thing = namespace.get(name)
    _require(bool(cases) or not callable(thing), f"`{name}` is a function, so it needs cases=[(argument, ...), ...]")
    if not (active := probe.active):
        return

    def observed(each: Any) -> Value:
        return _observe(watch, each, cases)

    if active.brief.role == "rework":
        slip = next((each for each in active.brief.overrides if each.name == name), None)
        answer = _reworked(watch, namespace, cases, slip, mistakes, measure)
        active.report(replace(answer, also=tuple(map(observed, also))))
        return

    value = None if kind == "written" else observed(thing)
    for leaf in leaves(value):
        _require(not isinstance(leaf, Raised), f"`{name}` fails on one of its cases: {getattr(leaf, 'error', '')}")
        _require(not isinstance(leaf, Opaque), f"`{name}` gives {getattr(leaf, 'what', '')}, which isn't plain data")
    _require(not isinstance(value, Recipe), f"`{name}` is an estimator: observe it with predicts= or attributes=")
    inferred: Kind = "function" if cases else "choice" if options else "figure" if isinstance(value, Plot) else "number"
    _require(
        kind in (None, inferred, "written") or (kind == "formula" and not cases), f"kind={kind!r} doesn't fit `{name}`"
    )
    expected = Expected(
        right=(value, *map(observed, also)),
        mistakes={each.id: tuple(map(observed, [each.value, *each.also])) for each in mistakes},
        digest="" if cases else fingerprint(thing),
    )
    question = Question(
        id=name,
        kind=kind or inferred,
        points=float(points),
        hint=hint,
        form="" if cases else form_of(value),
        follows=tuple(follows),
        mistakes=tuple(KnownMistake(each.id, each.feedback, each.credit) for each in mistakes),
        expected=(expected,),
        options=tuple(str(option) for option in options),
        tolerance=None if tolerance is None else float(tolerance),
        any_order=any_order,
        extra_columns=extra_columns,
        at_least=float(at_least) if at_least is not None else 1.0 if measure and at_most is None else None,
        at_most=None if at_most is None else float(at_most),
        measured=measure is not None,
        inputs=tuple(capture(case) for case in cases),
        public=min(public, len(cases)),
        method=watch.method,
        attributes=watch.attributes,
        forbid=watch.forbid,
        rubric=rubric,
        givens=active.digests(tuple(_givens)),
    )
    active.report(Asked(question, Pickled(pickle.dumps(list(cases))) if cases else None))


@overload
def redraw(draw: Drawer, /) -> Drawer: ...
@overload
def redraw(*, seed: int = 0, times: int = 1) -> Callable[[Drawer], Drawer]: ...
def redraw(draw: Any = None, /, *, seed: int = 0, times: int = 1) -> Any:
    """Decorates a function from a NumPy generator to a dict of other givens or data files, by name."""
    if draw is None:
        return lambda function: _redraw(function, seed, times)
    return _redraw(draw, seed, times)


def _redraw(draw: Drawer, seed: int, times: int) -> Drawer:
    active, namespace = probe.active, student.namespace()
    for turn in range(times if active and active.brief.role == "key" else 0):
        drawn = draw(np.random.default_rng(seed + turn))
        _require(isinstance(drawn, dict) and bool(drawn), f"{draw.__name__} must return a dict by name")
        files = {name: _as_file(new) for name, new in drawn.items() if name in _files}
        overrides = []
        for name, new in (each for each in drawn.items() if each[0] not in files):
            _require(name in namespace, f"{draw.__name__} redraws `{name}`, which is neither set above nor in data=")
            overrides.append(Override(name, fingerprint(namespace[name]), Pickled(pickle.dumps(new))))
        assert active
        active.report(Redrawn(tuple(overrides), files))
    return draw


def _as_file(content: Any) -> bytes:
    content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
    _require(isinstance(content, str | bytes), "a redrawn file is a DataFrame (saved as CSV), text or bytes")
    return content.encode() if isinstance(content, str) else bytes(content)


def _observe(watch: Watch, thing: Any, cases: Sequence[tuple[Any, ...]]) -> Value:
    if watch.called:
        return call(replace(watch, forbid=()), thing, cases).value
    answer = probe.answer_in({watch.name: thing}, watch)
    return answer.value if answer else None


def _reworked(
    watch: Watch,
    namespace: dict[str, Any],
    cases: Sequence[tuple[Any, ...]],
    slip: Override | None,
    mistakes: Sequence[Mistake],
    measure: Callable[[Any], float] | None,
) -> Answer:
    """The answer when the solution goes on from a student's values."""
    if slip and measure:
        theirs = unpack(slip.parcel)
        if watch.method:
            theirs = shaped_like(np.asarray(getattr(namespace[watch.name], watch.method)(*cases[0])), theirs[0])
        elif not cases:
            theirs = shaped_like(namespace[watch.name], theirs)
        return Answer(watch.name, None, measure=float(measure(theirs)))
    if slip and cases:
        # A student's function never leaves their kernel; the mistake that it matched stands in for it.
        namespace[watch.name] = next(each.value for each in mistakes if each.id == slip.parcel)
    return Answer(watch.name, _observe(watch, namespace.get(watch.name), cases))


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise GraderError(problem)
