"""Grades on the workers of a Dask scheduler. They share no disk with the grader or with each other."""

import logging
import os
import platform
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
from distributed import Client, Status, WorkerPlugin, get_worker

from grader.common.base import Cell, GraderError
from grader.common.results import GradedSubmission
from grader.execution.protections import NotConfined, SandboxMode
from grader.execution.runner import Runner
from grader.gradebook.class_grading.batch import Pool, Submit
from grader.grading.submission_grader import SubmissionGrader
from grader.marking.keys import Bundle

_CONNECT_SECONDS = 5
_POLL_SECONDS = 2
_PATIENCE_SECONDS = 600  # A batch system may take a while to start workers.
_WAYS_TO_GO_ON = (
    "Start the worker on a machine where `grader doctor` passes or, if you trust every notebook, grade with"
    " `--sandbox partial`."
)
_LIBRARIES = ("grader-kit", "numpy", "pandas", "scipy", "scikit-learn", "matplotlib")


def versions() -> dict[str, str]:
    return {
        "Python": ".".join(platform.python_version_tuple()[:2]),
        **{name: metadata.version(name) for name in _LIBRARIES},
    }


class _GraderPlugin(WorkerPlugin):
    """Sets a worker up to grade. Dask sends it to each worker once, also to those that join later.

    A worker that has the right versions and a sandbox then offers a resource with the plugin's name, which the tasks
    require.
    """

    def __init__(
        self, bundles: Mapping[str, Bundle], sandbox: SandboxMode, secrets: Sequence[Path], modules: Sequence[str]
    ) -> None:
        self.modules = list(modules)
        self.name = f"grader-{uuid.uuid4().hex}"
        self.packed = msgspec.msgpack.encode(bundles)
        self.versions = versions()
        self.sandbox = sandbox
        self.secrets = [str(secret) for secret in secrets]
        self.refusal = ""

    async def setup(self, worker: Any) -> None:
        differing = [
            f"{name} {ours} (the key has {self.versions[name]})"
            for name, ours in versions().items()
            if ours != self.versions[name]
        ]
        # The fork server is a fresh process, so nothing is forked from Dask's threads.
        secrets = [Path(each) for each in (*self.secrets, worker.local_directory) if os.path.exists(each)]
        self.runner = Runner(secrets, self.sandbox, modules=self.modules)
        try:
            if differing:
                raise GraderError(f"It has {', '.join(differing)}.")
            await worker.loop.run_in_executor(None, self.runner.protections)
            await worker.loop.run_in_executor(None, self.runner.require_confinement)
        except NotConfined as error:
            self.refusal = f"{error}\n{_WAYS_TO_GO_ON}"
            return
        except (GraderError, RuntimeError) as error:
            self.refusal = str(error)
            return
        bundles = msgspec.msgpack.decode(self.packed, type=dict[str, Bundle])
        self.graders = {name: SubmissionGrader(self.runner, bundle) for name, bundle in bundles.items()}
        await worker.set_resources(**{self.name: worker.state.nthreads})
        if worker.status == Status.running:  # Only when a worker starts to run does Dask look at the tasks that wait.
            worker.status = Status.paused
            worker.status = Status.running

    def teardown(self, worker: Any) -> None:
        self.runner.close()


def _grade(
    plugin_name: str, exercise: str, cells: Sequence[Cell], student_files: Mapping[str, bytes]
) -> GradedSubmission:
    plugin: Any = get_worker().plugins[plugin_name]
    graded: GradedSubmission = plugin.graders[exercise].grade(cells, student_files)
    return graded


def _state(plugin_name: str, dask_worker: Any) -> tuple[str, str, int]:
    """Runs on a worker, and returns its name, its reason for refusing if it has one, and its number of threads for
    grading.
    """
    plugin = dask_worker.plugins.get(plugin_name)
    return (
        str(dask_worker.name),
        getattr(plugin, "refusal", ""),
        dask_worker.state.total_resources.get(plugin_name, 0),
    )


@contextmanager
def cluster_pool(
    address: str, sandbox: SandboxMode, secrets: Sequence[Path], modules: Sequence[str], warn: Callable[[str], None]
) -> Iterator[Pool]:
    """Connects to the scheduler at `address`, and provides a pool that grades on its workers."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):  # Differing versions are reported below, by worker.
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError):
        raise GraderError(
            f"No Dask scheduler answers at {address}. Check the address, and that it is running."
        ) from None

    @contextmanager
    def pool(bundles: Mapping[str, Bundle], only_samples: bool) -> Iterator[tuple[Submit, Callable[[], int]]]:
        plugin = _GraderPlugin(bundles, "partial" if only_samples and sandbox == "auto" else sandbox, secrets, modules)
        executor = client.get_executor(resources={plugin.name: 1}, pure=False, retries=2)
        try:
            client.register_plugin(plugin)
            yield (
                lambda name, cells, student_files: executor.submit(_grade, plugin.name, name, cells, student_files),
                _Workers(client, plugin.name, warn).most_in_flight,
            )
        except ImportError as error:
            raise GraderError(f"A worker lacks grader-kit: {error}. Install the same version on each.") from None
        finally:
            executor.shutdown(wait=False)
            with suppress(Exception):  # The scheduler may be gone.
                if client.status == "running":
                    client.unregister_worker_plugin(plugin.name)

    with client:
        yield pool


class _Workers:
    """Keeps count of the workers that can grade, and names those that can't."""

    def __init__(self, client: Client, plugin_name: str, warn: Callable[[str], None]) -> None:
        self.client = client
        self.plugin_name = plugin_name
        self.warn = warn
        self.warned: set[str] = set()
        self.threads = 0
        self.last_polled = 0.0
        self.last_had_workers = time.monotonic()

    def most_in_flight(self) -> int:
        """Returns how many submissions to keep under way. Raises `GraderError` if no worker can or will grade."""
        if self.client.status != "running":
            raise GraderError("The scheduler has gone away. The results so far are saved; run the same command again.")
        if (now := time.monotonic()) > self.last_polled + _POLL_SECONDS:
            self.last_polled = now
            states = self.client.run(_state, self.plugin_name, on_error="ignore").values()
            refusals = [f"Worker {name} is refused. {refusal}" for name, refusal, _ in states if refusal]
            if refusals and len(refusals) == len(states):
                raise GraderError("\n".join([*refusals, "No worker is left to grade."]))
            self.threads = sum(threads for *_, threads in states)
            self.last_had_workers = now if self.threads else self.last_had_workers
            if now > self.last_had_workers + _PATIENCE_SECONDS:
                raise GraderError(
                    f"The scheduler has had no worker for {_PATIENCE_SECONDS // 60} minutes. The results so far are"
                    " saved."
                )
            for message in {
                *refusals,
                *([] if states else ["The scheduler has no worker yet; waiting for one."]),
            } - self.warned:
                self.warned.add(message)
                self.warn(message)
        return 2 * int(self.threads) + 1
