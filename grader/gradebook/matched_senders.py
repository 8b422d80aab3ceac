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
        self.matches = self.directory.match(senders.values(), decided, self._signed_in(lists, senders))
        self._name_uses = Counter(person.name for person in self.directory.people)
        self._lists = lists

    def _signed_in(self, lists: ClassLists, senders: Mapping[str, Sender]) -> dict[str, Match]:
        """Returns the matches that accounts on the site make certain, so that no namesake is ever given the work.

        An account's student is on the list as they are now called, or has left the course and is nobody on it.
        """
        listed = set(self.directory.people)
        accounts = {key: account for key in senders if (account := lists.accounts.get(key))}
        on_list = {key: Match((account.person,)) for key, account in accounts.items() if account.person in listed}
        return on_list | {key: Match() for key, account in accounts.items() if not account.is_active}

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
