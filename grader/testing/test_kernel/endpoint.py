"""What the two ends of the link have in common. Either may ask, and answers the other while it waits."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

from grader.testing.failure_messages import RAISED_BY
from grader.testing.test_kernel import proxies, shared_state
from grader.testing.test_kernel.connection import CannotCross, Link
from grader.testing.test_kernel.proxies import Remote, remote_of
from grader.testing.test_kernel.shared_data import SharedData

ABSENT: Any = object()


class Endpoint:
    SIGN: int

    def __init__(self, link: Link, namespace: dict[str, Any], home: Path) -> None:
        self.link = link
        self.namespace = namespace
        self.home = home
        self.other_home = ""
        self.lent: dict[int, Any] = {}
        self.borrowed: dict[int, Any] = {}

    def begin(self, turn: int) -> None:
        self.link.turn = turn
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
        target, *rest = arguments
        if operation in proxies.OPERATIONS:
            return proxies.OPERATIONS[operation](target, *rest, **keywords)
        if operation not in proxies.OPERATORS:
            raise CannotCross(f"{operation} is no operation")
        return getattr(type(target), operation)(target, *rest, **keywords)

    def operate(self, target: Any, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        return self.ask(operation, target, *arguments, **keywords)

    def ask(self, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        with self.link.lock:
            self.send(operation, [*arguments, *keywords.values()], tuple(keywords))
            return self.wait()

    def wait(self) -> Any:
        """For the answer to the last question."""
        while True:
            operation, things, keywords = self.receive()
            if operation == "result":
                return things[0]
            if operation == "raised":
                raise things[0] if isinstance(things[0], BaseException) else CannotCross("an error could not be sent")
            count = len(things) - len(keywords)
            try:
                result = self.perform(operation, *things[:count], **dict(zip(keywords, things[count:], strict=True)))
            except (KeyboardInterrupt, MemoryError, CannotCross):
                raise
            except BaseException as error:
                self.send("raised", [error], also=things)
            else:
                self.send("result", [result], also=things)

    def send(self, operation: str, things: list[Any], keywords: tuple[str, ...] = (), also: Iterable[Any] = ()) -> None:
        renamed = {
            name: now for name, was in self.names.items() if (now := self.namespace.get(name, ABSENT)) is not was
        }
        self.names |= renamed
        renamed = {name: each for name, each in renamed.items() if each is ABSENT or self.can_send(each)}
        slots = [self.data.slot(self._moved(each)) for each in things]
        bound = {name: self.data.slot(each) for name, each in renamed.items() if each is not ABSENT}
        in_use = [number for number, _ in (*slots, *bound.values())]
        news = {
            "data": list(self.data.changes([*in_use, *(self.data.numbers.get(id(each), 0) for each in also)])),
            "bound": bound,
            "deleted": [name for name, each in renamed.items() if each is ABSENT],
            "files": self.files.changes() if self.files else {},
            **self.own_news(),
        }
        if self.shares_random and (state := shared_state.random_state()) != self.random_state:
            news["random"] = self.random_state = state
        self.link.send(self.dumps((operation, slots, keywords, {name: each for name, each in news.items() if each})))

    def receive(self) -> tuple[str, list[Any], tuple[str, ...]]:
        operation, slots, keywords, news = self.loads(self.link.receive())
        self.take_news(news)
        return operation, [self.data.thing(each) for each in slots], keywords

    def can_send(self, thing: Any) -> bool:
        return True

    def own_news(self) -> dict[str, Any]:
        return {}

    def take_news(self, news: dict[str, Any]) -> None:
        for outline, thing in news.get("data", ()):
            self.data.update(outline, thing)
        for name, slot in news.get("bound", {}).items():
            self.names[name] = self.namespace[name] = self.data.thing(slot)
        for name in news.get("deleted", ()):
            self.names[name] = ABSENT
            self.namespace.pop(name, None)
        for name, content in news.get("files", {}).items():
            self.take_file(name, content)
        if "random" in news:
            shared_state.set_random_state(news["random"])
            self.random_state = news["random"]

    def take_file(self, name: str, content: bytes | None) -> None:
        if self.files:
            self.files.write(name, content)

    def _moved(self, thing: Any) -> Any:
        """A path into this kernel's folder, such as a temporary file's, as the other kernel has it."""
        if self.other_home and issubclass(type(thing), str | PurePath) and str(thing).startswith(str(self.home)):
            return type(thing)(self.other_home + str(thing).removeprefix(str(self.home)))
        return thing

    def refer(self, thing: Any) -> tuple[Any, ...]:
        """What `revive` takes, for something that doesn't cross by value."""
        thing = thing.kind if type(thing) is proxies.ClassOf else thing
        if remote := remote_of(thing):
            return "yours", remote.number
        if issubclass(type(thing), BaseException):
            attributes = dict(_attributes_of(thing)) | {RAISED_BY: self.line_of(thing)}
            cause = thing.__cause__ if thing.__cause__ is not thing else None
            return "error", type(thing), thing.args, str(thing), attributes, cause
        self.lent[id(thing)] = thing
        if not issubclass(type(thing), type):
            return "object", id(thing), proxies.ClassOf(type(thing))
        if id(thing) in self.described:
            return "class", id(thing)
        self.described.add(id(thing))
        is_documented = thing.__module__ == "__main__" and isinstance(thing.__doc__, str)
        names = str(thing.__module__), thing.__qualname__, thing.__doc__ if is_documented else None
        bases = [proxies.ClassOf(each) for each in thing.__bases__ if each is not object]
        return "class", id(thing), *names, bases, proxies.operators_of(thing)

    def line_of(self, error: BaseException) -> tuple[int, str]:
        return 0, ""

    def revive(self, form: str, *parts: Any) -> Any:
        if form == "error":
            return proxies.error_like(*parts)
        number, *description = parts
        if form == "yours":
            return self.lent[number]
        if number not in self.borrowed:
            make: Any = proxies.class_stand_in if form == "class" else proxies.stand_in
            self.borrowed[number] = make(Remote(self.operate, number), *description)
        return self.borrowed[number]


def _attributes_of(error: BaseException) -> Iterator[tuple[str, Any]]:
    """With its class's properties, slots and methods, if that is the notebook's or the test's own."""
    own = (name for each in type(error).__mro__ if each.__module__ == "__main__" for name in vars(each))
    for name in (each for each in dict.fromkeys([*vars(error), *own]) if not each.startswith("_")):
        with suppress(Exception):
            yield name, getattr(error, name)
