"""The one list of doubts, and what a person may decide about a submission as a whole."""

from collections import defaultdict
from typing import NamedTuple

from grader.common.base import GraderError, digest
from grader.gradebook.counted_attempt import dropping
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.doubts import Doubt
from grader.gradebook.intake.rosters import Person
from grader.gradebook.journal import Changes, Conflict, Dropped, Identity, Subject
from grader.web.review.service import ReviewService


class Offer(NamedTuple):
    label: str
    changes: Changes
    token: str  # It changes with what the offer would do, so that nobody settles what they haven't seen.


class Topic(NamedTuple):
    words: str
    doubts: list[tuple[CurrentResult, Doubt]]

    @property
    def offers(self) -> list[Offer]:
        """Those that settle all of it."""
        merged: dict[str, list[Changes]] = defaultdict(list)
        for remedy in (each for _, doubt in self.doubts for each in doubt.remedies if each.for_all):
            merged[remedy.for_all].append(remedy.changes)
        return [
            _offer(f"{label} ({len(parts):,})", {subject: value for part in parts for subject, value in part.items()})
            for label, parts in merged.items()
            if len(parts) > 1
        ]


def topics(desk: ReviewService) -> list[Topic]:
    found: dict[str, list[tuple[CurrentResult, Doubt]]] = defaultdict(list)
    for standing in (result for party in desk.standings.parties for result in party.standings.values()):
        for doubt in standing.doubts:
            found[doubt.topic].append((standing, doubt))
    return [Topic(*item) for item in sorted(found.items())]


def offers_for(doubt: Doubt) -> list[Offer]:
    return [_offer(remedy.label, remedy.changes) for remedy in doubt.remedies]


def offers_on_attempt(desk: ReviewService, row: int) -> list[Offer]:
    party = desk.standings.party_of[row]
    attempt, standing = party.rows[row], desk.standing(row)
    if desk.journal.value(dropping(attempt)):
        return [_offer("Bring it back", {dropping(attempt): None})]
    offers = [_offer("Drop it", {dropping(attempt): Dropped()})]
    if standing and standing.row and standing.row.id != row:
        offers.insert(
            0, _offer("Count it", desk.standings.copies(party, attempt.submission.exercise).choosing(attempt))
        )
    return offers


def settle(desk: ReviewService, marker: str, token: str, row: int = 0) -> int:
    """`row` is the attempt that the offer was about, unless it was for a whole topic."""
    with desk.changing():
        if row in desk.standings.party_of:
            standing = desk.standing(row)
            doubts = standing.doubts if standing else ()
            offers = [*(each for doubt in doubts for each in offers_for(doubt)), *offers_on_attempt(desk, row)]
        else:
            offers = [offer for topic in topics(desk) for offer in topic.offers]
        if not (offer := next((offer for offer in offers if offer.token == token), None)):
            raise Conflict("Not done: that was settled, or has changed, since you opened the page.")
        return desk.journal.write(offer.changes, marker, f"chose “{offer.label}”")


def assign(desk: ReviewService, marker: str, row: int, typed: str) -> int:
    """Says whose an attempt is, with all that came under its name."""
    with desk.changing():
        directory = desk.standings.directory
        found = [person for person in directory.people if person.label == typed.strip()]
        if not (person := found[0] if len(found) == 1 else directory.find(Person(typed.strip()))):
            raise GraderError(f"Not done: no one student has the name or id {typed!r}. Pick one from the list.")
        key = desk.standings.party_of[row].rows[row].submission.sender.key
        return desk.journal.write({Subject("identity", key): Identity(person)}, marker, f"chose “It is {person.label}”")


def _offer(label: str, changes: Changes) -> Offer:
    return Offer(label, changes, digest(label, list(changes.items())))
