"""Sets up a notebook's working folder, and finds the course's files for paths that exist only on the student's
computer.

The course's files are links in that folder, and are copied when the notebook writes to them.
"""

import builtins
import functools
import io
import itertools
import os
import re
import shutil
import site
import sqlite3
import sys
import tempfile
import urllib.parse
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

import IPython.core.interactiveshell
import numpy as np

from grader.common.run_protocol import FileSubstituted, Remark, Report

_MOST_LINKS = 500  # A folder of more entries is linked whole, and is read-only.
_NUMBERED = re.compile(r" ?\(\d+\)(?=\.\w+$)")  # Browsers and Colab name a second copy `trips (1).csv`.
_ELSEWHERE = re.compile(r"(?i)([a-z]:|~|/(content|kaggle|users|home|volumes|mnt)\b|(\./)?g?drive/|(\.\./)+input\b)")


class Workspace:
    """The folders of one run: `work` is the notebook's own, `data` has the course's files, and `own` the student's."""

    def __init__(self, folder: Path, report: Callable[[Report], None]) -> None:
        self.work, self.data, self.own = folder / "work", folder / "data", folder / "own"
        self.report = report
        self.names: list[str] = []

    def populate(self, is_as_laid_out: bool) -> None:
        """Puts the files into the working folder, and makes it the home, temporary and import folder.

        A data file is found as `NAME`, `data/NAME` and `../data/NAME`, since students write all three. With
        `is_as_laid_out`, it is found only under the path that it was given.
        """
        os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(self.work)))
        tempfile.tempdir = str(self.work)
        # As in Jupyter: after the standard library, and before what is installed.
        at = next((at for at, each in enumerate(sys.path) if each in site.getsitepackages()), len(sys.path))
        sys.path[at:at] = [str(self.work), ""]
        if self.own.is_dir():
            shutil.copytree(self.own, self.work, copy_function=shutil.copyfile, dirs_exist_ok=True)
        for target in (self.work, *([] if is_as_laid_out else [self.work / "data"])):
            _link(self.data, target)
        for root in (self.data, self.own):
            self.names += sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())

    def redirect_paths(self) -> None:
        """Wraps the functions that open files and addresses. Each `_for_...` method gives a path to use, or None."""
        self._stat = os.stat

        def wrap(owner: Any, name: str, place: Callable[..., Any]) -> Any:
            original = getattr(owner, name)

            @functools.wraps(original)
            def wrapped(*arguments: Any, **options: Any) -> Any:
                if arguments and isinstance(arguments[0], str | os.PathLike | urllib.request.Request):
                    arguments = (place(*arguments, **options) or arguments[0], *arguments[1:])
                return original(*arguments, **options)

            setattr(owner, name, wrapped)
            return wrapped

        builtins.open = vars(IPython.core.interactiveshell)["io_open"] = wrap(io, "open", self._for_open)
        wrap(vars(np.lib)["_datasource"], "open", lambda path, *_, **__: self._for_open(path))
        wrap(sqlite3, "connect", lambda path, *_, **__: self._for_open(path, "r+"))
        # pandas, polars and pyarrow pass each path through this, before code that isn't Python opens it.
        wrap(os.path, "expanduser", self._for_foreign)
        wrap(
            os,
            "stat",
            lambda path, **options: None if options.get("dir_fd") else self._for_foreign(path, must_exist=True),
        )
        for name in ("chdir", "listdir", "makedirs"):
            wrap(os, name, functools.partial(self._for_folder, name))
        wrap(urllib.request, "urlopen", self._for_address)

    def _for_open(self, path: Any, mode: Any = "r", *_: Any, **__: Any) -> str | None:
        """Returns the file to open for this path: a file of the same name if it is missing, or a copy to write to."""
        if not isinstance(text := os.fspath(path), str):
            return None
        writes, whole = bool(set(str(mode)) & set("wax+")), Path(os.path.abspath(text))
        if whole.is_relative_to(self.data):
            whole = self.work / "data" / whole.relative_to(self.data)
        elif not self._exists(text):
            other = self._for_foreign(text) or (None if writes else self._namesake(text))
            if not other:
                return None
            whole = Path(other)
        elif not writes:
            return None
        if writes and whole.is_symlink() and (original := whole.resolve()).is_relative_to(self.data):
            whole.unlink()
            shutil.copyfile(original, whole)
        return str(whole) if writes or self._exists(whole) else None

    def _for_foreign(self, path: Any, must_exist: bool = False) -> str | None:
        """Returns a path in the working folder for one on Drive, on Kaggle or on the student's own computer."""
        if not isinstance(text := os.fspath(path), str) or not _is_foreign(text) or self._exists(text):
            return None
        if (found := self._namesake(text)) or must_exist:
            return found
        name = _parts(text)[-1]
        return str(self.work / name) if "." in name[1:] and not text.startswith("~/.") else None

    def _namesake(self, path: str) -> str | None:
        """Returns the available file whose path ends most like this one, and reports the substitution."""
        parts = _parts(_NUMBERED.sub("", path.casefold()))

        def likeness(name: str) -> int:
            pairs = zip(reversed(_parts(_NUMBERED.sub("", name.casefold()))), reversed(parts), strict=False)
            return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))

        # Libraries look for files of their own, under names that a course may use too.
        is_outside = os.path.isabs(path) and not _is_foreign(path) and not path.startswith(str(self.work.parent))
        if is_outside and (self._exists(os.path.dirname(path)) or path.startswith((sys.prefix, sys.base_prefix))):
            return None
        if not likeness(name := max(self.names, key=likeness, default="")):
            return None
        self.report(FileSubstituted(name))
        return str(self.work / name)

    def _for_folder(self, action: str, path: Any, *_: Any, **__: Any) -> str | None:
        """Returns a folder to use for one that doesn't exist here, as in `os.chdir("/content/drive")`."""
        text = os.fsdecode(path)
        if self._exists(text) or not (action == "chdir" or _is_foreign(text)):
            return None
        if action == "makedirs":
            return tempfile.mkdtemp(prefix=".") + "/made"
        self.report(Remark("folder"))
        inside = self.work / _parts(text)[-1]
        return str(inside if inside.is_dir() else self.work)

    def _for_address(self, address: Any, *_: Any, **__: Any) -> str | None:
        """Returns a `file:` address for a web address, if the exercise has a file of that name."""
        parts = urllib.parse.urlsplit(str(getattr(address, "full_url", address)))
        found = parts.scheme.startswith("http") and self._namesake(urllib.parse.unquote(parts.path).lstrip("/"))
        return Path(found).as_uri() if found else None

    def _exists(self, path: str | Path) -> bool:
        try:
            return bool(self._stat(path))
        except (OSError, ValueError):
            return False


def _parts(path: str) -> list[str]:
    return [each for each in re.split(r"[/\\]", path) if each] or [""]


def _is_foreign(path: str) -> bool:
    is_windows = "\\" in path and os.name == "posix"
    return is_windows or (bool(_ELSEWHERE.match(path)) and not path.startswith((sys.prefix, sys.base_prefix)))


def _link(source: Path, target: Path) -> None:
    """Makes a link in `target` for each file under `source`."""
    target.mkdir(exist_ok=True)
    for path in source.iterdir():
        if path.is_dir() and (
            len(os.listdir(path)) <= _MOST_LINKS or os.name != "posix" or (target / path.name).exists()
        ):
            _link(path, target / path.name)
        elif os.name == "posix":
            (target / path.name).symlink_to(path)
        else:  # Links take a privilege on Windows.
            shutil.copyfile(path, target / path.name)
