"""Whether two lines look the same, though they pass through other points."""

import numpy as np

from grader.values.content import Array

_PIXELS = 200  # across the expected line. Lines within a pixel or two of each other look the same.
_MOST_STEPS = 2_000_000


def is_straight(points: Array) -> bool:
    centred = (points - points.mean(axis=0)) / _extent(points)
    spreads = np.linalg.svd(centred, compute_uv=False)
    return len(spreads) < 2 or bool(spreads[1] <= 1e-6 * spreads[0])


def look_alike(given: Array, expected: Array) -> bool:
    """Each is a row of x and y for each of its points, in the order drawn."""
    if not (np.isfinite(given).all() and np.isfinite(expected).all()):
        return False
    given, expected = ((each - expected.min(axis=0)) / _extent(expected) for each in (given, expected))
    if is_straight(given) and is_straight(expected):
        return _is_same_straight_line(given, expected)
    if given.min() < -0.02 or given.max() > 1.02:
        return False
    theirs, ours = _pixels(given), _pixels(expected)
    return bool(_widened(ours)[theirs].all() and _widened(theirs)[ours].all())


def _extent(points: Array) -> Array:
    extent = np.ptp(points, axis=0)
    return np.where(extent > 0, extent, 1)


def _is_same_straight_line(given: Array, expected: Array) -> bool:
    """A fitted line may be drawn further, or less far, as long as it covers half of the data."""
    low, high = given[:, 0].min(), given[:, 0].max()
    if min(high, 1) - max(low, 0) < 0.5:
        return False
    heights = np.polyval(np.polyfit(given[:, 0], given[:, 1], 1), expected[:, 0])
    return bool(abs(heights - expected[:, 1]).max() <= 1 / _PIXELS)


def _pixels(points: Array) -> Array:
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(points, axis=0).T))])
    steps = np.concatenate([along, np.linspace(0, along[-1], int(min(_MOST_STEPS, 2 * _PIXELS * along[-1] + 2)))])
    x, y = (np.rint(np.interp(steps, along, each) * _PIXELS).astype(int) + 8 for each in points.T)
    pixels = np.zeros((_PIXELS + 17, _PIXELS + 17), bool)
    pixels[x, y] = True
    return pixels


def _widened(pixels: Array) -> Array:
    return np.asarray(np.any([np.roll(pixels, (x, y), (0, 1)) for x in (-1, 0, 1) for y in (-1, 0, 1)], axis=0))
