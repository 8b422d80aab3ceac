"""The student's kernel's end of the connection to the test kernel.

It hands over the values that a test asks for and calls the student's functions. Of the test it learns only the inputs.
"""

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
from grader.testing.run_test import CappedOutput
from grader.testing.test_kernel import shared_state
from grader.testing.test_kernel.connection import TransferError
from grader.testing.test_kernel.endpoint import ABSENT, Endpoint
from grader.testing.test_kernel.serialization import pack

_DATA_TYPES = (bool, int, float, complex, str, bytes, tuple, list, dict, set, frozenset)


class StudentEnd(Endpoint):
    """Serves the test kernel's requests, one test at a time."""

    SIGN = -1
    # Runs one experiment. It is set while a series of them is under way.
    experiment: Callable[[int, dict[str, Any]], bool] | None = None

    def serve(self, turn: int) -> None:
        """Performs the test kernel's requests until the test is over, and collects what the student's code prints
        meanwhile.
        """
        self.begin(turn)
        self.printed, self.pid, self.definitions = CappedOutput(), os.getpid(), ""
        self.patched: dict[str, Any] = {}
        try:
            with (
                redirect_stdout(self.printed),
                redirect_stderr(CappedOutput()),
                warnings.catch_warnings(record=True) as log,
            ):
                warnings.simplefilter("always")
                self.warned = log
                self.is_serving = True
                with suppress(TransferError):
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
            raise TransferError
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
            case "over", definitions:  # Perhaps in the middle of a call, if the test was refused.
                self.is_serving, self.definitions = False, definitions
                raise TransferError
            case "experiment", None:
                self.experiment = None
                return None
            case "experiment", int(number), names, *objects if self.experiment:
                return self.experiment(number, dict(zip(names, objects, strict=True)))
            case "library", name:
                self.names[name] = self.namespace.get(name, ABSENT)
                return None if self.names[name] is ABSENT else _library_path(name, self.names[name])
            case "name", name:
                return self.namespace[name]
            case "import", name:
                return importlib.import_module(name)
            case "getattr", _, "__globals__" | "__builtins__":  # `inspect` asks in passing, and would copy everything.
                return {}
            case "data", obj:
                return _as_data(obj)
        return super().perform(operation, *arguments, **keywords)

    def own_updates(self) -> dict[str, Any]:
        """Returns what the student's code has printed, and its warnings, since the last message."""
        printed, warned = self.printed.getvalue(), [each.message for each in self.warned[:20]]
        self.printed.seek(0)
        self.printed.truncate()
        self.warned.clear()
        return {"printed": printed, "warned": warned}

    def apply_updates(self, updates: dict[str, Any]) -> None:
        super().apply_updates(updates)
        for name, content in updates.get("lent", {}).items():
            (self.files or shared_state.SharedFiles(self.home)).write(name, content)
        for name, replacement in updates.get("builtins", {}).items():
            self.patched.setdefault(name, vars(builtins)[name])
            vars(builtins)[name] = self.patched[name] if replacement is None else replacement

    def line_of(self, error: BaseException) -> tuple[int, str]:
        source_line = raised_at(error, self.namespace)
        return (source_line.line, source_line.code) if source_line else (0, "")


class _InputUnpacker(pickle.Unpickler):
    end: StudentEnd

    def find_class(self, module: str, name: str) -> Any:
        return self.end.revive if name == "_revived" else super().find_class(module, name)


def _library_path(name: str, obj: Any) -> str:
    """Returns the import path of an installed module, function or class, or "" for anything else.

    pyplot gives "" too, because the figures live in this kernel's own copy of it.
    """
    module = obj if inspect.ismodule(obj) else sys.modules.get(str(getattr(obj, "__module__", "")))
    if not module or module.__name__ in ("__main__", "matplotlib.pyplot"):
        return ""
    file = Path(getattr(module, "__file__", None) or sys.prefix)
    if (
        not any(file.is_relative_to(each) for each in (sys.prefix, sys.base_prefix))
        and "site-packages" not in file.parts
    ):
        return ""
    return module.__name__ if obj is module else f"{module.__name__}:{name}" if vars(module).get(name) is obj else ""


def _as_data(obj: Any) -> Any:
    """Returns an instance of a subclass, such as a named tuple, as its plain base type. None if it has no such base."""
    if isinstance(obj, np.ndarray):
        return np.asarray(obj)
    for kind in type(obj).__mro__:
        if kind is str:
            return str.__str__(obj)[:] + ""
        if kind in _DATA_TYPES or (kind.__module__.startswith("pandas") and kind.__name__ in ("DataFrame", "Series")):
            return kind(obj)
    return None
