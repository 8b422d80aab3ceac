"""Finds the `check("question")` calls in a cell's text.

A stub (the notebook that students get) has such a call below each answer, so the calls show where in a submission
each question is. The search is by text and not by syntax tree, because a student's cell may not be valid Python.
"""

import re

_CALL = r"""check\(\s*["']([^"'\n]+)["']"""
_ANY_CALL = re.compile(rf"\b{_CALL}")
_CALL_THAT_STARTS_A_LINE = re.compile(rf"(?m)^{_CALL}")
_COMMENT = re.compile(r"#.*")
_CELL_OF_OUR_CHECKS = re.compile(r'(check\(("[\w.-]+")?\)(  # [^\n]*)?(\n|\Z))+')
_CELL_OF_ANY_TOOLS_CHECKS = re.compile(r"(\s*(#.*|(\w+\.)?(check|check_all|export|hint)\(.*\).*)?\n)*")
_MOST_SEARCHED_CHARACTERS = 2000


def checked_questions(source: str, *, in_comments_too: bool = False) -> list[str]:
    """Returns the question of each check call in `source`, in order. Otter's `grader.check("q1")` counts as well.

    A call that is commented out checks nothing, but it still shows where its question is.
    """
    return _ANY_CALL.findall(source if in_comments_too else _COMMENT.sub("", source))


def top_level_checks(source: str) -> list[str]:
    """Returns the question of each check call that starts a line, as the calls in our own stubs do."""
    return _CALL_THAT_STARTS_A_LINE.findall(source)


def has_top_level_check(source: str) -> bool:
    """Whether a line starts with a check call of any kind, even `check()`, which names no question."""
    return "\ncheck(" in f"\n{source}"


def is_only_checks(source: str) -> bool:
    """Whether the cell holds nothing but check calls, written exactly as in a stub, so that it has no other effect."""
    return bool(_CELL_OF_OUR_CHECKS.fullmatch(source))


def looks_like_a_check_cell(source: str) -> bool:
    """Whether the cell holds only comments and calls of a grading tool, ours or Otter's, and so is nobody's answer."""
    return "(" in source and bool(_CELL_OF_ANY_TOOLS_CHECKS.fullmatch(source[:_MOST_SEARCHED_CHARACTERS] + "\n"))
