"""Primers: kernels that have run a lesson's opening, and from which later kernels are forked. Linux only."""

import socket
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

import psutil

from grader.common.base import Output
from grader.common.run_protocol import Report
from grader.execution.startup.launch import ForkLine

_MOST = 48
_MOST_MEMORY = 0.25  # of the machine's, for all of them
_MOST_REMEMBERED = 2000


@dataclass(frozen=True)
class Heard:
    """What one cell of the opening gave."""

    outputs: tuple[Output, ...]
    reports: tuple[Report, ...]


class Primer(ForkLine):
    def __init__(
        self, line: socket.socket, lifeline: socket.socket, pid: int, heard: list[Heard], seconds: float
    ) -> None:
        self.line = line
        self.lifeline = lifeline  # The fork server ends the primer when this closes.
        self.heard = heard
        self.seconds = seconds
        self.memory = 0
        with suppress(psutil.Error):
            self.memory = psutil.Process(pid).memory_full_info().uss

    def close(self) -> None:
        self.line.close()
        self.lifeline.close()


class Primers:
    """Safe between threads. An opening gets one `at_once` or when it comes a second time, and has only one try."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, Future[Primer | None] | None] = {}
        self._live: list[Primer] = []
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Primer | None], at_once: bool) -> Primer | None:
        with self._lock:
            if key not in self._seen:
                if len(self._seen) >= _MOST_REMEMBERED:
                    return None
                self._seen[key] = None
                if not at_once:
                    return None
            if is_new := (future := self._seen[key]) is None:
                if len(self._live) >= _MOST or self._is_too_large():
                    return None
                future = self._seen[key] = Future()
        assert future
        if is_new:
            primer = None
            try:
                primer = make()
            finally:
                self._live += filter(None, [primer])
                future.set_result(primer)
        primer = future.result()
        return primer if primer and not primer.is_retired and not primer.has_stopped() else None

    def close(self) -> None:
        for primer in self._live:
            primer.close()

    def _is_too_large(self) -> bool:
        return sum(primer.memory for primer in self._live) > _MOST_MEMORY * psutil.virtual_memory().total
