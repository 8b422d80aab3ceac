"""Which exercise a notebook answers, told without running it."""

import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from grader.intake.notebooks import Notebook


def recognise(
    notebook: Notebook, file: str, exercises: Mapping[str, Collection[str]], only: str | None = None
) -> str | None:
    """`exercises` holds the question names of each. With `only`, fewer signs will do."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.kind == "code")
    words = set(re.findall(r"\w+", code.casefold()))
    mentioned = {name for name, questions in exercises.items() if any(each.casefold() in words for each in questions)}
    claimed = notebook.exercise or next(iter(re.findall(r"""\bstart\(["']([^"'\n]+)["'], key=""", code)), "")
    checked = set(re.findall(r"""\bcheck\(\s*["'](\w+)["']""", code))
    if only:
        is_named = only in mentioned and _letters(only) in _letters(file)
        has_signs = is_named or _answers(code, checked, exercises[only])
        return only if claimed == only or (has_signs and claimed not in exercises) else None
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


def _answers(code: str, checked: set[str], questions: Collection[str]) -> bool:
    """Whether it sets or checks enough of them. One name, such as `accuracy`, is in any notebook by chance."""
    targets = " ".join(re.findall(r"^[ \t]*(?:def +\w+|\(?[\w, ]+\)? ?(?==[^=]))", code, re.MULTILINE))
    own = {each.casefold() for each in (*re.findall(r"\w+", targets), *checked)}
    count = sum(each.casefold() in own for each in questions)
    return bool(checked and checked <= set(questions)) or count >= max(min(2, len(questions)), len(questions) / 4)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())
