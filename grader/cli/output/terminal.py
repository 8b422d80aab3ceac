"""Prints messages and results. Colours and progress bars appear only in a terminal."""

import re
import statistics
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from grader.common.results import Mark, Result
from grader.common.wording import VERDICTS, counted, format_points

T = TypeVar("T")
_MOST_ROWS = 50
_COLOURS = {"correct": "green", "carried": "cyan", "partial": "yellow", "unanswered": "dim", "to_review": "blue"}


def safe_to_print(text: str) -> str:
    """Returns text without control codes, and without anything that a CI runner could take for a command."""
    text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)
    return re.sub(r":(?=:)|#(?=#\[|#vso)", r"\g<0> ", text)


def console(errors: bool = False) -> Console:
    stream = sys.stderr if errors else sys.stdout
    is_terminal = stream.isatty()
    return Console(
        file=stream,
        force_terminal=is_terminal,
        width=None if is_terminal else 160,
        highlight=False,
        markup=False,
        emoji=False,
    )


def say(text: str, style: str = "", errors: bool = False) -> None:
    console(errors).print(Text(safe_to_print(text), style), soft_wrap=True)


def warn(text: str, errors: bool = True) -> None:
    say(f"Warning: {text}", "yellow", errors)


def with_progress(items: Iterable[T], total: int, doing: str) -> Iterable[T]:
    """Yields the items under a progress bar with the label `doing`."""
    if not sys.stderr.isatty():
        yield from items
        return
    columns = (doing, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as progress:
        yield from progress.track(items, total)


def show_class(results: Sequence[Result]) -> None:
    """Prints a row for each result. A large class gets a row for each exercise, and for each result with no score."""
    shown = results
    if len(results) > _MOST_ROWS:
        _show_exercises(results)
        shown = [result for result in results if result.score is None][:_MOST_ROWS]
    table = _table("Student", "Exercise", "Score", "Answers", "Remarks")
    for result in shown:
        signs = Text.assemble(*map(_sign, result.questions))
        table.add_row(
            Text(safe_to_print(result.shown_name)),
            safe_to_print(result.exercise or ""),
            Text(score_in_words(result), "red" if result.score is None else ""),
            signs,
            Text(safe_to_print(_remarks(result))),
        )
    if shown:
        console().print(table)
    if verdicts := {mark.verdict for result in shown for mark in result.questions}:
        meanings = {sign: meaning for verdict, (sign, meaning) in reversed(VERDICTS.items()) if verdict in verdicts}
        say("  ".join(f"{sign} {meaning.lower()}" for sign, meaning in reversed(meanings.items())), "dim")
    statuses = Counter(result.status for result in results)
    say(
        f"{counted(len(results), 'submission')}: "
        + ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        + ".",
        "bold",
    )


def score_in_words(result: Result) -> str:
    """Returns the score out of the maximum, or the status where there is no score."""
    if result.score is None:
        return result.status
    so_far = " so far" if result.undecided else ""
    return f"{format_points(result.score)} / {format_points(result.max_score or 0)}{so_far}"


def show_one(result: Result) -> None:
    """Prints one notebook's marks with their feedback."""
    say(result.file, "bold")
    for note in result.notes:
        say(f"  {note}", "yellow")
    for mark in result.questions:
        console().print(
            Text.assemble("  ", _sign(mark), " ", (mark.id, "bold"), safe_to_print(f"  {mark.feedback}".rstrip())),
            soft_wrap=True,
        )


def _table(*headings: str) -> Table:
    table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False)
    table.columns[2].justify, table.columns[2].no_wrap = "right", True
    return table


def _show_exercises(results: Sequence[Result]) -> None:
    table = _table("Exercise", "Graded", "Median score", "Commonest mistakes")
    for name in sorted({result.exercise or "" for result in results if result.score is not None}):
        graded = [result for result in results if result.exercise == name and result.score is not None]
        mistakes = Counter(
            f"{mark.id} {mark.mistake}" for result in graded for mark in result.questions if mark.mistake
        )
        scores = [result.score or 0 for result in graded if not result.undecided]
        most = format_points(graded[0].max_score or 0)
        median = f"{format_points(statistics.median(scores))} / {most}" if scores else "not known yet"
        table.add_row(
            safe_to_print(name),
            str(len(graded)),
            median,
            ", ".join(f"{what} ({count})" for what, count in mistakes.most_common(2)),
        )
    console().print(table)


def _sign(mark: Mark) -> tuple[str, str]:
    return VERDICTS[mark.verdict][0], _COLOURS.get(mark.verdict, "red")


def _remarks(result: Result) -> str:
    """Returns a result's last column: why it has no score, or else its flags and named mistakes."""
    if result.score is None:
        return result.notes[0].partition(". ")[0].rstrip(".")
    remarks = [
        mark.mistake or mark.verdict
        for mark in result.questions
        if mark.mistake or mark.verdict in ("carried", "error", "timeout")
    ]
    blank = all(mark.verdict == "unanswered" for mark in result.questions)
    flags = [
        flag
        for flag, holds in (("in doubt", result.doubts), ("late", result.late), ("nothing answered", blank))
        if holds
    ]
    return ", ".join(dict.fromkeys(flags + remarks))
