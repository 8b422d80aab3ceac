"""Works out a formula's values with NumPy, from the tree that was captured with it.

A tree is a list of steps in postfix order, such as `("Symbol", name, assumptions)`, `("Rational", 1, 2)` or, for an
operation, `("", "Add", number of arguments)`. It is data from a student's kernel: a step only picks one of the
operations that are listed here, and nothing in it is parsed, imported or run.
"""

import operator
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from grader.values.content import Array

Tree: TypeAlias = Sequence[Sequence[Any]]
Points: TypeAlias = Mapping[str, Array]  # Each symbol's value at every point.

RELATIONS = {
    "StrictLessThan": np.less,
    "LessThan": np.less_equal,
    "StrictGreaterThan": np.greater,
    "GreaterThan": np.greater_equal,
    "Equality": np.equal,
    "Unequality": np.not_equal,
}
_ROUNDINGS: dict[str, Callable[..., Any]] = {
    "floor": np.floor,
    "ceiling": np.ceil,
    "frac": lambda x: x % 1,
    "Mod": np.mod,
}
_BREAKS_AT_ZERO = {"Abs", "sign", "Heaviside", "DiracDelta", "arg", "atan2"}
_BREAKS_WHERE_EQUAL = {"Min", "Max", "KroneckerDelta", "SingularityFunction", *RELATIONS}
BREAKING = {"Piecewise", *_ROUNDINGS, *_BREAKS_AT_ZERO, *_BREAKS_WHERE_EQUAL} - set(RELATIONS)

_CONSTANTS = {"Pi": np.pi, "Exp1": np.e, "ImaginaryUnit": 1j, "BooleanTrue": 1, "BooleanFalse": 0, "NaN": np.nan}
_CONSTANTS |= {"Infinity": 1e200, "NegativeInfinity": -1e200}  # As the bounds in a condition.
_OF_REALS: dict[str, Callable[..., Any]] = {
    **RELATIONS,
    **_ROUNDINGS,
    "Min": lambda *values: reduce(np.minimum, values),
    "Max": lambda *values: reduce(np.maximum, values),
    "Heaviside": lambda x, at_zero=0.5: np.heaviside(x, at_zero),
    "DiracDelta": lambda x, *_: np.where(x == 0, np.inf, 0),
    "KroneckerDelta": np.equal,
    "SingularityFunction": lambda x, start, power: np.where((x >= start) & (power >= 0), abs(x - start) ** power, 0),
    "atan2": np.arctan2,
    "And": lambda *values: np.all(values, axis=0),
    "Or": lambda *values: np.any(values, axis=0),
    "Not": np.logical_not,
    "ITE": np.where,
}
_SMOOTH: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "conjugate")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "sec": lambda x: 1 / np.cos(x),
    "csc": lambda x: 1 / np.sin(x),
    "cot": lambda x: 1 / np.tan(x),
}
_OF_ANY: dict[str, Callable[..., Any]] = {
    **_SMOOTH,
    "Add": lambda *values: reduce(operator.add, values),
    "Mul": lambda *values: reduce(operator.mul, values),
    "Pow": lambda base, power: np.where(_is_real_power(base, power), base.real**power.real, base**power),
    "Abs": np.abs,
    "sign": lambda x: np.where(x == 0, 0, x / abs(x)),
    "re": np.real,
    "im": np.imag,
    "arg": np.angle,
    "ExprCondPair": lambda value, condition: np.array([value, condition]),
    "Piecewise": lambda *pairs: np.select([pair[1] != 0 for pair in pairs], [pair[0] for pair in pairs], np.nan),
    "Order": lambda term, *_: np.zeros(len(term)),
    "Poly": lambda expression, *_: expression,
}


@dataclass
class Evaluation:
    """The result of evaluating a tree at many points."""

    values: Array  # Of a relation, the difference of its sides.
    overflows: Array  # The points at which some step was too large or too small for a float.
    branches: list[Array] = field(default_factory=list)  # Labels that change wherever the formula may break.


def evaluate(tree: Tree, points: Points, blur: float = 0) -> Evaluation:
    """Evaluates at all points at once. `blur` adds a relative error of about that size to each step.

    A function that isn't listed here gets a smooth stand-in, which is the same wherever its name is the same.
    """
    size = len(next(iter(points.values())))
    result = Evaluation(np.zeros(size), np.zeros(size, bool))
    errors = np.random.default_rng(0)
    stack: list[Array] = []
    with np.errstate(all="ignore"):
        for index, step in enumerate(tree):
            name, arguments = "", []
            if step[0] in ("Symbol", "Rational", "Float"):
                value = points[step[1]] if step[0] == "Symbol" else np.full(size, step[1] / step[2])
            else:
                name, arguments = step[1], [stack.pop() for _ in range(step[2])][::-1]
                if name in RELATIONS and index == len(tree) - 1:
                    value = arguments[0] - arguments[1]
                else:
                    value = _applied(f"{step[0]}{name}", arguments, size)
                    result.branches += _branches(name, arguments, value)
            value = np.asarray(value, complex) + 0j  # Adding 0 drops the sign of a zero, which picks a side of a cut.
            result.overflows |= _overflows(name, arguments, value).reshape(-1, size).any(axis=0)
            if blur:
                value = value * np.where(_is_exact(name, arguments, value), 1, 1 + blur * errors.normal(size=size))
            stack.append(value)
    result.values = stack.pop().reshape(size)
    return result


def _applied(name: str, arguments: list[Array], size: int) -> Any:
    """Applies the operation of this name to its arguments' values. One that isn't listed gets a smooth stand-in."""
    if name in _CONSTANTS:
        return np.full(size, _CONSTANTS[name])
    if name in _OF_REALS:
        return _OF_REALS[name](*(argument.real for argument in arguments))
    if name in _OF_ANY:
        return _OF_ANY[name](*arguments)
    rates = np.random.default_rng(zlib.crc32(name.encode())).uniform(0.5, 1, len(arguments) + 1)
    terms = (
        rate * np.arcsinh(argument.real + 0.3 * argument.imag + rate)
        for rate, argument in zip(rates, arguments, strict=False)
    )
    return sum(terms, np.full(size, rates[-1]))


def _overflows(name: str, arguments: list[Array], value: Array) -> Array:
    """Returns a mask of the points at which this step was too large or too small for a float."""
    if name in _ROUNDINGS:  # So large a float has lost its last digits.
        return np.asarray(abs(arguments[0]) > 1e12)
    vanishes = name in ("exp", "Pow") and (abs(value) < 1e-290) & (arguments[0] != 0)
    return np.asarray(np.isinf(value) | vanishes)


def _is_exact(name: str, arguments: list[Array], value: Array) -> Array:
    """Returns a mask of the values that are exact whole numbers, so that an integer can be tested at a bound.

    A whole number that comes from rounding error, as in `tanh(50)` or `1 + 1e-20`, isn't exact.
    """
    numbers = np.array([value, *arguments] if name == "Add" else [value])
    is_whole = ((numbers.real % 1 == 0) & (numbers.imag == 0) & (abs(numbers) < 2**53)).all(axis=0)
    return np.asarray(is_whole & (name not in _SMOOTH))


def _is_real_power(base: Array, power: Array) -> Array:
    return np.asarray((base.imag == 0) & (power.imag == 0) & ((base.real >= 0) | (power.real % 1 == 0)))


def _branches(name: str, arguments: list[Array], value: Array) -> list[Array]:
    """Returns labels for the points, which change wherever this operation may jump or have a corner."""
    if name in ("Min", "Max"):
        return [(np.argmin if name == "Min" else np.argmax)(np.real(arguments), axis=0)]
    if name in _BREAKS_WHERE_EQUAL:
        return [np.sign((arguments[0] - arguments[1]).real)]
    if name in _BREAKS_AT_ZERO:
        return [np.sign(arguments[0].real)]
    if name in _ROUNDINGS:
        return [np.floor((arguments[0] / (arguments[1] if name == "Mod" else 1)).real)]
    # The zero of a sum leads to breaks that a coarse search would step over, as in `(x - 100)**2 < 1`.
    return [np.sign(value.real)] if name == "Add" else []


def symbols_in(tree: Tree) -> dict[str, dict[str, bool]]:
    """Returns each symbol's assumptions, such as `{"x": {"positive": True}}`. They limit where it is evaluated."""
    listed = {step[1]: step[2] for step in tree if step[0] == "Symbol"}
    return {
        name: {facts.label(row): bool(fact) for column in facts.columns.values() for row, fact in enumerate(column)}
        for name, facts in listed.items()
    }


def operations_in(tree: Tree) -> set[str]:
    return {step[1] for step in tree if step[0] == ""}


def has_stand_in(tree: Tree) -> bool:
    """Whether it has an operation that isn't listed here, so that its values from `evaluate` aren't the true ones."""
    return bool(operations_in(tree) - {*_CONSTANTS, *_OF_REALS, *_OF_ANY})


def has_root(tree: Tree) -> bool:
    """Whether it has a fractional power, which can hide a break: `sqrt((x - 100)**2)` is `Abs(x - 100)`."""
    return any(one[0] in ("Rational", "Float") and one[2] != 1 and other[1] == "Pow" for one, other in pairwise(tree))
