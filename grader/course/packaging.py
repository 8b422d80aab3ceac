"""Packs this grader and the versions of its dependencies, so that the same can be installed elsewhere."""

import ast
import base64
import hashlib
import io
import platform
import sys
import zipfile
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from string import Template

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from grader.common.base import Cell, GraderError
from grader.common.paths import PACKAGE
from grader.notebooks.parsing import statements_in

PYTHON = ".".join(platform.python_version_tuple()[:2])


def boilerplate(name: str, **values: str) -> bytes:
    """Returns one of the files in `grader/boilerplate`, with its `$names` filled in."""
    return Template((PACKAGE / "boilerplate" / name).read_text("utf-8")).safe_substitute(values, python=PYTHON).encode()


def zipped(files: Mapping[str, bytes], executable: Iterable[str] = ()) -> bytes:
    """Returns a zip of these files. The same files always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, (0o100755 if name in executable else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def installation(extra: Iterable[str]) -> dict[str, bytes]:
    """Returns a `requirements.txt` with the versions that are installed here, and the grader's wheel that it names."""
    name, wheel = own_wheel()
    lines = ["# Install from this folder: pip install -r requirements.txt", f"./vendor/{name}", *_pins(extra)]
    return {"requirements.txt": "\n".join([*lines, ""]).encode(), f"vendor/{name}": wheel}


def packages_for(cells: Iterable[Cell]) -> dict[str, str]:
    """Returns the installed package for each module that the cells import outside any block."""
    statements = [statement for cell in cells if cell.kind == "code" for statement in statements_in(cell.source)]
    names = [one.name for statement in statements if isinstance(statement, ast.Import) for one in statement.names]
    names += [statement.module or "" for statement in statements if isinstance(statement, ast.ImportFrom)]
    roots = sorted({name.partition(".")[0] for name in names} - {"grader", *sys.stdlib_module_names})
    return {root: min(_packages()[root]) for root in roots if root in _packages()}


_packages = cache(metadata.packages_distributions)


def own_wheel() -> tuple[str, bytes]:
    """Returns the name and content of a wheel of this grader.

    It lacks the bundled kit, whose solutions a course may use.
    """
    installed = metadata.distribution("grader-kit")
    stem = f"grader_kit-{installed.version}"
    paths = (path.relative_to(PACKAGE.parent) for path in sorted(PACKAGE.rglob("*")) if path.is_file())
    files = {
        path.as_posix(): (PACKAGE.parent / path).read_bytes()
        for path in paths
        if not {"kit", "__pycache__"} & set(path.parts)
    }
    files[f"{stem}.dist-info/METADATA"] = (installed.read_text("METADATA") or "").partition("\n\n")[0].encode() + b"\n"
    files[f"{stem}.dist-info/entry_points.txt"] = (installed.read_text("entry_points.txt") or "").encode()
    files[f"{stem}.dist-info/WHEEL"] = (
        b"Wheel-Version: 1.0\nGenerator: grader-kit\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    record = [
        f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip('=')},{len(content)}\n"
        for name, content in files.items()
    ]
    files[f"{stem}.dist-info/RECORD"] = "".join([*record, f"{stem}.dist-info/RECORD,,\n"]).encode()
    return f"{stem}-py3-none-any.whl", zipped(files)


def _pins(extra: Iterable[str]) -> list[str]:
    """Returns a pinned requirement for each dependency of grader-kit and of the `extra` packages, at any depth."""
    pins: dict[str, str] = {}
    try:
        waiting = [Requirement(each) for each in (*(metadata.requires("grader-kit") or ()), *extra)]
        while waiting:
            need = waiting.pop()
            name = canonicalize_name(need.name)
            if (need.marker and not need.marker.evaluate({"extra": ""})) or (name in pins and need.marker):
                continue
            if name not in pins:
                waiting += map(Requirement, metadata.requires(name) or ())
            pins[name] = f"{name}=={metadata.version(name)}" + (f"; {need.marker}" if need.marker else "")
    except (metadata.PackageNotFoundError, InvalidRequirement) as error:
        raise GraderError(
            f"The requirements can't be pinned: {error}. Install here all that grader.toml lists."
        ) from None
    return sorted(pins.values())
