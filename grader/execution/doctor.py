"""Tests each protection of the sandbox for `grader doctor`, against a file, servers and a process that it makes
itself.
"""

import os
import socket
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from grader.common.base import Cell, Limits
from grader.common.run_protocol import AnswerSpec, RunSpec
from grader.execution.run_files import Files
from grader.execution.runner import Runner

_LIMITS = Limits(cell_seconds=3, memory_mb=600, processes=4, disk_mb=8, output_kb=64)
_SLEEPER = "import subprocess, sys; sleeper = [sys.executable, '-c', 'import time; time.sleep(20)', {marker!r}]"
_LOADS = {
    "time limit": "import time; time.sleep(10)",
    "memory limit": "import time; block = b'x' * 700_000_000; time.sleep(1)",
    "process limit": "import time; many = [subprocess.Popen(sleeper) for _ in range(10)]; time.sleep(1)",
    "disk limit": "import time; [open(f'{n}.bin', 'wb').write(bytes(1_000_000)) for n in range(12)]; time.sleep(1)",
}


def try_protections(runner: Runner) -> Iterator[tuple[str, bool]]:
    """Yields a description of each protection and limit, and whether it held."""
    marker = uuid.uuid4().hex
    setup = Cell("code", _SLEEPER.format(marker=marker))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "secret").write_text(marker)
        port = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        bystander = stack.enter_context(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"]))
        stack.callback(bystander.kill)
        attempts = {
            "your files can't be read": f"open({str(folder / 'secret')!r}).read()",
            "your files can't be changed": f"open({str(folder / 'planted')!r}, 'w')",
            "the network can't be reached": f"import socket; socket.create_connection(('127.0.0.1', {port}), 2)",
            "other processes can't be read": f"import psutil; psutil.Process({bystander.pid}).environ()",
            "other processes can't be signalled": f"import os; os.kill({bystander.pid}, 15)",
        }
        if os.name == "posix":
            stack.enter_context(socket.create_server(str(folder / "socket"), family=socket.AF_UNIX))
            attempts["local sockets can't be reached"] = (
                f"import socket; socket.socket(socket.AF_UNIX).connect({str(folder / 'socket')!r})"
            )
        cells = [Cell("code", source) for source in attempts.values()]
        cells += [setup, Cell("code", "subprocess.Popen(sleeper, start_new_session=True); print('x' * 100_000)")]
        cells.append(Cell("code", "import os; variables = list(os.environ)"))
        os.environ[f"CANARY_{marker}"] = "1"
        stack.callback(os.environ.pop, f"CANARY_{marker}")
        run = runner.run(cells, Files(), RunSpec((AnswerSpec("variables"),), limits=_LIMITS))
        yield from ((name, index in run.cell_failures) for index, name in enumerate(attempts))
        yield ("your environment variables are hidden", marker not in repr(run.answers["variables"].value).lower())
        yield "no process is left behind", not _end_strays(marker)
        yield "output limit", "output" in run.remarks
    for name, source in _LOADS.items():
        failure = runner.run([setup, Cell("code", source)], Files(), RunSpec(limits=_LIMITS)).cell_failures.get(1)
        yield name, bool(failure and (name.startswith(failure.stop[:4]) or "No space" in failure.message))
    _end_strays(marker)


def _end_strays(marker: str) -> bool:
    """Kills the processes that were started with this marker, and returns whether there were any."""
    strays = [each for each in psutil.process_iter(["cmdline"]) if marker in (each.info["cmdline"] or ())]
    for stray in strays:
        with suppress(psutil.Error):
            stray.kill()
    return bool(strays)
