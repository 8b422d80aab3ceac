"""What to reteach: one page about the whole class."""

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
from grader.web.reports.similarity_report import Compared

_TONES = {"carried": "correct", "error": "wrong", "timeout": "wrong"}
_MOST_UNEXPLAINED = 10


@dataclass(frozen=True)
class _Finding:
    question: str
    what: str
    advice: str
    results: list[Result]


@dataclass(frozen=True)
class _Exercise:
    title: str
    count: int
    median: float | None  # None while nothing is marked.
    histogram: list[int]
    success: list[tuple[QuestionOutline, Counter[str], float | None]]
    mistakes: list[_Finding]
    unexplained: list[_Finding]


def class_report(
    standings: Sequence[CurrentResult], outlines: Mapping[str, Outline], compared: Sequence[Compared]
) -> str:
    graded: dict[str, list[Result]] = defaultdict(list)
    for result in (standing.result for standing in standings):
        if result.status == "graded" and result.exercise and result.exercise in outlines:
            graded[result.exercise].append(result)
    return templates.get_template("report.html").render(
        standings=sorted(standings, key=lambda each: each.result.shown_name.casefold()),
        exercises=[_summary(outlines[name], graded[name]) for name in sorted(graded)],
        concerned=[result for result in standings if result.concerns],
        compared=compared,
        held=sum(bool(result.doubts) for result in standings),
        unmarked=sum(len(result.result.outstanding) for result in standings),
    )


def _summary(outline: Outline, results: Sequence[Result]) -> _Exercise:
    percents = [each for each in map(_percent_of_marked, results) if each is not None]
    bins = Counter(min(int(percent // 10), 9) for percent in percents)
    success, mistakes, unexplained = [], [], []
    for question in outline.questions:
        marks = [(result, mark) for result in results for mark in result.questions if mark.id == question.id]
        shares = [100 * _share(mark) for _, mark in marks if mark.verdict != "to_review"]
        tones = Counter(_TONES.get(mark.verdict, mark.verdict) for _, mark in marks)
        is_unmarked = tones["to_review"] and set(tones) <= {"to_review", "unanswered"}  # Blanks alone would make it 0.
        success.append((question, tones, statistics.fmean(shares) if shares and not is_unmarked else None))
        named: dict[str, list[Result]] = defaultdict(list)
        unnamed: dict[str, list[Result]] = defaultdict(list)
        for result, mark in marks:
            if mark.mistake:
                named[mark.mistake].append(result)
            elif mark.verdict == "wrong" and not mark.by_person:
                unnamed[code(mark.answer) if mark.answer else mark.feedback].append(result)
        known = {mistake.id: mistake.feedback for mistake in (*BUILT_IN.values(), *question.mistakes)}
        mistakes += [_Finding(question.id, name, known.get(name, in_general(name)), who) for name, who in named.items()]
        unexplained += [_Finding(question.id, value, "", who) for value, who in unnamed.items()]
    for findings in (mistakes, unexplained):
        findings.sort(key=lambda finding: -len(finding.results))
    histogram = [bins[index] for index in range(10)]
    return _Exercise(
        outline.title,
        len(results),
        statistics.median(percents) if percents else None,
        histogram,
        success,
        mistakes,
        unexplained[:_MOST_UNEXPLAINED],
    )


def _percent_of_marked(result: Result) -> float | None:
    marked = sum(mark.max_score for mark in result.questions if mark.score is not None and not mark.extra_credit)
    return round(100 * (result.score or 0) / marked, 6) if marked else None


def _share(mark: Mark) -> float:
    return (mark.score or 0) / mark.max_score if mark.max_score else mark.verdict in ("correct", "carried")
