"""The one way to execute anything: run a notebook, and get plain data back."""

import asyncio
import base64
import os
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self, TypeAlias

import msgspec

from grader.model import (
    Answer,
    Asked,
    Brief,
    Cell,
    Failure,
    GraderError,
    Names,
    Output,
    Redrawn,
    Remark,
    Run,
    Step,
)
from grader.running.driver import Cancelled, Driver, KernelLost
from grader.running.launch import Template, start_kernel
from grader.running.usage import exceeded
from grader.values.plain import Parcel

SandboxMode: TypeAlias = Literal["auto", "require", "off"]
PROTECTIONS = {
    "files": "read and change your files, solutions included",
    "network": "reach the network",
    "processes": "signal your other processes",
}
_RERUNS = 4
_FINISH = ""  # The step after the last cell.
_SOCKET_PATH_ROOM = 60  # A socket's path has about 100 bytes, and we add 40.


def missing_protections(held: Sequence[str]) -> str:
    """A plain warning, or nothing."""
    risks = [risk for name, risk in PROTECTIONS.items() if name not in held]
    return f"Student code is not fully confined here. It can {'; '.join(risks)}." if risks else ""


class Runner:
    """Safe to share between threads. It starts nothing until it is first needed."""

    def __init__(self, secrets: Sequence[Path] = (), sandbox: SandboxMode = "auto", cold: bool = False) -> None:
        self.secrets = [Path.home(), *secrets]
        self.sandbox = sandbox
        self.cold = cold or sys.platform != "linux"
        self.cancelled = threading.Event()
        self._lock = threading.Lock()
        self._template: Template | None = None
        roomy = os.name != "posix" or len(os.fsencode(tempfile.gettempdir())) < _SOCKET_PATH_ROOM
        self._scratch = tempfile.TemporaryDirectory(
            prefix="grader-", dir=None if roomy else "/tmp", ignore_cleanup_errors=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.cancelled.set()
        with self._lock:
            if self._template:
                self._template.close()
        self._scratch.cleanup()

    def template(self) -> Template | None:
        with self._lock:
            if self.cancelled.is_set():
                raise Cancelled
            if not self.cold and (not self._template or self._template.process.poll() is not None):
                self._template = Template(Path(self._scratch.name).resolve(), self.secrets, self.sandbox != "off")
            return self._template

    def start_early(self) -> None:
        """Lets the template warm up while the caller does other things. A failure shows at the first run."""

        def start() -> None:
            with suppress(Exception, Cancelled):
                self.template()

        threading.Thread(target=start).start()

    def protections(self) -> tuple[str, ...]:
        template = self.template()
        held: tuple[str, ...] = template.protections if template else ()
        if self.sandbox == "require" and (warning := missing_protections(held)):
            raise GraderError(f"{warning} Nothing was run, because of --sandbox require. See `grader doctor`.")
        return held

    def run(
        self,
        cells: Sequence[Cell],
        data: Mapping[str, bytes],
        brief: Brief,
        inputs: Mapping[str, Parcel] | None = None,
        left_out: Mapping[Step, Failure] | None = None,
    ) -> Run:
        """`inputs` are by function answer. A step that costs the kernel is left out of another try."""
        steps: dict[Step, str] = {
            index: cell.source for index, cell in enumerate(cells) if cell.kind == "code" and cell.source.strip()
        }
        steps[_FINISH] = "__grader_probe__.finish()"
        for name, parcel in (inputs or {}).items():
            steps[name] = (
                f"__grader_probe__.try_function({name!r}, {base64.b64encode(msgspec.msgpack.encode(parcel))!r})"
            )
        left_out = dict(left_out or {})
        for _ in range(_RERUNS + 1):
            attempt = _Attempt(steps, brief, left_out)
            with tempfile.TemporaryDirectory(prefix="", dir=self._scratch.name, ignore_cleanup_errors=True) as name:
                folder = Path(name).resolve()
                _furnish(folder, data, brief)
                lost = asyncio.run(self._drive(folder, attempt))
            if not lost:
                break
        return attempt.run(self.protections())

    async def _drive(self, folder: Path, attempt: "_Attempt") -> bool:
        self.protections()
        limits = attempt.brief.limits
        manager = await start_kernel(folder, self.template())
        pid: int = getattr(manager.provisioner, "pid", 0)
        driver = Driver(manager, limits, self.cancelled, lambda: exceeded(pid, folder / "work", limits))
        try:
            await driver.connect()
            return await attempt.go(driver)
        finally:
            await driver.close()


def _furnish(folder: Path, data: Mapping[str, bytes], brief: Brief) -> None:
    (folder / "work").mkdir()
    (folder / "data").mkdir()
    (folder / "brief").write_bytes(msgspec.msgpack.encode(brief))
    for name, content in data.items():
        (folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "data" / name).write_bytes(content)


class _Attempt:
    """One pass through the steps, in one kernel."""

    def __init__(self, steps: dict[Step, str], brief: Brief, left_out: dict[Step, Failure]) -> None:
        self.steps = steps
        self.brief = brief
        self.left_out = left_out
        self.failures: dict[Step, Failure] = {}
        self.outputs: dict[int, tuple[Output, ...]] = {}
        self.reports: list[object] = []

    async def go(self, driver: Driver) -> bool:
        """Whether the kernel was lost, in which case that step has been added to `left_out`."""
        limits = self.brief.limits
        deadline = time.monotonic() + limits.notebook_seconds
        for step, source in self.steps.items():
            is_cell = isinstance(step, int)
            seconds = min(limits.cell_seconds, deadline - time.monotonic()) if is_cell else limits.cell_seconds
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
                self.failures[step] = self.left_out[step] = out_of_time if lost.stop == "time" else Failure(lost.stop)
                return True
            if interrupted:
                failure = msgspec.structs.replace(failure or out_of_time, stop=out_of_time.stop, error="", message="")
            if failure:
                self.failures[step] = failure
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
