"""Proves an exercise sound, by playing right, blank and mistaken students against its key."""

import re
from collections.abc import Iterator

from grader.courses.bundle import questions_in, run_solution
from grader.courses.course import Course
from grader.courses.solution import Solution
from grader.courses.stub import notebook_cells
from grader.grading import Examiner
from grader.marking.evidence import Need
from grader.marking.missing import describe
from grader.model.protocol import Answer, Redrawn, Run
from grader.model.results import Mark
from grader.questions.question import Question
from grader.values import numbers
from grader.values.plain import (
    Value,
)
from grader.wording import listed

Problems = Iterator[tuple[int | str, str]]  # Where (a cell or a question), and what.


class Proof:
    def __init__(self, course: Course, solution: Solution, examiner: Examiner) -> None:
        self.course = course
        self.solution = solution
        self.examiner = examiner
        self.key = examiner.bundle.key
        self.warnings: list[str] = []

    def problems(self) -> list[str]:
        """Each check assumes that those before it passed."""
        for checks in (
            [self.repeats],
            [self.kinds, self.solution_and_stub_score],
            [self.mistakes, self.constants, self.leaks],
        ):
            if found := [f"{self.solution.place(where)}: {problem}" for check in checks for where, problem in check()]:
                return found
        return []

    def repeats(self) -> Problems:
        # Under another seed, since a student's own Jupyter has none.
        again = run_solution(self.course, self.solution, self.examiner.runner, Redrawn(), seed=1)
        for question, other in zip(self.key.questions, questions_in(again), strict=True):
            # Under bounds, any value within them will do.
            agree = (
                question.BY_PERSON
                or question.bounds
                or question.matches(other.right, question.right, numbers.SAME, question.expected[0].noise)
            )
            if getattr(question, "inputs", ()) != getattr(other, "inputs", ()) or not agree:
                yield (
                    question.id,
                    f"two runs disagree on `{question.id}`. Give everything random a seed, such as random_state=42.",
                )

    def solution_and_stub_score(self) -> Problems:
        blank_cells = notebook_cells(self.solution)
        solved = self.examiner.grade(notebook_cells(self.solution, solved=True))
        blank = self.examiner.grade(blank_cells)
        for question, right, empty in zip(
            self.key.questions, solved.result.questions, blank.result.questions, strict=True
        ):
            name = question.id
            if empty.score or (right.verdict == "unanswered" and question.blank):
                yield (
                    name,
                    f"the stub already answers `{name}`. Put the lines that do so between the solution markers.",
                )
            elif right.verdict == "wrong" and question.bounds:
                yield name, f"the solution itself misses the bounds of `{name}`. {right.feedback}"
            elif right.verdict != ("to_review" if question.BY_PERSON else "correct"):
                yield (
                    name,
                    (
                        f"handed in without its marking cells, the solution is marked {right.verdict} on `{name}`."
                        f" {right.feedback} A cell that calls ask() or exercise() is hidden whole, unless it has a"
                        " solution block. Move what the solution needs into another cell."
                    ),
                )
        for index, failure in list(blank.failures.items())[:1]:
            self.warnings.append(
                f"solutions/{self.solution.path.name}: {describe(f'Cell {index + 1} of the untouched stub', failure)}"
            )

    def mistakes(self) -> Problems:
        for question in self.key.questions:
            for mistake in question.mistakes:
                variants = list(zip(*(each.mistakes[mistake.id] for each in question.expected), strict=False))
                marks = [self.play(question, values) for values in variants]
                if any(each.mistake == mistake.id for each in marks):
                    continue
                twins = sorted(question.mistakes_that_fit(variants[0][0], question.expected[0]) - {mistake.id})
                twin = "the right answer" if marks[0].verdict == "correct" else listed(twins or ["hard-coded"])
                cure = "Add a redraw" if question.is_formula else question.TELLS_MISTAKES_APART
                yield (
                    question.id,
                    (
                        f"the mistake {mistake.id} of `{question.id}` is indistinguishable from {twin}. "
                        f"{cure} for which they differ, or remove it."
                    ),
                )

    def kinds(self) -> Problems:
        for question in self.key.questions:
            self.warnings += [f"{self.solution.place(question.id)}: {each}" for each in question.warnings()]
            yield from ((question.id, problem) for problem in question.problems())

    def constants(self) -> Problems:
        for question in self.key.questions:
            if question.is_formula and self.play(question, (question.right,) * len(question.expected)).score:
                yield (
                    question.id,
                    f"no redraw can tell the formula `{question.id}` from a typed constant. Add a @redraw that"
                    " changes its value.",
                )

    def leaks(self) -> Problems:
        advice = [text for each in self.key.questions for text in (each.hint, *(one.feedback for one in each.mistakes))]
        public = _squashed("\n".join([*(cell.source for cell in notebook_cells(self.solution)), *advice]))
        telling = re.compile(rf"\s*(return |({'|'.join(self.solution.questions)})\s*=)")
        for index, cell in enumerate(self.solution.cells):
            for line in (line for block in cell.blocks for line in block.splitlines()):
                text = _squashed(line.partition("  #")[0])
                if len(text) > 15 and (cell.kind != "code" or telling.match(line)) and text in public:
                    yield (
                        index,
                        (
                            f"the solution's line {line.strip()!r} also stands in the stub, a hint or feedback. Remove"
                            " it there."
                        ),
                    )

    def play(self, question: Question, values: tuple[Value, ...]) -> Mark:
        """The mark of a student who gives these values, by draw, and has all else right."""
        evidence: dict[Need, Run] = {}
        for draw, value in enumerate(values):
            earlier = {
                each.id: Answer(each.id, each.expected[draw].right[0]) for each in self.key.followed_by(question)
            }
            evidence[draw] = Run(earlier | {question.id: Answer(question.id, value)})
        return next(each for each in self.examiner.marks((), evidence) if each.id == question.id)


def _squashed(text: str) -> str:
    return "".join(text.split())
