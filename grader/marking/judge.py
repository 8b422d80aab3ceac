"""Whether one answer under one draw is right, or right given the student's earlier answers."""

from functools import cache
from typing import Literal, TypeAlias

from grader.marking.evidence import Evidence, Rework
from grader.questions.choice import ChoiceQuestion
from grader.questions.keys import Key
from grader.questions.question import Question
from grader.questions.value import is_trivial
from grader.values import numbers
from grader.values.crossing import is_data
from grader.values.plain import (
    Value,
)

Finding: TypeAlias = Literal["correct", "carried"] | None


class Judge:
    """Its methods take a question's id, and remember what they found."""

    def __init__(self, key: Key, evidence: Evidence) -> None:
        self.key = key
        self.evidence = evidence
        self.questions: dict[str, Question] = {each.id: each for each in key.questions}
        self.reworked: set[tuple[str, int]] = set()  # The answers that were judged by going on from earlier ones.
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
        if answer is None or question.foul(answer):
            return None
        if bounds := question.bounds:
            if not bounds.admit(answer.value, question.expected[draw].right[0]):
                return None
            return "correct" if bounds.hold(self.measure(question, draw) if bounds.measured else answer.value) else None
        if question.is_right(answer.value, draw):
            return "correct"
        return self._follow_through(question, answer.value, draw)

    def _mistakes(self, name: str, draw: int) -> frozenset[str]:
        question = self.questions[name]
        answer = self.evidence.answer(question, draw)
        return frozenset(question.mistakes_that_fit(answer.value, question.expected[draw]) if answer else ())

    def _follow_through(self, question: Question, value: Value, draw: int) -> Finding:
        """Marks the value against the solution as it would be with the student's earlier answers."""
        right: dict[str, Value] = {}
        slips: dict[str, Value] = {}
        for earlier in self.key.followed_by(question):
            if departure := self.departure(earlier.id, draw):
                is_slip, departed = departure
                (slips if is_slip else right)[earlier.id] = departed
        expected, noise = question.expected[draw].right[0], question.expected[draw].noise
        if self.key.practice:  # No solution to rework, and rounding an earlier answer must not cost this one.
            close = right and not slips and question.matches(value, expected, numbers.within(relative=0.01), noise)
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
        return None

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
        if question.IS_CALLED:  # Only a mistake of the author's can stand in for a student's function.
            is_written = len(named) == 1 and named <= question.expected[draw].mistakes.keys()
            return (True, min(named)) if is_written and not finding else None
        if (name, draw) in self.reworked:  # The solution gets there by itself, so one run serves a whole chain.
            return None
        if finding or named or question.is_near(answer.value, question.expected[judged].right[0]):
            return finding != "correct", question.for_solution(answer.value, expected)
        return None
