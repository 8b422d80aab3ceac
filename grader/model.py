"""The frozen records that pass between the parts of the grader."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from grader.values.plain import Parcel, Pickled, Value

Kind: TypeAlias = Literal["number", "formula", "function", "choice", "figure", "written"]
Status: TypeAlias = Literal["graded", "unreadable", "unmatched", "missing", "failed"]
Verdict: TypeAlias = Literal["correct", "carried", "partial", "wrong", "unanswered", "error", "timeout", "to_review"]
Stop: TypeAlias = Literal["error", "time", "notebook-time", "crash", "memory", "processes", "disk", "output"]
Positive: TypeAlias = Annotated[int, Meta(gt=0)]


class GraderError(Exception):
    """A wrong call or an unusable course. Its message is all that the user needs."""


class Record(Struct, frozen=True):
    pass


class Cell(Record, frozen=True):
    kind: Literal["code", "markdown", "raw"]
    source: str


class Limits(Record, frozen=True, forbid_unknown_fields=True):
    cell_seconds: Annotated[float, Meta(gt=0)] = 30
    notebook_seconds: Annotated[float, Meta(gt=0)] = 300
    memory_mb: Positive = 2048
    processes: Positive = 64
    disk_mb: Positive = 256
    output_kb: Positive = 4096


# What the solution gave


class KnownMistake(Record, frozen=True):
    id: str
    feedback: str
    credit: float = 0


class Expected(Record, frozen=True):
    """A question's values under one draw of the givens. A function's value is its list of results."""

    right: tuple[Value, ...]
    mistakes: dict[str, tuple[Value, ...]] = {}
    digest: str = ""


class Question(Record, frozen=True, omit_defaults=True):
    id: str
    kind: Kind
    points: float
    hint: str = ""
    form: str = ""
    follows: tuple[str, ...] = ()
    mistakes: tuple[KnownMistake, ...] = ()
    expected: tuple[Expected, ...] = ()  # By draw; 0 is the givens as shown. Empty in an exam's practice key.
    options: tuple[str, ...] = ()
    tolerance: float | None = None
    any_order: bool = False
    extra_columns: bool = False
    at_least: float | None = None
    at_most: float | None = None
    measured: bool = False  # The bounds apply to a measure that only the solution can take.
    inputs: tuple[Value, ...] = ()  # The arguments of each call; the first `public` of them are no secret.
    public: int = 0
    method: str = ""
    attributes: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    rubric: str = ""
    model_answer: str = ""
    givens: dict[str, str] = {}  # Their digests when the question is asked.
    blank: str = ""  # The digest of what the untouched stub gives this name.


class Key(Record, frozen=True):
    exercise: str
    title: str
    questions: tuple[Question, ...]
    exam: bool = False
    practice: bool = False
    data: dict[str, int] = {}  # The checksum of each file.
    stub_lines: tuple[int, ...] = ()  # Checksums, to tell a student's prose from the lesson's.
    stub_names: tuple[str, ...] = ()
    limits: Limits = Limits()

    def followed_by(self, question: Question) -> list[Question]:
        """All that it rests on, directly or not, in the notebook's order."""
        names = set(question.follows)
        for each in reversed(self.questions):
            if each.id in names:
                names.update(each.follows)
        return [each for each in self.questions if each.id in names]


# What a run is asked to do


class Override(Record, frozen=True):
    """Wherever `name` is bound to content with this digest, bind it to the parcel instead."""

    name: str
    digest: str
    parcel: Parcel


class Watch(Record, frozen=True):
    """All that a student's kernel learns of a question."""

    name: str
    called: bool = False
    method: str = ""
    attributes: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    givens: tuple[str, ...] = ()
    blank: str = ""


class Brief(Record, frozen=True):
    """What a kernel is told before its first cell."""

    watches: tuple[Watch, ...] = ()
    overrides: tuple[Override, ...] = ()
    limits: Limits = Limits()
    role: Literal["student", "key", "again", "rework"] = "student"  # Only the first run for a key draws redraws.
    quiet: bool = False  # Nobody will see the outputs.
    seed: int = 0


# What a run reports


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
    measure: float | None = None  # These two are read only from the solution's runs.
    also: tuple[Value, ...] = ()


class Failure(Report, frozen=True):
    stop: Stop
    error: str = ""
    message: str = ""
    line: int = 0
    code: str = ""


class Remark(Report, frozen=True):
    topic: Literal["install", "drive", "output"]


class Names(Report, frozen=True):
    names: tuple[str, ...]


class Asked(Report, frozen=True):
    question: Question
    inputs: Pickled | None = None


class Redrawn(Report, frozen=True):
    overrides: tuple[Override, ...] = ()
    files: dict[str, bytes] = {}


class Output(Record, frozen=True):
    kind: Literal["text", "error", "html", "markdown", "png", "jpeg"]
    content: str


Step: TypeAlias = int | str  # A cell's index, or the name of the function that is being called.


class Run(Record, frozen=True):
    answers: dict[str, Answer] = {}
    failures: dict[Step, Failure] = {}
    left_out: dict[Step, Failure] = {}  # The failures that cost a kernel.
    outputs: dict[int, tuple[Output, ...]] = {}
    remarks: frozenset[str] = frozenset()
    names: tuple[str, ...] = ()
    asked: tuple[Asked, ...] = ()
    redraws: tuple[Redrawn, ...] = ()
    protections: tuple[str, ...] = ()


class Picture(Record, frozen=True):
    """What a lesson's drawing cell shows, and the names that it sets."""

    outputs: tuple[Output, ...]
    names: tuple[str, ...]


class Bundle(Record, frozen=True):
    """All that grading one exercise takes, on any machine."""

    key: Key
    data: dict[str, bytes]
    inputs: dict[str, Parcel]
    solution: tuple[Cell, ...] = ()
    private_data: dict[str, bytes] = {}
    redraws: tuple[Redrawn, ...] = ()
    pictures: dict[str, Picture] = {}  # By the cell's text.


# What comes out


class Mark(Record, frozen=True):
    id: str
    verdict: Verdict
    score: float | None
    max_score: float
    mistake: str | None = None
    feedback: str = ""
    kind: Kind = "number"
    answer: str = ""
    hint: str = ""
    comment: str = ""  # From the person who marked it.
    manual: bool = False
    stale: bool = False  # The answer has changed since a person marked it.


class Result(Record, frozen=True):
    student: str = ""
    file: str = ""
    exercise: str | None = None
    status: Status = "graded"
    score: float | None = None
    max_score: float | None = None
    notes: tuple[str, ...] = ()
    questions: tuple[Mark, ...] = ()
    student_id: str = ""
    late: bool = False
    submitted: str = ""  # Where the LMS's download says when.
    protections: tuple[str, ...] = ()
    page: str = ""

    @property
    def outstanding(self) -> list[Mark]:
        return [each for each in self.questions if each.score is None]

    @property
    def automatic_percent(self) -> float | None:
        """Of the points that need no person."""
        marks = [each for each in self.questions if each.kind != "written"]
        if self.status != "graded":
            return None
        return 100 * sum(each.score or 0 for each in marks) / sum(each.max_score for each in marks) if marks else 100


class Graded(Record, frozen=True):
    """A result, with what the notebook showed on the way."""

    result: Result
    outputs: dict[int, tuple[Output, ...]] = {}
    failures: dict[int, Failure] = {}
