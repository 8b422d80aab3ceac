"""Whether one answer under one draw is right, or right given the student's earlier answers."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Literal, TypeAlias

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

Finding: TypeAlias = Literal["correct", "carried"] | None


class AnswerChecker:
    """Its methods take a question's id, and remember what they found."""

    def __init__(self, key: Key, evidence: Evidence) -> None:
        self.key = key
        self.evidence = evidence
        self.questions: dict[str, Question] = {each.id: each for each in key.questions}
        self.reworked: set[tuple[str, int]] = set()  # The answers that were judged by going on from earlier ones.
        self.reworks: dict[tuple[str, int], list[Answer]] = defaultdict(list)  # What that gave, where it didn't fit.
        self.put_in: dict[str, set[str]] = defaultdict(set)  # The earlier answers that made each come right.
        self.finding = cache(self._finding)
        self.mistakes = cache(self._mistakes)
        self.departure = cache(self._departure)

    def measure(self, question: Question, draw: int) -> float | None:
        answer = self.evidence.answer(question, draw)
        if not answer or not is_data(answer.value):
            return None
        measured = self.evidence.answer(question, Rework(draw, ((question.id, answer.value),), measures=True))
        return measured.measure if measured else None

    def _finding(self, name: str, draw: int) -> Finding:
        question = self.questions[name]
        answer = self.evidence.answer(question, draw)
        if answer is None:
            return self._by_substitution(question, draw)
        if question.foul(answer):
            return None
        if bounds := question.bounds:
            if not bounds.admit(answer.value, question.expected[draw].right[0]):
                return None
            is_within = bounds.hold(self.measure(question, draw) if bounds.measured else answer.value)
            return "correct" if is_within else self._by_substitution(question, draw)
        if question.is_right(answer.value, draw):
            return "correct"
        # The solution gets from a typed `m` to a typed `2 * m` under any draw. Only their own code tells them apart.
        by_rework = None if self.is_unmoved(question, draw) else self._by_rework(question, answer.value, draw)
        return by_rework or self._by_substitution(question, draw)

    def is_unmoved(self, question: Question, draw: int) -> bool:
        """Whether a redraw left the answer as it was."""
        first, other = (self.evidence.answer(question, each) for each in (0, draw))
        return bool(draw and first and other and digest_of(first.value) == digest_of(other.value))

    def _by_substitution(self, question: Question, draw: int) -> Finding:
        """If their code comes right once the earlier answers are right, its method is right."""
        found = self.evidence.substituted(question, draw)
        if not found or not found.answer or question.foul(found.answer):
            return None
        if not question.is_right(found.answer.value, draw) or self._is_second_guess(question, found.earlier, draw):
            return None
        self.put_in[question.id].update(found.earlier)
        draws = ((name, each) for name in found.earlier for each in (0, draw * self.questions[name].is_formula))
        return "correct" if all(self.finding(*each) == "correct" for each in draws) else "carried"

    def _is_second_guess(self, question: Question, earlier: tuple[str, ...], draw: int) -> bool:
        """Code could pick one option on its own values and another on the right ones. Its own must follow too."""
        answer = self.evidence.answer(question, draw)
        if not answer or not (isinstance(question, ChoiceQuestion) or isinstance(content_of(question.right), bool)):
            return False
        return not self.follows_own(question, answer, earlier, draw)

    def follows_own(self, question: Question, answer: Answer, earlier: Iterable[str], draw: int = 0) -> bool:
        """Whether the solution gives this too, from these answers of the student's, however wrong they are."""
        theirs = tuple(
            (each.id, each.for_solution(given.value, each.expected[draw].right[0]))
            for each in map(self.questions.__getitem__, earlier)
            if not isinstance(each, FunctionQuestion)
            and (given := self.evidence.answer(each, draw))
            and is_data(given.value)
        )
        reworked = self.evidence.answer(question, Rework(draw, theirs)) if theirs else None
        return bool(reworked and question.matches(answer.value, reworked.value))

    def _mistakes(self, name: str, draw: int) -> frozenset[str]:
        question = self.questions[name]
        answer = self.evidence.answer(question, draw)
        return frozenset(question.mistakes_that_fit(answer.value, question.expected[draw]) if answer else ())

    def _by_rework(self, question: Question, value: Value, draw: int) -> Finding:
        """Marks the value against the solution as it would be with the student's earlier answers."""
        right: dict[str, Value] = {}
        slips: dict[str, Value] = {}
        for earlier in self.key.followed_by(question):
            if departure := self.departure(earlier.id, draw):
                is_slip, departed = departure
                (slips if is_slip else right)[earlier.id] = departed
        expected, noise = question.expected[draw].right[0], question.expected[draw].noise
        if self.key.practice:  # No solution to rework, and rounding an earlier answer must not cost this one.
            close = right and not slips and question.matches(value, expected, self._blur(right, expected), noise)
            self.reworked |= {(question.id, draw)} if close else set()
            return "correct" if close else None
        if any(not isinstance(self.questions[name], ChoiceQuestion) for name in slips) and is_trivial(value, expected):
            return None
        # A student may build on the answers just before, or go back to the ones that those came from.
        further_back = {name: each for name, each in slips.items() if name not in question.follows}
        for theirs in filter(None, (right, right | slips, slips, further_back)):
            reworked = self.evidence.answer(question, Rework(draw, tuple(theirs.items())))
            if reworked and any(
                question.matches(value, each, noise=noise) for each in (reworked.value, *reworked.also)
            ):
                self.reworked.add((question.id, draw))
                return "carried" if theirs.keys() & slips.keys() else "correct"
            self.reworks[question.id, draw] += [reworked] if reworked and theirs.keys() & slips.keys() else []
        return None

    def may_be_blurred(self, question: Question, answer: Answer) -> bool:
        """Whether it is near, and rests on a rounded answer."""
        departures = (self.departure(each.id, 0) for each in self.key.followed_by(question))
        is_near = question.matches(answer.value, question.right, numbers.within(relative=0.02))
        return is_near and any(each and not each[0] for each in departures)

    def _blur(self, rounded: dict[str, Value], expected: Value) -> numbers.Rule:
        """How far a sum, product or square of these may be off, when it is then rounded too."""
        gaps = [
            numbers.gaps(content_of(each), content_of(self.questions[name].right)) for name, each in rounded.items()
        ]
        absolute, relative = (sum(each) for each in zip(*gaps, strict=True))
        size = numbers.largest_in(content_of(expected))
        return numbers.rounded_near(min(max(absolute, 2 * relative * size), 0.02 * size))

    def _departure(self, name: str, draw: int) -> tuple[bool, Value] | None:
        """Where an answer differs from the solution's and may be built on: whether it is a slip, and its value."""
        question = self.questions[name]
        answer = self.evidence.answer(question, draw)
        if not answer or not question.expected or not is_data(answer.value):
            return None
        expected = question.expected[draw].right[0]
        if question.matches(answer.value, expected, numbers.SAME, question.expected[draw].noise):
            return None
        judged = draw if question.is_formula else 0  # A typed number needn't follow a redraw.
        finding, named = self.finding(name, judged), self.mistakes(name, judged)
        if isinstance(
            question, FunctionQuestion
        ):  # Only a mistake of the author's can stand in for a student's function.
            is_written = len(named) == 1 and named <= question.expected[draw].mistakes.keys()
            return (True, min(named)) if is_written and not finding else None
        if (name, draw) in self.reworked and not self.key.practice:
            return None  # The solution gets there by itself, so one run serves a whole chain.
        if finding or named or question.is_near(answer.value, question.expected[judged].right[0]):
            return finding != "correct", question.for_solution(answer.value, expected)
        return None
