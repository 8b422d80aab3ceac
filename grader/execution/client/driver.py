"""Drives one kernel through nbclient, a step at a time, believing nothing that it says."""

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
    TestResult,
)
from grader.execution.client.channels import Client, KernelLost
from grader.execution.client.outputs import to_output
from grader.execution.client.resource_usage import LOOK_SECONDS, Meter
from grader.execution.messages import ERRAND, REPORT, STOP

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
    | DefinedNames
    | AskedQuestion
    | RedrawnData
    | TestResult
    | FileSubstituted
    | ExperimentResult
).decode


class Driver(NotebookClient):
    def __init__(self, manager: AsyncKernelManager, spec: RunSpec, meter: Meter, check_in: Callable[[], None]) -> None:
        notebook = NotebookNode(cells=[None], metadata={})
        super().__init__(notebook, manager, allow_errors=True, record_timing=False, timeout=None, iopub_timeout=10**6)
        self.log = logging.Logger("driver", logging.CRITICAL)
        self.manager = manager
        self.meter = meter
        self.check_in = check_in
        self.next_look = time.monotonic() + LOOK_SECONDS
        self.rooms = {answer_spec.name: answer_spec.max_size for answer_spec in spec.answer_specs}
        self.other_room = 0 if spec.role == "student" else 4 * LARGEST_SIZE
        large = sum(max_size for max_size in self.rooms.values() if max_size > USUAL_MAX_SIZE)
        allowance = (
            4 * spec.limits.output_kb * 1024 + _REPORT_BYTES + 3 * large if spec.role == "student" else _KEY_BYTES
        )
        self.client = Client(manager, allowance)
        self.kc = self.client  # type: ignore[assignment]
        self.reports: list[Report] = []

    async def connect(self) -> None:
        try:
            if await self._attend(self.client.connect(), _START_SECONDS):
                raise KernelLost("time")
        except KernelLost as lost:
            raise MachineFault(f"a kernel did not start ({lost.stop})") from None

    async def step(self, source: str, seconds: float, is_errand: bool) -> tuple[bool, tuple[Output, ...]]:
        """Whether it had to be interrupted, and its outputs."""
        if is_errand:
            return await self._attend(self._errand(source), seconds), ()
        cell = NotebookNode(cell_type="code", source=source, metadata={}, outputs=[])
        interrupted = await self._attend(self.async_execute_cell(cell, 0), seconds)
        return interrupted, tuple(cell.outputs)

    async def _errand(self, source: str) -> None:
        self.client.shell_channel.send([ERRAND.encode(), source.encode()])
        while (message := await self.client.iopub_channel.get_msg())["msg_type"] != ERRAND:
            if message["msg_type"] == REPORT:
                self._hear(message)

    async def step_with(self, source: str, student: "Driver", their_source: str, seconds: float) -> bool:
        """For the judge: a test, which the student's kernel serves. Whether it had to be interrupted."""

        async def both() -> None:
            served, judged = map(asyncio.ensure_future, (student._errand(their_source), self._errand(source)))
            await asyncio.wait([served, judged], return_when=asyncio.FIRST_COMPLETED)
            if served.done() and served.exception():
                raise KernelLost(student.client.lost() or "crash")
            if served.done() and not any(isinstance(report, TestResult) for report in student.reports):
                await self.manager.interrupt_kernel()  # It has stopped serving, and the judge would wait in vain.
            await asyncio.gather(served, judged)

        return await self._attend(both(), seconds, student)

    async def stop_as_primer(self, line: socket.socket) -> bool:
        """Whether it then says, on that line, that it is ready to fork."""
        self.client.shell_channel.send([STOP])
        line.setblocking(False)
        with suppress(ConnectionError, TimeoutError):
            is_ready = await asyncio.wait_for(asyncio.get_running_loop().sock_recv(line, 16), _START_SECONDS)
            line.setblocking(True)
            return bool(is_ready)
        return False

    async def _attend(self, work: Coroutine[Any, Any, Any], seconds: float, *others: "Driver") -> bool:
        task = asyncio.ensure_future(work)
        if interrupted := not await self._watch(task, seconds):
            for each in (self, *others):
                await each.manager.interrupt_kernel()
            if not await self._watch(task, _GRACE_SECONDS):
                raise KernelLost("time")
        if task.exception():
            raise KernelLost(next(filter(None, (driver.client.lost() for driver in (self, *others))), "crash"))
        return interrupted

    async def _watch(self, task: asyncio.Future[Any], seconds: float) -> bool:
        deadline = self.meter.seconds + seconds + LOOK_SECONDS  # The meter may be that far behind.
        backstop = time.monotonic() + _BACKSTOP_TIMES * seconds + _BACKSTOP_SECONDS
        while not task.done() and self.meter.seconds < deadline:
            await asyncio.wait([task], timeout=self.next_look - time.monotonic())
            if (now := time.monotonic()) >= self.next_look:
                self.check_in()
                if (
                    stop := self.meter.look()
                    or self.client.lost()
                    or (None if await self.client.is_alive() else "crash")
                ):
                    raise KernelLost(stop)
                if now > backstop and not task.done():
                    raise MachineFault("the machine was too busy to give a cell its time")
                self.next_look = time.monotonic() + LOOK_SECONDS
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
        kind, content = msg["msg_type"], msg["content"]
        if kind == "status" and content.get("execution_state") == "idle":
            raise CellExecutionComplete
        if kind == REPORT:
            self._hear(msg)
        elif kind == "clear_output":
            cell.outputs.clear()
        elif output := to_output(kind, content):
            cell.outputs.append(output)

    def _hear(self, message: dict[str, Any]) -> None:
        with suppress(msgspec.DecodeError, ValueError, RecursionError, IndexError):
            report = _decode_report(message["buffers"][0])
            answer = report.answer if isinstance(report, ExperimentResult) else report
            if not isinstance(answer, Answer) or self._fits(answer):
                self.reports.append(report)

    def _fits(self, answer: Answer) -> bool:
        max_size = self.rooms.get(answer.name, self.other_room)
        mistaken = (value for values in answer.mistakes.values() for value in values)
        return size_of(Seq((answer.value, *answer.also, *mistaken)), max_size + 1024) < math.inf

    async def close(self) -> None:
        assert self.manager.provisioner
        await self.manager.provisioner.kill()
        leftovers = asyncio.all_tasks() - {asyncio.current_task()}
        for leftover in leftovers:
            leftover.cancel()
        await asyncio.gather(*leftovers, return_exceptions=True)
        self.client.close()
        await self.manager.provisioner.wait()
        self.manager.cleanup_ipc_files()
