"""Runs a command as on a machine that offers less: python weaker.py no-namespaces,not-root COMMAND..."""

import errno
import os
import sys

import pyseccomp

from grader.execution.sandbox import libc

REFUSED = {"no-namespaces": "unshare", "no-landlock": "landlock_create_ruleset"}

lacks = sys.argv[1].split(",")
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
