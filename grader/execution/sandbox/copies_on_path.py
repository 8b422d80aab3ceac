"""Finds solutions, notebooks and results in the folders on Python's path, so that the sandbox can hide them.

Student code may read those folders in order to import from them. `PYTHONPATH`, an editable install or `pip install .`
can put much else there: last year's course, a backup, a repository's history or the class's notebooks.
"""

import os
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

_SOLUTION = re.compile(rb"^[ \t]*(#[# ]*BEGIN SOLUTION|from grader\.author import)|# SOLUTION[ \r]*$", re.MULTILINE)
_PRIVATE_NAMES = (".git", ".hg", ".svn", ".ipynb_checkpoints", "gradebook.sqlite", "gradebook.db")
_SCRIPT = re.compile(r".*\.py\b.*")  # With an editor's backups, such as lab.py~ and lab.py.orig.
_NOTEBOOK = re.compile(r"(?i).*\.ipynb\b.*")
_MODULES = (".py", ".so")


def private_paths_in(folder: str, skipped: Collection[str]) -> list[str]:
    """Returns what must be hidden in one folder of Python's path. Nothing in `skipped` is searched."""
    published = {os.path.join(folder, name) for name in _published_names(Path(folder))}
    return _search(folder, {*skipped, *published}, in_package=False)[0]


def _published_names(folder: Path) -> Iterator[str]:
    """Name the entries that came from a package index. They are public, and too many to read at every start."""
    for details in folder.glob("*.dist-info"):
        with suppress(OSError):
            if not (details / "direct_url.json").exists() or (details / "INSTALLER").read_bytes().strip() == b"conda":
                first_parts = re.findall(rb"^[^/,\n]+", (details / "RECORD").read_bytes(), re.MULTILINE)
                yield from map(os.fsdecode, set(first_parts))


def _search(folder: str, skipped: Collection[str], in_package: bool) -> tuple[list[str], bool]:
    """Returns the paths to hide in a folder, and whether something in it is left to import."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return [], False
    names = {entry.name for entry in entries}
    in_package = in_package or "__init__.py" in names
    hidden, has_modules = [], False
    for entry in entries:
        if entry.path in skipped or entry.is_symlink() or entry.name == "__pycache__":
            has_modules |= entry.name != "__pycache__"
        elif _is_private(entry) or ("grader.toml" in names and entry.name in ("solutions", "data")):
            hidden.append(entry.path)
            hidden += map(str, Path(folder, "__pycache__").glob(f"{entry.name.removesuffix('.py')}.*.pyc"))
        elif not entry.is_dir():
            has_modules |= entry.name.endswith(_MODULES)
        elif any(os.path.exists(os.path.join(entry.path, sign)) for sign in ("pyvenv.cfg", "conda-meta")):
            has_modules = True  # A whole environment.
        else:
            inside, is_needed = _search(entry.path, skipped, in_package)
            has_modules |= is_needed
            # What lies beside a notebook, such as its results, goes with it, unless it may be a package's own data.
            hidden += [entry.path] if inside and not (is_needed or in_package) else inside
    return hidden, has_modules


def _is_private(entry: os.DirEntry[str]) -> bool:
    if entry.name in _PRIVATE_NAMES or _NOTEBOOK.fullmatch(entry.name):
        return True
    with suppress(OSError, zipfile.BadZipFile):
        if entry.is_file() and _SCRIPT.fullmatch(entry.name):
            return bool(_SOLUTION.search(Path(entry.path).read_bytes()))
        if entry.is_file() and entry.name.endswith(".zip"):
            with zipfile.ZipFile(entry.path) as archive:
                return any(_NOTEBOOK.fullmatch(name) or "solutions/" in name for name in archive.namelist())
    return False
