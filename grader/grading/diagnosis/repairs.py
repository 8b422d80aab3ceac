"""Looks for one or two small edits that make a student's wrong answer right. Such a repair shows where the slip is."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from grader.common.plain_values import Raised, Value
from grader.common.results import Location
from grader.common.run_protocol import ExperimentResult
from grader.grading.diagnosis.edit_runner import AS_IT_IS, Candidate, EditRunner
from grader.grading.diagnosis.edits.change import EVIDENT, LIKELY
from grader.grading.diagnosis.edits.solution_steps import is_coarse
from grader.grading.diagnosis.explanations import explanation_of
from grader.grading.diagnosis.generated_mistakes import has_long_numbers, is_chaotic
from grader.grading.for_review.lucky_matches import MAY_SHORTEN, NOT_NOISE, is_compared_loosely
from grader.marking.feedback_lines import is_typed
from grader.marking.slip_messages import Slip
from grader.notebooks.dataflow.statements import Statement, any_has
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.value import PERCENT, ROUNDED, is_distinctive
from grader.values.content import count_of
from grader.values.conversion import content_of
from grader.values.numbers import TINY


class _Effort(NamedTuple):
    """How far a search goes. A fit and a score of scikit-learn's take about 10,000 calls."""

    tries: tuple[tuple[int, int], ...]  # For each try of single edits, the most edits and the most function calls.
    pairs: int  # The most pairs of edits, which get the calls of the first try.
    seeds: int  # The most edits that may be the first of a pair.


_MOST_EDITS, _MOST_CALLS = 1200, 2_000_000
_FOR_A_PROGRAM = _Effort(((_MOST_EDITS, _MOST_CALLS),), _MOST_EDITS, 6)
_FOR_A_STATISTIC = _Effort(((300, _MOST_CALLS),), 40, 4)  # A function that calls a library, so that each case is slow.
_FOR_AN_ANALYSIS = _Effort(((200, 400_000), (200, 1_500_000)), 24, 4)  # Its edits are slow, and come in a good order.
_LIBRARY = re.compile(r"\b(np|pd|stats)\.|_(score|error|matrix)\(")
_ENOUGH_CASES = 4  # With fewer, an edit of a right line may pass them all by luck.
_MOST_KEPT = 24
_MOST_RETRIED = 100  # entries. A larger result of an edit takes too long to compare in several ways.
_TELLING_GAIN = 3  # A token with both its neighbours. Less may come of a digit that the solution has elsewhere.
_SETTINGS = ("number", "argument", "label", "value", "position", "function", "step")
_EXTREMES = ({"argmin", "argmax"}, {"idxmin", "idxmax"})
_NEVER_BY_CHANCE: tuple[str, ...] = ("wrong-brackets", "missing-break", "extra-break", "missing-reset", "missing-call")
_NEVER_BY_CHANCE += ("one-object", "extra-rounding", "drops-days")


class Repair(NamedTuple):
    """One way to make the answer right: the slip that each of its edits mends, and where."""

    slips: tuple[tuple[Slip, Location], ...]
    rank: tuple[int, ...]  # The lower, the likelier.
    texts: tuple[tuple[int, str], ...]  # The mended statements, each after its index in the slice.
    explanation: str  # A sentence on the slip, or "".
    is_likely: bool  # Its slips are common ones, so no better repair need be looked for.
    is_coarse: bool  # It rewrites a whole step, so the slip itself may be in what that step is given.
    is_nearer: bool  # It makes the code more like the solution's.
    is_repeated: bool  # One of its edits is made in several places.
    besides: str = ""  # A built-in mistake that is left.

    @property
    def is_one_step(self) -> bool:
        """Whether it mends a single slip, which may have been made in two places."""
        kinds = {slip if self.is_coarse else slip.id for slip, _ in self.slips}
        return len(kinds) == 1 and not self.besides


def find_repairs(edit_runner: EditRunner, did_run: bool) -> tuple[Repair, ...]:
    """Returns the repairs of one edit or, failing that, of two, with the likeliest first.

    `did_run` says that the code gave an answer in the student's notebook.
    """
    search = _Search(edit_runner)
    effort = search.effort
    first = search.in_order(edit_runner.candidates(AS_IT_IS, _MOST_EDITS))
    first = list(filter(search.is_credible, first)) if search.is_typed or search.question.KIND == "choice" else first
    results: dict[Candidate, ExperimentResult] = {}
    found: tuple[Repair, ...] = ()
    for most, budget in effort.tries:
        untried = [each for each in first if each not in results and (not results or _is_promising(each))][:most]
        if not untried:
            break
        results |= edit_runner.run(untried, edit_runner.code_slice.draw, budget, search.is_conclusive)
        as_it_is = results.get(AS_IT_IS)
        # Apart from its notebook the code must fail as it did there, or an edit proves nothing.
        if not as_it_is or search.is_right(as_it_is) or (did_run and not search.passes(as_it_is)):
            return ()
        if (found := search.repairs(results)) and found[0].is_likely:
            break
    # Where the budget ran out on single edits, it would reach only a handful of the far more numerous pairs.
    is_costly = not search.is_program and any(each not in results for each in untried)
    if found or search.is_typed or is_costly or not results:
        return found
    seeds = search.seeds(first, results)
    second = [candidate for seed in seeds for candidate in edit_runner.candidates(seed, _MOST_EDITS // len(seeds))]
    # No pair may be believed while one of its edits could do alone.
    alone = [each for each in first if each not in results and (effort is _FOR_A_PROGRAM or each in seeds)]
    second = [*alone, *search.in_order(list(filter(search.is_worth_pairing, second)))[: effort.pairs]]
    return search.repairs(edit_runner.run(second, edit_runner.code_slice.draw, effort.tries[0][1])) if second else ()


def _is_promising(candidate: Candidate) -> bool:
    """Whether it is worth a second, costlier try: its last slip is a common one, or it is nearer to the solution."""
    return (candidate.edits[-1].rarity <= LIKELY and not _is_blind(candidate)) or candidate.gain > 0


def _is_blind(candidate: Candidate) -> bool:
    """Whether it swaps a name for one that the solution doesn't have there. Such edits are many, and seldom mend."""
    return candidate.gain < 0 and candidate.edits[-1].meaning.mends.what in ("label", "variable")


class _Search:
    """Ranks candidate edits for one answer, and decides which results count as repairs."""

    def __init__(self, edit_runner: EditRunner) -> None:
        self.edit_runner = edit_runner
        self.question = question = edit_runner.question
        self.draw = edit_runner.code_slice.draw
        # Programs differ too much from the solution for likeness to count for much.
        self.is_program = isinstance(question, FunctionQuestion) or any(
            statement.effects.when_called for statement in edit_runner.solution_code.added_statements(question)
        )
        is_slow = any_has(_LIBRARY, self._solution())
        self.effort = (_FOR_A_STATISTIC if is_slow else _FOR_A_PROGRAM) if self.is_program else _FOR_AN_ANALYSIS
        self.is_chaotic = question.IS_CAPTURED_WHOLE and is_chaotic(edit_runner.solution_code, question)
        self.is_count = question.IS_CAPTURED_WHOLE and type(content_of(question.right)) is int
        self.is_distinctive = bool(question.expected) and is_distinctive(question.right)
        self.has_long_numbers = bool(question.expected) and has_long_numbers(question)
        self.is_typed = all(is_typed(edit_runner.flow.statements[at]) for at in edit_runner.code_slice.editable)
        self.passes_of, self.remaining_mistake = cache(question.passes), cache(self._remaining_mistake)
        own = (edit_runner.flow.statements[at].text for at in edit_runner.code_slice.editable)
        # Code that doesn't round must give the very value. An edit that comes near it does so by luck.
        self.must_be_exact = is_compared_loosely(question) and not any(map(MAY_SHORTEN.search, own))

    def is_conclusive(self, candidate: Candidate, result: ExperimentResult) -> bool:
        """Whether this is a repair that no later candidate will beat.

        For a program that is never sure, since its best repair may come late.
        """
        is_plain = candidate.edits[-1].rarity <= LIKELY and candidate.gain > 0 and not candidate.is_coarse
        can_stop = self.effort is not _FOR_A_PROGRAM and self.is_distinctive and not self.question.is_formula
        return can_stop and is_plain and self.is_credible(candidate) and self.is_right(result)

    def in_order(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Returns the candidates in the order in which to try them, since the budget may not reach all."""
        comparison = self.edit_runner.comparison

        def order(candidate: Candidate) -> tuple[object, ...]:
            edit = candidate.edits[-1]
            if self.is_program or not comparison:
                return edit.rarity > EVIDENT, -candidate.gain, self._rank(candidate)
            is_usual = candidate.gain > 0 or bool(explanation_of(edit.meaning))
            doubts = (not comparison.is_open(edit.where)) + (not is_usual)
            is_plain = edit.rarity == EVIDENT or edit.meaning.mends.id == "missing-reset"
            return not is_plain, _is_blind(candidate), doubts, edit.rarity, candidate.is_coarse, -candidate.gain

        return sorted(candidates, key=order)

    def is_worth_pairing(self, candidate: Candidate) -> bool:
        """Whether a pair of edits is worth a run. One that wouldn't be believed never is."""
        return self.is_credible(candidate) and (self.is_program or _is_promising(candidate))

    def passes(self, result_of_edit: ExperimentResult, draw: int | None = None) -> tuple[float, ...]:
        """Returns the candidate's score on each case or test. It is empty if the code gave no answer."""
        return (
            self.passes_of(result_of_edit.answer.value, self.draw if draw is None else draw)
            if result_of_edit.answer
            else result_of_edit.shares
        )

    def is_right(self, result_of_edit: ExperimentResult, draw: int | None = None) -> bool:
        if min(self.passes(result_of_edit, draw), default=0) < 1:
            return False
        if not (self.must_be_exact and result_of_edit.answer):
            return True
        expected, value = self.question.expected[self.draw if draw is None else draw], result_of_edit.answer.value
        return bool(expected.ties) or any(self.question.matches(value, one, NOT_NOISE, TINY) for one in expected.right)

    def repairs(self, results: Mapping[Candidate, ExperimentResult]) -> tuple[Repair, ...]:
        """Returns the credible candidates that are right under every draw, or right but for a percentage or a
        rounding.
        """
        credible = {
            candidate: result_of_edit
            for candidate, result_of_edit in results.items()
            if candidate.edits and self.is_credible(candidate)
        }
        if self._is_crowded(results):
            credible = {each: result for each, result in credible.items() if each.gain >= _TELLING_GAIN}
        right = {candidate: "" for candidate, result_of_edit in credible.items() if self.is_right(result_of_edit)}
        if all(candidate.is_coarse for candidate in right):
            left = {
                candidate: self.remaining_mistake(result.answer.value)
                for candidate, result in credible.items()
                if result.answer and candidate.gain > 0 and not candidate.is_coarse
            }
            right = {candidate: mistake for candidate, mistake in left.items() if mistake} or right
        kept = sorted(right, key=self._rank)[:_MOST_KEPT]
        for draw in range(len(self.question.expected)) if self.question.is_formula else ():
            if kept and draw != self.draw:
                again = self.edit_runner.run(kept, draw, _MOST_CALLS)
                kept = [
                    candidate
                    for candidate in kept
                    if right[candidate] or (candidate in again and self.is_right(again[candidate], draw))
                ]
        kept = [candidate for candidate in kept if not any(other.sites < candidate.sites for other in kept)]
        return tuple(
            Repair(
                tuple((one.meaning.mends, one.where) for one in candidate.edits),
                self._rank(candidate),
                tuple(candidate.texts.items()),
                " ".join(dict.fromkeys(filter(None, (explanation_of(edit.meaning) for edit in candidate.edits)))),
                all(edit.rarity <= LIKELY for edit in candidate.edits),
                candidate.is_coarse,
                candidate.gain > 0,
                any(len(edit.sites) > 1 for edit in candidate.edits),
                right[candidate],
            )
            for candidate in kept
        )

    def seeds(self, candidates: Sequence[Candidate], results: Mapping[Candidate, ExperimentResult]) -> list[Candidate]:
        """Returns the edits that may be the first of two: they get further, or bring the code nearer to the
        solution's.
        """
        before = results[AS_IT_IS]

        def progress(result_of_edit: ExperimentResult) -> tuple[float, ...]:
            results = getattr(result_of_edit.answer and result_of_edit.answer.value, "items", ())
            return (
                sum(self.passes(result_of_edit)),
                bool(self.passes(result_of_edit)),
                -sum(isinstance(result, Raised) for result in results),
            )

        better = [
            candidate
            for candidate in candidates
            if candidate in results and progress(results[candidate]) > progress(before)
        ]
        better.sort(key=lambda candidate: progress(results[candidate]), reverse=True)
        nearer = sorted(
            (candidate for candidate in candidates if candidate.gain > 0), key=lambda candidate: -candidate.gain
        )
        first, then = (better, nearer) if self.is_program else (nearer, better)
        distinct = {
            (candidate.edits[0].where, candidate.edits[0].meaning.mends.id): candidate for candidate in reversed(first)
        }
        best = [candidate for candidate in first if candidate in distinct.values()][: self.effort.seeds - 2]
        return list(dict.fromkeys([*best, *then, *first]))[: self.effort.seeds]

    def _is_crowded(self, results: Mapping[Candidate, ExperimentResult]) -> bool:
        """Whether the answer is a small count and edits give the counts next to it, so that any may hit it by luck."""
        question = self.question
        if question.KIND != "number" or question.is_formula or self.is_program or self.is_distinctive:
            return False
        right = content_of(question.right)
        counts = (content_of(result.answer.value) for result in results.values() if result.answer)
        near = {count for count in counts if type(count) is type(right) is int and 0 < abs(count - right) <= 2}
        return len(near) > 1

    def _solution(self) -> list[Statement]:
        return self.edit_runner.solution_code.statements_for(self.question)

    def _rank(self, candidate: Candidate) -> tuple[int, ...]:
        """Returns a key that sorts likelier repairs first: fewer edits, commoner slips, and code more like the
        solution's.
        """
        count, rarity = len(candidate.edits), sum(edit.rarity for edit in candidate.edits)
        coarse = candidate.is_coarse
        if self.is_program:
            return count, rarity, coarse, -candidate.gain
        gain = candidate.gain if candidate.gain >= _TELLING_GAIN else 0
        if coarse:  # Any of these makes the code like the solution's, so the one that changes least is likeliest.
            gain = -rarity * 1000 - candidate.size
        is_shared = not self.edit_runner.code_slice.shared.isdisjoint(candidate.texts)
        is_plain = rarity == EVIDENT or all(edit.meaning.mends.id == "missing-reset" for edit in candidate.edits)
        # The edit may make up for a slip elsewhere, as `log` in place of a right `log10` does for a later `exp`.
        replaced = [edit.meaning.mends.text for edit in candidate.edits if edit.meaning.mends.id == "wrong-function"]
        is_away = candidate.gain <= 0 and any(f"{name}(" in each.text for name in replaced for each in self._solution())
        return count, is_shared and rarity > EVIDENT, not is_plain, is_away, coarse, -gain, rarity, -candidate.gain

    def is_credible(self, candidate: Candidate) -> bool:
        """Whether a right result from this candidate would be more than chance, as it may not be for a small count."""
        question, slips = self.question, {edit.meaning.mends for edit in candidate.edits}
        if all(slip.id in _NEVER_BY_CHANCE or slip.text == "^" for slip in slips):
            return True
        if self.is_typed:  # A typed number can always be changed into the right one.
            return False
        if isinstance(question, FunctionQuestion) and len(question.inputs) < _ENOUGH_CASES:
            # Many digits are seldom hit by luck, unless the edit only picks other entries or another branch.
            is_precise = self.has_long_numbers and not any(slip.what == "comparison" for slip in slips)
            return is_precise or candidate.gain > 0 or all(edit.rarity == EVIDENT for edit in candidate.edits)
        if self.is_program:
            return True
        is_above = not self.edit_runner.code_slice.in_last_cell.issuperset(candidate.texts)
        if is_above and any(slip.id == "wrong-definition" for slip in slips):
            return False  # The variable may well be right for the question that it was made for.
        if is_above and candidate.gain < 0 and any(slip.what == "comparison" for slip in slips):
            return False  # It turns another question's test rows into the training rows, say.
        if any(is_coarse(edit.meaning) for edit in candidate.edits) and len(candidate.sites) > 1:
            return False  # The other change may only make way for the solution's step, and mend no slip.
        if self.is_count and {slip.text for edit in candidate.edits for slip in edit.meaning if slip} in _EXTREMES:
            return True  # It takes the worst where the best is asked for.
        is_tuning = any(
            edit.rarity > LIKELY or edit.meaning.mends.what.startswith(_SETTINGS) for edit in candidate.edits
        )
        if self.is_chaotic and candidate.gain <= 0 and is_tuning:
            return False  # Another seed or setting may well give the same score.
        is_likely = all(edit.rarity <= LIKELY for edit in candidate.edits)
        if not is_likely and candidate.gain <= 0 and self.is_count and not question.is_formula:
            return False  # The mean of a table's counts, say, may well be the count that is asked for.
        # There are so many pairs that a far-fetched one may fit.
        if self.is_distinctive:
            is_nearer = candidate.gain >= _TELLING_GAIN and all(slip.how != "extra" for slip in slips)  # Any cut gains.
            return (
                len(candidate.texts) == 1 or len(candidate.edits) == 1 or is_likely or is_nearer or question.is_formula
            )
        is_simple = is_likely and len(candidate.edits) == 1
        if question.is_formula:  # It is then tried on other data too.
            return candidate.gain > 0 or is_simple
        is_mix_up = is_simple and question.KIND == "number" and slips.pop().what in ("variable", "label")
        return (is_mix_up and candidate.gain >= 0) or (candidate.gain > 0 and is_simple)

    def _remaining_mistake(self, value: Value) -> str:
        """Returns the id of the percentage or rounding mistake, if that is all that is still wrong."""
        if isinstance(self.question, FunctionQuestion) or count_of(content_of(value)) > _MOST_RETRIED:
            return ""
        fitting = self.question.mistakes_that_fit(value, self.question.expected[self.draw])
        return min(fitting & {PERCENT.id, ROUNDED.id}, default="")
