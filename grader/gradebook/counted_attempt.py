"""Decides which of a student's attempts at an exercise counts, and when a person must decide instead.

It is the latest one, unless a person has chosen another. An attempt is "gone" if its file was no longer there when its
folder or zip was last graded.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from grader.common.wording import code, listed
from grader.gradebook.doubts import Doubt, Remedy
from grader.gradebook.journal import Choice, Dropped, Journal, Subject
from grader.gradebook.store import Row

CONTESTED = "Several notebooks, none known to be later"


class CountedAttempt(NamedTuple):
    """The attempt that counts, a note on the others for the student, and any doubt about the choice."""

    row: Row
    note: str = ""
    doubt: Doubt | None = None


def drop_subject(row: Row) -> Subject:
    """Returns the key under which the journal (the log of people's decisions) notes that this attempt is dropped."""
    return Subject("dropped", row.submission.sender.key, "", str(row.id))


class AttemptChooser:
    """Chooses among `rows`, a student's attempts at one exercise. `others` are all their other attempts."""

    def __init__(self, rows: Sequence[Row], others: Sequence[Row], is_team: bool = False) -> None:
        self.is_team = is_team
        self.rows = rows
        self.others = others
        # A file's own date says when it was downloaded, so only an LMS's order is used.
        self.has_order = all(row.submission.sender.order for row in rows)

    def counted(self, journal: Journal, is_alone: Callable[[Row], bool]) -> CountedAttempt:
        """Returns the attempt that counts.

        `is_alone` tells whether an attempt's folder or zip held no other student's.
        """
        if len(self.rows) == 1 and not self.others and not self.rows[0].is_gone:
            return CountedAttempt(self.rows[0])
        origins_in_use = {row.submission.origin for row in self.rows if not row.is_gone}
        candidates = [row for row in self.rows if not row.is_gone or row.submission.origin not in origins_in_use]
        latest = [row for row in candidates if self._when(row) == max(map(self._when, candidates))]
        # One that failed might have been the best, so it stands until it has been graded.
        row = max(latest, key=lambda row: (_score(row), not row.is_gone))
        row = max((each for each in latest if each.content == row.content), key=lambda row: (not row.is_gone, row.id))
        is_contested = len({row.content for row in latest}) > 1
        reason = "nothing says which is later, and no other scores higher" if is_contested else "it is the later one"
        found = self._reason_for_doubt(row, candidates, is_contested, is_alone)
        choices = [(lines[-1], row) for row in self.rows if (lines := journal.history.get(_choosing(row)))]
        line, chosen = max(
            (choice for choice in choices if choice[0].value), key=lambda each: each[0].id, default=(None, row)
        )
        if line and isinstance(line.value, Choice):
            if set(self._situation(chosen)) <= set(line.value.among):
                row, reason, found = chosen, "an instructor chose it", None
            else:
                message = f"A person chose {code(chosen.path)}, and what was handed in has changed since."
                found = found or ("More has come since a copy was chosen", message)
        others = [code(self._name(each)) for each in candidates if each.content != row.content]
        if row.submission.sender.account and not line:  # The site lists their hand-ins, and says which counts.
            others = []
        were = "was" if len(others) == 1 else "were"
        note = f"{listed(others)} {were} also handed in. {code(self._name(row))} counts: {reason}." if others else ""
        return CountedAttempt(row, note, Doubt(*found, self._remedies(row)) if found else None)

    def choosing(self, row: Row) -> dict[Subject, Choice]:
        """Returns the journal's entry by which a person chooses this attempt."""
        return {_choosing(row): Choice(self._situation(row))}

    def _reason_for_doubt(
        self, row: Row, candidates: Sequence[Row], is_contested: bool, is_alone: Callable[[Row], bool]
    ) -> tuple[str, str] | None:
        """Returns the topic and the message of a doubt about counting this attempt, or None if there is none."""
        name, rivals = code(row.path), [each for each in candidates if each.content != row.content]
        if unread := self._unread_after(row):
            return "A later file could not be graded", (
                f"{code(unread[-1].path)} came later than {name}, and could not be graded."
                f" {unread[-1].submission.notes[0]}"
            )
        if row.is_gone:
            return "No longer where it was handed in", f"{name} is no longer there."
        if later := [each for each in self.rows if self._when(each) > self._when(row) and each.content != row.content]:
            return "An earlier notebook has taken the place of a later one", (
                f"{name} counts, but a later notebook was handed in: {code(later[-1].path)}, on"
                f" {later[-1].received or 'an unknown day'}. That one is no longer there."
            )
        if other := next((rival for rival in rivals if _has_other_sender(rival, row, self.is_team)), None):
            return "Handed in under two names", f"{name} and {code(other.path)} both seem to be theirs."
        if is_contested:
            return CONTESTED, "Several notebooks were handed in, and which is the latest isn't known."
        if back := self._returned_after(row):
            return "An earlier notebook has come again", (
                f"{code(back[-1].path)} is what they had handed in before {name}. It may be a copy of an old download,"
                " or they may have gone back to it."
            )
        if other := next((rival for rival in rivals if all(map(is_alone, (rival, row))) and _is_bare(rival)), None):
            return "One file name in two places", f"{name} and {code(other.path)} may be two students' work."
        return None

    def _returned_after(self, row: Row) -> list[Row]:
        """Returns the earlier attempts that were seen again, in a new download, after this one."""
        last = max(max(each.arrival, each.returned) for each in self.rows if each.content == row.content)
        return [each for each in self.rows if each.returned > last and not self.has_order]

    def _unread_after(self, row: Row) -> list[Row]:
        """Returns the files that couldn't be graded, and that may have been meant to replace this attempt.

        A scratch notebook beside the real one is no such file, and nor is one for another exercise.
        """
        readable = [each for each in (*self.rows, *self.others) if each.submission.exercise]
        found = []
        for each in (other for other in self.others if not other.submission.exercise and not other.is_gone):
            if each.submission.sender.submitted and row.submission.sender.submitted:
                is_last = all(each.submission.sender.order > one.submission.sender.order for one in readable)
            else:
                is_last = all(each.arrival > one.arrival for one in readable)
            is_in_its_place = each.submission.file == row.submission.file and (
                row.is_gone or each.arrival > row.arrival
            )
            if (is_last or is_in_its_place) and all(each.content != one.content for one in readable):
                found.append(each)
        return found

    def _situation(self, chosen: Row) -> tuple[str, ...]:
        """Describes all that had been handed in when a person chose.

        Their choice holds only while nothing is added to it.
        """
        unread = (f"{row.id} unread" for row in self._unread_after(chosen))
        here = (f"{row.content} here" for row in self.rows if not row.is_gone and not chosen.is_gone)
        put_back = (f"{row.content} back" for row in self.rows if not row.is_gone and chosen.is_gone)
        gone = [f"{chosen.id} gone"] if chosen.is_gone else []
        back = (f"{row.id} returned {row.returned}" for row in self._returned_after(chosen))
        return tuple(sorted({*(row.content for row in self.rows), *back, *unread, *here, *put_back, *gone}))

    def _remedies(self, row: Row) -> tuple[Remedy, ...]:
        """Returns what a person can do about a doubt: count one of the distinct attempts, or drop one."""
        distinct = {each.content: each for each in sorted(self.rows, key=lambda each: (each is row, not each.is_gone))}
        dropped = [row, *self._unread_after(row)][-1]
        is_lost = dropped is row and row.is_gone
        names = Counter(each.path for each in distinct.values())
        return (
            *(
                Remedy(
                    f"Count {code(each.path)}"
                    + (f" of {each.received}" if names[each.path] > 1 and each.received else ""),
                    self.choosing(each),
                    "For all of these, keep what counts now" if each is row else "",
                )
                for each in reversed(distinct.values())
            ),
            Remedy(
                f"Drop {code(dropped.path)}", {drop_subject(dropped): Dropped()}, "Drop all these" if is_lost else ""
            ),
        )

    def _when(self, row: Row) -> tuple[int, int]:
        """Returns a key that sorts later attempts last."""
        return row.submission.sender.order if self.has_order else 0, row.arrival

    def _name(self, row: Row) -> str:
        is_shared = any(each is not row and each.submission.file == row.submission.file for each in self.rows)
        return row.path if is_shared else row.submission.file


def _choosing(row: Row) -> Subject:
    return Subject("choice", row.submission.sender.key, "", str(row.id))


def _has_other_sender(first: Row, second: Row, is_team: bool) -> bool:
    """Whether two attempts came under different names. On the site, any member of a team may hand in its next one."""
    senders = first.submission.sender, second.submission.sender
    return senders[0].key != senders[1].key and not (is_team and all(sender.account for sender in senders))


def _is_bare(row: Row) -> bool:
    """Whether the student is known only by the name of this one file."""
    return "/" not in row.submission.file and row.submission.file.startswith(f"{row.submission.sender.key}.")


def _score(row: Row) -> float:
    """Returns an attempt's score, or infinity if it has none yet, since it might be the best."""
    return float("inf") if not row.is_current or not row.result or row.result.score is None else row.result.score
