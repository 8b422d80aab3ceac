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
from grader.execution.startup.launch import AS_PRIMER


@dataclass
class _Child:
    pid: int
    init: int | None
    line: socket.socket  # The grader sends signal numbers down it, and closes it to have the kernel ended.
    started: float = field(default_factory=time.time)
    is_ending: bool = False

    def end(self) -> None:
        self.is_ending = True
        for target in (-self.pid, self.init or self.pid):
            with suppress(ProcessLookupError):
                os.kill(target, signal.SIGKILL)


class ForkServer:
    def __init__(self, line: socket.socket, sandbox: Sandbox, primed: Path | None = None) -> None:
        """In a primer, `primed` is its folder, at which each of its forks then finds its own."""
        self.primed = primed
        self.line = line
        self.sandbox = sandbox
        self.children: dict[int, _Child] = {}
        self.woken, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def tend(self) -> None:
        """Until the grader has gone, and the last kernel with it."""
        grader_is_there = True
        while grader_is_there or self.children:
            lines = {child.line.fileno(): child for child in self.children.values() if not child.is_ending}
            poll = select.poll()
            for descriptor in (self.woken, *lines, *([self.line.fileno()] if grader_is_there else [])):
                poll.register(descriptor, select.POLLIN)
            for descriptor, _ in poll.poll():
                if descriptor in lines:
                    self.obey(lines[descriptor])
                elif descriptor == self.woken:
                    os.read(self.woken, 4096)
                else:
                    grader_is_there = self.fork()
            self.reap()

    def fork(self) -> bool:
        try:
            request, descriptors, *_ = socket.recv_fds(self.line, 4096, 8)
        except ConnectionError:
            return False
        if not request:
            return False
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        line, others = socket.socket(fileno=descriptors[0]), descriptors[1:]
        chance = random.getstate()
        pid, init = self.sandbox.fork()
        if pid == 0:
            try:
                random.setstate(chance)  # Python seeds it afresh in a fork.
                folder = self.primed or Path(os.fsdecode(request.removeprefix(AS_PRIMER)))
                _become_kernel(folder, self.sandbox, line, others, is_primer=request.startswith(AS_PRIMER))
            except BaseException:
                traceback.print_exc(file=sys.__stderr__)
            finally:
                os._exit(1)
        self.children[pid] = _Child(pid, init, line)
        for descriptor in others:
            os.close(descriptor)
        return True

    def obey(self, child: _Child) -> None:
        with suppress(ConnectionError, ProcessLookupError):
            if order := child.line.recv(1):
                os.killpg(child.pid, order[0])
                return
        child.end()

    def reap(self) -> None:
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
                        child.line.send(struct.pack("i", status))
                    child.line.close()

    def end_strays(self) -> None:
        """Without a namespace a process may have left its group. Once its kernel is dead, it is our child."""
        while "namespaces" not in self.sandbox.layers and (
            strays := [child.pid for child in psutil.Process().children() if child.pid not in self.children]
        ):
            for stray in strays:
                os.kill(stray, signal.SIGKILL)
                os.waitpid(stray, 0)


def _become_kernel(folder: Path, sandbox: Sandbox, line: socket.socket, given: Sequence[int], is_primer: bool) -> None:
    """It is given its spec, two listeners and perhaps a link: to the other kernel of a pair, or a primer's line."""
    from grader.execution.kernel.app import read_spec, serve

    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    line.send(struct.pack("i", sandbox.own_pid()))
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        # Sockets and pipes lead to the grader and to other kernels. Files are fonts and the like.
        with suppress(OSError):
            if descriptor not in given and os.readlink(f"/proc/self/fd/{descriptor}").startswith(("socket", "pipe")):
                os.close(descriptor)
    spec, listeners, links = read_spec(given[0]), given[1:3], given[3:]
    sandbox.enter(folder, spec.limits)
    if not is_primer:
        sandbox.lock(folder, spec.limits)
        serve(folder, spec, listeners, *links)
        return
    open_before = open_files()
    serve(folder, spec, listeners)
    if is_forkable(open_before):
        sandbox.prepare_primer()
        gc.freeze()
        (own_line := socket.socket(fileno=links[0])).send(b"ready")
        ForkServer(own_line, sandbox, folder).tend()


def main(line: socket.socket, scratch: Path) -> None:
    gc.disable()
    line.set_inheritable(False)
    settings = json.loads(line.recv(1 << 20))
    view = view_without([*settings["secrets"], str(scratch)])
    if settings["confine"]:
        sandbox = Sandbox.strongest(view, settings["secrets"], settings["in_container"])
    else:
        sandbox = Sandbox(view, frozenset())
    sandbox.prepare()
    line.send(json.dumps([sandbox.protections, sorted(sandbox.layers), sandbox.failures]).encode())
    from grader.execution.startup.preload import preload

    preload(settings["modules"])
    gc.freeze()  # A fork's collector then leaves these pages shared.
    gc.set_threshold(20_000)  # Most runs are over before they have made much garbage.
    gc.enable()
    ForkServer(line, sandbox).tend()


if __name__ == "__main__":
    grader_line = socket.socket(fileno=int(sys.argv[1]))
    try:
        with suppress(ConnectionError):
            main(grader_line, Path(sys.argv[2]))
        shutil.rmtree(sys.argv[2], ignore_errors=True)
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    os._exit(0)
