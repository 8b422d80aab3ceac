"""Classmates make the same slips, so each is worked through once."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

import msgspec

_MOST_KEPT = 2000
_LARGEST_KEPT = 128 * 1024  # bytes

Made = TypeVar("Made")


class Shared:
    """Safe between threads. A fault is never kept."""

    def __init__(self) -> None:
        self._futures: dict[Hashable, Future[Any]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Made]) -> Made:
        with self._lock:
            if is_new := key not in self._futures:
                if len(self._futures) >= _MOST_KEPT:
                    del self._futures[next(iter(self._futures))]
                self._futures[key] = Future()
            future: Future[Made] = self._futures[key]
        if is_new:
            try:
                made = make()
                is_kept = len(msgspec.msgpack.encode((key, made))) <= _LARGEST_KEPT
            except BaseException as error:
                self._forget(key)
                future.set_exception(error)
                raise
            future.set_result(made)
            if not is_kept:
                self._forget(key)
        elif future.exception():  # A fault in a classmate's turn is not this student's.
            return self.get(key, make)
        return future.result()

    def _forget(self, key: Hashable) -> None:
        with self._lock:
            self._futures.pop(key, None)
