"""The student's end of the link. It hands over what the judge asks for, and learns only the inputs of calls."""

import builtins
import importlib
import inspect
import io
import os
import pickle
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import numpy as np

from grader.testing.function_calls import raised_at
from grader.testing.run_test import Printed
from grader.testing.test_kernel import shared_state
from grader.testing.test_kernel.connection import CannotCross
from grader.testing.test_kernel.endpoint import ABSENT, Endpoint
from grader.testing.test_kernel.serialization import pack

_DATA_TYPES = (bool, int, float, complex, str, bytes, tuple, list, dict, set, frozenset)


class StudentEnd(Endpoint):
    SIGN = -1
    experiment: Callable[[int, dict[str, Any]], bool] | None = None  # Set while a series of them is under way.

    def serve(self, turn: int) -> None:
        """Until the test is over."""
        self.begin(turn)
        self.printed, self.pid, self.definitions = Printed(), os.getpid(), ""
        self.patched: dict[str, Any] = {}
        try:
            with redirect_stdout(self.printed), redirect_stderr(Printed()), warnings.catch_warnings(record=True) as log:
                warnings.simplefilter("always")
                self.warned = log
                self.is_serving = True
                with suppress(CannotCross):
                    self.wait()
                with suppress(Exception):
                    exec(self.definitions, self.namespace)
        finally:
            self.is_serving = False
            vars(builtins).update(self.patched)

    def operate(self, target: Any, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        if not self.is_serving or os.getpid() != self.pid:
            raise (AttributeError if operation == "getattr" else RuntimeError)("this belongs to a test that is over")
        return super().operate(target, operation, *arguments, **keywords)

    def dumps(self, message: Any) -> bytes:
        if not self.is_serving:  # The student's own code has caught the end of the test.
            raise CannotCross
        return pack(message, self.refer)

    def loads(self, message: bytes) -> Any:
        unpacker = _InputUnpacker(io.BytesIO(message))
        unpacker.end = self
        return unpacker.load()

    def perform(self, operation: str, *arguments: Any, **keywords: Any) -> Any:
        match operation, *arguments:
            case "begin", home, uses_files, uses_random:
                self.shares_random = bool(uses_random)
                self.other_home, self.files = home, shared_state.SharedFiles(self.home) if uses_files else None
                return self.home.parts
            case "over", definitions:  # Perhaps in the middle of a call, if the judge has refused something.
                self.is_serving, self.definitions = False, definitions
                raise CannotCross
            case "experiment", None:
                self.experiment = None
                return None
            case "experiment", int(number), names, *things if self.experiment:
                return self.experiment(number, dict(zip(names, things, strict=True)))
            case "library", name:
                self.names[name] = self.namespace.get(name, ABSENT)
                return None if self.names[name] is ABSENT else _library_path(name, self.names[name])
            case "name", name:
                return self.namespace[name]
            case "import", name:
                return importlib.import_module(name)
            case "getattr", _, "__globals__" | "__builtins__":  # `inspect` asks in passing, and would copy everything.
                return {}
            case "data", thing:
                return _as_data(thing)
        return super().perform(operation, *arguments, **keywords)

    def own_news(self) -> dict[str, Any]:
        printed, warned = self.printed.getvalue(), [each.message for each in self.warned[:20]]
        self.printed.seek(0)
        self.printed.truncate()
        self.warned.clear()
        return {"printed": printed, "warned": warned}

    def take_news(self, news: dict[str, Any]) -> None:
        super().take_news(news)
        for name, content in news.get("lent", {}).items():
            (self.files or shared_state.SharedFiles(self.home)).write(name, content)
        for name, replacement in news.get("builtins", {}).items():
            self.patched.setdefault(name, vars(builtins)[name])
            vars(builtins)[name] = self.patched[name] if replacement is None else replacement

    def line_of(self, error: BaseException) -> tuple[int, str]:
        spot = raised_at(error, self.namespace)
        return (spot.line, spot.code) if spot else (0, "")


class _InputUnpacker(pickle.Unpickler):
    end: StudentEnd

    def find_class(self, module: str, name: str) -> Any:
        return self.end.revive if name == "_revived" else super().find_class(module, name)


def _library_path(name: str, thing: Any) -> str:
    """Where an imported module, function or class comes from. Figures live in this kernel's own pyplot."""
    module = thing if inspect.ismodule(thing) else sys.modules.get(str(getattr(thing, "__module__", "")))
    if not module or module.__name__ in ("__main__", "matplotlib.pyplot"):
        return ""
    file = Path(getattr(module, "__file__", None) or sys.prefix)
    if (
        not any(file.is_relative_to(each) for each in (sys.prefix, sys.base_prefix))
        and "site-packages" not in file.parts
    ):
        return ""
    return (
        module.__name__ if thing is module else f"{module.__name__}:{name}" if vars(module).get(name) is thing else ""
    )


def _as_data(thing: Any) -> Any:
    """What an instance of a subclass holds, such as a named tuple's entries."""
    if isinstance(thing, np.ndarray):
        return np.asarray(thing)
    for kind in type(thing).__mro__:
        if kind is str:
            return str.__str__(thing)[:] + ""
        if kind in _DATA_TYPES or (kind.__module__.startswith("pandas") and kind.__name__ in ("DataFrame", "Series")):
            return kind(thing)
    return None
