"""Checks that an exercise is sound, by marking right, blank and mistaken answers with its key."""

import re
from collections.abc import Iterator

from grader.common.plain_values import Seq, Value
from grader.common.results import Mark
from grader.common.run_protocol import Answer, RedrawnData, Run
from grader.common.wording import listed
from grader.course.build.answer_key import run_solution
from grader.course.build.stub import notebook_cells
from grader.course.build.validation.tested_questions import suite_problems
from grader.course.folder import Course
from grader.course.solution import Solution
from grader.grading.submission_grader import SubmissionGrader
from grader.grading.submission_runner import SubmissionRunner
from grader.marking.evidence import RunRequest
from grader.marking.missing_answers import describe_failure
from grader.questions.base import Question
from grader.questions.kinds.value import ValueQuestion
from grader.questions.registry import questions_in
from grader.values import numbers
from grader.values.digests import digest_of

Problems = Iterator[tuple[int | str, str]]  # Where (a cell or a question), and what.

_SEEDS_TRIED = 8  # for an answer that varies


class Validator:
    """Runs the checks on one exercise. Each check yields problems, and may add to `warnings`."""

    def __init__(self, course: Course, solution: Solution, grader: SubmissionGrader) -> None:
        self.course = course
        self.solution = solution
        self.grader = grader
        self.key = grader.bundle.key
        self.warnings: list[str] = []

    def problems(self) -> list[str]:
        """Returns the problems from the first group of checks that finds any.

        Each group assumes that the earlier ones passed.
        """
        self.warnings += [
            f"{self.solution.path.parent.name}/{self.solution.path.name}: {warning}"
            for warning in self.solution.warnings
        ]
        asked = [[self.repeats], [self.by_kind, self.solution_and_stub_score], [self.mistakes, self.constants]]
        for checks in (
            [self.tests],
            *(asked if self.solution.asked else ()),
            [] if self.solution.imported else [self.leaks],
        ):
            if found := [f"{self.solution.place(where)}: {problem}" for check in checks for where, problem in check()]:
                return found
        return []

    def tests(self) -> Problems:
        return suite_problems(self.course, self.solution, self.grader, self.warnings)

    def repeats(self) -> Problems:
        """Checks that the answers stay the same under other seeds, since a student's own Jupyter sets none."""
        varying = [question for question in self.key.questions if question.HAS_VARIABLE]
        for seed in range(1, _SEEDS_TRIED + 1):
            run = run_solution(self.course, self.solution, self.grader.runner, RedrawnData(), seed=seed)
            again = {each.id: each for each in questions_in(run)}
            varying = [each for each in varying if seed > 1 or not _repeats(each, again[each.id])]
            if unsound := [each for each in varying if not _stays_near(each, again[each.id])]:
                yield from ((each.id, _why_unsteady(each)) for each in unsound)
            if unsound or not varying:
                return

    def solution_and_stub_score(self) -> Problems:
        """Checks that the solution gets full marks, and that the untouched stub gets none."""
        blank_cells = notebook_cells(self.solution)
        solved = self.grader.grade(notebook_cells(self.solution, solved=True), self.course.student_files(self.solution))
        blank = self.grader.grade(blank_cells)
        for question, right, empty in zip(
            self.key.questions, solved.result.questions, blank.result.questions, strict=True
        ):
            name = question.id
            if not question.HAS_VARIABLE:
                continue
            if empty.score or (right.verdict == "unanswered" and question.blank):
                yield (
                    name,
                    f"the stub already answers `{name}`. Put the lines that do so between the solution markers.",
                )
            elif right.verdict == "wrong" and question.bounds:
                yield name, f"the solution itself misses the bounds of `{name}`. {right.feedback}"
            elif right.verdict not in _verdicts_for_the_solution(question):
                yield (
                    name,
                    (
                        f"handed in without its marking cells, the solution is marked {right.verdict} on `{name}`."
                        f" {right.feedback} A cell that calls ask() or exercise() is hidden whole, unless it has a"
                        " solution block. Move what the solution needs into another cell."
                    ),
                )
        for index, failure in [] if self.solution.imported else list(blank.failures.items())[:1]:
            self.warnings.append(
                f"solutions/{self.solution.path.name}: "
                f"{describe_failure(f'Cell {index + 1} of the untouched stub', failure)}"
            )

    def mistakes(self) -> Problems:
        """Checks that each of the author's mistakes can be told from the right answer and from the others."""
        for question in self.key.questions:
            for mistake in question.mistakes:
                variants = list(zip(*(expected.mistakes[mistake.id] for expected in question.expected), strict=False))
                marks = [self.mark_of(question, values) for values in variants]
                if any(mark.mistake == mistake.id for mark in marks):
                    continue
                twins = sorted(question.mistakes_that_fit(variants[0][0], question.expected[0]) - {mistake.id})
                twin = "the right answer" if marks[0].verdict == "correct" else listed(twins or ["hard-coded"])
                cure = "Add a redraw" if question.is_formula else question.ADVICE_ON_EQUAL_MISTAKES
                yield (
                    question.id,
                    (
                        f"the mistake {mistake.id} of `{question.id}` is indistinguishable from {twin}. "
                        f"{cure} for which they differ, or remove it."
                    ),
                )

    def by_kind(self) -> Problems:
        """Runs the checks that each kind of question has of its own, and collects their warnings."""
        source = "\n".join(block for cell in self.solution.cells for block in cell.blocks)
        for question in self.key.questions:
            self.warnings += [f"{self.solution.place(question.id)}: {warning}" for warning in question.warnings(source)]
            yield from ((question.id, problem) for problem in question.misuses or question.problems())
            if isinstance(question, ValueQuestion) and question.order_is_unasked:
                self.warnings.append(
                    f"{self.solution.place(question.id)}: the solution sorts `{question.id}`, but the prompt doesn't"
                    " seem to ask for an order, so an answer in another order goes to a person."
                    " Say which order counts, or give any_order=True."
                )

    def constants(self) -> Problems:
        """Checks that a typed-in value earns nothing where the answer must be computed from the data."""
        for question in self.key.questions:
            if question.is_formula and self.mark_of(question, (question.right,) * len(question.expected)).score:
                yield (
                    question.id,
                    f"no redraw can tell the formula `{question.id}` from a typed constant. Add a @redraw that"
                    " changes its value.",
                )

    def leaks(self) -> Problems:
        """Checks that no line that would give an answer away also stands in the students' copy, a hint or feedback."""
        advice = [
            text
            for question in self.key.questions
            for text in (question.hint, *(one.feedback for one in question.mistakes))
        ]
        public = squashed("\n".join([*(cell.source for cell in notebook_cells(self.solution)), *advice]))
        telling = re.compile(rf"\s*(return |({'|'.join(map(re.escape, self.solution.questions))})\s*=)")
        for index, cell in enumerate(self.solution.cells):
            for line in (line for block in cell.blocks for line in block.splitlines()):
                if (cell.kind != "code" or telling.match(line)) and stands_in(line, public):
                    yield (
                        index,
                        (
                            f"the solution's line {line.strip()!r} also stands in the stub, a hint or feedback. Remove"
                            " it there."
                        ),
                    )

    def mark_of(self, question: Question, values: tuple[Value, ...]) -> Mark:
        """Returns the mark of a student who gives these values, one for each draw, and has all else right."""
        evidence: dict[RunRequest, Run] = {}
        for draw, value in enumerate(values):
            earlier = {
                each.id: Answer(each.id, each.expected[draw].right[0]) for each in self.key.prerequisites_of(question)
            }
            evidence[draw] = Run(earlier | {question.id: Answer(question.id, value)})
        return next(
            mark
            for mark in self.grader.marks(SubmissionRunner(self.grader.runner, self.grader.bundle, (), {}), evidence)
            if mark.id == question.id
        )


def _verdicts_for_the_solution(question: Question) -> tuple[str, ...]:
    """Returns the verdicts that the solution may get. A figure with random parts goes to a person."""
    if question.BY_PERSON:
        return ("to_review",)
    return ("correct", "to_review") if question.KIND == "figure" or question.IS_CALLED else ("correct",)


def _has_same_cases(question: Question, other: Question) -> bool:
    ours, theirs = (digest_of(Seq(getattr(each, "inputs", ()))) for each in (question, other))
    return ours == theirs


def _repeats(question: Question, other: Question) -> bool:
    """Whether another run of the solution gave the same answer and the same cases."""
    # Under bounds, any value within them will do.
    is_same = (
        question.BY_PERSON
        or question.bounds
        or question.matches(other.right, question.right, numbers.SAME, question.expected[0].noise)
    )
    return bool(is_same) and _has_same_cases(question, other)


def _stays_near(question: Question, other: Question) -> bool:
    """Whether another run's answer is within half of the tolerance, so that a student's is unlikely to be outside
    it.
    """
    if not isinstance(question, ValueQuestion) or not question.has_tolerance or not _has_same_cases(question, other):
        return False
    half = numbers.within((question.tolerance or 0) / 2, (question.relative_tolerance or 0) / 2)
    return question.matches(other.right, question.right, half)


def _why_unsteady(question: Question) -> str:
    if question.has_tolerance:
        return (
            f"two runs disagree on `{question.id}` by more than half of its tolerance, so a right answer could fail."
            " Widen the tolerance, draw more samples, or give everything random a seed."
        )
    return (
        f"two runs disagree on `{question.id}`. Give everything random a seed, such as random_state=42, or give the"
        " question a tolerance."
    )


def stands_in(line: str, public: str) -> bool:
    """Whether a line says something, apart from its markup, and is in the `squashed` text that students get."""
    text = squashed(re.sub(r"  #.*|!\[.*?\]\(attachment:.*?\)", "", line))
    return len(re.sub(r"\\(begin|end)\{.*?\}|</?[a-z].*?>|[-|:=]{3,}", "", text)) > 15 and text in public


def squashed(text: str) -> str:
    return "".join(text.split())
