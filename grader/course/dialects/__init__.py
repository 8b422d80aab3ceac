"""The dialects in which a solution may be written, one module each."""

from collections.abc import Mapping
from typing import Any, Protocol

from grader.course.dialects import native, nbgrader, otter


class Source(Protocol):
    NAME: str

    def secret_marker(self, text: str, metadata: Mapping[str, Any]) -> str | None:
        """What in this cell or file tells the dialect's own tool to keep it, or a part of it, from students."""
        ...


SOURCES: tuple[Source, ...] = (native, nbgrader, otter)
