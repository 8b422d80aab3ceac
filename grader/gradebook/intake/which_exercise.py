"""Tells which exercise a notebook answers, without running it."""

import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from grader.common.base import Record
from grader.course.solution import Solution
from grader.notebooks.layout import lines_of
from grader.notebooks.reading import Notebook


class ReleasedText(Record, frozen=True):
    """The text that was handed out. An exercise is recognised by it if its questions' names say nothing, as q1 does."""

    source: str
    lines: frozenset[int]
    labels: frozenset[str]

    @classmethod
    def of(cls, solution: Solution) -> "ReleasedText | None":
        if not (solution.imported or solution.unnamed or solution.is_from_plain):
            return None
        lines = frozenset(line for cell in solution.cells for line in lines_of(cell.as_released))
        source = solution.imported.source if solution.imported else f"-/{solution.name}.ipynb"
        return cls(source, lines, frozenset(cell.label for cell in solution.cells if cell.label))


def recognise(
    notebook: Notebook,
    path: str,
    exercises: Mapping[str, Collection[str]],
    only: str | None = None,
    released_texts: Mapping[str, ReleasedText | None] | None = None,
) -> str | None:
    """Returns the exercise that a notebook answers, or None.

    `exercises` has the question names of each, and `released_texts` the released text of imported ones. With `only`,
    the answer is that exercise or None, and less evidence will do.
    """
    if exercises.get(notebook.exercise) == ():  # Its solution can't be read, so only the notebook's own word is left.
        return notebook.exercise if only in (None, notebook.exercise) else None
    imported = {name: text for name, text in (released_texts or {}).items() if text}
    if imported and notebook.exercise not in exercises and (found := _by_text(notebook, path, imported, only)):
        return found if only in (None, found) else None
    # Only their own metadata claims an imported exercise.
    exercises = {name: () if name in imported else exercise for name, exercise in exercises.items()}
    if notebook.exercise in imported or only in imported:
        return notebook.exercise if only in (None, notebook.exercise) else None
    return _by_names(notebook, PurePosixPath(path).name, exercises, only)


def _by_text(notebook: Notebook, path: str, imported: Mapping[str, ReleasedText], only: str | None) -> str | None:
    """Returns the imported exercise whose released text the notebook shares most of, if it shares enough."""
    lines = frozenset().union(*(lines_of(cell.source) for cell in notebook.cells))
    labels = {cell.label for cell in notebook.cells}
    said = re.findall(r"""otter\.Notebook\(\s*["']([^"'\n]+)""", "\n".join(cell.source for cell in notebook.cells))
    ranks = {}
    for name, released in imported.items():
        folder, file = released.source.rpartition("/")[::2]
        is_named = _letters(PurePosixPath(file).stem) in _letters(PurePosixPath(path).name) or file in said
        shared = len(released.lines & lines)
        share = max(
            shared / (len(released.lines) or 1), len(released.labels & labels) / (len(released.labels) or 1) - 0.2
        )
        # Assignments of one course share their boilerplate, and a student may delete all the text.
        if share >= (0.5, 0.15, 0.01)[is_named + (name == only)] or (is_named and name == only):
            is_filed = folder.casefold() in path.casefold().split("/")
            likeness = (shared + len(released.labels & labels)) / (
                len(released.lines | lines) + len(released.labels) or 1
            )
            ranks[name] = likeness + 0.1 * is_filed + 0.05 * is_named + 0.1 * (name == only)
    return max(ranks, key=ranks.__getitem__, default=None)


def _by_names(notebook: Notebook, file: str, exercises: Mapping[str, Collection[str]], only: str | None) -> str | None:
    """Returns the exercise that the notebook's metadata, its `check` calls, its variables or its file's name point
    to.
    """
    code = "\n".join(cell.source for cell in notebook.cells if cell.kind == "code")
    words = set(re.findall(r"\w+", code.casefold()))
    mentioned = {
        name for name, questions in exercises.items() if any(question.casefold() in words for question in questions)
    }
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
        if not checked and len(words & {question.casefold() for question in questions}) > max(2, len(questions) / 2)
    ]
    return by_name[0] if by_name else by_answers[0] if len(by_answers) == 1 else None


def _answers(code: str, checked: set[str], questions: Collection[str]) -> bool:
    """Whether the code sets or checks enough of these questions.

    One name, such as `accuracy`, may be there by chance.
    """
    targets = " ".join(re.findall(r"^[ \t]*(?:def +\w+|\(?[\w, ]+\)? ?(?==[^=]))", code, re.MULTILINE))
    own = {each.casefold() for each in (*re.findall(r"\w+", targets), *checked)}
    count = sum(question.casefold() in own for question in questions)
    return bool(checked and checked <= set(questions)) or count >= max(min(2, len(questions)), len(questions) / 4)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())
