"""Grades one notebook from its cells and a bundle, with no shared disk or database behind it."""

import re
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future

import msgspec
from msgspec.structs import replace

from grader.execution.runner import Runner
from grader.marking.evidence import Evidence, Need, Rework
from grader.marking.marks import mark
from grader.marking.notes import notes_on
from grader.model.base import Cell, MachineFault, Output
from grader.model.protocol import Override, Redrawn, Run, RunSpec
from grader.model.results import Graded, Mark, Result
from grader.questions.keys import Bundle
from grader.questions.question import Question
from grader.student import practice
from grader.wording import code

_REWORKS_KEPT = 2000
_LARGEST_KEPT = 128 * 1024  # bytes


class Examiner:
    """Fetches the runs that marking asks for. Safe to share between threads."""

    def __init__(self, runner: Runner, bundle: Bundle) -> None:
        self.runner = runner
        self.bundle = bundle
        self.watches = tuple(question.watch() for question in bundle.key.questions)
        self.draws = (Redrawn(), *bundle.redraws)
        self._reworks: dict[Rework, Future[Run]] = {}
        self._lock = threading.Lock()

    def grade(self, cells: Sequence[Cell]) -> Graded:
        bundle, key = self.bundle, self.bundle.key
        cells, notes = self._made_runnable(cells)
        cells, pictures = self._without_pictures(cells)
        run = self.runner.run(cells, bundle.data, RunSpec(self.watches, limits=key.limits), bundle.inputs)
        marks = self.marks(cells, {0: run})
        result = Result(
            exercise=key.exercise,
            score=round(sum(each.score or 0 for each in marks), 6),
            max_score=sum(each.max_score for each in marks),
            notes=(*notes, *notes_on(key, run, marks)),
            questions=marks,
            protections=run.protections,
        )
        outputs = run.outputs | pictures
        return Graded(
            result, outputs, {step: failure for step, failure in run.failures.items() if isinstance(step, int)}
        )

    def marks(self, cells: Sequence[Cell], runs: Mapping[Need, Run]) -> tuple[Mark, ...]:
        def fetch(need: Need) -> Run:
            return self._rework(need) if isinstance(need, Rework) else self._redraw(cells, need, runs[0])

        return mark(self.bundle.key, cells, Evidence(runs, None if self.bundle.key.practice else fetch))

    def _redraw(self, cells: Sequence[Cell], draw: int, first: Run) -> Run:
        key = self.bundle.key
        asked = [question for question in key.questions if question.is_formula]
        names = {each.id for question in asked for each in (question, *key.followed_by(question))}
        watches = tuple(replace(watch, givens=()) for watch in self.watches if watch.name in names)
        spec = RunSpec(watches, self.draws[draw].overrides, key.limits, quiet=True, other_data=True)
        inputs = {name: parcel for name, parcel in self.bundle.inputs.items() if name in names}
        data = self.bundle.data | self.draws[draw].files
        run = self.runner.run(cells, data, spec, inputs, first.left_out)
        lost = [each for each in asked if _is_right(each, first, 0) and not _is_right(each, run, draw)]
        if not lost or "rebound" not in run.remarks:
            return run
        # `p = 0.5` may type the given again, or use its name for something else. Either reading will do.
        other = self.runner.run(cells, data, replace(spec, replaces_once=True), inputs, first.left_out)
        return replace(
            run,
            answers=run.answers | {each.id: other.answers[each.id] for each in lost if _is_right(each, other, draw)},
        )

    def _rework(self, need: Rework) -> Run:
        """Classmates make the same slips, so each is worked through once."""
        with self._lock:
            if is_new := need not in self._reworks:
                if len(self._reworks) >= _REWORKS_KEPT:
                    del self._reworks[next(iter(self._reworks))]
                self._reworks[need] = Future()
            future = self._reworks[need]
        if is_new:
            try:
                future.set_result(run := self._run_solution(need))
                is_kept = len(msgspec.msgpack.encode((need, run))) <= _LARGEST_KEPT
            except BaseException as error:
                future.set_exception(error)
                is_kept = False
            if not is_kept:
                with self._lock:
                    self._reworks.pop(need, None)
        return future.result()

    def _run_solution(self, need: Rework) -> Run:
        bundle = self.bundle
        questions = {question.id: question for question in bundle.key.questions}
        slips = tuple(
            Override(name, "" if need.measures else questions[name].expected[need.draw].digest, value)
            for name, value in need.slips
        )
        drawn = self.draws[need.draw]
        spec = RunSpec((), (*drawn.overrides, *slips), bundle.key.limits, role="rework", quiet=True, other_data=True)
        cells, _ = self._without_pictures(bundle.solution)
        run = self.runner.run(cells, bundle.data | bundle.private_data | drawn.files, spec)
        if any(each.stop == "crash" for each in run.failures.values()):
            raise MachineFault("the solution's kernel died while it went on from this student's answers")
        return Run(run.answers)  # Only the answers: a traceback from here would show the solution's code.

    def _without_pictures(self, cells: Sequence[Cell]) -> tuple[list[Cell], dict[int, tuple[Output, ...]]]:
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

    def _made_runnable(self, cells: Sequence[Cell]) -> tuple[list[Cell], list[str]]:
        """Points paths on the student's own computer at the grader's copy of the data."""
        notes: dict[str, None] = {}
        changed = []
        for index, cell in enumerate(cells):
            source = practice.ENCODED.sub("", cell.source)
            for name in self.bundle.data if cell.kind == "code" else ():
                elsewhere = rf"""(["'])(?:[A-Za-z]:|~|/|drive/)[^"'\n]{{1,300}}(?<=[/\\]){re.escape(name)}\1"""
                source, count = re.subn(elsewhere, repr(f"data/{name}"), source)
                if count:
                    notes[
                        f"Cell {index + 1} reads {code(name)} from a path on your own computer; the exercise's copy was"
                        " used instead."
                    ] = None
            changed.append(Cell(cell.kind, source))
        return changed, list(notes)


def _is_right(question: Question, run: Run, draw: int) -> bool:
    answer = run.answers.get(question.id)
    return bool(answer and question.is_right(answer.value, draw))
