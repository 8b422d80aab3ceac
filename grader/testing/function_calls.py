"""Calls a function answer on test inputs, and sees what it does."""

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

from grader.common.plain_values import Opaque, Raised, Seq, Value, size_of
from grader.common.run_protocol import Answer, Spot, Watch
from grader.values.conversion import capture
from grader.values.digests import digest_of


class _Sink(io.StringIO):
    used = False

    def write(self, text: str) -> int:
        self.used = True
        return len(text)


def call_on_cases(
    watch: Watch, function: Callable[..., Any], inputs: Sequence[Sequence[Any]], forbidden: Sequence[str]
) -> Answer:
    results: list[Value] = []
    caught: list[str] = []
    spots: dict[int, Spot] = {}
    changes_arguments = False
    with redirect_stdout(_Sink()) as printed, redirect_stderr(_Sink()):
        for case, arguments in enumerate(map(copy.deepcopy, inputs)):
            before = digest_of(capture(arguments)) if watch.keeps_arguments else ""
            with _spying_on(forbidden, caught):
                result, spot = _attempt(function, arguments)
            changes_arguments |= bool(before) and digest_of(capture(arguments)) != before
            spots |= {case: spot} if spot else {}
            # At once, since the next call may change it.
            results.append(result if isinstance(result, Raised) else capture(result, watch.room))
    value: Value = Seq(tuple(results))
    if size_of(value, watch.room) > watch.room:
        value = Opaque("a function whose results are too large")
    is_constant = all(each == results[0] for each in results)  # Or else its code needn't be read.
    return Answer(
        watch.name,
        value,
        printed=printed.used,
        forbidden_call=caught[0] if caught else "",
        raised_at=spots,
        changes_arguments=changes_arguments,
        ignores_arguments=is_constant and _ignores_arguments(function),
        is_literal=is_constant and inspect.isfunction(function) and _is_literal(function.__code__),
    )


def raised_at(error: BaseException, namespace: Mapping[str, Any]) -> Spot | None:
    """The notebook's last line on the way to the error."""
    frames = [each for each in traceback.walk_tb(error.__traceback__) if each[0].f_globals is namespace]
    frames = [(frame, line) for frame, line in frames if not frame.f_code.co_filename.startswith("<test ")]
    text = linecache.getline(frames[-1][0].f_code.co_filename, frames[-1][1]).strip() if frames else ""
    return Spot(frames[-1][1], text[:400].encode(errors="replace").decode()) if text else None


def _attempt(function: Callable[..., Any], arguments: Sequence[Any]) -> tuple[Any, Spot | None]:
    try:
        return function(*arguments), None
    except (Exception, SystemExit) as error:
        words = f"{type(error).__name__}: {error}"[:300].encode(errors="replace").decode()
        return Raised(words), raised_at(error, vars(sys.modules["__main__"]))


def _ignores_arguments(function: Callable[..., Any]) -> bool:
    if not inspect.isfunction(function):
        return False
    program = function.__code__
    used = (each.argval for each in dis.get_instructions(program) if "LOAD_FAST" in each.opname)
    names = {name for each in used for name in (each if isinstance(each, tuple) else [each])} | {*program.co_cellvars}
    return names.isdisjoint(inspect.signature(function, follow_wrapped=False).parameters)


def _is_literal(program: CodeType) -> bool:
    """It reads no name at all."""
    return not any(re.match("LOAD_(FAST|GLOBAL|DEREF)", each.opname) for each in dis.get_instructions(program))


@contextmanager
def _spying_on(forbidden: Sequence[str], caught: list[str]) -> Iterator[None]:
    """Collects the forbidden modules and functions that get called, under whatever name."""
    if not forbidden:
        yield
        return
    targets = {name: _named(name) for name in forbidden}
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
def _named(name: str) -> Any:
    return inspect.unwrap(pkgutil.resolve_name(name))


def _was_called(frame: FrameType | None) -> bool:
    """Importing a module runs its code too, and is no use of it."""
    while frame and frame.f_code is not _attempt.__code__:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return False
        frame = frame.f_back
    return True
