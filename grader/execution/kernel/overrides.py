"""Replaces a name's value wherever the notebook binds it to the original. Other bindings stand."""

import ast
from collections.abc import Iterable, Sequence
from typing import Any

from grader.model.protocol import Override
from grader.values.crossing import restore
from grader.values.digests import fingerprint
from grader.values.reshaping import shaped_like

HOOK = "__grader_override__"


class Overrider(ast.NodeTransformer):
    """Rewrites each cell to pass the overridden names through `replace` after they may have changed."""

    def __init__(self, overrides: Sequence[Override]) -> None:
        self.overrides = {each.name: each for each in overrides}
        self.replacements: dict[str, Any] = {}

    def replace(self, name: str, value: Any) -> Any:
        override = self.overrides[name]
        if value is self.replacements.get(name, self) or fingerprint(value) != override.digest:
            return value
        self.replacements[name] = shaped_like(value, restore(override.parcel))
        return self.replacements[name]

    def hooks(self, nodes: Iterable[ast.AST], contexts: type | tuple[type, ...] = ast.Store) -> list[ast.stmt]:
        found = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
        names = sorted({each.id for each in found if isinstance(each.ctx, contexts)} & self.overrides.keys())
        source = "".join(f"try: {name} = {HOOK}({name!r}, {name})\nexcept NameError: pass\n" for name in names)
        return ast.parse(source).body

    def visit_Module(self, node: ast.Module) -> ast.Module:
        # Any mention counts at the top level: a list may be filled in place, or bound by a walrus.
        body: list[ast.stmt] = []
        for statement in node.body:
            hooks = self.hooks([statement], (ast.Store, ast.Load))
            rewritten = self.visit(statement)
            body += rewritten if isinstance(rewritten, list) else [rewritten, *hooks]
        node.body = body
        return node

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> list[ast.stmt]:
        return [node, *self.hooks(node.targets if isinstance(node, ast.Assign) else [node.target])]

    visit_AnnAssign = visit_Assign

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        # Students verify their work against the data as shown; other data must not stop them.
        return ast.copy_location(ast.Pass(), node)
