"""A figure in a practice key of format 1, which holds only its points. Grading never uses this."""

from typing import Any

from grader.common.run_protocol import Answer, AnswerSpec
from grader.questions.ask_arguments import Arguments
from grader.questions.kinds.figure import FigureCapturer, FigureQuestion
from grader.values.compare import Comparison
from grader.values.content import UNNAMED, Content, Grid, entries
from grader.values.conversion import content_of
from grader.values.differences import Difference
from grader.values.display import form_of
from grader.values.numbers import NOISE, Rule


class _PointsCapturer(FigureCapturer):
    def part_to_compare(self, answer_spec: AnswerSpec, obj: Any) -> Any:
        from grader.questions.key_format_1.values import plotted

        return plotted(obj) or obj


class FirstFigureQuestion(FigureQuestion, frozen=True, kw_only=True):
    """A figure question from a key of format 1. It compares only the points of each series."""

    @classmethod
    def claims(cls, arguments: Arguments, obj: Any) -> bool:
        return False

    CAPTURER = _PointsCapturer()

    def difference(
        self, actual: Content, expected: Content, rule: Rule | None = None, noise: float = NOISE
    ) -> Difference | None:
        if not (plot := _parts(actual)):
            return Difference(actual, f"is {form_of(actual)}, where a matplotlib figure is needed")
        wanted, comparison = [each for each in _parts(expected)[0] if len(each)], Comparison(rule or self.rule)
        shown = sum(any(not comparison.difference(theirs, ours) for theirs in plot[0]) for ours in wanted)
        problem = f"shows {shown or 'none'} of the {len(wanted)} series asked for: check both x and y values"
        return Difference(actual, problem) if shown < len(wanted) else None

    def minor_mistake(self, answer: Answer) -> str | None:
        theirs, ours = (_parts(content_of(each))[1] for each in (answer.value, self.right))
        return "unlabelled-axes" if ours and not theirs else None

    def shown(self, answer: Answer) -> str:
        return "a figure"

    def problem_with_form(self, answer: Answer) -> str:
        return "" if _parts(content_of(answer.value)) else super().problem_with_form(answer)


def _parts(plot: Content) -> list[Content]:
    """Returns a format 1 figure's series and whether its axes are labelled. Empty if the content is no such figure."""
    is_plot = isinstance(plot, Grid) and [plot.label(row) for row in range(min(len(plot), 3))] == ["series", "labelled"]
    return entries(plot.columns[UNNAMED]) if is_plot else []
