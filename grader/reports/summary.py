"""What `grader grade` says when it is done: the class, and what needs the instructor's attention."""

from collections.abc import Sequence
from pathlib import Path

from grader.classroom.gradebook import Gradebook
from grader.classroom.standings import NOT_ON_ROSTER, Standing
from grader.marking.words import figure
from grader.model import Result
from grader.reports.terminal import say, show_class

_MOST_LISTED = 30


def summarise(book: Gradebook, found: Sequence[Standing], graded: int) -> None:
    results = [each.result for each in found]
    if results:
        show_class(results)
    if (kept := sum(each.status == "graded" for each in results) - graded) > 0:
        say(f"Graded now: {graded:,}. Unchanged, so not run again: {kept:,}.")
    moves = _moved_marks(book, found)
    say_list("Marks that moved", moves, most=len(moves))
    say_list("Missing", [_who(each) for each in results if each.status == "missing"])
    say_list("Not on the roster", [_who(each) for each in results if NOT_ON_ROSTER in each.notes])
    say_list("Several notebooks, none known to be later", [_who(each.result) for each in found if each.is_contested])
    stale = [f"{_who(each)} ({mark.id})" for each in results for mark in each.questions if mark.stale]
    say_list("Changed since a person marked it", stale)
    if waiting := sum(len(each.outstanding) for each in results):
        option = "" if book.folder == Path("grades") else f" --out {book.folder}"
        say(f"Written answers to mark: {waiting:,}. Run: grader review{option}")
    say(f"Open {book.folder / 'report.html'} for the class report and each student's feedback.")


def say_list(heading: str, names: Sequence[str], most: int = _MOST_LISTED) -> None:
    if names := list(dict.fromkeys(names)):
        say(f"{heading} ({len(names)}): {'; '.join(names[:most])}{'; …' if len(names) > most else ''}")


def _who(result: Result) -> str:
    """With the id, since two students may share a name."""
    return f"{result.student} {result.student_id}".strip()


def _moved_marks(book: Gradebook, found: Sequence[Standing]) -> list[str]:
    """Whose automatic score differs from the last time that this was said."""
    before = book.recall("announced", dict[str, float])
    scored = {
        f"{each.sender.key}/{each.result.exercise}": (each.result, each.automatic.score)
        for each in found
        if each.automatic.score is not None
    }
    book.remember("announced", before | {name: score for name, (_, score) in scored.items()})
    return [
        f"{_who(result)} ({result.exercise}) {figure(before[name])} → {figure(score)}"
        for name, (result, score) in scored.items()
        if before.get(name, score) != score
    ]
