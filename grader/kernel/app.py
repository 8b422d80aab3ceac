"""A real ipykernel with the probe installed. Run as a module, it is the cold start."""

import builtins
import os
import random
import shutil
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import zmq
from ipykernel.compiler import XCachingCompiler
from ipykernel.iostream import IOPubThread
from ipykernel.ipkernel import IPythonKernel
from ipykernel.kernelapp import IPKernelApp
from traitlets.config import Config

import grader
from grader.kernel import probe
from grader.kernel.output import Allowance, CappedStream
from grader.kernel.overrides import HOOK, Overrider
from grader.kernel.shell import GradingShell
from grader.model import Brief, Remark, Report

_CONFIG = Config(
    HistoryManager={"enabled": False},
    IPKernelApp={"outstream_class": "grader.kernel.output.CappedStream", "capture_fd_output": False},
    Kernel={"_execute_sleep": 0.0},
    InteractiveShell={"cache_size": 0},
)


class _Kernel(IPythonKernel):
    shell_class = GradingShell


class _App(IPKernelApp):
    kernel_class = _Kernel
    listeners: Sequence[int] = ()

    def _bind_socket(self, s: Any, port: int) -> Any:
        s.sndhwm = 0  # Never drop a report because the grader reads slowly.
        if self.listeners:
            # The grader listens on our behalf, so a confined kernel needs no access to any socket's path.
            s.setsockopt(zmq.USE_FD, self.listeners[port - 1])
        return super()._bind_socket(s, port)  # type: ignore[no-untyped-call]

    def init_iopub(self, context: Any) -> None:
        """Without the TCP port that ipykernel opens for the output of child processes."""
        socket = context.socket(zmq.XPUB)
        self._bind_socket(socket, self.iopub_port)
        self.iopub_thread = IOPubThread(socket, pipe=False, session=self.session)
        self.iopub_thread.start()
        self.iopub_socket = self.iopub_thread.background_socket

    def init_heartbeat(self) -> None:
        """The grader watches the process itself."""

    def write_connection_file(self, **_: Any) -> None:
        """The grader wrote it."""

    def load_config_file(self, *_: Any, **__: Any) -> None:
        """No setting of this machine may change a mark."""


def prepared_shell() -> GradingShell:
    if not GradingShell.initialized():
        sys.modules["debugpy"] = None  # type: ignore[assignment]  # The kernel then starts no debugger.
        GradingShell.instance(config=_CONFIG, compiler_class=XCachingCompiler).prepare()
    return GradingShell.instance()


def read_brief(folder: Path) -> Brief:
    return msgspec.msgpack.decode((folder / "brief").read_bytes(), type=Brief)


def serve(folder: Path, brief: Brief, listeners: Sequence[int] = ()) -> None:
    """Runs until it is killed. `folder` holds `connection.json`, `data/` and an empty `work/`."""
    _move_into(folder)
    shell = prepared_shell()
    app: Any = _App.instance(
        config=_CONFIG, connection_file=str(folder / "connection.json"), profile_dir=shell.profile_dir
    )
    app.listeners = listeners
    with warnings.catch_warnings(action="ignore"):
        app.initialize([])
    shell.kernel = app.kernel
    _install_probe(app, shell, brief)
    random.seed(brief.seed)
    np.random.seed(brief.seed)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Until now it was the grader's log.
    app.start()


def _move_into(folder: Path) -> None:
    """The data is then `NAME`, `data/NAME` and `../data/NAME`, as students variously write."""
    work, data = folder / "work", folder / "data"
    os.chdir(work)
    os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(work)))
    sys.modules["tempfile"].tempdir = None  # type: ignore[attr-defined]
    for source in {"data": data, **{each.name: each for each in data.iterdir()}}.values():
        if os.name == "posix":
            (work / source.name).symlink_to(source)
        else:  # Links take a privilege on Windows.
            (shutil.copytree if source.is_dir() else shutil.copy)(source, work / source.name)


def _install_probe(app: _App, shell: GradingShell, brief: Brief) -> None:
    send, kernel = app.session.send, app.kernel

    def report(record: Report) -> None:
        # A message type of its own: `%%capture` and a redirected stdout don't touch it.
        buffers = [msgspec.msgpack.encode(record)]
        send(kernel.iopub_socket, "grader_report", {}, parent=kernel.get_parent("shell"), buffers=buffers)

    allowance = Allowance(
        0 if brief.quiet else brief.limits.output_kb * 1024,
        on_cut=lambda: None if brief.quiet else report(Remark("output")),
    )
    CappedStream.allowance = allowance
    app.session.send = allowance.guard(send)
    shell.events.register("pre_run_cell", allowance.new_cell)
    shell.report, shell.quiet, shell.known_pictures = report, brief.quiet, brief.pictures
    if brief.quiet and shell.display_formatter:
        shell.display_formatter.format = lambda *_, **__: ({}, {})  # type: ignore[method-assign]
    probe.active = probe.Probe(brief, shell.user_ns, report)
    # As builtins they outlive a deleted first cell and `%reset`.
    vars(builtins).update({name: getattr(grader, name) for name in grader.__all__}, __grader_probe__=probe.active)
    if brief.overrides:
        overrider = Overrider(brief.overrides)
        vars(builtins)[HOOK] = overrider.replace
        shell.ast_transformers.append(overrider)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), read_brief(Path(sys.argv[1])))
