"""The one way to execute anything: run a notebook, and get plain data back."""

import base64
import os
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self, TypeAlias

import msgspec

from grader.model import Brief, Cell, Failure, GraderError, Run, Step
from grader.running.launch import Template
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


class Cancelled(BaseException):
    """The grader is stopping. Not an `Exception`, so that it is never recorded as a result."""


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
            self._check_in()
            if not self.cold and (not self._template or self._template.has_stopped()):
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
        from grader.running.attempt import Attempt  # nbclient is slow to import, and a rerun may need no kernel.

        protections = self.protections()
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
            attempt, template = Attempt(steps, brief, left_out), self.template()
            with tempfile.TemporaryDirectory(prefix="", dir=self._scratch.name, ignore_cleanup_errors=True) as name:
                folder = Path(name).resolve()
                _furnish(folder, data, brief)
                lost = attempt.go(folder, template, self._check_in)
            if lost and template and template.has_stopped():  # No fault of the notebook.
                raise template.failure()
            if not lost:
                break
        return attempt.run(protections)

    def _check_in(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled


def _furnish(folder: Path, data: Mapping[str, bytes], brief: Brief) -> None:
    (folder / "work").mkdir()
    (folder / "data").mkdir()
    (folder / "brief").write_bytes(msgspec.msgpack.encode(brief))
    for name, content in data.items():
        (folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "data" / name).write_bytes(content)
