"""IPython's shell as it behaves under grading: nothing waits, installs or exits, and errors are reported as data."""

import ast
import codeop
import linecache
import pdb
import re
import sys
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from types import CodeType
from typing import Any

from ipykernel.zmqshell import ZMQInteractiveShell
from IPython.core import debugger
from IPython.core.magic import needs_local_scope, no_var_expand

from grader.common.run_protocol import RAN_CLEANLY, Failure, Remark, Report, StopReason
from grader.execution.kernel.result_watcher import ResultWatcher
from grader.execution.kernel.skipped_lines import LineSkipper, with_single_imports
from grader.notebooks.cell_results import watched_for
from grader.notebooks.parsing import without_first_indent
from grader.testing.function_calls import raised_at

_PLAIN = "<command>"
_TIMED = re.compile(r"\A(\s*)%%time[ \t]*$", re.MULTILINE)  # It would make one statement of the whole cell.
_INSTALLER = re.compile(r"\b(pip3?|conda|mamba|micromamba|uv|apt|apt-get)\b.*\b(install|uninstall|add|update)\b")


class GradingShell(ZMQInteractiveShell):
    """The shell of a grading kernel. Most methods override IPython's own."""

    report: Callable[[Report], None]
    watcher: ResultWatcher | None = None

    def prepare(self) -> None:
        """Makes the changes that are the same for each notebook, so that the fork server can do them once."""
        for installer in ("pip", "conda", "mamba", "micromamba", "uv"):
            self.register_magic_function(self._skip_install, "line", installer)
        self.skipper = LineSkipper()
        # Nobody is there to use a debugger, and the student would just have gone on.
        sys.breakpointhook = pdb.set_trace = debugger.set_trace = lambda *_, **__: None
        self.db = {}  # `%cd` would write its history to a folder that kernels can't change.
        timeit = self.find_line_magic("timeit")  # type: ignore[no-untyped-call]

        @needs_local_scope
        @no_var_expand
        def once(line: str = "", cell: str | None = None, local_ns: Any = None) -> Any:
            """Runs `%timeit` a single time. A lesson's timings take seconds each, and no mark rests on them."""
            return timeit(line if re.search(r"(^| )-[nr] ?\d", line) else f"-n1 -r1 {line}", cell, local_ns)

        self.register_magic_function(once, "line_cell", "timeit")
        # With this flag, meant for a prompt, "'(' was never closed" becomes "incomplete input".
        self.compile.flags &= ~vars(codeop)["PyCF_ALLOW_INCOMPLETE_INPUT"]

    def enable_matplotlib(self, gui: object = None) -> tuple[None, str]:
        """Does nothing for `%matplotlib`, since the inline backend sets itself up when pyplot first needs it."""
        return None, "inline"

    def enable_gui(self, gui: object = None) -> None:
        """Does nothing, since there is no screen."""

    def transform_cell(self, raw_cell: str) -> str:
        """Turns a cell's magics into Python. Plain Python skips IPython's search for them, which is slow."""
        self.skipper.cell_ran_cleanly |= raw_cell.endswith(RAN_CLEANLY)  # A magic may transform a part of it again.
        if self.watcher and (questions := watched_for(raw_cell)):
            self.watcher.watch(questions)
        raw_cell = without_first_indent(_TIMED.sub(r"\1", raw_cell.removesuffix(RAN_CLEANLY)))
        if "\n" in raw_cell.strip() or "(" in raw_cell or " = " in raw_cell:  # A lone `ls` is a magic.
            with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                ast.parse(raw_cell)
                return f"{raw_cell}\n"
        # IPython drops the blank lines at the top, which would shift the numbers of the others.
        blank_lines = raw_cell[: len(raw_cell) - len(raw_cell.lstrip())].count("\n")
        return "\n" * blank_lines + str(super().transform_cell(raw_cell))  # type: ignore[no-untyped-call]

    def transform_ast(self, node: ast.Module) -> Any:
        node = self.watcher.visit(node) if self.watcher else node
        node.body = with_single_imports(node.body)
        return super().transform_ast(node)  # type: ignore[no-untyped-call]

    async def run_code(self, code_obj: CodeType, result: Any = None, *, async_: bool = False) -> bool:
        """Runs one statement of a cell, and returns whether the cell ends there."""
        has_failed: bool = await super().run_code(code_obj, result, async_=async_)  # type: ignore[no-untyped-call]
        if has_failed and result and self.skipper.skips(code_obj, result.error_in_exec):
            result.error_in_exec = None
            return False
        return has_failed

    def start_step(self) -> None:
        """Forgets what was known of the last cell."""
        self.skipper.cell_ran_cleanly = False
        if self.watcher:
            self.watcher.watch(())

    async def run_plain(self, source: str) -> None:
        """Runs Python code with no magics, history or rewriting."""
        linecache.cache[_PLAIN] = len(source), None, source.splitlines(keepends=True), _PLAIN
        with self.builtin_trap:
            await self.run_code(compile(source, _PLAIN, "exec"))
            self.events.trigger("post_execute")  # It closes the figures that were drawn.

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> Any:
        """Runs a shell command and returns its output, unless the command installs packages."""
        if _INSTALLER.search(cmd):
            self._skip_install()
            return []
        return super().getoutput(cmd, split, depth + 1)  # type: ignore[no-untyped-call]

    def system(self, cmd: str) -> None:
        """Runs a `!` command through a pipe, since a confined kernel has no terminal."""
        print(*self.getoutput(cmd, depth=1), sep="\n")

    def _tee(self, channel: str) -> Any:
        """Stops IPython from keeping a copy of all that is printed."""
        return nullcontext()

    def _format_exception_for_storage(self, *_: Any, **__: Any) -> dict[str, Any]:
        """Skips formatting errors for a history that isn't kept, which is most of a failure's time."""
        return {}

    def ask_exit(self) -> None:
        raise SystemExit

    def init_virtualenv(self) -> None:
        """Does nothing, since the grader's own environment is the only one."""

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        """Reports the error to the grader as a `Failure`, with its line in the notebook, instead of printing it."""
        error = exc_tuple[1] if exc_tuple else sys.exception()
        if error is None:
            return
        frames = [
            (frame.f_code.co_filename, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals is self.user_ns
        ]
        message, line, code = str(error), 0, ""
        if frames:
            line, code = frames[0][1], linecache.getline(*frames[0])
            if (innermost := linecache.getline(*frames[-1])) != code:
                message += f" (raised by: {innermost.strip()})"
        elif isinstance(error, SyntaxError):
            message, line, code = error.msg, error.lineno or 0, error.text or ""
        public = next(kind for kind in type(error).__mro__ if not kind.__name__.startswith("_"))
        name = "MemoryError" if isinstance(error, MemoryError) else public.__name__
        name, message, code = (text.strip()[:400].encode(errors="replace").decode() for text in (name, message, code))
        inner = raised_at(error, self.user_ns) if len(frames) > 1 else None
        stop: StopReason = "memory" if name == "MemoryError" else "error"
        self.report(Failure(stop, name, message, line, code, inner, self.skipper.fails_only_here(error)))

    def showsyntaxerror(self, *_: Any, **__: Any) -> None:
        self.showtraceback()

    def showindentationerror(self) -> None:
        self.showtraceback()

    def show_usage_error(self, exc: BaseException) -> None:
        self.showtraceback((type(exc), exc, None))

    def _skip_install(self, line: str = "") -> None:
        self.report(Remark("install"))
