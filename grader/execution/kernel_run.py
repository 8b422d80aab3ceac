"""One pass through a notebook's steps in a fresh kernel, with a test kernel beside it if there are tests.

A step is a cell, a test, or a line of the grader's own. If a step loses the kernel, `Runner.run` makes another pass
without it.
"""

import asyncio
import socket
from collections.abc import Callable, Collection, Coroutine, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from grader.common.base import MachineFault, Output
from grader.common.exercise_tests import TestId
from grader.common.experiments import IsEnough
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
    SeenResult,
    Step,
    TestResult,
    TestStep,
)
from grader.execution.client.channels import KernelLost
from grader.execution.client.driver import Driver
from grader.execution.client.resource_usage import Meter
from grader.execution.startup.checkpoint_kernels import CellRecord, CheckpointKernel
from grader.execution.startup.launch import KernelSource
from grader.execution.startup.provisioner import start_kernel
from grader.notebooks.check_calls import is_only_checks

Returned = TypeVar("Returned")
_SHORTER_AFTER_TIMEOUT = (
    10  # After a time-out, a question's other tests must not use up the time of the later questions.
)
_AFTER_THE_CELLS = (CollectStep, CallStep, ExperimentsStep)  # These run even when the notebook's time is used up.


class KernelPass:
    """Runs the steps once, and collects their outputs, reports and failures."""

    def __init__(
        self,
        steps: dict[Step, str],
        test_kernel_steps: dict[Step, str],
        spec: RunSpec,
        left_out: dict[Step, Failure],
        is_enough: IsEnough | None = None,
    ) -> None:
        """`test_kernel_steps` has what the test kernel runs during some of the steps.

        Those in `left_out` aren't run.
        """
        self.steps = steps
        self.test_kernel_steps = test_kernel_steps
        self.spec = spec
        self.left_out = left_out
        self.is_enough = is_enough
        self.failures: dict[Step, Failure] = {}
        self.skipped: dict[int, tuple[Failure, ...]] = {}
        self.outputs: dict[int, tuple[Output, ...]] = {}
        self.seen: dict[int, tuple[SeenResult, ...]] = {}
        self.first_seen: dict[str, Answer] = {}  # By digest.
        self.test_results: dict[TestId, TestResult] = {}
        self.substituted_files: dict[str, int] = {}
        self.experiment_reports: dict[
            str, list[list[ExperimentResult]]
        ] = {}  # By question, from each of the two kernels.
        self.reports: list[object] = []
        self.cell_records: list[CellRecord] = []
        self.checkpoint_seconds = 0.0  # What the shared first cells took, which counts as the notebook's time.
        self.killed_in: Step | None = None

    def run_in(
        self, kernels: Sequence[tuple[Path, KernelSource | None]], raise_if_cancelled: Callable[[], None]
    ) -> bool:
        """Starts a kernel in each of these folders and runs the steps. Returns whether a kernel was lost.

        The step that lost it is then in `left_out` or, if the kernel was killed from outside, in `killed_in`.
        """

        async def drive() -> bool:
            async with AsyncExitStack() as stack:
                meter, drivers = Meter(self.spec.limits), []
                ends = map(stack.enter_context, socket.socketpair()) if self.test_kernel_steps else iter([None])
                for (folder, forker), test_socket in zip(kernels, list(ends), strict=True):
                    manager = await start_kernel(folder, forker, test_socket)
                    meter.add(getattr(manager.provisioner, "pid", 0), folder / "work")
                    drivers.append(Driver(manager, self.spec, meter, raise_if_cancelled))
                    stack.push_async_callback(drivers[-1].close)
                    if test_socket:
                        test_socket.close()
                for driver in drivers:
                    await driver.connect()
                return await self._run_steps(*drivers)

        return _run_async(drive())

    def make_checkpoint(
        self, folder: Path, fork_server: KernelSource, raise_if_cancelled: Callable[[], None]
    ) -> CheckpointKernel | None:
        """Runs the steps, and keeps the kernel to fork others from. None if one fails or it can't be forked."""

        async def drive() -> CheckpointKernel | None:
            ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            async with AsyncExitStack() as stack:
                stack.enter_context(ours)
                with theirs:
                    manager = await start_kernel(folder, fork_server, theirs, as_checkpoint=True)
                forked: Any = manager.provisioner
                driver = Driver(manager, self.spec, meter := Meter(self.spec.limits), raise_if_cancelled)
                stack.push_async_callback(driver.close)
                meter.add(forked.pid, folder / "work")
                await driver.connect()
                if await self._run_steps(driver) or self.failures or not await driver.stop_as_checkpoint(ours):
                    return None
                lifeline, forked.line = forked.line, None
                return CheckpointKernel(ours.dup(), lifeline, forked.pid, self.cell_records, meter.seconds)

        return _run_async(drive())

    def go_on_from(self, checkpoint: CheckpointKernel, first_cells: Collection[int]) -> None:
        """Takes over the results of the first cells from a checkpoint kernel, and drops those steps."""
        self.checkpoint_seconds = checkpoint.seconds
        self.steps = {
            step: source for step, source in self.steps.items() if step not in set(map(CellStep, first_cells))
        }
        for step, records in zip(first_cells, checkpoint.cell_records, strict=True):
            self._record_cell(step, records if not self.spec.quiet else CellRecord((), records.reports))
            self.reports += records.reports

    def _record_cell(self, cell: int, records: CellRecord) -> None:
        self.cell_records.append(records)
        self.outputs[cell] = records.outputs
        if seen := tuple(report for report in records.reports if isinstance(report, SeenResult)):
            self.seen[cell] = tuple(
                replace(each, answer=self.first_seen.setdefault(each.answer.digest, each.answer))
                if each.answer.captions is None  # The digest leaves those out.
                else each
                for each in seen
            )
        self.substituted_files = {
            found.name: cell for found in records.reports if isinstance(found, FileSubstituted)
        } | self.substituted_files

    async def _run_steps(self, driver: Driver, test_driver: Driver | None = None) -> bool:
        """Runs each step within its time limit. Returns whether a kernel was lost, which ends the pass."""
        limits = self.spec.limits
        deadline = driver.meter.seconds + limits.notebook_seconds - self.checkpoint_seconds
        for step, source in self.steps.items():
            seconds = limits.cell_seconds
            if not isinstance(step, _AFTER_THE_CELLS):
                seconds = min(seconds, deadline - driver.meter.seconds)
            out_of_time = Failure("time" if seconds == limits.cell_seconds else "notebook-time")
            if isinstance(step, TestStep) and self._has_looped(step.test[0]):
                seconds = min(seconds, limits.cell_seconds / _SHORTER_AFTER_TIMEOUT)
            if step in self.left_out or seconds <= 0:
                self.failures[step] = self.left_out.get(step, out_of_time)
                continue

            lead = test_driver if test_driver and step in self.test_kernel_steps else driver  # Its result counts.
            try:
                if lead is driver:
                    is_command = not isinstance(step, CellStep) or is_only_checks(source)
                    is_enough = self.is_enough if isinstance(step, ExperimentsStep) else None
                    interrupted, outputs = await driver.step(source, seconds, is_command, is_enough)
                else:
                    interrupted, outputs = (
                        await lead.step_with(self.test_kernel_steps[step], driver, source, seconds),
                        (),
                    )
                reports = [*lead.reports, *driver.reports]
                if any(isinstance(report, Failure) and report.stop == "memory" for report in reports):
                    raise KernelLost("memory")  # What filled the memory is still in it.
            except KernelLost as lost:
                if lost.stop == "crash" and (await driver.was_killed() or await lead.was_killed()):
                    self.killed_in = step
                else:
                    self.failures[step] = self.left_out[step] = (
                        out_of_time if lost.stop == "time" else Failure(lost.stop)
                    )
                return True

            self._record_failure(step, lead.reports, out_of_time if interrupted else None, lead is test_driver)
            if isinstance(step, CellStep):
                self._record_cell(step.index, CellRecord(outputs, tuple(driver.reports)))
            elif isinstance(step, ExperimentsStep):
                # Only what comes during its own step counts: a later one is told this question's right answer.
                self.experiment_reports[step.question] = [
                    [report for report in sent if isinstance(report, ExperimentResult)]
                    for sent in (driver.reports, lead.reports if lead is test_driver else ())
                ]
            elif isinstance(step, TestStep) and step not in self.failures:
                self.test_results.update(
                    (step.test, report) for report in lead.reports if isinstance(report, TestResult)
                )
            # A function that swallowed the interrupt still ran out of time.
            if isinstance(step, CellStep) or not (interrupted or self.experiment_reports):
                self.reports += driver.reports
            driver.reports.clear()
            lead.reports.clear()
        return False

    def _record_failure(
        self, step: Step, reports: Sequence[object], timeout: Failure | None, is_test_kernel: bool
    ) -> None:
        """Records why a step failed, if it did, and which of a cell's lines were skipped."""
        failures = [report for report in reports if isinstance(report, Failure)]
        if isinstance(step, CellStep) and (skipped := tuple(failure for failure in failures if failure.only_here)):
            self.skipped[step.index] = skipped
        # An error that ended the cell comes before one whose line was skipped.
        failure = min(failures, key=lambda failure: failure.only_here, default=None)
        if timeout:
            failure = replace(failure or timeout, stop=timeout.stop, error="", message="", only_here=False)
        elif failure and is_test_kernel and failure.error != "KeyboardInterrupt":
            raise MachineFault(f"the test kernel failed ({failure.error}: {failure.message})")
        if failure and not isinstance(step, CellStep):
            failure = replace(failure, only_here=False)
            if not isinstance(step, _AFTER_THE_CELLS) or failure.code.startswith("__grader"):
                failure = replace(failure, line=0, code="", raised_at=None)  # The grader's own lines hold hidden cases.
        if failure:
            self.failures[step] = failure

    def _has_looped(self, question: str) -> bool:
        """Whether one of this question's tests has already run out of time."""
        return any(
            isinstance(step, TestStep) and step.test[0] == question and failure.stop == "time"
            for step, failure in self.failures.items()
        )

    def result(self, protections: tuple[str, ...]) -> Run:
        """Returns all that this pass collected."""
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
            tests=self.test_results,
            substituted_files=self.substituted_files,
            skipped=self.skipped,
            seen=self.seen,
        )


def _run_async(work: Coroutine[Any, Any, Returned]) -> Returned:
    with asyncio.Runner() as loop:
        # nbclient's tasks end with the kernel's loss, which has been dealt with.
        loop.get_loop().set_exception_handler(lambda *_: None)
        return loop.run(work)
