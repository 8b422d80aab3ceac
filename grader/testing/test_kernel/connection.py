"""Sends whole messages over the socket between the test kernel and the student's kernel."""

import signal
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MOST_BYTES = 512 * 2**20
_HEADER = struct.Struct("!IQ")


class TransferError(BaseException):
    """The test can't go on, because something can't pass between the two kernels.

    It isn't an `Exception`, so that a test which expects an error doesn't catch it.
    """


class Connection:
    """One end of the socket. Each message carries the number of its test, which is called its turn."""

    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock
        self.turn = 0  # An interrupted test may leave a message behind, which the next must not read.
        self.lock = threading.RLock()
        sock.setblocking(True)

    def send(self, message: bytes) -> None:
        with _uninterrupted():
            self.sock.sendall(_HEADER.pack(self.turn, len(message)) + message)

    def receive(self) -> bytes:
        """Waits for the next message of the current turn, and drops any from other turns."""
        while True:
            self.sock.recv(1, socket.MSG_PEEK)
            with _uninterrupted():
                turn, size = _HEADER.unpack(self._read_exactly(_HEADER.size))
                if size > MOST_BYTES:
                    raise TransferError("a value is too large to be sent to the test")
                message = self._read_exactly(size)
            if turn == self.turn:
                return message

    def _read_exactly(self, size: int) -> bytes:
        parts = []
        while size:
            parts.append(self.sock.recv(min(size, 2**20)))
            if not parts[-1]:
                raise TransferError("the notebook's kernel has gone")
            size -= len(parts[-1])
        return b"".join(parts)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Delays an interrupt until the block ends, since half a message would spoil all that follow."""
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
