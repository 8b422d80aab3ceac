"""Runs a test on the course's own given data, whatever the student's notebook has done to its copy."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.common.exercise_tests import CONFIRMED, Plan
from grader.common.run_protocol import CaseResult
from grader.common.wording import code, listed
from grader.testing.test_kernel.client import JudgeEnd
from grader.testing.test_kernel.endpoint import ABSENT
from grader.testing.test_kernel.given_copies import GivenCopies, as_bytes, from_bytes
from grader.testing.test_kernel.rearranged_data import Rearrangement


class GivenDataRunner:
    """In its methods, `run` runs the test once, on the names that are in the judge's namespace."""

    def __init__(self, end: JudgeEnd) -> None:
        self.end = end
        self.namespace = end.namespace
        self.copies = GivenCopies()
        self.has_repeated = False

    def on_the_solution(self, plan: Plan, run: Callable[[], CaseResult]) -> CaseResult:
        """Also notes the givens that the solution changes neither before the test nor during it."""
        before = {each.name: as_bytes(self.namespace.get(each.name, ABSENT)) for each in plan.givens}
        result = run()
        for given in plan.givens:
            is_unchanged = before[given.name] == as_bytes(self.namespace.get(given.name, ABSENT))
            if is_unchanged and (confirmed := self.copies.confirm(given, before[given.name])):
                self.end.allows(CONFIRMED + msgspec.json.encode(confirmed).decode())
        return result

    def on_a_submission(self, plan: Plan, fetched: dict[str, Any], run: Callable[[], CaseResult]) -> CaseResult:
        """`fetched` has the notebook's values. A failure that may come from a changed given is noted as a doubt."""
        givens = [each for each in plan.givens if each.name in fetched or each.name not in self.namespace]
        theirs = {each.name: as_bytes(fetched.get(each.name, ABSENT)) for each in givens}
        own = {each.name: copy for each in givens if (copy := self.copies.copy_of(each, theirs[each.name]))}
        changed = [name for name in own if own[name] != theirs[name]]
        answers = {name: each for name, each in fetched.items() if name not in own}
        found = [Rearrangement.between(from_bytes(own[name]), fetched.get(name)) for name in changed]
        rearrangements = [each for each in found if each] if all(found) else []
        if self.has_repeated:
            self.end.doubt = self.end.doubt or "an earlier test was run twice, which may have changed an object"

        # `longer = scores; longer.append(4)` gives the right value by spoiling the given one, which a test may catch.
        containers = [each for each in answers.values() if not isinstance(each, int | float | str | bytes | None)]
        is_shared = any(fetched.get(name, ABSENT) is each for name in changed for each in containers)
        if plan.is_about_givens or is_shared:
            result = run()
            if result.share < 1 or not changed or rearrangements:
                return result
            self.has_repeated = True

        lent: dict[str, Any] = {}

        def run_on_own(values: dict[str, Any]) -> CaseResult:
            self.end.fetched -= own.keys()
            for name, copy in own.items():
                # The student's functions get another object, so that they can't change what the test compares with.
                lent[name] = from_bytes(copy) if name in changed else fetched[name]
                self.namespace[name] = from_bytes(copy)
                self.end.lend_instead(self.namespace[name], lent[name])
            self.namespace.update(values)
            try:
                return run()
            finally:
                for name in own:
                    self.namespace.pop(name, None)
                self.namespace.update({name: answers[name] for name in values})

        if (result := run_on_own({})).share == 1:
            return result
        if not (changed := [name for name in own if name in changed or as_bytes(lent[name]) != own[name]]):
            return result
        for undone in _with_rearranging_undone(answers, rearrangements):
            self.has_repeated = True
            if (again := run_on_own(undone)).share == 1:
                return again
        self.end.doubt = self.end.doubt or "the notebook changes given data"
        words = f"Your notebook changes {listed(map(code, changed))}, and the test uses the data as it was given."
        return replace(result, words=f"{result.words} {words}")


def _with_rearranging_undone(
    answers: dict[str, Any], rearrangements: Sequence[Rearrangement]
) -> Iterator[dict[str, Any]]:
    """Each other way to read the answers. An answer such as the three largest rows has an order of its own to keep."""
    tried: list[dict[str, bytes]] = [{}]
    for rearrangement in rearrangements:
        for reorders in (True, False):
            undone = {name: rearrangement.undone_in(each, reorders) for name, each in answers.items()}
            undone = {name: each for name, each in undone.items() if as_bytes(each) != as_bytes(answers[name])}
            if (contents := {name: as_bytes(each) for name, each in undone.items()}) not in tried:
                tried.append(contents)
                yield undone
