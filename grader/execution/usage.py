"""Measures a kernel and all that it started against the limits."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from grader.model.base import Limits
from grader.model.protocol import Stop

_MB = 1024 * 1024
_MOST_FILES = 20_000


def exceeded(pid: int, work: Path, limits: Limits) -> Stop | None:
    try:
        kernel = psutil.Process(pid)
        processes = {kernel, *kernel.children(recursive=True), *_in_group(pid)}
    except psutil.Error:
        return None
    if len(processes) > limits.processes:
        return "processes"
    # The exact measure is slow, and needed only because forks share most of their pages.
    if all(sum(_memory(each, exact) for each in processes) > limits.memory_mb * _MB for exact in (False, True)):
        return "memory"
    return "disk" if _is_overfull(work, limits.disk_mb * _MB) else None


def _in_group(leader: int) -> Iterator[psutil.Process]:
    for pid in psutil.pids() if os.name == "posix" else ():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == leader:
                yield psutil.Process(pid)


def _memory(process: psutil.Process, exact: bool) -> int:
    with suppress(psutil.Error, AttributeError):
        if exact:
            return int(process.memory_full_info().pss)
    with suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0


def _is_overfull(work: Path, most: int) -> bool:
    size = entries = 0
    folders = [str(work)]
    while folders and size <= most and entries <= _MOST_FILES:
        try:
            for entry in os.scandir(folders.pop()):
                entries += 1
                size += entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
        except FileNotFoundError:
            continue
        except OSError:  # A folder that can't be measured could hold anything.
            return True
    return size > most or entries > _MOST_FILES
