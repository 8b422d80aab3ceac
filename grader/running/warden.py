"""One small process beside each kernel. It ends all that the kernel started, even if the grader is killed."""

import os
import select
import signal
import socket
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from grader.kernel.app import read_brief, serve
from grader.sandbox.layers import Sandbox


def keep(folder: Path, sandbox: Sandbox, line: socket.socket, listeners: Sequence[int]) -> None:
    """Sends its process id down `line`, takes signal numbers from it, and ends with it or with the kernel."""
    brief = read_brief(folder)
    line.send(str(os.getpid()).encode())
    init = sandbox.before_fork()
    if (kernel := os.fork()) == 0:
        try:
            line.close()
            sandbox.confine(folder, brief.limits)
            serve(folder, brief, listeners)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    for descriptor in listeners:
        os.close(descriptor)
    with suppress(OSError):
        while not os.waitid(os.P_PID, kernel, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if select.select([line], [], [], 0.05)[0]:
                if not (order := line.recv(1)):
                    break
                os.killpg(kernel, order[0])
    _end_all(init, kernel)


def _end_all(init: int | None, kernel: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(init or -kernel, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            # Without a namespace, a process may have left the group. As an orphan it comes to us.
            for stray in () if init else psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    stray.kill()
            os.wait()
