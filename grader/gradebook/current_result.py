"""The result that counts for one student and exercise."""

from datetime import datetime

from grader.common.base import Record
from grader.common.results import Result
from grader.common.wording import code, listed
from grader.gradebook.doubts import Doubt
from grader.gradebook.intake.identities import Match
from grader.gradebook.journal import JournalEntry
from grader.gradebook.store import Row
from grader.lms.interface import Sender


class CurrentResult(Record, frozen=True):
    """A result with people's marks applied, and with whose it is and which attempt it comes from."""

    result: Result
    sender: Sender
    automatic: Result  # Before any person's marks.
    row: Row | None = None
    match: Match = Match()
    doubts: tuple[Doubt, ...] = ()
    marks: dict[str, JournalEntry] = {}  # By question, the journal's latest entry for its mark.
    handed_in_at: datetime | None = None  # Set if the exercise is in an assignment, and the time is known.

    @property
    def concerns(self) -> list[str]:
        """Sentences on why a person should look at this result, apart from answers that are always marked by hand."""
        result = self.result
        found = [*(result.notes[:1] if result.status != "graded" else ()), *result.doubts, *result.id_remarks]
        if result.questions and all(mark.verdict == "unanswered" for mark in result.questions):
            found.append("Nothing is answered: it may be an unsaved copy.")
        if result.snags:
            found.append(f"Marks may have been lost to {listed(result.snags)}.")
        if undecided := [code(mark.id) for mark in result.undecided]:
            found.append(f"The grader could not decide {listed(undecided)}.")
        return found
