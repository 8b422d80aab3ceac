"""Whole messages between the judge and the student's kernel."""

import signal
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MOST_BYTES = 512 * 2**20
_HEADER = struct.Struct("!IQ")


class CannotCross(BaseException):
    """The test can't go on across the link. Not an `Exception`, so that it is no error that a test may expect."""


class Link:
    def __init__(self, line: socket.socket) -> None:
        self.line = line
        self.turn = 0  # An interrupted test may leave a message behind, which the next must not read.
        self.lock = threading.RLock()
        line.setblocking(True)

    def send(self, message: bytes) -> None:
        with _uninterrupted():
            self.line.sendall(_HEADER.pack(self.turn, len(message)) + message)

    def receive(self) -> bytes:
        while True:
            self.line.recv(1, socket.MSG_PEEK)
            with _uninterrupted():
                turn, size = _HEADER.unpack(self._exactly(_HEADER.size))
                if size > MOST_BYTES:
                    raise CannotCross("a value is too large to be sent to the test")
                message = self._exactly(size)
            if turn == self.turn:
                return message

    def _exactly(self, size: int) -> bytes:
        parts = []
        while size:
            parts.append(self.line.recv(min(size, 2**20)))
            if not parts[-1]:
                raise CannotCross("the notebook's kernel has gone")
            size -= len(parts[-1])
        return b"".join(parts)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Half a message would spoil all that follow."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    before = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if caught:
        raise KeyboardInterrupt
