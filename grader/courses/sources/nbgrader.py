"""nbgrader's dialect."""

import re
from collections.abc import Mapping
from typing import Any

NAME = "nbgrader"
_MARKER = re.compile(r"^.*\b(BEGIN|END) (SOLUTION|HIDDEN TESTS|MARK SCHEME)\b.*|^\s*#+ *(HASHED )?AUTOTEST\b.*", re.M)


def secret_marker(text: str, metadata: Mapping[str, Any]) -> str | None:
    if found := _MARKER.search(text):
        return found[0].strip()
    return "solution: true" if (metadata.get("nbgrader") or {}).get("solution") else None
