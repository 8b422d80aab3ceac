"""Describes the cells of a stub (the notebook that students get), well enough to find them again in a submission.

The description travels in the stub's practice key, so it holds checksums of lines and names, and not their text.
"""

import re
import zlib

from grader.common.base import Record

SET_UP = "# Run this cell first"  # The start of the first code cell of every stub.
HOW_TO = "**How this works"  # The start of the text cell above that one.
ENCODED_KEY = re.compile(r"grader-key-(\d+):([\w=-]+)")  # The practice key in that code cell: its format and its data.

# Lines that nbgrader, Otter or this grader put around a question or in place of an answer.
_FILLER_LINE = re.compile(
    r"<!-- (BEGIN|END) QUESTION -->|(# )?YOUR (CODE|ANSWER) HERE|raise NotImplementedError\(\)|\.\.\.|# Your code here"
    r"|_Type your answer here, replacing this text\._|_Points:_ [\d.]+"
)
_MOST_WORDS = 60
_TOP_LEVEL_NAME = re.compile(r"^(?:(?:def|class) +(\w+)|(\w+) *=(?!=))", re.MULTILINE)


class Slot(Record, frozen=True, omit_defaults=True):
    """One cell of the stub. Practice keys store this record, under these field names."""

    lines: tuple[int, ...] = ()  # The checksums of its lines.
    # The checksums of the names that the solution sets in it or, for a test's cell, in the answers above. In an
    # exercise with unnamed answers, a text has those of its words, so that it is found though it was reworded.
    names: tuple[int, ...] = ()
    label: str = ""  # nbgrader's id for the cell.
    is_code: bool = False
    is_answer: bool = False  # Students are meant to write in it.
    answers: str = ""  # The question that a person marks from this cell.
    checks: tuple[str, ...] = ()  # The questions that are read or tested at this cell.
    is_unnamed: bool = False  # The answers that it checks are unnamed, and stand under the nearest prompt above.
    is_test: bool = False  # In nbgrader's own release, the test itself stands here in place of a check.
    locked: str | None = None  # Its text, if grading puts that back whatever the student made of it.


def lines_of(source: str) -> frozenset[int]:
    """Returns the checksums of a cell's lines, but for blank lines and placeholders such as `# YOUR CODE HERE`."""
    lines = (line.strip() for line in source.splitlines())
    return frozenset(_checksum(line) for line in lines if line and not _FILLER_LINE.fullmatch(line))


def names_set_in(source: str) -> frozenset[int]:
    """Returns the checksums of the names that a cell defines or assigns at the start of a line.

    The search is by text, so it works on a cell that isn't valid Python.
    """
    return frozenset(_checksum(defined or assigned) for defined, assigned in _TOP_LEVEL_NAME.findall(source))


def is_a_hint(text: str) -> bool:
    """Whether a text cell only adds to the prompt above it."""
    return bool(re.match(r"(?i)[\W_]*(hints?|notes?|tips?)[*_]* ?[:.]", text))


def words_in(text: str) -> frozenset[int]:
    """Returns the checksums of a text's first words."""
    return frozenset(map(_checksum, re.findall(r"\w+", text.casefold())[:_MOST_WORDS]))


def _checksum(text: str) -> int:
    """Returns a checksum that ignores all white space."""
    return zlib.crc32("".join(text.split()).encode())
