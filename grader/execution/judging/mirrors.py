"""Keeps the two kernels' copies alike while a test runs: data that is changed in place, random state and files."""

import io
import os
import pickle
import random
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from grader.execution.judging.handles import remote_of

_SMALL = 100_000  # bytes. Larger data is looked at only in the call that takes it.
_RECENT = 12
_MOST_FILE_BYTES = 64 * 2**20
_CODE = (".py", ".pyc", ".pyd", ".so", ".pth")


class _Snapshot(pickle.Pickler):
    """Its bytes are only compared, and never loaded."""

    def reducer_override(self, thing: Any) -> Any:
        if remote_of(thing):
            return int, (id(thing),)
        owner = thing if type(thing) in (type, type(len), type(_is_mutable)) else type(thing)
        library = str(getattr(owner, "__module__", "")).partition(".")[0]
        is_data = library in ("numpy", "pandas", "collections", "datetime", "pyarrow") or thing is int
        return NotImplemented if is_data else (int, (id(thing),))


def _snapshot(thing: Any) -> bytes:
    with suppress(Exception):
        _Snapshot(file := io.BytesIO(), 4).dump(thing)
        return file.getvalue()
    return b""


def _is_mutable(thing: Any) -> bool:
    kind = type(thing)
    return not remote_of(thing) and (
        kind in (list, dict, set, bytearray, np.ndarray)
        or (kind.__module__ == "collections" and isinstance(thing, dict | deque))
        or (str(kind.__module__).startswith("pandas") and kind.__name__ in ("DataFrame", "Series"))
    )


class SharedData:
    """A list or a table that has crossed stays one object: `sort(items)` sorts the test's, and `f(a) is a` holds."""

    def __init__(self, sign: int) -> None:
        self.sign = sign  # Each side numbers its own.
        self.things: dict[int, Any] = {}
        self.numbers: dict[int, int] = {}
        self.snapshots: dict[int, bytes] = {}
        self.recent: dict[int, None] = {}

    def slot(self, thing: Any) -> tuple[int, Any]:
        """Its number, if it has one, and itself, unless `changes` will see to that."""
        if not _is_mutable(thing):
            return 0, thing
        if id(thing) not in self.numbers:
            self._keep(self.sign * (len(self.things) + 1), thing)
        return self.numbers[id(thing)], None

    def thing(self, slot: tuple[int, Any]) -> Any:
        return self.things[slot[0]] if slot[0] else slot[1]

    def changes(self, in_use: Collection[int]) -> Iterator[tuple[int, Any]]:
        for number in dict.fromkeys([*list(self.recent)[-_RECENT:], *filter(None, in_use)]):
            if self.snapshots.get(number) != (now := _snapshot(self.things[number])):
                self._note(number, now)
                yield number, self.things[number]

    def update(self, number: int, new: Any) -> None:
        if number not in self.things:
            self._keep(number, new)
        elif type(old := self.things[number]) is type(new):
            _refill(old, new)
        self._note(number, _snapshot(self.things[number]))

    def _keep(self, number: int, thing: Any) -> None:
        self.things[number], self.numbers[id(thing)] = thing, number

    def _note(self, number: int, snapshot: bytes) -> None:
        self.snapshots[number] = snapshot
        self.recent.pop(number, None)
        if len(snapshot) < _SMALL:
            self.recent[number] = None


def _refill(old: Any, new: Any) -> None:
    if isinstance(old, np.ndarray):
        if old.shape == new.shape and old.flags.writeable:
            old[...] = new
    elif isinstance(old, dict | set):
        old.clear()
        old.update(new)
    else:
        old.__init__(new, *([old.maxlen] if isinstance(old, deque) else []))


def random_state() -> tuple[Any, ...]:
    _, words, gauss = random.getstate()
    _, keys, *rest = np.random.get_state()
    return words, gauss, np.asarray(keys).tobytes(), *rest


def set_random_state(state: tuple[Any, ...]) -> None:
    words, gauss, keys, place, has_gauss, cached = state
    random.setstate((3, words, gauss))
    np.random.set_state(("MT19937", np.frombuffer(keys, np.uint32), min(max(place, 0), 624), has_gauss, cached))


class SharedFiles:
    """What a kernel has written in its folder. The course's files are links there, until they are written to."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.stamps: dict[str, tuple[int, int]] = {}

    def changes(self) -> dict[str, bytes | None]:
        now = dict(self._stamps())
        changed: dict[str, bytes | None] = dict.fromkeys(self.stamps.keys() - now.keys())
        room = _MOST_FILE_BYTES
        for name, stamp in sorted(now.items(), key=lambda each: each[1]):
            if self.stamps.get(name) != stamp and (room := room - stamp[0]) >= 0:
                changed[name] = b"" if name.endswith("/") else (self.home / name).read_bytes()
        self.stamps = now
        return changed

    def write(self, name: str, content: bytes | None) -> Path | None:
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
