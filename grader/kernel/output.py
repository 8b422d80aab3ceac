"""Cuts a notebook's output at its source, so that printing a lot costs neither marks nor memory."""

import os
from collections.abc import Callable
from typing import Any

from ipykernel.iostream import OutStream

CELL_CHARACTERS = 20_000
_CELL_MESSAGES = 500
_OUTPUTS = {"stream", "display_data", "update_display_data", "execute_result", "clear_output"}


class Allowance:
    def __init__(self, total: int, on_cut: Callable[[], None]) -> None:
        self.left = total
        self.on_cut = on_cut
        self.owner = os.getpid()
        self.new_cell()

    def new_cell(self, *_: object) -> None:
        self.characters = self.messages = 0
        self.was_cut = False

    def cut(self) -> None:
        if not self.was_cut:
            self.was_cut = True
            self.on_cut()

    def trim(self, text: str) -> str:
        room = max(0, CELL_CHARACTERS - self.characters)
        self.characters += len(text)
        if len(text) > room:
            self.cut()
        return text[:room]

    def guard(self, send: Callable[..., Any]) -> Callable[..., Any]:
        """Wraps the kernel session's `send`, through which every kind of output passes."""

        def guarded(stream: Any, message: Any, content: Any = None, *more: Any, **options: Any) -> Any:
            kind, body = (message, content) if isinstance(message, str) else (message["msg_type"], message["content"])
            if kind.startswith("comm_") or kind == "execute_input":
                return None  # No front end is listening.
            if kind in _OUTPUTS:
                self.messages += 1
                if (size := len(str(body))) > self.left or self.messages > _CELL_MESSAGES:
                    return self.cut()
                self.left -= size
            return send(stream, message, content, *more, **options)

        return guarded


class CappedStream(OutStream):
    allowance: Allowance | None = None
    unsent = False

    def write(self, string: str) -> int:
        allowance = self.allowance
        # A forked child has no line to the grader.
        if allowance and allowance.left and os.getpid() == allowance.owner and (kept := allowance.trim(string)):
            self.unsent = True
            super().write(kept.encode(errors="replace").decode())
        return len(string)

    def flush(self) -> None:
        # The kernel flushes several times a cell, and each flush waits for another thread.
        if self.unsent and self.allowance and os.getpid() == self.allowance.owner:
            self.unsent = False
            super().flush()  # type: ignore[no-untyped-call]
