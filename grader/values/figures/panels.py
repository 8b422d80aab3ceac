"""Compares one panel (set of axes) of a student's figure, `actual`, with one of the solution's, `expected`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grader.common.wording import code, listed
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
    """The outcome of comparing two panels. With neither field set, the panel is right."""

    problem: str = ""  # Why it is wrong, as the rest of a sentence about the figure.
    undecided: tuple[str, ...] = ()  # The parts that a person must look at, as noun phrases.


def compare_panels(actual: Panel, expected: Panel, comparison: Comparison, panels: Sequence[Panel]) -> PanelResult:
    """Says whether a panel shows all that was asked for, and what is left to a person.

    `panels` are all of the solution's. With `comparison.in_order`, bars that the solution sorts by length must be
    sorted.
    """
    results = [_compare(actual, expected, comparison, panels)]
    shaded = [series for series in expected.drawn_series if series.kind == AREA]
    if any(results[0]) and len(whole := areas.merged(shaded)) < len(shaded):
        as_one = replace(expected, series=[series for series in expected.series if series not in shaded] + whole)
        results.append(_compare(actual, as_one, comparison, panels))
    return min(results, key=lambda each: (bool(each.problem), len(each.undecided)))


def _compare(actual: Panel, expected: Panel, comparison: Comparison, panels: Sequence[Panel]) -> PanelResult:
    """Looks for each expected series, then checks the legend, title, axes and order, and last any extra series."""
    wanted, candidates = expected.drawn_series, list(_candidate_series(actual))
    found = {
        wanted_series: [
            series for series in candidates if shows(series, wanted_series, comparison, expected.logarithmic)
        ]
        for wanted_series in wanted
    }
    missing = [wanted_series for wanted_series in wanted if not found[wanted_series]]
    if lacking := [series for series in missing if not _may_be_shown(series, candidates, actual, expected, comparison)]:
        tally = f"shows {len(wanted) - len(missing) or 'none'} of the {len(wanted)} series asked for"
        tally = tally if len(wanted) > 1 else "doesn't show what was asked for"
        named = lacking[0] if len(wanted) > 1 else replace(lacking[0], label="")  # pandas labels a sole series unasked.
        return PanelResult(f"{tally}: {_advice_on_missing(named, actual)}")
    labels = {series.label for series in wanted}
    if any(
        matches and all(_is_swapped(one.label, wanted_series.label, labels) for one in matches)
        for wanted_series, matches in found.items()
    ):
        return PanelResult("has the right data, but its legend gives one series the name of another")
    if _is_swapped(actual.title, expected.title, {panel.title for panel in panels}):
        return PanelResult("gives one panel the title of another")
    if any(expected.logarithmic) and actual.logarithmic != expected.logarithmic:
        return PanelResult("doesn't have its logarithmic axes as asked")
    if missing:
        return PanelResult(undecided=tuple(series.kind for series in missing))
    order = _compare_order(actual, expected) if comparison.in_order else PanelResult()
    used = [series for matches in found.values() for series in matches]
    lines = [series for series in actual.drawn_series if series.kind == LINE and series not in used]
    joins = [
        line
        for wanted_series in wanted
        if wanted_series.kind == POINTS
        for line in additions.lines_joining(lines, found[wanted_series][0])
    ]
    if any(
        abs(np.sign(np.diff(series.at)).sum()) < len(series.at) - 1 for series in joins
    ):  # It isn't a function of x.
        return PanelResult("joins its points with a line that wasn't asked for")
    extras = additions.further_data(
        [series for series in actual.drawn_series if series not in used], used, actual.logarithmic
    )
    alike = [
        series
        for series in extras
        if any(is_comparable(series, wanted_series) for wanted_series in wanted) and len(series.at) > 3
    ]
    elsewhere = [series for panel in panels for series in panel.drawn_series if series not in wanted]
    is_misplaced = any(
        shows(series, wanted_series, comparison, expected.logarithmic)
        for series in alike
        for wanted_series in elsewhere
    )
    if is_misplaced or sum(not additions.is_smoother(series, used) for series in alike) > _MOST_ALTERNATIVES:
        return PanelResult(f"shows {len(alike)} more series than asked for")
    undecided = [*order.undecided, *unread_differences(actual, expected), *_stated_numbers(actual, expected, found)]
    undecided += ["the line that joins the points"] if joins else []
    return PanelResult(order.problem, (*undecided, *(f"a further series ({series.kind})" for series in extras)))


def _candidate_series(actual: Panel) -> Iterator[Series]:
    """Yields the panel's series, and groups of them as one, since a student may add colours."""
    yield from actual.series
    for kind in (POINTS, BARS, STACKED_BARS, SAMPLE):
        groups = [series for series in actual.drawn_series if series.kind == kind]
        for chosen in (
            groups,
            sorted(groups, key=lambda series: len(series.at))[1:],
        ):  # The smallest may be a highlight.
            if len(chosen) > 1 and len({series.values.shape[1] for series in chosen}) == 1:
                yield joined(chosen)
    shaded = [series for series in actual.drawn_series if series.kind == AREA]
    if len(whole := areas.merged(shaded)) < len(shaded):
        yield from whole


def _may_be_shown(
    wanted: Series, candidates: Sequence[Series], actual: Panel, expected: Panel, comparison: Comparison
) -> bool:
    """Whether a series that wasn't found may be there all the same, in a form that can't be compared."""
    if other_parts.VIOLINS in set(actual.unread) & set(expected.unread):
        return True  # Each library draws other marks inside a violin.
    if wanted.kind == ANY_CHART:
        return False
    if alike := [series for series in candidates if is_comparable(series, wanted)]:
        return wanted.kind == AREA and any(areas.is_similar_area(series, wanted) for series in alike)
    if wanted.kind == AREA and areas.base_of(wanted) is not None:  # To fill the space under a line may be a style.
        edge = areas.upper_edge(wanted)
        if len(edge.at) and any(shows(series, edge, comparison, expected.logarithmic) for series in candidates):
            return True
    return bool(set(actual.unread) - set(expected.unread) - other_parts.DETAILS)


def _compare_order(actual: Panel, expected: Panel) -> PanelResult:
    """Says whether the student's bars are sorted as the solution's are."""
    pairs = same_measures(actual.rankings, expected.rankings)
    if not expected.rankings or any(theirs.is_rising == ours.is_rising for theirs, ours in pairs):
        return PanelResult()
    # From the same sorted data, some libraries put the first of sideways bars at the top, and others at the bottom.
    if any(each.is_sideways for pair in pairs for each in pair):
        return PanelResult(undecided=("the direction in which the bars are sorted",))
    return PanelResult(f"has the right data, but {'in the reverse order' if pairs else 'not in the order needed'}")


def unread_differences(actual: Panel, expected: Panel) -> list[str]:
    """Returns the names of the unread parts that aren't known to be the same in both."""
    names = dict.fromkeys([*expected.unread, *(each for each in actual.unread if not other_parts.is_annotation(each))])
    differing = []
    for name in names:
        theirs, ours = (sorted(digest for own, digest in panel.digests if own == name) for panel in (actual, expected))
        if name in (other_parts.SEABORN_BARS, other_parts.SEABORN_BAND):
            kind = SEGMENTS if name == other_parts.SEABORN_BARS else AREA
            intervals = [series for series in expected.series if series.kind == kind and series.is_implied]
            is_same = all(
                any(_is_same_interval(one, series, expected) for one in actual.series) for series in intervals
            )
        else:
            is_same = theirs == ours and other_parts.UNKNOWN not in ours
        differing += [] if is_same else [name]
    if len(ours_drawn := _stroke_ends(expected)) > 1 and not np.allclose(ours_drawn[:, 1:], ours_drawn[0, 1:]):
        theirs_drawn = _stroke_ends(actual)
        if theirs_drawn.shape != ours_drawn.shape or not np.allclose(theirs_drawn, ours_drawn, 1e-3):
            differing += [] if other_parts.SEABORN_BARS in names else ["the ends of upright lines"]
    return differing


def _stroke_ends(panel: Panel) -> Array:
    """Returns the place and the ends of each upright line. Where their lengths differ, they may be error bars."""
    strokes = [
        series for series in panel.series if series.kind == LINE and len(series.at) == 2 and not np.ptp(series.at)
    ]
    return np.array(sorted([series.at[0], *np.sort(series.values[:, 0])] for series in strokes))


def _is_same_interval(actual: Series, expected: Series, panel: Panel) -> bool:
    """Whether error bars or a band are the solution's, as nearly as another bootstrap would give them."""
    if actual.kind != expected.kind or actual.values.shape != expected.values.shape:
        return False
    (their_places, theirs), (our_places, ours) = _ends(actual), _ends(expected)
    estimates = np.concatenate([[np.inf], *(series.values[:, 0] for series in panel.drawn_series)]).round(8)
    is_exact = np.isin(ours.mean(axis=1).round(8), estimates).mean() > 0.5  # A standard deviation or error is centred.
    gaps, lengths = abs(theirs - ours), np.ptp(ours, axis=1)
    is_near = gaps.mean() <= (1e-3 if is_exact else _RESAMPLING) * lengths.mean()
    return their_places == our_places and bool(is_near and gaps.max() <= (0.01 if is_exact else 0.3) * lengths.max())


def _ends(intervals: Series) -> tuple[list[object], Array]:
    """Returns the places of error bars or a band in sorted order, and the two ends at each."""
    places: list[object] = list(intervals.names or intervals.at.round(6).tolist())
    order = np.argsort(np.array(places), kind="stable")
    return [places[each] for each in order], intervals.values[order, -2:]


def _stated_numbers(actual: Panel, expected: Panel, found: dict[Series, list[Series]]) -> list[str]:
    """Titles and legends are free, unless both state a result, as in "AUC = 0.93", and the results differ."""
    pairs = [(actual.title, expected.title), *((matches[0].label, ours.label) for ours, matches in found.items())]
    for pair in pairs:
        theirs, ours = (re.findall(r"\d*\.\d+", each[:200]) for each in pair)
        if theirs and ours and not any(_is_same_number(one, other) for one in theirs for other in ours):
            return ["a number in a title or legend"]
    return []


def _is_same_number(one: str, other: str) -> bool:
    """Whether two decimals agree to the precision of the shorter. Either may be a percentage."""
    units = [10.0 ** -len(each.partition(".")[2]) for each in (one, other)]
    return any(abs(float(one) * by - float(other)) <= 0.51 * (units[0] * by + units[1]) for by in (1, 100, 0.01))


def _is_swapped(label: str, expected_label: str, expected_labels: set[str]) -> bool:
    """Whether the student used a label that the solution gives to something else."""
    return bool(label and expected_label) and label != expected_label and label in expected_labels


def _advice_on_missing(expected: Series, actual: Panel) -> str:
    """Returns advice on an expected series that the panel doesn't show, without giving its values away."""
    alike = [series for series in actual.series if is_comparable(series, expected)]
    what = re.sub(r"^an? ", "", expected.kind) + (f" for {code(expected.label, 40)}" if expected.label else "")
    if not alike:
        return f"it lacks {expected.kind}"
    if expected.kind == AREA:
        return f"check where the {what} begins and ends, and its two edges"
    values = np.sort(expected.values.round(6), axis=None)
    if expected.kind == POINTS and any(np.array_equal(np.sort(series.at.round(6)), values) for series in alike):
        return "check which values go on which axis"
    if any(np.array_equal(np.sort(series.values.round(6), axis=None), values) for series in alike):
        if expected.kind == POINTS and any(np.array_equal(np.sort(one.at), np.sort(expected.at)) for one in alike):
            return "it has the right x and y values, but pairs them wrongly, so check the order of their rows"
        if expected.kind == POINTS:
            return "the points' heights are right, so check what goes on the x axis"
        place = "which label each belongs to" if expected.names else "the x value that each is drawn at"
        return f"the values of the {what} are there, so check {place}"
    if expected.kind in (LINE, POINTS) and any(_goes_beyond(series, expected) for series in alike):
        return f"it has more data than were asked for, so check which rows go into the {what}"
    if expected.kind == LINE and any(np.array_equal(one.at.round(6), expected.at.round(6)) for one in alike):
        return f"the x values of the {what} are right, so check its heights"
    are_shares = expected.kind == BARS and values[0] >= 0 and values[-1] <= 1 and (values % 1).any()
    if are_shares and all((series.values % 1 == 0).all() and series.values.max() > 1 for series in alike):
        return "its bars show counts, where shares are needed"
    if len(alike) == 1 and expected.names and all(expected.names) and (advice := _on_categories(alike[0], expected)):
        return advice
    if expected.names and not any(series.names for series in alike):
        return f"check the values of the {what}, and that each is labelled with its category"
    if expected.kind == POINTS and len(alike) == 1 and len(alike[0].at) > len(expected.at):
        colours = ", and whether groups need colours of their own" if expected.label else ""
        return f"check which points are shown{colours}"
    if expected.kind in (BARS, BOXES) and all(
        series.kind == expected.kind and len(series.at) != len(expected.at) for series in alike
    ):
        return f"check how many {what} there are"
    return (
        f"check both x and y values of the {what}"
        if expected.kind in (LINE, POINTS)
        else f"check the values of the {what}"
    )


def _goes_beyond(actual: Series, expected: Series) -> bool:
    """Whether the series has all the expected points, and others too."""
    theirs, ours = ({*zip(one.at.round(6), one.values[:, 0].round(6), strict=True)} for one in (actual, expected))
    return len(ours) > 2 and theirs > ours


def _on_categories(actual: Series, expected: Series) -> str:
    """Names the categories that a series lacks, has too many of, or has wrong. Returns "" if that is nearly all."""
    theirs, ours = (dict(zip(one.names, one.values.round(6).tolist(), strict=False)) for one in (actual, expected))
    findings = {
        "it has nothing for": [name for name in ours if name not in theirs],
        "it should not have": [name for name in theirs if name not in ours],
        "its value is wrong for": [name for name in ours if theirs.get(name, ours[name]) != ours[name]],
    }
    words, names = next(((words, names) for words, names in findings.items() if names), ("", []))
    return f"{words} {listed(code(name, 40) for name in names)}" if 0 < len(names) <= min(3, len(ours) - 2) else ""
