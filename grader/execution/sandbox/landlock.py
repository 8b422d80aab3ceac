"""Landlock: an allow-list of paths and, on newer kernels, no TCP and no signals to outsiders."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import py_landlock as ll

from grader.execution.sandbox.readable_paths import DEVICES, View, is_inside

_FS = ll.AccessFs
_READ = _FS.READ_FILE | _FS.READ_DIR | _FS.EXECUTE
_ON_FILES = _FS.READ_FILE | _FS.WRITE_FILE | _FS.EXECUTE | _FS.TRUNCATE
# Semaphores live here. Without READ_DIR nobody can list those of others.
_SHARED_MEMORY = _FS.READ_FILE | _FS.WRITE_FILE | _FS.TRUNCATE | _FS.MAKE_REG | _FS.REMOVE_FILE
_RIGHTS_BY_ABI = {1: 13, 2: 14, 3: 15, 4: 15}  # How many file rights it knows; later ones know 16.
ABI_WITH_TRUNCATE, _ABI_WITH_TCP, ABI_WITH_SIGNALS = 3, 4, 6


def abi() -> int:
    return int(ll.get_abi_version())


def restrict(view: View, folder: Path, own_proc: bool) -> None:
    """Lets this process read only the `view` and the run's folder, and write only in that folder's `work`."""
    version = abi()
    known = (1 << _RIGHTS_BY_ABI.get(version, 16)) - 1
    ruleset = ll.create_ruleset(
        ll.RulesetAttr(
            known,
            ll.AccessNet.BIND_TCP | ll.AccessNet.CONNECT_TCP if version >= _ABI_WITH_TCP else 0,
            ll.Scope.SIGNAL | ll.Scope.ABSTRACT_UNIX_SOCKET if version >= ABI_WITH_SIGNALS else 0,
        )
    )
    proc = ["/proc"] if own_proc else ["/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/fs/cgroup"]
    rules = [*_readable(view), *((path, _READ) for path in (*proc, str(folder)))]
    rules += [(path, _ON_FILES) for path in DEVICES]
    rules += [("/dev/shm", known if own_proc else _SHARED_MEMORY), (str(folder / "work"), known)]
    for path, rights in rules:
        if os.path.exists(path):
            # Left open: a rule on /proc lasts only while the kernel keeps that entry.
            descriptor = os.open(path, os.O_PATH | os.O_CLOEXEC)
            allowed = rights & known & (known if os.path.isdir(path) else _ON_FILES)
            ll.add_rule(ruleset, ll.PathBeneathAttr(allowed, descriptor))
            if not path.startswith("/proc/"):
                os.close(descriptor)
    ll.restrict_self(ruleset, None)
    os.close(ruleset)


@cache
def _readable(view: View) -> list[tuple[str, int]]:
    return [rule for root in view.roots if not os.path.islink(root) for rule in _around(root, view.hidden)]


def _around(path: str, hidden: tuple[str, ...]) -> Iterator[tuple[str, int]]:
    """Yields rules that allow a path but not the hidden paths in it. Landlock can't deny, so it goes entry by entry."""
    if any(is_inside(secret, path) for secret in hidden):
        yield path, _FS.READ_DIR
        for entry in os.scandir(path):
            if entry.path not in hidden and not entry.is_symlink():
                yield from _around(entry.path, hidden)
    else:
        yield path, _READ
