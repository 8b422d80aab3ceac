"""Which paths student code may read: the Python installation and system programs, less what is hidden."""

import os
import site
import sys
from collections.abc import Collection, Iterable

from msgspec import Struct

from grader.common.paths import PACKAGE
from grader.execution.sandbox.copies_on_path import private_paths_in

DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "pyvenv.cfg")
_SYSTEM = (
    *("/etc/ld.so.cache", "/etc/alternatives", "/etc/localtime", "/etc/fonts", "/etc/mime.types", "/etc/passwd"),
    *("/etc/matplotlibrc", "/sys/devices/system/cpu", "/nix/store"),
)


class View(Struct, frozen=True):
    """What a kernel may read: everything under `roots`, except `hidden`."""

    roots: tuple[str, ...]
    hidden: tuple[str, ...]  # Each lies inside a root. One may be made only later, as the output folder is.
    copies: tuple[str, ...] = ()  # The private paths that were found by searching the folders on Python's path.


def view_without(secrets: Iterable[str]) -> View:
    """Returns the view for this Python installation, with the `secrets` and any stray course files hidden."""
    prefixes = {"/", "/usr", "/usr/local", sys.prefix, sys.base_prefix}
    wanted = [os.path.join(prefix, part) for prefix in prefixes for part in _PARTS]
    wanted += [*_SYSTEM, str(PACKAGE), *site.getsitepackages()]
    # With an editable install the path holds the grader's whole checkout, solutions and all.
    wanted += [os.path.abspath(path) for path in sys.path if path and os.path.realpath(path) != str(PACKAGE.parent)]
    hidden = set(map(os.path.realpath, secrets))
    present = [path for path in wanted if os.path.exists(path) and os.path.realpath(path) not in hidden]
    roots = _outermost({*present, *map(os.path.realpath, present)})
    folders = library_folders(roots)
    # An editable install leaves a copy of the kit among the libraries.
    packages = {str(PACKAGE), *(os.path.join(folder, PACKAGE.name) for folder in folders)}
    searched = set(folders) - packages - {os.path.dirname(os.path.realpath(os.__file__))}
    copies = {path for each in searched for path in private_paths_in(each, skipped={*hidden, *folders, *packages})}
    hidden |= copies | {kit for package in packages if os.path.isdir(kit := os.path.join(package, "kit"))}
    inside = {path for path in hidden if any(is_inside(path, root) for root in roots)}
    return View(roots, _outermost(inside), tuple(sorted(copies)))


def library_folders(roots: Collection[str]) -> list[str]:
    """Lists the folders inside these roots from which student code imports."""
    folders = {os.path.realpath(path) for path in (*sys.path, str(PACKAGE)) if path and os.path.isdir(path)}
    return sorted(folder for folder in folders if any(is_inside(f"{folder}/", root) for root in roots))


def is_inside(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip("/") + "/")


def _outermost(paths: set[str]) -> tuple[str, ...]:
    return tuple(sorted(path for path in paths if not any(is_inside(path, other) for other in paths)))
