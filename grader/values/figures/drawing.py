"""A whole figure as content: how it crosses, and whether it shows all that another does."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from grader.common.plain_values import Typed
from grader.common.wording import counted, listed
from grader.values.adapters.adapter import Capturer, Inner
from grader.values.compare import Comparison
from grader.values.content import Content
from grader.values.describing.differences import Difference, wrong_form
from grader.values.figures import additions, other_parts
from grader.values.figures.bar_order import rankings_of
from grader.values.figures.panels import PanelResult, compare_panels, unread_differences
from grader.values.figures.scene import AREA, LINE, SEGMENTS, BarOrder, Panel, Series
from grader.values.row_matching import most_pairs
from grader.values.uncompared import PartlyComparing


@dataclass(frozen=True, eq=False)
class Drawing(PartlyComparing):
    panels: Sequence[Panel]
    is_labelled: bool  # On both axes.
    form = "a figure"

    def shown(self) -> str:
        return f"a figure with {counted(len(self.series), 'series', 'series')}"

    @property
    def series(self) -> list[Series]:
        return [each for panel in self.panels for each in panel.asked]

    @property
    def unread(self) -> list[str]:
        return list(dict.fromkeys(each for panel in self.panels for each in panel.unread))

    def with_series(self, change: Callable[[Series], Series]) -> "Drawing":
        return replace(self, panels=[replace(each, series=list(map(change, each.series))) for each in self.panels])

    def difference(self, given: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(given, Drawing):
            return wrong_form(given, self.form)
        problem = self._compared_with(given, comparison).problem
        if problem and (others := [each for each in given.unread if each not in {*self.unread, *other_parts.DETAILS}]):
            problem += f". It also has {listed(others[:3])}, which the grader can't read"
        return Difference(given, problem) if problem else None

    def not_compared(self, given: Content, comparison: Comparison) -> str:
        if not isinstance(given, Drawing) or self._lacks_digests():
            return ""
        problem, undecided = self._compared_with(given, comparison)
        if problem:  # It is right only given an earlier slip, so its data aren't the solution's.
            undecided = (*self.unread, *(each for each in given.unread if not other_parts.is_annotation(each)))
            undecided += ("a further series",) if _has_more_series(given, self) else ()
        names = list(dict.fromkeys(undecided))[:3]
        return f"The grader found no fault in your figure, but it can't judge {listed(names)}." if names else ""

    def _lacks_digests(self) -> bool:
        """Whether it is from a practice key that names its unread parts, and holds nothing to compare them with."""
        known = {name for panel in self.panels for name, _ in panel.digests}
        return bool(set(self.unread) - known - {other_parts.SEABORN_BARS, other_parts.SEABORN_BAND})

    @np.errstate(all="ignore")
    def _compared_with(self, given: "Drawing", comparison: Comparison) -> PanelResult:
        theirs, ours = ([panel for panel in each.panels if _has_data(panel)] for each in (given, self))
        if not given.panels:
            return PanelResult("has nothing plotted on it (after `plt.show()`, `plt.gcf()` is a new, empty figure)")
        if len(given.series) > 3 * len(self.series) + 20 and self.series:
            return PanelResult(f"has {len(given.series):,} series on it, far more than were asked for")
        if ours and not theirs:  # Its shapes may be bars or areas that were drawn by hand.
            theirs = [each for each in given.panels if set(each.unread) - other_parts.DETAILS]
        if ours and not theirs:
            return PanelResult("shows none of the series asked for")
        if ours and not len(ours) <= len(theirs) <= len(ours) + 2:
            return PanelResult(f"has {counted(len(theirs), 'panel')} with data, and not the {len(ours)} asked for")
        results = [[compare_panels(one, other, comparison, ours) for one in theirs] for other in ours]
        partners = _partners(results) if ours else []
        if len(ours) == 1 and partners[0] < 0:
            return min(results[0], key=lambda each: len(each.problem))
        if (right := sum(each >= 0 for each in partners)) < len(ours):
            return PanelResult(f"shows what was asked for in {right or 'none'} of the {len(ours)} panels")
        undecided = [name for row, at in zip(results, partners, strict=True) for name in row[at].undecided]
        shown = [each for at in partners for each in theirs[at].asked]
        if not all(_only_repeats(each, shown) for at, each in enumerate(theirs) if at not in partners):
            undecided.append("a further panel")
        for panel in (each for each in self.panels if each not in ours):  # These hold only text or shapes.
            differences = [unread_differences(each, panel) for each in given.panels]
            undecided.extend(differences[int(np.argmin(list(map(len, differences))))])
        return PanelResult(undecided=tuple(undecided))


def _has_data(panel: Panel) -> bool:
    return bool(panel.series) or not all(map(other_parts.is_annotation, panel.unread))


def _partners(results: Sequence[Sequence[PanelResult]]) -> list[int]:
    """Returns a panel of the answer for each of the solution's, or -1. Those that leave nothing open are preferred."""
    for fitting in (
        [[not any(each) for each in row] for row in results],
        [[not each.problem for each in row] for row in results],
    ):
        rows, columns = np.nonzero(np.array(fitting))
        if (partners := most_pairs(rows, columns, (len(results), len(results[0])))).min() >= 0:
            break
    return list(partners.tolist())


def _only_repeats(panel: Panel, shown: Sequence[Series]) -> bool:
    is_read = all(map(other_parts.is_annotation, panel.unread))
    return is_read and all(any(additions.repeats(each, one) for one in shown) for each in panel.asked)


def _has_more_series(given: Drawing, expected: Drawing) -> bool:
    """Takes the first series of each kind for those asked for, and looks for further data among the rest."""
    wanted = Counter(each.kind for each in expected.series)
    asked, extras = list[Series](), list[Series]()
    for each in given.series:
        wanted[each.kind] -= 1
        (asked if wanted[each.kind] >= 0 else extras).append(each)
    with np.errstate(all="ignore"):
        return bool(additions.further_data(extras, asked, given.panels[0].logarithmic)) if extras else False


def captured(library: str, panels: Sequence[Panel], is_labelled: bool, capturer: Capturer, with_order: bool) -> Typed:
    """Adds digests and rankings only where they say something, since people's marks are tied to a figure's bytes."""
    drawn = [replace(panel, series=[each for each in panel.series if len(each.at)]) for panel in panels]
    parts = []
    for panel in (each for each in drawn if each.series or each.unread):
        more: list[object] = [list(panel.digests)] if panel.digests else []
        if with_order and list(panel.rankings) != rankings_of(panel.series):
            more = [list(panel.digests), list(map(tuple, panel.rankings))]
        parts.append((list(map(astuple, panel.series)), panel.title, panel.logarithmic, panel.unread, *more))
    return Typed(library, "figure", capturer.each([parts, is_labelled]))


def read(value: Typed, inner: Inner) -> Content:
    def texts(items: Sequence[object]) -> list[str]:
        return [str(each)[:200] for each in items]

    def series(parts: Sequence[Content]) -> Series:
        kind, at, values, names, label, width, is_implied, columns, detail = parts
        if (
            not len(at)
            or not values.size
            or values.shape[1] != {LINE: 1, AREA: 2, SEGMENTS: 3}.get(kind, values.shape[1])
        ):
            raise ValueError("an empty series")
        at, values = at.astype(float), values.astype(float)
        return Series(
            str(kind), at, values, texts(names), str(label), float(width), bool(is_implied), texts(columns), str(detail)
        )

    def panel(parts: Sequence[Content]) -> Panel:
        drawn, title, (along, across), names, *more = parts
        shown = list(map(series, drawn))
        digests = [(str(name), str(digest)) for name, digest in more[0]] if more else []
        rankings = [BarOrder(bool(a), float(b), bool(c)) for a, b, c in more[1]] if more[1:] else rankings_of(shown)
        return Panel(shown, str(title), (bool(along), bool(across)), texts(names), digests, rankings)

    panels, is_labelled = map(inner, value.items)
    with np.errstate(all="ignore"):
        return Drawing(list(map(panel, panels)), bool(is_labelled))
