"""Adds to a wrong answer's feedback which line its slip is in, and what kind of slip it is. It changes no score."""

import logging
import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from grader.common.base import MachineFault, digest
from grader.common.results import Location, Mark
from grader.common.wording import code
from grader.execution.runner import Runner
from grader.grading.class_cache import ClassCache
from grader.grading.diagnosis import generated_mistakes
from grader.grading.diagnosis.code_slice import in_notebook, own_statements, slice_for
from grader.grading.diagnosis.edit_runner import EditRunner
from grader.grading.diagnosis.repairs import Repair, find_repairs
from grader.grading.question_code import NotebookCode
from grader.marking import feedback_lines, value_hints
from grader.marking.evidence import Evidence
from grader.marking.slip_messages import Slip
from grader.notebooks.dataflow.statements import Statement
from grader.questions.base import HARD_CODED, Question
from grader.questions.kinds.value import is_distinctive
from grader.questions.registry import BUILT_IN

_AT_FAULT = ("wrong", "partial", "error", "timeout")
_MOST_LISTED = 3
_MOST_SEARCHES = 12  # in one notebook


class Diagnosis:
    """Diagnoses the wrong answers of one notebook."""

    def __init__(
        self,
        runner: Runner,
        class_cache: ClassCache,
        work: NotebookCode,
        evidence: Evidence,
        student_files: Mapping[str, bytes],
    ) -> None:
        self.runner = runner
        self.class_cache = class_cache
        self.work = work
        self.evidence = evidence
        self.student_files = student_files
        self.cells = work.placement.cells
        self.searches_left = _MOST_SEARCHES

    def add_to(self, marks: Sequence[Mark]) -> tuple[Mark, ...]:
        """Returns the marks, with a line and an explanation added to the wrong ones where those can be found."""
        questions = self.work.solution_code.questions
        wrong = {mark.id for mark in marks if mark.verdict != "correct"}
        return tuple(
            self._diagnosed(questions[mark.id], mark, wrong)
            if mark.verdict in _AT_FAULT and not mark.by_person
            else mark
            for mark in marks
        )

    def _diagnosed(self, question: Question, mark: Mark, wrong: set[str]) -> Mark:
        """Searches for the slip by experiment if nothing explains it yet, and otherwise looks for an obvious line."""
        own = own_statements(self.work, question)
        is_typed = all(map(feedback_lines.is_typed, own))
        if own and mark.mistake in value_hints.UNEXPLAINED and not question.bounds and self.searches_left:
            self.searches_left -= 1
            mark = self._searched(question, mark, wrong, is_typed)
        where = mark.where or feedback_lines.line_that_raised(question, self.cells, self.evidence, own)
        if not where and mark.verdict == "timeout":
            where = feedback_lines.sole_while(own)
        if not where and mark.mistake == HARD_CODED.id:
            where = feedback_lines.sole_line([statement for statement in own if feedback_lines.is_typed(statement)])
        if not where and (mark.mistake or not is_typed) and self._stands_alone(question):
            where = feedback_lines.sole_line(own)
        return replace(mark, where=where, hint="" if _is_followed(mark.hint, own) else mark.hint)

    def _searched(self, question: Question, mark: Mark, wrong: set[str], is_typed: bool) -> Mark:
        """Returns the mark with what a search finds: first by editing the student's code, then by editing the
        solution.
        """
        try:
            found = self._by_repair(question, mark, wrong)
            return found or (None if mark.mistake else self._by_generated_mistake(question, mark, is_typed)) or mark
        except MachineFault:
            raise
        except Exception as error:  # The marks are made. Code that defeats the search must not hold them up.
            logging.getLogger(__name__).warning("The search for a slip in %s failed: %r", question.id, error)
            return mark

    def _by_repair(self, question: Question, mark: Mark, wrong: set[str]) -> Mark | None:
        """Returns the mark with feedback on the small edits that make the answer right, or None if none does."""
        draws = range(len(question.expected) if question.is_formula else 0)
        answers = (self.evidence.answer(question, draw) for draw in draws)
        draw = next(
            (at for at, answer in enumerate(answers) if not (answer and question.is_right(answer.value, at))), 0
        )
        earlier = [each for each in self.work.before(question) if each.id in wrong]
        if not (found := slice_for(self.work, question, earlier, draw)):
            return None
        (code_slice, statements), did_run = found, not (found[0].failed or found[0].put_in or mark.verdict == "timeout")
        repairs = self.class_cache.get(
            (code_slice, did_run, digest(dict(self.student_files))),
            lambda: find_repairs(
                EditRunner(self.runner, self.work.solution_code, code_slice, self.student_files), did_run
            ),
        )
        best = [
            repair._replace(slips=tuple((slip, in_notebook(where, statements)) for slip, where in repair.slips))
            for repair in repairs
            if repair.rank == repairs[0].rank
        ]
        return self._with_repairs(mark, best) if best else None

    def _with_repairs(self, mark: Mark, repairs: Sequence[Repair]) -> Mark:
        """Returns the mark with feedback on its repairs. If several are equally likely, it says what they share."""
        places = list(dict.fromkeys(tuple(sorted({where for _, where in repair.slips})) for repair in repairs))
        sure = [where for where in places[0] if all(where in place for place in places)]
        right = "these tests pass" if mark.kind == "tests" else "this answer comes right"
        if not sure:
            options = sorted({place[0] for place in places})[:_MOST_LISTED]
            opening = f"It is close: with a small change, {right}. That could be in more than one place."
            shown = (f"{_named(where)}, {self._text(where)}" for where in options)
            return replace(mark, feedback="\n".join([mark.feedback, opening, *shown]), hint="")
        slips = {where: _agreed_slips(where, repairs) for where in sure}
        said = [self._about(where, found) for where, found in slips.items()]
        count = len(repairs[0].slips)
        if len(sure) < len(places[0]):
            ending = f"With a small change there and one other, {right}."
        elif besides := repairs[0].besides:
            ending = f"One slip is then left. {BUILT_IN[besides].feedback}"
        else:
            ending = f"With {'one small change' if count == 1 else 'two small changes'} there, {right}."
        named = [each for found in slips.values() for each in found]
        feedback = "\n".join([mark.feedback, *said[:-1], f"{said[-1]} {ending}"])
        return replace(mark, feedback=feedback, mistake=named[0].id if named else mark.mistake, where=sure[0], hint="")

    def _by_generated_mistake(self, question: Question, mark: Mark, is_typed: bool) -> Mark | None:
        """Returns the mark with the slip that would give this value, if one edit of the solution does."""
        answer, solution_code = self.evidence.answer(question, 0), self.work.solution_code
        if not answer or not is_distinctive(answer.value) or self.evidence.substituted(question, 0):
            return None
        if (is_typed or not question.is_formula) and generated_mistakes.is_chaotic(solution_code, question):
            return None
        slips = self.class_cache.get(
            question.id, lambda: generated_mistakes.slips_of(self.runner, solution_code, question)
        )
        for draw in range(len(question.expected) if question.is_formula and not is_typed else 1):
            given = slips and self.evidence.answer(question, draw)
            slips = [(slip, values) for slip, values in slips if given and question.matches(given.value, values[draw])]
        if not (slip := generated_mistakes.common_slip([slip for slip, _ in slips])):
            return None
        is_theirs = any(slip.text in statement.text for statement in own_statements(self.work, question))
        hint_for_value = value_hints.as_one_slip_gives(slip if is_theirs else slip._replace(text=""))
        return replace(
            mark, feedback=f"{mark.feedback} {hint_for_value.message}", mistake=hint_for_value.mistake, hint=""
        )

    def _stands_alone(self, question: Question) -> bool:
        """Whether the answer's own code must be at fault: no earlier answer can be, and it didn't change later."""
        found, answer = self.evidence.substituted(question, 0), self.evidence.answer(question, 0)
        return not (found and not found.answer and not found.shares) and not (answer and answer.changed_later)

    def _about(self, where: Location, slips: Sequence[Slip]) -> str:
        """Returns a sentence that quotes a line and names its slips."""
        text = ", and ".join(slip.description for slip in slips) or "the slip is in this line"
        return f"{_named(where)}, {self._text(where)}: {text}."

    def _text(self, where: Location) -> str:
        return code("".join(self.cells[where.cell - 1].source.split("\n")[where.line - 1 :][:1]).strip(), 120)


def _named(where: Location) -> str:
    return f"Cell {where.cell}, line {where.line}"


def _agreed_slips(where: Location, repairs: Sequence[Repair]) -> list[Slip]:
    """Returns the slips that all these repairs find in one line. Empty if they disagree."""
    readings = [sorted(slip for slip, at in repair.slips if at == where) for repair in repairs]
    if len(set(map(len, readings))) > 1:
        return []
    return list(dict.fromkeys(filter(None, map(generated_mistakes.common_slip, zip(*readings, strict=True)))))


def _is_followed(hint: str, own: Sequence[Statement]) -> bool:
    """Whether the student's statements already have all the code that the author's hint suggests."""
    pieces = [re.sub(r"\W", "", each) for each in re.findall(r"`([^`]+)`", hint) if not each.isidentifier()]
    written = re.sub(r"\W", "", "".join(statement.text for statement in own))
    return any(pieces) and all(piece in written for piece in pieces)
