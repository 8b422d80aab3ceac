"""SymPy: expressions are equal when they have the same values at many fixed points.

An expression is evaluated in the kernel that made it, so the grader needs no SymPy. Its tree crosses too. The grader
compares trees around their breaks, and for `measure=` a tree is put together again from SymPy's own classes: no text is
ever parsed.
"""

import random
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from grader.common.plain_values import Opaque, Typed
from grader.values.adapters.adapter import Capturer, Inner
from grader.values.compare import Comparison, SelfComparing
from grader.values.content import Array, Content, Exact, is_number
from grader.values.describing.differences import Difference, wrong_form
from grader.values.symbolic.discontinuities import Agreement, agreement
from grader.values.symbolic.sympy_trees import expression_of, tree_of
from grader.values.symbolic.trees import BREAKING, Tree, operations_in
from grader.values.uncompared import PartlyComparing

LIBRARY, IS_DATA = "sympy", True
# The range of every symbol at each point, and whether it is an integer there.
_POSITIVE = [(0.05, 0.95, False)] * 6 + [(0.2, 3, False)] * 6 + [(3, 20, False)] * 3 + [(1, 9, True)] * 7
_POINTS = [*_POSITIVE, *[(-3, 3, False)] * 8, *[(-20, -3, False)] * 2, *[(-1, 0, False)] * 2, *[(-6, -1, True)] * 2]
_FEWEST_POINTS = 3
_PRECISION = 1e-10


@dataclass(frozen=True, eq=False)
class _Formula(PartlyComparing):
    text: str
    tree: Tree
    values: Array  # NaN where it has none.
    allowed: Array  # The points that fit its symbols' assumptions.
    form = "a formula"

    def shown(self) -> str:
        return self.text

    def sort_key(self) -> tuple[Any, ...]:
        if self.text.isidentifier():  # As a label, a symbol is its name.
            return 1, self.text
        return 4, float(f"{np.nan_to_num(self.values[0].real + 0.618 * self.values[0].imag):.8g}")

    def difference(self, given: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(given, _Formula):
            return Difference(given) if is_number(given) else wrong_form(given, "a formula in SymPy")
        ours, theirs = self.values, given.values
        counted = self.allowed & np.isfinite(ours)
        if (real := counted & _is_real(ours)).sum() >= _FEWEST_POINTS and real[: len(_POSITIVE)].any():
            # A real formula is compared where it is real. Among negatives log(x * y) and log(x) + log(y) aren't both.
            counted = real & (_is_real(theirs) | (np.arange(len(ours)) < len(_POSITIVE)))
        with np.errstate(all="ignore"):
            ours, theirs = ours[counted], theirs[counted]
            close = abs(theirs - ours) <= _PRECISION * (abs(ours) + 1e-3 * np.median(abs(ours)))
            # One form may have a hole where the other has none, as (x**2 - 1) / (x - 1) has at 1.
            close |= np.isnan(theirs) & np.array([is_integer for *_, is_integer in _POINTS])[counted]
        if not comparison.rule.exact_counts:  # The author has set a tolerance.
            close |= comparison.rule(theirs, ours, 0)
        is_equal = close.all() and np.isfinite(theirs).sum() >= _FEWEST_POINTS
        return None if is_equal and self._around_breaks(given, comparison) != "different" else Difference(given)

    def not_compared(self, given: Content, comparison: Comparison) -> str:
        if isinstance(given, _Formula) and self._around_breaks(given, comparison) == "unknown":
            return "Your formula is right for the values that were tried, but the grader can't compare it for all."
        return ""

    def _around_breaks(self, given: "_Formula", comparison: Comparison) -> Agreement:
        tolerance = None if comparison.rule.exact_counts else partial(comparison.rule, noise=0)
        return agreement(given.tree, self.tree, tolerance)


def _is_real(values: Array) -> Array:
    return np.asarray(np.isfinite(values) & (abs(values.imag) <= 1e-20 * abs(values.real)))


def capture(thing: Any, capturer: Capturer) -> Any:
    import sympy

    if isinstance(thing, sympy.MatrixBase):
        name = "Matrix" if isinstance(thing, sympy.Matrix) else "ImmutableMatrix"
        return Typed(LIBRARY, name, (capturer.value(thing.tolist()),))
    if not isinstance(thing, sympy.Basic):
        return NotImplemented
    kind, content = _meaning(thing)
    if kind is None:
        return Opaque(f"a SymPy {type(thing).__name__}")
    return Typed(
        LIBRARY,
        kind,
        (capturer.value(content), str(thing)[:300], capturer.value(tree_of(thing)), _is_unfinished(thing)),
    )


def _meaning(thing: Any) -> tuple[str | None, Any]:
    import sympy

    if isinstance(thing, sympy.Integer | sympy.logic.boolalg.BooleanAtom):
        return "plain", int(thing) if isinstance(thing, sympy.Integer) else bool(thing)
    if isinstance(thing, sympy.Float) or thing in (sympy.oo, -sympy.oo, sympy.nan):
        return "plain", float(thing)
    if isinstance(thing, sympy.FiniteSet | sympy.Tuple) or thing is sympy.S.EmptySet:
        return "plain", tuple(thing) if isinstance(thing, sympy.Tuple) else set(thing)
    if isinstance(thing, sympy.Interval):
        return "region", {(thing.start, thing.end, bool(thing.left_open), bool(thing.right_open))}
    if isinstance(thing, sympy.Union):
        parts = [_meaning(each)[1] for each in thing.args]
        return ("region", set().union(*parts)) if None not in parts else (None, None)
    if (region := _region_of(thing)) is not None:
        return _meaning(region)
    if isinstance(thing, sympy.And | sympy.Or):
        return "conditions", [type(thing).__name__, set(thing.args)]
    if isinstance(thing, sympy.Rel):
        greater = isinstance(thing, sympy.Gt | sympy.Ge)
        relation = thing.reversed if greater else thing
        sides = _sampled(relation.lhs - relation.rhs, scaled=True, signed=relation.rel_op in ("<", "<="))
        return ("relation", [relation.rel_op, sides]) if sides else (None, None)
    if isinstance(thing, sympy.Poly | sympy.Expr) and (sampled := _sampled(thing.as_expr())):
        return "inexact" if thing.has(sympy.Float) else "exact", sampled
    return None, None


def _region_of(condition: Any) -> Any:
    """The real numbers that an inequality in one symbol allows."""
    import sympy

    if isinstance(condition, sympy.And | sympy.Or | sympy.Rel) and not isinstance(condition, sympy.Eq):
        with suppress(NotImplementedError, TypeError, ValueError):
            region = condition.as_set() if len(condition.free_symbols) == 1 else None
            return region if isinstance(region, sympy.Interval | sympy.Union) and _meaning(region)[0] else None
    return None


def _is_unfinished(thing: Any) -> bool:
    """`Integral(f, x)` equals the answer, and only says the question again."""
    import sympy

    operations = (sympy.Derivative, sympy.Integral, sympy.Limit, sympy.Sum, sympy.Product)
    return any(each.doit(deep=False) != each for each in thing.atoms(*operations))


def _sampled(expression: Any, scaled: bool = False, signed: bool = False) -> list[bytes] | None:
    """Its values and the allowed points. An equation is `scaled`, since any multiple of it says the same."""
    import sympy

    expression = _concrete(expression)
    symbols = sorted(expression.free_symbols, key=str)
    values, allowed = [], []
    for index in range(len(_POINTS) if symbols else 1):
        point = {each: _coordinate(str(each), index) for each in symbols}
        allowed.append(all(_fits(number, each) for each, number in point.items()))
        values.append(_value_at(expression, point))
    samples, counted = np.resize(np.array(values), len(_POINTS)), np.resize(np.array(allowed), len(_POINTS))
    if (counted & np.isfinite(samples)).sum() < _FEWEST_POINTS or expression is sympy.zoo:
        return None
    if scaled and len(usable := samples[np.isfinite(samples) & (samples != 0)]):
        samples = samples / (abs(usable[0]) if signed else usable[0])
    return [samples.tobytes(), counted.tobytes()]


def _concrete(expression: Any) -> Any:
    """With a fixed smooth function for each unknown one, and derivatives and sums worked out."""
    import sympy
    from sympy.core.function import AppliedUndef

    def stand_in(call: Any) -> Any:
        rates = [_coordinate(f"{call.func} {index}", 0) for index in range(len(call.args) + 1)]
        mixed = sum(rate * each for rate, each in zip(rates, call.args, strict=False))
        return sympy.exp(mixed) + sympy.sin(mixed * rates[-1] + 1) + 2

    return expression.removeO().replace(lambda each: isinstance(each, AppliedUndef), stand_in).doit()


def _coordinate(name: str, index: int) -> Any:
    import sympy

    low, high, is_integer = _POINTS[index]
    number = random.Random(f"{name} {index}").uniform(low, high)
    return sympy.Integer(round(number)) if is_integer else sympy.Rational(2 * round(number * 5003) + 1, 10008)


def _fits(number: Any, symbol: Any) -> bool:
    assumed = getattr(symbol, "assumptions0", {})
    facts = ("positive", "negative", "integer", "even", "odd", "prime")
    return all(assumed[fact] == getattr(number, f"is_{fact}") for fact in facts if assumed.get(fact) is not None)


def _value_at(expression: Any, point: dict[Any, Any]) -> complex:
    # Floats, so that a tower of powers isn't worked out exactly.
    for numbers in ({symbol: each.evalf(40) for symbol, each in point.items()}, point):
        with suppress(TypeError, ValueError, ArithmeticError):
            value = expression.xreplace(numbers).evalf(25)
            if np.isfinite(found := complex(value)) and (found or abs(value) == 0):  # Not too small to hold.
                # What is left of terms that cancel.
                return 0j if abs(found) < 1e-30 and _is_noise(expression, point, found) else found
        if not all(each.is_Integer for each in point.values()):
            break
    return complex(np.nan)


def _is_noise(expression: Any, point: dict[Any, Any], found: complex) -> bool:
    finer = expression.xreplace({symbol: each.evalf(80) for symbol, each in point.items()}).evalf(50)
    return bool(abs(complex(finer) - found) > 1e-6 * abs(found))


def read(value: Typed, inner: Inner) -> Content:
    content = _read_meaning(value, inner)
    return _Unfinished(str(value.items[1]), content) if value.items[3:] == (True,) else content


def _read_meaning(value: Typed, inner: Inner) -> Content:
    content = inner(value.items[0])
    if value.type in ("plain", "Matrix", "ImmutableMatrix"):
        return content
    text = str(value.items[1])
    if value.type in ("region", "conditions"):
        return _Parts(text, content)
    tree = inner(value.items[2])
    if value.type == "relation":
        return _Relation(text, tree, *_samples(content[1]), str(content[0]))
    values, allowed = _samples(content)
    known = values[allowed & np.isfinite(values)]
    if abs(known - known[0]).max() > 1e-14 * abs(known[0]) or len(known) < allowed.sum() / 2:
        return _Formula(text, tree, values, allowed)
    constant = complex(known[0])
    if BREAKING & operations_in(tree) and agreement(tree, _constant_tree(constant)) != "equal":
        return _Formula(text, tree, values, allowed)  # `Max(v - 100, 0)` is 0 at all the fixed points.
    if not _is_real(known[:1])[0]:
        return constant
    return Exact(constant.real) if value.type == "exact" else constant.real


def _constant_tree(number: complex) -> Tree:
    real, imaginary = (["Float", *each.as_integer_ratio()] for each in (number.real, number.imag))
    return [real, imaginary, ["", "ImaginaryUnit", 0], ["", "Mul", 2], ["", "Add", 2]]


def _samples(parts: list[bytes]) -> tuple[Array, Array]:
    return np.frombuffer(parts[0], complex).reshape(len(_POINTS)), np.frombuffer(parts[1], bool).reshape(len(_POINTS))


@dataclass(frozen=True, eq=False)
class _Relation(_Formula):
    operator: str
    form = "an equation or inequality"

    def difference(self, given: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(given, _Relation):
            return wrong_form(given, self.form)
        return super().difference(given, comparison) if given.operator == self.operator else Difference(given)


@dataclass(frozen=True, eq=False)
class _Parts(SelfComparing):
    text: str
    parts: Content
    form = "a range or condition"

    def shown(self) -> str:
        return self.text

    def difference(self, given: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(given, _Parts):
            return Difference(given) if isinstance(given, _Relation) else wrong_form(given, self.form)
        return Difference(given) if comparison.difference(given.parts, self.parts) else None


class _Unfinished(_Parts):
    form = "an expression with a derivative, integral, sum or limit still to work out"

    def difference(self, given: Content, comparison: Comparison) -> Difference | None:
        return comparison.difference(given.parts if isinstance(given, _Unfinished) else given, self.parts)


def restore(value: Typed, inner: Inner) -> Any:
    import sympy

    if value.type in ("Matrix", "ImmutableMatrix"):
        rows = inner(value.items[0])
        if not all(isinstance(each, sympy.Basic) for row in rows for each in row):  # SymPy would parse text.
            raise ValueError("no matrix")
        return (sympy.Matrix if value.type == "Matrix" else sympy.ImmutableMatrix)(rows)
    return expression_of(inner(value.items[2]))
