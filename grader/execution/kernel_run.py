"""One pass through a notebook's steps, in one kernel, with the judge's beside it if there are tests."""

import asyncio
import socket
from collections.abc import Callable, Collection, Coroutine, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from grader.common.base import MachineFault, Output
from grader.common.exercise_tests import TestId
from grader.common.run_protocol import (
    Answer,
    AskedQuestion,
    CallStep,
    CellStep,
    CollectStep,
    DefinedNames,
    ExperimentResult,
    ExperimentsStep,
    Failure,
    FileSubstituted,
    RedrawnData,
    Remark,
    Run,
    RunSpec,
    Step,
    TestResult,
    TestStep,
)
from grader.execution.client.channels import KernelLost
from grader.execution.client.driver import Driver
from grader.execution.client.resource_usage import Meter
from grader.execution.startup.checkpoint_kernels import Heard, Primer
from grader.execution.startup.launch import ForkLine
from grader.execution.startup.provisioner import start_kernel
from grader.notebooks.check_calls import is_only_checks

Made = TypeVar("Made")
_HASTE = 10  # After a time-out, a question's other tests must not use up the time of the later questions.


class Attempt:
    def __init__(
        self, steps: dict[Step, str], judged: dict[Step, str], spec: RunSpec, left_out: dict[Step, Failure]
    ) -> None:
        """`judged` has what the judge runs during some of the steps."""
        self.steps = steps
        self.judged = judged
        self.spec = spec
        self.left_out = left_out
        self.failures: dict[Step, Failure] = {}
        self.skipped: dict[int, tuple[Failure, ...]] = {}
        self.outputs: dict[int, tuple[Output, ...]] = {}
        self.cases: dict[TestId, TestResult] = {}
        self.found: dict[str, int] = {}
        self.tried: dict[str, list[list[ExperimentResult]]] = {}  # From the student's kernel, and from the judge.
        self.reports: list[object] = []
        self.heard: list[Heard] = []
        self.head_start = 0.0  # The seconds that its primer took.
        self.killed_in: Step | None = None

    def go(self, kernels: Sequence[tuple[Path, ForkLine | None]], check_in: Callable[[], None]) -> bool:
        """Whether a kernel was lost. That step is then in `left_out` or, if it was killed, in `killed_in`."""

        async def drive() -> bool:
            async with AsyncExitStack() as stack:
                meter, drivers = Meter(self.spec.limits), []
                ends = map(stack.enter_context, socket.socketpair()) if self.judged else iter([None])
                for (folder, forker), link in zip(kernels, list(ends), strict=True):
                    manager = await start_kernel(folder, forker, link)
                    meter.add(getattr(manager.provisioner, "pid", 0), folder / "work")
                    drivers.append(Driver(manager, self.spec, meter, check_in))
                    stack.push_async_callback(drivers[-1].close)
                    if link:
                        link.close()
                for driver in drivers:
                    await driver.connect()
                return await self._go(*drivers)

        return _run(drive())

    def prime(self, folder: Path, fork_server: ForkLine, check_in: Callable[[], None]) -> Primer | None:
        """Its steps are an opening. None if one of them fails, or leaves the kernel unfit to fork."""

        async def drive() -> Primer | None:
            ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            async with AsyncExitStack() as stack:
                stack.enter_context(ours)
                with theirs:
                    manager = await start_kernel(folder, fork_server, theirs, as_primer=True)
                forked: Any = manager.provisioner
                driver = Driver(manager, self.spec, meter := Meter(self.spec.limits), check_in)
                stack.push_async_callback(driver.close)
                meter.add(forked.pid, folder / "work")
                await driver.connect()
                if await self._go(driver) or self.failures or not await driver.stop_as_primer(ours):
                    return None
                lifeline, forked.line = forked.line, None
                return Primer(ours.dup(), lifeline, forked.pid, self.heard, meter.seconds)

        return _run(drive())

    def go_on_from(self, primer: Primer, opening: Collection[int]) -> None:
        self.head_start = primer.seconds
        self.steps = {step: source for step, source in self.steps.items() if step not in set(map(CellStep, opening))}
        for step, heard in zip(opening, primer.heard, strict=True):
            self._note(step, heard if not self.spec.quiet else Heard((), heard.reports))
            self.reports += heard.reports

    def _note(self, cell: int, heard: Heard) -> None:
        self.heard.append(heard)
        self.outputs[cell] = heard.outputs
        self.found = {found.name: cell for found in heard.reports if isinstance(found, FileSubstituted)} | self.found

    async def _go(self, driver: Driver, judge: Driver | None = None) -> bool:
        limits = self.spec.limits
        deadline = driver.meter.seconds + limits.notebook_seconds - self.head_start
        for step, source in self.steps.items():
            is_cell, is_late = isinstance(step, CellStep), isinstance(step, CollectStep | CallStep | ExperimentsStep)
            seconds = limits.cell_seconds if is_late else min(limits.cell_seconds, deadline - driver.meter.seconds)
            out_of_time = Failure("time" if seconds == limits.cell_seconds else "notebook-time")
            if isinstance(step, TestStep) and self._has_looped(step.test[0]):
                seconds = min(seconds, limits.cell_seconds / _HASTE)
            if step in self.left_out or seconds <= 0:
                self.failures[step] = self.left_out.get(step, out_of_time)
                continue
            speaker = judge if judge and step in self.judged else driver
            try:
                if speaker is driver:
                    interrupted, outputs = await driver.step(source, seconds, not is_cell or is_only_checks(source))
                else:
                    interrupted, outputs = await speaker.step_with(self.judged[step], driver, source, seconds), ()
                reports = [*speaker.reports, *driver.reports]
                if any(isinstance(failure, Failure) and failure.stop == "memory" for failure in reports):
                    raise KernelLost("memory")  # What filled the memory is still in it.
            except KernelLost as lost:
                if lost.stop == "crash" and (await driver.was_killed() or await speaker.was_killed()):
                    self.killed_in = step
                    return True
                self.failures[step] = self.left_out[step] = out_of_time if lost.stop == "time" else Failure(lost.stop)
                return True
            failures = [failure for failure in speaker.reports if isinstance(failure, Failure)]
            if isinstance(step, CellStep) and (skipped := tuple(failure for failure in failures if failure.only_here)):
                self.skipped[step.index] = skipped
            failure = min(
                failures, key=lambda failure: failure.only_here, default=None
            )  # The notebook's own comes first.
            if interrupted:
                failure = replace(failure or out_of_time, stop=out_of_time.stop, error="", message="", only_here=False)
            elif failure and speaker is judge and failure.error != "KeyboardInterrupt":
                raise MachineFault(f"the test kernel failed ({failure.error}: {failure.message})")
            if failure:  # The other steps are the grader's own lines, and hold the hidden cases.
                is_own = is_cell or (is_late and not failure.code.startswith("__grader"))
                failure = replace(failure, only_here=failure.only_here and is_cell)
                self.failures[step] = failure if is_own else replace(failure, line=0, code="", raised_at=None)
            if isinstance(step, CellStep):
                self._note(step.index, Heard(outputs, tuple(driver.reports)))
            elif isinstance(step, ExperimentsStep):
                # Only what comes during its own step counts: a later one is told this question's right answer.
                heard = (driver.reports, speaker.reports if speaker is judge else ())
                self.tried[step.question] = [
                    [tried for tried in said if isinstance(tried, ExperimentResult)] for said in heard
                ]
            elif isinstance(step, TestStep) and not failure:
                self.cases.update((step.test, result) for result in speaker.reports if isinstance(result, TestResult))
            # A function that swallowed the interrupt still ran out of time.
            if is_cell or not (interrupted or self.tried):
                self.reports += driver.reports
            driver.reports.clear()
            speaker.reports.clear()
        return False

    def _has_looped(self, question: str) -> bool:
        return any(
            isinstance(step, TestStep) and step.test[0] == question and failure.stop == "time"
            for step, failure in self.failures.items()
        )

    def run(self, protections: tuple[str, ...]) -> Run:
        reports = self.reports
        return Run(
            answers={answer.name: answer for answer in reports if isinstance(answer, Answer)},
            failures={**self.left_out, **self.failures},
            left_out=self.left_out,
            outputs=self.outputs,
            remarks=frozenset(remark.topic for remark in reports if isinstance(remark, Remark)),
            names=next((names.names[:5000] for names in reversed(reports) if isinstance(names, DefinedNames)), ()),
            asked=tuple(asked for asked in reports if isinstance(asked, AskedQuestion)),
            redraws=tuple(
                redrawn for redrawn in reports if isinstance(redrawn, RedrawnData) and not redrawn.is_variant
            ),
            variants=tuple(redrawn for redrawn in reports if isinstance(redrawn, RedrawnData) and redrawn.is_variant),
            protections=protections,
            tests=self.cases,
            substituted_files=self.found,
            skipped=self.skipped,
        )


def _run(work: Coroutine[Any, Any, Made]) -> Made:
    with asyncio.Runner() as loop:
        # nbclient's tasks end with the kernel's loss, which has been dealt with.
        loop.get_loop().set_exception_handler(lambda *_: None)
        return loop.run(work)
