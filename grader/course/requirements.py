"""Finds the installed packages that an exercise's code imports, for the `requirements.txt` of a release or a bundle."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib import metadata

from packaging.utils import canonicalize_name

from grader.course.mentioned_files import imports_in
from grader.course.solution import Solution
from grader.execution.package_versions import own_requirements
from grader.notebooks.parsing import statements_in

_PROVIDED = {"grader", "otter", "nose", *sys.stdlib_module_names}  # Grading has stand-ins for otter and nose.
_BY_NAME = re.compile(
    r"""(?m)^[ \t]*%(?:re)?load_ext +([\w.]+)|(?:import_module|__import__|importorskip)\(["']([\w.]+)"""
)
# pandas and plotly import these only when the call is made, and don't install them.
_NEEDED_BY_CALLS = {
    r"\b(read|to)_excel\(": ("openpyxl", "xlrd"),
    r"\b(read|to)_(parquet|feather)\(": ("pyarrow",),
    r"\bread_(html|xml)\(": ("lxml",),
    r"\bto_markdown\(": ("tabulate",),
    r"""\btrendline *= *["'](ols|lowess)""": ("statsmodels",),
}
_providers = cache(metadata.packages_distributions)


def imported_by_students(solution: Solution, files: Mapping[str, bytes]) -> set[str]:
    """Returns the packages that the stub, its public tests and the helper modules in `files` import."""
    stubs = (cell.public_text for cell in solution.cells if cell.kind == "code")
    tests = (test.public_source for test in solution.tests)
    return packages_imported_by([*stubs, *tests], files)


def imported_for_grading(solution: Solution, files: Mapping[str, bytes]) -> set[str]:
    """Returns the packages that the whole solution, all its tests and the helper modules in `files` import."""
    cells = (cell.source for cell in solution.cells if cell.kind == "code")
    tests = (test.source for test in solution.tests)
    return packages_imported_by([*cells, *tests], files) | imported_by_students(solution, files)


def packages_imported_by(sources: Iterable[str], files: Mapping[str, bytes]) -> set[str]:
    """Returns the installed packages that this code imports, but for grader-kit's own dependencies.

    A module whose name one of the course's own `files` has taken doesn't count.
    """
    helpers = {name: content.decode("utf-8-sig", "replace") for name, content in files.items() if name.endswith(".py")}
    taken = _PROVIDED | {name.partition("/")[0].removesuffix(".py") for name in helpers}
    modules = {each for source in (*sources, *helpers.values()) for each in _modules_in(source)}
    found = {name for module in modules if module.partition(".")[0] not in taken for name in _packages_with(module)}
    return {each for each in found if not is_brought_by_grader(each)}


def is_brought_by_grader(package: str) -> bool:
    ours = (re.split(r"[^\w.-]", requirement)[0] for requirement in own_requirements() if "extra ==" not in requirement)
    return canonicalize_name(package) in map(canonicalize_name, ours)


def _modules_in(source: str) -> Iterator[str]:
    """Yields the modules that the code imports at any depth, loads by name, or needs for a call such as
    `read_excel`.
    """
    statements = statements_in(source)
    for node in (each for statement in statements for each in ast.walk(statement)):
        if isinstance(node, ast.Import):
            yield from (name.name for name in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{name.name}" for name in node.names)
    if not statements:  # A cell with a gap in it may be no valid Python.
        yield from imports_in(source)
    yield from (extension or module for extension, module in _BY_NAME.findall(source))
    yield from (module for call, modules in _NEEDED_BY_CALLS.items() if re.search(call, source) for module in modules)


def _packages_with(module: str) -> set[str]:
    """Returns the installed packages that provide a module.

    For a shared name such as `google`, its second part decides.
    """
    parts = tuple(module.split(".")[:2])
    found = set(_providers().get(parts[0], ()))
    if len(found) <= 1 and parts[0] != "google":
        return found
    paths = {each: [path.with_suffix("").parts for path in metadata.files(each) or () if path.name] for each in found}
    owners = {each for each in found if any(path[: len(parts)] == parts for path in paths[each])}
    return owners or {each for each in found if (parts[0], "__init__") in paths[each]}
