"""Keeps the two kernels' copies of data alike while a test runs, with which part is which."""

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
_MOST_PARTS, _LONGEST = 500, 2000  # Beyond these, the lists in a list are copies.

# A thing's number; the outlines of its parts by place, or None if it has come before; and whose view it is.
Outline: TypeAlias = tuple[int, "dict[int, Outline] | None", tuple[Any, ...]]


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
        or (kind is tuple and any(map(_is_mutable, _parts_of(thing))))
        or (kind.__module__ == "collections" and isinstance(thing, dict | deque))
        or (str(kind.__module__).startswith("pandas") and kind.__name__ in ("DataFrame", "Series"))
    )


def _parts_of(thing: Any) -> list[Any]:
    if not isinstance(thing, list | tuple | deque | dict) or len(thing) > _LONGEST:
        return []
    return list(thing.values() if isinstance(thing, dict) else thing)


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
        return self._number(thing), None

    def thing(self, slot: tuple[int, Any]) -> Any:
        return self.things[slot[0]] if slot[0] else slot[1]

    def changes(self, in_use: Collection[int]) -> Iterator[tuple[Outline, Any]]:
        for number in dict.fromkeys([*list(self.recent)[-_RECENT:], *filter(None, in_use)]):
            if self.snapshots.get(number) != (now := _snapshot(self.things[number])):
                self._note(number, now)
                yield self._outline(self.things[number], set()), self.things[number]

    def update(self, outline: Outline, new: Any) -> None:
        self._note(outline[0], _snapshot(self._merged(outline, new)))

    def _outline(self, thing: Any, seen: set[int]) -> Outline:
        if (number := self._number(thing)) in seen:
            return number, None, ()
        seen.add(number)
        parts = {
            at: self._outline(each, seen)
            for at, each in enumerate(_parts_of(thing))
            if len(seen) < _MOST_PARTS and _is_mutable(each)
        }
        return number, parts, self._as_view(thing) if type(thing) is np.ndarray and thing.base is not None else ()

    def _merged(self, outline: Outline, new: Any) -> Any:
        """This side's own object, holding what `new` does."""
        number, outlines, view = outline
        if outlines is None:
            return self.things.get(number, new)
        if number not in self.things and type(new) is not tuple:
            self._keep(number, self._view(new, *view) if view else new)
        if outlines:
            parts = _parts_of(new)
            for at, each in outlines.items():
                parts[at] = self._merged(each, parts[at])
            if type(new) is tuple:
                new = tuple(parts)
            else:
                _refill(new, dict(zip(new, parts, strict=True)) if isinstance(new, dict) else parts)
        if number not in self.things:
            self._keep(number, new)
        if (old := self.things[number]) is not new and type(old) is type(new):
            _refill(old, new)
        return old

    def _as_view(self, array: Any) -> tuple[Any, ...]:
        for number in list(self.snapshots)[-_MOST_PARTS:]:
            base = self.things[number]
            if base is not array and _can_hold(base, array) and np.may_share_memory(base, array):
                return number, array.ctypes.data - base.ctypes.data, array.strides
        return ()

    def _view(self, copy: Any, number: int, offset: int, strides: tuple[int, ...]) -> Any:
        with suppress(ValueError, TypeError):  # numpy checks that it lies within its base.
            if type(copy) is np.ndarray and _can_hold(base := self.things.get(number), copy):
                return np.ndarray(copy.shape, copy.dtype, base, offset, strides)
        return copy

    def _number(self, thing: Any) -> int:
        if id(thing) not in self.numbers:
            self._keep(self.sign * (len(self.things) + 1), thing)
        return self.numbers[id(thing)]

    def _keep(self, number: int, thing: Any) -> None:
        self.things[number], self.numbers[id(thing)] = thing, number

    def _note(self, number: int, snapshot: bytes) -> None:
        self.snapshots[number] = snapshot
        self.recent.pop(number, None)
        if len(snapshot) < _SMALL:
            self.recent[number] = None


def _can_hold(base: Any, view: Any) -> bool:
    return type(base) is np.ndarray and base.flags.forc and base.dtype == view.dtype and not base.dtype.hasobject


def _refill(old: Any, new: Any) -> None:
    if isinstance(old, np.ndarray):
        if old.shape == new.shape and old.flags.writeable:
            old[...] = new
    elif isinstance(old, dict | set):
        old.clear()
        old.update(new)
    elif not isinstance(old, tuple):
        old.__init__(new, *([old.maxlen] if isinstance(old, deque) else []))
