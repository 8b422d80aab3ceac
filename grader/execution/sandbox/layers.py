"""Finds the layers that work on this machine, and applies them to a process with one thread."""

import os
import resource
import tempfile
from pathlib import Path

from grader.execution.sandbox import landlock, libc, namespaces, seccomp
from grader.execution.sandbox.view import View
from grader.model.base import Limits

_MB = 1024 * 1024


class Sandbox:
    def __init__(self, view: View, layers: frozenset[str]) -> None:
        self.view = view
        self.layers = layers

    @classmethod
    def strongest(cls, view: View) -> "Sandbox":
        """Each layer is tried for real: a container may offer a system call and refuse its use."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "work").mkdir()
            trials = {name: cls(view, frozenset([name])) for name in ("namespaces", "landlock", "seccomp")}
            layers = frozenset(name for name, trial in trials.items() if trial._works(Path(folder)))
        if "seccomp" in layers:
            seccomp.program("namespaces" in layers)  # Built once, for every fork.
        return cls(view, layers)

    @property
    def protections(self) -> tuple[str, ...]:
        apart, filtered = "namespaces" in self.layers, "seccomp" in self.layers
        abi = landlock.abi() if "landlock" in self.layers and filtered else 0
        held = {
            "files": apart or abi >= landlock.ABI_WITH_TRUNCATE,
            "network": apart or filtered,
            "processes": apart or abi >= landlock.ABI_WITH_SIGNALS,
        }
        return tuple(name for name, holds in held.items() if holds)

    def prepare(self) -> None:
        """Once, in the process that will fork those to be confined, while it has one thread."""
        if "namespaces" in self.layers:
            self.pid_namespace = namespaces.enter_pid_namespace()
        libc.adopt_orphans()

    def fork(self) -> tuple[int, int | None]:
        """Also returns the first process of the child's namespace, if it has one."""
        return namespaces.fork_apart(self.pid_namespace) if "namespaces" in self.layers else (os.fork(), None)

    def confine(self, folder: Path, limits: Limits) -> None:
        apart = "namespaces" in self.layers
        libc.die_with_parent()
        libc.adopt_orphans()  # So that all it starts stays beneath it, to be counted.
        os.setsid()
        if apart:
            namespaces.enter(self.view, folder, limits.disk_mb)
        # Backstops, for what happens between two of the grader's looks at the usage.
        _limit(resource.RLIMIT_DATA, (2 * limits.memory_mb + 1024) * _MB)
        _limit(resource.RLIMIT_FSIZE, limits.disk_mb * _MB)
        _limit(resource.RLIMIT_NOFILE, 1024)
        _limit(resource.RLIMIT_CORE, 0)
        if apart:  # Elsewhere it would count all of the user's processes. It counts threads too.
            _limit(resource.RLIMIT_NPROC, 4 * limits.processes + 64)
        os.nice(5)
        if self.layers:
            libc.drop_privileges()
        if "landlock" in self.layers:
            landlock.restrict(self.view, folder, own_proc=apart)
        if "seccomp" in self.layers:
            seccomp.program(apart).load()

    def _works(self, folder: Path) -> bool:
        if trial := os.fork():
            return os.waitpid(trial, 0)[1] == 0
        try:
            self.prepare()
            if child := self.fork()[0]:
                os._exit(int(os.waitpid(child, 0)[1] != 0))
            self.confine(folder, Limits())
            os._exit(0 if os.access(os.__file__, os.R_OK) else 1)
        finally:
            os._exit(1)


def _limit(which: int, most: int) -> None:
    hard = resource.getrlimit(which)[1]
    most = most if hard == resource.RLIM_INFINITY else min(most, hard)
    resource.setrlimit(which, (most, most))
