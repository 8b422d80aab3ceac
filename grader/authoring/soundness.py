"""Proves an exercise sound, by playing right, blank and mistaken students against its key."""

import re
from collections.abc import Iterator

from grader.authoring.bundle import run_solution
from grader.authoring.course import Course
from grader.authoring.solution import Solution
from grader.authoring.stub import notebook_cells
from grader.grading import Examiner
from grader.marking import fits, numbers
from grader.marking.marks import Need
from grader.marking.missing import describe
from grader.marking.words import listed, quote
from grader.model import Answer, Mark, Question, Redrawn, Run
from grader.values.plain import Seq, Value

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
        for checks in ([self.repeats], [self.solution_and_stub_score], [self.mistakes, self.constants, self.leaks]):
            if found := [f"{self.solution.place(where)}: {problem}" for check in checks for where, problem in check()]:
                return found
        return []

    def repeats(self) -> Problems:
        # Under another seed, since a student's own Jupyter has none.
        again = run_solution(self.course, self.solution, self.examiner.runner, Redrawn(), seed=1)
        for question, other in zip(self.key.questions, (each.question for each in again.asked), strict=True):
            ours, theirs = question.expected[0].right[0], other.expected[0].right[0]
            # Under bounds, any value within them will do.
            agree = fits.is_bounded_question(question) or fits.matches(question, theirs, ours, numbers.is_same)
            if question.inputs != other.inputs or not agree:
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
            elif right.verdict == "wrong" and fits.is_bounded_question(question):
                yield name, f"the solution itself misses the bounds of `{name}`. {right.feedback}"
            elif right.verdict != ("to_review" if question.kind == "written" else "correct"):
                yield (
                    name,
                    (
                        f"handed in without its marking cells, the solution is marked {right.verdict} on `{name}`."
                        f" {right.feedback} A cell that calls ask() or exercise() is hidden whole, unless it has a"
                        " solution block. Move what the solution needs into another cell."
                    ),
                )
            if question.options and not fits.is_near(question, question.expected[0].right[0], None):
                yield (name, f"`{name}` is {quote(question.expected[0].right[0])}, which is not among its options.")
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
                twins = sorted(fits.mistakes_that_fit(question, variants[0][0], question.expected[0]) - {mistake.id})
                twin = "the right answer" if marks[0].verdict == "correct" else listed(twins or ["hard-coded"])
                cure = {"function": "Add a case", "formula": "Add a redraw"}.get(question.kind, "Choose givens")
                yield (
                    question.id,
                    (
                        f"the mistake {mistake.id} of `{question.id}` is indistinguishable from {twin}. "
                        f"{cure} for which they differ, or remove it."
                    ),
                )

    def constants(self) -> Problems:
        for question in self.key.questions:
            first = question.expected[0].right[0]
            if question.kind == "formula" and self.play(question, (first,) * len(question.expected)).score:
                yield (
                    question.id,
                    (
                        f"no redraw can tell the formula `{question.id}` from a typed constant. Add a @redraw that"
                        " changes its value."
                    ),
                )
            if question.kind == "function" and not fits.is_bounded_question(question) and isinstance(first, Seq):
                constant = Seq(first.items[:1] * len(first.items))
                if not question.method and fits.matches(question, constant, first):
                    yield (question.id, f"a constant would pass for `{question.id}`. Add a case with another result.")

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
