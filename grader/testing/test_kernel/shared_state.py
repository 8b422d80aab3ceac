"""Keeps the two kernels' random state and files alike while a test runs."""

import os
import random
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

_MOST_FILE_BYTES = 64 * 2**20
_CODE = (".py", ".pyc", ".pyd", ".so", ".pth")


def random_state() -> tuple[Any, ...]:
    """Returns the state of Python's and NumPy's global random generators, as plain data."""
    _, words, gauss = random.getstate()
    _, keys, *rest = np.random.get_state()
    return words, gauss, np.asarray(keys).tobytes(), *rest


def set_random_state(state: tuple[Any, ...]) -> None:
    words, gauss, keys, place, has_gauss, cached = state
    random.setstate((3, words, gauss))
    np.random.set_state(("MT19937", np.frombuffer(keys, np.uint32), min(max(place, 0), 624), has_gauss, cached))


class SharedFiles:
    """Tracks the files that a kernel writes in its folder.

    The course's files are links there, until they are changed.
    """

    def __init__(self, home: Path) -> None:
        self.home = home
        self.stamps: dict[str, tuple[int, int]] = {}

    def changes(self) -> dict[str, bytes | None]:
        """Returns the content of each file that changed since the last call, or None for one that was deleted."""
        now = dict(self._stamps())
        changed: dict[str, bytes | None] = dict.fromkeys(self.stamps.keys() - now.keys())
        bytes_left = _MOST_FILE_BYTES
        for name, stamp in sorted(now.items(), key=lambda each: each[1]):
            if self.stamps.get(name) != stamp and (bytes_left := bytes_left - stamp[0]) >= 0:
                changed[name] = b"" if name.endswith("/") else (self.home / name).read_bytes()
        self.stamps = now
        return changed

    def write(self, name: str, content: bytes | None) -> Path | None:
        """Writes or deletes a file for the other kernel, and returns its path.

        Code, and paths outside the folder, give None.
        """
        path = self.home / name
        if name.endswith(_CODE) or ".." in Path(name).parts or not path.parent.resolve().is_relative_to(self.home):
            return None
        with suppress(OSError):
            if name.endswith("/"):
                path.rmdir() if content is None else path.mkdir(parents=True, exist_ok=True)
            else:
                path.unlink(missing_ok=True)
                if content is not None:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
        self.stamps.pop(name, None)
        if content is not None and path.exists():
            self.stamps[name] = _stamp(path)
        return path

    def _stamps(self) -> Iterator[tuple[str, tuple[int, int]]]:
        for folder, folders, files in os.walk(self.home):
            folders[:] = [each for each in folders if not each.startswith((".", "__"))]
            for path in (Path(folder, each) for each in (*folders, *files)):
                if not path.is_symlink() and (path.is_file() or path.is_dir()):
                    yield path.relative_to(self.home).as_posix() + ("/" if path.is_dir() else ""), _stamp(path)


def _stamp(path: Path) -> tuple[int, int]:
    return (0, 0) if path.is_dir() else ((found := path.stat()).st_size, found.st_mtime_ns)
