"""Compares one panel with the solution's: whether it shows all that was asked for, and what is left to a person."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grader.common.wording import code
from grader.values.compare import Comparison
from grader.values.content import Array
from grader.values.figures import additions, areas, other_parts
from grader.values.figures.bar_order import same_measures
from grader.values.figures.matching import is_comparable, shows
from grader.values.figures.scene import (
    ANY_CHART,
    AREA,
    BARS,
    BOXES,
    LINE,
    POINTS,
    SAMPLE,
    SEGMENTS,
    STACKED_BARS,
    Panel,
    Series,
    joined,
)

_MOST_ALTERNATIVES = 2  # With more series like the one asked for, a figure shows everything and answers nothing.
_RESAMPLING = 0.06  # How far the ends of two bootstrapped intervals lie apart on average, as a share of their length.


class PanelResult(NamedTuple):
    """With neither field set, the panel is right."""

    problem: str = ""  # Why it is wrong, as the rest of a sentence about the figure.
    undecided: tuple[str, ...] = ()  # The parts that a person must look at, as noun phrases.


def compare_panels(given: Panel, expected: Panel, comparison: Comparison, panels: Sequence[Panel]) -> PanelResult:
    """`panels` are all of the solution's. With `comparison.in_order`, bars that are sorted by length must be so."""
    results = [_compare(given, expected, comparison, panels)]
    shaded = [each for each in expected.asked if each.kind == AREA]
    if any(results[0]) and len(whole := areas.merged(shaded)) < len(shaded):
        as_one = replace(expected, series=[each for each in expected.series if each not in shaded] + whole)
        results.append(_compare(given, as_one, comparison, panels))
    return min(results, key=lambda each: (bool(each.problem), len(each.undecided)))


def _compare(given: Panel, expected: Panel, comparison: Comparison, panels: Sequence[Panel]) -> PanelResult:
    wanted, candidates = expected.asked, list(_readings(given))
    found = {
        ours: [each for each in candidates if shows(each, ours, comparison, expected.logarithmic)] for ours in wanted
    }
    missing = [ours for ours in wanted if not found[ours]]
    if lacking := [each for each in missing if not _may_be_shown(each, candidates, given, expected, comparison)]:
        tally = f"shows {len(wanted) - len(missing) or 'none'} of the {len(wanted)} series asked for"
        tally = tally if len(wanted) > 1 else "doesn't show what was asked for"
        return PanelResult(f"{tally}: {_lack(lacking[0], given)}")
    labels = {each.label for each in wanted}
    if any(
        matches and all(_is_swapped(one.label, ours.label, labels) for one in matches)
        for ours, matches in found.items()
    ):
        return PanelResult("has the right data, but its legend gives one series the name of another")
    if _is_swapped(given.title, expected.title, {each.title for each in panels}):
        return PanelResult("gives one panel the title of another")
    if any(expected.logarithmic) and given.logarithmic != expected.logarithmic:
        return PanelResult("doesn't have its logarithmic axes as asked")
    if missing:
        return PanelResult(undecided=tuple(each.kind for each in missing))
    order = _order(given, expected) if comparison.in_order else PanelResult()
    used = [each for matches in found.values() for each in matches]
    lines = [each for each in given.asked if each.kind == LINE and each not in used]
    joins = [line for ours in wanted if ours.kind == POINTS for line in additions.joining(lines, found[ours][0])]
    if any(abs(np.sign(np.diff(each.at)).sum()) < len(each.at) - 1 for each in joins):  # It isn't a function of x.
        return PanelResult("joins its points with a line that wasn't asked for")
    extras = additions.further_data([each for each in given.asked if each not in used], used, given.logarithmic)
    alike = [each for each in extras if any(is_comparable(each, ours) for ours in wanted) and len(each.at) > 3]
    elsewhere = [each for panel in panels for each in panel.asked if each not in wanted]
    is_misplaced = any(shows(each, ours, comparison, expected.logarithmic) for each in alike for ours in elsewhere)
    if is_misplaced or sum(not additions.is_smoother(each, used) for each in alike) > _MOST_ALTERNATIVES:
        return PanelResult(f"shows {len(alike)} more series than asked for")
    undecided = [*order.undecided, *unread_differences(given, expected), *_stated_numbers(given, expected, found)]
    undecided += ["the line that joins the points"] if joins else []
    return PanelResult(order.problem, (*undecided, *(f"a further series ({each.kind})" for each in extras)))


def _readings(given: Panel) -> Iterator[Series]:
    """Yields its series, and groups of them as one, since a student may use colours where the solution has none."""
    yield from given.series
    for kind in (POINTS, BARS, STACKED_BARS, SAMPLE):
        groups = [each for each in given.asked if each.kind == kind]
        for chosen in (groups, sorted(groups, key=lambda each: len(each.at))[1:]):  # The smallest may be a highlight.
            if len(chosen) > 1 and len({each.values.shape[1] for each in chosen}) == 1:
                yield joined(chosen)
    shaded = [each for each in given.asked if each.kind == AREA]
    if len(whole := areas.merged(shaded)) < len(shaded):
        yield from whole


def _may_be_shown(
    wanted: Series, candidates: Sequence[Series], given: Panel, expected: Panel, comparison: Comparison
) -> bool:
    """Whether a series that wasn't found may be there all the same, in a form that can't be compared."""
    if other_parts.VIOLINS in set(given.unread) & set(expected.unread):
        return True  # Each library draws other marks inside a violin.
    if wanted.kind == ANY_CHART:
        return False
    if alike := [each for each in candidates if is_comparable(each, wanted)]:
        return wanted.kind == AREA and any(areas.is_similar_area(each, wanted) for each in alike)
    if wanted.kind == AREA and areas.base_of(wanted) is not None:  # To fill the space under a line may be a style.
        edge = areas.upper_edge(wanted)
        if len(edge.at) and any(shows(each, edge, comparison, expected.logarithmic) for each in candidates):
            return True
    return bool(set(given.unread) - set(expected.unread) - other_parts.DETAILS)


def _order(given: Panel, expected: Panel) -> PanelResult:
    pairs = same_measures(given.rankings, expected.rankings)
    if not expected.rankings or any(theirs.is_rising == ours.is_rising for theirs, ours in pairs):
        return PanelResult()
    # From the same sorted data, some libraries put the first of sideways bars at the top, and others at the bottom.
    if any(each.is_sideways for pair in pairs for each in pair):
        return PanelResult(undecided=("the direction in which the bars are sorted",))
    return PanelResult(f"has the right data, but {'in the reverse order' if pairs else 'not in the order needed'}")


def unread_differences(given: Panel, expected: Panel) -> list[str]:
    """Returns the names of the unread parts that aren't known to be the same in both."""
    names = dict.fromkeys([*expected.unread, *(each for each in given.unread if not other_parts.is_annotation(each))])
    differing = []
    for name in names:
        theirs, ours = (sorted(digest for own, digest in each.digests if own == name) for each in (given, expected))
        if name in (other_parts.SEABORN_BARS, other_parts.SEABORN_BAND):
            kind = SEGMENTS if name == other_parts.SEABORN_BARS else AREA
            intervals = [each for each in expected.series if each.kind == kind and each.is_implied]
            is_same = all(any(_is_same_interval(one, each, expected) for one in given.series) for each in intervals)
        else:
            is_same = theirs == ours and other_parts.UNKNOWN not in ours
        differing += [] if is_same else [name]
    if len(ours_drawn := _stroke_ends(expected)) > 1 and not np.allclose(ours_drawn[:, 1:], ours_drawn[0, 1:]):
        theirs_drawn = _stroke_ends(given)
        if theirs_drawn.shape != ours_drawn.shape or not np.allclose(theirs_drawn, ours_drawn, 1e-3):
            differing += [] if other_parts.SEABORN_BARS in names else ["the ends of upright lines"]
    return differing


def _stroke_ends(panel: Panel) -> Array:
    """Returns the place and the ends of each upright line. Where their lengths differ, they may be error bars."""
    strokes = [each for each in panel.series if each.kind == LINE and len(each.at) == 2 and not np.ptp(each.at)]
    return np.array(sorted([each.at[0], *np.sort(each.values[:, 0])] for each in strokes))


def _is_same_interval(given: Series, expected: Series, panel: Panel) -> bool:
    """Whether error bars or a band are the solution's, as nearly as another bootstrap would give them."""
    if given.kind != expected.kind or given.values.shape != expected.values.shape:
        return False
    (their_places, theirs), (our_places, ours) = _ends(given), _ends(expected)
    estimates = np.concatenate([[np.inf], *(each.values[:, 0] for each in panel.asked)]).round(8)
    is_exact = np.isin(ours.mean(axis=1).round(8), estimates).mean() > 0.5  # A standard deviation or error is centred.
    gaps, lengths = abs(theirs - ours), np.ptp(ours, axis=1)
    is_near = gaps.mean() <= (1e-3 if is_exact else _RESAMPLING) * lengths.mean()
    return their_places == our_places and bool(is_near and gaps.max() <= (0.01 if is_exact else 0.3) * lengths.max())


def _ends(intervals: Series) -> tuple[list[object], Array]:
    places: list[object] = list(intervals.names or intervals.at.round(6).tolist())
    order = np.argsort(np.array(places), kind="stable")
    return [places[each] for each in order], intervals.values[order, -2:]


def _stated_numbers(given: Panel, expected: Panel, found: dict[Series, list[Series]]) -> list[str]:
    """Titles and legends are free, unless both state a result, as in "AUC = 0.93", and the results differ."""
    pairs = [(given.title, expected.title), *((matches[0].label, ours.label) for ours, matches in found.items())]
    for pair in pairs:
        theirs, ours = (re.findall(r"\d*\.\d+", each[:200]) for each in pair)
        if theirs and ours and not any(_is_same_number(one, other) for one in theirs for other in ours):
            return ["a number in a title or legend"]
    return []


def _is_same_number(one: str, other: str) -> bool:
    """To the decimals of the shorter, and with either as a percentage."""
    units = [10.0 ** -len(each.partition(".")[2]) for each in (one, other)]
    return any(abs(float(one) * by - float(other)) <= 0.51 * (units[0] * by + units[1]) for by in (1, 100, 0.01))


def _is_swapped(theirs: str, ours: str, all_ours: set[str]) -> bool:
    return bool(theirs and ours) and theirs != ours and theirs in all_ours


def _lack(expected: Series, given: Panel) -> str:
    alike = [each for each in given.series if is_comparable(each, expected)]
    what = re.sub(r"^an? ", "", expected.kind) + (f" for {code(expected.label, 40)}" if expected.label else "")
    if not alike:
        return f"it lacks {expected.kind}"
    if expected.kind == AREA:
        return f"check where the {what} begins and ends, and its two edges"
    values = np.sort(expected.values.round(6), axis=None)
    if any(np.array_equal(np.sort(each.values.round(6), axis=None), values) for each in alike):
        return f"the {what} may have the right values, but check where each stands, and its label"
    if expected.names and not any(each.names for each in alike):
        return f"check the values of the {what}, and that each is labelled with its category"
    if expected.kind == POINTS and len(alike) == 1 and len(alike[0].at) > len(expected.at):
        return "check which points are shown, and whether groups need colours of their own"
    if expected.kind in (BARS, BOXES) and all(
        each.kind == expected.kind and len(each.at) != len(expected.at) for each in alike
    ):
        return f"check how many {what} there are"
    return (
        f"check both x and y values of the {what}"
        if expected.kind in (LINE, POINTS)
        else f"check the values of the {what}"
    )
