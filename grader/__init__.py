"""What a student's notebook imports. Solutions also use `grader.author`; all else is private."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grader.student.api import check, data_file, hint, start
    from grader.student.submitting import submit

__all__ = ["check", "data_file", "hint", "start", "submit"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that the command line starts without NumPy.
    if name not in __all__:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(import_module(f"grader.student.{'submitting' if name == 'submit' else 'api'}"), name)
