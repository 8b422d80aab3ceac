"""Threads that import a library at the same moment, each through another of its modules."""

import subprocess
import sys

import pytest

# The first job is held up just inside the package, until the second has had its chance to enter it too.
RACE = """
import importlib, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from grader.course.dialects.notebook_files import read_nodes
from grader.execution.run_files import Files
from grader.execution.runner import Runner
from grader.common.base import Cell
from grader.common.run_protocol import RunSpec

package, first, second = sys.argv[1:]
assert package not in sys.modules
is_inside = threading.Event()

def hold_up(event, arguments):
    if event == "exec" and not is_inside.is_set():
        if Path(getattr(arguments[0], "co_filename", "")).parts[-2:] == (package, "__init__.py"):
            is_inside.set()
            time.sleep(0.5)

with Runner(modules=()) as runner, ThreadPoolExecutor(2) as threads:
    runner.protections()
    if package == "jupyter_client":
        import nbformat  # Both jobs need it first, and the second must not be late.
    sys.addaudithook(hold_up)
    jobs = [threads.submit(exec, first, globals())]
    assert is_inside.wait(120)
    jobs.append(threads.submit(exec, second, globals()))
    for job in jobs:
        job.result()
"""
RUN = "assert not runner.run([Cell('code', 'a = 1')], Files(), RunSpec()).failures"
# jupytext enters jupyter_client through another module than a run does.
READ = "assert read_nodes(Path('solution.py'))[0]; import jupytext.kernels"


def race(folder, *arguments):
    done = subprocess.run([sys.executable, "-c", RACE, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_one_thread_reads_a_script_while_another_runs_its_first_notebook(tmp_path):
    (tmp_path / "solution.py").write_text("# %%\na = 1\n")
    race(tmp_path, "jupyter_client", READ, RUN)


@pytest.mark.slow
def test_the_imports_that_a_library_makes_for_itself_take_turns_too(tmp_path):
    (package := tmp_path / "circular").mkdir()
    (package / "__init__.py").write_text("from circular.left import LEFT\nfrom circular.right import RIGHT")
    (package / "left.py").write_text("LEFT = 1")
    (package / "right.py").write_text("from circular import LEFT\nRIGHT = 2")
    race(tmp_path, "circular", "importlib.import_module('circular.left')", "importlib.import_module('circular.right')")


def test_a_parse_that_another_interrupts_still_succeeds():
    """A collection in the middle of a parse starts another, as a second thread may."""
    script = """
import ast, gc
from grader.execution.runner import Runner
Runner().close()
collections = []
def parse_too(phase, _):
    collections.append(phase)
    if len(collections) == 21:
        ast.parse("1")
gc.set_threshold(50)
gc.callbacks.append(parse_too)
print(len(ast.parse("x = [f(1 + 2)]\\n" * 500).body))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "500"


def test_reading_a_solution_loads_no_part_of_jupyter_that_grading_never_uses():
    script = (
        "import sys; from grader.execution.runner import Runner; Runner().close(); import jupytext, nbformat\n"
        "nbformat.validate(jupytext.reads('# %%\\n1', 'py:percent'))\n"
        "print(*(name for name, module in sys.modules.items() if module))"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "jsonschema" in loaded
    assert not loaded & {"rfc3987_syntax", "jupyter_server", "jupytext.sync_contentsmanager"}
