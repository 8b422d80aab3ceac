"""What the two ends of the connection between the test kernel and the student's kernel have in common.

Either end may ask the other to perform an operation, and serves the other's requests while it waits for the result.
Data are sent by value. Any other object stays where it is, and the other end gets a proxy for it. Every message also
carries updates: the data, variables, files and random state that have changed since the last one.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

from grader.testing.failure_messages import RAISED_BY
from grader.testing.test_kernel import proxies, shared_state
from grader.testing.test_kernel.connection import Connection, TransferError
from grader.testing.test_kernel.proxies import Remote, remote_of
from grader.testing.test_kernel.shared_data import SharedData

ABSENT: Any = object()


class Endpoint:
    """One kernel's end of the connection. `home` is that kernel's working folder."""

    SIGN: int  # The sign of the numbers that this end gives to shared data, so that the two ends' never clash.

    def __init__(self, connection: Connection, namespace: dict[str, Any], home: Path) -> None:
        self.connection = connection
        self.namespace = namespace
        self.home = home
        self.other_home = ""
        self.lent: dict[int, Any] = {}  # By id, this kernel's objects that the other has proxies for.
        self.borrowed: dict[int, Any] = {}  # This kernel's proxies for the other's objects.

    def begin(self, turn: int) -> None:
        """Resets all that is kept for one test."""
        self.connection.turn = turn
        self.described: set[int] = set()
        self.data = SharedData(self.SIGN)
        self.files: shared_state.SharedFiles | None = None
        self.names: dict[str, Any] = {}  # The names that are kept alike, as both sides last knew them.
        self.shares_random = False
        self.random_state: object = None

    def dumps(self, message: Any) -> bytes:
        raise NotImplementedError

    def loads(self, message: bytes) -> Any:
        raise NotImplementedError

    def perform(self, operation: str, *arguments: Any, **keywords: Any) -> Any:
        """Carries out an operation that the other end has asked for. The first argument is its target."""
        target, *rest = arguments
        if operation in proxies.OPERATIONS:
            return proxies.OPERATIONS[operation](target, *rest, **keywords)
        if operation not in proxies.OPERATORS:
            raise TransferError(f"{operation} is no operation")
        return getattr(type(target), operation)(target, *rest, **keywords)

    def operate(self, target: Any, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        """Applies an operation to the object that the proxy `target` stands for."""
        return self.ask(operation, target, *arguments, **keywords)

    def ask(self, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        """Asks the other end to perform an operation, and returns the result."""
        with self.connection.lock:
            self.send(operation, [*arguments, *keywords.values()], tuple(keywords))
            return self.wait()

    def wait(self) -> Any:
        """Returns the result of the last request, and performs the other end's requests until that comes."""
        while True:
            operation, objects, keywords = self.receive()
            if operation == "result":
                return objects[0]
            if operation == "raised":
                raise (
                    objects[0] if isinstance(objects[0], BaseException) else TransferError("an error could not be sent")
                )
            count = len(objects) - len(keywords)
            try:
                result = self.perform(operation, *objects[:count], **dict(zip(keywords, objects[count:], strict=True)))
            except (KeyboardInterrupt, MemoryError, TransferError):
                raise
            except BaseException as error:
                self.send("raised", [error], also=objects)
            else:
                self.send("result", [result], also=objects)

    def send(
        self, operation: str, objects: list[Any], keywords: tuple[str, ...] = (), also: Iterable[Any] = ()
    ) -> None:
        """Sends a request or a result, with all updates. `also` names further data that may have changed in place."""
        renamed = {
            name: now for name, was in self.names.items() if (now := self.namespace.get(name, ABSENT)) is not was
        }
        self.names |= renamed
        renamed = {name: each for name, each in renamed.items() if each is ABSENT or self.can_send(each)}
        slots = [self.data.slot(self._translate_path(obj)) for obj in objects]
        bound = {name: self.data.slot(each) for name, each in renamed.items() if each is not ABSENT}
        in_use = [number for number, _ in (*slots, *bound.values())]
        updates = {
            "data": list(self.data.changes([*in_use, *(self.data.numbers.get(id(each), 0) for each in also)])),
            "bound": bound,
            "deleted": [name for name, each in renamed.items() if each is ABSENT],
            "files": self.files.changes() if self.files else {},
            **self.own_updates(),
        }
        if self.shares_random and (state := shared_state.random_state()) != self.random_state:
            updates["random"] = self.random_state = state
        self.connection.send(
            self.dumps((operation, slots, keywords, {name: new for name, new in updates.items() if new}))
        )

    def receive(self) -> tuple[str, list[Any], tuple[str, ...]]:
        """Applies the next message's updates, and returns its operation, its objects, and the keywords of the last
        ones.
        """
        operation, slots, keywords, updates = self.loads(self.connection.receive())
        self.apply_updates(updates)
        return operation, [self.data.object_in(slot) for slot in slots], keywords

    def can_send(self, obj: Any) -> bool:
        return True

    def own_updates(self) -> dict[str, Any]:
        """Returns the updates that only this end sends."""
        return {}

    def apply_updates(self, updates: dict[str, Any]) -> None:
        """Changes this kernel's data, variables, files and random state as the other kernel's have changed."""
        for outline, obj in updates.get("data", ()):
            self.data.update(outline, obj)
        for name, slot in updates.get("bound", {}).items():
            self.names[name] = self.namespace[name] = self.data.object_in(slot)
        for name in updates.get("deleted", ()):
            self.names[name] = ABSENT
            self.namespace.pop(name, None)
        for name, content in updates.get("files", {}).items():
            self.take_file(name, content)
        if "random" in updates:
            shared_state.set_random_state(updates["random"])
            self.random_state = updates["random"]

    def take_file(self, name: str, content: bytes | None) -> None:
        if self.files:
            self.files.write(name, content)

    def _translate_path(self, obj: Any) -> Any:
        """Returns a path into this kernel's folder as the other kernel's. Anything else is unchanged."""
        if self.other_home and issubclass(type(obj), str | PurePath) and str(obj).startswith(str(self.home)):
            return type(obj)(self.other_home + str(obj).removeprefix(str(self.home)))
        return obj

    def refer(self, obj: Any) -> tuple[Any, ...]:
        """Returns a description of an object that isn't sent by value, from which the other end's `revive` makes a
        proxy.

        An exception is described in full, so that the other end can raise a copy.
        """
        obj = obj.kind if type(obj) is proxies.ClassOf else obj
        if remote := remote_of(obj):
            return "yours", remote.number
        if issubclass(type(obj), BaseException):
            attributes = dict(_attributes_of(obj)) | {RAISED_BY: self.line_of(obj)}
            cause = obj.__cause__ if obj.__cause__ is not obj else None
            return "error", type(obj), obj.args, str(obj), attributes, cause
        self.lent[id(obj)] = obj
        if not issubclass(type(obj), type):
            return "object", id(obj), proxies.ClassOf(type(obj))
        if id(obj) in self.described:
            return "class", id(obj)
        self.described.add(id(obj))
        is_documented = obj.__module__ == "__main__" and isinstance(obj.__doc__, str)
        names = str(obj.__module__), obj.__qualname__, obj.__doc__ if is_documented else None
        bases = [proxies.ClassOf(base) for base in obj.__bases__ if base is not object]
        return "class", id(obj), *names, bases, proxies.operators_of(obj)

    def line_of(self, error: BaseException) -> tuple[int, str]:
        """Returns the number and text of the student's line that raised the error, if this end knows it."""
        return 0, ""

    def revive(self, form: str, *parts: Any) -> Any:
        """Returns the proxy, the copied exception or this kernel's own object that the other end's `refer`
        described.
        """
        if form == "error":
            return proxies.error_like(*parts)
        number, *description = parts
        if form == "yours":
            return self.lent[number]
        if number not in self.borrowed:
            make: Any = proxies.make_proxy_class if form == "class" else proxies.make_proxy
            self.borrowed[number] = make(Remote(self.operate, number), *description)
        return self.borrowed[number]


def _attributes_of(error: BaseException) -> Iterator[tuple[str, Any]]:
    """Yields an exception's public attributes, with those that its class defines if that is no library's."""
    own = (name for each in type(error).__mro__ if each.__module__ == "__main__" for name in vars(each))
    for name in (each for each in dict.fromkeys([*vars(error), *own]) if not each.startswith("_")):
        with suppress(Exception):
            yield name, getattr(error, name)
