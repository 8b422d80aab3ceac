"""Says where a wrong answer's slip is, and of what kind. It comes after the marks, and changes none."""

import logging
import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from grader.common.base import MachineFault, digest
from grader.common.results import Mark, Where
from grader.common.wording import code
from grader.execution.runner import Runner
from grader.grading.class_cache import Shared
from grader.grading.diagnosis import generated_mistakes
from grader.grading.diagnosis.code_slice import extract_of, in_notebook, own_statements
from grader.grading.diagnosis.edit_runner import EditRunner
from grader.grading.diagnosis.repairs import Repair, repairs_on
from grader.grading.question_code import Work
from grader.marking import feedback_lines
from grader.marking import value_hints as readings
from grader.marking.evidence import Evidence
from grader.marking.slip_messages import Slip
from grader.notebooks.dataflow.statements import Statement
from grader.questions.base import HARD_CODED, Question
from grader.questions.kinds.value import is_telling
from grader.questions.registry import BUILT_IN

_AT_FAULT = ("wrong", "partial", "error", "timeout")
_MOST_LISTED = 3
_MOST_SEARCHES = 12  # in one notebook


class Diagnosis:
    """Of one notebook."""

    def __init__(
        self, runner: Runner, shared: Shared, work: Work, evidence: Evidence, own: Mapping[str, bytes]
    ) -> None:
        self.runner = runner
        self.shared = shared
        self.work = work
        self.evidence = evidence
        self.own = own
        self.cells = work.placement.cells
        self.searches_left = _MOST_SEARCHES

    def of(self, marks: Sequence[Mark]) -> tuple[Mark, ...]:
        questions = self.work.worked.questions
        wrong = {each.id for each in marks if each.verdict != "correct"}
        return tuple(
            self._diagnosed(questions[each.id], each, wrong)
            if each.verdict in _AT_FAULT and not each.by_person
            else each
            for each in marks
        )

    def _diagnosed(self, question: Question, mark: Mark, wrong: set[str]) -> Mark:
        own = own_statements(self.work, question)
        is_typed = all(map(feedback_lines.is_typed, own))
        if own and mark.mistake in readings.LEAVE_IT_OPEN and not question.bounds and self.searches_left:
            self.searches_left -= 1
            mark = self._searched(question, mark, wrong, is_typed)
        where = mark.where or feedback_lines.that_raised(question, self.cells, self.evidence, own)
        if not where and mark.verdict == "timeout":
            where = feedback_lines.sole_while(own)
        if not where and mark.mistake == HARD_CODED.id:
            where = feedback_lines.sole_line([each for each in own if feedback_lines.is_typed(each)])
        if not where and (mark.mistake or not is_typed) and self._stands_alone(question):
            where = feedback_lines.sole_line(own)
        return replace(mark, where=where, hint="" if _is_followed(mark.hint, own) else mark.hint)

    def _searched(self, question: Question, mark: Mark, wrong: set[str], is_typed: bool) -> Mark:
        try:
            found = self._by_repair(question, mark, wrong)
            return found or (None if mark.mistake else self._by_ready_made(question, mark, is_typed)) or mark
        except MachineFault:
            raise
        except Exception as error:  # The marks are made. Code that defeats the search must not hold them up.
            logging.getLogger(__name__).warning("The search for a slip in %s failed: %r", question.id, error)
            return mark

    def _by_repair(self, question: Question, mark: Mark, wrong: set[str]) -> Mark | None:
        draws = range(len(question.expected) if question.is_formula else 0)
        answers = (self.evidence.answer(question, draw) for draw in draws)
        draw = next((at for at, each in enumerate(answers) if not (each and question.is_right(each.value, at))), 0)
        earlier = [each for each in self.work.before(question) if each.id in wrong]
        if not (found := extract_of(self.work, question, earlier, draw)):
            return None
        (extract, statements), did_run = found, not (found[0].failed or found[0].put_in or mark.verdict == "timeout")
        repairs = self.shared.get(
            (extract, did_run, digest(dict(self.own))),
            lambda: repairs_on(EditRunner(self.runner, self.work.worked, extract, self.own), did_run),
        )
        best = [
            each._replace(slips=tuple((slip, in_notebook(where, statements)) for slip, where in each.slips))
            for each in repairs
            if each.rank == repairs[0].rank
        ]
        return self._told(mark, best) if best else None

    def _told(self, mark: Mark, repairs: Sequence[Repair]) -> Mark:
        """Of repairs that are equally likely, only what they have in common is said."""
        places = list(dict.fromkeys(tuple(sorted({where for _, where in each.slips})) for each in repairs))
        sure = [where for where in places[0] if all(where in each for each in places)]
        right = "these tests pass" if mark.kind == "tests" else "this answer comes right"
        if not sure:
            options = sorted({each[0] for each in places})[:_MOST_LISTED]
            opening = f"It is close: with a small change, {right}. That could be in more than one place."
            shown = (f"{_named(each)}, {self._text(each)}" for each in options)
            return replace(mark, feedback="\n".join([mark.feedback, opening, *shown]), hint="")
        slips = {where: _sole_slip(where, repairs) for where in sure}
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

    def _by_ready_made(self, question: Question, mark: Mark, is_typed: bool) -> Mark | None:
        answer, worked = self.evidence.answer(question, 0), self.work.worked
        if not answer or not is_telling(answer.value) or self.evidence.substituted(question, 0):
            return None
        if (is_typed or not question.is_formula) and generated_mistakes.is_chaotic(worked, question):
            return None
        slips = self.shared.get(question.id, lambda: generated_mistakes.slips_of(self.runner, worked, question))
        for draw in range(len(question.expected) if question.is_formula and not is_typed else 1):
            given = slips and self.evidence.answer(question, draw)
            slips = [(slip, values) for slip, values in slips if given and question.matches(given.value, values[draw])]
        if not (slip := generated_mistakes.sole([slip for slip, _ in slips])):
            return None
        is_theirs = any(slip.text in each.text for each in own_statements(self.work, question))
        reading = readings.as_one_slip_gives(slip if is_theirs else slip._replace(text=""))
        return replace(mark, feedback=f"{mark.feedback} {reading.words}", mistake=reading.mistake, hint="")

    def _stands_alone(self, question: Question) -> bool:
        """Whether no other answer, and nothing that became of the givens, can be to blame."""
        found, answer = self.evidence.substituted(question, 0), self.evidence.answer(question, 0)
        return not (found and not found.answer and not found.shares) and not (answer and answer.changed_later)

    def _about(self, where: Where, slips: Sequence[Slip]) -> str:
        words = ", and ".join(each.description for each in slips) or "the slip is in this line"
        return f"{_named(where)}, {self._text(where)}: {words}."

    def _text(self, where: Where) -> str:
        return code("".join(self.cells[where.cell - 1].source.split("\n")[where.line - 1 :][:1]).strip(), 120)


def _named(where: Where) -> str:
    return f"Cell {where.cell}, line {where.line}"


def _sole_slip(where: Where, repairs: Sequence[Repair]) -> list[Slip]:
    """Nothing, if they differ on what is wrong in that line."""
    readings = [sorted(slip for slip, at in each.slips if at == where) for each in repairs]
    if len(set(map(len, readings))) > 1:
        return []
    return list(dict.fromkeys(filter(None, map(generated_mistakes.sole, zip(*readings, strict=True)))))


def _is_followed(hint: str, own: Sequence[Statement]) -> bool:
    """Whether all the code that it suggests is there already."""
    pieces = [re.sub(r"\W", "", each) for each in re.findall(r"`([^`]+)`", hint) if not each.isidentifier()]
    written = re.sub(r"\W", "", "".join(each.text for each in own))
    return any(pieces) and all(each in written for each in pieces)
