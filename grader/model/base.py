"""What every part of the grader shares."""

import hashlib
from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

Positive: TypeAlias = Annotated[int, Meta(gt=0)]


class GraderError(Exception):
    """A wrong call or an unusable course. Its message is all that the user needs."""


class MachineFault(RuntimeError):
    """Trouble in the grader or the machine. It is never a mark, and the work is tried again."""


class Record(Struct, frozen=True):
    pass


class Cell(Record, frozen=True, omit_defaults=True):
    kind: Literal["code", "markdown", "raw"]
    source: str
    label: str = ""  # nbgrader's `grade_id`.
    pictures: tuple[tuple[str, str], ...] = ()  # Those pasted into it: the name of each, and a key to its content.


class Limits(Record, frozen=True, forbid_unknown_fields=True):
    cell_seconds: Annotated[float, Meta(gt=0)] = 30
    notebook_seconds: Annotated[float, Meta(gt=0)] = 300
    memory_mb: Positive = 2048
    processes: Positive = 64
    disk_mb: Positive = 256
    output_kb: Positive = 4096


class Output(Record, frozen=True):
    kind: Literal["text", "error", "html", "markdown", "png", "jpeg", "svg"]
    content: str


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise GraderError(problem)


def digest(*things: object) -> str:
    return hashlib.blake2b(msgspec.msgpack.encode(things), digest_size=16).hexdigest()
