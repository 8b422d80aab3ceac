"""Otter Assign's dialect."""

import re
from collections.abc import Mapping
from typing import Any

NAME = "Otter"
_MARKER = re.compile(
    r"""
    \#\ ?SOLUTION\b(\ NO\ PROMPT)? | \#\ (SEED|IGNORE|(BEGIN|END)\ (PROMPT|IGNORE|TEST\ CONFIG))[ \t]*$
    | (?i: ^[ \t]*\#+[ \t]*(hidden(\ tests?)?|ignore|assignment\ config|(begin|end)\ (question|tests|solution))[ \t\#]*$
         | ^[ \t]*(\*\*solution:?\*\*|<strong>solution:?</strong>)
         | ^(```)?[ \t]*begin\ (question|assignment)[ \t]*$ )
    """,
    re.MULTILINE | re.VERBOSE,
)


def secret_marker(text: str, metadata: Mapping[str, Any]) -> str | None:
    if found := _MARKER.search(text):
        return found[0].strip()
    return next(
        (tag for tag in metadata.get("tags", ()) if tag in ("otter_assign_solution_cell", "otter_ignore")), None
    )
