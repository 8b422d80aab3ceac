"""Drives one kernel through nbclient, a step at a time, and enforces the limits. Nothing that it sends is trusted.

A step is a notebook's cell or an internal command, which is a line of the grader's own that runs without IPython.
"""

import asyncio
import logging
import math
import socket
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import msgspec
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionComplete
from nbformat import NotebookNode

from grader.common.base import MachineFault, Output
from grader.common.experiments import IsEnough
from grader.common.plain_values import LARGEST_SIZE, USUAL_MAX_SIZE, Seq, size_of
from grader.common.run_protocol import (
    Answer,
    AskedQuestion,
    DefinedNames,
    ExperimentResult,
    Failure,
    FileSubstituted,
    RedrawnData,
    Remark,
    Report,
    RunSpec,
    SeenResult,
    TestResult,
)
from grader.execution.client.channels import Client, KernelLost
from grader.execution.client.outputs import to_output
from grader.execution.client.resource_usage import POLL_SECONDS, Meter
from grader.execution.messages import COMMAND, REPORT, STOP

_GRACE_SECONDS = 2  # for a cell to obey an interrupt
_START_SECONDS = 120
_BACKSTOP_TIMES, _BACKSTOP_SECONDS = 20, 60  # By the clock, for a step that gets too little of the machine.
_ENDING_SIGNALS = (1, 9, 15)  # SIGHUP, SIGKILL and SIGTERM
_REPORT_BYTES = 32 * 1024 * 1024
_KEY_BYTES = 4 * 1024**3  # A solution sends its redrawn data.
_decode_report = msgspec.msgpack.Decoder(
    Answer
    | Failure
    | Remark
    | SeenResult
    | DefinedNames
    | AskedQuestion
    | RedrawnData
    | TestResult
    | FileSubstituted
    | ExperimentResult
).decode


class Driver(NotebookClient):
    """Sends steps to one kernel, and collects the `reports` that it sends back."""

    def __init__(
        self, manager: AsyncKernelManager, spec: RunSpec, meter: Meter, raise_if_cancelled: Callable[[], None]
    ) -> None:
        notebook = NotebookNode(cells=[None], metadata={})
        super().__init__(notebook, manager, allow_errors=True, record_timing=False, timeout=None, iopub_timeout=10**6)
        self.log = logging.Logger("driver", logging.CRITICAL)
        self.manager = manager
        self.meter = meter
        self.raise_if_cancelled = raise_if_cancelled
        self.next_poll = time.monotonic() + POLL_SECONDS
        self.max_sizes = {answer_spec.name: answer_spec.max_size for answer_spec in spec.answer_specs}
        self.other_max_size = 0 if spec.role == "student" else 4 * LARGEST_SIZE
        large = sum(max_size for max_size in self.max_sizes.values() if max_size > USUAL_MAX_SIZE)
        allowance = (
            4 * spec.limits.output_kb * 1024 + _REPORT_BYTES + 3 * large if spec.role == "student" else _KEY_BYTES
        )
        self.client = Client(manager, allowance)
        self.kc = self.client  # type: ignore[assignment]
        self.reports: list[Report] = []

    async def connect(self) -> None:
        try:
            if await self._run_within(self.client.connect(), _START_SECONDS):
                raise KernelLost("time")
        except KernelLost as lost:
            raise MachineFault(f"a kernel did not start ({lost.stop})") from None

    async def step(
        self, source: str, seconds: float, is_command: bool, is_enough: IsEnough | None = None
    ) -> tuple[bool, tuple[Output, ...]]:
        """Runs one step. Returns whether it had to be interrupted for taking too long, and its outputs.

        `is_enough` cuts a series of experiments short. It is only for a last step, since the kernel is left running.
        """
        if is_command:
            return await self._run_within(self._run_command(source, is_enough), seconds), ()
        cell = NotebookNode(cell_type="code", source=source, metadata={}, outputs=[])
        interrupted = await self._run_within(self.async_execute_cell(cell, 0), seconds)
        return interrupted, tuple(cell.outputs)

    async def _run_command(self, source: str, is_enough: IsEnough | None = None) -> None:
        self.client.shell_channel.send([COMMAND.encode(), source.encode()])
        while (message := await self.client.iopub_channel.get_msg())["msg_type"] != COMMAND:
            if message["msg_type"] == REPORT:
                self._collect_report(message)
                if (
                    is_enough
                    and self.reports
                    and isinstance(last := self.reports[-1], ExperimentResult)
                    and is_enough(last)
                ):
                    return

    async def step_with(self, source: str, student: "Driver", student_source: str, seconds: float) -> bool:
        """Runs a test in this kernel while the student's kernel serves it. Returns whether it had to be interrupted."""

        async def both() -> None:
            served, tested = map(
                asyncio.ensure_future, (student._run_command(student_source), self._run_command(source))
            )
            await asyncio.wait([served, tested], return_when=asyncio.FIRST_COMPLETED)
            if served.done() and served.exception():
                raise KernelLost(student.client.lost() or "crash")
            if served.done() and not any(isinstance(report, TestResult) for report in student.reports):
                await self.manager.interrupt_kernel()  # It has stopped serving, and the test would wait in vain.
            await asyncio.gather(served, tested)

        return await self._run_within(both(), seconds, student)

    async def stop_as_checkpoint(self, sock: socket.socket) -> bool:
        """Tells a checkpoint kernel that its cells are done. Returns whether it replies that it is ready to fork."""
        self.client.shell_channel.send([STOP])
        sock.setblocking(False)
        with suppress(ConnectionError, TimeoutError):
            is_ready = await asyncio.wait_for(asyncio.get_running_loop().sock_recv(sock, 16), _START_SECONDS)
            sock.setblocking(True)
            return bool(is_ready)
        return False

    async def _run_within(self, work: Coroutine[Any, Any, Any], seconds: float, *others: "Driver") -> bool:
        """Awaits `work`, and interrupts the kernels if it takes longer than `seconds`. Returns whether it did so.

        It raises `KernelLost` if the work fails, or goes on after the interrupt.
        """
        task = asyncio.ensure_future(work)
        if interrupted := not await self._wait_for(task, seconds):
            interrupts = (late.manager.interrupt_kernel() for late in (self, *others))
            if not await self._wait_for(asyncio.gather(task, *interrupts, return_exceptions=True), _GRACE_SECONDS):
                raise KernelLost("time")
        if task.exception():
            raise KernelLost(next(filter(None, (driver.client.lost() for driver in (self, *others))), "crash"))
        return interrupted

    async def _wait_for(self, task: asyncio.Future[Any], seconds: float) -> bool:
        """Waits until the task is done or the kernel has used `seconds`, and returns whether it is done.

        Meanwhile it checks the other limits, and raises `KernelLost` if one is passed.
        """
        deadline = self.meter.seconds + seconds + POLL_SECONDS  # The meter may be that far behind.
        backstop = time.monotonic() + _BACKSTOP_TIMES * seconds + _BACKSTOP_SECONDS
        while not task.done() and self.meter.seconds < deadline:
            await asyncio.wait([task], timeout=self.next_poll - time.monotonic())
            if (now := time.monotonic()) >= self.next_poll:
                self.raise_if_cancelled()
                if (
                    stop := self.meter.poll()
                    or self.client.lost()
                    or (None if await self.client.is_alive() else "crash")
                ):
                    raise KernelLost(stop)
                if now > backstop and not task.done():
                    raise MachineFault("the machine was too busy to give a cell its time")
                self.next_poll = time.monotonic() + POLL_SECONDS
        return task.done()

    async def was_killed(self) -> bool:
        """Whether a kernel that was lost got a signal to end, as from an operator or a machine short of memory."""
        assert self.manager.provisioner
        for _ in range(100 if self.client.has_hung_up() else 1):  # Its sockets close just before it is seen to end.
            if (status := await self.manager.provisioner.poll()) is not None:
                return -status in _ENDING_SIGNALS
            await asyncio.sleep(0.02)
        return False

    def process_message(self, msg: dict[str, Any], cell: NotebookNode, cell_index: int) -> None:
        """Collects one of a cell's messages. nbclient calls this for each."""
        kind, content = msg["msg_type"], msg["content"]
        if kind == "status" and content.get("execution_state") == "idle":
            raise CellExecutionComplete
        if kind == REPORT:
            self._collect_report(msg)
        elif kind == "clear_output":
            cell.outputs.clear()
        elif output := to_output(kind, content):
            cell.outputs.append(output)

    def _collect_report(self, message: dict[str, Any]) -> None:
        """Decodes a report and keeps it, unless it is malformed or holds too large an answer."""
        with suppress(msgspec.DecodeError, ValueError, RecursionError, IndexError):
            report = _decode_report(message["buffers"][0])
            answer = report.answer if isinstance(report, ExperimentResult | SeenResult) else report
            if not isinstance(answer, Answer) or self._fits(answer):
                self.reports.append(report)

    def _fits(self, answer: Answer) -> bool:
        """Whether the answer is within the size limit for its question."""
        max_size = self.max_sizes.get(answer.name, self.other_max_size)
        mistaken = (value for values in answer.mistakes.values() for value in values)
        return size_of(Seq((answer.value, *answer.also, *mistaken)), max_size + 1024) < math.inf

    async def close(self) -> None:
        """Kills the kernel, and waits until it and all that it started are gone."""
        assert self.manager.provisioner
        await self.manager.provisioner.kill()
        leftovers = asyncio.all_tasks() - {asyncio.current_task()}
        for leftover in leftovers:
            leftover.cancel()
        await asyncio.gather(*leftovers, return_exceptions=True)
        self.client.close()
        await self.manager.provisioner.wait()
        self.manager.cleanup_ipc_files()
