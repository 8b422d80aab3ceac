"""The dialects in which a solution may be written, one module each."""

from collections.abc import Mapping
from typing import Any, Protocol

from grader.course.dialects import native, nbgrader, otter


class Source(Protocol):
    """What a dialect's module defines, so that the build can recognise its markers."""

    NAME: str

    def secret_marker(self, text: str, metadata: Mapping[str, Any]) -> str | None:
        """Returns the marker by which the dialect's own tool would keep this text from students, or None."""
        ...


SOURCES: tuple[Source, ...] = (native, nbgrader, otter)
