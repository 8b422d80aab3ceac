"""The class report: one page that shows how the class did on each question, and which mistakes were common."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from grader.common.results import Mark, Outline, QuestionOutline, Result
from grader.common.wording import code
from grader.gradebook.current_result import CurrentResult
from grader.marking.slip_messages import in_general
from grader.questions.registry import BUILT_IN
from grader.web.reports.pages import templates
from grader.web.reports.similarity_report import ComparisonSummary

_BAR_COLOURS = {"carried": "correct", "error": "wrong", "timeout": "wrong"}
_MOST_UNEXPLAINED = 10
_FEWEST_ALIKE = 3  # Fewer students than this say nothing about a question.


@dataclass(frozen=True)
class _SharedMistake:
    """A mistake, or a wrong value with no known cause, and the results that have it."""

    question: str
    what: str
    advice: str
    results: list[Result]


@dataclass(frozen=True)
class ExerciseReport:
    """What the report shows of one exercise. The histogram counts results by tenths of the points."""

    title: str
    count: int
    median: float | None  # None while nothing is marked.
    histogram: list[int]
    success: list[tuple[QuestionOutline, Counter[str], float | None]]
    mistakes: list[_SharedMistake]
    unexplained: list[_SharedMistake]
    suspects: list[tuple[str, int]]  # The questions that most of the class fails alike, each with how many do.


def class_report(
    current_results: Sequence[CurrentResult], outlines: Mapping[str, Outline], compared: Sequence[ComparisonSummary]
) -> str:
    """Returns the page as HTML."""
    graded: dict[str, list[Result]] = defaultdict(list)
    for result in (current.result for current in current_results):
        if result.status == "graded" and result.exercise and result.exercise in outlines:
            graded[result.exercise].append(result)
    return templates.get_template("report.html").render(
        results=sorted(current_results, key=lambda each: each.result.shown_name.casefold()),
        exercises=[exercise_report(outlines[name], graded[name]) for name in sorted(graded)],
        concerned=[result for result in current_results if result.concerns],
        compared=compared,
        held=sum(bool(result.doubts) for result in current_results),
        unmarked=sum(len(result.result.outstanding) for result in current_results),
    )


def exercise_report(outline: Outline, results: Sequence[Result]) -> ExerciseReport:
    """Works out one exercise's score distribution, each question's success rate, and the commonest mistakes."""
    percents = [each for each in map(_percent_of_marked, results) if each is not None]
    bins = Counter(min(int(percent // 10), 9) for percent in percents)
    success, mistakes, unexplained = [], [], []
    for question in outline.questions:
        marks = [(result, mark) for result in results for mark in result.questions if mark.id == question.id]
        shares = [100 * _share(mark) for _, mark in marks if mark.verdict != "to_review"]
        colours = Counter(_BAR_COLOURS.get(mark.verdict, mark.verdict) for _, mark in marks)
        is_unmarked = colours["to_review"] and set(colours) <= {
            "to_review",
            "unanswered",
        }  # Blanks alone would make it 0.
        success.append((question, colours, statistics.fmean(shares) if shares and not is_unmarked else None))
        named: dict[str, list[Result]] = defaultdict(list)
        unnamed: dict[str, list[Result]] = defaultdict(list)
        for result, mark in marks:
            if mark.mistake:
                named[mark.mistake].append(result)
            elif mark.verdict == "wrong" and not mark.by_person:
                unnamed[code(mark.answer) if mark.answer else mark.feedback].append(result)
        known = {mistake.id: mistake.feedback for mistake in (*BUILT_IN.values(), *question.mistakes)}
        mistakes += [
            _SharedMistake(question.id, name, known.get(name, in_general(name)), who) for name, who in named.items()
        ]
        unexplained += [_SharedMistake(question.id, value, "", who) for value, who in unnamed.items()]
    for findings in (mistakes, unexplained):
        findings.sort(key=lambda finding: -len(finding.results))
    histogram = [bins[index] for index in range(10)]
    return ExerciseReport(
        outline.title,
        len(results),
        statistics.median(percents) if percents else None,
        histogram,
        success,
        mistakes,
        unexplained[:_MOST_UNEXPLAINED],
        _failed_alike(results),
    )


def _failed_alike(results: Sequence[Result]) -> list[tuple[str, int]]:
    """Returns each question to which more than half of the class gave one wrong answer that nobody has looked at."""
    marks = (mark for result in results for mark in result.questions if mark.group and not mark.manual)
    sizes = Counter((mark.id, mark.group) for mark in marks)
    return [(name, size) for (name, _), size in sizes.items() if size >= _FEWEST_ALIKE and 2 * size > len(results)]


def _percent_of_marked(result: Result) -> float | None:
    """Returns a result's score as a percentage of the points that have been marked so far."""
    marked = sum(mark.max_score for mark in result.questions if mark.score is not None and not mark.extra_credit)
    return round(100 * (result.score or 0) / marked, 6) if marked else None


def _share(mark: Mark) -> float:
    """Returns the share of its points that a mark earned. A question worth no points counts by its verdict."""
    return (mark.score or 0) / mark.max_score if mark.max_score else mark.verdict in ("correct", "carried")
