"""Decides whether a cell goes on after one of its statements has failed.

In Jupyter an error ends its cell. But a statement such as `input()` or `import xgboost` may fail only on the grading
machine, and then the student's later lines must still run.
"""

import ast
from types import CodeType

from grader.common.machine_errors import is_machine_error


class LineSkipper:
    """Remembers, across one notebook's cells, which statements were skipped."""

    def __init__(self) -> None:
        self.cell_ran_cleanly = False  # On the student's machine, as the saved notebook shows.
        self._names: set[str] = set()  # Those in the skipped statements, which may be unset for that reason.
        self._any_name = False  # An `import *` or a `%run` was skipped.

    def fails_only_here(self, error: BaseException) -> bool:
        """Whether the statement that raised this may well have worked on the student's machine."""
        text = f"{type(error).__name__}: {error}"
        # A cell may have been saved with its last run, and a placeholder that the stub or the student has put back.
        is_placeholder = type(error) is NotImplementedError or "ellipsis" in text.lower()
        if not isinstance(error, Exception) or isinstance(error, MemoryError) or is_placeholder:
            return False
        needs_skipped = isinstance(error, NameError) and (self._any_name or error.name in self._names)
        return self.cell_ran_cleanly or needs_skipped or is_machine_error(text)

    def skips(self, statement: CodeType, error: BaseException) -> bool:
        """Whether the cell goes on past this failed statement."""
        if not self.fails_only_here(error):
            return False
        self._names.update(statement.co_names)
        self._any_name |= any(const in (("*",), "run") for const in statement.co_consts)
        return True


def with_single_imports(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Splits `import a, b` and `from m import a, b`, so that a name that is missing here doesn't cost the others."""
    split: list[ast.stmt] = []
    for statement in statements:
        if isinstance(statement, ast.Import):
            split += (ast.copy_location(ast.Import([name]), statement) for name in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            split += (
                ast.copy_location(ast.ImportFrom(statement.module, [name], statement.level), statement)
                for name in statement.names
            )
        else:
            split.append(statement)
    return split
