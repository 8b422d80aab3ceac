"""The cards that `check` and `hint` show: HTML that takes its text colour from the theme, with a plain-text form."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from IPython.core.getipython import get_ipython
from IPython.display import display

from grader.common.results import Mark
from grader.common.wording import VERDICTS, as_html, code, listed
from grader.marking.keys import Key
from grader.questions.base import Question

_GREY = "130,135,145"
_COLOURS = {"correct": "46,160,90", "partial": "215,150,20", "wrong": "225,85,75", "hint": "70,130,220"}


@dataclass(frozen=True)
class Card:
    text: str
    html: str

    def show(self) -> None:
        if get_ipython():
            display({"text/plain": self.text, "text/html": self.html}, raw=True)
        else:
            print(self.text.encode(encoding := sys.stdout.encoding or "utf-8", "replace").decode(encoding))


def message(tone: str, heading: str, *lines: str, extra: str = "") -> Card:
    """Returns a card with a heading and lines of text.

    `tone` picks its colour, and `extra` is HTML to go between them.
    """
    colour = _COLOURS.get(tone, _GREY)
    lines = tuple(line for text in lines for line in text.split("\n") if line)
    body = "".join(f'<div style="margin-top:.25em">{as_html(line)}</div>' for line in lines)
    style = (
        f"border-left:4px solid rgb({colour});background:rgba({colour},.12);padding:.6em"
        " .9em;border-radius:4px;line-height:1.45"
    )
    # The classes keep MathJax away from dollar signs in a student's value.
    html = (
        '<div class="tex2jax_ignore mathjax_ignore"'
        f' style="{style}"><strong>{as_html(heading)}</strong>{extra}{body}</div>'
    )
    return Card("\n".join([heading, *lines]), html)


def ready(key: Key, lacking: Sequence[str]) -> Card:
    """Returns the card for the set-up cell, which names any packages that are `lacking`."""
    if lacking:
        advice = f"Run {code('%pip install ' + ' '.join(lacking))} in a new cell, and then this cell again."
        return message("partial", "Nearly ready: this notebook imports packages that you don't have", advice)
    place = f"It works in {code(os.getcwd())}, beside its files." if key.has_own_folder and key.data else ""
    return message("correct", f"Ready: {key.title or key.exercise}", limits_of_check(key), place)


def limits_of_check(key: Key) -> str:
    """Says how little `check` knows where the stub holds no answers. It is empty for any other stub."""
    if not key.checks_form_only:
        return ""
    tests = "runs the public tests. Elsewhere it " if key.has_public_tests else ""
    return f"In this notebook, `check` {tests}looks only at the form of an answer, and not at whether it is right."


def verdict(question: Question, mark: Mark, changed: Sequence[str] = ()) -> Card:
    """Returns the card for one checked answer.

    `changed` are the answers, this one or those that it builds on, that passed a check and have changed since.
    """
    sign, label = VERDICTS[mark.verdict]
    heading = f"{sign} {code(question.id)}: {'not right yet' if mark.verdict == 'wrong' else label.lower()}"
    if mark.verdict == "correct":
        more = " ".join(filter(None, (mark.feedback, _left_for_grading(question))))
        return message("correct", heading + (" so far" if more else ""), more)
    if _is_not_visible(question, mark):
        return message("note", f"{code(question.id)}: not checked", mark.feedback)
    if mark.verdict == "to_review":
        return message("hint", f"{sign} {code(question.id)}: answered", mark.feedback)
    nudge = f'For a nudge, run `hint("{question.id}")`.' if mark.hint else ""
    may_have_failed = mark.verdict == "unanswered" and hasattr(sys, "last_value")
    advice = "If its cell stopped with an error, mend that first." if may_have_failed else ""
    if changed:
        advice = (
            f"{listed(map(code, changed))} passed an earlier check, and changed after it. If you have only used a name"
            f" again for something else, run the notebook from the top down to here.\n{advice}"
        )
    return message(mark.verdict, heading, mark.feedback, advice, nudge)


def written(question: Question, saved: str | None) -> Card:
    """Returns the card for an answer that a person marks. `saved` is its text, or None if the file can't be seen."""
    name, place = code(question.id), f"the {'text ' if question.HAS_VARIABLE else ''}cell above"
    if saved is None:
        advice = f"This check can't see whether you have answered. Put your answer in {place}, and save the notebook."
        return message("note", f"{name} will be marked by a person", advice)
    if not saved:
        advice = f"The saved notebook has nothing under this prompt. Write in {place}, save, and check again."
        return message("note", f"{VERDICTS['unanswered'][0]} {name}: not answered", advice)
    start = code(" ".join(saved.split()), 80)
    return message("hint", f"… {name}: written", f"The saved notebook has {start}. A person will mark it.")


def overview(key: Key, marks: Sequence[Mark], changed: Sequence[str], saved: Mapping[str, str | None]) -> Card:
    """Returns the card that lists every question, with a progress bar. `saved` has the written answers."""
    questions = {question.id: question for question in key.questions}
    unseen = {mark.id for mark in marks if _is_not_visible(questions[mark.id], mark)}
    automatic = [mark for mark in marks if not mark.by_person and mark.id not in unseen]
    # Of an answer whose values the key lacks, nobody can say here that it is right.
    checkable = {question.id for question in key.questions if question.can_be_checked}
    checkable -= {mark.id for mark in marks if mark.verdict == "to_review"}
    counted = [mark for mark in automatic if mark.is_checked and (key.checks_form_only or mark.id in checkable)]
    done = sum(mark.verdict in ("correct", "to_review") for mark in counted)
    colours = (_COLOURS.get("hint" if mark.verdict == "to_review" else mark.verdict) for mark in automatic)
    segments = "".join(
        f'<span style="flex:1;border-radius:2px;background:rgb({colour or _GREY + ",.4"})"></span>'
        for colour in colours
    )
    lines = [
        _by_person(mark, saved[mark.id]) if mark.id in saved else _in_short(mark, mark.id in unseen) for mark in marks
    ]
    if changed:
        lines = [
            f"{line} at its check" if mark.id in changed else line for mark, line in zip(marks, lines, strict=True)
        ]
        lines.append(
            f"Changed since its check: {listed(map(code, changed))}. Like grading, this list goes by how things stood"
            " at the check. If you have edited an answer, or a function that it uses, run the notebook again from the"
            " top. If you have only used a name again further down, there is nothing to do."
        )
    if key.checks_form_only:
        lines.append(limits_of_check(key))
    elif any(map(_left_for_grading, key.questions)):
        lines.append("Grading tests more than this check does.")
    bar = f'<div style="display:flex;gap:2px;height:8px;margin:.5em 0;max-width:30em">{segments}</div>'
    state = "right so far" if not key.checks_form_only else "checks pass" if key.has_public_tests else "answered"
    unwritten = sum(text == "" for text in saved.values())
    state += f", and {unwritten} still to write" if unwritten else ""
    heading = "Nothing to check yet" if unseen and not counted else ""
    return message("note", heading or f"{done} of {len(counted)} {state}", *lines, extra=bar)


def _is_not_visible(question: Question, mark: Mark) -> bool:
    """Whether it is for an unnamed answer, which a check sees only if the student names it after the question."""
    return question.is_unnamed and mark.verdict == "to_review" and not mark.answer


def _in_short(mark: Mark, is_unseen: bool) -> str:
    if is_unseen:
        return f"… {code(mark.id)}: can't be checked here"
    sign, label = VERDICTS[mark.verdict]
    return f"{sign} {code(mark.id)}: {'answered' if mark.verdict == 'to_review' else label.lower()}"


def _by_person(mark: Mark, saved: str | None) -> str:
    if saved == "":
        return f"{VERDICTS['unanswered'][0]} {code(mark.id)}: not answered in the saved notebook"
    return f"… {code(mark.id)}: {'written; ' if saved else ''}a person will mark it"


def _left_for_grading(question: Question) -> str:
    left = question.left_for_grading()
    return left[0] if left and question.can_be_checked else ""
