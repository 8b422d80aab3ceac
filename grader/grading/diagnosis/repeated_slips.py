"""Tries on a wrong answer the change of argument that mended an earlier one, since a student repeats what they believe.

It takes one run, and so reaches code that is too slow for a search, such as cross-validation in a loop.
"""

import ast
from collections.abc import Iterator, Sequence

from grader.common.results import Location
from grader.grading.diagnosis.shared_slips import MendedNotebook
from grader.notebooks.dataflow.names import called_name, calls_in
from grader.notebooks.dataflow.statements import Statement
from grader.questions.base import Question


def repeated_slip(mended: MendedNotebook, question: Question, own: Sequence[Statement]) -> tuple[Location, str] | None:
    """Mends a line that repeats an earlier slip. Returns that line, and the question that had the slip first."""
    for tree, text in list(mended.texts.items()):
        for function, old, new in _changed_keywords(tree, ast.parse(text)):
            changed = (
                (each, _with_keyword(each.text, function, old, new))
                for each in own
                if each.tree not in mended.texts and not each.skipped
            )
            texts = {each: new_text for each, new_text in changed if new_text != each.text}
            by_tree = {each.tree: new_text for each, new_text in texts.items()}
            if texts and mended.is_right_with(mended.texts | by_tree, question):
                mended.mend(by_tree, question.id)
                first = next(iter(texts))
                line = min(call.lineno for call in calls_in(first.tree) if called_name(call) == function)
                return Location(first.cell + 1, line), mended.owners[tree]
    return None


def _changed_keywords(before: ast.Module, after: ast.Module) -> Iterator[tuple[str, str, ast.keyword]]:
    """Yields each keyword argument that a mend has set: the function's name, its old text or "", and the new one."""
    old_calls = {called_name(call): call for call in calls_in(before)}
    for call in (call for call in calls_in(after) if called_name(call) in old_calls):
        for new in (keyword for keyword in call.keywords if keyword.arg):
            if (old := _text_of(old_calls[called_name(call)], new.arg)) != ast.unparse(new):
                yield called_name(call), old, new


def _with_keyword(text: str, function: str, old: str, new: ast.keyword) -> str:
    """Returns a statement with the new argument in each call of the function that has the old one."""
    tree = ast.parse(text)
    for call in (call for call in calls_in(tree) if called_name(call) == function and _text_of(call, new.arg) == old):
        call.keywords = [*(keyword for keyword in call.keywords if keyword.arg != new.arg), new]
    return ast.unparse(tree)


def _text_of(call: ast.Call, name: str | None) -> str:
    return next((ast.unparse(keyword) for keyword in call.keywords if keyword.arg == name), "")
