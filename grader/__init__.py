"""What a student's notebook imports. Solutions also use `grader.author`; all else is private."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grader.student.api import check, data_file, hint, start

__all__ = ["check", "data_file", "hint", "start"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that the command line starts without NumPy.
    if name not in __all__:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    from grader.student import api

    return getattr(api, name)
