"""Replaces a name's value where the notebook binds it to the original. What it works out from there stands.

A loop that counts a redrawn `n` down may pass through the original `n`. So a value is replaced only where it doesn't
come from a replaced one, which is followed from each statement to the next by the names that it reads and sets.
"""

import ast
import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from grader.common.plain_values import Opaque, shapes_in
from grader.common.run_protocol import Remark, Report, RunSpec
from grader.values.conversion import capture, restore
from grader.values.digests import fingerprint

HOOK = "__grader_overrider__"
_LABELS = ("columns", "index", "dtypes")  # A redraw keeps these, so reading them takes nothing from it.
_Assignment = ast.Assign | ast.AnnAssign


class Overrider(ast.NodeTransformer):
    def __init__(
        self,
        spec: RunSpec,
        namespace: dict[str, Any],
        report: Callable[[Report], None],
        announce: Callable[[str, Any], None] = lambda name, value: None,
    ) -> None:
        self.announce = announce
        self.take_on(spec)
        self.report = report
        self.namespace = namespace
        self.derived: set[str] = set()  # The names whose values come from a replaced one.
        self.originals: dict[str, bytes] = {}  # For each name that has been replaced, what it was first.
        self.own: set[str] = set()  # In the statement being rewritten: its parameters, counters and what they feed.

    def take_on(self, spec: RunSpec) -> None:
        self.replaces_once = spec.replaces_once
        self.overrides = {each.name: each for each in spec.overrides if each.digest}

    # As a cell is rewritten.

    def visit_Module(self, node: ast.Module) -> ast.Module:
        body: list[ast.stmt] = []
        for statement in node.body:
            read, bound = _read_by(statement), _bound_by(statement)
            self.own = _own_names(statement)
            is_fresh = isinstance(statement, _Assignment)
            hook: Any = ast.parse(
                f"{HOOK}.after{sorted(read), sorted(bound), sorted(self.own & bound), is_fresh}"
            ).body[0]
            if isinstance(statement, ast.Expr):  # Its value may be wanted, as in `fitted = %time fit(X)`.
                hook.value.args.append(statement.value)
                statement.value = hook.value
                body.append(statement)
            else:
                body += [statement if is_fresh else self.generic_visit(statement), hook]  # type: ignore[list-item]
        node.body = body
        return node

    def visit_Assign(self, node: _Assignment) -> list[ast.stmt]:
        """Inside a function, loop or other block."""
        read = _read_by(node)
        names = sorted(_bound_by(node) & self.overrides.keys()) if node.value and not read & self.own else ()
        lines = (
            f"try: {name} = {HOOK}.inside({name!r}, {name}, {sorted(read)})\nexcept NameError: pass" for name in names
        )
        return [node, *ast.parse("\n".join(lines)).body]

    visit_AnnAssign = visit_Assign

    # As it runs.

    def after(self, read: list[str], bound: list[str], own: list[str], is_fresh: bool, result: Any = None) -> Any:
        if self.derived.intersection(read):
            self.derived.update(bound)
        elif is_fresh:
            self.derived.difference_update(bound)
        self.derived.update(name for name in own if name in self.originals)
        # Any mention counts: a list may be filled in place.
        for name in sorted(self.overrides.keys() & {*read, *bound} & self.namespace.keys()):
            if name not in self.derived or name not in self.originals:
                self.namespace[name] = self._replaced(name, self.namespace[name])
        return result

    def inside(self, name: str, value: Any, read: list[str]) -> Any:
        return value if self.derived.intersection(read) and name in self.originals else self._replaced(name, value)

    def _replaced(self, name: str, value: Any) -> Any:
        from grader.values.reshaping import shaped_like  # It needs pandas, which a course may not.

        override = self.overrides[name]
        if fingerprint(value) not in (override.digest, override.also):
            return value
        identity = _identity(value)
        if name in self.originals:
            if self.replaces_once or self.originals[name] != identity:
                return value
            self.report(Remark("rebound"))
        self.originals[name] = identity
        self.derived.add(name)
        self.announce(name, value := shaped_like(value, restore(override.parcel)))
        return value


def _identity(thing: Any) -> bytes:
    """A fingerprint has only the type of what no adapter knows. This tells two such objects apart."""
    if any(isinstance(each, Opaque) for each in shapes_in(capture(thing))):
        with suppress(Exception):
            return hashlib.blake2b(pickle.dumps(thing)).digest()
    return b""


def _read_by(node: ast.AST) -> set[str]:
    labels = {id(each.value) for each in ast.walk(node) if isinstance(each, ast.Attribute) and each.attr in _LABELS}
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name) and id(each) not in labels)
    return {each.id for each in names if isinstance(each.ctx, ast.Load)} | set(_counted(node))


def _bound_by(node: ast.AST) -> set[str]:
    """Set, or changed in place."""
    bound = set()
    for each in ast.walk(node):
        match each:
            case ast.Name(id=name, ctx=ast.Store()) | ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                bound.add(name)
            case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
                bound.add(name)
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr=method))):
                bound |= {name} if method in ("append", "extend", "insert", "add", "update") else set()
    return bound


def _counted(node: ast.AST) -> Iterator[str]:
    for each in ast.walk(node):
        if isinstance(each, ast.AugAssign) and isinstance(each.target, ast.Name):
            yield each.target.id


def _own_names(statement: ast.stmt) -> set[str]:
    own = set(_counted(statement))
    assignments = []
    for node in ast.walk(statement):
        if isinstance(node, ast.arg):
            own.add(node.arg)
        elif isinstance(node, ast.For):
            own |= _bound_by(node.target)
        elif isinstance(node, ast.While):
            own |= _bound_by(node) & _read_by(node)
        elif isinstance(node, _Assignment) and node is not statement:
            assignments.append((_read_by(node), _bound_by(node)))
    for _ in assignments:
        more = {name for read, bound in assignments if read & own for name in bound} - own
        if not more:
            break
        own |= more
    return own
