"""The fork server: imports the libraries once, then forks a kernel for each run. Linux only.

It is started by a fresh exec, and is sent nothing but sockets and the names of folders and modules: a fork inherits
memory.
It also outlives the grader for long enough to end every kernel, however the grader ends.
"""

import gc
import json
import os
import random
import select
import shutil
import signal
import socket
import struct
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from grader.execution.kernel.forkable import is_forkable, open_files
from grader.execution.sandbox import other_user
from grader.execution.sandbox.layers import Sandbox
from grader.execution.sandbox.readable_paths import view_without
from grader.execution.startup.launch import AS_CHECKPOINT


@dataclass
class _Child:
    """A running kernel, as the fork server knows it."""

    pid: int
    init: int | None
    control: socket.socket  # The grader sends signal numbers down it, and closes it to have the kernel ended.
    started: float = field(default_factory=time.time)
    is_ending: bool = False

    def end(self) -> None:
        """Kills the kernel's process group, and its namespace if it has one."""
        self.is_ending = True
        for target in (-self.pid, self.init or self.pid):
            with suppress(ProcessLookupError):
                os.kill(target, signal.SIGKILL)


class ForkServer:
    """Forks a kernel for each request on the socket `control`, and ends each when the grader is done with it."""

    def __init__(self, control: socket.socket, sandbox: Sandbox, checkpoint_folder: Path | None = None) -> None:
        """A checkpoint kernel is a fork server too. Its forks all find their files at `checkpoint_folder`."""
        self.checkpoint_folder = checkpoint_folder
        self.control = control
        self.sandbox = sandbox
        self.children: dict[int, _Child] = {}
        self.woken, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self) -> None:
        """Handles requests, signals and ended kernels until the grader has gone and the last kernel has ended."""
        grader_is_there = True
        while grader_is_there or self.children:
            controls = {child.control.fileno(): child for child in self.children.values() if not child.is_ending}
            poll = select.poll()
            for descriptor in (self.woken, *controls, *([self.control.fileno()] if grader_is_there else [])):
                poll.register(descriptor, select.POLLIN)
            for descriptor, _ in poll.poll():
                if descriptor in controls:
                    self._forward_signal(controls[descriptor])
                elif descriptor == self.woken:
                    os.read(self.woken, 4096)
                else:
                    grader_is_there = self.fork()
            self.reap()

    def fork(self) -> bool:
        """Reads one request, and forks a kernel for it. Returns False if the grader has gone instead."""
        try:
            request, descriptors, *_ = socket.recv_fds(self.control, 4096, 8)
        except ConnectionError:
            return False
        if not request:
            return False
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        control, others = socket.socket(fileno=descriptors[0]), descriptors[1:]
        random_state = random.getstate()
        pid, init = self.sandbox.fork()
        if pid == 0:
            try:
                random.setstate(random_state)  # Python seeds it afresh in a fork.
                folder = self.checkpoint_folder or Path(os.fsdecode(request.removeprefix(AS_CHECKPOINT)))
                _become_kernel(folder, self.sandbox, control, others, is_checkpoint=request.startswith(AS_CHECKPOINT))
            except BaseException:
                traceback.print_exc(file=sys.__stderr__)
            finally:
                os._exit(1)
        self.children[pid] = _Child(pid, init, control)
        for descriptor in others:
            os.close(descriptor)
        return True

    def _forward_signal(self, child: _Child) -> None:
        """Sends a kernel the signal that the grader asks for, or ends it if the grader has closed its socket."""
        with suppress(ConnectionError, ProcessLookupError):
            if order := child.control.recv(1):
                os.killpg(child.pid, order[0])
                child.control.send(order)  # The grader waits for this before it starts the next step.
                return
        child.end()

    def reap(self) -> None:
        """Collects the processes that have ended, cleans up after each kernel, and sends its exit status to the
        grader.
        """
        with suppress(ChildProcessError):
            while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                if child := self.children.pop(ended.si_pid, None):
                    child.end()  # While it is unreaped, no other process can have its number.
                for other in self.children.values():
                    other.init = None if other.init == ended.si_pid else other.init
                status = os.waitstatus_to_exitcode(os.waitpid(ended.si_pid, 0)[1])
                if child:
                    self.end_strays()
                    if "user" in self.sandbox.layers:
                        other_user.remove_temporary_files(child.pid, child.started)
                    with suppress(OSError):
                        child.control.send(struct.pack("i", status))
                    child.control.close()

    def end_strays(self) -> None:
        """Kills processes that left their kernel's group.

        Without a namespace, they become our children when it ends.
        """
        while "namespaces" not in self.sandbox.layers and (
            strays := [child.pid for child in psutil.Process().children() if child.pid not in self.children]
        ):
            for stray in strays:
                os.kill(stray, signal.SIGKILL)
                os.waitpid(stray, 0)


def _become_kernel(
    folder: Path, sandbox: Sandbox, control: socket.socket, descriptors_given: Sequence[int], is_checkpoint: bool
) -> None:
    """Turns a fresh fork into a confined kernel, and runs it.

    The descriptors are its settings, two listening sockets, and perhaps one more: to the other kernel of a pair or, for
    a checkpoint kernel, to the grader.
    """
    from grader.execution.kernel.app import read_spec, serve

    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    control.send(struct.pack("i", sandbox.own_pid()))
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        # Sockets and pipes lead to the grader and to other kernels. Files are fonts and the like.
        with suppress(OSError):
            if descriptor not in descriptors_given and os.readlink(f"/proc/self/fd/{descriptor}").startswith(
                ("socket", "pipe")
            ):
                os.close(descriptor)
    spec, listeners, links = read_spec(descriptors_given[0]), descriptors_given[1:3], descriptors_given[3:]
    sandbox.enter(folder, spec.limits)
    if not is_checkpoint:
        sandbox.lock(folder, spec.limits)
        serve(folder, spec, listeners, *links)
        return
    open_before = open_files()
    serve(folder, spec, listeners)
    if is_forkable(open_before):
        sandbox.prepare_checkpoint()
        gc.freeze()
        (own_line := socket.socket(fileno=links[0])).send(b"ready")
        ForkServer(own_line, sandbox, folder).serve()


def main(control: socket.socket, scratch: Path) -> None:
    """Finds the strongest sandbox, tells the grader about it, imports the libraries, and then serves requests."""
    gc.disable()
    control.set_inheritable(False)
    settings = json.loads(control.recv(1 << 20))
    view = view_without([*settings["secrets"], str(scratch)])
    if settings["confine"]:
        sandbox = Sandbox.strongest(view, settings["secrets"], settings["in_container"])
    else:
        sandbox = Sandbox(view, frozenset())
    sandbox.prepare()
    control.send(json.dumps([sandbox.protections, sorted(sandbox.layers), sandbox.failures]).encode())
    from grader.execution.startup.preload import preload

    preload(settings["modules"])
    gc.freeze()  # A fork's collector then leaves these pages shared.
    gc.set_threshold(20_000)  # Most runs are over before they have made much garbage.
    gc.enable()
    ForkServer(control, sandbox).serve()


if __name__ == "__main__":
    grader_line = socket.socket(fileno=int(sys.argv[1]))
    try:
        with suppress(ConnectionError):
            main(grader_line, Path(sys.argv[2]))
        shutil.rmtree(sys.argv[2], ignore_errors=True)
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    os._exit(0)
