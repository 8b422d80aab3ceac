"""A cache for work that classmates can share. They often make the same slip, which is then looked into only once."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import msgspec

_MAX_ENTRIES = 2000
_MAX_ENTRY_BYTES = 128 * 1024

Computed = TypeVar("Computed")


class ClassCache:
    """A bounded cache that grading threads share. It never keeps an exception."""

    def __init__(self) -> None:
        # By key: a lock that is held during the computation, and a list that gets its one result.
        self._entries: dict[Hashable, tuple[threading.Lock, list[Any]]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Computed]) -> Computed:
        """Returns the result for `key`, and calls `compute` only if no other thread has done or is doing so.

        If `compute` raises, the next caller tries again: a fault during one student's grading is not a classmate's.
        """
        results: list[Computed]
        with self._lock:
            computing, results = self._entries.setdefault(key, (threading.Lock(), []))
            if len(self._entries) > _MAX_ENTRIES:
                del self._entries[next(iter(self._entries))]
        with computing:
            if not results:
                results.append(compute())
                if len(msgspec.msgpack.encode((key, results))) > _MAX_ENTRY_BYTES:
                    with self._lock:
                        self._entries.pop(key, None)
            return results[0]
