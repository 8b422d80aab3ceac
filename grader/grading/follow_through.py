"""Runs a student's own code again with the right values put in for their earlier answers.

If an answer then comes right, its method was right, and it earns follow-through.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain

from msgspec.structs import replace

from grader.common.experiments import ExperimentSeries
from grader.common.run_protocol import Run
from grader.grading.question_code import Excerpt, NotebookCode
from grader.marking.evidence import Evidence, Substituted
from grader.marking.tested_questions import mark_suite
from grader.questions.base import Question
from grader.questions.kinds.tested import SuiteQuestion
from grader.questions.kinds.value import ValueQuestion
from grader.values import numbers

_NEAR = numbers.within(relative=0.05)


class Substituter:
    """Makes these runs for one notebook. A single run serves all the questions under a draw."""

    def __init__(
        self, work: NotebookCode, evidence: Evidence, run: Callable[[int, Sequence[ExperimentSeries]], Run]
    ) -> None:
        self.work = work
        self.evidence = evidence
        self.questions = work.solution_code.questions
        self.is_right = cache(self._is_right)
        self.rounds = cache(self._rounds)
        self.excerpt = cache(self._excerpt)
        self.run = cache(lambda draw: run(draw, self._all_series(draw)))

    def __call__(self, question: Question, draw: int) -> Substituted | None:
        """Returns what the question's code gives with right earlier answers, or None if there is no point in trying."""
        if not (excerpt := self.excerpt(question.id, draw)):
            return None
        results = self.run(draw).experiments.get(question.id, {})
        # The student's own side results may be sound, and have columns that the solution's lack.
        right = (each for each in results.values() if each.answer and question.is_right(each.answer.value, draw))
        result = next(right, results.get(0)) if len(results) > 1 else results.get(0)
        return Substituted(excerpt.earlier, *((result.answer, result.shares) if result else (None,)))

    def _all_series(self, draw: int) -> list[ExperimentSeries]:
        """Returns an experiment for each question, in order, so that none sees a right answer before its own is
        read.
        """
        found = []
        for question in self.questions.values():
            if excerpt := self.excerpt(question.id, draw):
                earlier = [self.questions[name] for name in excerpt.earlier]
                has_side_results = any(
                    variable in self.work.solution_code.side_results(name) for name, variable in excerpt.used
                )
                versions = [excerpt, self.work.excerpt(question, earlier)] if has_side_results else [excerpt]
                texts = [
                    [each.flow.statements[at].text for at in each.flow.again((), each.names, each.place)]
                    for each in versions
                ]
                places = {text: at for at, text in enumerate(dict.fromkeys(chain(*texts)))}
                series = self.work.solution_code.series(question, chain(*(each.used for each in versions)), draw)
                experiments = tuple(tuple(places[text] for text in each) for each in texts)
                found.append(replace(series, statements=tuple(places), experiments=experiments))
        return found

    def _excerpt(self, name: str, draw: int) -> Excerpt | None:
        """Returns the code to run again for a question that is wrong and uses an answer unlike the solution's.

        Else None.
        """
        question = self.questions[name]
        if (
            question.BY_PERSON
            or question.is_measured
            or (draw and not question.is_formula)
            or self.is_right(name, draw)
        ):
            return None
        differing = [
            each for each in self.work.before(question) if not self._is_same(each, draw) or self.rounds(each.id)
        ]
        if not differing or not self.work.solution_code.subjects(question):
            return None
        excerpt = self.work.excerpt(question, differing, with_side_results=not draw)
        if not excerpt.used or not excerpt.own:
            return None
        endless = {step for step, failure in self.work.failures.items() if failure.stop != "error"}
        if any(excerpt.flow.statements[at].cell in endless for at in excerpt.behind if at not in excerpt.put_in):
            return None
        answer = self.evidence.answer(question, draw)
        # A rounding moves a later answer only a little, and another order of rows only changes its order.
        if all(self.is_right(each, draw) for each in excerpt.earlier):
            unordered = _with_order(question, counts=False)
            is_near = answer and unordered.matches(answer.value, question.expected[draw].right[0], _NEAR)
            return excerpt if is_near else None
        return excerpt

    def _is_right(self, name: str, draw: int) -> bool:
        question = self.questions[name]
        if isinstance(question, SuiteQuestion):
            return mark_suite(question, self.work.placement.cells, self.evidence)[0] in ("correct", "to_review")
        draw = draw if question.IS_CAPTURED_WHOLE or question.is_formula else 0
        answer = self.evidence.answer(question, draw)
        if answer and question.stored_in and (question.minor_mistake(answer) or not self.work.is_stored(question)):
            return False  # Its value is right, but later code doesn't get the table that it should.
        return bool(answer and (question.is_measured or question.is_right(answer.value, draw)))

    def _rounds(self, name: str) -> bool:
        """Whether the code for a table rounds. Even where that removes only float noise, it can make or break ties."""
        question = self.questions[name]
        return question.form == "a table" and any(
            "round(" in each.text for each in self.work.added_statements(question)
        )

    def _is_same(self, question: Question, draw: int) -> bool:
        """Whether the answer is exactly the solution's, and not just near enough to be right."""
        if not (is_right := self.is_right(question.id, draw)) or not question.IS_CAPTURED_WHOLE or question.bounds:
            return is_right
        answer, expected = self.evidence.answer(question, draw), question.expected[draw]
        ordered = _with_order(question, counts=True)
        return bool(answer and ordered.matches(answer.value, expected.right[0], numbers.SAME, expected.noise))


def _with_order(question: Question, counts: bool) -> Question:
    """Returns a question on a table with the order of its rows counting, or not. Any other question stays as it is."""
    if not (isinstance(question, ValueQuestion) and question.form == "a table") or question.is_ranked:
        return question
    return replace(question, in_order=counts, any_order=not counts)
