"""Looks for one or two small edits that make a wrong answer right. Such an edit is proof of where the slip is."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from grader.common.plain_values import Raised, Value
from grader.common.results import Where
from grader.common.run_protocol import Tried
from grader.grading.diagnosis.edit_runner import AS_IT_IS, Candidate, EditRunner
from grader.grading.diagnosis.edits.change import EVIDENT, LIKELY
from grader.marking.feedback_lines import is_typed
from grader.marking.slip_messages import Slip
from grader.notebooks.dataflow.statements import Statement
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.value import PERCENT, ROUNDED, is_telling

_MOST_EDITS = 1200  # in each of the two rounds
_MOST_CALLS = 2_000_000  # The same. A fit and a score of scikit-learn's take about 10,000.
_MOST_SEEDS = 6
_MOST_KEPT = 24
_TELLING_GAIN = 3  # A token with both its neighbours. Less may come of a digit that the solution has elsewhere.
_NO_ACCIDENTS = ("wrong-brackets", "missing-break", "missing-reset", "missing-call", "one-object")


class Repair(NamedTuple):
    slips: tuple[tuple[Slip, Where], ...]
    rank: tuple[int, ...]  # The lower, the likelier.
    besides: str = ""  # A built-in mistake that is left.


def repairs_on(bench: EditRunner, did_run: bool) -> tuple[Repair, ...]:
    """The likeliest first. `did_run` says that the code gave an answer in its notebook."""
    search = _Search(bench)
    first = search.in_order(bench.candidates(AS_IT_IS, _MOST_EDITS))
    first = list(filter(search.is_credible, first)) if search.is_typed else first
    results = bench.run(first, bench.extract.draw, _MOST_CALLS) if first else {}
    as_it_is = results.get(AS_IT_IS)
    # Apart from its notebook the code must fail as it did there, or an edit proves nothing.
    if not as_it_is or search.is_right(as_it_is) or (did_run and not search.passes(as_it_is)):
        return ()
    if (found := search.repairs(results)) or search.is_typed:
        return found
    seeds = search.seeds(first, results)
    second = [each for seed in seeds for each in bench.candidates(seed, _MOST_EDITS // len(seeds))]
    # No pair may be believed while one of its edits could do alone.
    second = [*(each for each in first if each not in results), *search.in_order(second)]
    return search.repairs(bench.run(second, bench.extract.draw, _MOST_CALLS)) if second else ()


class _Search:
    def __init__(self, bench: EditRunner) -> None:
        self.bench = bench
        self.question = question = bench.question
        self.draw = bench.extract.draw
        # Programs differ too much from the solution for likeness to count for much.
        self.is_program = isinstance(question, FunctionQuestion) or any(
            each.effects.when_called for each in self._model()
        )
        self.is_typed = all(is_typed(bench.flow.statements[at]) for at in bench.extract.editable)
        self.passes_of = cache(question.passes)

    def in_order(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """In which to try them, since the budget may not reach all."""
        return sorted(candidates, key=lambda each: (each.edits[-1].rarity > EVIDENT, -each.gain, self._rank(each)))

    def passes(self, tried: Tried, draw: int | None = None) -> tuple[float, ...]:
        return self.passes_of(tried.answer.value, self.draw if draw is None else draw) if tried.answer else tried.shares

    def is_right(self, tried: Tried, draw: int | None = None) -> bool:
        return min(self.passes(tried, draw), default=0) == 1

    def repairs(self, results: Mapping[Candidate, Tried]) -> tuple[Repair, ...]:
        credible = {each: tried for each, tried in results.items() if each.edits and self.is_credible(each)}
        right = {each: "" for each, tried in credible.items() if self.is_right(tried)}
        if not right:
            left = {
                each: self._left(tried.answer.value)
                for each, tried in credible.items()
                if tried.answer and each.gain > 0
            }
            right = {each: mistake for each, mistake in left.items() if mistake}
        kept = sorted(right, key=self._rank)[:_MOST_KEPT]
        for draw in range(len(self.question.expected)) if self.question.is_formula else ():
            if kept and draw != self.draw:
                again = self.bench.run(kept, draw, _MOST_CALLS)
                kept = [each for each in kept if right[each] or (each in again and self.is_right(again[each], draw))]
        kept = [each for each in kept if not any(other.sites < each.sites for other in kept)]
        return tuple(
            Repair(tuple((one.sense.mends, one.where) for one in each.edits), self._rank(each), right[each])
            for each in kept
        )

    def seeds(self, candidates: Sequence[Candidate], results: Mapping[Candidate, Tried]) -> list[Candidate]:
        """The edits that may be the first of two: they get further, or bring the code nearer to the solution's."""
        before = results[AS_IT_IS]

        def progress(tried: Tried) -> tuple[float, ...]:
            results = getattr(tried.answer and tried.answer.value, "items", ())
            return sum(self.passes(tried)), bool(self.passes(tried)), -sum(isinstance(each, Raised) for each in results)

        better = [each for each in candidates if each in results and progress(results[each]) > progress(before)]
        better.sort(key=lambda each: progress(results[each]), reverse=True)
        nearer = sorted((each for each in candidates if each.gain > 0), key=lambda each: -each.gain)
        first, then = (better, nearer) if self.is_program else (nearer, better)
        distinct = {(each.edits[0].where, each.edits[0].sense.mends.id): each for each in reversed(first)}
        best = [each for each in first if each in distinct.values()][: _MOST_SEEDS - 2]
        return list(dict.fromkeys([*best, *then, *first]))[:_MOST_SEEDS]

    def _model(self) -> list[Statement]:
        return self.bench.worked.statements_for(self.question)

    def _rank(self, candidate: Candidate) -> tuple[int, ...]:
        count, rarity = len(candidate.edits), sum(each.rarity for each in candidate.edits)
        if self.is_program:
            return count, rarity, -candidate.gain
        gain = candidate.gain if candidate.gain >= _TELLING_GAIN else 0
        is_shared = not self.bench.extract.shared.isdisjoint(candidate.texts)
        is_plain = rarity == EVIDENT or all(each.sense.mends.id == "missing-reset" for each in candidate.edits)
        return count, is_shared and rarity > EVIDENT, not is_plain, -gain, rarity, -candidate.gain

    def is_credible(self, candidate: Candidate) -> bool:
        """Many edits hit a small count or an option by chance."""
        question, slips = self.question, {each.sense.mends for each in candidate.edits}
        if all(each.id in _NO_ACCIDENTS or each.text == "^" for each in slips):
            return True
        if self.is_typed:  # A typed number can always be changed into the right one.
            return False
        if self.is_program:
            return True
        is_likely = all(each.rarity <= LIKELY for each in candidate.edits)
        if question.expected and is_telling(question.right):  # There are so many pairs that a far-fetched one may fit.
            is_nearer = candidate.gain >= _TELLING_GAIN and all(each.how != "extra" for each in slips)  # Any cut gains.
            return (
                len(candidate.texts) == 1 or len(candidate.edits) == 1 or is_likely or is_nearer or question.is_formula
            )
        is_simple = is_likely and len(candidate.edits) == 1
        if question.is_formula:  # It is then tried on other data too.
            return candidate.gain > 0 or is_simple
        is_mix_up = is_simple and question.KIND == "number" and slips.pop().what in ("variable", "label")
        return is_mix_up or (candidate.gain > 0 and is_likely)

    def _left(self, value: Value) -> str:
        if isinstance(self.question, FunctionQuestion):
            return ""
        fitting = self.question.mistakes_that_fit(value, self.question.expected[self.draw])
        return min(fitting & {PERCENT.id, ROUNDED.id}, default="")
