"""An answer that is a figure. It is compared by what a reader sees."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import msgspec
import numpy as np

from grader.common.plain_values import Typed, Value
from grader.common.results import KnownMistake
from grader.common.run_protocol import Answer, AnswerSpec, Captions
from grader.common.wording import code, listed
from grader.questions import captions, prompts
from grader.questions.ask_arguments import Arguments
from grader.questions.base import Expected
from grader.questions.capturing import AnswerCapturer
from grader.questions.kinds.value import PERCENT, ValueQuestion
from grader.questions.open_choices import OpenChoice, leaves_open
from grader.values import uncompared
from grader.values.adapters import matplotlib_figures, plotly_figures
from grader.values.compare import Comparison
from grader.values.content import Content
from grader.values.conversion import capture, content_of
from grader.values.differences import Difference
from grader.values.figures import decoration
from grader.values.figures.drawing import Drawing
from grader.values.figures.matching import shows
from grader.values.figures.other_parts import SEABORN_BAND, SEABORN_BARS
from grader.values.figures.scene import ANY_CHART, BARS, CHARTS, HEATMAP, IMAGE, LINE, POINTS, Series, WithOrder
from grader.values.numbers import NOISE, Rule

_OTHER_CHART = KnownMistake("other-chart", "The data are right, but not in the kind of chart that was asked for.", 0.5)
_SCALE = KnownMistake("axis-scale", "The data are right, but check which axes are to be logarithmic.", 0.5)
_SEABORN = (SEABORN_BARS, SEABORN_BAND)
_ORDER = "order"  # In `AnswerSpec.names`, this asks for the order in which a reader sees the bars.


class FigureCapturer(AnswerCapturer):
    def observe(self, answer_spec: AnswerSpec, obj: Any) -> Answer:
        """Adds the bars' order if it is asked for. The digest leaves it out, so a blank figure is always recognised."""
        answer = super().observe(answer_spec, obj)
        if isinstance(answer.value, Typed) and answer.value.adapter == matplotlib_figures.LIBRARY:
            axes = matplotlib_figures.axes_of(obj) or []
            answer = msgspec.structs.replace(answer, captions=matplotlib_figures.captions_of(axes))
        elif isinstance(answer.value, Typed) and answer.value.adapter == plotly_figures.LIBRARY:
            answer = msgspec.structs.replace(answer, captions=plotly_figures.captions_of(obj))
        if _ORDER in answer_spec.names and isinstance(answer.value, Typed) and answer.value.type == "figure":
            return msgspec.structs.replace(answer, value=capture(WithOrder(obj), answer_spec.max_size))
        return answer


class FigureQuestion(ValueQuestion, frozen=True, kw_only=True):
    """A question whose solution is a matplotlib or plotly figure."""

    lines_are_optional: bool = False  # The solution has reference lines that the prompt doesn't ask for.
    axes_to_label: str = "xy"  # Those that the prompt asks to have labelled, if the solution labels both.
    own_captions: Captions = Captions()  # The solution's.
    asked_captions: tuple[str, ...] = ()  # "title" or "legend", if the prompt asks for them.

    CAPTURER = FigureCapturer()
    KIND = "figure"
    IS_CAPTURED_WHOLE = False
    TAKES = ValueQuestion.TAKES - {"stored_in", "strict", "extra_columns", "at_least", "at_most", "measure"}
    BUILT_IN = (*captions.MISTAKES, _OTHER_CHART, _SCALE, PERCENT)

    @classmethod
    def claims(cls, arguments: Arguments, obj: Any) -> bool:
        return isinstance(content_of(capture(obj)), Drawing)

    def answer_spec(self) -> AnswerSpec:
        # The solution is observed before its form is known, and before anything has seen whether it sorts.
        is_wanted = self.is_ranked or self.in_order or not self.form
        return msgspec.structs.replace(super().answer_spec(), names=(_ORDER,) if is_wanted else ())

    def as_answered(self, own: Answer) -> Self:
        return msgspec.structs.replace(self, own_captions=own.captions or Captions())

    def as_prompted(self, prompt: str) -> Self:
        figure = content_of(self.right)
        has_lines = len(decoration.without_reference_lines(figure).series) < len(figure.series)
        return msgspec.structs.replace(
            super().as_prompted(prompt),
            lines_are_optional=has_lines and bool(prompt) and not prompts.asks_for_marks_on_a_figure(prompt),
            axes_to_label=prompts.axes_to_label(prompt) if prompt and figure.is_labelled else "xy",
            asked_captions=captions.asked_for(self.own_captions, prompt),
        )

    def open_choices(self, prompt: str) -> Iterator[OpenChoice]:
        choices: list[OpenChoice] = ["scale", "percent", "steps"]
        if self.is_unnamed:
            choices += ["bins", "axes"] if _kinds(content_of(self.right)) == {POINTS} else ["bins"]
        return (choice for choice in choices if leaves_open(prompt, choice))

    def without_values(self) -> Self:
        return msgspec.structs.replace(
            super().without_values(),
            lines_are_optional=False,
            axes_to_label="xy",
            own_captions=Captions(),
            asked_captions=(),
        )

    def difference(
        self, actual: Content, expected: Content, rule: Rule | None = None, noise: float = NOISE
    ) -> Difference | None:
        return super().difference(*self.as_asked(actual, expected), rule, noise)

    def as_asked(self, actual: Content, expected: Content) -> tuple[Content, Content]:
        """Returns both figures without the differences that the prompt leaves open."""
        if not (isinstance(actual, Drawing) and isinstance(expected, Drawing)):
            return actual, expected
        actual = decoration.on_the_scale_of(actual, expected) if "scale" in self.left_open else actual
        actual = decoration.with_the_steps_of(actual, expected) if "steps" in self.left_open else actual
        actual = decoration.in_the_bins_of(actual, expected) if "bins" in self.left_open else actual
        actual = decoration.worded_like(actual, expected) if self.is_unnamed else actual
        expected = decoration.without_reference_lines(expected) if self.lines_are_optional else expected
        if "percent" in self.left_open and expected.difference(actual, Comparison(self.rule)):
            actual = decoration.in_the_unit_of(actual, expected)
        if "axes" in self.left_open and not expected.difference(
            turned := decoration.transposed(actual), Comparison(self.rule)
        ):
            return turned, expected
        return actual, expected

    def share_of_series(self, actual: Content) -> float:
        """Returns the share of the solution's series that the figure shows. Further series count against it."""
        if not isinstance(actual, Drawing):
            return 0
        actual, expected = self.as_asked(actual, content_of(self.right))
        whole = len(expected.series)
        expected = decoration.without_reference_lines(expected)  # They are no part of the data.
        drawn = [series for panel in actual.panels for series in panel.series]
        with np.errstate(all="ignore"):
            shown = sum(
                any(shows(series, wanted, Comparison(self.rule), panel.logarithmic) for series in drawn)
                for panel in expected.panels
                for wanted in panel.drawn_series
            )
        extra = max(len(actual.series) - whole, 0)
        return shown / (len(expected.series) + extra or 1)

    def is_right(self, actual: Value, draw: int) -> bool:
        """Whether the figure is right.

        Parts that aren't read still make it wrong if they equal a mistake's, or other data's.
        """
        expected = self.expected[draw]
        if not super().is_right(actual, draw):
            return False
        if draw and _digests(actual) == _digests(self.right) != _digests(expected.right[0]):
            return False
        return not self._mistakes_shown(actual, expected) or any(
            self._is_exactly(actual, each) for each in expected.right
        )

    def mistakes_that_fit(self, actual: Value, expected: Expected) -> set[str]:
        return self._mistakes_shown(actual, expected) or super().mistakes_that_fit(actual, expected)

    def _mistakes_shown(self, actual: Value, expected: Expected) -> set[str]:
        """Returns the ids of the author's mistakes whose figures are exactly the student's."""
        mistakes = expected.mistakes.items()
        return {name for name, values in mistakes if any(self._is_exactly(actual, value) for value in values)}

    def _is_exactly(self, actual: Value, expected: Value) -> bool:
        """Whether the student's figure shows all of the expected one, and nothing else that matters."""
        return self.matches(actual, expected) and not self._left_open(actual, expected)

    def _left_open(self, actual: Value, expected: Value) -> str:
        """Returns a sentence on the parts of the two figures that can't be compared, or ""."""
        comparison = Comparison(self.rule, self.expected[0].noise, self.any_order, self.in_order or self.is_ranked)
        return uncompared.not_compared(*self.as_asked(content_of(actual), content_of(expected)), comparison)

    def not_compared(self, answer: Answer) -> str:
        rights = self.expected[0].right
        fitting = [right for right in rights if len(rights) > 1 and self.matches(answer.value, right)] or rights[:1]
        return min((self._left_open(answer.value, each) for each in fitting), key=len)

    def built_in_that_fit(self, actual: Content, expected: Expected) -> set[str]:
        """Returns the built-in mistakes that fit: another kind of chart, a linear axis, or percentages."""
        if not isinstance(actual, Drawing):
            return set()
        fitting = set()
        for right in (drawing for drawing in map(content_of, expected.right) if isinstance(drawing, Drawing)):
            linear = replace(right, panels=[replace(panel, logarithmic=(False, False)) for panel in right.panels])
            unsorted = replace(right, panels=[replace(panel, rankings=()) for panel in right.panels])
            is_other = _kinds(right) - _kinds(actual) or (POINTS in _kinds(right) and LINE in _kinds(actual))
            readings = {
                _OTHER_CHART.id: [(actual, unsorted.with_series(_as_any_chart))] if is_other else [],
                _SCALE.id: [(actual, linear)] if any(any(panel.logarithmic) for panel in right.panels) else [],
                PERCENT.id: [(drawing, right) for drawing in _as_fractions(actual, right)],
            }
            fitting |= {name for name, pairs in readings.items() if any(not self.difference(*pair) for pair in pairs)}
        return fitting

    def minor_mistake(self, answer: Answer) -> str | None:
        actual, expected = content_of(answer.value), content_of(self.right)
        if not (isinstance(actual, Drawing) and isinstance(expected, Drawing) and actual.panels):
            return None
        if expected.is_labelled and not (
            actual.is_labelled or captions.has_labels(answer.captions, self.axes_to_label)
        ):
            return captions.UNLABELLED.id
        found = answer.captions
        return captions.mistake_in(found, self.own_captions, self.asked_captions, self.can_be_turned) if found else None

    @property
    def can_be_turned(self) -> bool:
        """Whether it may be drawn on its side, as a box plot may, so that its two axis labels change places."""
        return "axes" in self.left_open or not _kinds(content_of(self.right)) <= {LINE, POINTS, BARS, HEATMAP, IMAGE}

    def is_near(self, actual: Any, expected: Any) -> bool:
        return False

    def explain_mistake(self, name: str, answer: Answer) -> str:
        lacking = [axis for axis in self.axes_to_label if not captions.has_labels(answer.captions, axis)]
        if name == captions.UNLABELLED.id and len(lacking) == 1:
            return f"The data are right, but a reader needs a label on the {lacking[0]} axis."
        return self.known_mistake(name).feedback

    def explain_blank(self, is_set: bool) -> str:
        if is_set and self.blank:
            return f"Nothing is drawn on {code(self.id)} yet. Draw on that figure, and not on a new one."
        return super().explain_blank(is_set)

    def problems(self) -> Iterator[str]:
        figure = content_of(self.right)
        if not (figure.series or figure.unread):
            yield f"nothing is drawn on `{self.id}`. After plt.show(), plt.gcf() is a new, empty figure."
        elif self.in_order and not any(panel.rankings for panel in figure.panels):
            yield f"in_order= asks for bars that are sorted by length, and `{self.id}` has none."

    def warnings(self, source: str) -> Iterator[str]:
        names = content_of(self.right).unread
        if others := [name for name in names if name not in _SEABORN]:
            yield (
                f"`{self.id}` has {listed(others)}, which the grader can't read. An answer that is right otherwise goes"
                " to a person, unless the grader can tell that it has the very same."
            )
        if intervals := [name for name in names if name in _SEABORN]:
            yield (
                f"`{self.id}` has {listed(intervals)}. An answer that is right otherwise goes to a person, unless it"
                " has nearly the same. If you don't ask for them, pass errorbar=None, or ci=None to a regression plot."
            )


def _digests(value: Value) -> list[tuple[str, str]]:
    return sorted(digest for panel in getattr(content_of(value), "panels", ()) for digest in panel.digests)


def _as_any_chart(series: Series) -> Series:
    return replace(series, kind=ANY_CHART) if series.kind in CHARTS else series


def _as_fractions(actual: Drawing, right: Drawing) -> Iterator[Drawing]:
    """Yields the student's figure with either axis or both divided by 100, where the solution's holds fractions."""
    for along, across in ((1, 100), (100, 1), (100, 100)):
        scaled = [each for one in right.series for each, by in ((one.at, along), (one.values, across)) if by > 1]
        if not any((np.abs(each) > 1).any() for each in scaled):
            yield actual.with_series(lambda one, x=along, y=across: replace(one, at=one.at / x, values=one.values / y))  # type: ignore[misc]


def _kinds(figure: Drawing) -> set[str]:
    return {series.kind for series in figure.series}
