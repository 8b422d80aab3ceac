"""What a statement takes from a notebook's names and does to them, as far as its text tells."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeGuard

FIGURE = "<the current figure>"
_CHANGING = re.compile(
    r"append|extend|insert|remove|pop\w*|sort|reverse|clear|update|discard|setdefault|\w*fit\w*|seed|shuffle"
    r"|set_(?!index|axis)\w+"  # Those two return a new table.
)
_DRAWS_AT_RANDOM = re.compile(r"rand\w*|normal|uniform|integers|choice|permutation|binomial|poisson|standard_\w+")
_ONLY_LOOKS = re.compile(
    r"print|display|check|hint|len|type|repr|round|head|tail|info|describe|score|predict|mean|std|sum|min|max|show"
    r"|value_counts|unique|assert\w*|allclose|isclose"
)
_PLOTTERS = ("plt", "pyplot", "sns", "seaborn")
_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@dataclass
class Effects:
    reads: set[str] = field(default_factory=set)  # Before it has set them itself.
    sets: set[str] = field(default_factory=set)  # For certain, if each loop runs at least once.
    changes: set[str] = field(default_factory=set)  # In place, or only perhaps.
    passes: set[tuple[str, str]] = field(default_factory=set)  # A function's name, and a name that it is given.
    when_called: dict[str, "Effects"] = field(default_factory=dict)  # By the function or class that it defines.
    changes_arguments: bool = False

    @classmethod
    def of(cls, statements: Iterable[ast.stmt]) -> "Effects":
        effects = cls()
        effects._block(statements)
        effects.changes.discard("")
        return effects

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                self._define(name, node)
            case ast.Assign([ast.Name(name)], ast.Lambda() as function):
                self._define(name, function)
            case ast.Import(names) | ast.ImportFrom(names=names):
                self.sets |= {each.asname or each.name.partition(".")[0] for each in names}
            case ast.If(test, body, orelse):
                self._expressions(test)
                before, taken = self.sets, []
                for branch in (body, orelse):
                    self.sets = set(before)
                    self._block(branch)
                    taken.append(self.sets)
                self.sets = taken[0] & taken[1]
                self.changes |= taken[0] ^ taken[1]
            case _:
                self._parts_of(node)

    def _parts_of(self, node: ast.AST) -> None:
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            self.reads |= {node.target.id} - self.sets
        parts = list(ast.iter_child_nodes(node))
        blocks = ast.stmt | ast.excepthandler | ast.match_case
        self._expressions(*(each for each in parts if not isinstance(each, blocks)))
        for each in (each for each in parts if isinstance(each, blocks)):
            self._statement(each) if isinstance(each, ast.stmt) else self._parts_of(each)
        match node:
            case ast.AugAssign(ast.Name(name)):
                self.changes.add(name)
            case ast.Expr(ast.Call(ast.Attribute(owner, method), arguments)) if not _ONLY_LOOKS.fullmatch(method):
                is_drawn = _root(owner) in _PLOTTERS or "plot" in ast.unparse(node.value.func)  # type: ignore[attr-defined]
                is_library = _root(owner) in ("np", "pd", *_PLOTTERS) and not _CHANGING.fullmatch(method)
                self.changes |= {FIGURE} if is_drawn else set()
                self.changes |= set() if is_library else {_root(owner)}
                self.changes |= set(map(_root, arguments)) if method == "shuffle" else set()
            case ast.For(target, source) if self.changes & {each.id for each in _names_in(target)}:
                self.changes |= {each.id for each in _names_in(source) if each.id not in ("range", "enumerate", "zip")}

    def _block(self, statements: Iterable[ast.stmt]) -> None:
        for each in statements:
            self._statement(each)

    def _expressions(self, *nodes: ast.AST) -> None:
        loaded, stored, inner = set[str](), set[str](), set[str]()
        for node in (each for one in nodes for each in ast.walk(one)):
            match node:
                case ast.Name(name, context):
                    (loaded if isinstance(context, ast.Load) else stored).add(name)
                case ast.comprehension(target):
                    inner |= {each.id for each in _names_in(target)} - {each.id for each in _names_in(node.iter)}
                case ast.arg(name):
                    inner.add(name)
                case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store() | ast.Del()):
                    self.changes.add(_root(node))
                case ast.Call(ast.Name(name), arguments):
                    self.passes |= {(name, each.id) for each in arguments if isinstance(each, ast.Name)}
                case ast.Call(ast.Attribute(owner, method), keywords=keywords) if (
                    _CHANGING.fullmatch(method)
                    or _DRAWS_AT_RANDOM.fullmatch(method)
                    or any(each.arg == "inplace" for each in keywords)
                ):
                    self.changes.add(_root(owner))
        self.reads |= loaded - inner - self.sets
        self.sets |= stored - inner

    def _define(self, name: str, node: ast.AST) -> None:
        body = getattr(node, "body", [])
        inside = Effects.of(body if isinstance(body, list) else [ast.Expr(body)])
        for method in inside.when_called.values():
            inside.reads |= method.reads - inside.sets
            inside.changes |= method.changes - inside.sets
        parameters = (
            {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)} if _is_function(node) else set()
        )
        shared = {one for each in ast.walk(node) if isinstance(each, ast.Global) for one in each.names}
        self.when_called[name] = Effects(
            reads=inside.reads - parameters | shared,
            changes=inside.changes - inside.sets - parameters | shared,
            changes_arguments=bool(inside.changes & parameters),
        )
        outside = [*getattr(node, "decorator_list", ()), *getattr(node, "bases", ())]
        self._expressions(*outside, *([node.args] if _is_function(node) else ()))
        self.reads |= inside.reads if isinstance(node, ast.ClassDef) else set()
        self.sets.add(name)


def _is_function(node: ast.AST) -> TypeGuard[ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda]:
    return isinstance(node, _FUNCTIONS)


def _names_in(node: ast.AST) -> Iterator[ast.Name]:
    return (each for each in ast.walk(node) if isinstance(each, ast.Name))


def _root(node: ast.AST) -> str:
    """`a` for `a.b[0].c`, and nothing for what a call gives."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
