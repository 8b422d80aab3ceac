"""One pass through a notebook's steps, in one kernel."""

import asyncio
from collections.abc import Callable
from pathlib import Path

import msgspec

from grader.execution.channels import KernelLost
from grader.execution.driver import Driver
from grader.execution.launch import ForkClient
from grader.execution.provision import start_kernel
from grader.execution.usage import Meter
from grader.model.base import Output
from grader.model.protocol import Answer, Asked, Failure, Names, Redrawn, Remark, Run, RunSpec, Step


class Attempt:
    def __init__(self, steps: dict[Step, str], spec: RunSpec, left_out: dict[Step, Failure]) -> None:
        self.steps = steps
        self.spec = spec
        self.left_out = left_out
        self.failures: dict[Step, Failure] = {}
        self.outputs: dict[int, tuple[Output, ...]] = {}
        self.reports: list[object] = []
        self.killed_in: Step | None = None

    def go(self, folder: Path, fork_server: ForkClient | None, check_in: Callable[[], None]) -> bool:
        """Whether the kernel was lost. That step is then in `left_out` or, if it was killed, in `killed_in`."""

        async def drive() -> bool:
            manager = await start_kernel(folder, fork_server)
            meter = Meter(getattr(manager.provisioner, "pid", 0), folder / "work", self.spec.limits)
            driver = Driver(manager, self.spec, meter, check_in)
            try:
                await driver.connect()
                return await self._go(driver)
            finally:
                await driver.close()

        with asyncio.Runner() as loop:
            # nbclient's tasks end with the kernel's loss, which has been dealt with.
            loop.get_loop().set_exception_handler(lambda *_: None)
            return loop.run(drive())

    async def _go(self, driver: Driver) -> bool:
        limits = self.spec.limits
        deadline = driver.meter.seconds + limits.notebook_seconds
        for step, source in self.steps.items():
            is_cell = isinstance(step, int)
            seconds = min(limits.cell_seconds, deadline - driver.meter.seconds) if is_cell else limits.cell_seconds
            out_of_time = Failure("time" if seconds == limits.cell_seconds else "notebook-time")
            if step in self.left_out or seconds <= 0:
                self.failures[step] = self.left_out.get(step, out_of_time)
                continue
            try:
                interrupted, outputs = await driver.step(source, seconds, history=is_cell)
                failure = next((each for each in driver.reports if isinstance(each, Failure)), None)
                if failure and failure.stop == "memory":  # What filled the memory is still in it.
                    raise KernelLost("memory")
            except KernelLost as lost:
                if lost.stop == "crash" and await driver.was_killed():
                    self.killed_in = step
                    return True
                self.failures[step] = self.left_out[step] = out_of_time if lost.stop == "time" else Failure(lost.stop)
                return True
            if interrupted:
                failure = msgspec.structs.replace(failure or out_of_time, stop=out_of_time.stop, error="", message="")
            if failure:  # The other steps are the grader's own lines, and hold the hidden cases.
                is_own = is_cell or not failure.code.startswith("__grader")
                self.failures[step] = failure if is_own else msgspec.structs.replace(failure, line=0, code="")
            if isinstance(step, int):
                self.outputs[step] = outputs
            if is_cell or not interrupted:  # A function that swallowed the interrupt still ran out of time.
                self.reports += driver.reports
            driver.reports.clear()
        return False

    def run(self, protections: tuple[str, ...]) -> Run:
        reports = self.reports
        return Run(
            answers={each.name: each for each in reports if isinstance(each, Answer)},
            failures={**self.left_out, **self.failures},
            left_out=self.left_out,
            outputs=self.outputs,
            remarks=frozenset(each.topic for each in reports if isinstance(each, Remark)),
            names=next((each.names[:5000] for each in reversed(reports) if isinstance(each, Names)), ()),
            asked=tuple(each for each in reports if isinstance(each, Asked)),
            redraws=tuple(each for each in reports if isinstance(each, Redrawn)),
            protections=protections,
        )
