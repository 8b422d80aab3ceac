"""What the sandbox protects against, and what the grader says where it can't."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from grader.common.base import GraderError

# `auto` and `require` refuse to run submissions where a protection is missing, though `auto` runs the bundled sample.
# `partial` uses the layers that work and goes on. `off` uses none.
SandboxMode: TypeAlias = Literal["auto", "require", "partial", "off"]
PROTECTIONS = {
    "files": "read and change your files, solutions included",
    "network": "reach the network",
    "processes": "signal your other processes",
}


class NotConfined(GraderError):
    """Submissions were to be run where a protection is missing. Each command adds its own ways to go on."""


def missing_protections(held: Sequence[str]) -> str:
    """Says what student code can do when only these protections hold. The text is empty if all hold."""
    risks = [risk for name, risk in PROTECTIONS.items() if name not in held]
    return f"Student code is not fully confined here. It can {'; '.join(risks)}." if risks else ""
