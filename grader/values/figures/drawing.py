"""A whole figure: how it is captured and read, and whether a student's shows all that the solution's does."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from grader.common.plain_values import Typed
from grader.common.wording import counted, listed
from grader.values.adapters.adapter import Capturer, ConvertPart
from grader.values.compare import Comparison
from grader.values.content import Content
from grader.values.differences import Difference, wrong_form
from grader.values.figures import additions, other_parts
from grader.values.figures.bar_order import rankings_of
from grader.values.figures.panels import PanelResult, compare_panels, unread_differences
from grader.values.figures.scene import AREA, LINE, SEGMENTS, BarOrder, Panel, Series
from grader.values.row_pairing import maximum_matching
from grader.values.uncompared import PartlyComparing


@dataclass(frozen=True, eq=False)
class Drawing(PartlyComparing):
    """The content of a figure, from any plotting library."""

    panels: Sequence[Panel]
    is_labelled: bool  # On both axes.
    form = "a figure"

    def as_text(self) -> str:
        return f"a figure with {counted(len(self.series), 'series', 'series')}"

    @property
    def series(self) -> list[Series]:
        return [series for panel in self.panels for series in panel.drawn_series]

    @property
    def unread(self) -> list[str]:
        """The names of the parts that aren't read as series, such as "contours"."""
        return list(dict.fromkeys(each for panel in self.panels for each in panel.unread))

    def with_series(self, change: Callable[[Series], Series]) -> "Drawing":
        return replace(self, panels=[replace(panel, series=list(map(change, panel.series))) for panel in self.panels])

    def difference(self, actual: Content, comparison: Comparison) -> Difference | None:
        if not isinstance(actual, Drawing):
            return wrong_form(actual, self.form)
        problem = self._compared_with(actual, comparison).problem
        if problem and (others := [each for each in actual.unread if each not in {*self.unread, *other_parts.DETAILS}]):
            problem += f". It also has {listed(others[:3])}, which the grader can't read"
        return Difference(actual, problem) if problem else None

    def not_compared(self, actual: Content, comparison: Comparison) -> str:
        if not isinstance(actual, Drawing) or self._lacks_digests():
            return ""
        problem, undecided = self._compared_with(actual, comparison)
        if problem:  # It is right only given an earlier slip, so its data aren't the solution's.
            undecided = (*self.unread, *(each for each in actual.unread if not other_parts.is_annotation(each)))
            undecided += ("a further series",) if _has_more_series(actual, self) else ()
        names = list(dict.fromkeys(undecided))[:3]
        return f"The grader found no fault in your figure, but it can't compare {listed(names)}." if names else ""

    def _lacks_digests(self) -> bool:
        """Whether it is from a practice key that names its unread parts, and holds nothing to compare them with."""
        known = {name for panel in self.panels for name, _ in panel.digests}
        return bool(set(self.unread) - known - {other_parts.SEABORN_BARS, other_parts.SEABORN_BAND})

    @np.errstate(all="ignore")
    def _compared_with(self, actual: "Drawing", comparison: Comparison) -> PanelResult:
        """Pairs each of this figure's panels with one of the student's, and says what is wrong or left open."""
        actual_panels, expected_panels = (
            [panel for panel in drawing.panels if _has_data(panel)] for drawing in (actual, self)
        )
        if not actual.panels:
            return PanelResult("has nothing plotted on it (after `plt.show()`, `plt.gcf()` is a new, empty figure)")
        if len(actual.series) > 3 * len(self.series) + 20 and self.series:
            return PanelResult(f"has {len(actual.series):,} series on it, far more than were asked for")
        if expected_panels and not actual_panels:  # Its shapes may be bars or areas that were drawn by hand.
            actual_panels = [panel for panel in actual.panels if set(panel.unread) - other_parts.DETAILS]
        if expected_panels and not actual_panels:
            return PanelResult("shows none of the series asked for")
        if expected_panels and not len(expected_panels) <= len(actual_panels) <= len(expected_panels) + 2:
            return PanelResult(
                f"has {counted(len(actual_panels), 'panel')} with data, and not the {len(expected_panels)} asked for"
            )
        in_place = zip(actual_panels, expected_panels, strict=True)
        if 2 < len(self.panels) == len(expected_panels) == len(actual_panels) and not any(
            any(compare_panels(*pair, comparison, expected_panels)) for pair in in_place
        ):
            return PanelResult()  # That spares a grid of 25 panels 600 comparisons.
        results = [
            [compare_panels(one, other, comparison, expected_panels) for one in actual_panels]
            for other in expected_panels
        ]
        partners = _partners(results) if expected_panels else []
        if len(expected_panels) == 1 and partners[0] < 0:
            together = replace(actual_panels[0], series=[one for panel in actual_panels for one in panel.series])
            if len(actual_panels) > 1 and not compare_panels(together, expected_panels[0], comparison, ()).problem:
                return PanelResult("has the right data in separate panels, where they belong on the same axes")
            return min(results[0], key=lambda each: len(each.problem))
        if (right := sum(partner >= 0 for partner in partners)) < len(expected_panels):
            return PanelResult(f"shows what was asked for in {right or 'none'} of the {len(expected_panels)} panels")
        undecided = [name for row, at in zip(results, partners, strict=True) for name in row[at].undecided]
        shown = [series for at in partners for series in actual_panels[at].drawn_series]
        if not all(_only_repeats(panel, shown) for at, panel in enumerate(actual_panels) if at not in partners):
            undecided.append("a further panel")
        for panel in (each for each in self.panels if each not in expected_panels):  # These hold only text or shapes.
            differences = [unread_differences(each, panel) for each in actual.panels]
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
        if (partners := maximum_matching(rows, columns, (len(results), len(results[0])))).min() >= 0:
            break
    return list(partners.tolist())


def _only_repeats(panel: Panel, shown: Sequence[Series]) -> bool:
    """Whether an extra panel shows nothing but annotations, and data that are already `shown`."""
    is_read = all(map(other_parts.is_annotation, panel.unread))
    return is_read and all(any(additions.repeats(series, one) for one in shown) for series in panel.drawn_series)


def _has_more_series(actual: Drawing, expected: Drawing) -> bool:
    """Whether the answer has further data, if its first series of each kind are taken as those asked for."""
    wanted = Counter(series.kind for series in expected.series)
    asked, extras = list[Series](), list[Series]()
    for each in actual.series:
        wanted[each.kind] -= 1
        (asked if wanted[each.kind] >= 0 else extras).append(each)
    with np.errstate(all="ignore"):
        return bool(additions.further_data(extras, asked, actual.panels[0].logarithmic)) if extras else False


def as_plain_value(
    library: str, panels: Sequence[Panel], is_labelled: bool, capturer: Capturer, with_order: bool
) -> Typed:
    """Returns a figure's panels as a plain value.

    Digests and bar orders are added only where they say something, because people's marks are tied to a figure's bytes.
    """
    drawn = [replace(panel, series=[series for series in panel.series if len(series.at)]) for panel in panels]
    parts = []
    for panel in (each for each in drawn if each.series or each.unread):
        more: list[object] = [list(panel.digests)] if panel.digests else []
        if with_order and list(panel.rankings) != rankings_of(panel.series):
            more = [list(panel.digests), list(map(tuple, panel.rankings))]
        parts.append((list(map(astuple, panel.series)), panel.title, panel.logarithmic, panel.unread, *more))
    return Typed(library, "figure", capturer.each([parts, is_labelled]))


def read(value: Typed, convert_part: ConvertPart) -> Content:
    """Returns the `Drawing` in a plain value. Every part is converted or checked, since a student's kernel sent it."""

    def texts(items: Sequence[object]) -> list[str]:
        return [str(item)[:200] for item in items]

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

    panels, is_labelled = map(convert_part, value.items)
    with np.errstate(all="ignore"):
        return Drawing(list(map(panel, panels)), bool(is_labelled))
