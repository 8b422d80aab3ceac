"""The rules that say when a student's number may stand for the expected one.

`RIGHT` is the usual rule: it allows float noise, and rounding to three significant digits or three decimals. The other
rules serve an author's tolerance, or recognise common mistakes such as a percentage. All work on whole arrays at once:
`actual` holds the student's numbers, and the result is a mask of those that are accepted.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from grader.values.content import Array, Content, numbers_in

NOISE = 1e-12  # What arithmetic on ordinary numbers leaves in place of 0.
TINY = 1e-9  # A result with nothing larger in it is either all noise, or on a scale of its own.
_RELATIVE_NOISE = 2e-7  # Wide enough for single precision.
_NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?(?:\s*/\s*\d+(?:\.\d+)?)?")
# Why a number may be off, and by how much: the solution rounds unasked, or the prompt states a rounding or a tolerance.
Precision: TypeAlias = tuple[Literal["solution", "rounding", "tolerance"], float]


@dataclass(frozen=True)
class Rule:
    """A test of finite floats, extended to integers, complex numbers, NaN, infinity and noise around zero."""

    accepts: Callable[[Array, Array], Array]  # Takes the student's floats, then the expected ones.
    is_exact: bool = True  # Integers and fractions must be matched exactly. Only an author's tolerance lifts that.
    accepts_text: Callable[[str, float], bool] | None = None  # For rules under which text may stand for a number.

    def __call__(self, actual: Array, expected: Array, noise: float = NOISE) -> Array:
        """Returns a mask of the accepted numbers. The arrays have one shape, and objects in `expected` are integers."""
        with np.errstate(all="ignore"):
            if expected.dtype.kind in "biuO" and self.is_exact:
                return _equals_integer(actual, expected)
            actual, expected = _as_floats(actual), _as_floats(expected)
            margin = np.where(expected == 0, max(noise, NOISE), noise)
            if "c" not in (actual.dtype.kind, expected.dtype.kind):
                return self._accepts_reals(actual, expected, margin)
            margin = margin + np.nan_to_num(abs(expected), posinf=0) * NOISE
            real_is_right = self._accepts_reals(actual.real, expected.real, margin)
            imaginary_is_right = self._accepts_reals(actual.imag, expected.imag, margin)
            # The rounding error of a complex number is on the scale of the whole, in its smaller part too.
            size, gap = abs(expected), abs(actual - expected)
            is_noise = np.isfinite(size) & (gap <= _RELATIVE_NOISE * size) & self.accepts(size + gap, size)
            return np.asarray(real_is_right & imaginary_is_right | is_noise)

    def _accepts_reals(self, actual: Array, expected: Array, noise: Array) -> Array:
        """Applies the rule's test. NaN, infinity and noise around zero need only be the same, under any rule."""
        is_noise = (abs(actual - expected) <= noise) & (abs(expected) <= TINY)
        is_same_non_finite = (np.isinf(expected) & (actual == expected)) | (np.isnan(actual) & np.isnan(expected))
        is_accepted = np.isfinite(actual) & np.isfinite(expected) & self.accepts(actual, expected)
        return np.asarray(is_noise | is_same_non_finite | is_accepted)


def largest_in(content: Content) -> float:
    """Returns the largest absolute value among the content's finite numbers, or 0 if it has none."""
    return max((_largest_finite(abs(_as_floats(numbers))) for numbers in numbers_in(content)), default=0)


def noise_in(content: Content) -> float:
    """Returns how far from 0 an entry may be through rounding error alone, going by the size of the other entries."""
    largest = largest_in(content)
    if 0 < largest < TINY:
        return 0
    return NOISE if largest <= 1 else min(10.0 ** int(np.ceil(np.log10(largest))) * NOISE, TINY)


def gaps(actual: Content, expected: Content) -> tuple[float, float]:
    """Returns the largest absolute and relative differences between two values' numbers, paired in sorted order."""
    actual, expected = _sorted_numbers(actual), _sorted_numbers(expected)
    if len(actual) != len(expected):
        return 0.0, 0.0
    with np.errstate(all="ignore"):
        return _largest_finite(abs(actual - expected)), _largest_finite(abs(actual - expected) / abs(expected))


def _sorted_numbers(content: Content) -> Array:
    return np.sort(np.concatenate([[], *(_as_floats(numbers).real for numbers in numbers_in(content))]))


def _largest_finite(numbers: Array) -> float:
    return float(numbers.max(initial=0, where=np.isfinite(numbers)))


def _as_floats(numbers: Array) -> Array:
    """Returns the numbers as floats, or as complex numbers if need be. Integers too large for a float are clipped."""
    if numbers.dtype != object:
        return numbers.astype(complex if numbers.dtype.kind == "c" else float, copy=False)
    numbers = np.array([min(max(item, -1e308), 1e308) if isinstance(item, int) else item for item in numbers], complex)
    return numbers if numbers.imag.any() else numbers.real


def _equals_integer(actual: Array, expected: Array) -> Array:
    """Accepts only the expected integer itself, or a float that differs from it by no more than noise."""
    size = abs(_as_floats(expected))
    if actual.dtype.kind in "fc" and size.max(initial=0) >= 2**53:  # NumPy would compare them as floats.
        actual, expected = actual.astype(object), expected.astype(object)
    if (equal := np.asarray(actual == expected, bool)).all():
        return equal
    return np.asarray(equal | (size < 1e14) & (abs(_as_floats(actual) - _as_floats(expected)) <= 1e-9 + 1e-15 * size))


def _is_same(actual: Array, expected: Array) -> Array:
    """Accepts numbers that differ by float noise alone."""
    allowed = _RELATIVE_NOISE * np.maximum(abs(actual), abs(expected)) + _inherited_noise(expected)
    return np.asarray(abs(actual - expected) <= allowed)


def _inherited_noise(expected: Array) -> Array:
    """Returns the absolute error to allow because a small difference of larger numbers keeps their rounding error."""
    return np.where(abs(expected) > TINY, NOISE, 0)


def _is_shortened(actual: Array, expected: Array, digits: int, noise: float = _RELATIVE_NOISE) -> Array:
    """Accepts the expected number when it is rounded or cut to at least `digits` significant digits or 3 decimals."""
    gap = abs(actual - expected)
    # The most decimals at which a gap of this size can arise. A tie may be rounded either way.
    decimals = np.floor(-np.log10(gap * np.where(abs(actual) > abs(expected), 2 - 1e-6, 1 + 1e-9)))
    decimals = np.where(decimals < 0, np.floor(-np.log10(gap * (2 - 1e-6))), decimals)  # Nobody cuts 2028 to 2020.
    fewest = np.minimum(3, digits - 1 - np.floor(np.log10(abs(expected))))
    fewest = np.where(expected % 1 == 0, 0, fewest)  # A year or a count, which a NaN in its column has made a float.
    # 0.010 is 0.0109 cut to three decimals, but a tenth of it is gone.
    lost_too_much = (gap > 0.051 * abs(expected)) & (gap > 0.0005)
    has_same_sign = actual * expected > 0
    return np.asarray((decimals >= fewest) & ~lost_too_much & has_same_sign & _is_rounded_to(actual, decimals, noise))


def _is_rounded_to(numbers: Array, decimals: Array | int, noise: float = _RELATIVE_NOISE) -> Array:
    """Returns a mask of the numbers that have no more than so many decimals, apart from relative `noise`."""
    scaled = numbers * 10.0**decimals
    return np.asarray(abs(scaled - np.rint(scaled)) <= noise * abs(scaled))


def _is_right(actual: Array, expected: Array, digits: int = 3) -> Array:
    """Accepts float noise, and numbers that are shortened to `digits` significant digits or to three decimals."""
    if (right := _is_same(actual, expected)).all():
        return right
    right = right | _is_shortened(actual, expected, digits)
    # A small value may not be given as 0, unless it is one of a few among others that were all rounded alike.
    vanished = ~right & (actual == 0) & (abs(expected) < 1e-3)
    if vanished.any() and vanished.sum() < np.count_nonzero(actual):
        for decimals in range(3, 13):
            if _is_rounded_to(actual[np.isfinite(actual)], decimals, 1e-12).all():
                return np.asarray(right | (vanished & (abs(expected) < 10.0**-decimals)))
    return np.asarray(right)


def _is_right_result(actual: Array, expected: Array, digits: int = 3) -> Array:
    """Like `_is_right`, but refuses a whole number for one with decimals: such a function has divided with `//`."""
    dropped_decimals = (actual % 1 == 0) & (abs(actual - expected) >= 0.05)
    return np.asarray(_is_right(actual, expected, digits) & (~dropped_decimals | _is_same(actual, expected)))


def _is_any_rounding(actual: Array, expected: Array) -> Array:
    """Accepts the expected number when it is rounded to anything from 0 to 8 decimals."""
    is_rounded = np.any([actual == expected.round(decimals) for decimals in range(9)], axis=0)
    return np.asarray(is_rounded | _is_same(actual, expected))


def _is_percent(actual: Array, expected: Array) -> Array:
    return np.asarray((abs(expected) <= 1) & _is_right(actual / 100, expected, digits=2))


def _is_percent_in_text(text: str, expected: float) -> bool:
    return "%" in text and isinstance(expected, float) and PERCENT(_number_in(text), np.array([expected]))[0]


def _is_right_in_text(text: str, expected: float) -> bool:
    return ("%" not in text or abs(expected) > 1) and RIGHT(_number_in(text), np.array([expected]))[0]


def _number_in(text: str) -> Array:
    """Returns the one number in a short text, as an array, or else NaN. It may be a fraction or use a decimal comma."""
    numbers = _NUMBER.findall(text) if len(text) <= 200 else []
    numerator, _, denominator = (numbers[0] if len(numbers) == 1 else "nan").replace(",", ".").partition("/")
    return np.array([float(numerator) / (float(denominator or 1) or np.nan)])


def within(absolute: float = 0, relative: float = 0) -> Rule:
    """Returns the rule that allows an absolute or a relative tolerance, whichever is larger."""
    is_exact = not (absolute or relative)

    def accepts(actual: Array, expected: Array) -> Array:
        allowed = np.maximum(absolute, relative * abs(expected)) * (1 + 1e-9) + 4 * np.spacing(abs(expected))
        return np.asarray(abs(actual - expected) <= (allowed + _inherited_noise(expected) if is_exact else allowed))

    return Rule(accepts, is_exact)


def to_precision(rule: Rule, precision: Precision) -> Rule:
    """Returns `rule`, widened to the precision's margin. If the prompt states it, a coarser rounding is refused."""
    source, margin = precision
    decimals = int(np.ceil(-np.log10(2 * margin) - 1e-9))

    def accepts(actual: Array, expected: Array) -> Array:
        is_near = abs(actual - expected) <= margin + 1e-9 * abs(expected)  # A practice key keeps ten digits.
        is_too_coarse = ~is_near & _is_rounded_to(actual, decimals - 1, 1e-14) & (source != "solution")
        # A margin says nothing of a number that is no larger than it.
        margin_applies = _is_rounded_to(actual, decimals) if source == "rounding" else abs(expected) > margin
        return np.asarray(is_near & margin_applies | rule.accepts(actual, expected) & ~is_too_coarse)

    return Rule(accepts)


def rounded_near(gap: float) -> Rule:
    """Returns the rule that allows any number within `gap` of the expected one, and any right rounding of such."""

    def accepts(actual: Array, expected: Array) -> Array:
        nearest = np.clip(actual, expected - gap, expected + gap)
        return np.asarray(_is_right(actual, nearest) & (actual * expected > 0) | (actual == expected))

    return Rule(accepts)


SAME = Rule(_is_same)
RIGHT = Rule(_is_right)
RIGHT_RESULT = Rule(_is_right_result)  # For what a student's function returns.

# The rules below recognise mistakes: an answer that fails its question's rule but passes one of these has made it.
ROUGHLY_RIGHT = Rule(partial(_is_right, digits=2))
ROUGHLY_RIGHT_RESULT = Rule(partial(_is_right_result, digits=2))
# A true rounding to two digits or more. Unlike `ROUGHLY_RIGHT` it allows no noise, which a tolerance may forbid.
ROUNDED = Rule(lambda actual, expected: (actual == expected) | _is_shortened(actual, expected, 2, noise=1e-14))
ANY_ROUNDING = Rule(_is_any_rounding)
PERCENT: Rule = Rule(_is_percent, accepts_text=_is_percent_in_text)
TRUE_IS_ONE = Rule(lambda actual, expected: actual == expected)  # The one rule under which `True` may stand for 1.
IN_TEXT = Rule(lambda actual, _: np.zeros(actual.shape, bool), accepts_text=_is_right_in_text)  # Such as "about 3.5".
