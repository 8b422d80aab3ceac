"""Measures a kernel and all that it started against the limits."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from grader.model import Limits, Stop

_MB = 1024 * 1024
_MOST_FILES = 20_000
_HELPERS = 2  # The warden, and the first process of a namespace.


def exceeded(pid: int, work: Path, limits: Limits) -> Stop | None:
    try:
        top = psutil.Process(pid)
        processes = [top, *top.children(recursive=True)]
    except psutil.Error:
        return None
    if len(processes) > limits.processes + _HELPERS:
        return "processes"
    # The exact measure is slow, and needed only because forks share most of their pages.
    if all(sum(_memory(each, exact) for each in processes) > limits.memory_mb * _MB for exact in (False, True)):
        return "memory"
    return "disk" if _is_overfull(work, limits.disk_mb * _MB) else None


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
