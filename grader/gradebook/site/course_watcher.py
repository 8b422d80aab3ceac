"""Keeps the site in step with the course's folder: it takes in the schedule, and builds each exercise that changes."""

import math
import os
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from grader.common.base import GraderError, digest
from grader.common.paths import files_under
from grader.course.build.builder import build
from grader.course.folder import Course
from grader.course.schedule import Schedule
from grader.execution.runner import Runner
from grader.gradebook.cache_keys import Inputs, cache_keys, inputs_of
from grader.gradebook.class_grading.batch import remember_outlines
from grader.gradebook.class_lists import site_schedule
from grader.gradebook.outdated import remember_inputs
from grader.gradebook.site.built_exercises import StoredBuild, store_build, stored_build
from grader.gradebook.site.offered import take_course
from grader.gradebook.store import Gradebook

PROBLEMS = "site problems"  # The fact that holds, by exercise, why it isn't up to date. "" is for the whole course.
_FIRST_PAUSE = 30  # seconds before a build that failed is tried again; it triples each time


class CourseWatcher:
    """`builds` holds the build in use for each exercise. Other threads may read it: it is replaced, never changed."""

    def __init__(self, book: Gradebook, root: Path, runner: Runner, jobs: int) -> None:
        self.book, self.root, self.runner, self.jobs = book, root, runner, jobs
        self.builds: dict[str, StoredBuild] = {}
        self._seen, self._failures, self.next_try = "", 0, math.inf

    def catch_up(self) -> None:
        """Takes in any change since the last call. What is faulty stays as it was, and its problem is stored.

        It is also tried again from time to time, since the fault may have been the machine's.
        """
        files = self._state_of_files()
        is_unchanged = self._seen == digest(files, self.book.recall("cache keys", dict[str, str]))
        if is_unchanged and time.monotonic() < self.next_try:
            return
        try:
            with self.book.grading(patience=0):  # A run of `grader grade` may have cache keys of its own.
                pass
        except GraderError:
            if self.builds:
                return
        try:
            problems = self._take(Course.open(self.root))
        except GraderError as error:
            problems = {"": str(error)}
        self.book.remember(PROBLEMS, problems)
        self._failures = min(self._failures + 1, 5) if is_unchanged else 0
        self.next_try = time.monotonic() + _FIRST_PAUSE * 3**self._failures if problems else math.inf
        self._seen = digest(files, self.book.recall("cache keys", dict[str, str]))

    def _take(self, course: Course) -> dict[str, str]:
        """Puts the stored builds to use, then builds what has changed. Returns the problems, by exercise."""
        summaries = take_course(self.book, course)
        problems = {name: summary.problem for name, summary in summaries.items() if summary.problem}
        inputs: dict[str, Inputs] = {}
        for name in summaries.keys() - problems.keys():
            try:
                inputs[name] = inputs_of(course, name, summaries[name])
            except GraderError as error:
                problems[name] = str(error)
        keys = cache_keys(self.book, course, inputs, confined=self.runner.sandbox != "off" and not self.runner.cold)
        for name in summaries:
            if stored := self.builds.get(name) or stored_build(self.book.folder, name):
                self._use(course, name, stored, is_current=keys.get(name) == stored.cache_key)
        for name in self._most_urgent_first():
            if name in keys and (name not in self.builds or self.builds[name].cache_key != keys[name]):
                (built,) = build(course, [name], self.runner, self.jobs)
                if built.problems:
                    problems[name] = " ".join(built.problems)
                else:
                    self._use(course, name, store_build(self.book.folder, built, inputs[name], keys[name]), True)
        return problems

    def _use(self, course: Course, name: str, stored: StoredBuild, is_current: bool) -> None:
        """Makes this build the one that hand-ins are graded with, even if the course has changed since it was made."""
        with self.book.writing():
            in_use = self.book.recall("cache keys", dict[str, str]).get(name, stored.cache_key)
            if is_current or (in_use != stored.cache_key and not self._has_marks_by(name, in_use)):
                remember_inputs(self.book, course, {name: stored.inputs})
            elif in_use != stored.cache_key:
                return  # `grader grade` has marked with a newer solution, and the old one must not undo that.
            self.book.pending({name: stored.cache_key})
            remember_outlines(self.book, {name: stored.bundle})
        self.builds = self.builds | {name: stored}

    def _has_marks_by(self, name: str, cache_key: str) -> bool:
        query = "SELECT 1 FROM submissions WHERE exercise = ? AND done = content || ? AND NOT failed LIMIT 1"
        return bool(self.book.db.execute(query, (name, cache_key)).fetchall())

    def _most_urgent_first(self) -> list[str]:
        """Returns the exercises, with those that students are working on before past and future ones."""
        now = datetime.now(UTC)
        assignments = sorted(
            site_schedule(self.book).assignments,
            key=lambda each: ((each.opens or now) > now, (each.closes or each.due or now) < now),
        )
        return [name for assignment in assignments for name in assignment.exercises]

    def _state_of_files(self) -> list[tuple[bytes, int, int]]:
        """Returns the name, size and time of each file that the site's course depends on."""
        names = [f"{folder}/{name}" for folder in ("solutions", "data") for name in files_under(self.root / folder)]
        names += [
            "grader.toml",
            *(each.groups for each in self.book.recall("schedule", Schedule).assignments if each.groups),
        ]
        state = []
        for name in names:
            with suppress(OSError):
                found = (self.root / name).stat()
                state.append((os.fsencode(name), found.st_size, found.st_mtime_ns))
        return state
