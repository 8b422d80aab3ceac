"""Checkpoint kernels, which run the first cells of a lesson once, so that a class's kernels can be forked from there.

They are used only on Linux, with namespaces.
"""

import socket
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

import psutil

from grader.common.base import Output
from grader.common.run_protocol import Report
from grader.execution.startup.launch import KernelSource

_MOST = 48
_MOST_MEMORY = 0.25  # of the machine's, for all of them
_MOST_REMEMBERED = 2000


@dataclass(frozen=True)
class CellRecord:
    """What one of the shared first cells displayed and reported."""

    outputs: tuple[Output, ...]
    reports: tuple[Report, ...]


class CheckpointKernel(KernelSource):
    """The grader's handle on one checkpoint kernel. `seconds` is the time that its cells took."""

    def __init__(
        self, control: socket.socket, lifeline: socket.socket, pid: int, cell_records: list[CellRecord], seconds: float
    ) -> None:
        self.control = control
        self.lifeline = lifeline  # The fork server ends the kernel when this closes.
        self.cell_records = cell_records
        self.seconds = seconds
        self.memory = 0
        with suppress(psutil.Error):
            self.memory = psutil.Process(pid).memory_full_info().uss

    def close(self) -> None:
        self.control.close()
        self.lifeline.close()


class CheckpointKernels:
    """A bounded cache of checkpoint kernels, which threads may share."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, Future[CheckpointKernel | None] | None] = {}
        self._live: list[CheckpointKernel] = []
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], CheckpointKernel | None], at_once: bool) -> CheckpointKernel | None:
        """Returns the checkpoint kernel for `key`, or None if there is none to use.

        One is made when the key comes for a second time, or `at_once`, if the limits allow. If that fails, it isn't
        tried again.
        """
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
            checkpoint = None
            try:
                checkpoint = make()
            finally:
                self._live += filter(None, [checkpoint])
                future.set_result(checkpoint)
        checkpoint = future.result()
        return checkpoint if checkpoint and not checkpoint.is_retired and not checkpoint.has_stopped() else None

    def close(self) -> None:
        for checkpoint in self._live:
            checkpoint.close()

    def _is_too_large(self) -> bool:
        return sum(checkpoint.memory for checkpoint in self._live) > _MOST_MEMORY * psutil.virtual_memory().total
