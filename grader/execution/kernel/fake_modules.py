"""Fake versions of `google.colab` and `otter`, which notebooks import but which have no work to do at grading."""

import importlib.abc
import importlib.machinery
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.common.run_protocol import Remark, Report


class _Idle:
    """An object that accepts any arguments and has any public attribute."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return _idle_attribute(name)


def _idle_attribute(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return _Idle if name[0].isupper() else lambda *_, **__: None


class FakeModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """An import hook that makes the fake modules.

    They are made only when imported, since notebooks look in `sys.modules` to learn whether they are on Colab.
    """

    def __init__(self, report: Callable[[Report], None], files: Callable[[], dict[str, Path]]) -> None:
        self.report = report
        self.files = files

    def install(self) -> None:
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        is_ours = f"{name}.".startswith(("google.colab.", "otter."))
        if is_ours or (name == "google" and not importlib.machinery.PathFinder.find_spec(name)):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ == "google.colab":
            vars(module)["__getattr__"] = lambda name: (
                _idle_attribute(name) and importlib.import_module(f"google.colab.{name}")
            )
        elif module.__name__ != "google":
            vars(module).update(
                __getattr__=_idle_attribute, mount=lambda *_, **__: self.report(Remark("drive")), upload=self._upload
            )

    def _upload(self, *_: Any, **__: Any) -> dict[str, bytes]:
        """Stands in for Colab's `files.upload()`, and returns the exercise's own files."""
        self.report(Remark("upload"))
        files = sorted(self.files().items(), key=lambda each: each[0].endswith(".py"))
        return {name: path.read_bytes() for name, path in files}
