"""What the module of a learning management system (LMS) must define. List a new module in `registry.py`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from grader.common.base import Record
from grader.lms.spreadsheets import Sheet

Parts = tuple[str, ...]  # A path in a download.


class Sender(Record, frozen=True):
    """Who handed a file in, as a download's names tell it. The gradebook stores this record."""

    key: str  # Differs between two students of one name.
    name: str
    id: str = ""
    lms: str = ""  # The `NAME` of the LMS's module. Feedback goes back only to senders who have it.
    late: bool = False
    submitted: str = ""
    order: int = 0  # Larger for a later attempt; 0 where that isn't known.
    prefix: str = ""  # What the LMS puts before a file's own name, and needs there to take feedback back.
    other_readings: tuple[tuple[str, str], ...] = ()  # The name and the id that the same file name could also mean.
    account: int = 0  # Their account, if it came through the course's own site and in no download.
    team: str = ""  # On the site, the team that they handed in for, and the accounts that were in it then.
    team_accounts: tuple[int, ...] = ()

    @property
    def is_anonymous(self) -> bool:
        return self.name == f"anon_{self.id}"


@dataclass(frozen=True)
class Entry:
    """A file or folder in a download."""

    name: str
    is_folder: bool
    receipts: Mapping[str, str]  # The opening of each receipt in the download, by its name.


@dataclass(frozen=True)
class GradeColumn:
    """The column of a sheet that is to be filled in."""

    at: int
    points: float | None  # What the sheet says it is worth.
    decimal_mark: str
    is_capped: bool = False  # The LMS ignores a grade above its points.


class Lms(Protocol):
    """What every LMS's module defines, so that its downloads can be read."""

    IS_DISTINCTIVE: bool  # No student would choose such a name, so it is recognised at any depth in a download.

    def sender(self, entry: Entry) -> Sender | None:
        """Returns who handed in a file or folder, or None if its name isn't in this LMS's form."""
        ...


class TakesGrades(Protocol):
    """What a module also defines if `grader export` is to fill in its gradebook."""

    NAME: str
    SHEET: str  # What an instructor must download, to have it filled in.
    ADVICE: str  # On uploading it together with the feedback. It is printed only if there is feedback to upload.
    EXCUSED: str  # What it takes in place of an excused student's grade, or "" if it has no such thing.
    TAKES_NOTEBOOKS: bool  # It takes feedback as notebooks. If False, it takes HTML pages.

    def grade_column(self, sheet: Sheet, wanted: str | None) -> GradeColumn:
        """Returns the column to fill in. `wanted` is the user's `--column`, if any."""
        ...

    def upload(self, sheet: Sheet, at: int, graded: Sequence[list[str]]) -> bytes:
        """Returns the CSV for the LMS with only these students' rows, since any other row could undo a newer mark."""
        ...

    def feedback_name(self, sender: Sender, file: str) -> str:
        """Returns the name under which the LMS takes back the feedback on this file, or "" if it takes none."""
        ...


def order_of(moment: str) -> int:
    """Returns the digits of a time such as "2026-03-01 14:05:00" as a number, which sorts later times last."""
    return int(re.sub(r"\D", "", moment)[:14] or 0)
