"""Gives each kernel a user of its own. This is for root in a container that offers neither namespaces nor Landlock.

Another user can signal no process but its own. It is kept from files only by their permissions, so those are checked.
"""

import os
import pwd
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from grader.execution.sandbox import libc

_FIRST_ID, _IDS = 20_000, 40_000  # Within the 65,536 that a container usually has.
_BEYOND_ACCOUNTS = 2**30
_SHARED = ("/tmp", "/var/tmp", "/dev/shm", "/run/lock")


def become(folder: Path) -> None:
    """Change to a new user, who may read all of the run's `folder` and write to its `work`."""
    user = _user_of(os.getpid())
    folder.parent.chmod(folder.parent.stat().st_mode | 0o011)
    for each in folder.rglob("*"):
        each.chmod(0o755 if each.is_dir() else 0o644)  # Whatever the grader's umask is.
    for path in (folder, folder / "work"):
        os.chown(path, user, user)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
    libc.allow_inspection()  # So that the memory which its processes share can be counted once.


def remove_temporary_files(kernel: int, started: float) -> None:
    """Delete what an ended kernel's user left in the shared folders, where the next notebook would come upon it."""
    user = _user_of(kernel)
    for path in (each for folder in _SHARED for each in Path(folder).glob("*")):
        with suppress(OSError, RecursionError):
            if (status := path.lstat()).st_uid != user or status.st_ctime < started - 1:
                continue
            if stat.S_ISDIR(status.st_mode):
                shutil.rmtree(path)
            else:
                path.unlink()


def _user_of(kernel: int) -> int:
    user = _FIRST_ID + kernel % _IDS
    try:
        pwd.getpwuid(user)
    except KeyError:
        return user
    return user + _BEYOND_ACCOUNTS  # That id belongs to a person.


def check_permissions(secrets: Iterable[str], libraries: Iterable[str]) -> None:
    """As the new user, raise PermissionError if a secret can be reached, or a library or a mounted folder changed.

    It asks the system and doesn't read the modes, because a folder that is shared with macOS or Windows may let every
    user in, whatever its mode says.
    """
    for path in sorted(secrets):
        if _is_reachable(path):
            raise PermissionError(f"any user can reach {path}")
    for path in (*libraries, *_mounted_folders()):
        if os.path.isdir(path) and os.access(path, os.W_OK | os.X_OK):
            raise PermissionError(f"any user can write to {path}")


def _is_reachable(path: str) -> bool:
    try:
        is_folder = stat.S_ISDIR(os.stat(path).st_mode)
    except PermissionError:
        return False
    except OSError:  # It is yet to be made, as the output folder may be, in a place that anybody can enter.
        return True
    return os.access(path, os.X_OK) if is_folder else os.access(path, os.R_OK) or os.access(path, os.W_OK)


def _mounted_folders() -> Iterator[str]:
    """Lists the mount points, without those that are meant for everybody's temporary files, such as /dev/shm."""
    for partition in psutil.disk_partitions(all=True):
        with suppress(OSError):
            if not os.stat(partition.mountpoint).st_mode & stat.S_ISVTX:
                yield partition.mountpoint
