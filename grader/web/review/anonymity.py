"""Takes names out of the grader's own words while a marker has them hidden. Students' text is left as it is."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from grader.common.wording import code
from grader.gradebook.class_results import Student
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.journal import JournalEntry

# These steps were recorded under their button's label, which names a file or a student.
_ACTIONS = {
    "choice": "chose which attempt counts",
    "dropped": "dropped an attempt, or brought one back",
    "accepted team": "accepted a change of team",
    "extension": "changed an extension",
    "excusal": "changed an excusal",
    "identity": "said whose work it is",
}


def name_hider(student: Student) -> Callable[[str], str]:
    """Returns a function that replaces the names of this student or team, and of their files, in a message."""
    rows = student.rows.values()
    people = (*student.match.people, *student.match.candidates)
    names = {student.match.group, *(row.name for row in people), *(row.submission.sender.name for row in rows)}
    replacements = dict.fromkeys({*names, *(person.label for person in people)} - {""}, "a student")
    files: dict[str, list[str]] = {}
    for row in rows:
        for name in {row.path, row.submission.file}:
            files.setdefault(name, []).append(str(row.id))
    for name, numbers in files.items():
        replacements |= dict.fromkeys((name, code(name)), f"attempt {' or '.join(numbers)}")
    longest_first = sorted(filter(None, replacements), key=len, reverse=True)
    pattern = re.compile(rf"(?<![^\W_])({'|'.join(map(re.escape, longest_first))})(?![^\W_])")
    return lambda message: pattern.sub(lambda found: replacements[found[0]], message)


def action_without_names(entry: JournalEntry) -> str:
    """Returns how the history describes a step while names are hidden."""
    return entry.action if entry.action == "undid a step" else _ACTIONS.get(entry.subject.kind, entry.action)


def without_names(current: CurrentResult, student: Student, name: str) -> CurrentResult:
    """Returns the result with `name` in place of everything that would identify the student."""
    notes = tuple(map(name_hider(student), current.result.notes))
    result = replace(current.result, student=name, name="", student_id="", file="", members=(), notes=notes)
    return replace(current, result=result)
