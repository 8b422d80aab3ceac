"""An answer that is a figure. It is compared by what a reader sees."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from grader.common.plain_values import Typed, Value
from grader.common.results import KnownMistake
from grader.common.run_protocol import Answer, Watch
from grader.common.wording import code, listed
from grader.questions.ask_arguments import Arguments
from grader.questions.base import Expected
from grader.questions.kinds.value import PERCENT, ValueQuestion
from grader.values import uncompared
from grader.values.compare import Comparison
from grader.values.content import Content
from grader.values.conversion import capture, content_of
from grader.values.figures.drawing import Drawing
from grader.values.figures.other_parts import SEABORN_BAND, SEABORN_BARS
from grader.values.figures.scene import ANY_CHART, CHARTS, LINE, POINTS, Series, WithOrder

_UNLABELLED = KnownMistake("unlabelled-axes", "The data are right, but a reader needs a label on each axis.", 0.5)
_OTHER_CHART = KnownMistake("other-chart", "The data are right, but not in the kind of chart that was asked for.", 0.5)
_SCALE = KnownMistake("axis-scale", "The data are right, but check which axes are to be logarithmic.", 0.5)
_SEABORN = (SEABORN_BARS, SEABORN_BAND)
_ORDER = "order"  # Among a watch's names, it asks for the order in which bars are seen.


class FigureQuestion(ValueQuestion, frozen=True, kw_only=True):
    KIND = "figure"
    IS_CAPTURED_WHOLE = False
    TAKES = ValueQuestion.TAKES - {"extra_columns", "at_least", "at_most", "measure"}
    BUILT_IN = (_UNLABELLED, _OTHER_CHART, _SCALE, PERCENT)

    @classmethod
    def claims(cls, arguments: Arguments, thing: Any) -> bool:
        return isinstance(content_of(capture(thing)), Drawing)

    def watch(self) -> Watch:
        # The solution is observed before its form is known, and before anything has seen whether it sorts.
        is_wanted = self.is_ranked or self.in_order or not self.form
        return msgspec.structs.replace(super().watch(), names=(_ORDER,) if is_wanted else ())

    @classmethod
    def observe(cls, watch: Watch, thing: Any) -> Answer:
        """The digest leaves out the order, so that a stub's blank figure is known under any watch."""
        answer = super().observe(watch, thing)
        if _ORDER in watch.names and isinstance(answer.value, Typed) and answer.value.type == "figure":
            return msgspec.structs.replace(answer, value=capture(WithOrder(thing), watch.room))
        return answer

    def is_right(self, given: Value, draw: int) -> bool:
        """Parts that aren't read can still be wrong, if they are the very ones of a mistake or of other data."""
        expected = self.expected[draw]
        if not super().is_right(given, draw):
            return False
        if draw and _digests(given) == _digests(self.right) != _digests(expected.right[0]):
            return False
        return not self._mistakes_shown(given, expected) or any(self._is_just(given, each) for each in expected.right)

    def mistakes_that_fit(self, given: Value, expected: Expected) -> set[str]:
        return self._mistakes_shown(given, expected) or super().mistakes_that_fit(given, expected)

    def _mistakes_shown(self, given: Value, expected: Expected) -> set[str]:
        mistakes = expected.mistakes.items()
        return {name for name, values in mistakes if any(self._is_just(given, each) for each in values)}

    def _is_just(self, given: Value, expected: Value) -> bool:
        """Whether it shows all of that figure, and nothing else that matters."""
        return self.matches(given, expected) and not self._left_open(given, expected)

    def _left_open(self, given: Value, expected: Value) -> str:
        comparison = Comparison(self.rule, self.expected[0].noise, self.any_order, self.in_order or self.is_ranked)
        return uncompared.not_compared(content_of(given), content_of(expected), comparison)

    def not_compared(self, answer: Answer) -> str:
        rights = self.expected[0].right
        fitting = [each for each in rights if len(rights) > 1 and self.matches(answer.value, each)] or rights[:1]
        return min((self._left_open(answer.value, each) for each in fitting), key=len)

    def built_in_that_fit(self, given: Content, expected: Expected) -> set[str]:
        if not isinstance(given, Drawing):
            return set()
        fitting = set()
        for right in (each for each in map(content_of, expected.right) if isinstance(each, Drawing)):
            linear = replace(right, panels=[replace(each, logarithmic=(False, False)) for each in right.panels])
            unsorted = replace(right, panels=[replace(each, rankings=()) for each in right.panels])
            is_other = _kinds(right) - _kinds(given) or (POINTS in _kinds(right) and LINE in _kinds(given))
            readings = {
                _OTHER_CHART.id: [(given, unsorted.with_series(_as_any_chart))] if is_other else [],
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
        if not (figure.series or figure.unread):
            yield f"nothing is drawn on `{self.id}`. After plt.show(), plt.gcf() is a new, empty figure."
        elif self.in_order and not any(each.rankings for each in figure.panels):
            yield f"in_order= asks for bars that are sorted by length, and `{self.id}` has none."

    def warnings(self, source: str) -> Iterator[str]:
        names = content_of(self.right).unread
        if others := [each for each in names if each not in _SEABORN]:
            yield (
                f"`{self.id}` has {listed(others)}, which the grader can't read. An answer that is right otherwise goes"
                " to a person, unless the grader can tell that it has the very same."
            )
        if intervals := [each for each in names if each in _SEABORN]:
            yield (
                f"`{self.id}` has {listed(intervals)}. An answer that is right otherwise goes to a person, unless it"
                " has nearly the same. If you don't ask for them, pass errorbar=None, or ci=None to a regression plot."
            )


def _digests(value: Value) -> list[tuple[str, str]]:
    return sorted(each for panel in getattr(content_of(value), "panels", ()) for each in panel.digests)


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
