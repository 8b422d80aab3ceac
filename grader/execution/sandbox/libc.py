"""The few system calls that Python 3.11 has no function for."""

import ctypes
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

_libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: object) -> None:
    """Calls a function of the C library, and raises `OSError` if it fails."""
    converted = [
        os.fsencode(argument)
        if isinstance(argument, str)
        else ctypes.c_ulong(argument)
        if isinstance(argument, int)
        else argument
        for argument in arguments
    ]
    if getattr(_libc, name)(*converted) == -1:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")


def _prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def die_with_parent() -> None:
    _prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG


def adopt_orphans() -> None:
    _prctl(36, 1)  # PR_SET_CHILD_SUBREAPER


def allow_inspection() -> None:
    """Let this process's user read its entries in /proc again, which a change of user forbids."""
    _prctl(4, 1)  # PR_SET_DUMPABLE


@contextmanager
def file_access_as(user: int, group: int) -> Iterator[None]:
    """Open files as that user, in this thread alone. It has no effect unless the process may change its user."""
    own_group, own_user = _libc.setfsgid(group), _libc.setfsuid(user)
    try:
        yield
    finally:
        _libc.setfsuid(own_user)
        _libc.setfsgid(own_group)


def drop_privileges() -> None:
    """Gives up all capabilities, and the means to gain any by running a program, even as root."""
    _prctl(38, 1)  # PR_SET_NO_NEW_PRIVS
    version_3 = (ctypes.c_uint32 * 2)(0x20080522, 0)
    call("capset", version_3, (ctypes.c_uint32 * 6)())
