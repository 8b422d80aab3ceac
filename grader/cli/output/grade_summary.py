"""What `grader grade` says when it is done: the class, and what needs the instructor's attention."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from grader.cli.output.terminal import say, show_class
from grader.common.results import Result
from grader.common.wording import code, format_points, listed
from grader.gradebook.changed_grades import ChangedGrade
from grader.gradebook.class_results import NOT_ON_ROSTER
from grader.gradebook.current_result import CurrentResult
from grader.web.reports.similarity_report import ComparisonSummary

_MOST_LISTED = 30


def summarise(
    folder: Path,
    current_results: Sequence[CurrentResult],
    graded: int,
    moves: Sequence[ChangedGrade],
    rescored: int,
    compared: Sequence[ComparisonSummary],
) -> None:
    """Prints the class's results, and then each thing that needs attention. The arguments are as in `GradedClass`."""
    results = [result.result for result in current_results]
    if results:
        show_class(results)
    if (kept := sum(result.status == "graded" for result in results) - graded) > 0:
        say(f"Graded now: {graded:,}. Unchanged, so not run again: {kept:,}.")
    say_list("Marks that moved", list(map(_describe_change, moves)), most=len(moves))
    if rescored:
        say(f"People's marks that followed the solution's rubric: {rescored:,}. Review's history shows each change.")
    say_list("Missing", [_who(result) for result in results if result.status == "missing"])
    say_list("Not on the roster", [_who(result) for result in results if NOT_ON_ROSTER in result.notes])
    doubted: dict[str, list[str]] = defaultdict(list)
    for current in current_results:
        for doubt in (each for each in current.doubts if each.moves_marks or current.match.candidates):
            doubted[doubt.topic].append(_who(current.result))
    for topic, names in doubted.items():
        say_list(topic, names)
    for snag in sorted({snag for result in results for snag in result.snags}):
        say_list(f"Marks may have been lost to {snag}", [_who(result) for result in results if snag in result.snags])
    for result in [each for each in results if each.id_remarks][:_MOST_LISTED]:
        say(f"{_who(result)} ({result.exercise}): {' '.join(result.id_remarks)}")
    undecided = [f"{_who(result)} ({mark.id})" for result in results for mark in result.undecided]
    say_list("No score yet, since the grader could not decide", undecided)
    if pairs := sum(each.pairs for each in compared):
        say(f"Pairs of notebooks that are alike, and worth a look: {pairs:,}. See {folder / 'similar.html'}.")
    short = [each.exercise for each in compared if 1 < each.notebooks < 2 * each.too_short and not each.pairs]
    say_list("Exercises whose answers are mostly too short or too usual to tell whether they were copied", short)
    option = "" if folder == Path("grades") else f" --out {folder}"
    if held := sum(bool(result.doubts) for result in current_results):
        say(f"Held back from export until a person settles a doubt: {held:,}. Run: grader review{option}", "yellow")
    if waiting := sum(len(result.outstanding) for result in results):
        say(f"Answers for a person to mark: {waiting:,}. Run: grader review{option}")
    say(f"Open {folder / 'report.html'} for the class report and each student's feedback.")


def say_who_falls_short(results: Sequence[Result], percent: float) -> bool:
    """Lists those who haven't reached this share of the automatic points, and tells whether there are any.

    An undecided question is no zero: a student who would reach the share with its points is listed apart.
    """
    below, unsure = [], []
    for result in results:
        marks = [mark for mark in result.questions if not mark.by_person]
        needed = percent / 100 * sum(mark.max_score for mark in marks if not mark.extra_credit) - 1e-9
        earned, still_open = (
            sum(mark.score or 0 for mark in marks),
            sum(mark.max_score for mark in result.undecided),
        )
        if result.status != "graded" or earned + still_open < needed:
            below.append(result.shown_name)
        elif earned < needed:
            unsure.append(result.shown_name)
    say_list(f"Below {percent:g}% or unscored", below)
    say_list(f"May reach {percent:g}% once a person has marked what the grader could not decide", unsure)
    return bool(below or unsure)


def say_list(heading: str, names: Sequence[str], most: int = _MOST_LISTED) -> None:
    """Prints a heading with its count and the first names, or nothing if there are none."""
    if names := list(dict.fromkeys(names)):
        say(f"{heading} ({len(names)}): {'; '.join(names[:most])}{'; …' if len(names) > most else ''}")


def _describe_change(move: ChangedGrade) -> str:
    """Describes how a student's total has changed since the last run."""
    before, now = move.before, move.now
    figures = (
        format_points(total.score)
        + ("" if before.max_score == now.max_score else f" of {format_points(total.max_score)}")
        for total in (before, now)
    )
    description = f"{_who(move.result)} ({move.result.exercise}) {' → '.join(figures)}"
    if opened := [code(each) for each in now.unmarked if each not in before.unmarked]:
        description += f" so far, with {listed(opened)} now left to a person"
    scored = (mark.id for mark in move.result.questions if mark.score is not None)
    if decided := [code(each) for each in scored if each in before.unmarked]:
        description += f", with {listed(decided)} now marked"
    return description


def _who(result: Result) -> str:
    """Returns a student's name with their id, since two students may share a name."""
    return f"{result.shown_name} {result.student_id}".strip()
