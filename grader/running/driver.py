"""Drives one kernel through nbclient, a step at a time, believing nothing that it says."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import zmq
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbformat import NotebookNode

from grader.model import Answer, Asked, Failure, Limits, Names, Output, Redrawn, Remark, Report, Stop
from grader.running.outputs import to_output
from grader.values.plain import is_bounded
from grader.wire import REPORT

_GRACE_SECONDS = 2  # for a cell to obey an interrupt
_LOOK_SECONDS = 0.1
_START_SECONDS = 120
_MESSAGE_BYTES = 16 * 1024 * 1024
_REPORT_BYTES = 64 * 1024 * 1024
_decode_report = msgspec.msgpack.Decoder(Answer | Failure | Remark | Names | Asked | Redrawn).decode


class Cancelled(BaseException):
    """The grader is stopping. Not an `Exception`, so that it is never recorded as a result."""


class KernelLost(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class Driver(NotebookClient):
    def __init__(
        self,
        manager: AsyncKernelManager,
        limits: Limits,
        cancelled: threading.Event,
        usage: Callable[[], Stop | None],
    ) -> None:
        notebook = NotebookNode(cells=[None], metadata={})
        super().__init__(notebook, manager, allow_errors=True, record_timing=False, timeout=None, iopub_timeout=10**6)
        self.manager = manager
        self.usage = usage
        self.cancelled = cancelled
        self.next_look = time.monotonic() + _LOOK_SECONDS
        self.bytes_left = 2 * limits.output_kb * 1024 + _REPORT_BYTES
        self.message_bytes = max(_MESSAGE_BYTES, 2 * limits.output_kb * 1024)
        self.reports: list[Report] = []

    async def connect(self) -> None:
        self.kc = client = self.manager.client()
        # What a kernel can make the grader hold is the product of these two.
        client.context.setsockopt(zmq.MAXMSGSIZE, self.message_bytes)
        client.context.setsockopt(zmq.RCVHWM, 8)
        client.context.setsockopt(zmq.RECONNECT_IVL, 20)
        client.start_channels(stdin=False, hb=False, control=False)
        # The kernel greets a new subscriber, so there is no need for the sleeps of `wait_for_ready`.
        greeting = asyncio.ensure_future(client.iopub_channel.get_msg())
        try:
            if not await self._attend(greeting, _START_SECONDS):
                raise KernelLost("time")
        except KernelLost as lost:
            raise RuntimeError(f"a kernel did not start ({lost.stop})") from None
        finally:
            greeting.cancel()

    async def step(self, source: str, seconds: float, history: bool = False) -> tuple[bool, tuple[Output, ...]]:
        """Whether it had to be interrupted, and its outputs."""
        cell = NotebookNode(cell_type="code", source=source, metadata={}, outputs=[])
        before = asyncio.all_tasks()
        task = asyncio.ensure_future(self.async_execute_cell(cell, 0, store_history=history))
        try:
            if interrupted := not await self._attend(task, seconds):
                await self.manager.interrupt_kernel()
                if not await self._attend(task, _GRACE_SECONDS):
                    raise KernelLost("time")
            if error := task.exception():  # It died, or said something that is no message.
                raise error if isinstance(error, KernelLost) else KernelLost("crash")
        finally:
            leftovers = asyncio.all_tasks() - before
            for leftover in leftovers:
                leftover.cancel()
            await asyncio.gather(task, *leftovers, return_exceptions=True)
        return interrupted, tuple(cell.outputs)

    async def _attend(self, task: asyncio.Future[Any], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not task.done() and (now := time.monotonic()) < deadline:
            await asyncio.wait([task], timeout=min(self.next_look, deadline) - now)
            if self.cancelled.is_set():
                raise Cancelled
            if time.monotonic() >= self.next_look:
                if stop := self.usage() or (None if await self.manager.is_alive() else "crash"):
                    raise KernelLost(stop)
                self.next_look = time.monotonic() + _LOOK_SECONDS
        return task.done()

    def process_message(self, msg: dict[str, Any], cell: NotebookNode, cell_index: int) -> NotebookNode | None:
        self.bytes_left -= 500 + len(str(msg["content"])) + sum(map(len, msg["buffers"]))
        if self.bytes_left < 0:
            self._lose("output")
        elif msg["msg_type"] == REPORT:
            with suppress(msgspec.DecodeError, RecursionError, IndexError):
                report = _decode_report(msg["buffers"][0])
                if not isinstance(report, Answer) or is_bounded(report.value):
                    self.reports.append(report)
        elif msg["msg_type"] == "status":
            super().process_message(msg, cell, cell_index)
        elif msg["msg_type"] == "clear_output":
            cell.outputs.clear()
        elif output := to_output(msg["msg_type"], msg["content"]):
            cell.outputs.append(output)
        return None

    def _lose(self, stop: Stop) -> None:
        self.usage = lambda: stop

    async def close(self) -> None:
        assert self.manager.provisioner
        await self.manager.provisioner.kill()
        if self.kc:
            self.kc.context.destroy(linger=0)
        await self.manager.provisioner.wait()
        self.manager.cleanup_ipc_files()
