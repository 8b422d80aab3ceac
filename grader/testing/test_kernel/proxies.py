"""Proxies for the objects that stay in the other kernel. Every operation on a proxy is sent there.

Each class in the other kernel gets a proxy class here, which has the same operators.
"""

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
# These tell the other side nothing, and return data that the test then checks itself.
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
_UNNAMED = {var.__name__: var for var in vars(types).values() if isinstance(var, type)}
_GENERIC_BASES = {"object", "ABC", "Generic", "Protocol"}


@dataclass
class Remote:
    """What is known of the object that a proxy stands for."""

    operate: Callable[..., Any]  # Takes the proxy, an operation and its arguments.
    number: int
    local_class: type | None = None  # For a class, this kernel's own of the same name.
    origins: set[str] = field(default_factory=set)  # How the test came by it.


class ClassOf:
    """Wraps a class, so that it is sent as a reference even if the other kernel has a class of that name."""

    def __init__(self, kind: type) -> None:
        self.kind = kind


_remotes: dict[int, Remote] = {}  # By the id of a proxy, which its endpoint keeps alive.


def remote_of(obj: object) -> Remote | None:
    """Returns the record behind a proxy, or None if the object is no proxy."""
    return _remotes.get(id(obj))


def _forward(operation: str) -> Callable[..., Any]:
    """Returns a method that sends this operation to the other kernel."""

    def forwarded(self: object, /, *arguments: Any, **keywords: Any) -> Any:
        arguments = (*arguments[:2], None) if operation == "__exit__" else arguments
        return _remotes[id(self)].operate(self, operation, *arguments, **keywords)

    return forwarded


class ProxyType(type):
    """The metaclass of proxy classes. Calling such a class makes an instance in the other kernel."""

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
        return other is cls or (other is not None and other is local_class_of(cls))


class Proxy:
    """The base of all proxies for instances."""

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
            local_classes = (local_class_of(each) for each in type(self).__mro__ if each.__name__ not in _GENERIC_BASES)
            return next(filter(None, local_classes), type(self))
        if name in _LOCAL or name in OPERATORS:
            return object.__getattribute__(self, name)
        return _remotes[id(self)].operate(self, "getattr", name)


def family_of(operation: str) -> str:
    """Returns a name that related operations share, since two right classes may serve a test by different methods."""
    name = operation.strip("_")
    if operation in COMPARISONS:
        return "compare"
    if name in ("next", "getitem", "iter", "reversed"):
        return "item"
    return name[1:] if name[0] in "ri" and f"__{name[1:]}__" in _BINARY else name


def local_class_of(kind: type) -> type | None:
    """Returns this kernel's own class of the same name as a proxy class, if there is one."""
    return remote.local_class if (remote := remote_of(kind)) else None


def operators_of(kind: type) -> list[str]:
    return sorted(OPERATORS.intersection(name for name, var in vars(kind).items() if var is not None))


def make_proxy_class(
    remote: Remote, module: str, name: str, doc: str | None, bases: Sequence[type], operators: Sequence[str]
) -> type:
    """Returns a proxy for the other kernel's class. An exception class gets a real class, so that it can be raised."""
    remote.local_class = _loaded_class(module, name)
    body: dict[str, Any] = {"__module__": module, "__qualname__": name, "__doc__": doc}
    if remote.local_class and issubclass(remote.local_class, BaseException):
        return remote.local_class
    if errors := tuple(base for base in bases if issubclass(base, BaseException)):
        return type(name.rpartition(".")[2], errors, body)
    body |= {each: _forward(each) for each in OPERATORS.intersection(operators)}
    kind = ProxyType(name.rpartition(".")[2], (*(base for base in bases if remote_of(base)), Proxy), body)
    _remotes[id(kind)] = remote
    return kind


def make_proxy(remote: Remote, kind: type) -> Proxy:
    if type(kind) is not ProxyType:
        raise ValueError(kind)
    proxy: Proxy = object.__new__(cast(Any, kind))
    _remotes[id(proxy)] = remote
    return proxy


def error_like(
    kind: type, arguments: tuple[Any, ...], text: str, attributes: dict[str, Any], cause: Any
) -> BaseException:
    """Returns a copy of the other kernel's exception, with the same type, text and attributes."""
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
    vars(error).update({name: attribute for name, attribute in attributes.items() if not hasattr(kind, name)})
    error.__cause__ = cause if isinstance(cause, BaseException) else None
    return error


def _loaded_class(module: str, name: str) -> type | None:
    """Returns the class of this name if its module is already imported.

    `SkipTest` is refused: it would hide a failure.
    """
    if module == "builtins" and name in _UNNAMED:
        return _UNNAMED[name]
    found = vars(sys.modules[module]).get(name) if module in sys.modules and module != "__main__" else None
    return found if type(found) is not ProxyType and isinstance(found, type) and "Skip" not in name else None
