"""Whether a kernel that has run some cells can be forked, so that each fork is as a fresh run would be. Linux only."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

_PATIENCE = 50  # hundredths of a second, for ZeroMQ's threads to end


def open_files() -> set[str]:
    """Returns the paths of this process's open files."""
    found = set()
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            found.add(os.readlink(f"/proc/self/fd/{descriptor}"))
    return found


def is_forkable(open_before: set[str]) -> bool:
    """Whether this process has no other thread or process, no newly opened file, and no shared memory.

    A fork keeps only one thread, so it would hang on OpenMP's or any other pool. Open files and shared memory would be
    common to all forks.
    """
    for _ in range(_PATIENCE):
        if len(threads := os.listdir("/proc/self/task")) == 1:
            break
        time.sleep(0.01)
    fonts = (sys.prefix, sys.base_prefix, "/usr/")
    is_open = any(
        not (each.startswith(fonts) and each.endswith(("ttf", "otf", "ttc"))) for each in open_files() - open_before
    )
    is_shared = any(line.split()[1].endswith("s") and "w" in line.split()[1] for line in _lines("/proc/self/maps"))
    others = [each for each in os.listdir("/proc") if each.isdigit() and int(each) not in (1, os.getpid())]
    return len(threads) == 1 and not (is_open or is_shared or others or os.listdir("/dev/shm"))


def _lines(path: str) -> list[str]:
    return Path(path).read_text(errors="replace").splitlines()
