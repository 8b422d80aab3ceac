"""Compares two formulas on both sides of every place where either one breaks, as `Min(v, 100)` does at 100.

Each kernel evaluates its own formula at fixed points, and knows nothing of the other's breaks. So this second
comparison is made in the grader, from the two trees.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Literal, TypeAlias

import numpy as np

from grader.values.content import Array
from grader.values.symbolic.trees import (
    BREAKING,
    RELATIONS,
    Tree,
    evaluate,
    has_root,
    has_stand_in,
    operations_in,
    symbols_in,
)

Agreement: TypeAlias = Literal["equal", "different", "unknown"]

_MAGNITUDES = 1.0371 * np.logspace(-12, 15, 109)  # None is round, so none lies on a break itself.
_SEARCHED = np.concatenate([-_MAGNITUDES[::-1], _MAGNITUDES])
_ORDINARY = np.array([0.3, 0.9, 1.5, 3, 6, 12, -0.9, -3, -6])
_BESIDE = 1.371e-7  # How far from a break its two sides are tested, as a share of its size.
_ROUNDS, _MOST_STARTS, _MOST_BREAKS, _HALVINGS = 3, 8, 400, 36
_MOST_STEPS, _MOST_SYMBOLS = 600, 12


def agreement(actual: Tree, expected: Tree, is_near: Callable[[Array, Array], Array] | None = None) -> Agreement:
    """Compares formulas that are known to agree at ordinary points. `is_near` is the author's tolerance, if any.

    The answer is "unknown" where the formulas have breaks, and their trees can't be evaluated well enough to show even
    that they agree at ordinary points.
    """
    has_breaks = True
    found: Agreement = "unknown"
    with suppress(ArithmeticError, AttributeError, LookupError, TypeError, ValueError):  # A tree may hold anything.
        has_breaks = bool(BREAKING & (operations_in(actual) | operations_in(expected)))
        if not (has_breaks or has_root(actual) or has_root(expected)):
            return "equal"
        found = _agreement(actual, expected, is_near)
    return "equal" if found == "unknown" and not has_breaks else found


def _agreement(actual: Tree, expected: Tree, is_near: Callable[[Array, Array], Array] | None) -> Agreement:
    """Evaluates both trees at ordinary points and beside every break, and compares the values."""
    symbols = dict(sorted((symbols_in(actual) | symbols_in(expected)).items()))
    if not symbols or _without_assumptions(actual) == _without_assumptions(expected):
        return "equal"
    if len(actual) + len(expected) > _MOST_STEPS or len(symbols) > _MOST_SYMBOLS:
        return "unknown"
    search = _BreakSearch((actual, expected), symbols)
    spread = np.random.default_rng(0).uniform(0.5, 1, (len(_ORDINARY), len(symbols)))
    ordinary = search.allowed(_ORDINARY[:, None] * spread)
    points = np.concatenate([ordinary, search.test_points(ordinary)])
    (actual_values, actual_error), (expected_values, expected_error) = (
        search.values(each, points) for each in (actual, expected)
    )
    with np.errstate(all="ignore"):
        if expected[-1][1] in RELATIONS and (usable := np.flatnonzero(abs(actual_values * expected_values) > 0)).size:
            scale = expected_values[usable[0]] / actual_values[usable[0]]  # Any multiple of an equation says the same.
            actual_values, actual_error = actual_values * scale, actual_error * abs(scale)
        error = actual_error + expected_error
        is_off = (
            ~(abs(actual_values - expected_values) <= 1e-10 * abs(expected_values) + error)
            & np.isfinite(expected_values)
            & np.isfinite(error)
        )
        if "ImaginaryUnit" not in operations_in(expected):  # A real formula is compared where both are real.
            is_off &= ~(abs(expected_values.imag) > error) & ~(abs(actual_values.imag) > error)
    if is_near:
        is_off &= ~is_near(actual_values, expected_values)
    if not is_off.any():
        return "equal"
    # A stand-in for an unlisted function lacks its identities, and so may differ where the function doesn't.
    return (
        "unknown" if is_off[: len(ordinary)].any() and (has_stand_in(actual) or has_stand_in(expected)) else "different"
    )


class _BreakSearch:
    """Finds where formulas break. A point is a row, with a column for each symbol."""

    def __init__(self, trees: tuple[Tree, ...], symbols: Mapping[str, Mapping[str, bool]]) -> None:
        self.trees = trees
        self.symbols = symbols

    def test_points(self, ordinary: Array) -> Array:
        """Returns points on both sides of each break, and in each region between breaks.

        It moves one symbol at a time over all magnitudes, and then starts again from each region that this reaches.
        """
        starts, found = ordinary[:: len(ordinary) // 3 + 1], []
        places = [_SEARCHED for _ in self.symbols]
        for _ in range(_ROUNDS):
            starts = starts if len(places) > 1 else starts[:1]
            sides = self.sides_of_breaks(lines := self.lines(starts, places))
            # What was found is searched too, since one break may lie close beside another.
            places = [np.union1d(place, sides[:, column]) for column, place in enumerate(places)]
            found.append(self.allowed(np.concatenate([sides, *(line.reshape(-1, len(places)) for line in lines)])))
            first = np.unique(self.branches(found[-1]), axis=0, return_index=True)[1]
            starts = _evenly_sampled(found[-1][np.sort(first)], _MOST_STARTS)
        return np.concatenate(found)

    def lines(self, starts: Array, places: list[Array]) -> list[Array]:
        """Returns, for each symbol, the points along it through each start."""
        lines = [np.repeat(starts[:, None], len(place), axis=1) for place in places]
        for column, line in enumerate(lines):
            line[..., column] = places[column]
        return lines

    def sides_of_breaks(self, lines: list[Array]) -> Array:
        """Finds the breaks along these lines by bisection, and returns points just before and after each."""
        low, high = (
            np.concatenate([line[:, part].reshape(-1, len(lines)) for line in lines])
            for part in (slice(-1), slice(1, None))
        )
        before = self.branches(low)
        rows, columns = _evenly_sampled(np.argwhere(before != self.branches(high)), _MOST_BREAKS).T
        low, high, before = low[rows], high[rows], before[rows, columns]
        if not len(rows):
            return np.asarray(low)
        moves = low != high
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            is_before = (self.branches(middle)[np.arange(len(rows)), columns] == before)[:, None]
            low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
        is_integer = np.array([bool(symbol.get("integer")) for symbol in self.symbols.values()])
        step = moves * np.where(is_integer, 1, _BESIDE * abs(low) + 1e-20)
        sides: list[Array] = [low + steps * step for steps in (-2, -1, 1, 2)]
        return np.concatenate([*sides, low[(moves & is_integer).any(axis=1)]])

    def branches(self, points: Array) -> Array:
        """Returns a row of labels for each point. Two points have different rows if a break lies between them."""
        named = dict(zip(self.symbols, points.T, strict=True))
        labels = [branch for tree in self.trees for branch in evaluate(tree, named).branches]
        return np.asarray(np.nan_to_num(np.column_stack([np.zeros(len(points)), *labels])))

    def allowed(self, points: Array) -> Array:
        """Returns the nearest points that fit the assumptions on the symbols."""
        points = points.copy()
        for column, facts in zip(points.T, self.symbols.values(), strict=True):
            if facts.get("integer"):
                step, start = (2 if facts.get("even") or facts.get("odd") else 1), int(bool(facts.get("odd")))
                column[:] = np.rint((column - start) / step) * step + start
                column[column == 0] = step if facts.get("zero") is False else 0
            if facts.get("negative") is False or facts.get("positive") is False:
                column[:] = abs(column) if facts.get("negative") is False else -abs(column)
        return points

    def values(self, tree: Tree, points: Array) -> tuple[Array, Array]:
        """Returns the values, and how far rounding may have moved each. That is infinite where floats overflow."""
        named = dict(zip(self.symbols, points.T, strict=True))
        found = evaluate(tree, named)
        with np.errstate(all="ignore"):
            moves = [abs(evaluate(tree, named, blur).values - found.values) for blur in (1e-12, -1e-12)]
            errors = np.where(np.isnan(found.values), 0, 100 * np.max(moves, axis=0))
        return found.values, np.where(found.overflows, np.inf, errors)


def _without_assumptions(tree: Tree) -> Tree:
    return [step[:2] if step[0] == "Symbol" else step for step in tree]


def _evenly_sampled(rows: Array, most: int) -> Array:
    """Returns at most `most` of the rows, evenly spaced."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]
