"""Matches each sender of a submission to a person or a team in the class.

A sender is the name and id that a download gives a file. An id outranks a name, and whatever is doubtful is left to a
person.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from msgspec.structs import replace

from grader.common.base import Record
from grader.gradebook.intake.groups import split_at_commas
from grader.gradebook.intake.rosters import Person
from grader.lms.interface import Sender


class Match(Record, frozen=True):
    """Who a sender is: one person, or a group and its members."""

    people: tuple[Person, ...] = ()
    group: str = ""
    candidates: tuple[Person, ...] = ()  # Who it might be, if that isn't certain.


class Directory:
    """Looks up the class's `people`.

    `members` are in groups that hand in together, whichever of them sends the file.
    """

    def __init__(self, people: Sequence[Person], members: Sequence[Person] = ()) -> None:
        self.people = list(dict.fromkeys(people))
        self.by_id: dict[str, list[Person]] = defaultdict(list)
        self.by_name: dict[str, list[Person]] = defaultdict(list)
        for person in self.people:
            for key in _id_keys(person.ids):
                self.by_id[key].append(person)
            for spelling in _spellings(person.name):
                self.by_name[spelling].append(person)
        self.unplaced: list[str] = []  # In words, each member who is left out of their group, and why.
        self.teams = self._teams(members)
        self.groups: dict[str, list[Person]] = defaultdict(list)
        for person in self.people:
            if group := self.teams.get(person, "" if members else person.group):
                self.groups[group].append(person)
        self.group_names: dict[str, list[str]] = defaultdict(list)
        for group in self.groups:
            self.group_names[_run_together(group)].append(group)

    def _teams(self, members: Sequence[Person]) -> dict[Person, str]:
        """Returns each person's group, and notes in `unplaced` the members who can't be given one."""
        groups: dict[Person, set[str]] = defaultdict(set)
        for member in (one for person in members for one in split_at_commas(person, self.knows)):
            if not member.group:
                self.unplaced.append(f"{member.label} has no group beside their name")
            elif found := self.find(member):
                groups[found].add(member.group)
            else:
                whom = "several students" if len(self._named(member.name)) > 1 else "nobody in the class"
                self.unplaced.append(f"{member.label}, of {member.group}, matches {whom}")
        for person, names in (item for item in groups.items() if len(item[1]) > 1):
            self.unplaced.append(f"{person.label} is in {' and in '.join(sorted(names))}")
        return {person: min(names) for person, names in groups.items() if len(names) == 1}

    def knows(self, other: Person) -> bool:
        """Whether at least one of the people has this name or id."""
        return bool(self.find(other) or self._named(other.name))

    def find(self, other: Person) -> Person | None:
        """Returns the one person who is meant by an entry in another list, or by what someone typed.

        None unless there is one.
        """
        sharing = Counter(person for key in _id_keys(other.ids or (other.name,)) for person in self.by_id.get(key, ()))
        named = self._named(other.name)
        found = [person for person in sharing if person in named] or list(sharing)
        if not found and not (other.lms and any(person.lms == other.lms for person in named)):
            found = named
        return found[0] if len(found) == 1 else None

    def match(self, senders: Collection[Sender], decided: Mapping[str, Person | None]) -> dict[str, Match]:
        """Returns a match for each sender, by its key. `decided` has who a person has said that some of them are."""
        with_ids = [sender for sender in senders if sender.id and sender.lms]
        # A registrar's list has other numbers than the LMS.
        has_other_ids = not any(_id_key(sender.id) in self.by_id for sender in with_ids) and (
            len({sender.id for sender in with_ids if self._named(sender.name)}) > 1
        )
        names = Counter(sender.name for sender in with_ids)
        matches = {sender.key: self._match(sender, has_other_ids, names[sender.name] > 1) for sender in senders}
        ids: dict[tuple[Person, ...], set[str]] = defaultdict(set)
        for each in with_ids:
            ids[matches[each.key].people].add(each.id)
        for each in with_ids:  # Two accounts are two students.
            found = matches[each.key]
            if found.people and not found.group and len(ids[found.people]) > 1 and not self._by_id(each):
                matches[each.key] = Match(candidates=found.people)
        for key, person in decided.items():
            if person and (person := self.find(person)):
                matches[key] = Match((person,))
            elif not decided[key] and not matches[key].people:  # Somebody who enrols late is then found after all.
                matches[key] = Match()
        handed_in = {match.group: match for match in matches.values() if match.group}
        return {key: self._with_group(match, handed_in) for key, match in matches.items()}

    def _match(self, sender: Sender, has_other_ids: bool, is_name_shared: bool) -> Match:
        """Matches one sender.

        If its file's name can be read in several ways, it takes the one whose name fits its id.
        """
        readings = [sender, *(replace(sender, name=name, id=number) for name, number in sender.other_readings)]
        if possible := [reading for reading in readings if self._by_id(reading)]:
            fitting = [each for each in possible if self._name_fits(each)]
            if len(fitting) == 1:
                sender = fitting[0]
            elif possible != [sender]:
                return Match(candidates=tuple(one for each in fitting or possible for one in self._by_id(each)))
        return self._match_as_read(sender, has_other_ids, is_name_shared)

    def _name_fits(self, sender: Sender) -> bool:
        """Whether the sender's name is that of the id's owner, or of their group."""
        groups = self.group_names.get(_run_together(sender.name), ())
        named = {*self._named(sender.name), *(person for name in groups for person in self.groups[name])}
        return not named.isdisjoint(self._by_id(sender))

    def _match_as_read(self, sender: Sender, has_other_ids: bool, is_name_shared: bool) -> Match:
        """Matches a sender by a group's name, by its id, or else by its name.

        `has_other_ids` says that the class's list uses other numbers than the LMS. `is_name_shared` says that other
        senders have this name too.
        """
        found, named = self._by_id(sender), self._named(sender.name)
        if (names := self.group_names.get(_run_together(sender.name))) and not set(found) & set(named):
            name = sender.name if sender.name in names else names[0]
            group = self.groups[name]
            if len(names) > 1 and name != sender.name:
                return Match(candidates=tuple(self.groups[name][0] for name in names))
            # Canvas gives a member's id, and Moodle the group's own.
            if sender.lms == "canvas" and found and not set(found) & set(group):
                return Match(candidates=tuple(found))
            return Match(tuple(group), name)
        if len(found) == 1:
            # A team's number in Moodle may be some participant's too. Under blind marking all have one name.
            shared = {word for word in _words(sender.name) if len(word) > 1} & set(_words(found[0].name))
            is_alike = found[0] in named or is_name_shared or (shared and not found[0].group)
            is_sure = sender.lms != "moodle" or is_alike or found[0].name in found[0].ids
            if sender.id and named and found[0] not in named:  # The id is one student's, and the name another's.
                is_sure = False
            return Match((found[0],)) if is_sure else Match(candidates=(*named, found[0]))
        if len(named) == 1 and not found and not _has_another_id(named[0], sender, has_other_ids):
            return Match((named[0],))
        return Match(candidates=tuple(found or named))

    def _by_id(self, sender: Sender) -> list[Person]:
        """Returns the people who have the sender's id."""
        key = _id_key(sender.id or sender.name)
        found = self.by_id.get(key, [])
        if sender.lms and found and found[0].lms:  # One student's LMS id may be another's student number.
            is_own = sender.lms == found[0].lms or key.isdigit()
            found = [
                person for person in found if not is_own or (person.lms, _id_key(person.ids[0])) == (sender.lms, key)
            ]
        if len(found) > 1:
            found = [person for person in found if sender.id and _id_key(person.ids[0]) == key] or found
            found = [person for person in found if person in self._named(sender.name)] or found
        return found

    def _named(self, name: str) -> list[Person]:
        return list(dict.fromkeys(person for spelling in _spellings(name) for person in self.by_name.get(spelling, ())))

    def _with_group(self, match: Match, handed_in: Mapping[str, Match]) -> Match:
        """Widens a match of one person to their team, if they hand in as one."""
        if match.group or not match.people:
            return match
        if team := self.teams.get(match.people[0]):
            return Match(tuple(self.groups[team]), team)
        # A roster's groups may be mere lab sections, so they count only where one has handed in under its name.
        return handed_in.get(match.people[0].group, match)


def known_from(senders: Collection[Sender], members: Sequence[Person]) -> list[Person]:
    """Returns the class as far as it is known without a roster: whom the LMS and the list of groups name."""
    sending = Directory([Person(sender.name, (sender.id or sender.name,)) for sender in senders] if members else ())
    members = [one for person in members for one in split_at_commas(person, sending.knows)]
    listed = Directory(members)
    people = [Person(sender.name, (sender.id,), lms=sender.lms) for sender in senders if sender.lms and sender.id]
    groups = {_run_together(person.group) for person in members}
    others = (person for person in people if not listed.find(person) and _run_together(person.name) not in groups)
    return [*(replace(person, group="") for person in members), *others]


@lru_cache(2**16)
def is_same_person(first: Person, second: Person) -> bool:
    """Whether entries from two lists are one student: by an id if both have one that lasts, and else by name.

    Moodle's participant number doesn't last beyond one assignment. A number in one column may by chance be a
    classmate's in another, so there the names must agree too.
    """
    ids, other_ids = (person.ids or tuple(filter(None, [person.name])) for person in (first, second))
    shared = [(at, to) for at, own in enumerate(ids) for to, other in enumerate(other_ids) if _is_same_id(own, other)]
    is_same_name = not set(_spellings(first.name)).isdisjoint(_spellings(second.name))
    if not shared:
        return is_same_name and not all(person.ids[person.lms == "moodle" :] for person in (first, second))
    is_sure = any(not ids[at].isdigit() or (at == to and first.lms == second.lms) for at, to in shared)
    is_only_an_id = (first.name,) == ids or (second.name,) == other_ids
    words, other_words = set(_words(first.name)), set(_words(second.name))
    return is_sure or is_only_an_id or is_same_name or words <= other_words or other_words <= words


def _is_same_id(first: str, second: str) -> bool:
    """Whether two ids are equal, or one is an email address and the other is its part before the @."""
    return _id_key(first) in _id_keys([second]) or _id_key(second) in _id_keys([first])


def _has_another_id(person: Person, sender: Sender, has_other_ids: bool) -> bool:
    """Whether the person has an id of the sender's kind that is another, and so is only a namesake."""
    if not sender.id or not sender.lms:
        return False
    if person.lms:
        return person.lms == sender.lms
    return not has_other_ids and any(each.isdigit() == sender.id.isdigit() for each in person.ids)


def _id_keys(ids: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(_id_key(spelling) for each in ids for spelling in (each, each.partition("@")[0])))


def _id_key(text: str) -> str:
    return text.casefold().lstrip("0")


def _spellings(name: str) -> list[str]:
    """Returns a name's letters run together, as Canvas has them, with each of its words first in turn."""
    words = _words(name)
    return list(dict.fromkeys("".join(words[turn:] + words[:turn]) for turn in range(len(words))))


def _run_together(name: str) -> str:
    return "".join(_words(name))


def _words(name: str) -> list[str]:
    letters = (each for each in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(each))
    return re.findall(r"[^\W_]+", "".join(letters))
