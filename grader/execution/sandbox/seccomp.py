"""Refuses the system calls that reach past the other layers. No lesson needs them."""

import errno
import socket
from functools import cache
from typing import Any

_REFUSED = (
    *("io_uring_setup", "bpf", "ptrace", "keyctl", "add_key", "request_key"),  # ways around the other layers
    *("unshare", "setns", "mount", "fsopen"),  # namespaces without the limits
    *("memfd_create", "shmget", "msgget", "semget", "mq_open"),  # memory that no process is charged for
)
# Without namespaces: Landlock guards neither a file's metadata nor another process's scheduling.
# These do nothing and report success, because `shutil.copy` uses them.
_IGNORED = (
    *("chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"),
    *("utime", "utimes", "futimesat", "utimensat", "setxattr", "lsetxattr", "fsetxattr", "setxattrat"),
    *("removexattr", "lremovexattr", "fremovexattr", "removexattrat"),
    *("setpriority", "ioprio_set", "sched_setaffinity", "sched_setscheduler", "sched_setparam", "sched_setattr"),
)


@cache
def program(in_namespaces: bool) -> Any:
    """Returns the seccomp filter, ready to `load()`. It refuses more where there are no namespaces."""
    import pyseccomp as seccomp  # Raises where libseccomp is missing.

    rules = seccomp.SyscallFilter(seccomp.ALLOW)

    def answer(code: int, name: str, *conditions: Any) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:
            rules.add_rule(seccomp.ERRNO(code), name, *conditions)

    for name in _REFUSED:
        answer(errno.ENOSYS, name)
    # All that a kernel starts stays in its process group, where it is counted and killed.
    answer(0, "setsid")
    answer(0, "setpgid")
    if in_namespaces:
        answer(errno.EACCES, "socket", seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
        return rules
    for name in _IGNORED:
        answer(0, name)
    for name in ("socket", "connect", "shmat", "shmctl", "msgsnd", "msgrcv", "msgctl", "semop", "semctl"):
        answer(errno.EACCES, name)
    # A datagram pair could still send to any path. The kernel treats SOCK_RAW as a datagram too.
    answer(errno.EACCES, "socketpair", seccomp.Arg(1, seccomp.MASKED_EQ, socket.SOCK_DGRAM, socket.SOCK_DGRAM))
    answer(errno.EPERM, "prlimit64", seccomp.Arg(0, seccomp.NE, 0))
    return rules
