"""Grades one notebook: runs it, marks its answers, looks again at the doubtful ones, and diagnoses the wrong ones.

It needs only the notebook's cells and the exercise's bundle, with no disk or database, so it can run on any worker.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import TypeAlias

from msgspec.structs import replace

from grader.common.base import Cell, MachineFault, Output
from grader.common.results import GradedSubmission, Mark, Result
from grader.common.run_protocol import AnswerSpec, Override, Run
from grader.common.student_ids import ORIGINAL, STUDENT_ID, id_from_value, variant_for
from grader.common.wording import code
from grader.execution.run_files import Files
from grader.execution.runner import Runner
from grader.grading.allowances import with_allowances
from grader.grading.answer_groups import with_groups
from grader.grading.answer_views import answer_views
from grader.grading.class_cache import ClassCache
from grader.grading.diagnosis.diagnose import Diagnosis
from grader.grading.diagnosis.search import Searcher
from grader.grading.diagnosis.shared_slips import MendedNotebook
from grader.grading.false_roundings import without_false_roundings
from grader.grading.follow_through import Substituter
from grader.grading.for_review.further_cases import FurtherCases
from grader.grading.for_review.lucky_matches import with_lucky_matches
from grader.grading.for_review.machine_differences import with_machine_differences
from grader.grading.for_review.near_misses import with_near_misses
from grader.grading.for_review.open_questions import with_open_questions
from grader.grading.for_review.open_settings import with_open_settings
from grader.grading.for_review.rearranged_runs import with_rearranged_runs
from grader.grading.for_review.rounded_answers import with_rounded_answers
from grader.grading.for_review.sampled_runs import SampledRuns
from grader.grading.for_review.stub_differences import with_stub_differences
from grader.grading.for_review.undecided import without_blame
from grader.grading.for_review.unexplained_gaps import with_unexplained_gaps
from grader.grading.method_rules import with_method_rules
from grader.grading.other_variants import with_other_variants
from grader.grading.question_code import NotebookCode, SolutionCode
from grader.grading.side_results import side_results_of
from grader.grading.submission_runner import SubmissionRunner, files_for
from grader.grading.unnamed.verdicts import with_unnamed_verdicts
from grader.grading.variant_choice import on_its_variant
from grader.marking.evidence import Evidence, Rework, RunRequest
from grader.marking.keys import Bundle
from grader.marking.marks import mark
from grader.marking.submission_notes import notes_on, snags_in
from grader.questions.base import Question
from grader.student.handouts import without_key
from grader.values.conversion import content_of

_MOST_REPLACED = 5
_Pictures: TypeAlias = dict[int, tuple[Output, ...]]  # By cell.


class SubmissionGrader:
    """Grades submissions of one exercise, and makes the runs that marking asks for. Threads may share it."""

    def __init__(self, runner: Runner, bundle: Bundle, edition: tuple[int, str] | None = None) -> None:
        """`edition` is the number of variants and their digest.

        It is given for a variant's bundle, which lacks the others.
        """
        self.runner = runner
        self.bundle = bundle
        self.answer_specs = tuple(question.answer_spec() for question in bundle.key.questions if question.HAS_VARIABLE)
        self.solution_code: SolutionCode = SolutionCode(
            bundle, cache(lambda name: side_results_of(name, self.solution_code, runner))
        )
        self._class_cache = ClassCache()
        self._searcher = Searcher(runner, self.solution_code, self._class_cache)
        self._sampled_runs = SampledRuns(runner, self.solution_code, self._class_cache)
        self._further_cases = FurtherCases(runner, self.solution_code, self._class_cache)
        self._edition = edition or (len(bundle.key.variants), bundle.key.edition)
        self.of_variant = cache(lambda number: SubmissionGrader(runner, bundle.of_variant(number), self._edition))

    def grade(self, cells: Sequence[Cell], student_files: Mapping[str, bytes] | None = None) -> GradedSubmission:
        """Returns the notebook's result and outputs. `student_files` are those that were handed in beside it."""
        cells = list(map(without_key, cells))
        if self.bundle.key.variants:
            return on_its_variant(self.bundle.key, cells, partial(self._grade_as, cells, student_files or {}))
        return self._result(cells, *self._run_first(cells, student_files or {}), student_files or {})

    def _grade_as(
        self, cells: Sequence[Cell], student_files: Mapping[str, bytes], typed: str, count: int
    ) -> tuple[GradedSubmission, str]:
        """Grades the notebook on the variant for the id `typed`. Also returns the id that the run really set."""
        key = self.bundle.key
        number = number if (number := variant_for(typed, count)) <= len(key.variants) else ORIGINAL
        grader = self.of_variant(number)
        submission, run, pictures = grader._run_first(cells, student_files, AnswerSpec(STUDENT_ID))
        graded = grader._result(cells, submission, run, pictures, student_files)
        marks = graded.result.questions
        if not key.practice:
            work = NotebookCode(grader.bundle, submission.placement, run, grader.solution_code)
            marks = with_other_variants(marks, run, key, work)
        result = replace(graded.result, questions=marks, typed_id=typed, variant=number, variants=count)
        answer = run.answers.get(STUDENT_ID)
        return replace(graded, result=result), id_from_value(content_of(answer.value)) if answer else ""

    def _run_first(
        self, cells: Sequence[Cell], student_files: Mapping[str, bytes], *more: AnswerSpec
    ) -> tuple[SubmissionRunner, Run, _Pictures]:
        """Runs the notebook as it was handed in. Also returns the saved pictures of the cells that were left out."""
        cells, pictures = self._without_pictures(cells)
        submission = SubmissionRunner(self.runner, self.bundle, cells, student_files)
        form_only = (question.answer_spec() for question in self.bundle.form_only)
        return submission, submission.first_run((*self.answer_specs, *form_only, *more)), pictures

    def _result(
        self,
        cells: Sequence[Cell],
        submission: SubmissionRunner,
        run: Run,
        pictures: _Pictures,
        student_files: Mapping[str, bytes],
    ) -> GradedSubmission:
        """Marks the first run, and returns the result with its notes, outputs and views."""
        key = self.bundle.key
        marks = self.marks(submission, {0: run}, cells)
        marks += mark(
            replace(key, practice=True, questions=self.bundle.form_only), submission.cells, Evidence({0: run})
        )
        replaced = [
            f"Your {code(name)} has the name of one of the exercise's files, so the exercise's was used instead."
            for name in sorted(student_files.keys() - submission.student_files.keys())
            if student_files[name] != self.bundle.data.get(name, self.bundle.data.get(name.removeprefix("data/")))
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
        rerun = partial(self.runner.run, files=files_for(self.bundle, 0, submission.student_files), spec=spec)
        views = {} if key.practice else answer_views(marks, submission.cells, run, rerun)
        return GradedSubmission(result, run.outputs | pictures, run.cell_failures, views=views)

    def marks(
        self, submission: SubmissionRunner, runs: Mapping[RunRequest, Run], as_handed_in: Sequence[Cell] = ()
    ) -> tuple[Mark, ...]:
        """Returns the final marks, given the runs that have been made. `runs[0]` is the first run."""

        def fetch(request: RunRequest) -> Run:
            if isinstance(request, Rework):
                return self._class_cache.get(request, lambda: self._run_solution(request))
            if isinstance(request, int):
                return self.redraw(submission, request, runs[0])
            return submission.in_kernel(runs[0])

        key, cells = self.bundle.key, submission.cells
        work = NotebookCode(self.bundle, submission.placement, runs[0], self.solution_code)
        only_marks = key.practice or not cells  # A stub's key has no solution to go by.
        substituter = partial(Substituter, work, run=partial(submission.with_experiments, runs[0]))
        evidence = Evidence(
            runs,
            fetch=None if key.practice else fetch,
            make_substituter=None if only_marks else substituter,
            placement=submission.placement,
            doubted=submission.doubted(runs[0]),
        )
        marks = mark(key if only_marks else with_allowances(key, work), cells, evidence)
        if only_marks:
            return marks
        marks = with_open_questions(with_machine_differences(without_false_roundings(marks, work), work), work)
        marks = with_lucky_matches(with_near_misses(marks, work, evidence), work, evidence)
        run_again = partial(self._run_again, submission.student_files)
        marks = with_rearranged_runs(marks, work, run_again)
        marks = with_stub_differences(marks, work, as_handed_in or cells, self._edition)
        mended = MendedNotebook(work, run_again)
        marks = Diagnosis(self._searcher, mended, evidence, submission.student_files).add_to(without_blame(marks))
        marks = without_blame(with_unexplained_gaps(with_open_settings(marks, work), work, evidence))
        marks = self._sampled_runs.reconsider(with_rounded_answers(marks, mended), mended, submission.student_files)
        marks = self._further_cases.reconsider(marks, work, submission.student_files)
        marks = with_unnamed_verdicts(marks, work, submission.choices)
        return with_groups(with_method_rules(marks, work), work)

    def _run_again(self, student_files: Mapping[str, bytes], cells: Sequence[Cell]) -> Run:
        """Runs the cells for their answers alone, without the tests."""
        spec = replace(
            self.bundle.key.spec(), answer_specs=self.answer_specs, overrides=self.bundle.shown.overrides, quiet=True
        )
        return self.runner.run(cells, files_for(self.bundle, 0, student_files), spec, self.bundle.inputs)

    def redraw(self, submission: SubmissionRunner, draw: int, first: Run) -> Run:
        """Runs the notebook on one draw of other data, and captures the formulas and what they build on."""
        key = self.bundle.key
        asked = [question for question in key.questions if question.is_formula]
        names = {each.id for question in asked for each in (question, *key.prerequisites_of(question))}
        answer_specs = tuple(
            replace(answer_spec, givens=()) for answer_spec in self.answer_specs if answer_spec.name in names
        )
        spec = replace(
            key.spec(),
            answer_specs=answer_specs,
            overrides=self.bundle.draws[draw].overrides,
            quiet=True,
            other_data=True,
        )
        inputs = {name: serialized for name, serialized in self.bundle.inputs.items() if name in names}
        files = Files(
            self.bundle.data | self.bundle.draws[draw].files, submission.student_files, lesson=self.bundle.lesson
        )
        recording_steps = list(submission.recording_steps())
        run = self.runner.run(submission.cells, files, spec, inputs, first.left_out, recording_steps)
        lost = [each for each in asked if _is_right(each, first, 0) and not _is_right(each, run, draw)]
        if not lost or "rebound" not in run.remarks:
            return run
        # `p = 0.5` may type the given again, or use its name for something else. Either reading will do.
        other = self.runner.run(
            submission.cells, files, replace(spec, replaces_once=True), inputs, first.left_out, recording_steps
        )
        return replace(
            run,
            answers=run.answers | {each.id: other.answers[each.id] for each in lost if _is_right(each, other, draw)},
        )

    def _run_solution(self, request: Rework) -> Run:
        """Runs the solution with a student's values in place of some of its answers, and returns only its answers."""
        bundle = self.bundle
        questions = {question.id: question for question in bundle.key.questions}
        slips = tuple(
            Override(name, "" if request.measures else questions[name].expected[request.draw].digest, value)
            for name, value in request.slips
        )
        drawn = self.bundle.draws[request.draw]
        spec = replace(
            bundle.key.spec(), overrides=(*drawn.overrides, *slips), role="rework", quiet=True, other_data=True
        )
        cells, _ = self._without_pictures(bundle.solution)
        run = self.runner.run(cells, Files(bundle.data | bundle.private_data | drawn.files, lesson=bundle.lesson), spec)
        if any(failure.stop == "crash" for failure in run.failures.values()):
            raise MachineFault("the solution's kernel died while it went on from this student's answers")
        return Run(run.answers)  # Only the answers: a traceback from here would show the solution's code.

    def _without_pictures(self, cells: Sequence[Cell]) -> tuple[list[Cell], _Pictures]:
        """Blanks the lesson's untouched drawing cells whose names aren't used, and returns their saved outputs.

        Drawing takes most of a lesson's time.
        """
        pictures = {index: self.bundle.pictures.get(cell.source.strip()) for index, cell in enumerate(cells)}
        words = {
            word
            for index, cell in enumerate(cells)
            if cell.kind == "code" and not pictures[index]
            for word in re.findall(r"\w+", cell.source)
        }
        shown = {
            index: picture.outputs for index, picture in pictures.items() if picture and words.isdisjoint(picture.names)
        }
        return [Cell("code", "") if index in shown else cell for index, cell in enumerate(cells)], shown


def _is_right(question: Question, run: Run, draw: int) -> bool:
    answer = run.answers.get(question.id)
    return bool(answer and question.is_right(answer.value, draw))
