"""Starts a kernel through a Jupyter provisioner: as a confined fork on Linux, and elsewhere as a new process."""

import asyncio
import os
import socket
import struct
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil
from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning.local_provisioner import LocalProvisioner
from jupyter_client.provisioning.provisioner_base import KernelProvisionerBase

from grader.common.base import MachineFault
from grader.execution.messages import CHANNELS, LeanSession
from grader.execution.startup.launch import KernelSource, clean_environment

_PORTS = {"shell_port": 1, "iopub_port": 2, "stdin_port": 3, "control_port": 4, "hb_port": 5}
_SIGNAL_BYTES = 1  # An exit status has four.


class _Forked(KernelProvisionerBase):
    """A provisioner that gets its kernel from the fork server, and controls it over the socket `line`.

    The fork server sends back each signal's number once it is forwarded, and the exit status once the kernel is gone.
    """

    fork_server: KernelSource
    folder: Path
    test_socket: socket.socket | None = None
    line: socket.socket | None = None
    as_checkpoint = False
    pid = 0
    status: int | None = None
    unconfirmed_signals = 0

    @property
    def has_process(self) -> bool:
        return self.line is not None

    async def pre_launch(self, **kwargs: Any) -> dict[str, Any]:
        return {"cmd": []}

    async def launch_kernel(self, cmd: list[str], **kwargs: Any) -> KernelConnectionInfo:
        manager: Any = self.parent
        self.line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, ExitStack() as stack:
            listeners = [stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in CHANNELS]
            for listener, channel in zip(listeners, CHANNELS, strict=True):
                listener.bind(f"{manager.ip}-{_PORTS[f'{channel}_port']}")
                listener.listen()
            self.fork_server.ask_for_kernel(
                self.folder, [theirs, *listeners, *filter(None, [self.test_socket])], self.as_checkpoint
            )
        self.line.setblocking(False)
        reply = b""
        with suppress(ConnectionError):
            reply = await asyncio.get_running_loop().sock_recv(self.line, 32)
        if not reply:
            raise self.fork_server.failure()
        (self.pid,) = struct.unpack("i", reply)
        if self.pid <= 1:  # How it ended, before it could say who it was.
            raise MachineFault("a kernel ended as it started")
        info: KernelConnectionInfo = manager.get_connection_info()
        return info

    async def poll(self) -> int | None:
        with suppress(BlockingIOError):
            with suppress(ConnectionError):
                while len(reply := self.line.recv(32) if self.line else b"") == _SIGNAL_BYTES:
                    self.unconfirmed_signals -= 1
                if reply:
                    (self.status,) = struct.unpack("i", reply)
            return self.status or 0
        return None

    async def wait(self) -> int | None:
        if self.line:
            with suppress(ConnectionError):
                while len(await asyncio.get_running_loop().sock_recv(self.line, 32)) == _SIGNAL_BYTES:
                    pass
            self.line.close()
            self.line = None
        return 0

    async def send_signal(self, signum: int) -> None:
        """Returns once the kernel has been sent the signal, since a late one would interrupt the next step."""
        with suppress(OSError):
            if self.line:
                self.line.send(bytes([signum]))
                self.unconfirmed_signals += 1
                while await self.poll() is None and self.unconfirmed_signals:
                    await asyncio.sleep(0.002)

    async def kill(self, restart: bool = False) -> None:
        with suppress(OSError):
            if self.line:
                self.line.shutdown(socket.SHUT_WR)

    terminate = kill

    async def cleanup(self, restart: bool = False) -> None:
        """Does nothing, since the fork server cleans up."""


class _Cold(LocalProvisioner):
    """A provisioner that starts a new process, and kills its children with it."""

    async def kill(self, restart: bool = False) -> None:
        with suppress(psutil.Error):
            for child in psutil.Process(self.pid).children(recursive=True) if self.pid else ():
                child.kill()
        await super().kill()


class _Manager(AsyncKernelManager):
    # Whatever kernel the notebook names, it gets the grader's own Python.
    kernel_spec = KernelSpec(argv=[sys.executable, "-m", "grader.execution.kernel.app", "{connection_file}"])

    def _connect_control_socket(self) -> None:
        """Does nothing, since these kernels are ended by signal."""

    def _reconcile_connection_info(self, info: KernelConnectionInfo) -> None:
        """Does nothing, since the grader chose the connection's details itself."""


async def start_kernel(
    folder: Path, fork_server: KernelSource | None, test_socket: socket.socket | None, as_checkpoint: bool = False
) -> AsyncKernelManager:
    """Starts a kernel in `folder`, and returns its manager. `test_socket` leads to the other kernel of a pair."""
    session = LeanSession(key=b"") if fork_server else LeanSession()  # A private socket needs no signatures.
    manager = _Manager(connection_file=str(folder / "connection.json"), cache_ports=False, session=session)
    if os.name == "posix":
        # Outside `folder`, so outside what any kernel can see.
        manager.transport, manager.ip = "ipc", f"{folder}-socket"
        for name, port in _PORTS.items():
            setattr(manager, name, port)
    provisioner = (_Forked if fork_server else _Cold)(parent=manager, kernel_spec=manager.kernel_spec)
    manager.provisioner = provisioner
    if fork_server and isinstance(provisioner, _Forked):
        provisioner.fork_server, provisioner.folder, provisioner.test_socket = fork_server, folder, test_socket
        provisioner.as_checkpoint = as_checkpoint
        await manager.start_kernel()
    else:
        options: dict[str, Any] = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        if test_socket:
            test_socket.set_inheritable(True)
            options["extra_arguments"] = [str(test_socket.fileno())]
            options |= {"pass_fds": [test_socket.fileno()]} if os.name == "posix" else {}
        await manager.start_kernel(env=clean_environment(folder / "work"), cwd=str(folder / "work"), **options)
    return manager
