"""The cells that were handed out, as far as it takes to find them again in a submission."""

import re
import zlib

from grader.common.base import Record

# What the tools put around a question or in place of an answer.
_FILLER = re.compile(
    r"<!-- (BEGIN|END) QUESTION -->|(# )?YOUR (CODE|ANSWER) HERE|raise NotImplementedError\(\)|\.\.\.|# Your code here"
    r"|_Type your answer here, replacing this text\._|_Points:_ [\d.]+"
)
_SETS = re.compile(r"^(?:(?:def|class) +(\w+)|(\w+) *=(?!=))", re.MULTILINE)

SET_UP = "# Run this cell first"  # How the first code cell of every stub has begun.
HOW_TO = "**How this works"  # And how the text above that cell has.
ENCODED_KEY = re.compile(r"grader-key-(\d+):([\w=-]+)")  # The practice key in that code cell: its format and its data.


class Slot(Record, frozen=True, omit_defaults=True):
    lines: tuple[int, ...] = ()
    names: tuple[int, ...] = ()  # What the solution sets here or, for a test, in the answers above.
    label: str = ""
    is_code: bool = False
    is_answer: bool = False
    answers: str = ""  # The question that a person marks from it.
    checks: tuple[str, ...] = ()  # The questions that are read or tested here.
    is_test: bool = False  # In nbgrader's release the test itself stands here.
    locked: str | None = None  # Its text, if it is put back as it was.


def lines_of(source: str) -> frozenset[int]:
    lines = (line.strip() for line in source.splitlines())
    return frozenset(_checksum(line) for line in lines if line and not _FILLER.fullmatch(line))


def names_set_in(source: str) -> frozenset[int]:
    return frozenset(_checksum("".join(found)) for found in _SETS.findall(source))


def _checksum(text: str) -> int:
    return zlib.crc32("".join(text.split()).encode())
