"""What `check` and `hint` show: HTML that takes its text colour from the theme, with plain text beside it."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from IPython.core.getipython import get_ipython
from IPython.display import display

from grader.model.results import Mark
from grader.questions.keys import Key
from grader.questions.question import Question
from grader.wording import VERDICTS, as_html, code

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


def verdict(question: Question, mark: Mark) -> Card:
    name = code(question.id)
    if question.BY_PERSON:
        return message(
            "note",
            f"{name} is marked by a person",
            f"Put your answer in the {'text ' if question.IS_A_NAME else ''}cell above, and save the notebook.",
        )
    sign, words = VERDICTS[mark.verdict]
    heading = f"{sign} {name}: {'not right yet' if mark.verdict == 'wrong' else words.lower()}"
    if mark.verdict == "correct":
        more = _left_for_grading(question)
        return message("correct", heading + (" so far" if more else ""), more)
    nudge = f'For a nudge, run `hint("{question.id}")`.' if mark.hint else ""
    return message(mark.verdict, heading, mark.feedback, nudge)


def overview(key: Key, marks: Sequence[Mark]) -> Card:
    automatic = [each for each in marks if not each.by_person]
    # Of an answer whose values the key lacks, nobody can say here that it is right.
    judged = {each.id for each in key.questions if each.can_be_judged}
    counted = automatic if key.exam else [each for each in automatic if each.id in judged and each.is_checked]
    done = sum(each.verdict in ("correct", "to_review") for each in counted)
    segments = "".join(
        f'<span style="flex:1;border-radius:2px;background:rgb({_COLOURS.get(each.verdict, _GREY + ",.4")})"></span>'
        for each in automatic
    )
    lines = [
        (
            f"{VERDICTS[each.verdict][0]} {code(each.id)}: {VERDICTS[each.verdict][1].lower()}"
            if not each.by_person
            else f"… {code(each.id)}: marked by a person"
        )
        for each in marks
    ]
    caveat = (
        "This is an exam: only the form of each answer is checked here."
        if key.exam
        else ("Grading tests more than this check does." if any(map(_left_for_grading, key.questions)) else "")
    )
    bar = f'<div style="display:flex;gap:2px;height:8px;margin:.5em 0;max-width:30em">{segments}</div>'
    return message(
        "note", f"{done} of {len(counted)} {'answered' if key.exam else 'right so far'}", *lines, caveat, extra=bar
    )


def _left_for_grading(question: Question) -> str:
    left = question.left_for_grading()
    return left[0] if left and question.can_be_judged else ""
