"""The errors, records and helpers that every part of the grader uses."""

import hashlib
from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

Positive: TypeAlias = Annotated[int, Meta(gt=0)]


class GraderError(Exception):
    """A wrong call or an unusable course. Its message is all that the user needs, so no traceback is shown."""


class MachineFault(RuntimeError):
    """Trouble in the grader or the machine. It never costs a student a mark, and the work is tried again."""


class Record(Struct, frozen=True):
    """The base of the project's immutable records, which msgspec can encode and check."""


class Handout(Record, frozen=True):
    """What a stub held when the student got it, read from the key in its first cell.

    Comparing this with the present solution shows whether the author has edited the exercise since.
    """

    questions: tuple[str, ...]
    files: tuple[tuple[str, int], ...]  # The name and checksum of each data file.
    prose_lines: tuple[int, ...]  # A checksum of each line of text.
    code_lines: tuple[int, ...]  # A checksum of each line of code. Empty for older keys, which lack them.
    answers: tuple[tuple[str, str], ...] = ()  # By question, a short text of each answer that a practice key holds.


class Cell(Record, frozen=True, omit_defaults=True):
    """One cell of a notebook, with what the saved file says about its last run."""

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
        """Returns the cell's content alone, which is the same however often the student runs and saves it."""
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
    """The time and resources that one run of a notebook may use: the `[limits]` table in `grader.toml`."""

    cell_seconds: Annotated[float, Meta(gt=0)] = 30
    notebook_seconds: Annotated[float, Meta(gt=0)] = 300
    memory_mb: Positive = 2048
    processes: Positive = 64
    disk_mb: Positive = 256
    output_kb: Positive = 4096


class Output(Record, frozen=True):
    """One thing that a cell printed or displayed."""

    kind: Literal["text", "error", "html", "markdown", "png", "jpeg", "svg", "plotly"]  # The last is a figure's JSON.
    content: str


def require(condition: bool, problem: str) -> None:
    """Raises a `GraderError` with this message unless the condition holds."""
    if not condition:
        raise GraderError(problem)


def digest(*objects: object) -> str:
    """Returns a short hash of any values that msgspec can encode."""
    return hashlib.blake2b(msgspec.msgpack.encode(objects), digest_size=16).hexdigest()
