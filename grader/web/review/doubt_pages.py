"""What a person can decide about doubts and whole submissions, as the buttons that review shows."""

from collections import defaultdict
from typing import NamedTuple

from grader.common.base import GraderError, digest
from grader.gradebook.counted_attempt import drop_subject
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.doubts import Doubt
from grader.gradebook.intake.rosters import Person
from grader.gradebook.journal import Changes, Conflict, Dropped, Identity, Subject
from grader.web.review.service import ReviewService


class Offer(NamedTuple):
    """A button: its label, and the changes to the journal that pressing it makes."""

    label: str
    changes: Changes
    token: str  # It changes with what the offer would do, so that nobody settles what they haven't seen.


class Topic(NamedTuple):
    """All doubts of one kind."""

    title: str
    doubts: list[tuple[CurrentResult, Doubt]]

    @property
    def offers(self) -> list[Offer]:
        """The buttons that settle several of these doubts at once."""
        merged: dict[str, list[Changes]] = defaultdict(list)
        for remedy in (each for _, doubt in self.doubts for each in doubt.remedies if each.for_all):
            merged[remedy.for_all].append(remedy.changes)
        return [
            _offer(f"{label} ({len(parts):,})", {subject: value for part in parts for subject, value in part.items()})
            for label, parts in merged.items()
            if len(parts) > 1
        ]


def topics(service: ReviewService) -> list[Topic]:
    """Returns the class's doubts, grouped by topic."""
    found: dict[str, list[tuple[CurrentResult, Doubt]]] = defaultdict(list)
    for current in (result for student in service.results.students for result in student.results.values()):
        for doubt in current.doubts:
            found[doubt.topic].append((current, doubt))
    return [Topic(*item) for item in sorted(found.items())]


def offers_for(doubt: Doubt) -> list[Offer]:
    return [_offer(remedy.label, remedy.changes) for remedy in doubt.remedies]


def offers_on_attempt(service: ReviewService, row: int) -> list[Offer]:
    """Returns the buttons that make an attempt count, drop it, or bring it back."""
    student = service.results.student_of[row]
    attempt, current = student.rows[row], service.current_result(row)
    if service.journal.value(drop_subject(attempt)):
        return [_offer("Bring it back", {drop_subject(attempt): None})]
    offers = [_offer("Drop it", {drop_subject(attempt): Dropped()})]
    if current and current.row and current.row.id != row:
        offers.insert(
            0, _offer("Count it", service.results.attempts_at(student, attempt.submission.exercise).choosing(attempt))
        )
    return offers


def settle(service: ReviewService, marker: str, token: str, row: int = 0) -> int:
    """Carries out the offer with this token, if it still stands, and returns the journal's step.

    `row` is the attempt that the offer was about, or 0 for an offer on a whole topic.
    """
    with service.changing():
        if row in service.results.student_of:
            current = service.current_result(row)
            doubts = current.doubts if current else ()
            offers = [*(each for doubt in doubts for each in offers_for(doubt)), *offers_on_attempt(service, row)]
        else:
            offers = [offer for topic in topics(service) for offer in topic.offers]
        if not (offer := next((offer for offer in offers if offer.token == token), None)):
            raise Conflict("Not done: that was settled, or has changed, since you opened the page.")
        return service.write(offer.changes, marker, f"chose “{offer.label}”")


def assign(service: ReviewService, marker: str, row: int, typed: str) -> int:
    """Records that an attempt's sender is the student whose name or id was typed. Returns the journal's step."""
    with service.changing():
        directory = service.results.directory_for(service.results.student_of[row].rows[row])
        found = [person for person in directory.people if person.label == typed.strip()]
        if not (person := found[0] if len(found) == 1 else directory.find(Person(typed.strip()))):
            raise GraderError(f"Not done: no one student has the name or id {typed!r}. Pick one from the list.")
        key = service.results.student_of[row].rows[row].submission.sender.key
        return service.write({Subject("identity", key): Identity(person)}, marker, f"chose “It is {person.label}”")


def _offer(label: str, changes: Changes) -> Offer:
    return Offer(label, changes, digest(label, list(changes.items())))
