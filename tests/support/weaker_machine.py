"""Runs a command as on a machine that offers less: python weaker.py no-namespaces,not-root COMMAND..."""

import errno
import os
import sys
from pathlib import Path

import pyseccomp

from grader.execution.sandbox import libc

REFUSED = {"no-namespaces": "unshare", "no-landlock": "landlock_create_ruleset"}

lacks = sys.argv[1].split(",")
if "readable-python" in lacks or "open-mount" in lacks:
    # As in a container's image, every user can read Python. A closed folder above it, such as root's home, is covered
    # by an open one that holds nothing else. Only this command sees that.
    libc.call("unshare", 0x00020000)
    libc.call("mount", "", "/", None, 0x4000 | 0x40000, "")
    needed = {Path(each).resolve() for each in (sys.base_prefix, sys.prefix, Path(__file__).parents[2])}
    handles = {path: os.open(path, os.O_PATH) for path in sorted(needed)}
    umask = os.umask(0o022)
    for path, handle in handles.items():
        for closed in [each for each in reversed(path.parents) if each.exists() and not each.stat().st_mode & 1][:1]:
            libc.call("mount", "tmpfs", str(closed), "tmpfs", 0, "mode=755")
        if not path.exists():
            path.mkdir(parents=True)
            libc.call("mount", f"/proc/self/fd/{handle}", str(path), None, 0x1000 | 0x4000, "")
    os.umask(umask)
if "open-mount" in lacks:
    # A folder that is shared with the host, and that lets every user in.
    libc.call("mount", "tmpfs", os.environ["OPEN_MOUNT"], "tmpfs", 0, "mode=777")
if "no-ptrace" in lacks:
    for capability in (19, 21, 38):  # Docker gives root none of CAP_SYS_PTRACE, CAP_SYS_ADMIN and CAP_PERFMON.
        libc.call("prctl", 24, capability, 0, 0, 0)
if "not-root" in lacks and os.geteuid() == 0:
    # Another user id, which still owns root's files: the Python installation may be among them.
    libc.call("unshare", 0x10000000)
    for name, text in (("setgroups", "deny"), ("uid_map", "1000 0 1"), ("gid_map", f"1000 {os.getgid() % 65534} 1")):
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
for call in (REFUSED[each] for each in lacks if each in REFUSED):
    rules.add_rule(pyseccomp.ERRNO(errno.EPERM), call)
rules.load()
os.execv(sys.argv[2], sys.argv[2:])
