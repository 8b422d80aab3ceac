"""Makes a slip cost only once, where several answers come from the same wrong line.

Follow-through usually puts right an earlier answer. That doesn't reach a slip in a helper function, a change to the
given data, or a model whose terms have the student's own names. So once diagnosis has mended a line, the notebook runs
again with it mended, and a later answer that then comes right is carried.
"""

import ast
from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.results import Mark
from grader.common.run_protocol import Run
from grader.common.wording import code, listed
from grader.grading.question_code import NotebookCode
from grader.marking.feedback import RIGHT_METHOD
from grader.notebooks.dataflow.statements import Statement
from grader.questions.base import Question
from grader.values.conversion import content_of
from grader.values.table_parts import describe_gaps


class MendedNotebook:
    """A student's notebook with the repairs that have been found so far."""

    def __init__(self, work: NotebookCode, run: Callable[[Sequence[Cell]], Run]) -> None:
        self.work = work
        self.run = run
        self.mends: dict[ast.Module, tuple[str, str]] = {}  # By a statement's tree: its new text, and its question.
        self.came_right: set[str] = set()  # The questions that the mends have carried.
        self._last_run: Run | None = None

    def mend(self, statement: Statement, text: str, question: str) -> None:
        """Replaces a statement, whose slip has cost marks in this question."""
        self.mends.setdefault(statement.tree, (text, question))
        self._last_run = None

    def carried(self, mark: Mark, question: Question) -> Mark | None:
        """Returns the mark as carried if its answer is right in the mended notebook, and otherwise None."""
        if (
            not (self.mends and question.HAS_VARIABLE and question.expected)
            or question.bounds
            or question.KIND == "choice"
        ):
            return None
        if not (causes := list(map(code, self._causes(question)))):
            return None
        run = self._last_run = self._last_run or self.run(self._cells())
        answer = run.answers.get(question.id)
        if not answer or not question.is_right(answer.value, 0):
            return None
        if question.disqualifying_mistake(answer) or question.minor_mistake(answer) or question.not_compared(answer):
            return None
        self.came_right.add(question.id)
        feedback = f"{RIGHT_METHOD} It is off only by the slip in your {listed(causes)}: mend that, and this follows."
        return replace(mark, verdict="carried", score=mark.max_score, mistake=None, feedback=feedback, hint="")

    def is_spoilt(self, question: Question) -> bool:
        """Whether the mends leave this answer missing or NaN, so that they show nothing about it."""
        if not self._last_run or not self._causes(question):
            return False
        answer = self._last_run.answers.get(question.id)
        return not answer or bool(describe_gaps([content_of(answer.value)], content_of(question.right)))

    def is_half_mended(self, question: Question, earlier: Collection[str]) -> bool:
        """Whether the answer depends on a mended line, and also on one of the `earlier` answers that has no mend."""
        return bool(
            self._causes(question) and set(earlier) - {name for _, name in self.mends.values()} - self.came_right
        )

    def _causes(self, question: Question) -> list[str]:
        """Returns the earlier questions whose slips are in lines that this answer depends on."""
        trees = (statement.tree for statement in self.work.own_statements(question))
        return list(dict.fromkeys(self.mends[tree][1] for tree in trees if tree in self.mends))

    def _cells(self) -> list[Cell]:
        cells, statements = list(self.work.placement.cells), self.work.flow.statements
        for index in {statement.cell for statement in statements if statement.tree in self.mends}:
            texts = (self.mends.get(each.tree, (each.text,))[0] for each in statements if each.cell == index)
            cells[index] = replace(cells[index], source="\n".join(texts))
        return cells
