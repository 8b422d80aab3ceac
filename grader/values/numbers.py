"""When one number stands for another. Each rule takes the student's value, then the expected number."""

import math
import re
from collections.abc import Callable
from typing import TypeAlias

from grader.values.plain import Value, is_number

Rule: TypeAlias = Callable[[Value, float], bool]

_RELATIVE_NOISE, _ABSOLUTE_NOISE = 2e-7, 1e-12  # Wide enough for single precision.
_NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?(?:\s*/\s*\d+(?:\.\d+)?)?")


def is_same(given: Value, expected: float) -> bool:
    if not is_number(given):
        return False
    if isinstance(expected, int):  # A count.
        return abs(given - expected) <= 1e-9
    return math.isclose(given, expected, rel_tol=_RELATIVE_NOISE, abs_tol=_ABSOLUTE_NOISE)


def is_right(given: Value, expected: float) -> bool:
    """The same, or shortened to three or more decimals or significant digits."""
    if is_same(given, expected):
        return True
    if not _can_shorten(given, expected):
        return False
    assert is_number(given)
    fewest = min(3, 2 - _magnitude(expected))
    return any(_is_shortened(given, expected, decimals) for decimals in range(fewest, 8 - _magnitude(expected)))


def is_roughly_right(given: Value, expected: float) -> bool:
    """Right, or shortened to two significant digits."""
    if is_right(given, expected):
        return True
    return (
        is_number(given) and _can_shorten(given, expected) and _is_shortened(given, expected, 1 - _magnitude(expected))
    )


def is_percent(given: Value, expected: float) -> bool:
    number = _number_in(given) if isinstance(given, str) and "%" in given else given
    is_fraction = isinstance(expected, float) and abs(expected) <= 1
    return is_fraction and is_number(number) and is_roughly_right(number / 100, expected)


def is_in_text(given: Value, expected: float) -> bool:
    return isinstance(given, str) and "%" not in given and is_right(_number_in(given), expected)


def within(tolerance: float) -> Rule:
    return lambda given, expected: (
        is_number(given) and abs(given - expected) <= tolerance * (1 + 1e-9) + _ABSOLUTE_NOISE
    )


def within_share(share: float) -> Rule:
    return lambda given, expected: within(share * abs(expected))(given, expected)


def _can_shorten(given: Value, expected: float) -> bool:
    both = is_number(given) and given != 0 and math.isfinite(given) and math.isfinite(expected)
    return both and isinstance(expected, float) and 1e-290 < abs(expected) < 1e290


def _magnitude(number: float) -> int:
    return math.floor(math.log10(abs(number)))


def _is_shortened(given: float, expected: float, decimals: int) -> bool:
    steps = abs(expected) * 10.0**decimals
    # Cut, or rounded; a tie may go either way.
    candidates = (math.floor(steps + 1e-7), math.floor(steps + 0.5 + 1e-7))
    return any(is_same(given, math.copysign(each / 10.0**decimals, expected)) for each in candidates if each)


def _number_in(text: str) -> float | None:
    """The one number in a short text, which may be a fraction or have a decimal comma."""
    found = _NUMBER.findall(text) if len(text) <= 200 else []
    if len(found) != 1:
        return None
    top, _, bottom = found[0].replace(",", ".").partition("/")
    return float(top) / divisor if (divisor := float(bottom or 1)) else None
