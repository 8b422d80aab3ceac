"""Notices when something that an answer relies on has changed since its check, such as a helper function."""

import dis
import inspect
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType
from typing import Any

from grader.common.base import digest
from grader.values.digests import fingerprint


def digest_with_helpers(names: Iterable[str], namespace: Mapping[str, Any]) -> str:
    """Returns a digest of these variables, and of all that the notebook's functions and classes among them use."""
    found: dict[str, object] = {}
    waiting = list(names)
    while waiting:
        if (name := waiting.pop()) in found or name not in namespace or inspect.ismodule(namespace[name]):
            continue
        functions = list(_functions_in(namespace[name], namespace))
        programs = [each for function in functions for each in _with_inner_code(function.__code__)]
        found[name] = (
            [*map(_as_text, programs), *(fingerprint(function.__defaults__) for function in functions)]
            if functions
            else fingerprint(namespace[name])
        )
        instructions = (instruction for program in programs for instruction in dis.get_instructions(program))
        waiting += (instruction.argval for instruction in instructions if instruction.opname == "LOAD_GLOBAL")
    return digest(sorted(found.items()))


def _functions_in(obj: Any, namespace: Mapping[str, Any]) -> Iterator[Any]:
    """Yields the function itself or a class's methods, without their decorators, if the notebook defined them."""
    members = [var for base in obj.__mro__ for var in vars(base).values()] if inspect.isclass(obj) else [obj]
    for member in (each.fget if isinstance(each, property) else each for each in members):
        function = inspect.unwrap(member) if callable(member) else member
        if inspect.isfunction(function) and function.__globals__ is namespace:
            yield function


def _with_inner_code(program: CodeType) -> Iterator[CodeType]:
    yield program
    for const in program.co_consts:
        yield from _with_inner_code(const) if isinstance(const, CodeType) else ()


def _as_text(program: CodeType) -> str:
    """Returns a function's bytecode without its file and line numbers, so that running its cell again changes
    nothing.
    """
    constants = [const for const in program.co_consts if not isinstance(const, CodeType)]
    return repr((program.co_code, program.co_names, constants))
