"""The grader's end of a kernel's two sockets, with the little of a Jupyter client that nbclient uses.

ZeroMQ's library buffers a message of any number of frames before showing it, so a kernel could fill the grader's
memory. Its wire format (ZMTP 3.0, without security) is small, and reading it here counts each byte before it is held.
"""

import asyncio
import json
from typing import Any

from jupyter_client.manager import AsyncKernelManager
from jupyter_client.session import DELIM

from grader.common.run_protocol import StopReason

_GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"NULL".ljust(52, b"\0")
_MORE, _LONG, _COMMAND = 1, 2, 4
_FRAME_COST = 200  # bytes, so that empty frames can't be sent for ever


class KernelLost(Exception):
    """The kernel can't be used any further, because it died or passed a limit. `stop` says which."""

    def __init__(self, stop: StopReason) -> None:
        self.stop = stop


class Channel:
    """One socket to a kernel. `allowance` is how many more bytes may be read from it."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, allowance: int) -> None:
        self.reader = reader
        self.writer = writer
        self.allowance = allowance
        self.lost: StopReason | None = None

    async def greet(self, kind: bytes) -> None:
        """Makes ZeroMQ's handshake, as a socket of this kind."""
        ready = b"\x05READY\x0bSocket-Type" + len(kind).to_bytes(4) + kind
        self.writer.write(_GREETING + bytes([_COMMAND, len(ready)]) + ready)
        await self.reader.readexactly(len(_GREETING))
        await self._frames()

    def send(self, frames: list[bytes]) -> None:
        flags = [_LONG | _MORE] * (len(frames) - 1) + [_LONG]
        self.writer.write(
            b"".join(bytes([flag]) + len(frame).to_bytes(8) + frame for flag, frame in zip(flags, frames, strict=True))
        )

    async def get_msg(self, timeout: None = None) -> dict[str, Any]:
        """Returns the next Jupyter message. Raises `KernelLost` if there is none, or it is malformed or too large."""
        try:
            frames = await self._frames()
            start = frames.index(DELIM) + 2
            header, parent, _, content = map(json.loads, frames[start : start + 4])
            message = {"msg_type": header["msg_type"], "parent_header": {**parent}, "content": {**content}}
            return message | {"buffers": frames[start + 4 :]}
        except (EOFError, OSError, ValueError, TypeError, KeyError, RecursionError):
            self.lost = self.lost or "crash"  # It died, or said something that is no message.
            raise KernelLost(self.lost) from None

    async def _frames(self) -> list[bytes]:
        """Reads the frames of one message, and counts each against the allowance before it reads the content."""
        frames = []
        while True:
            (flags,) = await self.reader.readexactly(1)
            size = int.from_bytes(await self.reader.readexactly(8 if flags & _LONG else 1))
            self.allowance -= size + _FRAME_COST
            if self.allowance < 0:
                self.lost = "output"
                raise EOFError
            frames.append(await self.reader.readexactly(size))
            if not flags & _MORE:
                return frames


class Client:
    """Stands in for Jupyter's kernel client, with only the shell and IOPub channels."""

    def __init__(self, manager: AsyncKernelManager, allowance: int) -> None:
        self.manager = manager
        self.allowance = allowance
        self.channels: list[Channel] = []

    async def connect(self) -> None:
        self.shell_channel = await self._open(self.manager.shell_port, b"DEALER")
        self.iopub_channel = await self._open(self.manager.iopub_port, b"SUB")
        self.iopub_channel.send([b"\x01"])  # Subscribes to everything.
        # The kernel greets its subscriber, so there is no need for the sleeps of `wait_for_ready`.
        await self.iopub_channel.get_msg()

    def execute(self, code: str, **options: bool) -> str:
        """Sends code to run, and returns the id of the request."""
        message = self.manager.session.msg("execute_request", {"code": code, "allow_stdin": False, **options})
        self.shell_channel.send(self.manager.session.serialize(message))
        return str(message["msg_id"])

    async def is_alive(self) -> bool:
        return bool(await self.manager.is_alive())

    def lost(self) -> StopReason | None:
        """Returns why a channel was lost, or None if both still work."""
        return next((channel.lost for channel in self.channels if channel.lost), None)

    def has_hung_up(self) -> bool:
        return any(channel.reader.at_eof() or channel.reader.exception() for channel in self.channels)

    def close(self) -> None:
        for channel in self.channels:
            channel.writer.transport.abort()

    async def _open(self, port: int, kind: bytes) -> Channel:
        while True:
            try:
                if self.manager.transport == "ipc":
                    streams = await asyncio.open_unix_connection(f"{self.manager.ip}-{port}")
                else:
                    streams = await asyncio.open_connection(self.manager.ip, port)
            except (FileNotFoundError, ConnectionRefusedError):  # A cold kernel is still starting.
                await asyncio.sleep(0.02)
            else:
                self.channels.append(Channel(*streams, self.allowance))
                await self.channels[-1].greet(kind)
                return self.channels[-1]
