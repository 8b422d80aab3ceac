"""Writes the files that a run finds in its folder.

A large file of the course's is written once, and linked into each.
"""

import os
import threading
import uuid
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from grader.common.base import Record
from grader.common.run_protocol import RunSpec

_LARGE = 256 * 1024  # bytes
_MOST_KEPT = 8 * 2**30


class Files(Record, frozen=True):
    """The files of one run, each by its relative path."""

    course: Mapping[str, bytes] = {}
    own: Mapping[str, bytes] = {}  # Handed in beside the notebook.
    private: Mapping[str, bytes] = {}  # These are only for the test kernel.
    # The texts of the course's own cells, which a checkpoint kernel may run for a whole class.
    lesson: Collection[str] = ()


class FileStore:
    """Keeps one copy of each large file, for runs to link to. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._kept: dict[bytes, tuple[Path, tuple[int, ...]]] = {}  # Python hashes each content once.
        self._lock = threading.Lock()

    def fill_folder(self, folder: Path, spec: RunSpec, files: Files) -> None:
        """Writes a run's settings, the course's files and the student's own into its folder."""
        (folder / "work").mkdir()
        (folder / "data").mkdir()
        (folder / "spec").write_bytes(msgspec.msgpack.encode(spec))
        for place, contents in (("data", files.course), ("own", files.own)):
            for name, content in contents.items():
                (path := folder / place / name).parent.mkdir(parents=True, exist_ok=True)
                if place == "own" or len(content) < _LARGE or not self._link(content, path):
                    path.write_bytes(content)

    def _link(self, content: bytes, path: Path) -> bool:
        """Makes `path` a hard link to the stored copy of this content. Returns whether that worked."""
        with self._lock, suppress(OSError):  # Not every file system has links.
            kept, state = self._kept.pop(content, (None, ()))  # Under the caller's own object, it is found at once.
            if not kept or _state_of(kept) != state:  # An unconfined notebook can change it.
                (kept := self.folder / uuid.uuid4().hex).write_bytes(content)
            self._kept[content] = kept, _state_of(kept)
            while sum(map(len, self._kept)) > max(_MOST_KEPT, len(content)):
                self._kept.pop(next(iter(self._kept)))[0].unlink()
            os.link(kept, path)
            return True
        return False


def _state_of(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_mode
