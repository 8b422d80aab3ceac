"""Gathers what is known about one answer, so that `marks.py` only has to choose the verdict.

A draw is one set of given data. Draw 0 is the original data, and the others come from the author's `@redraw`.
"""

from collections.abc import Sequence
from functools import cached_property

from grader.common.base import Cell
from grader.common.results import Mark
from grader.common.run_protocol import Answer
from grader.marking.answer_checker import AnswerChecker, Finding
from grader.marking.tested_questions import mark_suite
from grader.questions.base import HARD_CODED, Question
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.tested import SuiteQuestion
from grader.questions.kinds.value import ROUNDED
from grader.questions.registry import BUILT_IN


class CheckedAnswer:
    """The facts about a student's answer to one question. Each is worked out when needed, since it may cost a run."""

    def __init__(
        self,
        question: Question,
        cells: Sequence[Cell],
        checker: AnswerChecker,
        earlier: Sequence[tuple["CheckedAnswer", Mark]],
    ) -> None:
        """`earlier` has the questions above this one, in order, each with its mark."""
        self.question = question
        self.cells = cells
        self.checker = checker
        self.earlier = earlier
        self.key = checker.key
        self.evidence = checker.evidence

    @cached_property
    def draws(self) -> range:
        """The draws to check. Redraws matter only for a formula, if credit is at stake or two mistakes fit."""
        question = self.question
        if not question.is_formula:
            return range(1)
        if not self.checker.finding(question.id, 0).verdict:
            mistakes = self.checker.mistakes(question.id, 0)
            if len(mistakes) < 2 and not any(map(question.credit_for, mistakes)):
                return range(1)
        return range(len(question.expected))

    @cached_property
    def findings(self) -> list[Finding]:
        """Whether the answer earns its marks under each of the `draws`. Empty if the key has no expected values."""
        return [self.checker.finding(self.question.id, draw) for draw in self.draws] if self.question.expected else []

    @cached_property
    def corrected(self) -> frozenset[str]:
        """The earlier answers whose right values make the student's code for this one come right."""
        if not isinstance(self.question, SuiteQuestion):
            return frozenset(name for finding in self.findings for name in finding.corrected)
        if mark_suite(self.question, self.cells, self.evidence).verdict in ("correct", "to_review"):
            return frozenset()
        substituted = self.evidence.substituted(self.question, 0)
        return frozenset(substituted.earlier if substituted and min(substituted.shares, default=0) >= 1 else ())

    @cached_property
    def slips_behind(self) -> list[Mark]:
        """The marks of the wrong answers that this one builds on, directly or not.

        Where the student's code hasn't shown what it builds on, it is taken to build on what the solution does.
        """
        names = set(self.corrected or self.question.follows)
        for other, _ in reversed(self.earlier):
            if other.question.id in names:
                names.update(other.corrected or other.question.follows)
        marks = [mark for _, mark in self.earlier if mark.id in names]
        wrong = [mark for mark in marks if mark.verdict in ("wrong", "partial")]
        absent = [mark for mark in marks if mark.verdict in ("unanswered", "error", "timeout")]
        return wrong + absent if self.corrected else wrong

    @cached_property
    def wrong_prerequisites(self) -> list[Mark]:
        """The earlier slips that may be all that is wrong with this answer. Empty if it stays wrong without them."""
        slips = [mark for mark in self.slips_behind if mark.verdict in ("wrong", "partial")]
        substituted = self.evidence.substituted(self.question, 0) if slips else None
        stays_wrong = substituted and (substituted.answer or substituted.shares) and not self.corrected
        return [] if stays_wrong else slips

    def typed_from(self, answer: Answer) -> list[Mark]:
        """Returns the earlier slips that a typed-in answer follows from, where they are too far off to carry it."""
        question = self.question
        if self.key.practice or question.bounds or isinstance(question, FunctionQuestion):
            return []
        if self.evidence.substituted(question, 0) or any(
            map(question.credit_for, self.checker.mistakes(question.id, 0))
        ):
            return []
        slips = self.slips_behind
        return slips if self.checker.follows_from(question, answer, (mark.id for mark in slips)) else []

    def fitting_mistakes(self, answer: Answer) -> set[str]:
        """Returns the ids of the known mistakes that would give this answer under every one of the `draws`."""
        question, checker, name, redraws = self.question, self.checker, self.question.id, self.draws[1:]
        mistakes = set(checker.mistakes(name, 0))
        for draw in redraws:  # On other data, rounding too far may do no harm, or more.
            is_rounded = question.looks_rounded(self.evidence.answer(question, draw), draw)
            mistakes &= checker.mistakes(name, draw) | ({ROUNDED.id} if is_rounded else set())

        is_typed = bool(redraws) and all(checker.is_unmoved(question, draw) for draw in redraws)
        # A rounding may hide what a redraw moved.
        rounds = ROUNDED.id in mistakes and any(name in cell.source and "round(" in cell.source for cell in self.cells)
        if is_typed and not rounds and (self.findings[0].verdict or checker.mistakes(name, 0)):
            mistakes = mistakes - {ROUNDED.id} | {HARD_CODED.id}
        mistakes = mistakes or question.evident_mistakes(answer)

        # An earlier slip may give the same value as one of the author's mistakes.
        if self.key.practice and self.slips_behind:
            return mistakes & BUILT_IN.keys()
        if (substituted := self.evidence.substituted(question, 0)) and substituted.answer:
            lasting = question.mistakes_that_fit(substituted.answer.value, question.expected[0]) | BUILT_IN.keys()
            return {mistake for mistake in mistakes if mistake in lasting or question.credit_for(mistake)}
        return mistakes
