"""The doubts that arise when it isn't certain whose work a file is, and the ways to settle them."""

from collections.abc import Sequence

from grader.common.wording import listed
from grader.gradebook.doubts import Doubt, Remedy
from grader.gradebook.intake.identities import Match
from grader.gradebook.intake.rosters import Person
from grader.gradebook.journal import Accepted, Identity, Journal, Subject
from grader.gradebook.store import Row
from grader.lms.interface import Sender

_CHANGED_TEAM = "The team has changed since it handed in"
_NOT_LISTED = "Not on the list of the class"
_NAME_ALONE = "A name without its id"
_SHARED_NAME = "A name that several share"


def is_about_the_owner(doubt: Doubt) -> bool:
    """Whether settling this doubt may give the work to another student."""
    return doubt.topic in (_CHANGED_TEAM, _NOT_LISTED, _NAME_ALONE, _SHARED_NAME)


def team_doubt(row: Row, joined: Sequence[Person], left: Sequence[Person], journal: Journal) -> Doubt | None:
    """Returns a doubt if an edit of the teams has changed who gets a hand-in's marks, until a person accepts that."""
    names = ", ".join(person.label for person in (*joined, *left))
    subject = Subject("accepted team", row.submission.sender.key, "", f"{row.id} {names}")
    if not names or journal.value(subject):
        return None
    changes = [
        f"{listed(each.label for each in people)} would {what}"
        for people, what in ((joined, "get its marks too"), (left, "no longer get its marks"))
        if people
    ]
    message = (
        f"Since this was handed in, the teams have changed: {', and '.join(changes)}. If that is wrong, mend the "
        "teams' file."
    )
    return Doubt(_CHANGED_TEAM, message, (Remedy("That is right", {subject: Accepted()}, "All these are right"),))


def identity_doubt(sender: Sender, match: Match, journal: Journal, has_class_list: bool) -> Doubt | None:
    """Returns a doubt unless the sender is known, or a person has said that they are nobody in the class."""
    subject, is_one = Subject("identity", sender.key), len(match.candidates) == 1
    is_known = match.people or sender.is_anonymous or (sender.account and not match.candidates)
    is_settled = is_known or journal.value(subject) == Identity(None)
    if is_settled or not (has_class_list or match.candidates):
        return None
    remedies = [
        Remedy(f"It is {person.label}", {subject: Identity(person)}, "Accept all these" if is_one else "")
        for person in match.candidates
    ]
    remedies.append(Remedy("It is nobody on the list", {subject: Identity(None)}, "None of these is on the list"))
    if not match.candidates:
        return Doubt(_NOT_LISTED, "Nobody in the class has this name or id.", tuple(remedies), "", False)
    message = f"This may be {listed((person.label for person in match.candidates), 'or')}, but"
    message += " the name and the id disagree." if is_one else " nothing says which."
    return Doubt(_NAME_ALONE if is_one else _SHARED_NAME, message, tuple(remedies), "", False)
