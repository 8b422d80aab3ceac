"""`grader check` and `grader doctor`, the two commands that need no course."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import CHECK_FAILED, JunitOption
from grader.common.base import GraderError
from grader.common.results import Result


def check(
    paths: Annotated[list[Path], typer.Argument(metavar="NOTEBOOK...", help="Saved notebooks, or folders of them.")],
    junit: JunitOption = None,
) -> None:
    """Check your notebook before you hand it in: it is run from top to bottom in a fresh kernel."""
    from grader.cli.output.ci import report_to_ci
    from grader.cli.output.terminal import say, show_one
    from grader.cli.self_check import NoKey, check_notebook, is_passed, left_out, open_notebook
    from grader.execution.runner import Runner
    from grader.notebooks.reading import Unreadable

    results = []
    with Runner() as runner:
        for path in (
            each for given in paths for each in (sorted(given.glob("*.ipynb")) if given.is_dir() else [given])
        ):
            try:
                notebook, key = open_notebook(path)
            except Unreadable as error:
                if path in paths or not isinstance(error, NoKey):  # A folder may hold scratch notebooks too.
                    results.append(Result(path.stem, str(path), status="unreadable", notes=(str(error),)))
                    show_one(results[-1])
                continue
            results.append(result := check_notebook(path, notebook, key, runner))
            show_one(result)
            checked = [mark for mark in result.questions if mark.is_checked]
            passed = sum(mark.verdict in ("correct", "to_review") for mark in checked)
            say(f"{passed} of {len(checked)} checks pass. {left_out(key)}\n", "bold")
    if not results:
        raise GraderError(f"No exercise notebook was found in {', '.join(map(str, paths))}.")
    report_to_ci(results, junit)
    if not all(result.status == "graded" and is_passed(result) for result in results):
        raise typer.Exit(CHECK_FAILED)


def doctor() -> None:
    """Try out each protection against student code, and print which ones hold on this machine."""
    from grader.cli.output.terminal import say
    from grader.execution.doctor import try_protections
    from grader.execution.protections import missing_protections
    from grader.execution.runner import Runner
    from grader.execution.sandbox.advice import advice_on

    with Runner([Path.cwd()] if Path("solutions").is_dir() else []) as runner:
        findings = []
        for name, held in try_protections(runner):
            findings.append(held)
            say(f"{'holds  ' if held else 'MISSING'}  {name}", "green" if held else "red")
        fork_server = runner.fork_server()
        say(f"Layers in use: {', '.join(fork_server.layers) if fork_server and fork_server.layers else 'none'}.")
        if risks := missing_protections(runner.protections()):
            findings.append(False)
            say(f"{risks} So `grader grade` refuses to run submissions, unless --sandbox allows it.", "red")
    if all(findings) and fork_server and fork_server.failures:
        say("They are enough, so the following is only for a second line of defence.")
    for advice in advice_on(fork_server.failures if fork_server else None):
        say(advice)
    if not all(findings):
        raise typer.Exit(CHECK_FAILED)
