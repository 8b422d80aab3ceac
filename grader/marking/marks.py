"""Marking: a pure function of a key and evidence. It says which further runs could change a mark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from grader.marking import feedback, fits, missing, numbers
from grader.marking.prose import written_answer
from grader.marking.words import show
from grader.model import Answer, Cell, Key, Mark, Question, Record, Run, Verdict
from grader.values.plain import Seq, Value


class Rework(Record, frozen=True):
    """The solution under one draw of the givens, going on from these values of a student."""

    draw: int
    slips: tuple[tuple[str, Value], ...]


Need: TypeAlias = int | Rework  # A number is the student's notebook under that draw.
Standing: TypeAlias = Literal["correct", "carried"] | None


@dataclass(frozen=True)
class Marking:
    marks: tuple[Mark, ...]
    needs: tuple[Need, ...] = ()  # The marks are final when this is empty.


def mark(key: Key, cells: Sequence[Cell], evidence: Mapping[Need, Run]) -> Marking:
    """`evidence[0]` is the notebook as it was handed in."""
    marker = _Marker(key, cells, evidence)
    marks = tuple(marker.mark(question) for question in key.questions)
    return Marking(marks, () if key.practice else tuple(marker.needs))


@dataclass
class _Marker:
    key: Key
    cells: Sequence[Cell]
    evidence: Mapping[Need, Run]
    needs: dict[Need, None] = field(default_factory=dict)
    standings: dict[tuple[str, int], Standing] = field(default_factory=dict)
    marks: dict[str, Mark] = field(default_factory=dict)

    def mark(self, question: Question) -> Mark:
        answer = self.answer(question, 0)
        shown = show(answer.value) if answer and question.kind != "function" else ""
        mistake = None
        if question.kind == "written":
            shown = written_answer(self.key, question, self.cells, answer)
            verdict, words = feedback.for_written(shown)
        elif answer is None:
            verdict, words = missing.why(self.key, question, self.cells, self.evidence[0])
        elif not question.expected:
            verdict, words = feedback.for_form_only(question, answer)
        else:
            verdict, mistake, words = self.judge(question, answer)
            if verdict in ("wrong", "partial"):
                words += feedback.circumstances(question, answer, self.cells, self.evidence[0])
                if self.key.practice or not mistake:
                    words += feedback.for_shaky_ground(self.slips_behind(question), self.key.practice)
        share = (
            1 if verdict in ("correct", "carried") else self.credit(question, mistake) if verdict == "partial" else 0
        )
        score = None if verdict == "to_review" else round(question.points * share, 6)
        hint = "" if verdict in ("correct", "carried", "to_review") else question.hint
        self.marks[question.id] = Mark(
            question.id, verdict, score, question.points, mistake, words, question.kind, shown, hint
        )
        return self.marks[question.id]

    def judge(self, question: Question, answer: Answer) -> tuple[Verdict, str | None, str]:
        if answer.forbidden_call:
            return "wrong", "library-call", feedback.for_mistake(question, "library-call", answer)
        draws = self.draws_to_consider(question)
        standings = [self.standing(question, draw) for draw in draws]
        copied = self.is_constant(question, draws) and set(standings[1:]) != {"correct"}
        if all(standings) and not copied:
            if fits.lacks_labels(answer.value, question.expected[0].right[0]):
                return "partial", "unlabelled-axes", feedback.for_mistake(question, "unlabelled-axes", answer)
            if "carried" in standings:
                return "carried", None, feedback.for_carried(self.slips_behind(question))
            return "correct", None, ""
        suspects = set.intersection(*(self.mistakes(question, draw) for draw in draws))
        if copied and (standings[0] or self.mistakes(question, 0)):
            suspects.add("hard-coded")
        suspects = suspects or self.faults_of_function(question, answer)
        if self.key.practice and self.slips_behind(question):  # The method may be right, and there is no telling.
            suspects &= fits.BUILT_IN.keys()
        if len(suspects) == 1:
            (mistake,) = suspects
            words = feedback.for_mistake(question, mistake, answer, right_here=bool(standings[0]))
            return "partial" if self.credit(question, mistake) else "wrong", mistake, words
        if standings[0]:
            failed = self.evidence[draws[standings.index(None)]]
            return "wrong", None, feedback.for_other_data(question, self.cells, failed)
        return "wrong", None, feedback.for_wrong(question, answer, self.measure(question, 0))

    def draws_to_consider(self, question: Question) -> list[int]:
        """Redraws matter only where credit is at stake, or to tell two mistakes apart."""
        if question.kind != "formula":
            return [0]
        suspects = self.mistakes(question, 0)
        if (
            not self.standing(question, 0)
            and len(suspects) < 2
            and not any(self.credit(question, each) for each in suspects)
        ):
            return [0]
        return [draw for draw in range(len(question.expected)) if self.run(draw)]

    def run(self, need: Need) -> Run | None:
        if need not in self.evidence:
            self.needs[need] = None
        return self.evidence.get(need)

    def answer(self, question: Question, draw: int) -> Answer | None:
        return self.evidence[draw].answers.get(question.id)

    def credit(self, question: Question, mistake: str | None) -> float:
        return feedback.known_mistake(question, mistake).credit if mistake else 0

    def mistakes(self, question: Question, draw: int) -> set[str]:
        answer = self.answer(question, draw)
        return fits.mistakes_that_fit(question, answer.value, question.expected[draw]) if answer else set()

    def is_constant(self, question: Question, draws: list[int]) -> bool:
        answers = [self.answer(question, draw) for draw in draws]
        return len(answers) > 1 and all(each and answers[0] and each.value == answers[0].value for each in answers)

    def faults_of_function(self, question: Question, answer: Answer) -> set[str]:
        if question.kind != "function" or question.method or not isinstance(answer.value, Seq):
            return set()
        return feedback.fault_in_results(answer.value.items)

    def standing(self, question: Question, draw: int) -> Standing:
        if (question.id, draw) not in self.standings:
            answer = self.answer(question, draw)
            if answer is None or answer.forbidden_call:
                standing: Standing = None
            elif self.is_right(question, answer.value, draw):
                standing = "correct"
            else:
                standing = self.follow_through(question, answer.value, draw)
            self.standings[question.id, draw] = standing
        return self.standings[question.id, draw]

    def is_right(self, question: Question, value: Value, draw: int) -> bool:
        if fits.is_bounded_question(question):
            return fits.is_in_bounds(question, self.measure(question, draw) if question.measured else value)
        return any(fits.matches(question, value, right) for right in question.expected[draw].right)

    def measure(self, question: Question, draw: int) -> float | None:
        answer = self.answer(question, draw)
        if not question.measured or not answer or not fits.is_data(answer.value):
            return None
        run = self.run(Rework(draw, ((question.id, answer.value),)))
        return run.answers[question.id].measure if run and question.id in run.answers else None

    def follow_through(self, question: Question, value: Value, draw: int) -> Standing:
        """Marks the value against the solution as it would be with the student's earlier answers."""
        if fits.is_bounded_question(question):
            return None
        right, slips = self.departures(question, draw)
        expected = question.expected[draw].right[0]
        if self.key.practice:  # No solution to rework, and rounding an earlier answer must not cost this one.
            close = right and not slips and fits.matches(question, value, expected, numbers.within_share(0.01))
            return "correct" if close else None
        if fits.is_trivial(value, expected) and any(
            not each.options for each in self.key.questions if each.id in slips
        ):
            return None
        # A student may build on the answers just before, or go back to the ones that those came from.
        further_back = {name: each for name, each in slips.items() if name not in question.follows}
        for theirs in (right, right | slips, slips, further_back):
            run = self.run(Rework(draw, tuple(theirs.items()))) if theirs else None
            reworked = run and run.answers.get(question.id)
            if reworked and any(fits.matches(question, value, each) for each in (reworked.value, *reworked.also)):
                return "carried" if theirs.keys() & slips.keys() else "correct"
        return None

    def departures(self, question: Question, draw: int) -> tuple[dict[str, Value], dict[str, Value]]:
        """The earlier answers that differ from the solution's: those that are right all the same, and honest slips."""
        right: dict[str, Value] = {}
        slips: dict[str, Value] = {}
        for earlier in self.key.followed_by(question):
            answer = self.answer(earlier, draw)
            if not answer or not earlier.expected or not fits.is_data(answer.value):
                continue
            expected = earlier.expected[draw].right[0]
            if fits.matches(earlier, answer.value, expected, numbers.is_same):
                continue
            judged = draw if earlier.kind == "formula" else 0  # A typed number needn't follow a redraw.
            standing, named = self.standing(earlier, judged), self.mistakes(earlier, judged)
            if earlier.kind == "function":
                if not standing and len(named) == 1 and named <= earlier.expected[draw].mistakes.keys():
                    slips[earlier.id] = min(named)
            elif standing == "correct":
                right[earlier.id] = fits.as_offered(earlier, answer.value, expected)
            elif standing or named or fits.is_near(earlier, answer.value, earlier.expected[judged].right[0]):
                slips[earlier.id] = fits.as_offered(earlier, answer.value, expected)
        return right, slips

    def slips_behind(self, question: Question) -> list[Mark]:
        earlier = (self.marks[each.id] for each in self.key.followed_by(question))
        return [each for each in earlier if each.verdict in ("wrong", "partial")]
