"""Reads the settings of an nbgrader course that matter to marks and to what students get. The file is never run."""

import ast
import json
import operator
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from grader.common.base import GraderError
from grader.course.dialects import nbgrader

NO_LIMIT_SECONDS = 3600  # In place of no limit at all, since one endless loop must not hold up a class.
_EXECUTORS = ("NotebookClient", "ExecutePreprocessor", "Execute")  # A later one overrides an earlier.
# These change marks, and have no counterpart here. Each is listed with the values that change nothing.
_NOT_APPLIED: dict[str, tuple[object, ...]] = {
    "LateSubmissionPlugin.penalty_method": ("none",),
    "AssignLatePenalties.plugin_class": (),
    "Autograde.autograde_preprocessors": (),
    "Autograde.sanitize_preprocessors": (),
    "Autograde.pre_convert_hook": (None,),
    "Autograde.post_convert_hook": (None,),
    "GenerateAssignment.preprocessors": (),
    **{f"{executor}.timeout_func": (None,) for executor in _EXECUTORS},
    **{f"{executor}.extra_arguments": ([],) for executor in _EXECUTORS},
    **{f"{executor}.skip_cells_with_tag": ("skip-execution",) for executor in _EXECUTORS},
}
_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.FloorDiv: operator.floordiv}
_COMPUTED = object()  # A value that only running the file would give.


def settings_in(folder: Path) -> dict[str, Any]:
    """Returns a course's settings by names such as `Execute.timeout`.

    As in nbgrader, the JSON file overrides the other.
    """
    settings: dict[str, Any] = {}
    for file in (folder / "nbgrader_config.py", folder / "nbgrader_config.json"):
        try:
            if file.is_file() and file.suffix == ".py":
                settings |= _assignments(ast.parse(file.read_bytes()))
            elif file.is_file():
                settings |= _flattened("", json.loads(file.read_bytes()))
        except (OSError, SyntaxError, ValueError) as error:
            raise GraderError(f"{file} can't be read: {error}. Mend it, since its settings may change marks.") from None
    return settings


def course_of(notebook: Path) -> tuple[Path, dict[str, Any]]:
    """Returns the nearest folder above a notebook that has settings, and those settings."""
    found = ((folder, settings_in(folder)) for folder in list(notebook.parents)[:4])
    return next((each for each in found if each[1]), (notebook.parent, {}))


def source_folder(settings: Mapping[str, Any]) -> str:
    return found if isinstance(found := settings.get("CourseDirectory.source_directory"), str) else ""


def config_for(assignment: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns what goes under `[config]` in the NAME.toml of one of the course's assignments."""
    config: dict[str, Any] = {}
    not_applied = [
        name for name, harmless in _NOT_APPLIED.items() if name in settings and settings[name] not in harmless
    ]
    for name, value in settings.items():
        if (short := name.rpartition(".")[2]) in nbgrader.SETTINGS:
            text = value.get("python") if isinstance(value, dict) else value
            config |= {short: text} if isinstance(text, str) and text else {}
        if value is _COMPUTED and short in (
            *nbgrader.SETTINGS,
            "ignore",
            "include",
            "exclude_overwriting",
            "header",
            "footer",
        ):
            not_applied.append(name)
    if timeouts := [name for executor in _EXECUTORS if (name := f"{executor}.timeout") in settings]:
        if isinstance(seconds := settings[timeouts[-1]], int | float | None):
            config["timeout"] = seconds if seconds and seconds > 0 else NO_LIMIT_SECONDS
        else:
            not_applied.append(timeouts[-1])
    for name in ("ignore", "include"):
        config |= {name: found} if isinstance(found := settings.get(f"CourseDirectory.{name}"), list) else {}
    if isinstance(kept := settings.get("Autograde.exclude_overwriting"), dict) and kept.get(assignment):
        config["exclude_overwriting"] = kept[assignment]
    return config | ({"not_applied": not_applied} if not_applied else {})


def _assignments(module: ast.Module) -> dict[str, Any]:
    """Returns what a config file assigns, without running it. Its variables are included, for later lines to use."""
    found: dict[str, Any] = {}
    for statement in module.body:
        for node in ast.walk(statement):
            changes: dict[str, Any] = {}
            match node:
                case ast.Assign(targets, value):
                    for target in targets:
                        changes |= _flattened(_path_of(target), _value_of(value, found))
                case ast.AnnAssign(target, _, ast.expr() as value):
                    changes[_path_of(target)] = _value_of(value, found)
                case ast.AugAssign(target, op, value):
                    found.setdefault(_path_of(target), [])
                    changes[_path_of(target)] = _value_of(ast.BinOp(target, op, value), found)
                case ast.Expr(ast.Call(ast.Attribute(owner, "update"), arguments, keywords)):
                    for expression in (
                        *arguments,
                        *(ast.Dict([ast.Constant(one.arg)], [one.value]) for one in keywords),
                    ):
                        changes |= _flattened(_path_of(owner), _value_of(expression, found))
                case ast.Expr(ast.Call(ast.Attribute(owner, "append" | "extend" as method), [value])):
                    found.setdefault(_path_of(owner), [])
                    more = ast.List([value]) if method == "append" else value
                    changes[_path_of(owner)] = _value_of(ast.BinOp(owner, ast.Add(), more), found)
            is_local = isinstance(statement, ast.FunctionDef | ast.ClassDef | ast.If | ast.For | ast.While)
            found |= dict.fromkeys(changes, _COMPUTED) if is_local else changes
    return found


def _flattened(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yields (name, value) pairs for an assignment. A dict that is assigned to a class gives one for each setting."""
    *_, last = parts = path.split(".")
    if isinstance(value, dict) and (last in ("", "c") or last[0].isupper()):
        for name, each in value.items():
            yield from _flattened(f"{path}.{name}", each)
    else:
        yield ".".join(parts[-2:]), value


def _path_of(node: ast.expr) -> str:
    """Returns `Execute.timeout` for `c.Execute.timeout`, `c["Execute"]["timeout"]` or
    `get_config().Execute.timeout`.
    """
    match node:
        case ast.Attribute(owner, name) | ast.Subscript(owner, ast.Constant(str(name))):
            return f"{_path_of(owner).rpartition('.')[2]}.{name}"
    return node.id if isinstance(node, ast.Name) else ""


def _value_of(node: ast.expr, known: Mapping[str, Any]) -> Any:
    """Returns the value of a literal, a known name or simple arithmetic, and `_COMPUTED` for anything else."""
    with suppress(ValueError, TypeError, ArithmeticError):
        match node:
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](_value_of(left, known), _value_of(right, known))
            case ast.Name() | ast.Attribute():
                return known.get(_path_of(node), _COMPUTED)
        return ast.literal_eval(node)
    return _COMPUTED
