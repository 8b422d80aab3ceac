"""Keeps mutable data alike in the student's kernel and in the test kernel, while a test runs in the latter.

Each list, dict, array or table that has been sent gets a number. When one changes, it is sent again with an outline
that numbers its parts, and the other kernel changes its own copy in place.
"""

import io
import pickle
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from grader.testing.test_kernel.proxies import remote_of

_SMALL = 100_000  # bytes. Larger data is looked at only in the call that takes it.
_RECENT = 12
_MOST_PARTS = 500  # So many nested objects keep their identity. Any more are plain copies.
_LONGEST = 2000  # A container with more items isn't searched for nested objects.

# An object's number; the outlines of its parts by position, or None if it is a repeat; and what it is a view of.
Outline: TypeAlias = tuple[int, "dict[int, Outline] | None", tuple[Any, ...]]


class _Snapshot(pickle.Pickler):
    """Pickles data only to see whether they have changed. The bytes are never loaded."""

    def reducer_override(self, obj: Any) -> Any:
        if remote_of(obj):
            return int, (id(obj),)
        owner = obj if type(obj) in (type, type(len), type(_is_mutable)) else type(obj)
        library = str(getattr(owner, "__module__", "")).partition(".")[0]
        is_data = library in ("numpy", "pandas", "collections", "datetime", "pyarrow") or obj is int
        return NotImplemented if is_data else (int, (id(obj),))


def _snapshot(obj: Any) -> bytes:
    with suppress(Exception):
        _Snapshot(file := io.BytesIO(), 4).dump(obj)
        return file.getvalue()
    return b""


def _is_mutable(obj: Any) -> bool:
    """Whether the object is data that can change in place, or a tuple that holds such."""
    kind = type(obj)
    return not remote_of(obj) and (
        kind in (list, dict, set, bytearray, np.ndarray)
        or (kind is tuple and any(map(_is_mutable, _parts_of(obj))))
        or (kind.__module__ == "collections" and isinstance(obj, dict | deque))
        or (str(kind.__module__).startswith("pandas") and kind.__name__ in ("DataFrame", "Series"))
    )


def _parts_of(obj: Any) -> list[Any]:
    if not isinstance(obj, list | tuple | deque | dict) or len(obj) > _LONGEST:
        return []
    return list(obj.values() if isinstance(obj, dict) else obj)


class SharedData:
    """Makes data that were sent act as one object: a student's `sort(items)` sorts the test's list, and `f(a) is a`."""

    def __init__(self, sign: int) -> None:
        self.sign = sign  # 1 in one kernel and -1 in the other, so that their numbers never clash.
        self.objects: dict[int, Any] = {}
        self.numbers: dict[int, int] = {}
        self.snapshots: dict[int, bytes] = {}
        self.recent: dict[int, None] = {}

    def slot(self, obj: Any) -> tuple[int, Any]:
        """Returns how a message refers to the object: (its number, None) if it is mutable, and else (0, the object)."""
        if not _is_mutable(obj):
            return 0, obj
        return self._number(obj), None

    def object_in(self, slot: tuple[int, Any]) -> Any:
        """Returns the object that a slot refers to."""
        return self.objects[slot[0]] if slot[0] else slot[1]

    def changes(self, in_use: Collection[int]) -> Iterator[tuple[Outline, Any]]:
        """Yields the outline and the object for each one, in use or recently used, that changed since it was last
        sent.
        """
        for number in dict.fromkeys([*list(self.recent)[-_RECENT:], *filter(None, in_use)]):
            if self.snapshots.get(number) != (now := _snapshot(self.objects[number])):
                self._note(number, now)
                yield self._outline(self.objects[number], set()), self.objects[number]

    def update(self, outline: Outline, new: Any) -> None:
        """Applies one of the other kernel's `changes`."""
        self._note(outline[0], _snapshot(self._merged(outline, new)))

    def _outline(self, obj: Any, seen: set[int]) -> Outline:
        if (number := self._number(obj)) in seen:
            return number, None, ()
        seen.add(number)
        parts = {
            at: self._outline(each, seen)
            for at, each in enumerate(_parts_of(obj))
            if len(seen) < _MOST_PARTS and _is_mutable(each)
        }
        return number, parts, self._as_view(obj) if type(obj) is np.ndarray and obj.base is not None else ()

    def _merged(self, outline: Outline, new: Any) -> Any:
        """Returns this kernel's own object for the outline, changed in place to hold what `new` does."""
        number, outlines, view = outline
        if outlines is None:
            return self.objects.get(number, new)
        if number not in self.objects and type(new) is not tuple:
            self._keep(number, self._view(new, *view) if view else new)
        if outlines:
            parts = _parts_of(new)
            for at, each in outlines.items():
                parts[at] = self._merged(each, parts[at])
            if type(new) is tuple:
                new = tuple(parts)
            else:
                _refill(new, dict(zip(new, parts, strict=True)) if isinstance(new, dict) else parts)
        if number not in self.objects:
            self._keep(number, new)
        if (old := self.objects[number]) is not new and type(old) is type(new):
            _refill(old, new)
        return old

    def _as_view(self, array: Any) -> tuple[Any, ...]:
        """Returns the number of the shared array that this one is a view of, its offset and its strides.

        Empty if none.
        """
        for number in list(self.snapshots)[-_MOST_PARTS:]:
            base = self.objects[number]
            if base is not array and _can_hold(base, array) and np.may_share_memory(base, array):
                return number, array.ctypes.data - base.ctypes.data, array.strides
        return ()

    def _view(self, copy: Any, number: int, offset: int, strides: tuple[int, ...]) -> Any:
        """Returns the array as a view of this kernel's copy of its base, or else `copy`."""
        with suppress(ValueError, TypeError):  # numpy checks that it lies within its base.
            if type(copy) is np.ndarray and _can_hold(base := self.objects.get(number), copy):
                return np.ndarray(copy.shape, copy.dtype, base, offset, strides)
        return copy

    def _number(self, obj: Any) -> int:
        if id(obj) not in self.numbers:
            self._keep(self.sign * (len(self.objects) + 1), obj)
        return self.numbers[id(obj)]

    def _keep(self, number: int, obj: Any) -> None:
        self.objects[number], self.numbers[id(obj)] = obj, number

    def _note(self, number: int, snapshot: bytes) -> None:
        self.snapshots[number] = snapshot
        self.recent.pop(number, None)
        if len(snapshot) < _SMALL:
            self.recent[number] = None


def _can_hold(base: Any, view: Any) -> bool:
    return type(base) is np.ndarray and base.flags.forc and base.dtype == view.dtype and not base.dtype.hasobject


def _refill(old: Any, new: Any) -> None:
    """Replaces the contents of `old` with those of `new`, in place."""
    if isinstance(old, np.ndarray):
        if old.shape == new.shape and old.flags.writeable:
            old[...] = new
    elif isinstance(old, dict | set):
        old.clear()
        old.update(new)
    elif not isinstance(old, tuple):
        old.__init__(new, *([old.maxlen] if isinstance(old, deque) else []))
