"""The course's own copies of the given data, which a test uses in place of what the student made of it.

A copy is kept as the bytes that would carry it between the kernels. Equal bytes mean equal data, and each use gets a
new object from them.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from msgspec.structs import replace

from grader.common.base import digest
from grader.common.exercise_tests import GivenData
from grader.testing.test_kernel import shared_state
from grader.testing.test_kernel.connection import TransferError
from grader.testing.test_kernel.endpoint import ABSENT
from grader.testing.test_kernel.rearranged_data import has_only_gained_columns, with_given_columns
from grader.testing.test_kernel.serialization import pack, unpack


class GivenCopies:
    """Keeps the copies that the test kernel has made from a recipe, or has fetched before the student changed them."""

    def __init__(self) -> None:
        self.rebuilt: dict[tuple[str, tuple[str, ...]], bytes] = {}
        self.fetched: dict[tuple[str, str], bytes] = {}

    def keep(self, given: GivenData, value: Any) -> None:
        """Keeps the notebook's value as it is just below the cell that gives it."""
        self.fetched[given.name, given.last_statement] = as_bytes(value)

    def copy_of(self, given: GivenData, student_bytes: bytes) -> bytes:
        """Returns the data as they were given, or no bytes if that can't be known.

        `student_bytes` is their present value.
        """
        if digest(student_bytes) == given.digest:  # Most notebooks leave it alone, and then no file is read again.
            return student_bytes
        copy = self._rebuilt(given) if given.recipe else self._fetched(given)
        if not given.gains_columns:
            return copy
        restored = with_given_columns(from_bytes(copy), from_bytes(student_bytes)) if copy and student_bytes else None
        return b"" if restored is None else as_bytes(restored)

    def confirm(self, given: GivenData, solution_bytes: bytes) -> GivenData | None:
        """Returns the given with a way to copy it that agrees with the solution's value.

        None if the solution changes it.
        """
        if not solution_bytes:
            return None
        ways = {replace(given, recipe=()): self._fetched(given)}
        if given.recipe:
            ways = {replace(given, digest=digest(solution_bytes)): self._rebuilt(given)} | ways
        for way, copy in ways.items():
            if copy == solution_bytes:
                return way
            if copy and has_only_gained_columns(from_bytes(copy), from_bytes(solution_bytes)):
                return replace(way, gains_columns=True)
        return None

    def _fetched(self, given: GivenData) -> bytes:
        return self.fetched.get((given.name, given.last_statement), b"")

    def _rebuilt(self, given: GivenData) -> bytes:
        """Returns the result of the given's recipe.

        One that may be random is run twice, and must give the same both times.
        """
        if (key := (given.name, given.recipe)) not in self.rebuilt:
            first, *others = _rebuild(given, times=2 if given.may_be_random else 1)
            self.rebuilt[key] = first if all(other == first for other in others) else b""
        return self.rebuilt[key]


def as_bytes(value: Any) -> bytes:
    """Returns data in serialised form, or no bytes for anything else, such as a proxy for a student's object."""
    with suppress(Exception, TransferError):
        return b"" if value is ABSENT else pack(value, _no_reference)
    return b""


def from_bytes(data: bytes) -> Any:
    return unpack(data, _no_reference, lambda: None)


def _no_reference(*_: Any) -> NoReturn:
    raise TransferError("it is no data")


def _rebuild(given: GivenData, times: int) -> Sequence[bytes]:
    """Makes the given data `times` times by running the course's statements, and returns each copy as bytes.

    They run in a namespace of their own, and the state of the random numbers is put back, so no test is affected.
    """
    state, results = shared_state.random_state(), []
    for _ in range(times):
        names: dict[str, Any] = {"__name__": "__main__"}
        try:
            for statement in given.recipe:
                exec(statement, names)
            # The notebook's value has crossed the link, so this one takes the same way before they are compared.
            results.append(as_bytes(from_bytes(as_bytes(names[given.name]))))
        except (Exception, TransferError):
            results.append(b"")
    shared_state.set_random_state(state)
    return results
