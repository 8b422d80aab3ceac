"""Gets hold of the notebook in which `submit` was called. A kernel can't see its notebook, but only the saved file.

So the front end is asked to save first. Where it doesn't, the file is compared with the code that has been run.
"""

import json
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from IPython.core.getipython import get_ipython
from IPython.display import display

from grader.common.base import Cell, GraderError
from grader.common.site_protocol import is_no_work
from grader.common.wording import code, counted
from grader.notebooks.reading import Unreadable, read_notebook
from grader.student import api

_SAVE_SECONDS = 4
# Jupyter has no message by which a kernel asks for a save, so this presses the keys for it.
_PRESS_SAVE = """
const onMac = /Mac|iP/.test(navigator.platform);
const keys = {key: "s", code: "KeyS", keyCode: 83, ctrlKey: !onMac, metaKey: onMac, bubbles: true, cancelable: true};
document.body.dispatchEvent(new KeyboardEvent("keydown", keys));
"""


class SavedNotebook(NamedTuple):
    """A notebook's file. `caution` says how old it is, unless it is known to be what the student sees."""

    path: Path
    content: bytes
    caution: str = ""


def notebook_to_hand_in(named: str | Path | None) -> SavedNotebook:
    """Returns the `named` notebook, or else this one. Raises `GraderError` if this one has unsaved work."""
    if not named and (live := _from_colab()):
        return live
    path = Path(api.first_folder, named) if named else _own_path()
    if not path.is_file():
        raise GraderError(f"There is no file {code(str(path))}.")
    is_this_one = not named or path.resolve() in [
        Path(api.first_folder, each).resolve() for each in api.notebook_paths()
    ]
    if is_this_one and (content := _saved_on_request(path)):
        return SavedNotebook(path, content)
    content, seconds = path.read_bytes(), max(0, int(time.time() - path.stat().st_mtime))
    age = counted(seconds // 60, "minute") if seconds >= 60 else counted(seconds, "second")
    if is_this_one and (unsaved := _run_since_saving(_cells(content))):
        raise GraderError(
            f"{code(path.name)} was saved {age} ago, and lacks code that you have run since, such as "
            f"{code(unsaved[-1], 80)}."
            " Save the notebook, and run this cell again."
        )
    caution = f"It is {code(path.name)} as it was saved {age} ago. Whatever you have typed since is not in it."
    return SavedNotebook(path, content, caution)


def _from_colab() -> SavedNotebook | None:
    """Returns the notebook as it stands in Colab, which keeps no file beside the kernel but hands it over if asked."""
    with suppress(Exception):
        reply = sys.modules["google.colab._message"].blocking_request("get_ipynb", request="", timeout_sec=60)
        return SavedNotebook(Path(api.first_folder, "notebook.ipynb"), json.dumps(reply["ipynb"]).encode())
    return None


def _own_path() -> Path:
    """Returns the file that the front end names or, after a rename, the one with most of the code that has run."""
    for path in api.notebook_paths():
        for candidate in (Path(api.first_folder, path), Path(api.first_folder, path.name)):
            if candidate.is_file():
                return candidate
    has_run = set(map(_essence, _history())) - {""}
    shared = {
        path: len(has_run & {_essence(cell.source) for cell in _cells(path.read_bytes())})
        for path in Path(api.first_folder).glob("*.ipynb")
    }
    best = [path for path, count in shared.items() if count and count == max(shared.values())]
    if len(best) != 1:
        raise GraderError(
            "This notebook's file wasn't found for sure. Save it and name it, as in `submit(notebook='hw1.ipynb')`,"
            " or download it and upload it on the course's site."
        )
    return best[0]


def _saved_on_request(path: Path) -> bytes:
    """Asks Jupyter to save the notebook, and returns the file's bytes if it is then written in full, or else none."""
    if not get_ipython() or "JPY_SESSION_NAME" not in os.environ or "__vsc_ipynb_file__" in api.namespace():
        return b""
    before, give_up = path.stat().st_mtime_ns, time.monotonic() + _SAVE_SECONDS
    output = display({"application/javascript": _PRESS_SAVE, "text/plain": ""}, raw=True, display_id=True)
    try:
        while time.monotonic() < give_up:
            time.sleep(0.03)
            with suppress(OSError):
                if path.stat().st_mtime_ns != before and _cells(content := path.read_bytes()):
                    return content
        return b""
    finally:
        output.update({"text/plain": ""}, raw=True)


def _run_since_saving(cells: Sequence[Cell]) -> list[str]:
    """Returns the code that ran after the last run that the saved file knows of, and that the file doesn't hold."""
    history, saved = list(map(_essence, _history())), {_essence(cell.source) for cell in cells}
    known = [cell.count for cell in cells if cell.count < len(history) and history[cell.count] == _essence(cell.source)]
    return [source for source in history[max(known, default=0) + 1 :] if source and source not in saved]


def _history() -> list[str]:
    """Returns the code of each cell that has run in this kernel, at the index of its execution count."""
    shell = get_ipython()
    return list(shell.history_manager.input_hist_raw) if shell and shell.history_manager else []


def _essence(source: str) -> str:
    """Returns a cell's code without the lines that only hand in, which needn't be saved."""
    return "\n".join(line for line in source.strip().splitlines() if not is_no_work(line))


def _cells(content: bytes) -> Sequence[Cell]:
    with suppress(Unreadable):
        return read_notebook(content).cells
    return ()
