"""Cuts a notebook's output at its source, so that printing a lot costs neither marks nor memory."""

import io
import os
import threading
from collections.abc import Callable
from typing import Any

from grader.execution.messages import LeanSession

CELL_CHARACTERS = 20_000
_CELL_MESSAGES = 500
_OUTPUTS = {"stream", "display_data", "update_display_data", "execute_result", "clear_output"}


class CappedSession(LeanSession):
    """A Jupyter session that drops output beyond the limits. Every kind of output passes through its `send`."""

    def open(self, allowance: int, on_cut: Callable[[], None]) -> None:
        """Starts counting, with `allowance` characters for the whole notebook.

        `on_cut` is called once for each cell that is cut.
        """
        self.left = allowance
        self.on_cut = on_cut
        self.pid = os.getpid()
        self.sending = threading.RLock()
        self.new_cell()

    def new_cell(self, *_: object) -> None:
        self.characters = self.messages = 0
        self.was_cut = False

    def cut(self) -> None:
        if not self.was_cut:
            self.was_cut = True
            self.on_cut()

    def send(self, stream: Any, msg_or_type: Any, content: Any = None, *more: Any, **options: Any) -> Any:
        kind, body = (
            (msg_or_type, content)
            if isinstance(msg_or_type, str)
            else (msg_or_type["msg_type"], msg_or_type["content"])
        )
        # A forked child has no line to the grader, and no front end is listening.
        if (
            os.getpid() != self.pid
            or kind.startswith("comm_")
            or kind == "execute_input"
            or body == {"execution_state": "busy"}
        ):
            return None
        if kind in _OUTPUTS:
            self.messages += 1
            if (size := len(str(body))) > self.left or self.messages > _CELL_MESSAGES:
                return self.cut()
            self.left -= size
        elif kind == "execute_reply":  # The text of an error can be any size.
            content = {"status": content["status"]}
        with self.sending:
            return super().send(stream, msg_or_type, content, *more, **options)


class CappedStream(io.TextIOBase):
    """Replaces stdout and stderr, and keeps only the start of each cell's text. The kernel flushes it after a cell."""

    encoding = "utf-8"

    def __init__(self, session: CappedSession, publish: Callable[[str], None]) -> None:
        self.session = session
        self.publish = publish
        self.unsent: list[str] = []

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, text: str) -> int:
        session = self.session
        characters_left = CELL_CHARACTERS - session.characters
        session.characters += len(text)
        if characters_left > 0:
            self.unsent.append(text[:characters_left])
        if len(text) > characters_left:
            session.cut()
        return len(text)

    def flush(self) -> None:
        unsent, self.unsent = self.unsent, []
        if text := "".join(unsent):
            self.publish(text.encode(errors="replace").decode())
