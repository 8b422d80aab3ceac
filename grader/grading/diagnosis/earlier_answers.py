"""Tells diagnosis what the notebook's earlier answers have to do with a wrong one, and when that can't be known."""

import re

from grader.common.results import Mark
from grader.grading.diagnosis.code_slice import own_statements
from grader.grading.diagnosis.shared_slips import MendedNotebook
from grader.grading.for_review.undecided import is_full
from grader.marking import feedback_lines
from grader.marking.evidence import Evidence
from grader.notebooks.dataflow.statements import any_has
from grader.questions.base import Question
from grader.questions.kinds.value import is_distinctive

_TYPED_VALUE = re.compile(r"\d\.\d|\d\d|== '")
_TYPED_DECIMAL = re.compile(r"\d\.\d")
AT_FAULT = ("wrong", "partial", "error", "timeout")


class EarlierAnswers:
    """The answers that have been diagnosed so far. `lost` are those that have lost marks."""

    def __init__(self, mended: MendedNotebook, evidence: Evidence) -> None:
        self.mended, self.work, self.evidence = mended, mended.work, evidence
        self.lost: set[str] = set()

    def add(self, mark: Mark) -> None:
        if mark.verdict in AT_FAULT:
            self.lost.add(mark.id)
        elif is_full(mark):
            self.mended.has_full_marks.add(mark.id)

    def wrong_inputs_of_right_code(self, question: Question) -> list[str]:
        """Returns the wrong answers that this one builds on, if all that the student adds is just the solution's."""
        theirs, ours = (
            [one.text for one in each.added_statements(question)] for each in (self.work, self.work.solution_code)
        )
        used = self.work.excerpt(question, self.work.before(question)).earlier
        is_same = question.IS_CAPTURED_WHOLE and theirs == ours != []
        return [name for name in used if name in self.lost] if is_same else []

    def whose_steps_it_uses(self, question: Question) -> list[str]:
        """Returns the wrong answers from whose steps this one is worked out, if it can't fit them by chance."""
        answer, added = self.evidence.answer(question, 0), self.work.added_statements(question)
        if not (answer and is_distinctive(answer.value)) or question.is_formula or any_has(_TYPED_DECIMAL, added):
            return []
        steps = {each for each in self.work.own_statements(question) if not feedback_lines.is_typed(each)}
        earlier = (each for each in self.work.before(question) if each.id in self.lost)
        return [each.id for each in earlier if not steps.isdisjoint(self.work.added_statements(each))]

    def behind_a_choice(self, question: Question, mark: Mark) -> list[str]:
        """Returns the student's own wrong results from which a typed choice may have been read off.

        The solution can't go on from a model, and not always from two slips, so there nothing rules that out.
        """
        if question.KIND != "choice" or mark.mistake:
            return []
        questions = self.work.solution_code.questions
        slips = [
            name
            for name in mark.may_rest_on or question.follows
            if name in self.lost and not all(map(feedback_lines.is_typed, own_statements(self.work, questions[name])))
        ]
        is_open = len(mark.may_rest_on) > 1 or any(questions[name].KIND == "model" for name in slips)
        return slips if is_open or mark.is_from_slip else []

    def cannot_be_told(self, question: Question, mark: Mark) -> bool:
        """Whether the answer builds on an earlier slip, and its code doesn't run as meant once that is put right.

        That happens where it uses the student's own names for columns or terms, or goes on from a line that was mended.
        It is also so after two earlier slips, of which only one could be mended, and where it shares a line with an
        earlier answer whose slip wasn't found.
        """
        substituted = self.evidence.substituted(question, 0)
        if mark.verdict != "wrong" or not question.HAS_VARIABLE or question.KIND == "choice":
            return False
        places = self.work.placement.work
        # The other parts of the same question are no earlier answers.
        lost = {name for name in self.lost if not (question.is_unnamed and places.get(name) == places.get(question.id))}
        if self.mended.is_all_mended(question, lost):
            return self.mended.is_spoilt(question)
        own, questions = own_statements(self.work, question), self.work.solution_code.questions
        earlier = [questions[name] for name in substituted.earlier] if substituted else []
        if substituted and substituted.answer:
            left = self.work.excerpt(question, earlier, with_side_results=True).own_statements
            answer = self.evidence.answer(question, 0)
            is_changed = not answer or answer.digest != substituted.answer.digest
            has_a_mended_slip = is_changed and any(each.tree in self.mended.texts for each in left)
            return has_a_mended_slip or self.mended.shares_unmended([each for each in own if each in left], lost)
        has_own_names = any(each.KIND == "model" or each.form in ("a table", "a Series") for each in earlier)
        has_own_names |= any(self.work.solution_code.side_results(each.id) for each in earlier)
        return has_own_names or self.mended.shares_unmended(own, lost) or self.mended.is_spoilt(question)

    def may_rest_on(self, question: Question, name: str) -> bool:
        """Whether the answer's code shares a step with an earlier answer's, or that one is short enough to type in."""
        earlier = self.work.solution_code.questions[name]
        statements = self.work.own_statements(question)
        if set(statements).intersection(self.work.own_statements(earlier)):
            return not self.evidence.substituted(question, 0)  # Otherwise it has been tried with that answer put right.
        is_typed = all(map(feedback_lines.is_typed, statements))
        return is_typed or (earlier.form != "a table" and any_has(_TYPED_VALUE, statements))

    def stands_alone(self, question: Question) -> bool:
        """Whether the answer's own code must be at fault: no earlier answer can be, and it didn't change later."""
        found, answer = self.evidence.substituted(question, 0), self.evidence.answer(question, 0)
        return not (found and not found.answer and not found.shares) and not (answer and answer.changed_later)
