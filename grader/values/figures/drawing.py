"""A whole figure as content: how it crosses, and whether it shows all that another does."""

import re
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from grader.values.adapters.adapter import Capturer, Inner
from grader.values.compare import Comparison, SelfComparing, wrong_form
from grader.values.content import Content, Difference
from grader.values.figures import curves
from grader.values.figures.matching import is_comparable, shows
from grader.values.figures.scene import BARS, BOXES, LINE, POINTS, SAMPLE, STACKED_BARS, Panel, Series, joined
from grader.values.pairing import most_pairs
from grader.values.plain import Typed
from grader.wording import code, counted, listed


@dataclass(frozen=True, eq=False)
class Drawing(SelfComparing):
    panels: Sequence[Panel]
    is_labelled: bool  # On both axes.
    form = "a figure"

    def shown(self) -> str:
        return f"a figure with {counted(len(self.series), 'series', 'series')}"

    @property
    def series(self) -> list[Series]:
        return [each for panel in self.panels for each in _asked(panel)]

    @property
    def unread(self) -> list[str]:
        return list(dict.fromkeys(each for panel in self.panels for each in panel.unread))

    def with_series(self, change: Callable[[Series], Series]) -> "Drawing":
        return replace(self, panels=[replace(each, series=list(map(change, each.series))) for each in self.panels])

    def difference(self, given: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(given, Drawing):
            return wrong_form(given, self.form)
        problem = self._problem_with(given, comparison)
        if problem and (unread := [each for each in given.unread if each not in self.unread]):
            problem += f". It also has {listed(unread[:3])}, which the grader can't read"
        return Difference(given, problem) if problem else None

    def _problem_with(self, given: "Drawing", comparison: Comparison) -> str:
        theirs, ours = ([panel for panel in each.panels if panel.series] for each in (given, self))
        if not given.panels:
            return "has nothing plotted on it (after `plt.show()`, `plt.gcf()` is a new, empty figure)"
        if len(given.series) > 3 * len(self.series) + 20:
            return f"has {len(given.series):,} series on it, far more than were asked for"
        if not theirs:
            return "shows none of the series asked for"
        if not len(ours) <= len(theirs) <= len(ours) + 2:
            return f"has {counted(len(theirs), 'panel')} with data, and not the {len(ours)} asked for"
        problems = [[_problem_in(one, other, comparison, ours) for one in theirs] for other in ours]
        if len(ours) == 1:
            return min(problems[0], key=len)
        fitting = np.array(problems) == ""
        rows, partners = np.nonzero(fitting)
        if (right := int((most_pairs(rows, partners, (len(ours), len(theirs))) >= 0).sum())) == len(ours):
            return ""
        return f"shows what was asked for in {right or 'none'} of the {len(ours)} panels"


def _asked(panel: Panel) -> list[Series]:
    return [each for each in panel.series if not each.is_implied]


def _problem_in(given: Panel, expected: Panel, comparison: Comparison, panels: Sequence[Panel]) -> str:
    wanted = _asked(expected)
    candidates = list(given.series)
    for kind in (POINTS, BARS, STACKED_BARS, SAMPLE):  # The student may use colours where the solution has none.
        groups = [each for each in _asked(given) if each.kind == kind]
        candidates += (
            [joined(groups)] if len(groups) > 1 and len({each.values.shape[1] for each in groups}) == 1 else []
        )
    found = [[each for each in candidates if shows(each, ours, comparison, expected.logarithmic)] for ours in wanted]
    if not all(found):
        lacking = next(ours for ours, matches in zip(wanted, found, strict=True) if not matches)
        tally = f"shows {sum(map(bool, found)) or 'none'} of the {len(wanted)} series asked for"
        tally = tally if len(wanted) > 1 else "doesn't show what was asked for"
        return f"{tally}: {_lack(lacking, given)}"
    labels = {each.label for each in wanted}
    for ours, matches in zip(wanted, found, strict=True):
        if all(_is_swapped(each.label, ours.label, labels) for each in matches):
            return "has the right data, but its legend gives one series the name of another"
    if _is_swapped(given.title, expected.title, {each.title for each in panels}):
        return "gives one panel the title of another"
    if any(expected.logarithmic) and given.logarithmic != expected.logarithmic:
        return "doesn't have its logarithmic axes as asked"
    used = [each for matches in found for each in matches]
    extras = [
        each for each in _asked(given) if _is_more_data(each, used) and any(is_comparable(each, w) for w in wanted)
    ]
    # With several panels, one more series may be the one that belongs in another.
    is_crowded = len(extras) > (1 if len(panels) == 1 else 0)
    return f"shows {len(extras)} more series than asked for" if is_crowded else ""


def _lack(expected: Series, given: Panel) -> str:
    alike = [each for each in given.series if is_comparable(each, expected)]
    what = re.sub(r"^an? ", "", expected.kind) + (f" for {code(expected.label, 40)}" if expected.label else "")
    if not alike:
        return f"it lacks {expected.kind}"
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


def _is_swapped(theirs: str, ours: str, all_ours: set[str]) -> bool:
    return bool(theirs and ours) and theirs != ours and theirs in all_ours


def _is_more_data(series: Series, used: Sequence[Series]) -> bool:
    """A marker on the best point, or a straight line, only annotates."""
    if len(series.at) <= 3 or series in used:
        return False
    if any(each.kind == series.kind != LINE and np.isin(series.values, each.values).all() for each in used):
        return False
    return series.kind != LINE or not curves.is_straight(np.column_stack([series.at, series.values]))


def captured(library: str, panels: Sequence[Panel], is_labelled: bool, capturer: Capturer) -> Typed:
    drawn = [replace(panel, series=[each for each in panel.series if len(each.at)]) for panel in panels]
    parts = [astuple(panel) for panel in drawn if panel.series or panel.unread]
    return Typed(library, "figure", capturer.each([parts, is_labelled]))


def read(value: Typed, inner: Inner) -> Content:
    def texts(items: Sequence[object]) -> list[str]:
        return [str(each)[:200] for each in items]

    def series(parts: Sequence[Content]) -> Series:
        kind, at, values, names, label, width, is_implied, columns, detail = parts
        if not len(at) or not values.size or (kind == LINE and values.shape[1] != 1):
            raise ValueError("an empty series")
        at, values = at.astype(float), values.astype(float)
        return Series(
            str(kind), at, values, texts(names), str(label), float(width), bool(is_implied), texts(columns), str(detail)
        )

    parts, is_labelled = map(inner, value.items)
    panels = [
        Panel(list(map(series, drawn)), str(title), (bool(along), bool(across)), texts(unread))
        for drawn, title, (along, across), unread in parts
    ]
    return Drawing(panels, bool(is_labelled))
