"""Whether two lines look the same, though they pass through other points."""

import numpy as np

from grader.values.content import Array

_PIXELS = 200  # across the expected line. Lines within a pixel or two of each other look the same.
_MOST_STEPS = 2_000_000


def is_straight(points: Array) -> bool:
    """Whether rows of x and y lie on one straight line."""
    centred = (points - points.mean(axis=0)) / _extent(points)
    spreads = np.linalg.svd(centred, compute_uv=False)
    return len(spreads) < 2 or bool(spreads[1] <= 1e-6 * spreads[0])


def look_alike(actual: Array, expected: Array) -> bool:
    """Whether two lines cover the same pixels when drawn small. Each has a row of x and y for each point, in order."""
    if not (np.isfinite(actual).all() and np.isfinite(expected).all()):
        return False
    actual, expected = ((each - expected.min(axis=0)) / _extent(expected) for each in (actual, expected))
    if is_straight(actual) and is_straight(expected):
        return _is_same_straight_line(actual, expected)
    if actual.min() < -0.02 or actual.max() > 1.02:
        return False
    actual_pixels, expected_pixels = _pixels(actual), _pixels(expected)
    return bool(_widened(expected_pixels)[actual_pixels].all() and _widened(actual_pixels)[expected_pixels].all())


def _extent(points: Array) -> Array:
    extent = np.ptp(points, axis=0)
    return np.where(extent > 0, extent, 1)


def _is_same_straight_line(actual: Array, expected: Array) -> bool:
    """Whether two straight lines coincide. The student's may be longer, or as little as half as long."""
    low, high = actual[:, 0].min(), actual[:, 0].max()
    if min(high, 1) - max(low, 0) < 0.5:
        return False
    heights = np.polyval(np.polyfit(actual[:, 0], actual[:, 1], 1), expected[:, 0])
    return bool(abs(heights - expected[:, 1]).max() <= 1 / _PIXELS)


def _pixels(points: Array) -> Array:
    """Draws a line that is scaled to the unit square, and returns a mask of the pixels that it covers."""
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(points, axis=0).T))])
    steps = np.concatenate([along, np.linspace(0, along[-1], int(min(_MOST_STEPS, 2 * _PIXELS * along[-1] + 2)))])
    x, y = (np.rint(np.interp(steps, along, each) * _PIXELS).astype(int) + 8 for each in points.T)
    pixels = np.zeros((_PIXELS + 17, _PIXELS + 17), bool)
    pixels[x, y] = True
    return pixels


def _widened(pixels: Array) -> Array:
    """Returns the mask with each pixel's eight neighbours set too."""
    return np.asarray(np.any([np.roll(pixels, (x, y), (0, 1)) for x in (-1, 0, 1) for y in (-1, 0, 1)], axis=0))
