"""The process that builds and grades for the site. It is apart from the server, so that no receipt waits for it.

It looks for work when a byte arrives on its standard input, and ends when that closes, however the server has ended.
"""

import gc
import os
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import filelock
import msgspec

from grader.common.base import GraderError
from grader.common.results import GradedSubmission
from grader.execution.runner import Cancelled, Runner
from grader.gradebook.class_grading.batch import Pool, failed_result, local_pool
from grader.gradebook.class_grading.grade_class import connect
from grader.gradebook.class_lists import site_schedule
from grader.gradebook.deadlines import KINDS, deadlines_for
from grader.gradebook.journal import Journal
from grader.gradebook.site import jobs
from grader.gradebook.site.built_exercises import StoredBuild
from grader.gradebook.site.course_watcher import PROBLEMS, CourseWatcher
from grader.gradebook.site.worker_process import WorkerSettings
from grader.gradebook.store import Gradebook
from grader.grading.early_feedback import early_bundle, early_result

_IDLE_SECONDS = 900  # After this, an exercise's graders and their caches are let go.
_LOOK_SECONDS = 1
_PAUSE_AFTER_FAULT = 30  # seconds
_A_CLASS = 100  # notebooks; enough for the runner to expect the same first cells again


class _ExerciseGraders:
    """The graders of one build of an exercise, on this machine or on a cluster."""

    def __init__(self, pool: Pool, build: StoredBuild) -> None:
        self.build, self.last_used = build, time.monotonic()
        early = early_bundle(build.bundle)
        self.hides_nothing = early is build.bundle
        bundles = {"whole": build.bundle} | ({} if self.hides_nothing else {"early": early})
        self.stack = ExitStack()
        self.submit, self.most_in_flight = self.stack.enter_context(pool(bundles, False))


@dataclass
class Worker:
    """Starts the jobs that wait, and stores their results."""

    book: Gradebook
    watcher: CourseWatcher
    pool: Pool
    wake: threading.Event
    _graders: dict[str, _ExerciseGraders] = field(default_factory=dict)  # By cache key and exercise.
    _running: dict[Future[GradedSubmission], tuple[jobs.Job, _ExerciseGraders]] = field(default_factory=dict)

    def work(self) -> None:
        """Does one round. It returns at once, and `wake` is set when a job that it has started is done."""
        for future in [future for future in self._running if future.done()]:
            self._finish(future, *self._running.pop(future))
        self._start_jobs()
        in_use = {graders for _, graders in self._running.values()}
        for name, graders in list(self._graders.items()):
            if graders not in in_use and time.monotonic() > graders.last_used + _IDLE_SECONDS:
                self._graders.pop(name).stack.close()

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def close(self) -> None:
        """Waits for the jobs that have started, and lets the graders go."""
        while self._graders:
            self._graders.popitem()[1].stack.close()

    def _start_jobs(self) -> None:
        """Starts jobs while there is room. Nobody has two at once, and one place is kept free for early results."""
        builds, journal = self.watcher.builds, Journal(self.book, KINDS)
        published = (each for each in site_schedule(self.book).assignments if deadlines_for(journal, each).is_published)
        cache_keys = {name: build.cache_key for name, build in builds.items()}
        for job in jobs.waiting_jobs(self.book, cache_keys, {name for each in published for name in each.exercises}):
            if any(job.sender == other.sender for other, _ in self._running.values()):
                continue
            name = f"{cache_keys[job.exercise]} {job.exercise}"
            graders = self._graders.get(name) or _ExerciseGraders(self.pool, builds[job.exercise])
            self._graders[name], graders.last_used = graders, time.monotonic()
            cores = graders.most_in_flight() // 2
            if len(self._running) >= cores + job.is_early:
                return
            jobs.note_start(self.book, job)
            bundle = "early" if job.is_early and not graders.hides_nothing else "whole"
            future = graders.submit(bundle, self.book.cells(job.attempt), self.book.own_files(job.attempt))
            self._running[future] = job, graders
            future.add_done_callback(lambda _: self.wake.set())

    def _finish(self, future: Future[GradedSubmission], job: jobs.Job, graders: _ExerciseGraders) -> None:
        graded = failed_result(error) if (error := future.exception()) else future.result()
        if error:
            print(f"Grading {job.exercise} failed, and will be tried again: {error!r}", file=sys.stderr, flush=True)
        early = msgspec.structs.replace(graded, result=early_result(graded.result, graders.build.bundle.key), views={})
        is_whole = graders.hides_nothing or not job.is_early
        jobs.finish(
            self.book, job, graders.build.cache_key, early if job.is_early else None, graded if is_whole else None
        )


def _watch(watcher: CourseWatcher, ended: threading.Event) -> None:
    """Keeps the builds up to date until `ended` is set. A fault of the machine is shown to staff, and tried again."""
    pause = 0.0
    with suppress(Cancelled):
        while not ended.wait(pause):
            try:
                started = time.monotonic()
                watcher.catch_up()
                pause = _LOOK_SECONDS + min(10 * (time.monotonic() - started), 5)  # A course may have many files.
            except Exception as error:
                pause = _PAUSE_AFTER_FAULT
                with suppress(Exception):
                    watcher.book.remember(PROBLEMS, {"": f"The exercises couldn't be built: {error!r}"})


def _main(settings: WorkerSettings) -> None:
    wake, ended = threading.Event(), threading.Event()

    def listen() -> None:
        while os.read(0, 4096):
            wake.set()
        ended.set()
        wake.set()

    threading.Thread(target=listen, daemon=True).start()
    out, root = Path(os.fsdecode(settings.out)), Path(os.fsdecode(settings.course))
    secrets = [Path(os.fsdecode(path)) for path in settings.secrets]
    with ExitStack() as stack:
        stack.enter_context(filelock.FileLock(out / ".working"))  # A killed server's worker may still be ending.
        book, watchers_book = (stack.enter_context(Gradebook.open(out)) for _ in range(2))
        runner = Runner(secrets, settings.sandbox, modules=settings.modules)
        watcher = CourseWatcher(watchers_book, root, runner, settings.jobs)
        (watching := threading.Thread(target=_watch, args=(watcher, ended))).start()
        for end in (watching.join, runner.close, ended.set):
            stack.callback(end)
        runner.start_early()
        if settings.scheduler:
            pool = connect(settings.scheduler, runner, lambda text: print(text, file=sys.stderr, flush=True), stack)
        else:
            pool = local_pool(runner.for_batch(_A_CLASS, settings.jobs + 1), settings.jobs)
        worker = Worker(book, watcher, pool, wake)
        for end in (worker.close, runner.cancelled.set):
            stack.callback(end)
        while not ended.is_set():
            wake.clear()
            worker.work()
            wake.wait(_LOOK_SECONDS)


if __name__ == "__main__":
    gc.set_threshold(20_000)
    try:
        _main(msgspec.json.decode(sys.argv[1], type=WorkerSettings))
    except GraderError as fault:
        sys.exit(f"Grading has stopped, and will be started again. Hand-ins are still stored. {fault}")
