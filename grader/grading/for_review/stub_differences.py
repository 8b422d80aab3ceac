"""Finds the answers that may be wrong only because the exercise was edited after the student got the stub.

The key in a stub's first cell tells what that stub held. A student can forge it, so it never earns a mark: an answer
that lost marks goes to a person. Without a key, whatever the notebook lacks of today's stub may have been an edit.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from grader.common.base import Cell
from grader.common.results import Mark
from grader.common.student_ids import STUDENT_ID, edition_in
from grader.common.wording import EDITED_SINCE, code
from grader.grading.for_review.undecided import for_a_person, is_full
from grader.grading.question_code import NotebookCode
from grader.marking.written_answers import checksum
from grader.notebooks.dataflow.statements import Flow, Statement
from grader.notebooks.layout import HOW_TO, lines_of
from grader.questions.base import Question
from grader.student.handouts import answer_in_short


def with_stub_differences(
    marks: Sequence[Mark], work: NotebookCode, cells: Sequence[Cell], edition: tuple[int, str]
) -> tuple[Mark, ...]:
    """Returns the marks, with those left to a person that an edit of the exercise may have cost.

    `cells` are as they were handed in. `edition` is the number of today's variants, and their digest.
    """
    comparison = _Comparison(work, cells, edition)

    def reconsidered(mark: Mark) -> Mark:
        question = work.solution_code.questions[mark.id]
        if is_full(mark) or mark.verdict == "to_review":
            return mark
        if comparison.was_not_asked(question):
            change = f"your notebook doesn't ask for {code(mark.id)} as it now stands"
        elif mark.verdict == "unanswered" or not (change := next(comparison.changes_to(question), "")):
            return mark
        return for_a_person(mark, f"{EDITED_SINCE}: {change}.", work.own_statements(question))

    return tuple(map(reconsidered, marks))


class _Comparison:
    """Compares today's exercise with one notebook, and with what its key says of the stub that it came from."""

    def __init__(self, work: NotebookCode, cells: Sequence[Cell], edition: tuple[int, str]) -> None:
        self.solution_code, self.bundle = work.solution_code, work.bundle
        self.cells = cells
        self.edition = edition
        self.handout = next((cell.handout for cell in cells if cell.handout), None)

    def was_not_asked(self, question: Question) -> bool:
        """Whether the question, or a name that its tests read, has been added or renamed since."""
        if self.handout and question.id not in self.handout.questions:
            return True
        if question.HAS_VARIABLE:
            checked = set(re.findall(r"""(?m)^check\(["'](\w+)["']\)""", self._text)) - {STUDENT_ID}
            checks_another = not self.handout and not checked <= self.solution_code.questions.keys()
            return checks_another and question.id not in self._words
        prompts = (cell.source for cell in self.bundle.solved if cell.kind == "markdown")
        absent = set(self.solution_code.subjects(question)) - self._words
        # A peer's release lacks our set-up cell, whose message has words such as "add" and "command".
        given = (statement for statement in self.bundle.stub_statements if "grader-kit" not in statement)
        return bool(
            absent and absent & _words_in([*given, *(prompt for prompt in prompts if not prompt.startswith(HOW_TO))])
        )

    def changes_to(self, question: Question) -> Iterator[str]:
        """Says what is different now, among the things that the solution's answer comes from."""
        count, digest = edition_in(self._text) or (0, "")
        if digest and (count, digest) != self.edition:
            yield "the variants of its data are different now"
        excerpt = self.solution_code.excerpt(question, ())
        statements = [excerpt.flow.statements[at] for at in excerpt.behind]
        for name, then in self.handout.files if self.handout else ():
            if self.bundle.key.data.get(name, then) != then and self._may_read(name, statements):
                yield f"the file {code(name)} is different now"
        for statement in statements:
            if statement.text in self.bundle.stub_statements and not self._was_given(statement):
                yield f"it now has the line {code(statement.text, 80)}, and your notebook doesn't"
        is_reworded = question.HAS_VARIABLE and statements and not self._had_prompt(question, statements[-1].cell)
        if is_reworded and not self._had_answer(question):
            yield "the question is worded differently now"

    def _had_answer(self, question: Question) -> bool:
        """Whether the stub's key shows that the answer is still the same, so that new words ask nothing new."""
        then = dict(self.handout.answers).get(question.id) if self.handout else None
        if then is None or not question.expected:
            return False
        today = self.bundle.key.originals.get(question.id, question).public_part(exam=False)
        return bool(today.expected) and answer_in_short(today) == then

    def _may_read(self, file: str, statements: Sequence[Statement]) -> bool:
        """Whether these statements may read the file. One that the solution never names may be read anywhere."""
        name = file.rpartition("/")[2]
        naming = [statement for statement in self.solution_code.flow.statements if name in statement.text]
        return not naming or any(statement in statements for statement in naming)

    def _was_given(self, statement: Statement) -> bool:
        """Whether the student's stub had this statement of today's stub, as far as can be told."""
        if statement.is_import or statement.text in self._statements:
            return True
        source = self.solution_code.placement.cells[statement.cell].source
        if self.handout and self.handout.code_lines:
            lines = source.split("\n")[statement.lines.start - 1 : statement.lines.stop - 1]
            return lines_of("\n".join(lines)) <= set(self.handout.code_lines)
        # Students are meant to edit the cells for their answers, but seldom a value that is typed in there for them.
        return source not in self.bundle.lesson and bool(statement.effects.reads or statement.effects.when_called)

    def _had_prompt(self, question: Question, answer_cell: int) -> bool:
        """Whether the student's stub had today's prompt: the text just above the answer, and any that names it."""
        texts = [cell.source for cell in self.bundle.solved[:answer_cell] if cell.kind == "markdown"]
        texts = [text for text in texts if not text.startswith(HOW_TO)]
        prompt = _checksums([*(text for text in texts if f"`{question.id}`" in text), *texts[-1:]])
        prompt &= set(self.bundle.key.stub_lines)  # Without a model answer that stands there.
        if self.handout and self.handout.prose_lines:
            return prompt <= set(self.handout.prose_lines)
        student_texts = [cell.source for cell in self.cells if cell.kind != "code"]
        return prompt <= _checksums(student_texts) or not any(f"`{question.id}`" in their for their in student_texts)

    @cached_property
    def _statements(self) -> set[str]:
        return {statement.text for statement in Flow.of(self.cells).statements}

    @cached_property
    def _text(self) -> str:
        return "\n".join(cell.source for cell in self.cells if cell.kind == "code")

    @cached_property
    def _words(self) -> set[str]:
        return _words_in(cell.source for cell in self.cells)


def _words_in(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w+", text)}


def _checksums(texts: Iterable[str]) -> set[int]:
    return {checksum(line) for text in texts for line in text.splitlines()} - {0}
