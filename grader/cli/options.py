"""Options that commands share, and how their errors reach the user."""

import functools
import gc
import io
import os
import signal
import sqlite3
import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from grader.common.base import GraderError
from grader.execution.import_lock import serialise_imports
from grader.execution.unused_imports import skip_unused_imports

CHECK_FAILED, WRONG_CALL, GRADER_FAILED, INTERRUPTED = 1, 2, 3, 130


class SandboxChoice(StrEnum):
    auto = "auto"
    require = "require"
    partial = "partial"
    off = "off"


CourseOption = Annotated[
    Path | None,
    typer.Option("--course", metavar="DIR", help="Default: this folder if it holds solutions/, else the bundled kit."),
]
OutOption = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="The folder of the gradebook, results and feedback.")
]
JobsOption = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, metavar="N", help="Notebooks at a time. Default: one a core.")
]
GroupsOption = Annotated[
    Path | None, typer.Option("--groups", metavar="FILE", help="A CSV of groups whose members share one grade.")
]
JunitOption = Annotated[Path | None, typer.Option("--junit", metavar="FILE", help="Also write JUnit XML.")]
ExercisesOption = Annotated[
    list[str] | None, typer.Option("--exercise", metavar="NAME", help="Only this one; may be repeated.")
]


def cores() -> int:
    """Returns the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def with_error_messages(command: Callable[..., None]) -> Callable[..., None]:
    """Wraps a command so that an error ends it with a message and the documented exit status, not a traceback.

    The wrapper also makes the few settings that every command's process needs.
    """

    @functools.wraps(command)
    def guarded(*arguments: Any, **options: Any) -> None:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and the cores are for kernels.
        gc.set_threshold(20_000)  # Imports make many objects, and no garbage.
        serialise_imports()
        skip_unused_imports()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return command(*arguments, **options)
        except GraderError as error:
            status, message = WRONG_CALL, f"Error: {error}"
        except KeyboardInterrupt:
            status, message = INTERRUPTED, "Stopped. Nothing is lost: the same command goes on from here."
        except typer.Exit:
            raise
        except (OSError, sqlite3.Error, RuntimeError) as error:
            status, message = (
                GRADER_FAILED,
                f"Error: {error}. What was finished is saved; mend that and run the same command again.",
            )
        except Exception as error:
            from grader.execution.package_versions import own_requirements, unmet

            if not (problems := unmet(own_requirements())):
                raise
            status, message = GRADER_FAILED, f"Error: {error}. The likely cause: {'; '.join(problems)}."
        from grader.cli.output.terminal import say

        say(message, "red", errors=True)
        raise typer.Exit(status)

    return guarded
