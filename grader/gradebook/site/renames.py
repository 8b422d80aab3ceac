"""Notices that an exercise on the site has been renamed, and takes its hand-ins along to the new name.

Work from a download follows when that is graded again. Work from the site is never read a second time, so the solutions
must be compared instead.
"""

from collections.abc import Mapping

from grader.common.base import Record
from grader.course.schedule import Schedule
from grader.gradebook.attempts import rename_exercise
from grader.gradebook.cache_keys import ExerciseSummary
from grader.gradebook.store import Gradebook


class _Traits(Record, frozen=True):
    """What an exercise is known by, besides its name."""

    assignment: str
    title: str
    questions: tuple[str, ...]
    content: str

    def is_like(self, other: "_Traits") -> bool:
        """Whether two traits are the same. One isn't enough: every week may have a `q1`."""
        pairs = (self.assignment, other.assignment), (self.title, other.title), (self.questions, other.questions)
        return sum(bool(own) and own == theirs for own, theirs in pairs) >= 2


def follow_renames(book: Gradebook, schedule: Schedule, summaries: Mapping[str, ExerciseSummary]) -> dict[str, str]:
    """Moves the work for each exercise that is gone to the one new exercise that is like it. Returns the new names."""
    now = {
        name: _Traits(getattr(schedule.assignment_of(name), "name", ""), each.title, each.questions, each.content)
        for name, each in summaries.items()
        if not each.problem
    }
    with book.writing():
        known, with_work = book.recall("exercise traits", dict[str, _Traits]), book.exercises()
        gone = [name for name in with_work if name in known and name not in summaries]
        new = [name for name in now if name not in with_work]
        pairs = [
            (old, name)
            for old in gone
            for name in new
            # One that was there beside it is another exercise, unless it is a copy.
            if known[old].content == now[name].content or (name not in known and known[old].is_like(now[name]))
        ]
        renamed = {old: name for old, name in pairs if sum(old == each[0] or name == each[1] for each in pairs) == 1}
        for old, name in renamed.items():
            rename_exercise(book, old, name)
        book.remember("exercise traits", known | now)
    return renamed
