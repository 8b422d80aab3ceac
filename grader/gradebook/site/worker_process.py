"""Starts the site's grading process, and starts it again whenever it ends."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec
import psutil

from grader.common.base import Record
from grader.execution.protections import SandboxMode

_RESTART_SECONDS = 3
_NICENESS = 10


class WorkerSettings(Record, frozen=True, kw_only=True):
    """What the grading process is started with. Paths are bytes, since a folder's name need not be valid text."""

    out: bytes
    course: bytes
    secrets: tuple[bytes, ...]  # What student code must not read.
    modules: tuple[str, ...]
    sandbox: SandboxMode
    jobs: int
    scheduler: str | None


@contextmanager
def working(settings: WorkerSettings) -> Iterator[Callable[[], None]]:
    """Keeps the process running during the block, and provides a function that tells it of new work."""
    # With -P, nothing is imported from the working folder, which may hold students' files.
    command = [sys.executable, "-P", "-m", f"{__package__}.worker", msgspec.json.encode(settings).decode()]
    reading_end, writing_end = os.pipe()
    os.set_blocking(writing_end, False)
    ended = threading.Event()

    def keep_running() -> None:
        while not ended.is_set():
            with (
                subprocess.Popen(
                    command, stdin=reading_end, stdout=subprocess.DEVNULL, start_new_session=True
                ) as worker,
                suppress(psutil.Error),
            ):  # The server gets the processor first.
                psutil.Process(worker.pid).nice(_NICENESS)
            ended.wait(_RESTART_SECONDS)

    def wake() -> None:
        with suppress(OSError):  # A full pipe wakes it too.
            if not ended.is_set():
                os.write(writing_end, b".")

    (thread := threading.Thread(target=keep_running, daemon=True)).start()
    try:
        yield wake
    finally:
        ended.set()
        os.close(writing_end)
        thread.join()
        os.close(reading_end)
