"""Whether a panel's bars are sorted by length, in the order in which a reader meets them."""

from collections.abc import Callable, Sequence

import numpy as np

from grader.values.content import Array
from grader.values.figures.scene import BARS, BOXES, LINE, OVERLAID_BARS, POINTS, STACKED_BARS, BarOrder, Series

# The first of these that a panel has is what can be sorted. Boxes go by their medians.
_SORTABLE = ((BARS, STACKED_BARS, OVERLAID_BARS), (BOXES,), (POINTS, LINE))


def rankings_of(
    series: Sequence[Series], positions: Callable[[Series], Array] = lambda each: each.at, is_sideways: bool = False
) -> list[BarOrder]:
    """Returns each way in which the items are sorted: by one series, or by the total of all.

    `positions` says where each item is seen, rising from left to right or from top to bottom. Ties may fall either way.
    """
    drawn = [each for each in series if len(each.at) and not each.is_implied]
    drawn = [each for each in drawn if each.kind not in (POINTS, LINE) or each.names]
    chosen = next(filter(None, ([each for each in drawn if each.kind in kinds] for kinds in _SORTABLE)), [])
    measures = [(positions(each), each.values[:, each.values.shape[1] // 2 * (each.kind == BOXES)]) for each in chosen]
    if not measures:
        return []
    places, lengths = (np.concatenate(each) for each in zip(*measures, strict=True))
    whole = abs(lengths).sum()
    if len(measures) > 1:
        distinct, groups = np.unique(places, return_inverse=True)
        measures.append((distinct, np.bincount(groups, lengths)))
    found = []
    for places, lengths in measures:
        steps = np.diff(lengths[np.argsort(places, kind="stable")])
        steps = steps[abs(steps) > 1e-9 * abs(lengths).max()]
        if len(np.unique(places)) == len(places) and len(directions := np.unique(steps > 0)) == 1:
            found.append(BarOrder(bool(directions[0]), float(abs(lengths).sum() / whole), is_sideways))
    return found


def same_measures(actual: Sequence[BarOrder], expected: Sequence[BarOrder]) -> list[tuple[BarOrder, BarOrder]]:
    """Pairs the rankings that go by the same series, in either direction."""
    return [
        (actual_order, expected_order)
        for actual_order in actual
        for expected_order in expected
        if abs(actual_order.share - expected_order.share) < 0.002
    ]
