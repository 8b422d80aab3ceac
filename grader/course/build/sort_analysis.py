"""Tells from a solution's code whether an answer is in an order that a sort gave it.

It follows a sort's result through variables, loops and the notebook's own functions, but only through operations that
are known to keep the order and to leave it on show. After any other, such as `groupby` or `drop_duplicates`, the sort
was a means to something else, and a student may do without it. It also follows the opposite: an order that is only a
library's habit, such as the sorting that `groupby` does unasked.
"""

import ast
import re
from collections.abc import Iterable
from enum import IntEnum

from grader.execution.kernel.tie_breaking import SORTS
from grader.notebooks.dataflow.names import called_name


class Order(IntEnum):
    """Why a value is in the order that it is in, from the weakest reason to the strongest."""

    NONE = 0
    GROUPED = 1  # It is how `groupby` or `merge` happened to leave the rows, which nobody asked for.
    DISTINCT = 2  # The same for distinct values, from `unique` or a set, and for roots and eigenvalues.
    DEDUPLICATED = 3  # It was sorted to choose among duplicates. Like the next, that counts once its top is taken.
    EARLIER = 4  # It was sorted for an earlier answer.
    COUNTED = 5  # By `value_counts`, which is also just a way to count.
    NATURAL = 6  # By `sorted` without a key, which is also just a way to loop in a steady order.
    RANKED = 7


_CUTS = re.compile(r"head|tail|limit|slice|islice")
_KEEPS_ORDER = re.compile(
    r"(re)?set_index|set_axis|rename(_axis)?|alias|add_(pre|suf)fix|round|abs|astype|cast|copy|clone|lazy|collect"
    r"|to_(frame|list|numpy|dict|dicts|pandas|series|records)|tolist|items|keys|values|iterrows|itertuples|rows"
    r"|dropna|fillna|drop_nulls|fill_null|drop|query|filter|select|assign|with_columns|get_column|map|replace|squeeze"
    r"|mul|multiply|div|divide|truediv|add|sub|reverse|apply|pipe|clip|where|mask|convert_dtypes|upper|lower|title|strip"
)
_KEEPS_ORDER_OF_ARGUMENT = re.compile(
    r"list|tuple|dict|OrderedDict|reversed|enumerate|zip|map|filter|islice|round|abs|flip|(as)?array|Series|DataFrame"
    r"|reindex|take|real(_if_close)?"
)
_FINDS_ROOTS = re.compile(r"(.*\.)?(eigvalsh?|(poly|n|real_)?roots)|(sp|sym|sympy)\.solve")
_NEEDS_ORDER = re.compile(r"cum_?\w+|diff|shift|pct_change|rolling\w*|expanding|ewm|[fb]fill|interpolate|duplicated")
_REGROUPS = re.compile(r"group_?by|merge|pivot(_table)?|crosstab|melt|unpivot")
_GOES_BY_ROW = re.compile(r"transform|rank|sample|ngroup|reindex|take")
_DRAWS = re.compile(r"(?i)bar[h_]?|\w*plot|pie|histogram|stem|scatter|[hv]lines")


class SortAnalysis:
    """Reads the statements behind one answer in order, and keeps the `Order` of each variable in `names`."""

    def __init__(self) -> None:
        self.names: dict[str, Order] = {}
        self.functions: dict[str, ast.FunctionDef | ast.Lambda] = {}
        self.second_passes: set[ast.Call] = set()  # Sorts that leave their ties to the sort before them.
        self.draws_sorted = False
        self._masks: set[str] = set()  # The variables that pick many rows, and not one.
        self._calling: list[str] = []
        self._returned = self._loop = Order.NONE

    def read(self, statements: Iterable[ast.stmt], at_most: Order = Order.RANKED) -> None:
        """Follows these statements.

        `at_most` caps the order that they can give, if they are the lesson's or an earlier answer's.
        """
        before, draws_sorted = dict(self.names), self.draws_sorted
        self._block(statements)
        self.names |= {name: min(order, at_most) for name, order in self.names.items() if order != before.get(name)}
        self.draws_sorted = self.draws_sorted if at_most > Order.EARLIER else draws_sorted

    def order_of(self, name: str) -> Order:
        """Returns the order of this variable or, for a function, of its result."""
        return self._result(name, [], {}) if name in self.functions else self.names.get(name, Order.NONE)

    def _block(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.FunctionDef(name=name):
                self.functions[name] = node
            case ast.Assign([ast.Name(name)], ast.Lambda() as function):
                self.functions[name] = function
            case ast.Assign([ast.Subscript(ast.Name(name) | ast.Attribute(ast.Name(name)))], value):
                kept = Order.NONE if _needs_order(value) else self.names.get(name, Order.NONE)
                self.names[name] = max(kept, _as_keys(self._loop, value))
            case ast.Assign(targets, value):
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, value)
            case ast.Return(ast.expr() as value):
                self._returned = max(self._order(value), self._returned)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append" | "extend"))):
                self.names[name] = max(self.names.get(name, Order.NONE), self._loop)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method)) as call) if method == "sort" or keyword_code(
                call, "inplace"
            ):
                self.names[name] = self._order(call)
            case ast.Expr(value):
                self._order(value)
            case ast.For(_, source, body):
                outer, self._loop = self._loop, _if_sorted(self._order(source))
                self._block(body)
                self._loop = outer
            case ast.If(_, body, others) | ast.While(_, body, others) | ast.Try(body, _, others):
                before = dict(self.names)
                self._block(body)
                taken, self.names = self.names, self.names if isinstance(node, ast.Try) else before
                self._block(others)
                self.names |= {name: max(order, self.names.get(name, order)) for name, order in taken.items()}
            case ast.With(_, body):
                self._block(body)

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        match target, value:
            case ast.Name(name), _:
                self.names[name] = self._order(value)
                self.functions.pop(name, None)
                self._masks = self._masks | {name} if _is_mask(value) else self._masks - {name}
            case ast.Tuple(targets), ast.Tuple(values):
                for pair in zip(targets, values, strict=False):
                    self._assign(*pair)
            case ast.Tuple([first, second]), _ if called_name(value) in ("eig", "eigh"):
                self._assign(first, ast.Attribute(value, "eigenvalues"))
                self._assign(second, value)
            case ast.Tuple(targets), _:  # Only `zip(*rows)` unpacks into whole columns.
                order = self._order(value) if called_name(value) == "zip" else Order.NONE
                self.names |= {node.id: order for node in targets if isinstance(node, ast.Name)}

    def _order(self, node: ast.expr) -> Order:
        """Returns the order of an expression's value."""
        match node:
            case ast.Name(name):
                return self.names.get(name, Order.NONE)
            case ast.Call():
                return self._of_call(node)
            case ast.Attribute(owner, "eigenvalues") | ast.Subscript(owner, ast.Constant(0)) if called_name(owner) in (
                "eig",
                "eigh",
            ):
                return Order.DISTINCT
            case ast.Attribute(owner, name) if name not in ("T", "columns", "dtypes"):
                return self._order(owner)
            case ast.Starred(inner) | ast.UnaryOp(ast.USub(), inner):
                return self._order(inner)
            case ast.Subscript(owner, index):
                return self._of_subscript(owner, index)
            case ast.BinOp(first, _, second) | ast.IfExp(_, first, second):
                return max(self._order(first), self._order(second))
            case ast.ListComp(item, [loop, *_]) | ast.GeneratorExp(item, [loop, *_]):
                # Only its place says what a value was worked out from.
                return self._order(loop.iter) if isinstance(item, ast.Name) else _if_sorted(self._order(loop.iter))
            case ast.SetComp():
                return Order.DISTINCT
            case ast.DictComp(_, value, [loop, *_]):
                return _as_keys(self._order(loop.iter), value)
        for part in ast.iter_child_nodes(node):  # It may hold a drawing or a second pass.
            if isinstance(part, ast.expr):
                self._order(part)
        return Order.NONE

    def _of_subscript(self, owner: ast.expr, index: ast.expr) -> Order:
        """Returns the order of `owner[index]`. A slice of sorted data is a ranking, and a single row has no order."""
        rows = index.elts[0] if isinstance(index, ast.Tuple) and index.elts else index
        order, picks_rows = self._order(owner), isinstance(owner, ast.Attribute) and owner.attr in ("loc", "iloc")
        if isinstance(rows, ast.Slice):
            return _cut(order) if rows.lower or rows.upper else _if_sorted(order) if rows.step else order
        if chosen := _if_sorted(self._order(rows)):
            return chosen
        is_one_row = ast.unparse(rows).lstrip("-").isdigit() or (
            picks_rows and (isinstance(rows, ast.Constant | ast.Name) or called_name(rows).startswith(("idx", "arg")))
        )
        return Order.NONE if is_one_row and ast.unparse(rows) not in self._masks else order

    def _of_call(self, call: ast.Call) -> Order:
        """Returns the order of a call's result, and notes whether the call draws sorted data."""
        name = called_name(call)
        owner = self._order(call.func.value) if isinstance(call.func, ast.Attribute) else Order.NONE
        given = [self._order(argument) for argument in call.args]
        named = {keyword.arg or "": self._order(keyword.value) for keyword in call.keywords}
        strongest = max([Order.NONE, *given, *named.values()])
        if _DRAWS.fullmatch(name) or keyword_code(call, "categoryorder"):
            self.draws_sorted |= max(owner, strongest) >= Order.EARLIER or "scending" in ast.unparse(call)
        if isinstance(call.func, ast.Name) and name in self.functions:
            return self._result(name, given, named)
        if SORTS.fullmatch(name):
            if max(owner, *given[:2], Order.NONE) > Order.COUNTED and (
                name != "sort_values" or keyword_code(call, "kind")
            ):
                self.second_passes.add(call)
            return _of_sort(call, owner)
        if (unasked := _unasked_order(call, owner)) is not None:
            return unasked
        is_kept = _CUTS.fullmatch(name) or (_KEEPS_ORDER.fullmatch(name) and not any(map(_needs_order, _parts(call))))
        order = owner if is_kept else Order.NONE
        order = order or (strongest if _KEEPS_ORDER_OF_ARGUMENT.fullmatch(name) else Order.NONE)
        if order == Order.COUNTED and name in ("dict", "to_dict"):
            return Order.NONE
        return _cut(order) if _CUTS.fullmatch(name) else order

    def _result(self, name: str, given: list[Order], named: dict[str, Order]) -> Order:
        """Returns the order of what one of the notebook's functions returns, given the orders of its arguments."""
        if name in self._calling:
            return Order.NONE
        function, outer = self.functions[name], (self.names, dict(self.functions), self._returned, self._loop)
        parameters = [node.arg for node in (*function.args.posonlyargs, *function.args.args)]
        self.names = self.names | dict.fromkeys(parameters, Order.NONE) | dict(zip(parameters, given, strict=False))
        self.names |= named
        self._returned = self._loop = Order.NONE
        self._calling.append(name)
        self._block(function.body if isinstance(function, ast.FunctionDef) else [ast.Return(function.body)])
        self._calling.pop()
        result = self._returned
        self.names, self.functions, self._returned, self._loop = outer
        return result


def keyword_code(call: ast.Call, name: str) -> str:
    """Returns the code of a call's keyword argument, or "" if it has none of that name."""
    return next((ast.unparse(keyword.value) for keyword in call.keywords if keyword.arg == name), "")


def _of_sort(call: ast.Call, owner: Order) -> Order:
    """Returns the order that a sorting call gives. `owner` is the order of the object that it is called on."""
    name = called_name(call)
    if keyword_code(call, "axis") in ("1", "'columns'"):
        return owner
    if keyword_code(call, "sort") == "False" or _is_of_groups(call.func):
        return Order.GROUPED
    if name == "value_counts":
        return Order.RANKED if keyword_code(call, "ascending") or keyword_code(call, "sort") else Order.COUNTED
    is_plain = (
        name == "sorted"
        and not call.keywords
        and not any(called_name(argument) in ("items", "zip") for argument in call.args)
    )
    return Order.NATURAL if is_plain else Order.RANKED


def _unasked_order(call: ast.Call, owner: Order) -> Order | None:
    """Returns the order that a call such as `groupby` or `set` gives unasked, or None for any other call."""
    name, library = called_name(call), ast.unparse(call.func).partition(".")[0]
    if _REGROUPS.fullmatch(name) or (name == "join" and any(keyword_code(call, each) for each in ("on", "how"))):
        return Order.NONE if keyword_code(call, "sort") == "True" else Order.GROUPED
    if _FINDS_ROOTS.fullmatch(ast.unparse(call.func)):
        return Order.DISTINCT
    if name == "drop_duplicates" and owner:
        return Order.DEDUPLICATED if owner >= Order.DEDUPLICATED else Order.GROUPED
    if name == "set" or (
        name == "unique" and library not in ("np", "numpy") and not keyword_code(call, "maintain_order")
    ):
        return Order.DISTINCT if name == "set" or owner < Order.EARLIER else owner
    if owner == Order.GROUPED:
        goes_by_row = any(each.fullmatch(name) for each in (_CUTS, _NEEDS_ORDER, _GOES_BY_ROW))
        return Order.NONE if goes_by_row else owner
    return None


def _if_sorted(order: Order) -> Order:
    return order if order >= Order.EARLIER else Order.NONE


def _is_of_groups(method: ast.expr) -> bool:
    """Whether it sorts within each group, and leaves the groups in the order that `groupby` gave them."""
    while isinstance(method, ast.Attribute | ast.Subscript):
        method = method.value
    return called_name(method) == "groupby"


def _cut(order: Order) -> Order:
    """Returns the order of the first or last few of a value. To take the top of a sorted value is to rank."""
    return Order.RANKED if order >= Order.DEDUPLICATED else Order.NONE


def _as_keys(loop: Order, value: ast.expr) -> Order:
    """Returns the order of a dict that a loop fills. One that only copies its values is there to be put in order."""
    is_copied = isinstance(value, ast.Name | ast.Subscript)
    return loop if loop == Order.RANKED or (loop == Order.NATURAL and is_copied) else Order.NONE


def _is_mask(value: ast.expr) -> bool:
    is_combined = isinstance(value, ast.BinOp | ast.UnaryOp) and isinstance(
        value.op, ast.BitAnd | ast.BitOr | ast.Invert
    )
    return (
        is_combined or isinstance(value, ast.Compare) or called_name(value) in ("isin", "notna", "between", "contains")
    )


def _parts(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _needs_order(value: ast.expr) -> bool:
    """Whether it is worked out from row to row, so that the rows were sorted for its sake."""
    return any(_NEEDS_ORDER.fullmatch(called_name(node)) for node in ast.walk(value))
