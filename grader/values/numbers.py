"""When one number stands for another. Each rule takes arrays of floats: the student's, then the expected."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from grader.values.content import Array, Content, numbers_in

NOISE = 1e-12  # What arithmetic on ordinary numbers leaves in place of 0.
TINY = 1e-9  # A result with nothing larger in it is either all noise, or on a scale of its own.
_RELATIVE_NOISE = 2e-7  # Wide enough for single precision.
_NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?(?:\s*/\s*\d+(?:\.\d+)?)?")
# How far off a number may be, and why: the solution rounds unasked, or the prompt states a rounding or a tolerance.
Precision: TypeAlias = tuple[Literal["solution", "rounding", "tolerance"], float]


@dataclass(frozen=True)
class Rule:
    holds: Callable[[Array, Array], Array]
    exact_counts: bool = True  # Where an integer is expected, only that integer will do.
    holds_for_text: Callable[[str, float], bool] | None = None

    def __call__(self, given: Array, expected: Array, noise: float = NOISE) -> Array:
        """For arrays of one shape, with any kinds of number in them. Objects in `expected` are integers."""
        with np.errstate(all="ignore"):
            if expected.dtype.kind in "biuO" and self.exact_counts:
                return _is_count(given, expected)
            given, expected = _inexact(given), _inexact(expected)
            floor = np.where(expected == 0, max(noise, NOISE), noise)
            if "c" not in (given.dtype.kind, expected.dtype.kind):
                return self._of_reals(given, expected, floor)
            floor = floor + np.nan_to_num(abs(expected), posinf=0) * NOISE
            real = self._of_reals(given.real, expected.real, floor)
            return np.asarray(
                real & self._of_reals(given.imag, expected.imag, floor) | self._by_modulus(given, expected)
            )

    def _of_reals(self, given: Array, expected: Array, floor: Array) -> Array:
        alike = (given == expected) | (np.isnan(given) & np.isnan(expected))
        is_noise = (abs(given - expected) <= floor) & (abs(expected) <= TINY)
        # Only where there is nothing to scale or to read does equality stand for any rule.
        found = is_noise | (alike & ~np.isfinite(expected))
        return np.asarray(found | (np.isfinite(given) & np.isfinite(expected) & self.holds(given, expected)))

    def _by_modulus(self, given: Array, expected: Array) -> Array:
        """The error of a complex number is on the scale of the whole, in its smaller part too."""
        size = abs(expected)
        gap = abs(given - expected)
        return np.asarray(np.isfinite(size) & (gap <= _RELATIVE_NOISE * size) & self.holds(size + gap, size))


def largest_in(content: Content) -> float:
    sizes = (abs(_inexact(each)) for each in numbers_in(content))
    return max((float(each.max(initial=0, where=np.isfinite(each))) for each in sizes), default=0)


def noise_in(content: Content) -> float:
    """How far from 0 an entry may be through rounding error alone, going by the size of the others."""
    largest = largest_in(content)
    if 0 < largest < TINY:
        return 0
    return NOISE if largest <= 1 else min(10.0 ** int(np.ceil(np.log10(largest))) * NOISE, TINY)


def _inexact(numbers: Array) -> Array:
    if numbers.dtype == object:
        numbers = np.array(
            [min(max(each, -1e308), 1e308) if isinstance(each, int) else each for each in numbers], complex
        )
        return numbers if numbers.imag.any() else numbers.real
    return numbers.astype(complex if numbers.dtype.kind == "c" else float, copy=False)


def _is_count(given: Array, expected: Array) -> Array:
    size = abs(_inexact(expected))
    if given.dtype.kind in "fc" and size.max(initial=0) >= 2**53:  # NumPy would compare them as floats.
        given, expected = given.astype(object), expected.astype(object)
    if (equal := np.asarray(given == expected, bool)).all():
        return equal
    return np.asarray(equal | (size < 1e14) & (abs(_inexact(given) - _inexact(expected)) <= 1e-9 + 1e-15 * size))


def _is_same(given: Array, expected: Array) -> Array:
    return np.asarray(
        abs(given - expected) <= _RELATIVE_NOISE * np.maximum(abs(given), abs(expected)) + _slack(expected)
    )


def _slack(expected: Array) -> Array:
    """A small difference of larger numbers keeps their rounding error."""
    return np.where(abs(expected) > TINY, NOISE, 0)


def _is_shortened(given: Array, expected: Array, digits: int, blur: float = _RELATIVE_NOISE) -> Array:
    """Rounded or cut, to at least `digits` significant digits or three decimals."""
    gap = abs(given - expected)
    # The most decimals at which a gap of this size can arise. A tie may be rounded either way.
    decimals = np.floor(-np.log10(gap * np.where(abs(given) > abs(expected), 2 - 1e-6, 1 + 1e-9)))
    decimals = np.where(decimals < 0, np.floor(-np.log10(gap * (2 - 1e-6))), decimals)  # Nobody cuts 2028 to 2020.
    fewest = np.minimum(3, digits - 1 - np.floor(np.log10(abs(expected))))
    fewest = np.where(expected % 1 == 0, 0, fewest)  # A year or a count, which a gap in its column has made a float.
    # 0.010 is 0.0109 cut to three decimals, but a tenth of it is gone.
    is_gutted = (gap > 0.051 * abs(expected)) & (gap > 0.0005)
    return np.asarray((decimals >= fewest) & ~is_gutted & (given * expected > 0) & _is_on_grid(given, decimals, blur))


def _is_on_grid(given: Array, decimals: Array | int, blur: float = _RELATIVE_NOISE) -> Array:
    steps = given * 10.0**decimals
    return np.asarray(abs(steps - np.rint(steps)) <= blur * abs(steps))


def _is_right(given: Array, expected: Array, digits: int = 3) -> Array:
    if (right := _is_same(given, expected)).all():
        return right
    right = right | _is_shortened(given, expected, digits)
    # A small value is never 0, unless it is one of a few among others that were all rounded alike.
    vanished = ~right & (given == 0) & (abs(expected) < 1e-3)
    if vanished.any() and vanished.sum() < np.count_nonzero(given):
        finite = given[np.isfinite(given)]
        if decimals := next((each for each in range(3, 13) if _is_on_grid(finite, each, 1e-12).all()), 0):
            right = right | (vanished & (abs(expected) < 10.0**-decimals))
    return np.asarray(right)


def _is_percent(given: Array, expected: Array) -> Array:
    return np.asarray((abs(expected) <= 1) & _is_right(given / 100, expected, digits=2))


def _number_in(text: str) -> Array:
    """The one number in a short text, which may be a fraction or have a decimal comma. Else NaN."""
    found = _NUMBER.findall(text) if len(text) <= 200 else []
    top, _, bottom = (found[0] if len(found) == 1 else "nan").replace(",", ".").partition("/")
    return np.array([float(top) / divisor if (divisor := float(bottom or 1)) else np.nan])


def within(absolute: float = 0, relative: float = 0) -> Rule:
    def holds(given: Array, expected: Array) -> Array:
        allowed = np.maximum(absolute, relative * abs(expected)) * (1 + 1e-9) + 4 * np.spacing(abs(expected))
        return np.asarray(abs(given - expected) <= (allowed if absolute or relative else allowed + _slack(expected)))

    return Rule(holds, exact_counts=not (absolute or relative))


def to_precision(rule: Rule, precision: Precision) -> Rule:
    """Also allows what lies within the margin and, if the prompt states it, no longer allows a coarser rounding."""
    source, margin = precision
    decimals = int(np.ceil(-np.log10(2 * margin) - 1e-9))

    def holds(given: Array, expected: Array) -> Array:
        is_near = abs(given - expected) <= margin + 1e-9 * abs(expected)  # A practice key keeps ten digits.
        is_coarse = ~is_near & _is_on_grid(given, decimals - 1, 1e-14) & (source != "solution")
        # A margin says nothing of a number that is no larger than it.
        is_allowed = _is_on_grid(given, decimals) if source == "rounding" else abs(expected) > margin
        return np.asarray(is_near & is_allowed | rule.holds(given, expected) & ~is_coarse)

    return Rule(holds)


def rounded_near(gap: float) -> Rule:
    """Within `gap`, or a rounding that would be right for a value within it."""

    def holds(given: Array, expected: Array) -> Array:
        nearest = np.clip(given, expected - gap, expected + gap)
        return np.asarray(_is_right(given, nearest) & (given * expected > 0) | (given == expected))

    return Rule(holds)


def gaps(given: Content, expected: Content) -> tuple[float, float]:
    """The largest absolute and relative differences between their numbers, taken in sorted order."""
    theirs, ours = (
        np.sort(np.concatenate([[], *(_inexact(one).real.ravel() for one in numbers_in(each))]))
        for each in (given, expected)
    )
    with np.errstate(all="ignore"):
        absolute = abs(theirs - ours) if len(theirs) == len(ours) else np.zeros(len(ours))
        first, second = (each.max(initial=0, where=np.isfinite(each)) for each in (absolute, absolute / abs(ours)))
    return float(first), float(second)


def _keeping_decimals(rule: Rule) -> Rule:
    def holds(given: Array, expected: Array) -> Array:
        is_whole = (given % 1 == 0) & (abs(given - expected) >= 0.05)
        return np.asarray(rule.holds(given, expected) & (~is_whole | _is_same(given, expected)))

    return Rule(holds)


SAME = Rule(_is_same)
RIGHT = Rule(_is_right)
ROUGHLY_RIGHT = Rule(lambda given, expected: _is_right(given, expected, digits=2))
# A function that drops all decimals has divided with `//`.
RIGHT_RESULT, ROUGHLY_RIGHT_RESULT = _keeping_decimals(RIGHT), _keeping_decimals(ROUGHLY_RIGHT)
ROUNDED = Rule(lambda given, expected: (given == expected) | _is_shortened(given, expected, 2, blur=1e-14))
ANY_ROUNDING = Rule(
    lambda given, expected: _is_same(given, expected) | np.any([given == expected.round(n) for n in range(9)], axis=0)
)
PERCENT: Rule = Rule(
    _is_percent,
    holds_for_text=lambda text, expected: (
        "%" in text and isinstance(expected, float) and PERCENT(_number_in(text), np.array([expected]))[0]
    ),
)
TRUE_IS_ONE = Rule(lambda given, expected: given == expected)  # The one rule under which `True` may stand for 1.
IN_TEXT = Rule(
    lambda given, _: np.zeros(given.shape, bool),
    holds_for_text=lambda text, expected: (
        ("%" not in text or abs(expected) > 1) and RIGHT(_number_in(text), np.array([expected]))[0]
    ),
)
