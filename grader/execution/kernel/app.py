"""The kernel in which notebooks are graded: an ipykernel with the grader's reporter and limits installed.

It leaves out what only a front end needs: the control, heartbeat and stdin channels, the debugger, and their threads.
All but its sockets can be made ahead of time, in the fork server. Where there is no fork server, this module is run as
a program.
"""

import asyncio
import builtins
import json
import logging
import multiprocessing
import os
import random
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec
import numpy as np
import traitlets
import zmq
from ipykernel import ipkernel
from ipykernel.parentpoller import ParentPollerUnix, ParentPollerWindows
from traitlets.config import Config

from grader.common.run_protocol import Remark, Report, RunSpec
from grader.execution import messages
from grader.execution.kernel.answer_reporter import AnswerReporter
from grader.execution.kernel.assertions import SUPPRESSOR, AssertionSuppressor
from grader.execution.kernel.fake_modules import FakeModules
from grader.execution.kernel.output_limit import CappedSession, CappedStream
from grader.execution.kernel.result_watcher import WATCHER, ResultWatcher
from grader.execution.kernel.rounding_mode import round_towards_zero
from grader.execution.kernel.running_tests import TestCommands
from grader.execution.kernel.shell import GradingShell
from grader.execution.kernel.solution_reporter import SolutionReporter
from grader.execution.kernel.workspace import Workspace
from grader.execution.unused_imports import skip_unused_imports
from grader.notebooks.overrides import HOOK, Overrider
from grader.student import api


class _Kernel(ipkernel.IPythonKernel):
    shell_class = GradingShell
    shell_stream = traitlets.Any()  # A plain socket.
    _supports_kernel_subshells = False
    shell: Any
    session: Any
    pre_handler_hook: Any  # These two heed and ignore interrupts.
    post_handler_hook: Any

    async def run_command(self, source: str) -> None:
        """Runs a line of the grader's own as plain Python, and replies when it is done."""
        self.session.new_cell()
        with suppress(KeyboardInterrupt):  # It may come just too late.
            try:
                self.pre_handler_hook()
                await self.shell.run_plain(source)
            finally:
                self.post_handler_hook()
        self.session.send(self.iopub_socket, messages.COMMAND, {})


@cache
def prepared_kernel() -> Any:
    """Returns the process's one kernel, set up as far as it can be without sockets or a notebook."""
    sys.modules["debugpy"] = None  # type: ignore[assignment]
    skip_unused_imports()  # plotly imports nbformat to show a figure.
    kernel = _Kernel.instance(
        config=Config(HistoryManager={"enabled": False}, Kernel={"_execute_sleep": 0.0}),
        session=CappedSession(key=b""),
        log=logging.Logger("kernel", logging.CRITICAL),
        shell_channel_thread=SimpleNamespace(parent_thread=threading.main_thread()),  # For a top-level `await`.
    )
    # ipykernel asks this of one method for every cell, which is a twentieth of a small cell's time.
    if accepts := vars(ipkernel).get("_accepts_parameters"):
        answers = cache(accepts)
        vars(ipkernel)["_accepts_parameters"] = lambda method, names: answers(method, tuple(names))
    kernel.shell.prepare()
    # As builtins they outlive a deleted first cell and `%reset`.
    vars(builtins).update({name: getattr(api, name) for name in api.__all__})
    if sys.platform == "linux":  # Only a fork can run a function defined in a notebook.
        multiprocessing.set_start_method("fork", force=True)
    return kernel


def read_spec(source: Path | int) -> RunSpec:
    with open(source, "rb") as file:
        return msgspec.msgpack.decode(file.read(), type=RunSpec)


def serve(folder: Path, spec: RunSpec, listeners: Sequence[int] = (), test_socket: int | None = None) -> None:
    """Runs what the grader sends until the kernel is killed or, in a checkpoint kernel, told to stop.

    Each fork of a checkpoint kernel then calls this again. `folder` holds `data/`, an empty `work/` and, without
    `listeners`, `connection.json`. `test_socket` leads to the other kernel of a pair.
    """
    kernel = prepared_kernel()
    context = zmq.Context()
    shell, iopub = context.socket(zmq.ROUTER), context.socket(zmq.XPUB)
    iopub.sndhwm = 0  # Never drop a report because the grader reads slowly.
    if listeners:
        # The grader listens on our behalf, so a confined kernel needs no access to any socket's path.
        for socket, listener in zip((shell, iopub), listeners, strict=True):
            socket.setsockopt(zmq.USE_FD, listener)
            socket.bind("ipc://inherited")
    else:
        info = json.loads((folder / "connection.json").read_bytes())
        kernel.session.key = info["key"].encode()
        host = f"{info['transport']}://{info['ip']}{':' if info['transport'] == 'tcp' else '-'}"
        for socket, channel in zip((shell, iopub), messages.CHANNELS, strict=True):
            socket.bind(host + str(info[f"{channel}_port"]))
    kernel.shell_stream = shell
    kernel.iopub_socket = kernel.shell.displayhook.pub_socket = kernel.shell.display_pub.pub_socket = iopub
    if not api.recorder:
        _set_up_once(kernel, folder, spec)
    _configure(kernel, spec, test_socket)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The kernel heeds it while a cell runs.
    os.dup2(nowhere := os.open(os.devnull, os.O_WRONLY), 2)  # Until now it was the grader's log.
    os.close(nowhere)
    iopub.recv()  # The grader has subscribed.
    kernel.session.send(iopub, "status", {"execution_state": "starting"})

    async def dispatch() -> None:
        while (frames := shell.recv_multipart(copy=False))[-1].bytes != messages.STOP:
            kernel.shell.start_step()
            if frames[1].bytes == messages.COMMAND.encode():
                await kernel.run_command(frames[2].bytes.decode())
            else:
                await kernel.dispatch_shell(frames)

    asyncio.run(dispatch())
    context.destroy(linger=0)


def _set_up_once(kernel: Any, folder: Path, spec: RunSpec) -> None:
    """Sets up the output limits, the reporter, the folder and the seeds. A checkpoint's forks inherit them."""
    session, shell = kernel.session, kernel.shell

    def publish(kind: str, content: dict[str, str], *buffers: bytes) -> None:
        session.send(kernel.iopub_socket, kind, content, parent=kernel.get_parent("shell"), buffers=list(buffers))

    def report(record: Report) -> None:
        publish(messages.REPORT, {}, msgspec.msgpack.encode(record))

    os.chdir(folder / "work")
    session.open(spec.limits.output_kb * 1024, on_cut=lambda: report(Remark("output")))
    sys.stdout = sys.stderr = CappedStream(session, lambda text: publish("stream", {"name": "stdout", "text": text}))
    shell.events.register("pre_run_cell", session.new_cell)
    shell.report = report
    reporter = (AnswerReporter if spec.role in ("student", "test_kernel") else SolutionReporter)(
        spec, shell.user_ns, report
    )
    api.recorder = vars(builtins)["__grader_reporter__"] = reporter
    shell.watcher = vars(builtins)[WATCHER] = ResultWatcher(reporter)
    vars(builtins)[HOOK] = Overrider(spec, shell.user_ns, report)
    if spec.other_data:
        vars(builtins)[SUPPRESSOR] = AssertionSuppressor(shell.showtraceback)
        shell.ast_transformers.append(vars(builtins)[SUPPRESSOR])
    if spec.other_rounding:
        round_towards_zero()
    workspace = Workspace(folder, report)
    workspace.populate(spec.is_as_laid_out)
    if spec.role != "test_kernel":
        workspace.redirect_paths()
    FakeModules(report, lambda: {name: workspace.work / name for name in workspace.names}).install()
    if spec.before_each_cell:
        seeding = compile(spec.before_each_cell, "<seeds>", "exec")
        shell.events.register("pre_run_cell", lambda cell: exec(seeding if cell.store_history else "", shell.user_ns))
    random.seed(spec.seed)
    np.random.seed(spec.seed)
    vars(np.random.bit_generator)["randbits"] = random.Random(spec.seed).getrandbits  # For a bare `default_rng()`.


def _configure(kernel: Any, spec: RunSpec, test_socket: int | None) -> None:
    """Applies the settings that may differ between the forks of one checkpoint kernel."""
    kernel.session.pid = os.getpid()
    if spec.quiet:
        kernel.session.open(0, on_cut=lambda: None)
        kernel.shell.display_formatter.format = lambda *_, **__: ({}, {})
    vars(builtins)["__grader_reporter__"].configure(spec)
    (overrider := vars(builtins)[HOOK]).configure(spec)
    if spec.overrides and overrider not in kernel.shell.ast_transformers:
        kernel.shell.ast_transformers.insert(0, overrider)
    vars(builtins)["__grader_tests__"] = TestCommands(spec, kernel.shell, test_socket)


if __name__ == "__main__":
    # Ends with the grader and, on Windows, turns its interrupts into signals.
    if os.name == "posix":
        ParentPollerUnix().start()
    else:
        ParentPollerWindows(int(os.environ["JPY_INTERRUPT_EVENT"]), int(os.environ["JPY_PARENT_PID"])).start()
    serve(Path(sys.argv[1]).parent, read_spec(Path(sys.argv[1]).with_name("spec")), (), *map(int, sys.argv[2:]))
