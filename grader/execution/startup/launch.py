"""Starts the fork server, and asks it for kernels. Neither inherits the grader's environment variables."""

import json
import os
import select
import site
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from grader.common.base import MachineFault

AS_CHECKPOINT = b"checkpoint:"
_INHERITED = ("PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "SYSTEMROOT", "PATHEXT")
_ONE_THREAD = (
    "POLARS_MAX_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def clean_environment(scratch: Path) -> dict[str, str]:
    """Returns a kernel's environment: no secrets, one thread for each library, and fixed seeds and time zone."""
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **dict.fromkeys((*_ONE_THREAD, "LOKY_MAX_CPU_COUNT", "PYTHONUTF8", "PYTHONSAFEPATH", "PIP_NO_INDEX"), "1"),
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR"), str(scratch)),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "PYTHONHASHSEED": "0",
        "PYTHON_CPU_COUNT": "2",
        "PYTHONUSERBASE": site.getuserbase(),
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "MPLCONFIGDIR": str(platformdirs.user_cache_path("grader-kit") / "matplotlib"),  # Its list of fonts.
        "PLOTLY_RENDERER": "plotly_mimetype",  # Or each notebook would put out megabytes of script.
        "NBGRADER_EXECUTION": "autograde",  # Lessons look for it, to skip what is slow.
        "TZ": "UTC",
    }


class KernelSource:
    """The grader's handle on a process that forks kernels: the fork server, or a checkpoint kernel."""

    control: socket.socket
    has_kernels_to_end = False
    is_retired = False

    def ask_for_kernel(self, folder: Path, sockets: Sequence[socket.socket], as_checkpoint: bool) -> None:
        """Asks for a kernel that works in `folder`, and hands these sockets over to it."""
        self.has_kernels_to_end = True
        request = (AS_CHECKPOINT if as_checkpoint else b"") + os.fsencode(folder)
        first, *rest = (each.fileno() for each in sockets)
        with open(folder / "spec", "rb") as spec:
            try:
                socket.send_fds(self.control, [request], [first, spec.fileno(), *rest])
            except ConnectionError:
                raise self.failure() from None

    def has_stopped(self) -> bool:
        # It says nothing after its first reply, so anything to read means that it has ended.
        poll = select.poll()
        poll.register(self.control, select.POLLIN)
        return bool(poll.poll(0))

    def failure(self) -> MachineFault:
        return MachineFault("the process that starts kernels has stopped.")


class ForkClient(KernelSource):
    """Starts the fork server, and learns from it which protections hold."""

    def __init__(self, scratch: Path, secrets: Sequence[Path], **settings: object) -> None:
        self.log = scratch / "fork_server.log"
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, open(self.log, "wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "grader.execution.startup.fork_server", str(theirs.fileno()), scratch],
                env=clean_environment(scratch),
                cwd=scratch,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )
        reply = b""
        with suppress(ConnectionError):  # Its log says why.
            settings = {"secrets": [str(path.resolve()) for path in secrets], **settings}
            self.control.send(json.dumps(settings).encode())
            reply = self.control.recv(1 << 16)
        if not reply:
            raise self.failure()
        protections, self.layers, self.failures = json.loads(reply)
        self.protections: tuple[str, ...] = tuple(protections)

    def failure(self) -> MachineFault:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(2)  # It may still be writing.
        last_words = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
        return MachineFault(f"{super().failure()} {last_words}")

    def close(self) -> None:
        self.control.close()
        if not self.has_kernels_to_end:
            self.process.kill()  # It would notice only after warming up.
        self.process.wait()
