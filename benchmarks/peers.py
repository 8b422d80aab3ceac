"""The same class, put through other tools for the benchmark. Each gets two processes, as the grader does."""

import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from grader.student import practice_key
from grader.values.conversion import restore
from tests.support.notebooks import ROOT, NotebookCode

_SETUP = f"def data_file(name):\n    return {str(ROOT / 'data')!r} + '/' + name"
_ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_NBCLIENT = """
import sys, nbformat, nbclient
for path in sys.argv[1:]:
    nbclient.NotebookClient(nbformat.read(path, 4), allow_errors=True).execute()
"""
_BARE = """
import gc, json, os, sys, warnings
import matplotlib; matplotlib.use("agg"); warnings.simplefilter("ignore")
import matplotlib.pyplot, pandas, sklearn.linear_model, sklearn.metrics, sklearn.model_selection
gc.freeze()
for path in sys.argv[1:]:
    if not os.fork():
        names = {}
        for cell in json.load(open(path))["cells"]:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), names)
        os._exit(0)
    assert os.wait()[1] == 0
"""


def _source(cell):
    return _SETUP if "grader-key" in cell.source else cell.source


def _notebook(cells):
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return new_notebook(cells=cells, metadata={"kernelspec": kernelspec})


def _run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, "\n".join(line for line in done.stderr.splitlines() if "| INFO]" not in line)


def _in_two(task):
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(task, (0, 1)))


def _with_script(script, folder, works):
    folder.mkdir()
    paths = [folder / f"{number}.ipynb" for number in range(len(works))]
    for work, path in zip(works, paths, strict=True):
        kept = [cell for cell in work.cells() if not cell.source.startswith("check(")]
        nbformat.write(
            _notebook([(new_code_cell if each.kind == "code" else new_markdown_cell)(_source(each)) for each in kept]),
            path,
        )
    _in_two(lambda half: _run([sys.executable, "-c", script, *paths[half::2]], env=_ONE_THREAD))


def plain_nbclient(folder, works):
    _with_script(_NBCLIENT, folder, works)


def bare_cells(folder, works):
    _with_script(_BARE, folder, works)


def _assertions(source, key):
    """A check cell as nbgrader's users would write it."""
    lines = []
    for question in (each for each in key.questions if f'"{each.id}"' in source):
        right = question.expected and restore(question.right)
        if question.kind == "function":
            for arguments, result in zip(map(restore, question.inputs), right, strict=True):
                texts = [
                    f"pd.DataFrame({each.to_dict()!r})"
                    if hasattr(each, "columns")
                    else f"np.array({each.tolist()!r})"
                    if hasattr(each, "shape")
                    else repr(each)
                    for each in arguments
                ]
                lines.append(f"assert np.isclose({question.id}({', '.join(texts)}), {result!r})")
        elif question.expected:
            lines.append(
                f"assert {question.id} == {right!r}"
                if question.options
                else f"assert np.isclose({question.id}, {right!r})"
            )
    return "\n".join(lines)


def _for_nbgrader(work):
    key, cells = practice_key.key_in(work.cells()), []
    for node, cell in zip(work.nodes, work.cells(), strict=True):
        is_check = cell.source.startswith("check(")
        source = _assertions(cell.source, key) if is_check else _source(cell)
        marks = {
            "schema_version": 3,
            "grade_id": node["id"],
            "grade": is_check,
            "solution": not is_check,
            "locked": is_check,
        }
        is_marked = is_check or "# Your code here" in work.blank.get(node["id"], "")
        metadata = {"nbgrader": marks | ({"points": 1} if is_check else {})} if is_marked else {}
        if source:
            cells.append((new_code_cell if cell.kind == "code" else new_markdown_cell)(source, metadata=metadata))
    return _notebook(cells)


def prepared_nbgrader(folder, works, python):
    """Sets up a course for each half of the class, and returns what there is to time."""
    exercises = sorted({work.exercise for work in works})
    environment = _ONE_THREAD | {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}

    def nbgrader(half, *commands):
        for command, exercise in ((command, exercise) for command in commands for exercise in exercises):
            _run([python, "-m", "nbgrader", command, exercise], cwd=folder / str(half), env=environment)

    def write(path, work):
        path.mkdir(parents=True)
        nbformat.write(_for_nbgrader(work), path / "work.ipynb")

    for half in (0, 1):
        for exercise in exercises:
            write(folder / str(half) / "source" / exercise, NotebookCode(exercise).solved())
        for number, work in enumerate(works[half::2]):
            write(folder / str(half) / "submitted" / f"s{number}" / work.exercise, work)
        # Over TCP, two nbgraders can pick the same free port.
        settings = {"KernelManager": {"transport": "ipc", "ip": str(folder / f"kernel{half}")}}
        (folder / str(half) / "nbgrader_config.json").write_text(json.dumps(settings))
    _in_two(lambda half: nbgrader(half, "generate_assignment"))

    def run():
        _in_two(lambda half: nbgrader(half, "autograde", "generate_feedback"))
        assert len(list(folder.glob("*/feedback/*/*/*.html"))) == len(works)
        passed, tests = (
            sqlite3.connect(folder / "0" / "gradebook.db")
            .execute("SELECT sum(auto_score), count(*) FROM grade")
            .fetchone()
        )
        assert 0.5 < passed / tests < 1, "nbgrader did not mark these notebooks as it should"

    return run
