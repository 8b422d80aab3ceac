"""Runs a test on the course's own given data, whatever the student's notebook has done to its copy."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.common.exercise_tests import GIVEN_PREFIX, TestPlan
from grader.common.run_protocol import TestResult
from grader.common.wording import code, listed
from grader.testing.test_kernel.client import TestKernelEnd
from grader.testing.test_kernel.endpoint import ABSENT
from grader.testing.test_kernel.given_copies import GivenCopies, as_bytes, from_bytes
from grader.testing.test_kernel.rearranged_data import Rearrangement


class GivenDataRunner:
    """Swaps the course's copies of the given data in around a test.

    Each method takes a function `run`, which runs the test once on the names in the test kernel's namespace.
    """

    def __init__(self, end: TestKernelEnd) -> None:
        self.end = end
        self.namespace = end.namespace
        self.copies = GivenCopies()
        self.has_repeated = False

    def on_the_solution(self, plan: TestPlan, run: Callable[[], TestResult]) -> TestResult:
        """Runs the test, and records the givens that the solution changes neither before the test nor during it."""
        before = {given.name: as_bytes(self.namespace.get(given.name, ABSENT)) for given in plan.givens}
        result = run()
        for given in plan.givens:
            is_unchanged = before[given.name] == as_bytes(self.namespace.get(given.name, ABSENT))
            if is_unchanged and (confirmed := self.copies.confirm(given, before[given.name])):
                self.end.allows(GIVEN_PREFIX + msgspec.json.encode(confirmed).decode())
        return result

    def on_a_submission(self, plan: TestPlan, fetched: dict[str, Any], run: Callable[[], TestResult]) -> TestResult:
        """Runs the test on the course's copies of the givens. `fetched` has the values from the student's kernel.

        If it fails and the student has only sorted the data or added columns, it is tried again with that undone in
        their answers. Any other failure that may come from a changed given is noted as a doubt.
        """
        givens = [given for given in plan.givens if given.name in fetched or given.name not in self.namespace]
        student_bytes = {given.name: as_bytes(fetched.get(given.name, ABSENT)) for given in givens}
        copies = {
            given.name: copy for given in givens if (copy := self.copies.copy_of(given, student_bytes[given.name]))
        }
        changed = [name for name in copies if copies[name] != student_bytes[name]]
        answers = {name: each for name, each in fetched.items() if name not in copies}
        found = [Rearrangement.between(from_bytes(copies[name]), fetched.get(name)) for name in changed]
        rearrangements = [rearrangement for rearrangement in found if rearrangement] if all(found) else []
        if self.has_repeated:
            self.end.doubt = self.end.doubt or "an earlier test was run twice, which may have changed an object"

        # `longer = scores; longer.append(4)` gives the right value by spoiling the given one, which a test may catch.
        containers = [answer for answer in answers.values() if not isinstance(answer, int | float | str | bytes | None)]
        is_shared = any(fetched.get(name, ABSENT) is container for name in changed for container in containers)
        if plan.is_about_givens or is_shared:
            result = run()
            if result.share < 1 or not changed or rearrangements:
                return result
            self.has_repeated = True

        lent: dict[str, Any] = {}

        def run_on_own(values: dict[str, Any]) -> TestResult:
            self.end.fetched -= copies.keys()
            for name, copy in copies.items():
                # The student's functions get another object, so that they can't change what the test compares with.
                lent[name] = from_bytes(copy) if name in changed else fetched[name]
                self.namespace[name] = from_bytes(copy)
                self.end.lend_instead(self.namespace[name], lent[name])
            self.namespace.update(values)
            try:
                return run()
            finally:
                for name in copies:
                    self.namespace.pop(name, None)
                self.namespace.update({name: answers[name] for name in values})

        if (result := run_on_own({})).share == 1:
            return result
        if not (changed := [name for name in copies if name in changed or as_bytes(lent[name]) != copies[name]]):
            return result
        for undone in _with_rearranging_undone(answers, rearrangements):
            self.has_repeated = True
            if (again := run_on_own(undone)).share == 1:
                return again
        self.end.doubt = self.end.doubt or "the notebook changes given data"
        explanation = f"Your notebook changes {listed(map(code, changed))}, and the test uses the data as it was given."
        return replace(result, message=f"{result.message} {explanation}")


def _with_rearranging_undone(
    answers: dict[str, Any], rearrangements: Sequence[Rearrangement]
) -> Iterator[dict[str, Any]]:
    """Yields the answers that change when a rearrangement is undone, with and without reordering rows.

    Both are tried because an answer such as the three largest rows has an order of its own to keep.
    """
    tried: list[dict[str, bytes]] = [{}]
    for rearrangement in rearrangements:
        for reorders in (True, False):
            undone = {name: rearrangement.undone_in(answer, reorders) for name, answer in answers.items()}
            undone = {name: each for name, each in undone.items() if as_bytes(each) != as_bytes(answers[name])}
            if (contents := {name: as_bytes(each) for name, each in undone.items()}) not in tried:
                tried.append(contents)
                yield undone
