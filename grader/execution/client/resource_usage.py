"""Measures a kernel, and all the processes that it started, against the limits on time, memory, processes and disk."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from grader.common.base import Limits
from grader.common.run_protocol import StopReason

POLL_SECONDS = 0.1
_MB = 1024 * 1024
_MOST_FILES = 20_000


class Meter:
    """Measures the kernels of one run.

    `seconds` is their own time: what they compute, and what they spend waiting with nothing to compute. Time spent
    waiting for a processor is the machine's, so a busy machine costs no mark.
    """

    def __init__(self, limits: Limits) -> None:
        self.kernels: dict[int, Path] = {}
        self.limits = limits
        self.seconds = 0.0
        self._computed = 0.0
        self._looked = time.monotonic()

    def add(self, pid: int, work: Path) -> None:
        """Adds a kernel and its folder.

        The student's kernel and the test kernel take turns, so they share one clock.
        """
        self.kernels[pid] = work

    def poll(self) -> StopReason | None:
        """Brings `seconds` up to date, and returns the name of any other limit that has been passed."""
        try:
            trees = [{each, *_descendants(each), *_in_group(each.pid)} for each in map(psutil.Process, self.kernels)]
        except psutil.Error:
            return None
        processes = set().union(*trees)
        now, computed = time.monotonic(), sum(map(_cpu_seconds, processes))
        # After a long gap it was the grader that had to wait, and the kernel may have been waiting for it.
        waited = min(now - self._looked, 2 * POLL_SECONDS)
        if computed - self._computed < waited and any(map(_is_ready, processes)):
            waited = 0
        self.seconds += max(computed - self._computed, waited)
        self._looked, self._computed = now, computed
        if max(map(len, trees)) > self.limits.processes:
            return "processes"
        # The exact measure is slow, and needed only because forks share most of their pages.
        most = self.limits.memory_mb * _MB
        if any(all(sum(_memory(each, exact) for each in tree) > most for exact in (False, True)) for tree in trees):
            return "memory"
        return (
            "disk" if any(_is_overfull(kernel, self.limits.disk_mb * _MB) for kernel in self.kernels.values()) else None
        )


def _descendants(kernel: psutil.Process) -> list[psutil.Process]:
    """Returns the processes under a kernel. It first checks cheaply for none, since psutil reads every process."""
    with suppress(OSError):
        if not any(_of_threads(kernel, "children")):
            return []
    return kernel.children(recursive=True)


def _of_threads(process: psutil.Process, file: str) -> Iterator[bytes]:
    """Yields the start of this file in /proc for each of the process's threads."""
    folder = f"/proc/{process.pid}/task"
    for thread in os.listdir(folder):
        with open(f"{folder}/{thread}/{file}", "rb", buffering=0) as stream:
            yield stream.read(1024)


def _cpu_seconds(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        return float(sum(process.cpu_times()[:4]))  # With the children that it has waited for.
    return 0


def _is_ready(process: psutil.Process) -> bool:
    """Whether any of its threads has work to do, or is held up by the disk or stopped."""
    with suppress(OSError, psutil.Error):
        if sys.platform != "linux":
            return process.status() not in (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE)
        return any(thread.rpartition(b") ")[2][:1] in b"RDT" for thread in _of_threads(process, "stat"))
    return False


def _in_group(leader: int) -> Iterator[psutil.Process]:
    """Yields the processes in the process group of `leader`."""
    for pid in psutil.pids() if os.name == "posix" else ():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == leader:
                yield psutil.Process(pid)


def _memory(process: psutil.Process, exact: bool) -> int:
    """Returns a process's memory in bytes. With `exact`, pages that it shares count only in proportion."""
    with suppress(psutil.Error, AttributeError):
        if exact:
            return _proportional_memory(process)
    with suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0


def _proportional_memory(process: psutil.Process) -> int:
    try:
        return int(process.memory_full_info().pss)
    except psutil.AccessDenied:
        if sys.platform != "linux":
            raise
    from grader.execution.sandbox.libc import file_access_as

    # A container's root may not read this of a kernel that has a user of its own, but it may ask as that user.
    with file_access_as(process.uids().real, process.gids().real):
        return int(process.memory_full_info().pss)


def _is_overfull(work: Path, most: int) -> bool:
    """Whether the folder holds more than `most` bytes, or too many files."""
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
