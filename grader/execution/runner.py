"""The one way to execute anything: run a notebook, and get plain data back."""

import base64
import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self, TypeAlias

import msgspec
from msgspec.structs import replace

from grader.execution.environment import require_fit_for_kernels
from grader.execution.launch import ForkClient
from grader.execution.openings import opening_of, words_in
from grader.execution.primers import Primer, Primers
from grader.execution.run_files import Files, Shelf
from grader.model.base import Cell, GraderError, MachineFault, digest
from grader.model.cases import Trial
from grader.model.protocol import SERIES, Failure, Run, RunSpec, Step, Tried
from grader.model.series import ExperimentSeries
from grader.values.plain import (
    Parcel,
)

if TYPE_CHECKING:
    from grader.execution.attempt import Attempt

SandboxMode: TypeAlias = Literal["auto", "require", "off"]
PROTECTIONS = {
    "files": "read and change your files, solutions included",
    "network": "reach the network",
    "processes": "signal your other processes",
}
USUAL_MODULES = (
    *("grader.author", "ipywidgets", "matplotlib.pyplot", "pandas"),
    *(f"sklearn.{each}" for each in ("linear_model", "metrics", "neighbors", "pipeline", "preprocessing", "tree")),
)
_RERUNS = 4
_KILLS_BORNE = 2
_KILLS = re.compile(r"\b(p?kill\w*|raise_signal|terminate)\b")
_ONLY_CHECKS = re.compile(r'(check\(("[\w.-]+")?\)(  # [^\n]*)?(\n|\Z))+')
_FINISH = ""  # The step after the last cell.
_SOCKET_PATH_ROOM = 60  # A socket's path has about 100 bytes, and we add 40.


class Cancelled(BaseException):
    """The grader is stopping. Not an `Exception`, so that it is never recorded as a result."""


def missing_protections(held: Sequence[str]) -> str:
    """A plain warning, or nothing."""
    risks = [risk for name, risk in PROTECTIONS.items() if name not in held]
    return f"Student code is not fully confined here. It can {'; '.join(risks)}." if risks else ""


class Runner:
    """Safe to share between threads. It starts nothing until it is first needed."""

    def __init__(
        self,
        secrets: Sequence[Path] = (),
        sandbox: SandboxMode = "auto",
        cold: bool = False,
        modules: Sequence[str] = USUAL_MODULES,
        in_container: bool = False,
    ) -> None:
        """`modules` are imported once for all runs. For `in_container`, see `Sandbox`."""
        self.in_container = in_container
        self.modules = list(modules)
        self.secrets = [Path.home(), *secrets]
        self.sandbox = sandbox
        self.cold = cold or sys.platform != "linux"
        self.cancelled = threading.Event()
        self._lock = threading.Lock()
        self._is_fit = False
        self._fork_server: ForkClient | None = None
        roomy = os.name != "posix" or len(os.fsencode(tempfile.gettempdir())) < _SOCKET_PATH_ROOM
        self._scratch = tempfile.TemporaryDirectory(
            prefix="grader-", dir=None if roomy else "/tmp", ignore_cleanup_errors=True
        )
        self._shelf = Shelf(Path(self._scratch.name))
        self.primers = Primers()
        self.kernel_slots: AbstractContextManager[object] = nullcontext()  # Limits the runs at one time.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.cancelled.set()
        self.primers.close()
        with self._lock:
            if self._fork_server:
                self._fork_server.close()
        self._scratch.cleanup()

    def fork_server(self) -> ForkClient | None:
        with self._lock:
            self._check_in()
            try:
                if not self.cold and (not self._fork_server or self._fork_server.has_stopped()):
                    self._fork_server = ForkClient(
                        Path(self._scratch.name).resolve(),
                        self.secrets,
                        confine=self.sandbox != "off",
                        modules=self.modules,
                        in_container=self.in_container,
                    )
            finally:  # While it loads its libraries. If it has failed, this may say why.
                if not self._is_fit:
                    require_fit_for_kernels()
                    self._is_fit = True
            return self._fork_server

    def start_early(self) -> None:
        """Lets the fork server warm up while the caller does other things. A failure shows at the first run."""

        def start() -> None:
            with suppress(Exception, Cancelled):
                self.fork_server()

        threading.Thread(target=start).start()

    def protections(self) -> tuple[str, ...]:
        fork_server = self.fork_server()
        held: tuple[str, ...] = fork_server.protections if fork_server else ()
        if self.sandbox == "require" and (warning := missing_protections(held)):
            raise GraderError(f"{warning} Nothing was run, because of --sandbox require. See `grader doctor`.")
        return held

    def run(
        self,
        cells: Sequence[Cell],
        files: Files,
        spec: RunSpec,
        inputs: Mapping[str, Parcel] | None = None,
        left_out: Mapping[Step, Failure] | None = None,
        trials: Sequence[Trial] = (),
        series: Sequence[ExperimentSeries] = (),
    ) -> Run:
        """`inputs` are by function answer. A step that costs the kernel is left out of another try."""
        protections = self.protections()
        from grader.execution.attempt import Attempt  # nbclient is slow to import, and a rerun may need none.

        steps, judged = _steps(cells, trials, spec)
        steps[_FINISH] = "__grader_probe__.finish()"
        for name, parcel in (inputs or {}).items():
            steps[name] = f"__grader_probe__.try_function({name!r}, {_encoded(parcel)!r})"
        for each in series:
            step, theirs = (each.question, SERIES), _encoded(each.for_student())
            turn = len(steps) << 16 if each.needs_judge else None  # It takes many turns on the link.
            steps[step] = f"__grader_tests__.experiment({turn}, {theirs!r})"
            if turn:
                judged[step] = f"__grader_tests__.judge_experiments({turn}, {_encoded(each)!r})"
        left_out = dict(left_out or {})
        kills: list[Step] = []
        for _ in range(_RERUNS + 1):
            attempt = Attempt(steps, judged, spec, left_out)
            while (lost := self._try(attempt, files)) and attempt.killed_in is not None:
                kills.append(attempt.killed_in)
                if kills.count(kills[-1]) > 1 and any(_KILLS.search(each) for each in steps.values()):
                    left_out[kills[-1]] = Failure("crash")  # As some do on Colab, to restart it.
                    break
                if len(kills) > _KILLS_BORNE + len(left_out):
                    raise MachineFault("its kernel was killed from outside, perhaps because memory is short")
                attempt = Attempt(steps, judged, spec, left_out)
            if not lost:
                break
        tried = {each.question: _gathered(each, *attempt.tried.get(each.question, ((), ()))) for each in series}
        return replace(attempt.run(protections), tried=tried)

    def _try(self, attempt: "Attempt", files: Files) -> bool:
        fork_server = self.fork_server()
        opening = opening_of(attempt.steps.items(), files.lesson) if not files.own else {}
        primer = self._primer(opening, attempt.spec, files) if opening.keys().isdisjoint(attempt.left_out) else None
        kernels = [(attempt.spec, Files() if primer else files, primer or fork_server)]
        if primer:
            attempt.go_on_from(primer, opening)
        if attempt.judged:
            spec = RunSpec(
                limits=attempt.spec.limits, role="judge", quiet=True, is_as_laid_out=attempt.spec.is_as_laid_out
            )
            kernels.append((spec, Files({**files.course, **files.private}), fork_server))
        with ExitStack() as stack:
            places = [(stack.enter_context(self._folder(spec, its)), forker) for spec, its, forker in kernels]
            try:
                with self.kernel_slots:
                    lost = attempt.go(places, self._check_in)
            except MachineFault:
                if primer:  # In case it is the cause.
                    primer.is_retired = True
                raise
            is_short_of_disk = any("[Errno 28]" in each.message for each in attempt.failures.values())
            if is_short_of_disk and shutil.disk_usage(self._scratch.name).free < 2**20:
                raise MachineFault("the disk is full")
        if stopped := next((each for each in (fork_server, primer) if lost and each and each.has_stopped()), None):
            raise stopped.failure()
        if (failure := attempt.failures.get(_FINISH)) and failure.stop == "error":
            raise MachineFault(f"the answers could not be collected ({failure.error}: {failure.message})")
        return lost

    def _primer(self, opening: Mapping[int, str], spec: RunSpec, files: Files) -> Primer | None:
        from grader.execution.attempt import Attempt

        fork_server = self.fork_server()
        if not (opening and fork_server and "namespaces" in fork_server.layers):
            return None
        words = frozenset().union(*map(words_in, opening.values()))
        overrides = tuple(each for each in spec.overrides if each.name in words)
        spec = replace(spec, watches=(), quiet=False, overrides=overrides)

        def make() -> Primer | None:
            folder = Path(tempfile.mkdtemp(prefix="", dir=self._scratch.name)).resolve()  # It is there for its forks.
            self._shelf.furnish(folder, spec, Files(files.course))
            return Attempt(dict(opening.items()), {}, spec, {}).prime(folder, fork_server, self._check_in)

        # Whole files serve as a key, since Python hashes each once and first compares by identity.
        return self.primers.get((fork_server, digest(spec), *opening.values(), *files.course.items()), make)

    @contextmanager
    def _folder(self, spec: RunSpec, files: Files) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="", dir=self._scratch.name, ignore_cleanup_errors=True) as name:
            self._shelf.furnish(folder := Path(name).resolve(), spec, files)
            yield folder

    def _check_in(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled


def _steps(cells: Sequence[Cell], trials: Sequence[Trial], spec: RunSpec) -> tuple[dict[Step, str], dict[Step, str]]:
    """What the student's kernel runs, in order, and what the judge runs meanwhile."""
    steps: dict[Step, str] = {}
    judged: dict[Step, str] = {}
    for index in range(len(cells) + 1):
        for trial in (each for each in trials if each.before == index):
            seeding = "" if trial.id[1] else spec.before_each_cell + "\n"
            if trial.plan:
                judged[trial.id] = f"__grader_tests__.judge({len(steps)}, {_encoded(trial)!r})"
                steps[trial.id] = f"{seeding}__grader_tests__.serve({len(steps)})"
            else:
                steps[trial.id] = f"{seeding}__grader_tests__.run({_encoded(trial.case)!r})"
        source = cells[index].source if index < len(cells) and cells[index].kind == "code" else ""
        if source.strip() and not (spec.quiet and _records_nothing(source, spec)):
            steps[index] = source
    return steps, judged


def _records_nothing(source: str, spec: RunSpec) -> bool:
    """A cell of checks, none of them on an answer that this run reads."""
    return bool(_ONLY_CHECKS.fullmatch(source)) and not any(f'"{each.name}"' in source for each in spec.watches)


def _gathered(series: ExperimentSeries, students: Sequence[Tried], judges: Sequence[Tried]) -> dict[int, Tried]:
    """Each experiment's whole result. Only the judge speaks for the tests that it runs."""
    theirs, judged = ({each.number: each for each in said} for said in (students, judges))
    answers = {each.answer.digest: each.answer for each in reversed(students) if each.answer}
    found = {}
    for number in (each for each in range(len(series.experiments)) if each in theirs or each in judged):
        own = theirs.get(number, Tried(number, len(series.experiments[number])))
        inside, outside = iter(own.shares), iter(judged.get(number, Tried(number)).shares)
        shares = tuple(next(outside if each.plan else inside, 0) for each in series.tests)
        found[number] = Tried(number, own.done, own.answer and answers[own.answer.digest], shares)
    return found


def _encoded(thing: object) -> bytes:
    return base64.b64encode(msgspec.msgpack.encode(thing))
