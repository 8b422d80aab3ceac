"""Stand-ins for the objects that stay in the other kernel. Each class there gets a class here, with its operators."""

import copy
import inspect
import sys
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast


def _special(names: str) -> frozenset[str]:
    return frozenset(f"__{name}__" for name in names.split())


_BINARY = _special("add sub mul matmul truediv floordiv mod divmod pow lshift rshift and xor or")
COMPARISONS = _special("eq ne lt le gt ge contains")
_CONVERSIONS = _special("iter next reversed len bool int float complex index array hash fspath format")
# These tell the other side nothing, and give data that is judged here.
CONVERSIONS = _CONVERSIONS | {"repr", "str", "data"}
OPERATORS = (
    _special("call getitem setitem delitem neg pos abs invert round trunc floor ceil enter exit")
    | {f"__{side}{name[2:]}" for name in _BINARY for side in ("", "r", "i")}
    | COMPARISONS
    | _CONVERSIONS
)
OPERATIONS: dict[str, Callable[..., Any]] = {
    "__call__": lambda target, /, *arguments, **keywords: target(*arguments, **keywords),
    **{each.__name__: each for each in (getattr, setattr, delattr, repr, str, dir, copy.copy, copy.deepcopy)},
    "getsource": inspect.getsource,
}
_LOCAL = {"__class__", "__copy__", "__deepcopy__", "__array_interface__", "__array_struct__", "__array_priority__"}
_UNNAMED = {each.__name__: each for each in vars(types).values() if isinstance(each, type)}
_NO_NEWS = {"object", "ABC", "Generic", "Protocol"}


@dataclass
class Remote:
    operate: Callable[..., Any]  # Takes the stand-in, an operation and its arguments.
    number: int
    twin: type | None = None  # For a class, this kernel's own of the same name.
    origins: set[str] = field(default_factory=set)  # How the test came by it.


class ClassOf:
    """The class of a handle, which crosses by reference even if the other kernel has one of its name."""

    def __init__(self, kind: type) -> None:
        self.kind = kind


_remotes: dict[int, Remote] = {}  # By the id of a stand-in, which its endpoint keeps alive.


def remote_of(thing: object) -> Remote | None:
    return _remotes.get(id(thing))


def _forward(operation: str) -> Callable[..., Any]:
    def forwarded(self: object, /, *arguments: Any, **keywords: Any) -> Any:
        arguments = (*arguments[:2], None) if operation == "__exit__" else arguments
        return _remotes[id(self)].operate(self, operation, *arguments, **keywords)

    return forwarded


class HandleType(type):
    __call__ = _forward("__call__")
    __repr__ = _forward("repr")
    __dir__ = _forward("dir")
    __getitem__ = _forward("__getitem__")
    __setattr__ = _forward("setattr")
    __hash__ = type.__hash__

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__") or id(cls) not in _remotes:
            raise AttributeError(name)
        return _remotes[id(cls)].operate(cls, "getattr", name)

    def __eq__(cls, other: object) -> bool:
        return other is cls or (other is not None and other is twin_of(cls))


class Handle:
    __setattr__ = _forward("setattr")
    __delattr__ = _forward("delattr")
    __repr__ = _forward("repr")
    __str__ = _forward("str")
    __dir__ = _forward("dir")
    __copy__ = _forward("copy")

    def __deepcopy__(self, _: object) -> Any:
        return _remotes[id(self)].operate(self, "deepcopy")

    def __getattribute__(self, name: str) -> Any:
        if name == "__class__":  # For `isinstance` with a library's class.
            twins = (twin_of(each) for each in type(self).__mro__ if each.__name__ not in _NO_NEWS)
            return next(filter(None, twins), type(self))
        if name in _LOCAL or name in OPERATORS:
            return object.__getattribute__(self, name)
        return _remotes[id(self)].operate(self, "getattr", name)


def family_of(operation: str) -> str:
    """Two right classes may answer the same line of a test through different methods."""
    name = operation.strip("_")
    if operation in COMPARISONS:
        return "compare"
    if name in ("next", "getitem", "iter", "reversed"):
        return "item"
    return name[1:] if name[0] in "ri" and f"__{name[1:]}__" in _BINARY else name


def twin_of(kind: type) -> type | None:
    return remote.twin if (remote := remote_of(kind)) else None


def operators_of(kind: type) -> list[str]:
    return sorted(OPERATORS.intersection(name for name, each in vars(kind).items() if each is not None))


def class_stand_in(
    remote: Remote, module: str, name: str, doc: str | None, bases: Sequence[type], operators: Sequence[str]
) -> type:
    remote.twin = _loaded_class(module, name)
    body: dict[str, Any] = {"__module__": module, "__qualname__": name, "__doc__": doc}
    if remote.twin and issubclass(remote.twin, BaseException):
        return remote.twin
    if errors := tuple(each for each in bases if issubclass(each, BaseException)):
        return type(name.rpartition(".")[2], errors, body)
    body |= {each: _forward(each) for each in OPERATORS.intersection(operators)}
    kind = HandleType(name.rpartition(".")[2], (*(each for each in bases if remote_of(each)), Handle), body)
    _remotes[id(kind)] = remote
    return kind


def stand_in(remote: Remote, kind: type) -> Handle:
    if type(kind) is not HandleType:
        raise ValueError(kind)
    handle: Handle = object.__new__(cast(Any, kind))
    _remotes[id(handle)] = remote
    return handle


def error_like(
    kind: type, arguments: tuple[Any, ...], text: str, attributes: dict[str, Any], cause: Any
) -> BaseException:
    if not issubclass(kind, BaseException) or issubclass(kind, KeyboardInterrupt | MemoryError):
        kind = RuntimeError
    try:
        error: BaseException = kind(*arguments) if kind.__module__ == "builtins" else kind.__new__(kind, *arguments)
        is_alike = str(error) == text
    except Exception:
        is_alike = False
    if not is_alike:
        kind = type(kind.__name__, (kind,), {"__str__": lambda _: text})
        error = kind.__new__(kind, *arguments)
    vars(error).update({name: each for name, each in attributes.items() if not hasattr(kind, name)})
    error.__cause__ = cause if isinstance(cause, BaseException) else None
    return error


def _loaded_class(module: str, name: str) -> type | None:
    """Nothing is imported. `SkipTest` would turn a failure into none."""
    if module == "builtins" and name in _UNNAMED:
        return _UNNAMED[name]
    found = vars(sys.modules[module]).get(name) if module in sys.modules and module != "__main__" else None
    return found if type(found) is not HandleType and isinstance(found, type) and "Skip" not in name else None
