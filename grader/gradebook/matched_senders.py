"""Matches the senders of one assignment to the class, and tells which student of the whole course each of them is."""

from collections import Counter
from collections.abc import Mapping

from grader.gradebook.class_lists import ClassLists
from grader.gradebook.intake.identities import Directory, Match, is_same_person
from grader.gradebook.intake.rosters import Person
from grader.gradebook.journal import Identity, Journal, Subject
from grader.lms.interface import Sender


class MatchedSenders:
    """Who each sender of an assignment is. The assignment "" has the exercises that are in no other."""

    def __init__(self, lists: ClassLists, journal: Journal, assignment: str, senders: Mapping[str, Sender]) -> None:
        self.assignment = assignment
        self.directory = lists.directory(assignment, senders.values())
        identities = {key: journal.value(Subject("identity", key)) for key in senders}
        decided = {key: identity.person for key, identity in identities.items() if isinstance(identity, Identity)}
        self.matches = self.directory.match(senders.values(), decided)
        self._name_uses = Counter(person.name for person in self.directory.people)
        self._lists, self._listed = lists, set(self.directory.people)
        self.matches |= {key: match for key, sender in senders.items() if (match := self._by_account(sender))}

    def _by_account(self, sender: Sender) -> Match | None:
        """Returns whose a hand-in from the site is, where that is certain. So no namesake is ever given the work.

        It is the team's that it was handed in for. Otherwise it is its sender's, as they are now listed, or nobody's on
        the list if they have left the course.
        """
        if not (account := self._lists.accounts.get(sender.account)):
            return None
        is_still_a_team = self.directory.teams and sender.team in self.directory.groups
        if team := sender.team if is_still_a_team else self.directory.teams.get(account.person):
            return Match(tuple(self.directory.groups[team]), team)
        if account.person in self._listed:
            return Match((account.person,))
        return None if account.is_active else Match()

    def change_of_team(self, sender: Sender, match: Match) -> tuple[list[Person], list[Person]]:
        """Returns who has come to share a hand-in from the site since it was made, and who no longer does."""
        accounts = (self._lists.accounts[number] for number in sender.team_accounts)
        then = [account.person for account in accounts if account.is_active]
        if not sender.account or not (sender.team or match.group) or not self._listed.issuperset(then):
            return [], []
        return [each for each in match.people if each not in then], [each for each in then if each not in match.people]

    def in_course(self, match: Match, sender: Sender, course: Directory) -> list[Person]:
        """Returns the students whose work this is, as the list for the whole `course` has them, where it does."""
        if not match.people:
            return [Person(sender.name, (sender.id,) if sender.id else ())]
        if self._lists.people() and self._lists.people(self.assignment) is self._lists.people():
            return list(match.people)
        return [self._in_course(person, course) for person in match.people]

    def _in_course(self, person: Person, course: Directory) -> Person:
        if self._lists.people():
            likely = (course.find(person), course.find(Person(person.name)))
            return next((other for other in likely if other and is_same_person(other, person)), person)
        # Moodle's number holds for one assignment only, so there the name must do.
        goes_by_name = person.lms == "moodle" and self._name_uses[person.name] == 1
        return Person(person.name, () if goes_by_name else person.ids[:1])

    def remarks_on_groups(self) -> list[str]:
        """Returns a warning for each member in the list of groups who may miss their group's grade."""
        remarks = [f"In the list of groups, {each}, and so gets no group's grade." for each in self.directory.unplaced]
        if self._lists.team_members(self.assignment) and not self._lists.people(self.assignment) and self.matches:
            # With no roster, a name that is spelt differently shows only in this.
            handed_in = {match.group for match in self.matches.values()}
            remarks += [
                f"Nothing was handed in under the name of {group} or of a member: {'; '.join(e.label for e in people)}."
                for group, people in self.directory.groups.items()
                if group not in handed_in
            ]
        return remarks
