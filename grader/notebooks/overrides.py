"""Makes a notebook run on other data, by swapping a variable's value wherever the notebook sets it to the original.

An "override" names a variable, the digest of its original value, and the replacement. Redraws (runs on other data)
and variants (one student's own data) both work this way. What the notebook computes from the variable stands.

A loop that counts a replaced `n` down may pass through the original `n`, which must not be replaced again. So the
overrider follows, from statement to statement, which variables are derived from a replaced one, and leaves those alone.
"""

import ast
import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from grader.common.plain_values import Opaque, containers_in
from grader.common.run_protocol import Remark, Report, RunSpec
from grader.notebooks.dataflow.names import assigned_names
from grader.values.conversion import capture, restore
from grader.values.digests import fingerprint

HOOK = "__grader_overrider__"  # The name under which rewritten code expects to find its `Overrider`.
_TABLE_LABELS = ("columns", "index", "dtypes")  # A redraw keeps these, so reading them derives nothing from it.
_GROWING_METHODS = ("append", "extend", "insert", "add", "update")
_Assignment = ast.Assign | ast.AnnAssign


class Overrider(ast.NodeTransformer):
    """Rewrites each cell so that it calls this object after every statement, and replaces values in those calls."""

    def __init__(
        self,
        spec: RunSpec,
        namespace: dict[str, Any],
        report: Callable[[Report], None],
        announce: Callable[[str, Any], None] = lambda name, value: None,
    ) -> None:
        """`report` is told when a variable is replaced a second time, and `announce` of every replacement."""
        self.configure(spec)
        self.namespace = namespace
        self.report = report
        self.announce = announce
        self.derived: set[str] = set()  # The variables whose values come from a replaced one.
        self.originals: dict[str, bytes] = {}  # For each variable that has been replaced, its first `_identity`.

    def configure(self, spec: RunSpec) -> None:
        """Use this run's overrides from now on."""
        self.replaces_once = spec.replaces_once
        self.overrides = {override.name: override for override in spec.overrides if override.digest}

    def visit_Module(self, cell: ast.Module) -> ast.Module:
        """Rewrite a cell so that `after_statement` is called after each statement."""
        body: list[ast.stmt] = []
        for statement in cell.body:
            read, written, varying = _names_read(statement), _names_written(statement), _varying_names(statement)
            is_assignment = isinstance(statement, _Assignment)
            arguments = sorted(read), sorted(written), sorted(varying & written), is_assignment
            hook: Any = ast.parse(f"{HOOK}.after_statement{arguments}").body[0]
            if isinstance(statement, ast.Expr):  # The hook passes its value on, as `fitted = %time fit(X)` needs it.
                hook.value.args.append(statement.value)
                statement.value = hook.value
                body.append(statement)
                continue
            if not is_assignment:
                _NestedAssignmentRewriter(set(self.overrides), varying).generic_visit(statement)
            body += [statement, hook]
        cell.body = body
        return cell

    def after_statement(
        self, read: list[str], written: list[str], varying: list[str], is_assignment: bool, result: Any = None
    ) -> Any:
        """Note which variables the statement has derived from replaced data, and replace any that holds its original.

        The lists are the names that the statement reads, that it writes, and that vary in its loops and functions.
        `result` is the value of an expression statement, and is returned as it is.
        """
        if self.derived.intersection(read):
            self.derived.update(written)
        elif is_assignment:
            self.derived.difference_update(written)
        self.derived.update(name for name in varying if name in self.originals)
        # A variable that is only read is looked at too, since a list may be filled in place.
        for name in sorted(self.overrides.keys() & {*read, *written} & self.namespace.keys()):
            if name not in self.derived or name not in self.originals:
                self.namespace[name] = self._replaced(name, self.namespace[name])
        return result

    def after_nested_assignment(self, name: str, value: Any, read: list[str]) -> Any:
        """Returns the value that `name` is to have, after an assignment in a block set it to `value` from `read`."""
        if self.derived.intersection(read) and name in self.originals:
            return value
        return self._replaced(name, value)

    def _replaced(self, name: str, value: Any) -> Any:
        """Returns the replacement if `value` is the variable's original data, and otherwise `value` itself."""
        from grader.values.reshaping import shaped_like  # It needs pandas, which a course may not.

        override = self.overrides[name]
        if fingerprint(value) not in (override.digest, override.also):
            return value
        identity = _identity(value)
        if name in self.originals:
            if self.replaces_once or self.originals[name] != identity:
                return value
            self.report(Remark("rebound"))  # The grader may then run the notebook again with `replaces_once`.
        self.originals[name] = identity
        self.derived.add(name)
        replacement = shaped_like(value, restore(override.serialized))
        self.announce(name, replacement)
        return replacement


class _NestedAssignmentRewriter(ast.NodeTransformer):
    """Adds a call of `after_nested_assignment` below each assignment to an overridden name inside a block."""

    def __init__(self, overridden: set[str], varying: set[str]) -> None:
        self.overridden = overridden
        self.varying = varying  # What is computed from these is no original data, even if it happens to equal that.

    def visit_Assign(self, node: _Assignment) -> list[ast.stmt]:
        read = _names_read(node)
        statements: list[ast.stmt] = [node]
        if node.value and not read & self.varying:
            for name in sorted(_names_written(node) & self.overridden):
                call = f"{HOOK}.after_nested_assignment({name!r}, {name}, {sorted(read)})"
                statements += ast.parse(f"try: {name} = {call}\nexcept NameError: pass").body
        return statements

    visit_AnnAssign = visit_Assign


def _identity(value: Any) -> bytes:
    """Returns a hash that tells two objects of a type unknown to the grader apart, or b"" for known data.

    The fingerprint of such an object holds only its type, so any two of them have the same fingerprint.
    """
    if any(isinstance(part, Opaque) for part in containers_in(capture(value))):
        with suppress(Exception):
            return hashlib.blake2b(pickle.dumps(value)).digest()
    return b""


# These three count local variables too, unlike `dataflow`, because data may be loaded inside a function.


def _names_read(code: ast.AST) -> set[str]:
    """Returns the names whose data the code reads. Reading only a table's labels, as `df.columns` does, is left out."""
    nodes = list(ast.walk(code))
    for_labels = {node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr in _TABLE_LABELS}
    names = [node for node in nodes if isinstance(node, ast.Name) and node not in for_labels]
    return {name.id for name in names if isinstance(name.ctx, ast.Load)} | _counters(code)


def _names_written(code: ast.AST) -> set[str]:
    """Returns the names that the code sets or fills in place, as `xs[0] = 1` and `xs.append(1)` do."""
    written = set(assigned_names(code))
    for node in ast.walk(code):
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.Subscript(ast.Name(name), ctx=ast.Store()):
                written.add(name)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method))) if method in _GROWING_METHODS:
                written.add(name)
    return written


def _varying_names(statement: ast.stmt) -> set[str]:
    """Returns the statement's parameters, loop variables and counters, and the names that it computes from those."""
    varying = _counters(statement)
    assignments = []
    for node in ast.walk(statement):
        if isinstance(node, ast.arg):
            varying.add(node.arg)
        elif isinstance(node, ast.For):
            varying |= _names_written(node.target)
        elif isinstance(node, ast.While):
            varying |= _names_written(node) & _names_read(node)
        elif isinstance(node, _Assignment) and node is not statement:
            assignments.append((_names_read(node), _names_written(node)))
    while True:
        computed = {name for read, written in assignments if read & varying for name in written}
        if computed <= varying:
            return varying
        varying |= computed


def _counters(code: ast.AST) -> set[str]:
    """Returns the `n` of each `n += 1` and the like."""
    targets = (node.target for node in ast.walk(code) if isinstance(node, ast.AugAssign))
    return {target.id for target in targets if isinstance(target, ast.Name)}
