"""An answer that is a figure. It is compared by what a reader sees."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from grader.model.protocol import Answer
from grader.model.results import KnownMistake
from grader.questions.arguments import Arguments
from grader.questions.question import Expected
from grader.questions.value import PERCENT, ValueQuestion
from grader.values.content import Content
from grader.values.crossing import capture, content_of
from grader.values.figures.drawing import Drawing
from grader.values.figures.matching import ANY_CHART, CHARTS
from grader.values.figures.scene import Series
from grader.wording import code, listed

_UNLABELLED = KnownMistake("unlabelled-axes", "The data are right, but a reader needs a label on each axis.", 0.5)
_OTHER_CHART = KnownMistake("other-chart", "The data are right, but not in the kind of chart that was asked for.", 0.5)
_SCALE = KnownMistake("axis-scale", "The data are right, but check which axes are to be logarithmic.", 0.5)


class FigureQuestion(ValueQuestion, frozen=True, kw_only=True):
    KIND = "figure"
    IS_ITS_VALUE = False
    BUILT_IN = (_UNLABELLED, _OTHER_CHART, _SCALE, PERCENT)

    @classmethod
    def claims(cls, arguments: Arguments, thing: Any) -> bool:
        return isinstance(content_of(capture(thing)), Drawing)

    def built_in_that_fit(self, given: Content, expected: Expected) -> set[str]:
        if not isinstance(given, Drawing):
            return set()
        fitting = set()
        for right in (each for each in map(content_of, expected.right) if isinstance(each, Drawing)):
            linear = replace(right, panels=[replace(each, logarithmic=(False, False)) for each in right.panels])
            readings = {
                _OTHER_CHART.id: [(given, right.with_series(_as_any_chart))] if _kinds(right) - _kinds(given) else [],
                _SCALE.id: [(given, linear)] if any(any(each.logarithmic) for each in right.panels) else [],
                PERCENT.id: [(each, right) for each in _as_fractions(given, right)],
            }
            fitting |= {name for name, pairs in readings.items() if any(not self.difference(*each) for each in pairs)}
        return fitting

    def blemish(self, answer: Answer) -> str | None:
        given, expected = content_of(answer.value), content_of(self.right)
        if isinstance(given, Drawing) and isinstance(expected, Drawing) and expected.is_labelled > given.is_labelled:
            return _UNLABELLED.id
        return None

    def is_near(self, given: Any, expected: Any) -> bool:
        return False

    def explain_mistake(self, name: str, answer: Answer) -> str:
        return self.known_mistake(name).feedback

    def explain_blank(self, is_set: bool) -> str:
        if is_set and self.blank:
            return f"Nothing is drawn on {code(self.id)} yet. Draw on that figure, and not on a new one."
        return super().explain_blank(is_set)

    def problems(self) -> Iterator[str]:
        figure = content_of(self.right)
        if self.in_order:
            yield "in_order= is for tables and dicts. Ask for the sorted values beside the figure."
        elif not figure.series and figure.unread:
            yield (
                f"`{self.id}` has only {listed(figure.unread)}, which the grader can't read. Ask for the values that"
                " it shows instead."
            )
        elif not figure.series:
            yield f"nothing is drawn on `{self.id}`. After plt.show(), plt.gcf() is a new, empty figure."

    def warnings(self, source: str) -> Iterator[str]:
        if (figure := content_of(self.right)).series and figure.unread:
            yield f"`{self.id}` has {listed(figure.unread)}, which the grader can't read. Only the rest is compared."


def _as_any_chart(series: Series) -> Series:
    return replace(series, kind=ANY_CHART) if series.kind in CHARTS else series


def _as_fractions(given: Drawing, right: Drawing) -> Iterator[Drawing]:
    """With either axis, or both, divided by 100, where the solution's holds fractions."""
    for along, across in ((1, 100), (100, 1), (100, 100)):
        scaled = [each for one in right.series for each, by in ((one.at, along), (one.values, across)) if by > 1]
        if not any((np.abs(each) > 1).any() for each in scaled):
            yield given.with_series(lambda one, x=along, y=across: replace(one, at=one.at / x, values=one.values / y))  # type: ignore[misc]


def _kinds(figure: Drawing) -> set[str]:
    return {each.kind for each in figure.series}
