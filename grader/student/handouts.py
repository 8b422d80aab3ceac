"""Takes the practice key out of a handed-in notebook, and keeps what it tells of the stub that the student got."""

from functools import lru_cache

from msgspec.structs import replace

from grader.common.base import Cell, Handout
from grader.common.site_protocol import without_links
from grader.notebooks.layout import ENCODED_KEY
from grader.questions.base import Question
from grader.student import practice_key
from grader.values.conversion import content_of
from grader.values.display import show


def without_key(cell: Cell) -> Cell:
    """Returns the cell without its key, which can be a megabyte long, but with the few checksums that grading needs.

    A personal link to the course's site goes too, so that no page shows it.
    """
    found = ENCODED_KEY.search(cell.source)
    handout = _handout(found[0]) if found else cell.handout
    return replace(cell, source=without_links(practice_key.without_key(cell.source)), handout=handout)


def answer_in_short(question: Question) -> str:
    """Returns enough of a question's right answer to notice that it has changed. For a figure, that is nothing."""
    return "" if question.form == "a figure" else show(content_of(question.right))


@lru_cache(16)  # A class has one key for each exercise.
def _handout(encoded: str) -> Handout | None:
    try:
        key = practice_key.decode(encoded)
        answers = tuple((question.id, answer_in_short(question)) for question in key.questions if question.expected)
    except Exception:  # The key is the student's to damage, and that costs no mark.
        return None
    questions = tuple(question.id for question in key.questions)
    return Handout(questions, tuple(key.data.items()), key.stub_lines, key.given_code, answers)
