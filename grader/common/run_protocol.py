"""The messages between the grader and a kernel: what a run is asked to do (`RunSpec`), and what it reports (`Report`).

A run is one execution of a notebook. The grader collects its reports into a `Run`.
"""

from typing import Literal, TypeAlias

from msgspec import field

from grader.common.base import Limits, Output, Record
from grader.common.exercise_tests import TestId
from grader.common.plain_values import USUAL_MAX_SIZE, Opaque, Pickled, SerializedValue, Value

StopReason: TypeAlias = Literal["error", "time", "notebook-time", "crash", "memory", "processes", "disk", "output"]
# The grader adds this to a cell that the saved notebook shows running without an error. The kernel removes it.
RAN_CLEANLY = "\n# (This cell ran without an error on the student's machine.)"
NOT_SENT = Opaque("a large value, after many others")  # In a `SeenResult`, once the kernel has sent all that it may.


class Override(Record, frozen=True):
    """Replaces given data in a run: wherever `name` is bound to a value with this digest, it gets `serialized` instead.

    Without a digest nothing is bound, and the value is only for `ask` to use.
    """

    name: str
    digest: str
    serialized: SerializedValue = field(name="parcel")  # Practice keys store it under that name.
    also: str = ""  # The digest of the student's own variant of the data, which they may have typed in.


class AnswerSpec(Record, frozen=True):
    """Tells a student's kernel which answer to capture, and how. It is all that the kernel learns of a question."""

    name: str
    kind: str = "ValueQuestion"
    names: tuple[str, ...] = ()  # What that kind looks out for, such as attributes or forbidden calls.
    givens: tuple[str, ...] = ()
    blank: str = ""  # The digest of what the untouched stub binds to the name.
    max_size: int = USUAL_MAX_SIZE  # The most that the answer's size may be.
    keeps_arguments: bool = False  # Whether to look if a call changes its arguments, which takes time.


class RunSpec(Record, frozen=True):
    """What a kernel is told before its first cell."""

    answer_specs: tuple[AnswerSpec, ...] = ()
    overrides: tuple[Override, ...] = ()
    limits: Limits = Limits()
    # Whose code runs. "key" is the solution's first run, which alone draws new data. "again" is a later run of it, and
    # "rework" is a run of it on a student's values.
    role: Literal["student", "test_kernel", "key", "again", "rework"] = "student"
    quiet: bool = False  # Nobody will see the outputs.
    seed: int = 0
    other_data: bool = False  # It runs on other values than the notebook was written for.
    replaces_once: bool = False  # Only the first binding of each overridden name.
    other_rounding: bool = False
    marking_functions: tuple[str, ...] = ()  # Those that no student's notebook defines.
    is_as_laid_out: bool = False  # The files are at their own paths alone, and not under `data/` too.
    before_each_cell: str = ""  # Code that sets seeds.


class SourceLine(Record, frozen=True):
    """A line of the notebook as a kernel knows it: by its number in some cell, and its text."""

    line: int
    code: str


class Report(Record, frozen=True, tag=True):
    """The base of the messages that a kernel sends to the grader."""


class Captions(Record, frozen=True, omit_defaults=True):
    """The words around the data of a figure."""

    x_label: str = ""
    y_label: str = ""
    has_title: bool = False
    has_legend: bool = False  # Or text beside the data, which may name the series just as well.
    is_sideways: bool = False  # Its bars are horizontal.
    hides_data: bool = False  # The limits of an axis cut off part of what is drawn.
    has_shifted_ticks: bool = False  # It has a label for each item, but the labels start at another place.
    has_jumbled_ticks: bool = False  # Its categories are numbers or months, and neither rise nor fall.
    has_short_legend: bool = False  # Its legend has one entry, for points in several colours.
    has_percent_ticks: bool = False  # An axis writes its numbers as percentages.


class Answer(Report, frozen=True):
    """The captured value of one answer, with what the kernel saw of how it was made."""

    name: str
    value: Value
    digest: str = ""
    givens: dict[str, str] = {}  # The digest of each given at the moment when the answer was read.
    changed_later: bool = False
    printed: bool = False
    forbidden_call: str = ""
    raised_at: dict[int, SourceLine] = {}  # For a function, the line that raised an error, by the number of the case.
    ignores_arguments: bool = False
    changes_arguments: bool = False
    is_literal: bool = False  # The function reads no name at all.
    captions: Captions | None = None
    measure: float | None = None  # These three are read only from the solution's runs.
    also: tuple[Value, ...] = ()
    mistakes: dict[str, tuple[Value, ...]] = {}


class SeenResult(Report, frozen=True):
    """One result of a watched cell, as a question of this kind would capture it. See `notebooks/cell_results.py`.

    A large value is sent only once. After that it is None, and is known by its digest.
    """

    key: str
    kind: str
    answer: Answer


class Failure(Report, frozen=True):
    """Why a step of the run stopped, and where."""

    stop: StopReason
    error: str = ""
    message: str = ""
    line: int = 0
    code: str = ""
    raised_at: SourceLine | None = None  # Where that is inside a function of the notebook's.
    only_here: bool = False  # The statement may well work on the student's machine, so its cell went on without it.


class Remark(Report, frozen=True):
    """Tells that the notebook tried something, such as an installation, that the feedback should mention."""

    topic: Literal["install", "drive", "upload", "folder", "output", "rebound"]


class FileSubstituted(Report, frozen=True):
    """Tells that the notebook opened a path that doesn't exist here, and was given a file of that name."""

    name: str


class TestResult(Report, frozen=True):
    """The outcome of one test."""

    share: float  # The share of the test's points that it earned.
    message: str = ""
    missing: str = ""  # A name that the notebook has not set.
    doubt: str = ""  # Why it might pass in the student's own kernel.
    learned: tuple[str, ...] = ()  # In a run on the solution, what the test did. It becomes `TestPlan.allowed`.
    raised_at: SourceLine | None = None


class ExperimentResult(Report, frozen=True):
    """The answer, or the tests' scores, after one experiment."""

    number: int
    done: int = 0  # How many of its statements ran to their end.
    answer: Answer | None = None
    shares: tuple[float, ...] = ()  # By test.


class DefinedNames(Report, frozen=True):
    """The names that the notebook has defined by its end."""

    names: tuple[str, ...]


class AskedQuestion(Report, frozen=True):
    """A question that the solution declared by calling `ask`."""

    name: str
    question: bytes  # Encoded, since only a solution's is ever read.
    inputs: Pickled | None = None


class RedrawnData(Report, frozen=True, tag="Redrawn"):
    """One draw of other data, made by the solution's `@redraw` function."""

    overrides: tuple[Override, ...] = ()
    files: dict[str, bytes] = {}
    is_variant: bool = False


class CellStep(Record, frozen=True):
    """Running one cell of the notebook."""

    index: int


class TestStep(Record, frozen=True):
    """Running one test, between two cells."""

    test: TestId


class CollectStep(Record, frozen=True):
    """Collecting the answers after the last cell."""


class CallStep(Record, frozen=True):
    """Calling an answer that is a function on the author's inputs."""

    name: str


class ExperimentsStep(Record, frozen=True):
    """Trying the series of experiments on one question."""

    question: str


# A run is a sequence of steps. Each has its own time limit, and may fail without ending the run.
Step: TypeAlias = CellStep | TestStep | CollectStep | CallStep | ExperimentsStep


class Run(Record, frozen=True):
    """Everything that one run of a notebook reported."""

    answers: dict[str, Answer] = {}
    failures: dict[Step, Failure] = {}
    # The steps that killed a kernel, and were left out when the notebook was run again.
    left_out: dict[Step, Failure] = {}
    outputs: dict[int, tuple[Output, ...]] = {}
    remarks: frozenset[str] = frozenset()
    names: tuple[str, ...] = ()
    asked: tuple[AskedQuestion, ...] = ()
    redraws: tuple[RedrawnData, ...] = ()
    variants: tuple[RedrawnData, ...] = ()
    protections: tuple[str, ...] = ()
    tests: dict[TestId, TestResult] = {}
    substituted_files: dict[str, int] = {}  # For each substituted file, the first cell that opened it.
    experiments: dict[str, dict[int, ExperimentResult]] = {}  # By question and experiment.
    skipped: dict[int, tuple[Failure, ...]] = {}  # By cell, each statement that fails only here.
    seen: dict[int, tuple[SeenResult, ...]] = {}  # By watched cell.

    @property
    def cell_failures(self) -> dict[int, Failure]:
        """The failures of the notebook's own cells, by index."""
        return {step.index: failure for step, failure in self.failures.items() if isinstance(step, CellStep)}
