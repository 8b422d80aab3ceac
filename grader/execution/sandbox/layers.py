"""Finds the layers that work on this machine, and applies them to a process with one thread."""

import os
import resource
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from grader.common.base import Limits
from grader.execution.sandbox import landlock, libc, namespaces, other_user, seccomp
from grader.execution.sandbox.readable_paths import View, library_folders

_MB = 1024 * 1024


class Sandbox:
    def __init__(self, view: View, layers: frozenset[str], in_container: bool = False) -> None:
        """`in_container` says that it has little memory, so that the backstop on memory must be tight."""
        self.view = view
        self.layers = layers
        self.in_container = in_container
        self.has_entered = False
        self.are_secrets_closed = False  # Whether permissions keep the `user` layer's users from what is private.
        self.failures: dict[str, str] = {}  # The error of each layer that was tried in vain.

    @classmethod
    def strongest(cls, view: View, secrets: Sequence[str], in_container: bool = False) -> "Sandbox":
        """Each layer is tried for real: a container may offer a system call and refuse its use."""
        errors = {name: cls(view, frozenset([name]))._trial() for name in ("namespaces", "landlock", "seccomp")}
        sandbox = cls(view, frozenset(name for name, error in errors.items() if not error), in_container)
        if os.geteuid() == 0 and not {"files", "processes"} <= set(sandbox.protections):
            as_user, libraries = cls(view, frozenset(["user"])), library_folders(view.roots)
            errors["user"] = as_user._trial(lambda: [os.listdir(library) for library in libraries])
            if not errors["user"]:
                sandbox.layers |= {"user"}
            if not errors["user"] and "files" not in sandbox.protections:
                private = [*secrets, *view.copies]  # Not the bundled kit, which is public, unless it is the course.
                errors["permissions"] = as_user._trial(lambda: other_user.check_permissions(private, libraries))
                sandbox.are_secrets_closed = not errors["permissions"]
        if "seccomp" in sandbox.layers:
            seccomp.program("namespaces" in sandbox.layers)  # Built once, for every fork.
        sandbox.failures = {name: error for name, error in errors.items() if error}
        return sandbox

    @property
    def protections(self) -> tuple[str, ...]:
        apart, filtered = "namespaces" in self.layers, "seccomp" in self.layers
        abi = landlock.abi() if "landlock" in self.layers and filtered else 0
        held = {
            "files": apart or abi >= landlock.ABI_WITH_TRUNCATE or self.are_secrets_closed,
            "network": apart or filtered,
            "processes": apart or abi >= landlock.ABI_WITH_SIGNALS or "user" in self.layers,
        }
        return tuple(name for name, holds in held.items() if holds)

    def prepare(self) -> None:
        """Once, in the process that will fork those to be confined, while it has one thread."""
        if "namespaces" in self.layers:
            self.pid_namespace = namespaces.enter_pid_namespace()
        self.proc = os.open("/proc", os.O_PATH)  # The machine's own. No student's kernel may keep it.
        libc.adopt_orphans()

    def fork(self) -> tuple[int, int | None]:
        """Also returns the first process of the child's namespace, if it has one."""
        return namespaces.fork_apart(self.pid_namespace) if "namespaces" in self.layers else (os.fork(), None)

    def own_pid(self) -> int:
        """As the grader knows it."""
        return int(os.readlink("self", dir_fd=self.proc))

    def confine(self, folder: Path, limits: Limits) -> None:
        self.enter(folder, limits)
        self.lock(folder, limits)

    def enter(self, folder: Path, limits: Limits) -> None:
        """It keeps the right to make namespaces, which a primer needs."""
        # When memory runs out, the system then ends a kernel and not the grader.
        with suppress(OSError), open(os.open("self/oom_score_adj", os.O_WRONLY, dir_fd=self.proc), "w") as file:
            file.write("1000")
        max_size = (2 * limits.memory_mb + 1024) * _MB
        if self.in_container and not self.has_entered:
            max_size = psutil.Process(self.own_pid()).memory_info().data + limits.memory_mb * _MB
        if "user" in self.layers:
            other_user.become(folder)
        libc.die_with_parent()
        libc.adopt_orphans()  # So that all it starts stays beneath it, to be counted.
        os.setsid()
        if self.has_entered:
            namespaces.enter_again(folder, limits.disk_mb)
            return
        if "namespaces" in self.layers:
            namespaces.enter(self.view, folder, limits.disk_mb)
            self.has_entered = True
        # Backstops, for what happens between two of the grader's looks at the usage.
        _limit(resource.RLIMIT_DATA, max_size)
        _limit(resource.RLIMIT_FSIZE, limits.disk_mb * _MB)
        _limit(resource.RLIMIT_NOFILE, 1024)
        _limit(resource.RLIMIT_CORE, 0)
        os.nice(5)

    def lock(self, folder: Path, limits: Limits) -> None:
        if apart := "namespaces" in self.layers:
            namespaces.lock(self.proc)
        if apart or "user" in self.layers:
            _limit(resource.RLIMIT_NPROC, 4 * limits.processes + 64)  # Elsewhere it would count all the user's.
        os.close(self.proc)
        if self.layers:
            libc.drop_privileges()
        if "landlock" in self.layers:
            landlock.restrict(self.view, folder, own_proc=apart)
        if "seccomp" in self.layers:
            seccomp.program(apart).load()

    def prepare_primer(self) -> None:
        self.pid_namespace = os.open("/proc/self/ns/pid", os.O_RDONLY)

    def _trial(self, check: Callable[[], object] = lambda: None) -> str:
        """Confine a process for a test, and call `check` in it. Return what went wrong, if anything did."""
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as said:
            (folder := Path(scratch, "run", "work")).mkdir(parents=True)
            if test := os.fork():
                has_failed = os.waitpid(test, 0)[1] != 0
                return (os.pread(said.fileno(), 500, 0).decode(errors="replace") or "it failed") if has_failed else ""
            try:
                self.prepare()
                if child := self.fork()[0]:
                    os._exit(int(os.waitpid(child, 0)[1] != 0))
                self.confine(folder.parent, Limits())
                for path in (os.__file__, __file__):
                    os.close(os.open(path, os.O_RDONLY))
                check()
                os._exit(0)
            except BaseException as error:
                os.write(said.fileno(), str(getattr(error, "strerror", None) or error).encode(errors="replace"))
            finally:
                os._exit(1)


def _limit(which: int, most: int) -> None:
    hard = resource.getrlimit(which)[1]
    most = most if hard == resource.RLIM_INFINITY else min(most, hard)
    resource.setrlimit(which, (most, most))
