"""Explains each wrong answer of a notebook, and gives it the credit that the explanation proves it to deserve.

The evidence comes in this order, from the strongest down:

1. The answer is right once an earlier question's slip is mended, or its change to given data undone. It is carried.
2. A small edit of its code makes it right. The edit shows the line and the kind of slip.
3. Its value is a simple function of the right one, or is what a small edit of the solution gives.
4. Part of its table or figure is right, or its code gives a clue to the fault (see `clues.py`).
"""

import logging
import re
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from grader.common.base import MachineFault
from grader.common.results import Location, Mark
from grader.common.run_protocol import Answer
from grader.common.wording import code, listed
from grader.grading.diagnosis import changed_givens, clues, generated_mistakes, partial_credit, wrong_values
from grader.grading.diagnosis.code_slice import in_notebook, own_statements, slice_for
from grader.grading.diagnosis.earlier_answers import AT_FAULT, EarlierAnswers
from grader.grading.diagnosis.repair_messages import quoted_line, with_repairs
from grader.grading.diagnosis.repairs import Repair
from grader.grading.diagnosis.repeated_slips import repeated_slip
from grader.grading.diagnosis.search import Findings, Searcher
from grader.grading.diagnosis.shared_slips import MendedNotebook, Texts
from grader.grading.for_review.undecided import for_a_person, is_full
from grader.marking import feedback_lines, value_hints
from grader.marking.evidence import Evidence
from grader.marking.feedback import for_wrong_prerequisites
from grader.marking.slip_messages import Slip
from grader.notebooks.dataflow.statements import Statement, any_has
from grader.notebooks.leakage import leak_in
from grader.questions.base import HARD_CODED, Question
from grader.questions.kinds.value import PERCENT, is_distinctive
from grader.values.conversion import content_of
from grader.values.table_parts import right_columns

_CANNOT_TELL = "It may build on an earlier slip, and the grader can't tell whether that is all that is wrong with it."
_MOST_SEARCHES = 40  # in one notebook
# These slips describe how the solution is written. Other code can give the same value without having them.
_ONLY_OF_THE_SOLUTION = ("wrong-variable", "wrong-number", "wrong-value", "wrong-label", "wrong-position")


class Diagnosis:
    """Diagnoses the wrong answers of one notebook, from top to bottom."""

    def __init__(
        self, searcher: Searcher, mended: MendedNotebook, evidence: Evidence, student_files: Mapping[str, bytes]
    ) -> None:
        self.searcher = searcher
        self.mended = mended
        self.evidence = evidence
        self.student_files = student_files
        self.work = mended.work
        self.cells = self.work.placement.cells
        self.slip_credit = self.work.bundle.slip_credit
        self.searches_left = _MOST_SEARCHES
        self.earlier = EarlierAnswers(mended, evidence)
        self.changes = changed_givens.changes_in(self.work)
        # By question, a slip in its code that its own answer doesn't show: the line, and the words for it.
        self.hidden_slips: dict[str, tuple[Location, str]] = {}

    def add_to(self, marks: Sequence[Mark]) -> tuple[Mark, ...]:
        """Returns the marks, with a line, an explanation and credit added to the wrong ones where those are found."""
        questions, done = self.work.solution_code.questions, list[Mark]()
        wrong = {mark.id for mark in marks if mark.verdict != "correct"}
        self.mended.has_full_marks |= questions.keys() - wrong
        for mark in marks:
            if mark.verdict in AT_FAULT and not mark.by_person:
                question = questions[mark.id]
                carried = self.mended.carried(mark, question) or self._carried_on_the_givens(question, mark)
                mark = carried or self._diagnosed(question, mark, wrong)
            self.earlier.add(mark)
            done.append(mark)
        for change in (each for each in self.changes if changed_givens.is_forbidden(each, self.work)):
            self._note_change(change, "which the prompt forbids")
        return tuple(self._with_hidden_slip(mark) if mark.id in self.hidden_slips else mark for mark in done)

    def _carried_on_the_givens(self, question: Question, mark: Mark) -> Mark | None:
        """Returns the mark as carried if its answer is right on the data as given, which earlier code has changed."""
        if not (found := self.changes and changed_givens.undoing(self.changes, question, self.work)):
            return None
        change, texts = found
        answer = self.evidence.answer(question, 0)
        is_off = not (answer and question.is_right(answer.value, 0))
        if not (is_off and self.mended.is_right_with(self.mended.texts | texts, question)):
            return None
        self._note_change(change, "and later questions need it as it was given")
        # One more run can't show that a formula isn't typed in, and would give a `True` or `False` a second try.
        if question.is_formula or not partial_credit.can_earn_part(question):
            why = f"Your {code(mark.id)} has the right value only without your change to {code(change.given)}."
            return for_a_person(mark, why, self.work.own_statements(question))
        return self.mended.as_carried(mark, [change.question.id])

    def _note_change(self, change: changed_givens.Change, why: str) -> None:
        where = feedback_lines.start_of(change.statement)
        words = f"this changes {code(change.given)}, {why}. Work on a copy."
        self.hidden_slips.setdefault(change.question.id, (where, words))

    def _with_hidden_slip(self, mark: Mark) -> Mark:
        """Adds that slip to the feedback. If the answer has full marks, a person decides what the slip costs."""
        where, words = self.hidden_slips[mark.id]
        sentence = f"{quoted_line(where, self.cells)}: {words}"
        if not is_full(mark):
            return mark if mark.where == where else replace(mark, feedback=f"{mark.feedback}\n{sentence}")
        own = own_statements(self.work, self.work.solution_code.questions[mark.id])
        mark = for_a_person(
            mark, f"The code for your {code(mark.id)} has a slip that its value doesn't show.\n{sentence}", own
        )
        return replace(mark, where=where, cells=tuple(sorted({*mark.cells, where.cell})))

    def _diagnosed(self, question: Question, mark: Mark, wrong: set[str]) -> Mark:
        """Searches for the slip by experiment if nothing explains it yet, and otherwise looks for an obvious line."""
        own, first_verdict = own_statements(self.work, question), mark.verdict
        is_typed = all(map(feedback_lines.is_typed, own))
        if mark.is_from_slip and (slips := self.earlier.whose_steps_it_uses(question)):
            return self.mended.as_carried(mark, slips)
        # It may come from a step of that earlier answer. An edit of a small count would come right only by chance.
        if mark.is_from_slip and not is_typed and not is_distinctive(question.right):
            return for_a_person(mark, f"Your {code(mark.id)} isn't right, but it follows from an earlier slip.", own)
        if is_typed and own and (slips := self.earlier.behind_a_choice(question, mark)):
            why = f"Your {code(mark.id)} isn't right, but it may follow from your own {listed(map(code, slips))}."
            return for_a_person(mark, why, own)
        if own and mark.mistake in value_hints.UNEXPLAINED and not question.bounds and self.searches_left:
            self.searches_left -= 1
            try:
                mark = self._explained(question, mark, wrong, own)
            except MachineFault:
                raise
            except Exception as error:  # The marks are made. Code that defeats the search must not hold them up.
                logging.getLogger(__name__).warning("The search for a slip in %s failed: %r", question.id, error)
                if self.earlier.lost:  # The search might have shown that it only follows from one of those.
                    return for_a_person(mark, f"{mark.feedback} {_CANNOT_TELL}", own)
        if mark.verdict in ("correct", "to_review"):
            return mark
        if not mark.where:
            earlier = [name for name in mark.may_rest_on if self.earlier.may_rest_on(question, name)]
            mark = replace(mark, feedback=mark.feedback + for_wrong_prerequisites(earlier, practice=False))
        where = mark.where or feedback_lines.line_that_raised(question, self.cells, self.evidence, own)
        if not where and first_verdict == "timeout":
            where = feedback_lines.sole_while(own)
        if not where and mark.mistake == HARD_CODED.id:
            where = feedback_lines.sole_line([statement for statement in own if feedback_lines.is_typed(statement)])
        if not where and (mark.mistake or not is_typed) and self.earlier.stands_alone(question):
            where = feedback_lines.sole_line(own)
        return replace(mark, where=where, hint="" if _is_followed(mark.hint, own) else mark.hint)

    def _explained(self, question: Question, mark: Mark, wrong: set[str], own: Sequence[Statement]) -> Mark:
        """Returns the mark with all that its value and a search of its code show."""
        substituted = self.evidence.substituted(question, 0)
        # After an earlier slip, what is left of this answer's own shows only once that slip is put right.
        is_mended = self.mended.is_all_mended(question, self.earlier.lost)
        corrected = (self.mended.answer(question) if is_mended else None) or (substituted and substituted.answer)
        answer = corrected or self.evidence.answer(question, 0)
        answer = None if answer and question.is_right(answer.value, 0) else answer
        first_feedback = mark.feedback
        if answer and corrected and not mark.mistake:
            if handed_in := self.evidence.answer(question, 0):
                feedback = wrong_values.without_earlier_faults(question, mark.feedback, handed_in, corrected)
                mark = replace(mark, feedback=feedback)
            fitting = question.mistakes_that_fit(answer.value, question.expected[0])
            if PERCENT.id in fitting and partial_credit.can_earn_part(question):
                mark = replace(mark, feedback=f"{mark.feedback} {PERCENT.feedback}", mistake=PERCENT.id)
                return partial_credit.with_share(mark, PERCENT.credit, partial_credit.FOR_ONE_STEP)
        relation, about_value = wrong_values.about_value(question, answer, self.work) if answer else ("", "")
        if about_value and not mark.mistake:
            mark = replace(mark, feedback=f"{mark.feedback} {about_value}")
        findings, statements = self._findings(question, mark, wrong, own, is_mended)
        is_one_step = bool(relation)
        if findings.repairs and self._is_misleading(findings.repairs[0], question, statements, bool(relation)):
            findings = findings._replace(repairs=())
        if findings.repairs:
            if carried := self._carried_by(findings.repairs[0], question, mark, statements):
                return carried
            mark = self._repaired(question, mark, findings.repairs, statements, own)
        elif repeated := repeated_slip(self.mended, question, own):
            (where, first), is_one_step = repeated, True
            sentence = f"{quoted_line(where, self.cells)}: this has the same slip as your {code(first)}."
            mark = replace(mark, feedback=f"{mark.feedback}\n{sentence}", where=where, hint="")
        elif not relation and self.earlier.cannot_be_told(question, mark):
            if causes := self.earlier.wrong_inputs_of_right_code(question):
                return self.mended.as_carried(mark, causes)
            return for_a_person(mark, f"{first_feedback} {_CANNOT_TELL}{clues.on_the_prompt(question, self.work)}", own)
        elif not mark.mistake:
            slip = None if relation else self._generated_slip(question, own)
            is_one_step |= bool(slip)
            if slip and (hint := _hint_from(slip, own)):
                mark = replace(mark, feedback=f"{mark.feedback} {hint.message}", mistake=hint.mistake, hint="")
            elif not relation:  # A relation says more than a clue, which may be about a matter of style.
                steps = findings.steps and findings.steps.apart_from(_right_columns(question, answer))
                mark = clues.with_clues(mark, self.work, steps, statements, bool(about_value))
        if is_one_step and not (findings.repairs and mark.score):
            mark = self._for_one_step(question, mark)
        if self.slip_credit and answer and mark.verdict != "correct" and partial_credit.can_earn_part(question):
            share = partial_credit.share_of_parts(question, answer, self.searcher.inputs_of(question), self.slip_credit)
            reason = partial_credit.FOR_PARTS_AFTER_A_SLIP if corrected else partial_credit.FOR_PARTS
            mark = partial_credit.with_share(mark, share, reason)
        return mark

    def _is_misleading(
        self, repair: Repair, question: Question, statements: Sequence[Statement], has_relation: bool
    ) -> bool:
        """Whether a repair makes the answer right without mending the real slip.

        It may make up for a wrong sign or factor far above, spoil a right answer, or work around leakage in two edits.
        """
        return (
            (has_relation and _adds_a_step_far_above(repair, statements))
            or self.mended.spoils_a_right_answer(_texts_of(repair, statements), question)
            or (not repair.is_one_step and bool(clues.own_leak(question, self.work)))
        )

    def _findings(
        self, question: Question, mark: Mark, wrong: set[str], own: Sequence[Statement], is_mended: bool
    ) -> tuple[Findings, list[Statement]]:
        """Searches the answer's slice. Also returns the notebook's statement for each of the slice's.

        `is_mended` says that every earlier slip behind this answer has been found and mended.
        """
        draws = range(len(question.expected) if question.is_formula else 0)
        answers = ((draw, self.evidence.answer(question, draw)) for draw in draws)
        draw = next((at for at, answer in answers if not (answer and question.is_right(answer.value, at))), 0)
        earlier = [each for each in self.work.before(question) if each.id in wrong]
        # The student's own mended code fits their later code better than the solution's values do.
        # A mended statement isn't edited again, so it mustn't be a loop that has this answer's work in it too.
        blocks = (each.tree for each in own if "\n" in each.text)
        mends = self.mended.texts if is_mended and not draw and self.mended.texts.keys().isdisjoint(blocks) else {}
        has_answer = question.HAS_VARIABLE and bool(self.evidence.answer(question, draw))
        substituted = self.evidence.substituted(question, 0)
        fits_their_code = not draw and bool(substituted and substituted.answer)  # It ran on the right side results.
        findings, statements, searched = Findings(), list[Statement](), None
        # A right answer may not show a slip in its own steps, such as a split with another seed.
        for doubts_all in (False, True):
            found = slice_for(self.work, question, () if mends else earlier, draw, doubts_all, mends, fits_their_code)
            if found and found[0] != searched:
                searched = found[0]
                did_run = not (searched.failed or mark.verdict == "timeout") and (has_answer or not searched.put_in)
                more = self.searcher.findings(searched, did_run, self.student_files)
                findings, statements = (more, found[1]) if more.repairs or not doubts_all else (findings, statements)
            if not (findings.steps and findings.steps.starts_wrong):
                break
        return findings, statements

    def _carried_by(
        self, repair: Repair, question: Question, mark: Mark, statements: Sequence[Statement]
    ) -> Mark | None:
        """Returns the mark as carried if the repair mends only lines that an earlier question answers for.

        That question has lost marks, or its prompt asks for a variable that the lines set.
        """
        texts = _texts_of(repair, statements)
        if not repair.besides and (carried := self.mended.carried_by_a_known_mend(mark, question, texts)):
            return carried
        if not repair.besides and self.mended.only_makes_up_for_mends(texts, question):
            return self.mended.as_carried(mark, self.mended.causes(question))
        names = [code(name) for at, _ in repair.texts for name in statements[at].effects.sets if repair.is_nearer]
        for earlier in self.work.before(question):
            is_asked = any(name in self.work.bundle.prompts.get(earlier.id, "") for name in names)
            theirs = own_statements(self.work, earlier)
            # A line from further up may be right for that question, and only be misused by this one.
            is_theirs = texts.keys() <= {statement.tree for statement in theirs} and (
                is_asked
                or texts.keys() <= {statement.tree for statement in theirs if statement.cell == theirs[-1].cell}
                or self.mended.is_right_with({**texts, **self.mended.texts}, earlier)
            )
            if (
                (is_asked or earlier.id in self.earlier.lost)
                and is_theirs
                and not self.mended.would_spoil(texts, earlier)
            ):
                if earlier.id not in self.earlier.lost:
                    if not self.mended.is_right_with({**texts, **self.mended.texts}, question):
                        return None
                    slip, where = self._in_notebook(repair, statements).slips[0]
                    self.hidden_slips[earlier.id] = where, f"{slip.description}. {repair.explanation}".strip()
                self.mended.mend(texts, earlier.id)
                return self.mended.carried(mark, question)
        return None

    def _repaired(
        self,
        question: Question,
        mark: Mark,
        repairs: Sequence[Repair],
        statements: Sequence[Statement],
        own: Sequence[Statement],
    ) -> Mark:
        """Returns the mark with the feedback and the credit for its likeliest repairs."""
        best = [self._in_notebook(repair, statements) for repair in repairs if repair.rank == repairs[0].rank]
        repair = best[0]
        mark = with_repairs(mark, best, self.cells, clues.where_made(repair, statements, own))
        if not partial_credit.can_earn_part(question):
            return mark
        prompt = self.work.bundle.prompts.get(question.id, "")
        rounded = partial_credit.for_rounding(mark, repair, statements[repair.texts[0][0]], prompt)
        if rounded and rounded.verdict == "correct":
            return rounded
        self.mended.mend(_texts_of(repair, statements), question.id)
        is_earned = repair.is_one_step and partial_credit.has_other_work(own, repair.is_coarse)
        return rounded or (self._for_one_step(question, mark) if is_earned else mark)

    def _in_notebook(self, repair: Repair, statements: Sequence[Statement]) -> Repair:
        """Returns a repair with its places in the notebook, and with no quote of code that only an edit has made."""
        leak = leak_in(statements)  # A leak can be mended below the line that has it.
        leaking = leak and feedback_lines.start_of(leak.statement)
        slips = (
            (
                slip if slip.text in statements[where.cell - 1].text else slip._replace(text=""),
                leaking if leaking and slip.id == "leakage" else in_notebook(where, statements),
            )
            for slip, where in repair.slips
        )
        return repair._replace(slips=tuple(slips))

    def _for_one_step(self, question: Question, mark: Mark) -> Mark:
        can_earn = partial_credit.can_earn_part(question) and mark.mistake != value_hints.OTHER_ANSWER
        return partial_credit.for_one_step(mark, question, self.slip_credit) if can_earn else mark

    def _generated_slip(self, question: Question, own: Sequence[Statement]) -> Slip | None:
        """Returns the slip that would give the student's value, if one kind of edit of the solution does."""
        is_typed = all(map(feedback_lines.is_typed, own))
        answer, solution_code = self.evidence.answer(question, 0), self.work.solution_code
        if (
            not answer
            or not is_distinctive(answer.value)
            or question.has_tolerance
            or self.evidence.substituted(question, 0)
        ):
            return None
        if (is_typed or not question.is_formula) and generated_mistakes.is_chaotic(solution_code, question):
            return None
        slips = self.searcher.generated_slips(question)
        for draw in range(len(question.expected) if question.is_formula and not is_typed else 1):
            given = slips and self.evidence.answer(question, draw)
            slips = [(slip, values) for slip, values in slips if given and question.matches(given.value, values[draw])]
        return generated_mistakes.common_slip([slip for slip, _ in slips])


def _right_columns(question: Question, answer: Answer | None) -> Collection[str]:
    return right_columns(content_of(answer.value), content_of(question.right)) if answer else ()


def _texts_of(repair: Repair, statements: Sequence[Statement]) -> Texts:
    return {statements[at].tree: text for at, text in repair.texts}


def _adds_a_step_far_above(repair: Repair, statements: Sequence[Statement]) -> bool:
    """Whether the repair puts a step into an earlier line. That can mend a sign or a factor by chance."""
    return any(slip.id == "missing-step" and where.cell < len(statements) for slip, where in repair.slips)


def _hint_from(slip: Slip, own: Sequence[Statement]) -> value_hints.ValueHint | None:
    """Returns a hint on a slip that was planted in the solution, unless it may not describe the student's code."""
    is_theirs = any_has(re.compile(rf"\b{slip.text}\b" if slip.text.isidentifier() else re.escape(slip.text)), own)
    if (
        slip.id in _ONLY_OF_THE_SOLUTION
        and not (slip.text and is_theirs)
        and not all(map(feedback_lines.is_typed, own))
    ):
        return None
    return value_hints.as_one_slip_gives(slip if is_theirs else slip._replace(text=""))


def _is_followed(hint: str, own: Sequence[Statement]) -> bool:
    """Whether the student's statements already have all the code that the author's hint suggests."""
    pieces = [re.sub(r"\W", "", each) for each in re.findall(r"`([^`]+)`", hint) if not each.isidentifier()]
    written = re.sub(r"\W", "", "".join(statement.text for statement in own))
    return any(pieces) and all(piece in written for piece in pieces)
