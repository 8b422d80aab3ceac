"""Finds the words in a stub that ask a question."""

import re
from collections.abc import Sequence

from grader.common.base import Cell
from grader.notebooks.check_calls import checked_questions, top_level_checks
from grader.notebooks.layout import SET_UP, is_a_hint

_MOST_GIVEN_LINES = 8
GAP = re.compile(r"(?i)\.\.\.|\bpass\b|todo|your code|___|NotImplemented|<fill|= None\b")  # Where a student writes.
_COMMENTS = re.compile(r"""(?s)#([^\n]*)|\"\"\"(.*?)\"\"\"|'''(.*?)'''""")


def prompt_for(name: str, stub: Sequence[Cell], is_unnamed: bool = False) -> str:
    """Returns the text and comments that lead up to a question's check, and other paragraphs that name it.

    Each paragraph is one line of the result. For an unnamed answer, the text begins at the nearest text cell.
    """
    end = next(
        (at for at, cell in enumerate(stub) if cell.kind == "code" and name in checked_questions(cell.source)), 0
    )
    last_text = max((at for at in range(end) if _is_text(stub, at)), default=0)
    start = max((at + 1 for at in range(last_text) if top_level_checks(stub[at].source)), default=0)
    if is_unnamed:
        last_text = max((at for at in range(end) if _is_text(stub, at) and not is_a_hint(stub[at].source)), default=0)
        start = max([last_text, *(at + 1 for at in range(end) if top_level_checks(stub[at].source))])
    paragraphs = (
        " ".join(paragraph.split())
        for at in range(len(stub))
        if not (is_unnamed and at < end - 1 and _is_a_worked_example(stub[at]))
        for paragraph in _paragraphs(stub, at)
        if start <= at < end or (re.search(rf"`{name}[`(]", paragraph) and not _is_for_a_later_question(stub, at, end))
    )
    return "\n".join(filter(None, paragraphs))


def _is_for_a_later_question(stub: Sequence[Cell], at: int, end: int) -> bool:
    """Whether a cell comes after the check at `end`, and leads up to another check. It only uses the answer."""
    return 0 < end < at and any(cell.kind == "code" and checked_questions(cell.source) for cell in stub[at:])


def _is_a_worked_example(cell: Cell) -> bool:
    """Whether it is a long code cell with no gap. Its comments explain it, and ask for nothing."""
    lines = re.findall(r"(?m)^\s*[^#\s]", cell.source)
    return cell.kind == "code" and len(lines) > _MOST_GIVEN_LINES and not GAP.search(cell.source)


def _is_text(stub: Sequence[Cell], at: int) -> bool:
    """Whether the cell is text by the author. The one above the set-up cell is the grader's own."""
    return stub[at].kind == "markdown" and not any(cell.source.startswith(SET_UP) for cell in stub[at + 1 : at + 2])


def _paragraphs(stub: Sequence[Cell], at: int) -> list[str]:
    source = stub[at].source
    if stub[at].kind == "code" and not source.startswith(SET_UP):
        return ["".join(each) for each in _COMMENTS.findall(source)]
    return re.split(r"\n\s*\n", source) if _is_text(stub, at) else []
