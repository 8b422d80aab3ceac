"""What `grader grade` says when it is done: the class, and what needs the instructor's attention."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from grader.gradebook.standing import Standing
from grader.gradebook.standings import NOT_ON_ROSTER, Move
from grader.model.results import Result
from grader.reports.similar import Compared
from grader.reports.terminal import say, show_class
from grader.wording import format_points

_MOST_LISTED = 30


def summarise(
    folder: Path,
    found: Sequence[Standing],
    graded: int,
    moves: Sequence[Move],
    rescored: int,
    compared: Sequence[Compared],
) -> None:
    results = [each.result for each in found]
    if results:
        show_class(results)
    if (kept := sum(each.status == "graded" for each in results) - graded) > 0:
        say(f"Graded now: {graded:,}. Unchanged, so not run again: {kept:,}.")
    moved = [
        f"{_who(each.result)} ({each.result.exercise}) {format_points(each.before)} → {format_points(each.now)}"
        for each in moves
    ]
    say_list("Marks that moved", moved, most=len(moved))
    if rescored:
        say(f"People's marks that followed the solution's rubric: {rescored:,}. Review's history shows each change.")
    say_list("Missing", [_who(each) for each in results if each.status == "missing"])
    say_list("Not on the roster", [_who(each) for each in results if NOT_ON_ROSTER in each.notes])
    doubted: dict[str, list[str]] = defaultdict(list)
    for standing in found:
        for doubt in (each for each in standing.doubts if each.moves_marks or standing.match.candidates):
            doubted[doubt.topic].append(_who(standing.result))
    for topic, names in doubted.items():
        say_list(topic, names)
    for snag in sorted({snag for each in results for snag in each.snags}):
        say_list(f"Marks may have been lost to {snag}", [_who(each) for each in results if snag in each.snags])
    for result in [each for each in results if each.id_remarks][:_MOST_LISTED]:
        say(f"{_who(result)} ({result.exercise}): {' '.join(result.id_remarks)}")
    undecided = [f"{_who(each)} ({mark.id})" for each in results for mark in each.outstanding if not mark.by_person]
    say_list("The tests could not decide", undecided)
    if pairs := sum(each.pairs for each in compared):
        say(f"Pairs of notebooks that are alike, and worth a look: {pairs:,}. See {folder / 'similar.html'}.")
    short = [each.exercise for each in compared if 1 < each.notebooks < 2 * each.too_short and not each.pairs]
    say_list("Exercises whose answers are mostly too short or too usual to tell whether they were copied", short)
    option = "" if folder == Path("grades") else f" --out {folder}"
    if held := sum(bool(each.doubts) for each in found):
        say(f"Held back from export until a person settles a doubt: {held:,}. Run: grader review{option}", "yellow")
    if waiting := sum(len(each.outstanding) for each in results):
        say(f"{'Answers' if undecided else 'Written answers'} to mark: {waiting:,}. Run: grader review{option}")
    say(f"Open {folder / 'report.html'} for the class report and each student's feedback.")


def say_list(heading: str, names: Sequence[str], most: int = _MOST_LISTED) -> None:
    if names := list(dict.fromkeys(names)):
        say(f"{heading} ({len(names)}): {'; '.join(names[:most])}{'; …' if len(names) > most else ''}")


def _who(result: Result) -> str:
    """With the id, since two students may share a name."""
    return f"{result.shown_name} {result.student_id}".strip()
