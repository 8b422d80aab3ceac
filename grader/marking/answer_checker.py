"""Decides whether an answer is right, or would be right but for the student's earlier answers.

The second case is called follow-through, and its verdict is "carried". There are two ways to show it:

- *Substitution* runs the student's own code again, with the right values put in for their earlier answers.
- A *rework* runs the solution with the student's earlier answers in place of its own. This also serves an answer that
  was worked out by hand and typed in.

A draw is one set of given data. Draw 0 is the original data, and the others come from the author's `@redraw`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, NamedTuple

from grader.common.plain_values import Value
from grader.common.run_protocol import Answer
from grader.marking.evidence import Evidence, Rework
from grader.marking.keys import Key
from grader.questions.base import Question
from grader.questions.kinds.choice import ChoiceQuestion
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.value import is_trivial
from grader.values import numbers
from grader.values.conversion import content_of, is_data
from grader.values.digests import digest_of


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Whether one answer earns its marks under one draw, and how that was shown."""

    verdict: Literal["correct", "carried"] | None = None  # None if it doesn't earn them.
    corrected: tuple[str, ...] = ()  # The earlier answers whose right values made the student's code come right.
    is_reworked: bool = False  # It matched the solution only when that went on from the student's earlier answers.
    unmatched_reworks: tuple[Answer, ...] = ()  # What the solution gave from the student's slips, if that didn't match.


class _Deviation(NamedTuple):
    """An earlier answer that differs from the solution's, and that a rework may go on from."""

    is_slip: bool  # Otherwise it is right, and only rounded or in another form.
    value: Value  # For a function, the id of the author's mistake that behaves like it.


class AnswerChecker:
    """Checks the answers of one submission. Results are cached, and don't depend on the order of the calls."""

    def __init__(self, key: Key, evidence: Evidence) -> None:
        self.key = key
        self.evidence = evidence
        self.questions: dict[str, Question] = {question.id: question for question in key.questions}
        self.finding = cache(self._finding)
        self.mistakes = cache(self._mistakes)
        self._deviation = cache(self._find_deviation)

    def _finding(self, name: str, draw: int) -> Finding:
        """Checks the answer to one question: as it is, then by a rework, then by substitution."""
        question = self.questions[name]
        answer = self.evidence.answer(question, draw)
        if answer is None:
            return self._by_substitution(question, draw)
        if question.disqualifying_mistake(answer):
            return Finding()
        if bounds := question.bounds:
            if not bounds.admit(answer.value, question.expected[draw].right[0]):
                return Finding()
            is_within = bounds.hold(self.measure(question, draw) if bounds.measured else answer.value)
            return Finding(verdict="correct") if is_within else self._by_substitution(question, draw)
        if question.is_right(answer.value, draw):
            return Finding(verdict="correct")
        # A rework would get from a typed `m` to a typed `2 * m` under any draw, and so would pass typed-in formulas.
        reworked = Finding() if self.is_unmoved(question, draw) else self._by_rework(question, answer.value, draw)
        if reworked.verdict:
            return reworked
        return replace(self._by_substitution(question, draw), unmatched_reworks=reworked.unmatched_reworks)

    def _mistakes(self, name: str, draw: int) -> frozenset[str]:
        """Returns the ids of the known mistakes that would give the student's answer under this draw."""
        question = self.questions[name]
        answer = self.evidence.answer(question, draw)
        return frozenset(question.mistakes_that_fit(answer.value, question.expected[draw]) if answer else ())

    def measure(self, question: Question, draw: int) -> float | None:
        """Returns the score that the author's `measure=` gives the answer, or None if it can't be measured."""
        answer = self.evidence.answer(question, draw)
        if not answer or not is_data(answer.value):
            return None
        measured = self.evidence.answer(question, Rework(draw, ((question.id, answer.value),), measures=True))
        return measured.measure if measured else None

    def is_unmoved(self, question: Question, draw: int) -> bool:
        """Whether the answer is the same on this redraw as on the original data, as a typed-in one is."""
        original, redrawn = self.evidence.answer(question, 0), self.evidence.answer(question, draw)
        return bool(draw and original and redrawn and digest_of(original.value) == digest_of(redrawn.value))

    def follows_from(self, question: Question, answer: Answer, earlier: Iterable[str], draw: int = 0) -> bool:
        """Whether the solution also gives this answer from the student's `earlier` ones, however wrong those are."""
        student_values = tuple(
            (other.id, other.for_solution(given.value, other.expected[draw].right[0]))
            for other in map(self.questions.__getitem__, earlier)
            if not isinstance(other, FunctionQuestion)
            and (given := self.evidence.answer(other, draw))
            and is_data(given.value)
        )
        reworked = self.evidence.answer(question, Rework(draw, student_values)) if student_values else None
        return bool(reworked and question.matches(answer.value, reworked.value))

    def may_rest_on_rounding(self, question: Question, answer: Answer) -> bool:
        """Whether the answer is within 2% of the right one, and builds on an answer that the student rounded."""
        deviations = (self._deviation(earlier.id, 0) for earlier in self.key.prerequisites_of(question))
        is_near = question.matches(answer.value, question.right, numbers.within(relative=0.02))
        return is_near and any(deviation and not deviation.is_slip for deviation in deviations)

    def _by_substitution(self, question: Question, draw: int) -> Finding:
        """Gives the marks if the student's code comes right once their earlier answers are put right."""
        substituted = self.evidence.substituted(question, draw)
        if not substituted or not substituted.answer or question.disqualifying_mistake(substituted.answer):
            return Finding()
        earlier = substituted.earlier
        if not question.is_right(substituted.answer.value, draw) or self._is_second_guess(question, earlier, draw):
            return Finding()
        draws = ((name, number) for name in earlier for number in (0, draw * self.questions[name].is_formula))
        were_right = all(self.finding(name, number).verdict == "correct" for name, number in draws)
        return Finding(verdict="correct" if were_right else "carried", corrected=earlier)

    def _is_second_guess(self, question: Question, earlier: tuple[str, ...], draw: int) -> bool:
        """Whether a choice doesn't follow from the student's own earlier answers.

        Otherwise code could pick one option on its own values and another on the right ones, and so have two tries.
        """
        answer = self.evidence.answer(question, draw)
        if not answer or not (isinstance(question, ChoiceQuestion) or isinstance(content_of(question.right), bool)):
            return False
        return not self.follows_from(question, answer, earlier, draw)

    def _by_rework(self, question: Question, value: Value, draw: int) -> Finding:
        """Gives the marks if the solution gives this value when it goes on from the student's earlier answers."""
        rounded: dict[str, Value] = {}
        slips: dict[str, Value] = {}
        for earlier in self.key.prerequisites_of(question):
            if deviation := self._deviation(earlier.id, draw):
                (slips if deviation.is_slip else rounded)[earlier.id] = deviation.value
        expected, noise = question.expected[draw].right[0], question.expected[draw].noise
        if self.key.practice:  # A stub has no solution to run, but rounding an earlier answer must not cost this one.
            if rounded and not slips and question.matches(value, expected, self._margin(rounded, expected), noise):
                return Finding(verdict="correct", is_reworked=True)
            return Finding()
        if any(not isinstance(self.questions[name], ChoiceQuestion) for name in slips) and is_trivial(value, expected):
            return Finding()
        # A student may build on the answers just before, or go back to the ones that those came from.
        further_back = {name: slip for name, slip in slips.items() if name not in question.follows}
        unmatched = []
        for student_values in filter(None, (rounded, rounded | slips, slips, further_back)):
            if not (reworked := self.evidence.answer(question, Rework(draw, tuple(student_values.items())))):
                continue
            has_slips = not slips.keys().isdisjoint(student_values)
            if any(question.matches(value, right, noise=noise) for right in (reworked.value, *reworked.also)):
                return Finding(verdict="carried" if has_slips else "correct", is_reworked=True)
            if has_slips:
                unmatched.append(reworked)
        return Finding(unmatched_reworks=tuple(unmatched))

    def _margin(self, rounded: dict[str, Value], expected: Value) -> numbers.Rule:
        """Returns a rule that allows for the error in a sum, product or square of these rounded answers."""
        gaps = [numbers.gaps(content_of(rounded[name]), content_of(self.questions[name].right)) for name in rounded]
        absolute, relative = map(sum, zip(*gaps, strict=True))
        size = numbers.largest_in(content_of(expected))
        return numbers.rounded_near(min(max(absolute, 2 * relative * size), 0.02 * size))

    def _find_deviation(self, name: str, draw: int) -> _Deviation | None:
        """Returns how an answer differs from the solution's. None if it doesn't, or is too far off to build on."""
        question = self.questions[name]
        answer = self.evidence.answer(question, draw)
        if not answer or not question.expected or not is_data(answer.value):
            return None
        expected = question.expected[draw]
        if question.matches(answer.value, expected.right[0], numbers.SAME, expected.noise):
            return None
        checked_draw = draw if question.is_formula else 0  # A typed number needn't follow a redraw.
        finding, mistakes = self.finding(name, checked_draw), self.mistakes(name, checked_draw)
        if isinstance(question, FunctionQuestion):  # Only a mistake of the author's can stand in for a function.
            is_written = len(mistakes) == 1 and mistakes <= expected.mistakes.keys()
            return _Deviation(True, min(mistakes)) if is_written and not finding.verdict else None
        if finding.is_reworked and checked_draw == draw and not self.key.practice:
            return None  # The solution gets there by itself, so one run serves a whole chain.
        if finding.verdict or mistakes or question.is_near(answer.value, question.expected[checked_draw].right[0]):
            return _Deviation(finding.verdict != "correct", question.for_solution(answer.value, expected.right[0]))
        return None
