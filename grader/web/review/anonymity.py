"""Takes names out of the grader's own words while a marker has them hidden. Students' text is left as it is."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from grader.common.wording import code
from grader.gradebook.class_results import Party
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.journal import Line

# These steps were recorded under their button's label, which names a file or a student.
_ACTIONS = {
    "choice": "chose which attempt counts",
    "dropped": "dropped an attempt, or brought one back",
    "identity": "said whose work it is",
}


def name_hider(party: Party) -> Callable[[str], str]:
    """Returns what replaces the names of this student or group, and of their files, in a message."""
    rows = party.rows.values()
    people = (*party.match.people, *party.match.candidates)
    names = {party.match.group, *(row.name for row in people), *(row.submission.sender.name for row in rows)}
    stand_ins = dict.fromkeys({*names, *(person.label for person in people)} - {""}, "a student")
    files: dict[str, list[str]] = {}
    for row in rows:
        for name in {row.path, row.submission.file}:
            files.setdefault(name, []).append(str(row.id))
    for name, numbers in files.items():
        stand_ins |= dict.fromkeys((name, code(name)), f"attempt {' or '.join(numbers)}")
    longest_first = sorted(filter(None, stand_ins), key=len, reverse=True)
    pattern = re.compile(rf"(?<![^\W_])({'|'.join(map(re.escape, longest_first))})(?![^\W_])")
    return lambda words: pattern.sub(lambda found: stand_ins[found[0]], words)


def action_without_names(line: Line) -> str:
    return line.action if line.action == "undid a step" else _ACTIONS.get(line.subject.kind, line.action)


def without_names(standing: CurrentResult, party: Party, name: str) -> CurrentResult:
    """Returns the standing as its feedback page may show it, under `name`."""
    notes = tuple(map(name_hider(party), standing.result.notes))
    result = replace(standing.result, student=name, name="", student_id="", file="", members=(), notes=notes)
    return replace(standing, result=result)
