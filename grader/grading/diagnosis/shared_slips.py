"""Makes a slip cost only once, where several answers come from the same wrong line.

Follow-through usually puts right an earlier answer. That doesn't reach a slip in a helper function or in another
shared variable, or a model whose terms have the student's own names. So once diagnosis has mended a line, the notebook
runs again with it mended, and a later answer that then comes right is carried.
"""

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import TypeAlias

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.results import Mark
from grader.common.run_protocol import Answer, Run
from grader.common.wording import code, listed
from grader.grading.diagnosis.code_slice import own_statements
from grader.grading.question_code import NotebookCode
from grader.marking.feedback import RIGHT_METHOD
from grader.notebooks.dataflow.statements import Statement
from grader.questions.base import Question
from grader.questions.kinds.value import is_distinctive
from grader.values.content import is_missing
from grader.values.conversion import content_of
from grader.values.table_parts import describe_gaps

Texts: TypeAlias = Mapping[ast.Module, str]  # The new text of some statements, by each one's tree.


class MendedNotebook:
    """A student's notebook with the repairs that have been found so far."""

    def __init__(self, work: NotebookCode, run: Callable[[Sequence[Cell]], Run]) -> None:
        self.work = work
        self.run = cache(run)
        self.texts: dict[ast.Module, str] = {}
        self.owners: dict[ast.Module, str] = {}  # For each mended statement, the question that answers for its slip.
        self.has_full_marks: set[str] = set()  # The right answers, and those that have been carried so far.

    def mend(self, texts: Texts, question: str) -> None:
        """Replaces some statements, whose slip this question answers for. An earlier mend of one of them stays."""
        self.texts = {**texts, **self.texts}
        self.owners = dict.fromkeys(texts, question) | self.owners

    def would_spoil(self, texts: Texts, question: Question) -> bool:
        """Whether an answer that is right as mended would be wrong with these texts in place of its own mends."""
        others = {tree: text for tree, text in self.texts.items() if self.owners[tree] != question.id}
        answer = self.answer_with(self.texts, question) if self.texts else self.work.run.answers.get(question.id)
        return _is_right(question, answer) and not self.is_right_with({**texts, **others}, question)

    def spoils_a_right_answer(self, texts: Texts, question: Question) -> bool:
        """Whether these texts, which mend the question's answer, would make another wrong that has full marks.

        A later answer may have made up for a slip in the question's own cell, so it counts only for lines above that.
        """
        own = self.work.own_statements(question)
        is_own = texts.keys() <= {each.tree for each in own if each.cell == own[-1].cell}
        others = self.work.before(question) if is_own else self.work.solution_code.questions.values()
        right = (each for each in others if each.id in self.has_full_marks)
        affected = (each for each in right if any(one.tree in texts for one in self.work.own_statements(each)))
        return any(self.would_spoil(texts, each) for each in affected if _can_be_carried(each))

    def is_right_with(self, texts: Texts, question: Question) -> bool:
        """Whether the answer is right in the notebook with these texts."""
        return _can_be_carried(question) and _is_right(question, self.answer_with(texts, question))

    def carried(self, mark: Mark, question: Question) -> Mark | None:
        """Returns the mark as carried if its answer is right in the mended notebook, and otherwise None."""
        causes = self.causes(question)
        return self.as_carried(mark, causes) if causes and self.is_right_with(self.texts, question) else None

    def carried_by_a_known_mend(self, mark: Mark, question: Question, texts: Texts) -> Mark | None:
        """Returns the mark as carried if the `texts` that repair its answer have already been charged to others."""
        answer = self.work.run.answers.get(question.id)
        if texts.items() <= self.texts.items() and _can_be_carried(question) and answer and _is_clean(question, answer):
            return self.as_carried(mark, [self.owners[tree] for tree in texts])
        return None

    def as_carried(self, mark: Mark, causes: Sequence[str]) -> Mark:
        """Returns the mark with full points, and with feedback that names the questions whose slips it builds on."""
        names = listed(map(code, dict.fromkeys(causes)))
        feedback = f"{RIGHT_METHOD} It is off only by the slip in your {names}: mend that, and this follows."
        return replace(mark, verdict="carried", score=mark.max_score, mistake=None, feedback=feedback, hint="")

    def is_all_mended(self, question: Question, lost: Collection[str]) -> bool:
        """Whether the answer depends on slips that have been mended, and on no other answer that `lost` marks."""
        return bool(self.causes(question)) and not self.shares_unmended(self.work.own_statements(question), lost)

    def shares_unmended(self, statements: Sequence[Statement], lost: Collection[str]) -> bool:
        """Whether any of the statements may hold the slip of an answer that `lost` marks, which wasn't found.

        A statement is cleared if it is also part of the work for an answer that is right, or right once mended.
        """
        questions, mended = self.work.solution_code.questions, set(self.owners.values())
        suspects = {each for name in set(lost) - mended for each in own_statements(self.work, questions[name])}
        if not (suspects := suspects.intersection(statements)):
            return False
        right = (questions[name] for name in mended | self.has_full_marks)
        telling = (each for each in right if each.expected and is_distinctive(each.right))
        return bool(suspects.difference(*(own_statements(self.work, each) for each in telling)))

    def only_makes_up_for_mends(self, texts: Texts, question: Question) -> bool:
        """Whether only the earlier mends have made these texts necessary. Without them, the texts change nothing."""
        own = self.work.run.answers.get(question.id)
        other = own and self.is_spoilt(question) and self.answer_with(texts, question)
        return bool(own and other and own.digest == other.digest)

    def answer(self, question: Question) -> Answer | None:
        """Returns the answer that the mended notebook gives."""
        return self.answer_with(self.texts, question) if _can_be_carried(question) else None

    def is_spoilt(self, question: Question) -> bool:
        """Whether the mends leave this answer missing or NaN, so that they show nothing about it."""
        if not (_can_be_carried(question) and self.causes(question)):
            return False
        answer, right = self.answer_with(self.texts, question), content_of(question.right)
        return (
            not answer
            or is_missing(own := content_of(answer.value)) > is_missing(right)
            or bool(describe_gaps([own], right))
        )

    def causes(self, question: Question) -> list[str]:
        """Returns the earlier questions whose slips are in lines that this answer depends on."""
        return [self.owners[each.tree] for each in self.work.own_statements(question) if each.tree in self.owners]

    def answer_with(self, texts: Texts, question: Question) -> Answer | None:
        """Returns the answer that the notebook gives with these texts in the place of some statements."""
        cells, statements = list(self.work.placement.cells), self.work.flow.statements
        for index in {statement.cell for statement in statements if statement.tree in texts}:
            lines = (texts.get(each.tree, each.text) for each in statements if each.cell == index)
            cells[index] = replace(cells[index], source="\n".join(lines))
        return self.run(tuple(cells)).answers.get(question.id)


def _can_be_carried(question: Question) -> bool:
    """Whether a right value in a changed notebook proves the method right. A choice could have two tries that way."""
    return bool(question.HAS_VARIABLE and question.expected) and not question.bounds and question.KIND != "choice"


def _is_right(question: Question, answer: Answer | None) -> bool:
    return bool(
        answer and _can_be_carried(question) and question.is_right(answer.value, 0) and _is_clean(question, answer)
    )


def _is_clean(question: Question, answer: Answer) -> bool:
    """Whether nothing but its value could keep the answer from full marks."""
    return not (
        question.disqualifying_mistake(answer) or question.minor_mistake(answer) or question.not_compared(answer)
    )
