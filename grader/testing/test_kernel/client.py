"""The test kernel's end of the connection to the student's kernel.

A student's object could claim anything, such as that it equals every value. So the build records each use that a test
makes of the solution's objects ("learning"), and at grading only those uses are allowed on the student's.
"""

import builtins
import importlib
import inspect
import io
import os
import pickle
import re
import sys
import types
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

from grader.common.exercise_tests import TestPlan
from grader.common.paths import files_under
from grader.common.wording import code
from grader.testing.test_kernel import proxies, shared_state
from grader.testing.test_kernel.connection import TransferError
from grader.testing.test_kernel.endpoint import Endpoint
from grader.testing.test_kernel.proxies import remote_of
from grader.testing.test_kernel.serialization import unpack

# With more messages than these, a test is too slow to run in another kernel. A student's way may take more calls than
# the solution's.
_MOST_MESSAGES, _MOST_FOR_SOLUTION = 40_000, 8_000
_PATCHED = ("input", "print", "open")
_INTERPRETER_INTERNALS = (types.FrameType, types.CodeType, types.TracebackType, types.CellType)
_NEVER_COPIED = (Iterator, io.IOBase, types.MethodType, BaseException)


class TestKernelEnd(Endpoint):
    """Sends a test's operations to the student's objects, and limits what may pass in both directions.

    A `refusal` fails the test. A `doubt` says why a failure may not be the student's fault.
    """

    SIGN = 1

    def start(self, turn: int, plan: TestPlan) -> None:
        """Resets all state for a new test."""
        self.begin(turn)
        self.is_learning = plan.allowed is None
        self.allowed = set(plan.allowed or ())
        self.messages = 0
        self.origin = ""
        self.refusal = ""  # It stands even if the test catches the exception.
        self.doubt = ""
        self.builtins = {name: vars(builtins)[name] for name in _PATCHED}
        self.patches: dict[str, Any] = dict.fromkeys(_PATCHED)
        self.fetched: frozenset[str] = frozenset()
        self.rebound: set[str] = set()  # By the student's code, during the test.
        self.their_files: set[Path] = set()
        self.may_replace_files = False
        self.substitutes: dict[int, tuple[Any, Any]] = {}
        self.private_files = plan.private_files
        self.files_to_lend: dict[str, bytes] = {}
        self.shares_random, self.random_state = plan.uses_random, shared_state.random_state()
        self.files = shared_state.SharedFiles(self.home) if plan.uses_files else None
        if self.files:
            self.files.changes()

    def allows(self, *uses: str) -> str:
        """Returns the first of these uses that the test made of the solution, or "".

        While learning, it records them all.
        """
        self.allowed.update(uses if self.is_learning else ())
        return next((use for use in uses if use in self.allowed), "")

    def lend_instead(self, obj: Any, substitute: Any) -> None:
        """Whenever this test passes `obj` to the student's code, that code gets `substitute`."""
        self.substitutes[id(obj)] = obj, substitute

    def _for_the_notebook(self, obj: Any) -> Any:
        """Returns an argument as the student's code gets it, and queues any private file that it names to be sent."""
        is_short_list = type(obj) in (list, tuple) and len(obj) <= len(self.private_files)
        for each in obj if is_short_list else [obj] if self.private_files else ():
            if issubclass(type(each), str | PurePath) and not remote_of(each):
                self.files_to_lend |= {name: (self.home / name).read_bytes() for name in self._private_at(str(each))}
        return self.substitutes.get(id(obj), (obj, obj))[1]

    def _private_at(self, path: str) -> list[str]:
        """Returns the private file at this path or, for a folder that holds only private files, all of those."""
        name = PurePath(os.path.normpath(path.removeprefix(f"{self.home}{os.sep}"))).as_posix()
        found = [file for file in self.private_files if f"{file}/".startswith(f"{name}/")]
        return found if found and len(found) >= len(files_under(self.home / name)) else []

    def refuse(self, reason: str) -> TransferError:
        """Records why the test can't go on, and returns the error to raise."""
        self.refusal = self.refusal or reason
        return TransferError(reason)

    def ask_for(self, origin: str, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        """Like `ask`, but notes `origin` on any proxy that comes back, to say how the test came by it."""
        before, self.origin = self.origin, origin
        try:
            return self.ask(operation, *arguments, **keywords)
        except TransferError as error:
            raise self.refuse(str(error)) from None
        finally:
            self.origin = before

    def operate(self, target: Any, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        """Applies an operation to a student's object, if it is harmless or the test did the same to the solution's.

        Otherwise the operation is applied here to the object's plain data, if it has any, or else the test is refused.
        """
        remote, is_attribute = remote_of(target), operation.endswith("attr")
        assert remote
        arguments = tuple(map(self._for_the_notebook, arguments))
        keywords = {name: self._for_the_notebook(keyword) for name, keyword in keywords.items()}
        step = f".{arguments[0]}" if is_attribute else f" {proxies.family_of(operation)}"
        is_operator = not is_attribute and operation != "__call__"
        # An object of the student's own making must not pose as a library's, nor as data.
        is_own = operation not in ("__call__", "__enter__", "__exit__") and type(target).__module__ == "__main__"
        with_data = is_operator and not all(map(remote_of, arguments))
        uses = [
            f"{origin}{step}{' own' if is_own else ''}{' data' if with_data else ''}"
            for origin in sorted(remote.origins)
        ]
        is_harmless = _is_harmless(operation, arguments)
        use = next(iter(uses), "") if is_harmless else self.allows(*uses)
        if not is_harmless and (not use or (with_data and operation in proxies.COMPARISONS)):
            if (data := self.ask_for("", "data", target)) is not None and not remote_of(data):
                return super().perform(operation, data, *arguments, **keywords)
            if not use and operation == "__contains__" and hasattr(target, "__iter__"):
                return arguments[0] in iter(target)
            if not use:
                if operation == "getattr":
                    self.ask_for("", operation, target, *arguments)  # Libraries look for attributes that few have.
                raise self.refuse(f"{_described(target)} stands where the test needs another kind of value")
        # Such as "Stack/call" for an instance, or "top" for an attribute: short, so that there are few.
        origin = step[1:] if is_attribute else f"{re.split(r'[ ./]', use)[0]}/{step[1:]}"
        result = self.ask_for(origin, operation, target, *arguments, **keywords)
        if operation == "__eq__" and result is True and self._equals_anything(target):
            raise self.refuse(f"{_described(target)} says that it equals anything")
        return result

    def _equals_anything(self, target: Any) -> bool:
        with suppress(Exception):
            return self.ask_for("", "__eq__", target, "\0") is True
        return False

    def perform(self, operation: str, *arguments: Any, **keywords: Any) -> Any:
        """Performs an operation that the student's code asks for, if it is on something that the test passed to that
        code.
        """
        target, name = arguments[0], str(arguments[1]) if len(arguments) > 1 else ""
        is_lent = id(target) in self.lent and not (isinstance(target, type) and target.__module__ != "__main__")
        if not is_lent or operation == "getsource":
            raise self.refuse("the notebook reached for something of the test's")
        if operation != "__call__":
            self.doubt = "it used an object of the test's"
        if operation.endswith("attr") and not _is_accessible(target, name, operation):
            if name == "__dict__":  # `functools.wraps` wants one.
                return {}
            raise AttributeError(name)
        result = super().perform(operation, *arguments, **keywords)
        if isinstance(result, (*_INTERPRETER_INTERNALS, types.ModuleType)):
            raise AttributeError(name)
        return result

    def receive(self) -> tuple[str, list[Any], tuple[str, ...]]:
        self.messages += 1
        if self.refusal or self.messages > (_MOST_FOR_SOLUTION if self.is_learning else _MOST_MESSAGES):
            raise self.refuse("it makes too many calls between the test and the notebook")
        try:
            operation, objects, keywords = super().receive()
            return str(operation), objects, tuple(map(str, keywords))
        except Warning:  # The test has asked for these to be errors.
            raise
        except Exception:
            raise self.refuse("the notebook's kernel sent something that is no message") from None

    def can_send(self, obj: Any) -> bool:
        """Whether the object can be sent.

        A name such as the `e` of `pytest.raises(...) as e` needn't reach the notebook.
        """
        described = set(self.described)
        try:
            return bool(self._pickled(obj))
        except Exception:
            return False
        finally:
            self.described = described

    def own_updates(self) -> dict[str, Any]:
        """Returns the built-ins that the test has patched, such as `input`, and the private files to send."""
        now = {
            name: None if vars(builtins)[name] is builtin else vars(builtins)[name]
            for name, builtin in self.builtins.items()
        }
        changed = {name: each for name, each in now.items() if each is not self.patches[name]}
        self.patches = now
        lent, self.files_to_lend = self.files_to_lend, {}
        return {"builtins": changed, "lent": lent}

    def apply_updates(self, updates: dict[str, Any]) -> None:
        """Applies only the updates that the student's kernel is entitled to make, and replays its output and
        warnings.
        """
        # Only names that were fetched are the student's to change.
        updates["bound"] = {name: each for name, each in updates.get("bound", {}).items() if name in self.fetched}
        updates["deleted"] = [name for name in updates.get("deleted", ()) if name in self.fetched]
        if updates.get("random") in (None, self.random_state) or not self.allows("random"):
            updates.pop("random", None)
        shared = set(self.names)
        super().apply_updates(updates)
        self.names = {name: each for name, each in self.names.items() if name in shared}
        self.rebound.update(updates["bound"])
        for name in updates["bound"]:
            if remote := remote_of(self.namespace[name]):
                remote.origins.add(name)
        sys.stdout.write(str(updates.get("printed", "")))
        for warning in updates.get("warned", ()):
            warnings.warn(warning, stacklevel=2)

    def take_file(self, name: str, content: bytes | None) -> None:
        """Writes a file that the notebook wrote.

        A course's file is kept, unless the test is about the notebook changing it.
        """
        is_the_courses = (self.home / name).is_symlink() or (self.home.parent / "data" / name).is_file()
        if is_the_courses and not (self.may_replace_files and self.allows(f"file {name}")):
            return
        if self.files and (path := self.files.write(name, content)):
            self.their_files.add(path)

    def revive(self, form: str, *parts: Any) -> Any:
        obj = super().revive(form, *parts)
        if form == "error" and type(obj).__module__ != "builtins":
            self.doubt = self.doubt or "the test got a copy of an exception"
        if remote := remote_of(obj):
            remote.origins.add(self.origin)
            if form == "object" and type(obj).__name__ != "function":
                self.doubt = self.doubt or f"the test got {_described(obj)}, which stays in the notebook's kernel"
        return obj

    def loads(self, message: bytes) -> Any:
        def on_rough() -> None:
            self.doubt = self.doubt or "the test got a copy of a library's object"

        return unpack(message, self.revive, on_rough)

    def dumps(self, message: Any) -> bytes:
        try:
            return self._pickled(message)
        except Exception as error:
            # Only the author may read of a hidden one.
            cause = f" ({code(str(error), 120)})" if self.is_learning else ""
            raise self.refuse(f"an input can't be sent to the notebook{cause}") from None

    def _pickled(self, obj: Any) -> bytes:
        packer = _TestPacker(file := io.BytesIO(), 4)
        packer.end = self
        packer.dump(obj)
        return file.getvalue()


def _revived() -> None:
    """Marks a reference in a pickle. The student's end calls its own `revive` in place of this function."""


class _TestPacker(pickle.Pickler):
    """Pickles data and libraries' objects by value.

    What the test defines is sent as a reference, to keep its code secret.
    """

    end: TestKernelEnd

    def reducer_override(self, obj: Any) -> Any:
        if obj is _revived:
            return NotImplemented
        if remote_of(obj) or type(obj) is proxies.ClassOf or _stays_here(obj):
            return _revived, self.end.refer(obj)
        if inspect.ismodule(obj):
            return importlib.import_module, (obj.__name__,)
        if isinstance(obj, type) and not _has_public_name(obj):
            return _revived, self.end.refer(obj)
        return NotImplemented


def _stays_here(obj: Any) -> bool:
    """Whether the object must be sent as a reference: the test defined it, or a copy wouldn't behave like it."""
    if isinstance(obj, types.BuiltinMethodType):  # Such as `calls.append`.
        return not (obj.__self__ is None or isinstance(obj.__self__, types.ModuleType | type))
    owner = obj if isinstance(obj, type | types.FunctionType) else type(obj)
    is_own = owner.__module__ in ("__main__", "unittest.mock") or "<" in owner.__qualname__
    return is_own or isinstance(obj, _NEVER_COPIED)


def _has_public_name(kind: type) -> bool:
    return getattr(sys.modules.get(kind.__module__), kind.__qualname__, None) is kind


def _is_accessible(target: Any, name: str, operation: str) -> bool:
    """Whether the student's code may use this attribute of a test's object.

    Only the object's own public attributes are allowed. A library's may lead anywhere, as a mock's `configure_mock`
    does.
    """
    if name.startswith("_"):
        return operation == "getattr" and name in ("__name__", "__qualname__")
    owners = (each.__module__ for each in type(target).__mro__ if name in vars(each))
    return all(owner in ("__main__", "builtins", "_io") for owner in owners)


def _described(obj: Any) -> str:
    return f"an object of type {code(type(obj).__name__, 60)}"


def _is_harmless(operation: str, arguments: tuple[Any, ...]) -> bool:
    """Whether the operation tells the notebook nothing, and returns something that the test then checks itself."""
    if operation == "getattr":
        return bool(arguments[0].startswith("__")) and arguments[0] not in proxies.OPERATORS
    return operation in proxies.CONVERSIONS or (operation == "__getitem__" and type(arguments[0]) in (int, slice))
