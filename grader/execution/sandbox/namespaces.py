"""Confines a kernel with Linux namespaces: it sees no other process, no network, and only the files in its `View`."""

import ctypes
import os
import shutil
from pathlib import Path

from grader.execution.sandbox import libc
from grader.execution.sandbox.readable_paths import DEVICES, View

_USER, _PID, _NET, _IPC, _MOUNT = 0x10000000, 0x20000000, 0x40000000, 0x08000000, 0x00020000
_READ_ONLY, _NO_SUID_OR_DEV, _NO_EXEC, _BIND, _RECURSIVE, _PRIVATE = 1, 6, 8, 0x1000, 0x4000, 0x40000
_DETACH, _AT_FDCWD, _AT_RECURSIVE, _MOUNT_SETATTR = 2, -100, 0x8000, 442


def enter_pid_namespace() -> int:
    """Goes on as the first process of a new PID namespace, which lets it make more. Returns a handle on that."""
    _unshare_user(_PID)
    if child := os.fork():
        os.closerange(3, 1024)
        os._exit(int(os.waitpid(child, 0)[1] != 0))
    libc.die_with_parent()
    return os.open("/proc/self/ns/pid", os.O_RDONLY)


def fork_apart(pid_namespace: int) -> tuple[int, int]:
    """Forks into a new PID namespace. Also returns its first process; killing that kills all in it."""
    libc.call("unshare", _PID)
    # A tiny program, since a fork is dear. The kernel itself can't be first: that process is deaf to signals.
    init = os.posix_spawnp("sleep", ["sleep", "2147483647"], {}, file_actions=[(os.POSIX_SPAWN_CLOSE, 2)])
    if child := os.fork():
        libc.call("setns", pid_namespace, _PID)
    else:
        os.close(pid_namespace)
    return child, init


def _unshare_user(also: int = 0, proc: int | None = None) -> None:
    """Moves into a new user namespace with the same ids, and into any other new namespaces in `also`."""
    user, group = os.geteuid(), os.getegid()
    own_proc = os.open("self" if proc else "/proc/self", os.O_PATH, dir_fd=proc)
    libc.call("unshare", _USER | also)
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        with open(os.open(name, os.O_WRONLY, dir_fd=own_proc), "w") as file:
            file.write(text)
    os.close(own_proc)


def enter(view: View, folder: Path, disk_mb: int) -> None:
    """Gives a child of `fork_apart` its own mounts and no network.

    It can read the `view` and the run's `folder`. That folder's `work` and /dev/shm share one file system of `disk_mb`.
    """
    libc.call("unshare", _MOUNT | _NET | _IPC)
    _mount("", "/", _RECURSIVE | _PRIVATE)
    root = str(folder / "work")  # Any empty folder serves to build the new root on.
    _mount("tmpfs", root, options="mode=755")
    for path in (*view.roots, *DEVICES, *(str(each) for each in folder.iterdir() if each.name != "work")):
        _bind(path, root + path)
    for path in view.hidden:
        if os.path.isdir(root + path):
            _mount("tmpfs", root + path, options="mode=555")
        elif os.path.exists(root + path):
            _mount(os.devnull, root + path, _BIND)
    for path in ("/proc", "/dev/shm", "/scratch", str(folder / "work")):
        os.makedirs(f"{root}{path}", exist_ok=True)
    os.symlink("/proc/self/fd", root + "/dev/fd")
    read_only = (ctypes.c_uint64 * 4)(1)
    libc.call("syscall", _MOUNT_SETATTR, _AT_FDCWD, root, _AT_RECURSIVE, read_only, ctypes.sizeof(read_only))
    _mount_own(root, folder, disk_mb)
    os.chdir(root)
    libc.call("pivot_root", ".", ".")
    libc.call("umount2", ".", _DETACH)
    os.chdir("/")


def enter_again(folder: Path, disk_mb: int) -> None:
    """Like `enter`, for a fork of a process that has entered. It gets its own copy of the files written so far."""
    place = os.getcwd()
    libc.call("unshare", _MOUNT | _NET | _IPC)
    os.chdir(folder / "work")
    _mount_own("", folder, disk_mb)
    shutil.copytree(".", folder / "work", symlinks=True, dirs_exist_ok=True)
    os.chdir(place)


def lock(proc: int) -> None:
    """Moves into a user namespace of its own, where the process has its own count of processes and can't change
    mounts.
    """
    _unshare_user(proc=proc)


def _mount_own(root: str, folder: Path, disk_mb: int) -> None:
    """Mounts the namespace's own /proc, and a fresh file system of limited size for `work` and /dev/shm."""
    _mount("proc", root + "/proc", _READ_ONLY | _NO_SUID_OR_DEV | _NO_EXEC, "hidepid=2")
    _mount("tmpfs", root + "/scratch", _NO_SUID_OR_DEV, f"size={disk_mb}m,nr_inodes=20000,mode=700")
    for name, path in (("work", str(folder / "work")), ("shm", "/dev/shm")):
        os.mkdir(f"{root}/scratch/{name}")
        _mount(f"{root}/scratch/{name}", f"{root}{path}", _BIND)
    libc.call("umount2", root + "/scratch", _DETACH)


def _mount(source: str, target: str, flags: int = 0, options: str = "") -> None:
    libc.call("mount", source, target, None if flags & _BIND else source, flags, options)


def _bind(source: str, target: str) -> None:
    """Makes a file, folder or link appear at `target` too."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if os.path.islink(source):  # What it points to is a root too.
        os.symlink(os.path.realpath(source), target)
        return
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    else:
        Path(target).touch()
    _mount(source, target, _BIND | _RECURSIVE)
