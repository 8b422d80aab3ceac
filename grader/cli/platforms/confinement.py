"""How an autograder confines student code on a platform's machine, which is often a container."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from grader.execution.protections import NotConfined, SandboxMode, missing_protections
from grader.execution.runner import Runner


@contextmanager
def confined_runner(runner: Runner, script: str) -> Iterator[Runner]:
    """Closes the runner's secrets to other users while it is in use, and exits if a protection is missing.

    In a container, each kernel may be confined only by having a user of its own. `script` names the autograder's file
    in which the instructor can ask to go on without a protection. What is printed here goes to the platform's log.
    """
    with ExitStack() as stack:
        for path in runner.secrets if sys.platform == "linux" and os.geteuid() == 0 else ():
            with suppress(OSError):  # The runner finds out whether it is then open.
                path.chmod((mode := stat.S_IMODE(path.stat().st_mode)) & ~0o077)
                stack.callback(path.chmod, mode)
        stack.enter_context(runner)
        try:
            runner.require_confinement()
        except NotConfined as refusal:
            sys.exit(
                f"{refusal}\nTo go on, download the submissions and grade them on your own machine. Or, if you trust"
                f" every notebook, change `--sandbox require` to `--sandbox partial` in {script}."
            )
        if risks := missing_protections(runner.protections()):
            print(risks)
        yield runner


def sandbox_mode(arguments: Sequence[str]) -> SandboxMode:
    """Reads the `--sandbox MODE` with which an autograder's script ends its command."""
    match list(arguments[-2:]):
        case ["--sandbox", "partial"]:
            return "partial"
        case ["--sandbox", "off"]:
            return "off"
    return "require"
