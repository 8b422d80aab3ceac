"""Grades one notebook from its cells and a bundle, with no shared disk or database behind it."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import TypeAlias

from msgspec.structs import replace

from grader.common.base import Cell, MachineFault, Output
from grader.common.results import Graded, Mark, Result
from grader.common.run_protocol import Override, Run, Watch
from grader.common.student_ids import ORIGINAL, STUDENT_ID, id_in, variant_for
from grader.common.wording import code
from grader.execution.run_files import Files
from grader.execution.runner import Runner
from grader.grading.answer_views import answer_views
from grader.grading.class_cache import Shared
from grader.grading.diagnosis.diagnose import Diagnosis
from grader.grading.follow_through import Substituter
from grader.grading.for_review.cell_order import with_saved_order
from grader.grading.for_review.machine_differences import with_machine_differences
from grader.grading.for_review.near_misses import with_near_misses
from grader.grading.for_review.stub_differences import with_stub_differences
from grader.grading.for_review.undecided import without_blame
from grader.grading.other_variants import with_other_variants
from grader.grading.question_code import Work, Worked
from grader.grading.submission_runner import SubmissionRunner, files_for
from grader.grading.variant_choice import on_its_variant
from grader.marking.evidence import Evidence, Need, Rework
from grader.marking.keys import Bundle
from grader.marking.marks import mark
from grader.marking.submission_notes import notes_on, snags_in
from grader.questions.base import Question
from grader.student.handouts import without_key
from grader.values.conversion import content_of

_MOST_REPLACED = 5
_Pictures: TypeAlias = dict[int, tuple[Output, ...]]  # By cell.


class SubmissionGrader:
    """Fetches the runs that marking asks for. Safe to share between threads."""

    def __init__(self, runner: Runner, bundle: Bundle, edition: tuple[int, str] | None = None) -> None:
        """A variant's bundle knows nothing of the others, so it is told their `edition`: their number and digest."""
        self.runner = runner
        self.bundle = bundle
        self.watches = tuple(question.watch() for question in bundle.key.questions if question.HAS_VARIABLE)
        self.worked = Worked(bundle)
        self._shared = Shared()
        self._edition = edition or (len(bundle.key.variants), bundle.key.edition)
        self.of_variant = cache(lambda number: SubmissionGrader(runner, bundle.of_variant(number), self._edition))

    def grade(self, cells: Sequence[Cell], own: Mapping[str, bytes] | None = None) -> Graded:
        """`own` are the files that were handed in beside the notebook."""
        cells = list(map(without_key, cells))
        if self.bundle.key.variants:
            return on_its_variant(self.bundle.key, cells, partial(self._for_id, cells, own or {}))
        return self._graded(cells, *self._sat(cells, own or {}), own or {})

    def _for_id(self, cells: Sequence[Cell], own: Mapping[str, bytes], typed: str, count: int) -> tuple[Graded, str]:
        """With the id that the run found."""
        key = self.bundle.key
        number = number if (number := variant_for(typed, count)) <= len(key.variants) else ORIGINAL
        examiner = self.of_variant(number)
        sitting, run, pictures = examiner._sat(cells, own, Watch(STUDENT_ID))
        graded = examiner._graded(cells, sitting, run, pictures, own)
        marks = graded.result.questions
        if not key.practice:
            work = Work(examiner.bundle, sitting.placement, run, examiner.worked)
            marks = with_other_variants(marks, run, key, work)
        result = replace(graded.result, questions=marks, typed_id=typed, variant=number, variants=count)
        answer = run.answers.get(STUDENT_ID)
        return replace(graded, result=result), id_in(content_of(answer.value)) if answer else ""

    def _sat(
        self, cells: Sequence[Cell], own: Mapping[str, bytes], *more: Watch
    ) -> tuple[SubmissionRunner, Run, _Pictures]:
        cells, pictures = self._without_pictures(cells)
        sitting = SubmissionRunner(self.runner, self.bundle, cells, own)
        return sitting, sitting.first_run((*self.watches, *more)), pictures

    def _graded(
        self, cells: Sequence[Cell], sitting: SubmissionRunner, run: Run, pictures: _Pictures, own: Mapping[str, bytes]
    ) -> Graded:
        key = self.bundle.key
        marks = self.marks(sitting, {0: run}, cells)
        replaced = [
            f"Your {code(name)} has the name of one of the exercise's files, so the exercise's was used instead."
            for name in sorted(own.keys() - sitting.own.keys())
            if own[name] != self.bundle.data.get(name, self.bundle.data.get(name.removeprefix("data/")))
        ]
        result = Result(
            exercise=key.exercise,
            score=round(sum(each.score or 0 for each in marks), 6),
            max_score=key.points,
            notes=(*replaced[:_MOST_REPLACED], *notes_on(key, run, marks)),
            questions=marks,
            protections=run.protections,
            snags=snags_in(marks),
        )
        spec = replace(key.spec(), overrides=self.bundle.shown.overrides)
        rerun = partial(self.runner.run, files=files_for(self.bundle, 0, sitting.own), spec=spec)
        views = {} if key.practice else answer_views(marks, sitting.cells, run, rerun)
        return Graded(result, run.outputs | pictures, run.cell_failures, views=views)

    def marks(
        self, sitting: SubmissionRunner, runs: Mapping[Need, Run], as_handed_in: Sequence[Cell] = ()
    ) -> tuple[Mark, ...]:
        def fetch(need: Need) -> Run:
            if isinstance(need, Rework):
                return self._shared.get(need, lambda: self._run_solution(need))
            return self.redraw(sitting, need, runs[0]) if isinstance(need, int) else sitting.in_kernel(runs[0])

        key = self.bundle.key
        evidence = Evidence(runs, None if key.practice else fetch, sitting.placement, sitting.doubted(runs[0]))
        if key.practice or not sitting.cells:
            return mark(key, sitting.cells, evidence)
        work = Work(self.bundle, sitting.placement, runs[0], self.worked)
        evidence.substituted = Substituter(work, evidence, partial(sitting.with_experiments, runs[0]))
        marks = with_machine_differences(mark(key, sitting.cells, evidence), work)
        marks = with_near_misses(marks, work)
        marks = with_saved_order(marks, work, partial(self._run_again, sitting.own))
        marks = with_stub_differences(marks, work, as_handed_in or sitting.cells, self._edition)
        return Diagnosis(self.runner, self._shared, work, evidence, sitting.own).of(without_blame(marks))

    def _run_again(self, own: Mapping[str, bytes], cells: Sequence[Cell]) -> Run:
        """Runs the cells for their answers alone, without the tests."""
        spec = replace(self.bundle.key.spec(), watches=self.watches, overrides=self.bundle.shown.overrides, quiet=True)
        return self.runner.run(cells, files_for(self.bundle, 0, own), spec, self.bundle.inputs)

    def redraw(self, sitting: SubmissionRunner, draw: int, first: Run) -> Run:
        key = self.bundle.key
        asked = [question for question in key.questions if question.is_formula]
        names = {each.id for question in asked for each in (question, *key.followed_by(question))}
        watches = tuple(replace(watch, givens=()) for watch in self.watches if watch.name in names)
        spec = replace(
            key.spec(), watches=watches, overrides=self.bundle.draws[draw].overrides, quiet=True, other_data=True
        )
        inputs = {name: parcel for name, parcel in self.bundle.inputs.items() if name in names}
        files = Files(self.bundle.data | self.bundle.draws[draw].files, sitting.own, lesson=self.bundle.lesson)
        readings = list(sitting.readings())
        run = self.runner.run(sitting.cells, files, spec, inputs, first.left_out, readings)
        lost = [each for each in asked if _is_right(each, first, 0) and not _is_right(each, run, draw)]
        if not lost or "rebound" not in run.remarks:
            return run
        # `p = 0.5` may type the given again, or use its name for something else. Either reading will do.
        other = self.runner.run(
            sitting.cells, files, replace(spec, replaces_once=True), inputs, first.left_out, readings
        )
        return replace(
            run,
            answers=run.answers | {each.id: other.answers[each.id] for each in lost if _is_right(each, other, draw)},
        )

    def _run_solution(self, need: Rework) -> Run:
        bundle = self.bundle
        questions = {question.id: question for question in bundle.key.questions}
        slips = tuple(
            Override(name, "" if need.measures else questions[name].expected[need.draw].digest, value)
            for name, value in need.slips
        )
        drawn = self.bundle.draws[need.draw]
        spec = replace(
            bundle.key.spec(), overrides=(*drawn.overrides, *slips), role="rework", quiet=True, other_data=True
        )
        cells, _ = self._without_pictures(bundle.solution)
        run = self.runner.run(cells, Files(bundle.data | bundle.private_data | drawn.files, lesson=bundle.lesson), spec)
        if any(each.stop == "crash" for each in run.failures.values()):
            raise MachineFault("the solution's kernel died while it went on from this student's answers")
        return Run(run.answers)  # Only the answers: a traceback from here would show the solution's code.

    def _without_pictures(self, cells: Sequence[Cell]) -> tuple[list[Cell], _Pictures]:
        """Drawing is most of a lesson's time. An untouched picture cell isn't run, unless its names are used."""
        pictures = {index: self.bundle.pictures.get(cell.source.strip()) for index, cell in enumerate(cells)}
        words = {
            word
            for index, cell in enumerate(cells)
            if cell.kind == "code" and not pictures[index]
            for word in re.findall(r"\w+", cell.source)
        }
        shown = {index: each.outputs for index, each in pictures.items() if each and words.isdisjoint(each.names)}
        return [Cell("code", "") if index in shown else cell for index, cell in enumerate(cells)], shown


def _is_right(question: Question, run: Run, draw: int) -> bool:
    answer = run.answers.get(question.id)
    return bool(answer and question.is_right(answer.value, draw))
