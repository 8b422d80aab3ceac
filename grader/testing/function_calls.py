"""Calls a student's function on the author's inputs, inside the kernel, and records what it returns, prints and
calls.
"""

import copy
import dis
import inspect
import io
import linecache
import pkgutil
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from types import CodeType, FrameType
from typing import Any

from grader.common.machine_errors import remark_on_version
from grader.common.plain_values import Opaque, Raised, Seq, Value, size_of
from grader.common.run_protocol import Answer, AnswerSpec, SourceLine
from grader.values.conversion import capture
from grader.values.digests import digest_of


class _Sink(io.StringIO):
    """A stream that throws its text away, and remembers only whether it was written to."""

    used = False

    def write(self, text: str) -> int:
        self.used = True
        return len(text)


def call_on_cases(
    answer_spec: AnswerSpec, function: Callable[..., Any], inputs: Sequence[Sequence[Any]], forbidden: Sequence[str]
) -> Answer:
    """Returns an `Answer` whose value lists the function's result, or its error, for each tuple of arguments.

    It also notes whether the function printed, changed its arguments, or called anything that is `forbidden`.
    """
    results: list[Value] = []
    forbidden_calls: list[str] = []
    error_lines: dict[int, SourceLine] = {}
    changes_arguments = False
    with redirect_stdout(_Sink()) as printed, redirect_stderr(_Sink()):
        for case, arguments in enumerate(map(copy.deepcopy, inputs)):
            before = digest_of(capture(arguments)) if answer_spec.keeps_arguments else ""
            with _watching_for(forbidden, forbidden_calls):
                result, source_line = _call_safely(function, arguments)
            changes_arguments |= bool(before) and digest_of(capture(arguments)) != before
            error_lines |= {case: source_line} if source_line else {}
            # At once, since the next call may change it.
            results.append(result if isinstance(result, Raised) else capture(result, answer_spec.max_size))
    value: Value = Seq(tuple(results))
    if size_of(value, answer_spec.max_size) > answer_spec.max_size:
        value = Opaque("a function whose results are too large")
    is_constant = all(result == results[0] for result in results)  # Or else its code needn't be read.
    return Answer(
        answer_spec.name,
        value,
        printed=printed.used,
        forbidden_call=forbidden_calls[0] if forbidden_calls else "",
        raised_at=error_lines,
        changes_arguments=changes_arguments,
        ignores_arguments=is_constant and _ignores_arguments(function),
        is_literal=is_constant and inspect.isfunction(function) and _is_literal(function.__code__),
    )


def raised_at(error: BaseException, namespace: Mapping[str, Any]) -> SourceLine | None:
    """Returns the last line in the error's traceback that is in the notebook with this namespace, if there is one."""
    frames = [each for each in traceback.walk_tb(error.__traceback__) if each[0].f_globals is namespace]
    frames = [(frame, line) for frame, line in frames if not frame.f_code.co_filename.startswith("<test ")]
    text = linecache.getline(frames[-1][0].f_code.co_filename, frames[-1][1]).strip() if frames else ""
    return SourceLine(frames[-1][1], text[:400].encode(errors="replace").decode()) if text else None


def _call_safely(function: Callable[..., Any], arguments: Sequence[Any]) -> tuple[Any, SourceLine | None]:
    """Returns the function's result and None, or else its error as a `Raised` and the line that raised it."""
    try:
        return function(*arguments), None
    except (Exception, SystemExit) as error:
        message = f"{type(error).__name__}: {error}{remark_on_version(error)}"[:300].encode(errors="replace").decode()
        return Raised(message), raised_at(error, vars(sys.modules["__main__"]))


def _ignores_arguments(function: Callable[..., Any]) -> bool:
    """Whether the function's bytecode never loads any of its parameters."""
    if not inspect.isfunction(function):
        return False
    program = function.__code__
    used = (instruction.argval for instruction in dis.get_instructions(program) if "LOAD_FAST" in instruction.opname)
    names = {name for each in used for name in (each if isinstance(each, tuple) else [each])} | {*program.co_cellvars}
    return names.isdisjoint(inspect.signature(function, follow_wrapped=False).parameters)


def _is_literal(program: CodeType) -> bool:
    """Whether the code reads no variable at all, so that it can only return a typed-in value."""
    return not any(
        re.match("LOAD_(FAST|GLOBAL|DEREF)", instruction.opname) for instruction in dis.get_instructions(program)
    )


@contextmanager
def _watching_for(forbidden: Sequence[str], caught: list[str]) -> Iterator[None]:
    """While it is active, adds to `caught` the first forbidden module or function that is called.

    It uses Python's profiling hook, so it sees a call under any alias. Removing the hook counts as a forbidden call
    too.
    """
    if not forbidden:
        yield
        return
    targets = {name: _resolve_name(name) for name in forbidden}
    modules = tuple(f"{name}." for name, target in targets.items() if inspect.ismodule(target))
    functions = {id(getattr(target, "__code__", target)): name for name, target in targets.items()}

    def spy(frame: FrameType, event: str, builtin: object) -> None:
        if caught or event not in ("call", "c_call"):
            return
        if name := functions.get(id(frame.f_code if event == "call" else builtin)):
            caught.append(name)
        elif (module := f"{frame.f_globals.get('__name__')}.").startswith(modules) and _was_called(frame):
            caught.extend(name[:-1] for name in modules if module.startswith(name))

    threading.setprofile(spy)
    sys.setprofile(spy)
    try:
        yield
    finally:
        if sys.getprofile() is not spy:
            caught.append("sys.setprofile")
        sys.setprofile(None)
        threading.setprofile(None)


@cache
def _resolve_name(name: str) -> Any:
    return inspect.unwrap(pkgutil.resolve_name(name))


def _was_called(frame: FrameType | None) -> bool:
    """Whether the frame runs because of a call, and not because its module is being imported."""
    while frame and frame.f_code is not _call_safely.__code__:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return False
        frame = frame.f_back
    return True
