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


class Handout(Record, frozen=True):
    """What a stub was like when the student got it, as the key in its first cell tells."""

    questions: tuple[str, ...]
    files: tuple[tuple[str, int], ...]  # Each with its checksum.
    prose_lines: tuple[int, ...]  # Checksums too.
    code_lines: tuple[int, ...]  # Empty if the key doesn't tell.
    answers: tuple[tuple[str, str], ...] = ()  # By question, a short text of each answer that a practice key holds.


class Cell(Record, frozen=True, omit_defaults=True):
    kind: Literal["code", "markdown", "raw"]
    source: str
    label: str = ""  # nbgrader's `grade_id`.
    pictures: tuple[tuple[str, str], ...] = ()  # Those pasted into it: the name of each, and a key to its content.
    # The rest is evidence of what the student was given and of what happened on their machine. It never earns a mark.
    count: int = 0  # The saved execution count; 0 if there is none.
    saved_error: str | None = None  # The name of the error in its saved outputs. None if no run of it was saved.
    handout: Handout | None = None  # In the cell that held the stub's key.
    is_skipped: bool = False  # Its tags tell nbgrader or Otter not to run it.

    @property
    def ran_cleanly(self) -> bool:
        """Whether the saved notebook shows that this cell ran on the student's machine without an error."""
        return self.saved_error == ""

    def without_evidence(self) -> "Cell":
        """The work alone, which is the same however often the student runs and saves it."""
        return Cell(self.kind, self.source, self.label, self.pictures)


def is_tagged_to_skip(metadata: object) -> bool:
    """Whether a cell's metadata tells nbgrader or Otter to leave the cell out when it grades."""
    match metadata:
        case {"otter": {"ignore": True}}:
            return True
        case {"tags": list(tags)}:
            return "otter_ignore" in tags or "skip-execution" in tags
    return False


class Limits(Record, frozen=True, forbid_unknown_fields=True):
    cell_seconds: Annotated[float, Meta(gt=0)] = 30
    notebook_seconds: Annotated[float, Meta(gt=0)] = 300
    memory_mb: Positive = 2048
    processes: Positive = 64
    disk_mb: Positive = 256
    output_kb: Positive = 4096


class Output(Record, frozen=True):
    kind: Literal["text", "error", "html", "markdown", "png", "jpeg", "svg", "plotly"]  # The last is a figure's JSON.
    content: str


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise GraderError(problem)


def digest(*things: object) -> str:
    return hashlib.blake2b(msgspec.msgpack.encode(things), digest_size=16).hexdigest()
