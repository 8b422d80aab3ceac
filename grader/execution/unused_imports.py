"""Keeps libraries from importing optional parts that are slow to load, and that grading never uses.

Where JupyterLab is installed beside the grader, those parts add nearly three seconds to every command. Each library
does without its part if the import fails.
"""

import sys

_UNUSED = (
    "rfc3987_syntax",  # nbformat's validator loads it to check web addresses, and it builds dozens of parsers.
    "jupytext.sync_contentsmanager",  # These two load Jupyter's server.
    "jupytext.async_contentsmanager",
)


def skip_unused_imports() -> None:
    """Makes each of those imports fail at once in this process, unless it has already happened."""
    for name in _UNUSED:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
