"""Which exercise a notebook answers, told without running it."""

import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from grader.intake.notebooks import Notebook


def recognise(
    notebook: Notebook, file: str, exercises: Mapping[str, Collection[str]], only: str | None = None
) -> str | None:
    """`exercises` holds the question names of each. With `only`, any sign of that exercise will do."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.kind == "code")
    words = set(re.findall(r"\w+", code.casefold()))
    mentioned = {name for name, questions in exercises.items() if any(each.casefold() in words for each in questions)}
    claimed = notebook.exercise or next(iter(re.findall(r"""\bstart\(["']([^"'\n]+)["'], key=""", code)), "")
    if only:
        return only if claimed == only or (only in mentioned and claimed not in exercises) else None
    checked = set(re.findall(r"""\bcheck\(\s*["'](\w+)["']""", code))
    share = {
        name: len(checked.intersection(questions)) / len(checked) for name, questions in exercises.items() if checked
    }
    # A student may paste one exercise into the file of another, so check calls can overrule the metadata.
    if claimed in exercises and share.get(claimed, 0) >= min(0.25, max(share.values(), default=0)):
        return claimed
    stem = _letters(PurePosixPath(file).name)
    by_name = sorted((name for name in mentioned if _letters(name) in stem), key=len, reverse=True)
    best = [
        name
        for name, each in share.items()
        if each == max(share.values()) and (each == 1 or (each > 0.5 and not claimed))
    ]
    if claimed and claimed not in exercises:  # Ours under an older name, or another course's.
        best = [name for name in best if len(checked) > len(exercises[name]) / 2]
    if best or claimed:
        return best[0] if len(best) == 1 else next((name for name in by_name if name in best), None)
    by_answers = [
        name
        for name, questions in exercises.items()
        if not checked and len(words & {each.casefold() for each in questions}) > max(2, len(questions) / 2)
    ]
    return by_name[0] if by_name else by_answers[0] if len(by_answers) == 1 else None


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())
