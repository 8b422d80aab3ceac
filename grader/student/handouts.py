"""Takes the practice key out of a handed-in notebook, and keeps what it tells of the stub that the student got."""

from functools import lru_cache

from msgspec.structs import replace

from grader.model.base import Cell, Handout
from grader.student import practice


def without_key(cell: Cell) -> Cell:
    """A key can be a megabyte long, and grading needs only a few checksums from it."""
    found = practice.ENCODED.search(cell.source)
    handout = _handout(found[0]) if found else cell.handout
    return replace(cell, source=practice.without_key(cell.source), handout=handout)


@lru_cache(16)  # A class has one key for each exercise.
def _handout(encoded: str) -> Handout | None:
    try:
        key = practice.decode(encoded)
    except Exception:  # The key is the student's to damage, and that costs no mark.
        return None
    questions = tuple(each.id for each in key.questions)
    return Handout(questions, tuple(key.data.items()), key.stub_lines, key.given_code)
