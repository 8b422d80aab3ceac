"""Runs a notebook in a confined kernel, and returns plain data.

All code that the grader runs goes through `Runner.run`.

A fork server has the libraries imported, and forks a kernel for each run. A checkpoint kernel has also run the first
cells that a class's notebooks share, and forks kernels in the same way.
"""

import copy
import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from grader.common.base import Cell, MachineFault, digest
from grader.common.exercise_tests import PlannedTest
from grader.common.experiments import ExperimentSeries, IsEnough
from grader.common.plain_values import SerializedValue
from grader.common.run_protocol import CellStep, CollectStep, Failure, Run, RunSpec, Step
from grader.execution.import_lock import serialise_imports
from grader.execution.package_versions import require_fit_for_kernels
from grader.execution.parse_retry import retry_interrupted_parses
from grader.execution.protections import NotConfined, SandboxMode, missing_protections
from grader.execution.run_files import Files, FileStore
from grader.execution.sandbox.advice import advice_on
from grader.execution.startup.checkpoint_kernels import CheckpointKernel, CheckpointKernels
from grader.execution.startup.launch import ForkClient
from grader.execution.startup.shared_first_cells import shared_first_cells, words_in
from grader.execution.steps import merge_results, steps_of
from grader.execution.unused_imports import skip_unused_imports

if TYPE_CHECKING:
    from grader.execution.kernel_run import KernelPass

USUAL_MODULES = (
    *("grader.author", "ipywidgets", "matplotlib.pyplot", "pandas"),
    *(f"sklearn.{each}" for each in ("linear_model", "metrics", "neighbors", "pipeline", "preprocessing", "tree")),
)
_SMALL_BATCH = 3
_RERUNS = 4
_MOST_KILLS = 2
_KILLS = re.compile(r"\b(p?kill\w*|raise_signal|terminate)\b")
_SOCKET_PATH_ROOM = 60  # A socket's path has about 100 bytes, and we add 40.


class Cancelled(BaseException):
    """The grader is stopping. Not an `Exception`, so that it is never recorded as a result."""


class Runner:
    """Runs notebooks. Threads may share it, and it starts no process until one is first needed."""

    def __init__(
        self,
        secrets: Sequence[Path] = (),
        sandbox: SandboxMode = "auto",
        cold: bool = False,
        modules: Sequence[str] = USUAL_MODULES,
        in_container: bool = False,
    ) -> None:
        """`secrets` are paths to hide from kernels, and `modules` are imported once for all runs.

        With `cold`, each kernel is a new process. `in_container` makes the backstop on memory tighter.
        """
        serialise_imports()  # The threads that share a runner import libraries as they first need them.
        skip_unused_imports()
        retry_interrupted_parses()
        self.in_container = in_container
        self.modules = list(modules)
        self.secrets = [*filter(os.path.exists, [Path.home()]), *secrets]
        self.sandbox = sandbox
        self.cold = cold or sys.platform != "linux"
        self._may_be_unconfined = sandbox in ("partial", "off") or (cold and sandbox == "auto")
        self._must_confine = False
        self.cancelled = threading.Event()
        self._lock = threading.Lock()
        self._is_fit = False
        self._fork_server: ForkClient | None = None
        roomy = os.name != "posix" or len(os.fsencode(tempfile.gettempdir())) < _SOCKET_PATH_ROOM
        self._scratch = tempfile.TemporaryDirectory(
            prefix="grader-", dir=None if roomy else "/tmp", ignore_cleanup_errors=True
        )
        self._file_store = FileStore(Path(self._scratch.name))
        self._checkpoints = CheckpointKernels()
        self._slots: AbstractContextManager[object] = nullcontext()
        self._expects_repeats = False
        self._owner = self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.cancelled.set()
        self._checkpoints.close()
        with self._lock:
            if self._fork_server:
                self._fork_server.close()
        self._scratch.cleanup()

    def for_batch(self, size: int, jobs: int) -> "Runner":
        """Returns a runner for `size` notebooks that shares this one's kernels, and runs `jobs` notebooks at a time."""
        batch = copy.copy(self)
        batch._slots, batch._expects_repeats = threading.Semaphore(jobs), size > _SMALL_BATCH
        return batch

    def fork_server(self) -> ForkClient | None:
        """Returns the fork server, which is started if need be, or None for cold kernels.

        It raises `NotConfined` if confinement is required and a protection is missing.
        """
        if self._owner is not self:
            return self._owner.fork_server()
        with self._lock:
            self._raise_if_cancelled()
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
            # Checked each time, since a fork server that replaces another may have found fewer layers.
            server = self._fork_server
            if self._must_confine and (risks := missing_protections(server.protections if server else ())):
                causes = advice_on(server.failures if server else None)
                raise NotConfined("\n".join([f"{risks} Nothing was run that students wrote.", *causes]))
            return self._fork_server

    def start_early(self) -> None:
        """Lets the fork server warm up while the caller does other things. A failure shows at the first run."""

        def start() -> None:
            with suppress(Exception, Cancelled):
                self.fork_server()

        threading.Thread(target=start).start()

    def protections(self) -> tuple[str, ...]:
        """Returns the names of the protections that hold on this machine."""
        fork_server = self.fork_server()
        return fork_server.protections if fork_server else ()

    def require_confinement(self) -> None:
        """Call this before running other people's code. From now on, a missing protection raises `NotConfined`.

        It does nothing if the user has asked to do without, by the sandbox's mode or by `cold`.
        """
        if not self._may_be_unconfined:
            self._owner._must_confine = True
            self.fork_server()

    def run(
        self,
        cells: Sequence[Cell],
        files: Files,
        spec: RunSpec,
        inputs: Mapping[str, SerializedValue] | None = None,
        left_out: Mapping[Step, Failure] | None = None,
        tests: Sequence[PlannedTest] = (),
        series: Sequence[ExperimentSeries] = (),
        is_enough: IsEnough | None = None,
    ) -> Run:
        """Runs the cells, with any tests among them.

        It then calls the function answers on `inputs` and runs the experiments. A single series can be cut short by
        `is_enough`.

        If a step loses the kernel, the notebook is run again without that step. Those in `left_out` are skipped from
        the start.
        """
        protections = self.protections()
        from grader.execution.kernel_run import KernelPass  # nbclient is slow to import, and a rerun may need none.

        steps, test_kernel_steps = steps_of(cells, spec, inputs or {}, tests, series)
        left_out = dict(left_out or {})
        kills: list[Step] = []
        for _ in range(_RERUNS + 1):
            kernel_pass = KernelPass(steps, test_kernel_steps, spec, left_out, is_enough)
            while (lost := self._run_once(kernel_pass, files)) and kernel_pass.killed_in is not None:
                kills.append(kernel_pass.killed_in)
                if kills.count(kills[-1]) > 1 and any(_KILLS.search(step) for step in steps.values()):
                    left_out[kills[-1]] = Failure("crash")  # As some do on Colab, to restart it.
                    break
                if len(kills) > _MOST_KILLS + len(left_out):
                    raise MachineFault("its kernel was killed from outside, perhaps because memory is short")
                kernel_pass = KernelPass(steps, test_kernel_steps, spec, left_out, is_enough)
            if not lost:
                break
        experiments = {
            each.question: merge_results(each, *kernel_pass.experiment_reports.get(each.question, ((), ())))
            for each in series
        }
        return replace(kernel_pass.result(protections), experiments=experiments)

    def _run_once(self, kernel_pass: "KernelPass", files: Files) -> bool:
        """Runs one pass, from a checkpoint kernel if there is one for its first cells.

        Returns whether a kernel was lost.
        """
        fork_server = self.fork_server()
        leading = takewhile(lambda item: isinstance(item[0], CellStep), kernel_pass.steps.items())
        cells = [(step.index, source) for step, source in leading if isinstance(step, CellStep)]
        first_cells = shared_first_cells(cells, files.lesson) if not files.own else {}
        checkpoint = (
            self._checkpoint(first_cells, kernel_pass.spec, files)
            if kernel_pass.left_out.keys().isdisjoint(map(CellStep, first_cells))
            else None
        )
        kernels = [(kernel_pass.spec, Files() if checkpoint else files, checkpoint or fork_server)]
        if checkpoint:
            kernel_pass.go_on_from(checkpoint, first_cells)
        if kernel_pass.test_kernel_steps:
            spec = RunSpec(
                limits=kernel_pass.spec.limits,
                role="test_kernel",
                quiet=True,
                is_as_laid_out=kernel_pass.spec.is_as_laid_out,
            )
            kernels.append((spec, Files({**files.course, **files.private}), fork_server))
        with ExitStack() as stack:
            places = [(stack.enter_context(self._folder(spec, its)), forker) for spec, its, forker in kernels]
            try:
                with self._slots:
                    lost = kernel_pass.run_in(places, self._raise_if_cancelled)
            except MachineFault:
                if checkpoint:  # In case it is the cause.
                    checkpoint.is_retired = True
                raise
            is_short_of_disk = any("[Errno 28]" in failure.message for failure in kernel_pass.failures.values())
            if is_short_of_disk and shutil.disk_usage(self._scratch.name).free < 2**20:
                raise MachineFault("the disk is full")
        if stopped := next((each for each in (fork_server, checkpoint) if lost and each and each.has_stopped()), None):
            raise stopped.failure()
        if (failure := kernel_pass.failures.get(CollectStep())) and failure.stop == "error":
            raise MachineFault(f"the answers could not be collected ({failure.error}: {failure.message})")
        return lost

    def _checkpoint(self, first_cells: Mapping[int, str], spec: RunSpec, files: Files) -> CheckpointKernel | None:
        """Returns a checkpoint kernel that has run these cells, or None if there is none or one isn't worth making."""
        from grader.execution.kernel_run import KernelPass

        fork_server = self.fork_server()
        if not (first_cells and fork_server and "namespaces" in fork_server.layers):
            return None
        words = frozenset().union(*map(words_in, first_cells.values()))
        overrides = tuple(override for override in spec.overrides if override.name in words)
        spec = replace(spec, answer_specs=(), quiet=False, overrides=overrides)

        def make() -> CheckpointKernel | None:
            folder = Path(tempfile.mkdtemp(prefix="", dir=self._scratch.name)).resolve()  # It is there for its forks.
            self._file_store.fill_folder(folder, spec, Files(files.course))
            return KernelPass(
                {CellStep(index): source for index, source in first_cells.items()}, {}, spec, {}
            ).make_checkpoint(folder, fork_server, self._raise_if_cancelled)

        # Whole files serve as a key, since Python hashes each once and first compares by identity.
        key = fork_server, digest(spec), *first_cells.values(), *files.course.items()
        return self._checkpoints.get(key, make, at_once=self._expects_repeats)

    @contextmanager
    def _folder(self, spec: RunSpec, files: Files) -> Iterator[Path]:
        """Provides a temporary folder with a run's files in it."""
        with tempfile.TemporaryDirectory(prefix="", dir=self._scratch.name, ignore_cleanup_errors=True) as name:
            self._file_store.fill_folder(folder := Path(name).resolve(), spec, files)
            yield folder

    def _raise_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled
