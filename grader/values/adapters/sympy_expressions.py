"""The adapter for SymPy. Two expressions count as equal when they have the same values at many fixed points.

An expression is evaluated in the kernel that made it, so the grader needs no SymPy. Its tree of operations is captured
too. The grader uses the trees to compare formulas near their discontinuities. Where an author's own function judges
the answer (`measure=` in `ask`), a tree is put together again from SymPy's classes, so that no text is ever parsed.
"""

import random
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from grader.common.plain_values import Opaque, Typed
from grader.values.adapters.adapter import Capturer, ConvertPart
from grader.values.compare import Comparison, SelfComparing
from grader.values.content import Array, Content, ExactNumber, is_number
from grader.values.differences import Difference, wrong_form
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
    """The content of an expression with symbols in it: its values at the fixed points, and its tree."""

    text: str
    tree: Tree
    values: Array  # NaN where it has none.
    allowed: Array  # The points that fit its symbols' assumptions.
    form = "a formula"

    def as_text(self) -> str:
        return self.text

    def sort_key(self) -> tuple[Any, ...]:
        if self.text.isidentifier():  # As a label, a symbol is its name.
            return 1, self.text
        return 4, float(f"{np.nan_to_num(self.values[0].real + 0.618 * self.values[0].imag):.8g}")

    def difference(self, actual: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(actual, _Formula):
            return Difference(actual) if is_number(actual) else wrong_form(actual, "a formula in SymPy")
        expected_values, actual_values = self.values, actual.values
        counted = self.allowed & np.isfinite(expected_values)
        if (real := counted & _is_real(expected_values)).sum() >= _FEWEST_POINTS and real[: len(_POSITIVE)].any():
            # A real formula is compared where it is real. At negative points, log(x) + log(y) is complex.
            counted = real & (_is_real(actual_values) | (np.arange(len(expected_values)) < len(_POSITIVE)))
        with np.errstate(all="ignore"):
            expected_values, actual_values = expected_values[counted], actual_values[counted]
            close = abs(actual_values - expected_values) <= _PRECISION * (
                abs(expected_values) + 1e-3 * np.median(abs(expected_values))
            )
            # One form may have a hole where the other has none, as (x**2 - 1) / (x - 1) has at 1.
            close |= np.isnan(actual_values) & np.array([is_integer for *_, is_integer in _POINTS])[counted]
        if not comparison.rule.is_exact:  # The author has set a tolerance.
            close |= comparison.rule(actual_values, expected_values, 0)
        is_equal = close.all() and np.isfinite(actual_values).sum() >= _FEWEST_POINTS
        return None if is_equal and self._around_breaks(actual, comparison) != "different" else Difference(actual)

    def not_compared(self, actual: Content, comparison: Comparison) -> str:
        if isinstance(actual, _Formula) and self._around_breaks(actual, comparison) == "unknown":
            return "Your formula is right for the values that were tried, but the grader can't compare it for all."
        return ""

    def _around_breaks(self, actual: "_Formula", comparison: Comparison) -> Agreement:
        """Compares the two formulas near the places where either one jumps or has a corner."""
        tolerance = None if comparison.rule.is_exact else partial(comparison.rule, noise=0)
        return agreement(actual.tree, self.tree, tolerance)


def _is_real(values: Array) -> Array:
    return np.asarray(np.isfinite(values) & (abs(values.imag) <= 1e-20 * abs(values.real)))


def capture(obj: Any, capturer: Capturer) -> Any:
    import sympy

    if isinstance(obj, sympy.MatrixBase):
        name = "Matrix" if isinstance(obj, sympy.Matrix) else "ImmutableMatrix"
        return Typed(LIBRARY, name, (capturer.value(obj.tolist()),))
    if not isinstance(obj, sympy.Basic):
        return NotImplemented
    kind, content = _meaning(obj)
    if kind is None:
        return Opaque(f"a SymPy {type(obj).__name__}")
    return Typed(
        LIBRARY,
        kind,
        (capturer.value(content), str(obj)[:300], capturer.value(tree_of(obj)), _is_unfinished(obj)),
    )


def _meaning(obj: Any) -> tuple[str | None, Any]:
    """Returns the kind of a SymPy object and the data that are compared, or (None, None) if it has no known kind."""
    import sympy

    if isinstance(obj, sympy.Integer | sympy.logic.boolalg.BooleanAtom):
        return "plain", int(obj) if isinstance(obj, sympy.Integer) else bool(obj)
    if isinstance(obj, sympy.Float) or obj in (sympy.oo, -sympy.oo, sympy.nan):
        return "plain", float(obj)
    if isinstance(obj, sympy.FiniteSet | sympy.Tuple) or obj is sympy.S.EmptySet:
        return "plain", tuple(obj) if isinstance(obj, sympy.Tuple) else set(obj)
    if isinstance(obj, sympy.Interval):
        return "region", {(obj.start, obj.end, bool(obj.left_open), bool(obj.right_open))}
    if isinstance(obj, sympy.Union):
        parts = [_meaning(argument)[1] for argument in obj.args]
        return ("region", set().union(*parts)) if None not in parts else (None, None)
    if (region := _region_of(obj)) is not None:
        return _meaning(region)
    if isinstance(obj, sympy.And | sympy.Or):
        return "conditions", [type(obj).__name__, set(obj.args)]
    if isinstance(obj, sympy.Rel):
        greater = isinstance(obj, sympy.Gt | sympy.Ge)
        relation = obj.reversed if greater else obj
        sides = _sampled(relation.lhs - relation.rhs, scaled=True, signed=relation.rel_op in ("<", "<="))
        return ("relation", [relation.rel_op, sides]) if sides else (None, None)
    if isinstance(obj, sympy.Poly | sympy.Expr) and (sampled := _sampled(obj.as_expr())):
        return "inexact" if obj.has(sympy.Float) else "exact", sampled
    return None, None


def _region_of(condition: Any) -> Any:
    """Returns the set of real numbers that an inequality in one symbol allows. None for anything else."""
    import sympy

    if isinstance(condition, sympy.And | sympy.Or | sympy.Rel) and not isinstance(condition, sympy.Eq):
        with suppress(NotImplementedError, TypeError, ValueError):
            region = condition.as_set() if len(condition.free_symbols) == 1 else None
            return region if isinstance(region, sympy.Interval | sympy.Union) and _meaning(region)[0] else None
    return None


def _is_unfinished(obj: Any) -> bool:
    """Whether it has an operation left to do. `Integral(f, x)` equals the answer, but only repeats the question."""
    import sympy

    operations = (sympy.Derivative, sympy.Integral, sympy.Limit, sympy.Sum, sympy.Product)
    return any(atom.doit(deep=False) != atom for atom in obj.atoms(*operations))


def _sampled(expression: Any, scaled: bool = False, signed: bool = False) -> list[bytes] | None:
    """Returns the expression's values at the fixed points, and a mask of the points that its symbols allow.

    With `scaled`, the values are divided by the first, since any multiple of an equation says the same. `signed` keeps
    their signs, for an inequality. Returns None if too few points give a value.
    """
    import sympy

    expression = _concrete(expression)
    symbols = sorted(expression.free_symbols, key=str)
    values, allowed = [], []
    for index in range(len(_POINTS) if symbols else 1):
        point = {symbol: _coordinate(str(symbol), index) for symbol in symbols}
        allowed.append(all(_fits(number, each) for each, number in point.items()))
        values.append(_value_at(expression, point))
    samples, counted = np.resize(np.array(values), len(_POINTS)), np.resize(np.array(allowed), len(_POINTS))
    if (counted & np.isfinite(samples)).sum() < _FEWEST_POINTS or expression is sympy.zoo:
        return None
    if scaled and len(usable := samples[np.isfinite(samples) & (samples != 0)]):
        samples = samples / (abs(usable[0]) if signed else usable[0])
    return [samples.tobytes(), counted.tobytes()]


def _concrete(expression: Any) -> Any:
    """Returns the expression with a fixed smooth function for each unknown one, and derivatives and sums worked out."""
    import sympy
    from sympy.core.function import AppliedUndef

    def stand_in(call: Any) -> Any:
        rates = [_coordinate(f"{call.func} {index}", 0) for index in range(len(call.args) + 1)]
        mixed = sum(rate * argument for rate, argument in zip(rates, call.args, strict=False))
        return sympy.exp(mixed) + sympy.sin(mixed * rates[-1] + 1) + 2

    return expression.removeO().replace(lambda each: isinstance(each, AppliedUndef), stand_in).doit()


def _coordinate(name: str, index: int) -> Any:
    """Returns the value of the symbol `name` at the point `index`. Every kernel gets the same."""
    import sympy

    low, high, is_integer = _POINTS[index]
    number = random.Random(f"{name} {index}").uniform(low, high)
    # An odd numerator over an even denominator is never a whole number, where a formula may have a pole.
    return sympy.Integer(round(number)) if is_integer else sympy.Rational(2 * round(number * 5003) + 1, 10008)


def _fits(number: Any, symbol: Any) -> bool:
    """Whether a number meets a symbol's assumptions, such as being positive or an integer."""
    assumed = getattr(symbol, "assumptions0", {})
    facts = ("positive", "negative", "integer", "even", "odd", "prime")
    return all(assumed[fact] == getattr(number, f"is_{fact}") for fact in facts if assumed.get(fact) is not None)


def _value_at(expression: Any, point: dict[Any, Any]) -> complex:
    """Returns the expression's value at one point, or NaN if it has none."""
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
    """Whether a tiny value is only rounding error, which shows in its changing at a higher precision."""
    finer = expression.xreplace({symbol: each.evalf(80) for symbol, each in point.items()}).evalf(50)
    return bool(abs(complex(finer) - found) > 1e-6 * abs(found))


def read(value: Typed, convert_part: ConvertPart) -> Content:
    content = _read_meaning(value, convert_part)
    return _Unfinished(str(value.items[1]), content) if value.items[3:] == (True,) else content


def _read_meaning(value: Typed, convert_part: ConvertPart) -> Content:
    """Returns the content of a captured SymPy object. A formula that is constant becomes a number."""
    content = convert_part(value.items[0])
    if value.type in ("plain", "Matrix", "ImmutableMatrix"):
        return content
    text = str(value.items[1])
    if value.type in ("region", "conditions"):
        return _Parts(text, content)
    tree = convert_part(value.items[2])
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
    return ExactNumber(constant.real) if value.type == "exact" else constant.real


def _constant_tree(number: complex) -> Tree:
    real, imaginary = (["Float", *each.as_integer_ratio()] for each in (number.real, number.imag))
    return [real, imaginary, ["", "ImaginaryUnit", 0], ["", "Mul", 2], ["", "Add", 2]]


def _samples(parts: list[bytes]) -> tuple[Array, Array]:
    return np.frombuffer(parts[0], complex).reshape(len(_POINTS)), np.frombuffer(parts[1], bool).reshape(len(_POINTS))


@dataclass(frozen=True, eq=False)
class _Relation(_Formula):
    """The content of an equation or inequality. Its values are those of one side minus the other."""

    operator: str
    form = "an equation or inequality"

    def difference(self, actual: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(actual, _Relation):
            return wrong_form(actual, self.form)
        return super().difference(actual, comparison) if actual.operator == self.operator else Difference(actual)


@dataclass(frozen=True, eq=False)
class _Parts(SelfComparing):
    """The content of a range of numbers, or of conditions joined by "and" or "or", which is compared part by part."""

    text: str
    parts: Content
    form = "a range or condition"

    def as_text(self) -> str:
        return self.text

    def difference(self, actual: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(actual, _Parts):
            return Difference(actual) if isinstance(actual, _Relation) else wrong_form(actual, self.form)
        return Difference(actual) if comparison.difference(actual.parts, self.parts) else None


class _Unfinished(_Parts):
    """The content of an expression that SymPy could still work out. It is accepted only if the solution's is so too."""

    form = "an expression with a derivative, integral, sum or limit still to work out"

    def difference(self, actual: Content, comparison: Comparison) -> Difference | None:
        return comparison.difference(actual.parts if isinstance(actual, _Unfinished) else actual, self.parts)


def restore(value: Typed, convert_part: ConvertPart) -> Any:
    import sympy

    if value.type in ("Matrix", "ImmutableMatrix"):
        rows = convert_part(value.items[0])
        if not all(isinstance(each, sympy.Basic) for row in rows for each in row):  # SymPy would parse text.
            raise ValueError("no matrix")
        return (sympy.Matrix if value.type == "Matrix" else sympy.ImmutableMatrix)(rows)
    return expression_of(convert_part(value.items[2]))
