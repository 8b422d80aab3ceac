"""The doubt that arises when it isn't certain which student in the class sent a file, and the ways to settle it."""

from grader.common.wording import listed
from grader.gradebook.doubts import Doubt, Remedy
from grader.gradebook.intake.identities import Match
from grader.gradebook.journal import Identity, Journal, Subject
from grader.lms.interface import Sender


def identity_doubt(sender: Sender, match: Match, journal: Journal, has_class_list: bool) -> Doubt | None:
    """Returns a doubt unless the sender is known, or a person has said that they are nobody in the class."""
    subject, is_one = Subject("identity", sender.key), len(match.candidates) == 1
    is_known = match.people or sender.is_anonymous or (sender.has_signed_in and not match.candidates)
    is_settled = is_known or journal.value(subject) == Identity(None)
    if is_settled or not (has_class_list or match.candidates):
        return None
    remedies = [
        Remedy(f"It is {person.label}", {subject: Identity(person)}, "Accept all these" if is_one else "")
        for person in match.candidates
    ]
    remedies.append(Remedy("It is nobody on the list", {subject: Identity(None)}, "None of these is on the list"))
    if not match.candidates:
        return Doubt(
            "Not on the list of the class", "Nobody in the class has this name or id.", tuple(remedies), "", False
        )
    message = f"This may be {listed((person.label for person in match.candidates), 'or')}, but"
    message += " the name and the id disagree." if is_one else " nothing says which."
    return Doubt(
        "A name without its id" if is_one else "A name that several share", message, tuple(remedies), "", False
    )
