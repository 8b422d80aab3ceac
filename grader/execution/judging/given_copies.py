"""The course's own copies of the given data, which a test uses in place of what the student made of it.

A copy is kept as the bytes that would carry it across the link. Equal bytes mean equal data, and each use gets a new
object from them.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from grader.execution.judging import mirrors
from grader.execution.judging.endpoint import ABSENT
from grader.execution.judging.link import CannotCross
from grader.execution.judging.packing import pack, unpack
from grader.model.base import digest
from grader.model.cases import Given


class GivenCopies:
    def __init__(self) -> None:
        self.rebuilt: dict[tuple[str, tuple[str, ...]], bytes] = {}
        self.fetched: dict[tuple[str, str], bytes] = {}

    def keep(self, given: Given, value: Any) -> None:
        """Keeps the notebook's value as it is just below the cell that gives it."""
        self.fetched[given.name, given.last_statement] = as_bytes(value)

    def copy_of(self, given: Given, theirs: bytes) -> bytes:
        """The data as it was given, or nothing if that can't be known. `theirs` is the notebook's value now."""
        if not given.recipe:
            return self.fetched.get((given.name, given.last_statement), b"")
        if digest(theirs) == given.digest:  # Most notebooks leave it alone, and then no file is read again.
            return theirs
        if (key := (given.name, given.recipe)) not in self.rebuilt:
            self.rebuilt[key] = _rebuild(given, times=1)[0]
        return self.rebuilt[key]

    def confirm(self, given: Given, solutions: bytes) -> Given | None:
        """Says how to get a copy that equals the solution's value. None means that the solution changes the data."""
        if given.recipe and solutions:
            if (key := (given.name, given.recipe)) not in self.rebuilt:
                first, *others = _rebuild(given, times=2 if given.may_be_random else 1)
                self.rebuilt[key] = first if all(each == first for each in others) else b""
            if self.rebuilt[key] == solutions:
                return Given(given.name, given.last_statement, given.recipe, digest(solutions))
        is_as_fetched = solutions and self.fetched.get((given.name, given.last_statement)) == solutions
        return Given(given.name, given.last_statement) if is_as_fetched else None


def as_bytes(value: Any) -> bytes:
    """Empty for anything but data, such as a live object of the student's."""
    with suppress(Exception, CannotCross):
        return b"" if value is ABSENT else pack(value, _no_reference)
    return b""


def from_bytes(data: bytes) -> Any:
    return unpack(data, _no_reference, lambda: None)


def _no_reference(*_: Any) -> NoReturn:
    raise CannotCross("it is no data")


def _rebuild(given: Given, times: int) -> Sequence[bytes]:
    """Runs the given statements, apart from the tests' names and without disturbing their random numbers."""
    state, results = mirrors.random_state(), []
    for _ in range(times):
        names: dict[str, Any] = {"__name__": "__main__"}
        try:
            for statement in given.recipe:
                exec(statement, names)
            # The notebook's value has crossed the link, so this one takes the same way before they are compared.
            results.append(as_bytes(from_bytes(as_bytes(names[given.name]))))
        except (Exception, CannotCross):
            results.append(b"")
    mirrors.set_random_state(state)
    return results
