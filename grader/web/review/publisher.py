"""Keeps the output files current while a server runs. It is a process of its own, so that it outlives a killed one."""

import os
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from grader.common.base import GraderError
from grader.gradebook.store import Gradebook
from grader.web.reports.publish import publish

_PAUSE, _MOST_PAUSE = 0.3, 300  # seconds


@contextmanager
def publishing(folder: Path, rest: float = 1) -> Iterator[None]:
    """Runs the publisher during the block. It ends when its standard input closes, however this process ends.

    After each round, it rests `rest` times as long as that round took.
    """
    # With -P, nothing is imported from the working folder, which may hold students' files.
    command = [sys.executable, "-P", "-m", __name__, str(folder.resolve()), str(rest)]
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True):
        yield


def _publish_changes(book: Gradebook, ended: threading.Event, rest: float) -> None:
    """Publishes whenever the gradebook has changed, and once more after `ended` is set.

    It does so now and then without a change too, since missing work counts as 0 once its time has passed.
    """
    published, pause, next_round = None, 0.0, 0.0
    while not ended.wait(pause):
        start = time.monotonic()
        # A run of `grader grade` publishes when it ends, and a full disk may be cleared.
        with suppress(GraderError, OSError, sqlite3.Error):
            if (version := book.db.execute("PRAGMA data_version").fetchall()) != published or start > next_round:
                with book.grading(patience=0):
                    pass
                publish(book)
                published, next_round = version, start + _MOST_PAUSE
        pause = _PAUSE + rest * (time.monotonic() - start)
    if book.folder.is_dir() and book.db.execute("PRAGMA data_version").fetchall() != published:
        publish(book)


def _main(folder: Path, rest: float) -> None:
    ended = threading.Event()

    def await_the_servers_end() -> None:
        os.read(0, 1)
        ended.set()

    threading.Thread(target=await_the_servers_end, daemon=True).start()
    with Gradebook.open(folder) as book:
        _publish_changes(book, ended, rest)


if __name__ == "__main__":
    _main(Path(sys.argv[1]), float(sys.argv[2]))
