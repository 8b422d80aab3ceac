"""The marks and results that grading produces.

The gradebook and `results.json` store them, so fields keep their names.
"""

from typing import Literal, TypeAlias

from grader.common.base import Output, Record
from grader.common.run_protocol import Failure

Status: TypeAlias = Literal["graded", "unreadable", "unmatched", "missing", "failed"]


Verdict: TypeAlias = Literal["correct", "carried", "partial", "wrong", "unanswered", "error", "timeout", "to_review"]


BY_PERSON = ("written", "manual")  # The kinds of question that have no automatic mark.


class KnownMistake(Record, frozen=True):
    """A mistake that the author foresaw, with its feedback and the share of the points that it earns."""

    id: str
    feedback: str
    credit: float = 0


class Criterion(Record, frozen=True):
    """An item of a rubric."""

    text: str
    points: float


class QuestionOutline(Record, frozen=True, omit_defaults=True):
    """What reports and review need to know about one question. It holds no expected value."""

    id: str
    kind: str
    points: float
    mistakes: tuple[KnownMistake, ...] = ()
    rubric: str = ""
    model_answer: str = ""
    criteria: tuple[Criterion, ...] = ()
    in_kernel: bool = False  # Some of its tests run in the student's kernel.


class Outline(Record, frozen=True):
    """What reports and review need to know about an exercise."""

    exercise: str
    title: str
    questions: tuple[QuestionOutline, ...]
    points: float | None = None  # Without extra credit. An older gradebook lacks it, until it is graded again.


class Location(Record, frozen=True, order=True):
    """A line in a notebook. Both numbers count from 1."""

    cell: int
    line: int


class Mark(Record, frozen=True):
    """The verdict, score and feedback for one question of one submission. The score is None until it is decided."""

    id: str
    verdict: Verdict
    score: float | None
    max_score: float
    mistake: str | None = None
    feedback: str = ""
    kind: str = "number"
    answer: str = ""
    hint: str = ""
    comment: str = ""  # From the person who marked it.
    manual: bool = False  # A person gave this mark.
    stale: bool = False  # Something has changed since a person marked it.
    extra_credit: bool = False
    cells: tuple[int, ...] = ()  # The cells that a person is to mark, or that hold an unnamed answer, counted from 1.
    rubric: tuple[Criterion, ...] = ()  # The items that a person chose.
    digest: str = ""  # A hash of the whole answer. The part after a colon may vary from run to run.
    where: Location | None = None  # The student's line that the feedback points at.
    other_variants: tuple[int, ...] = ()  # The variants for which this wrong value would be right.
    group: str = ""  # The same for wrong answers with the same value, or the same error.
    may_rest_on: tuple[str, ...] = ()  # The earlier wrong answers that may be all that is wrong with this one.
    is_from_slip: bool = False  # It isn't carried, but the solution gives this value after the student's earlier slip.
    has_slip_credit: bool = False  # It earned `slip_credit`, which the rest of its group then earns too.

    @property
    def by_person(self) -> bool:
        return self.kind in BY_PERSON

    @property
    def is_checked(self) -> bool:
        """Whether a student's `check` can report on this mark. It can't if a person is to mark the answer."""
        return not self.by_person and (self.kind, self.verdict) != ("tests", "to_review")


class Member(Record, frozen=True):
    """One student in a team."""

    name: str
    id: str


class Result(Record, frozen=True):
    """The marks of one student or team for one exercise."""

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
    snags: tuple[str, ...] = ()  # Problems outside any answer that may have cost marks.
    name: str = ""  # The roster's, or the group's.
    members: tuple[Member, ...] = ()
    doubts: tuple[str, ...] = ()  # What a person must settle before it is exported.
    typed_id: str | None = None  # This field and the next three are set if the exercise has variants.
    variant: int | None = None
    variants: int = 0
    id_remarks: tuple[str, ...] = ()  # For the instructor alone.
    days_late: int = 0  # This field and the next two are set if the exercise is in an assignment that has a due time.
    penalty: float = 0  # Its part of the assignment's late penalty, which isn't taken off `score`.
    lateness: str = ""  # The same in words, for the student.

    @property
    def shown_name(self) -> str:
        return self.name or self.student

    @property
    def outstanding(self) -> list[Mark]:
        """The marks that have no score yet."""
        return [mark for mark in self.questions if mark.score is None]

    @property
    def undecided(self) -> list[Mark]:
        """The questions that are usually marked automatically, but were left to a person. They never count as 0."""
        return [mark for mark in self.outstanding if not mark.by_person]


class GradedSubmission(Record, frozen=True):
    """A result, with the outputs and failures of the notebook's cells, by index."""

    result: Result
    outputs: dict[int, tuple[Output, ...]] = {}
    failures: dict[int, Failure] = {}
    views: dict[str, tuple[Output, ...]] = {}  # By question, a table or a picture of the answer, for its marker.
