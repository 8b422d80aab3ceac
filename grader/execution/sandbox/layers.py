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
    """A set of layers that confine a kernel: namespaces, Landlock, seccomp, or a user of its own."""

    def __init__(self, view: View, layers: frozenset[str], in_container: bool = False) -> None:
        """`view` has the paths that a kernel may read.

        `in_container` says that memory is short, and tightens its limit.
        """
        self.view = view
        self.layers = layers
        self.in_container = in_container
        self.has_entered = False
        self.are_secrets_closed = False  # Whether permissions keep the `user` layer's users from what is private.
        self.failures: dict[str, str] = {}  # The error of each layer that was tried in vain.

    @classmethod
    def strongest(cls, view: View, secrets: Sequence[str], in_container: bool = False) -> "Sandbox":
        """Returns a sandbox with every layer that works. Each is really tried, since a container may refuse any."""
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
        """Which of "files", "network" and "processes" these layers protect together."""
        in_namespaces, filtered = "namespaces" in self.layers, "seccomp" in self.layers
        abi = landlock.abi() if "landlock" in self.layers and filtered else 0
        held = {
            "files": in_namespaces or abi >= landlock.ABI_WITH_TRUNCATE or self.are_secrets_closed,
            "network": in_namespaces or filtered,
            "processes": in_namespaces or abi >= landlock.ABI_WITH_SIGNALS or "user" in self.layers,
        }
        return tuple(name for name, holds in held.items() if holds)

    def prepare(self) -> None:
        """Readies the process that will fork the kernels. Call it once, while that process has only one thread."""
        if "namespaces" in self.layers:
            self.pid_namespace = namespaces.enter_pid_namespace()
        self.proc = os.open("/proc", os.O_PATH)  # The machine's own. No student's kernel may keep it.
        libc.adopt_orphans()

    def fork(self) -> tuple[int, int | None]:
        """Forks, and returns the child's pid and that of the first process in its new namespace, if it has one."""
        return namespaces.fork_apart(self.pid_namespace) if "namespaces" in self.layers else (os.fork(), None)

    def own_pid(self) -> int:
        """Returns this process's pid outside its namespace, which is how the grader knows it."""
        return int(os.readlink("self", dir_fd=self.proc))

    def confine(self, folder: Path, limits: Limits) -> None:
        self.enter(folder, limits)
        self.lock(folder, limits)

    def enter(self, folder: Path, limits: Limits) -> None:
        """Moves this process into its namespaces or user, and sets its resource limits.

        It can still make namespaces, as a checkpoint kernel must, until `lock` is called.
        """
        # When memory runs out, the system then ends a kernel and not the grader.
        with suppress(OSError), open(os.open("self/oom_score_adj", os.O_WRONLY, dir_fd=self.proc), "w") as file:
            file.write("1000")
        data_limit = (2 * limits.memory_mb + 1024) * _MB
        if self.in_container and not self.has_entered:
            data_limit = psutil.Process(self.own_pid()).memory_info().data + limits.memory_mb * _MB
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
        # Backstops, for what happens between two of the grader's measurements.
        _limit(resource.RLIMIT_DATA, data_limit)
        _limit(resource.RLIMIT_FSIZE, limits.disk_mb * _MB)
        _limit(resource.RLIMIT_NOFILE, 1024)
        _limit(resource.RLIMIT_CORE, 0)
        os.nice(5)

    def lock(self, folder: Path, limits: Limits) -> None:
        """Drops this process's privileges, and applies Landlock and seccomp. That can't be undone."""
        if in_namespaces := "namespaces" in self.layers:
            namespaces.lock(self.proc)
        if in_namespaces or "user" in self.layers:
            _limit(resource.RLIMIT_NPROC, 4 * limits.processes + 64)  # Elsewhere it would count all the user's.
        os.close(self.proc)
        if self.layers:
            libc.drop_privileges()
        if "landlock" in self.layers:
            landlock.restrict(self.view, folder, own_proc=in_namespaces)
        if "seccomp" in self.layers:
            seccomp.program(in_namespaces).load()

    def prepare_checkpoint(self) -> None:
        """Readies a checkpoint kernel to fork kernels into namespaces of their own."""
        self.pid_namespace = os.open("/proc/self/ns/pid", os.O_RDONLY)

    def _trial(self, check: Callable[[], object] = lambda: None) -> str:
        """Confine a process for a test, and call `check` in it. Return what went wrong, if anything did."""
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as errors_file:
            (folder := Path(scratch, "run", "work")).mkdir(parents=True)
            if test := os.fork():
                has_failed = os.waitpid(test, 0)[1] != 0
                return (
                    (os.pread(errors_file.fileno(), 500, 0).decode(errors="replace") or "it failed")
                    if has_failed
                    else ""
                )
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
                os.write(errors_file.fileno(), str(getattr(error, "strerror", None) or error).encode(errors="replace"))
            finally:
                os._exit(1)


def _limit(which: int, most: int) -> None:
    hard = resource.getrlimit(which)[1]
    most = most if hard == resource.RLIM_INFINITY else min(most, hard)
    resource.setrlimit(which, (most, most))
