"""What a run is asked to do, and what it reports."""

from typing import Literal, TypeAlias

from grader.common.base import Limits, Output, Record
from grader.common.exercise_tests import CaseId
from grader.common.plain_values import USUAL_ROOM, Pickled, SerializedValue, Value

Stop: TypeAlias = Literal["error", "time", "notebook-time", "crash", "memory", "processes", "disk", "output"]
# It ends a cell that the saved notebook shows running without an error. The kernel takes it off again.
RAN_CLEANLY = "\n# (This cell ran without an error on the student's machine.)"


class Override(Record, frozen=True):
    """Wherever `name` is bound to content with this digest, bind it to the parcel instead.

    Without a digest nothing is bound, and the parcel is only for `ask` to use.
    """

    name: str
    digest: str
    parcel: SerializedValue
    also: str = ""  # The digest of a student's own variant of it, which they may type in.


class Watch(Record, frozen=True):
    """All that a student's kernel learns of a question."""

    name: str
    kind: str = "ValueQuestion"
    names: tuple[str, ...] = ()  # What that kind looks out for, such as attributes or forbidden calls.
    givens: tuple[str, ...] = ()
    blank: str = ""
    room: int = USUAL_ROOM  # The most that the answer's size may be.
    keeps_arguments: bool = False  # Whether to look if a call changes its arguments, which takes time.


class RunSpec(Record, frozen=True):
    """What a kernel is told before its first cell."""

    watches: tuple[Watch, ...] = ()
    overrides: tuple[Override, ...] = ()
    limits: Limits = Limits()
    # Only the first run for a key draws redraws.
    role: Literal["student", "judge", "key", "again", "rework"] = "student"
    quiet: bool = False  # Nobody will see the outputs.
    seed: int = 0
    other_data: bool = False  # It runs on other values than the notebook was written for.
    replaces_once: bool = False  # Only the first binding of each overridden name.
    other_rounding: bool = False
    marking_functions: tuple[str, ...] = ()  # Those that no student's notebook defines.
    is_as_laid_out: bool = False  # The files are at their own paths alone, and not under `data/` too.
    before_each_cell: str = ""  # Code that sets seeds.


class Spot(Record, frozen=True):
    """A line of the notebook's, as a kernel knows it: by its number in some cell, and its text."""

    line: int
    code: str


class Report(Record, frozen=True, tag=True):
    pass


class Answer(Report, frozen=True):
    name: str
    value: Value
    digest: str = ""
    givens: dict[str, str] = {}
    changed_later: bool = False
    printed: bool = False
    forbidden_call: str = ""
    raised_at: dict[int, Spot] = {}  # By case.
    ignores_arguments: bool = False
    changes_arguments: bool = False
    is_literal: bool = False  # The function reads no name at all.
    measure: float | None = None  # These three are read only from the solution's runs.
    also: tuple[Value, ...] = ()
    mistakes: dict[str, tuple[Value, ...]] = {}


class Failure(Report, frozen=True):
    stop: Stop
    error: str = ""
    message: str = ""
    line: int = 0
    code: str = ""
    raised_at: Spot | None = None  # Where that is inside a function of the notebook's.
    only_here: bool = False  # The statement may well work on the student's machine, so its cell went on without it.


class Remark(Report, frozen=True):
    topic: Literal["install", "drive", "upload", "folder", "output", "rebound"]


class Found(Report, frozen=True):
    """A file was looked for in a place that isn't there, and one of its name was used."""

    name: str


class CaseResult(Report, frozen=True):
    share: float  # Of the test's points.
    words: str = ""
    missing: str = ""  # A name that the notebook has not set.
    doubt: str = ""  # Why it might pass in the student's own kernel.
    learnt: tuple[str, ...] = ()  # For `Plan.allowed`.
    raised_at: Spot | None = None


class Tried(Report, frozen=True):
    """What came of one experiment."""

    number: int
    done: int = 0  # How many of its statements ran to their end.
    answer: Answer | None = None
    shares: tuple[float, ...] = ()  # By test.


class Names(Report, frozen=True):
    names: tuple[str, ...]


class Asked(Report, frozen=True):
    name: str
    question: bytes  # Encoded, since only a solution's is ever read.
    inputs: Pickled | None = None


class Redrawn(Report, frozen=True):
    overrides: tuple[Override, ...] = ()
    files: dict[str, bytes] = {}
    is_variant: bool = False


class CellStep(Record, frozen=True):
    """Running one cell of the notebook."""

    index: int


class CaseStep(Record, frozen=True):
    """Running one test, between two cells."""

    case: CaseId


class CollectStep(Record, frozen=True):
    """Collecting the answers after the last cell."""


class CallStep(Record, frozen=True):
    """Calling an answer that is a function on the author's inputs."""

    name: str


class ExperimentsStep(Record, frozen=True):
    """Trying the series of experiments on one question."""

    question: str


# A run is a sequence of steps. Each has its own time limit, and may fail without ending the run.
Step: TypeAlias = CellStep | CaseStep | CollectStep | CallStep | ExperimentsStep


class Run(Record, frozen=True):
    answers: dict[str, Answer] = {}
    failures: dict[Step, Failure] = {}
    left_out: dict[Step, Failure] = {}  # The failures that cost a kernel.
    outputs: dict[int, tuple[Output, ...]] = {}
    remarks: frozenset[str] = frozenset()
    names: tuple[str, ...] = ()
    asked: tuple[Asked, ...] = ()
    redraws: tuple[Redrawn, ...] = ()
    variants: tuple[Redrawn, ...] = ()
    protections: tuple[str, ...] = ()
    cases: dict[CaseId, CaseResult] = {}
    found: dict[str, int] = {}  # Each such file's first cell.
    tried: dict[str, dict[int, Tried]] = {}  # By question and experiment.
    skipped: dict[int, tuple[Failure, ...]] = {}  # By cell, each statement that fails only here.

    @property
    def cell_failures(self) -> dict[int, Failure]:
        """The failures of the notebook's own cells, by index."""
        return {step.index: failure for step, failure in self.failures.items() if isinstance(step, CellStep)}
