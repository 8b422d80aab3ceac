"""Stands in for a solution's sorts, so that the grader can see how else their ties might have fallen.

A stable sort leaves tied items as they came. So to break ties another way, it is given its items in another order.
"""

import ast
import heapq
import re
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from grader.notebooks.dataflow.names import called_name

SORTS = re.compile(r"sorted|sort(_values|_index|_by)?|argsort|nlargest|nsmallest|most_common|value_counts")
PICKS = re.compile(r"(idx|arg)(max|min)|mode|max|min")
_BREAKER = "__grader_ties__"
AS_WRITTEN, UPSIDE_DOWN, FIRST_WINS, LAST_WINS = range(4)  # Any higher number is the seed of a shuffle.


def making_a_breaker(way: int) -> str:
    """Returns the statement that must run before any code that `ThroughTieBreaker` has rewritten."""
    return f"from {__name__} import TieBreaker as {_BREAKER}\n{_BREAKER} = {_BREAKER}({way})"


class ThroughTieBreaker(ast.NodeTransformer):
    """Rewrites `table.sort_values("km")` as `breaker.sort(True, table.sort_values, "km")`."""

    def __init__(self, names: re.Pattern[str], second_passes: Collection[ast.Call] = ()) -> None:
        """`names` are the functions to rewrite. `second_passes` are calls whose ties an earlier sort has settled."""
        self.names = names
        self.second_passes = second_passes

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        match node.value:
            case ast.Call(ast.Attribute(ast.Name(name), method), _, keywords) as call if self.names.fullmatch(method):
                call.keywords = [each for each in keywords if ast.unparse(each) != "inplace=True"]
                if len(call.keywords) < len(keywords):
                    return ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], self.visit(call)), node)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        name = called_name(node)
        if not self.names.fullmatch(name) or (
            name in ("max", "min") and not node.keywords
        ):  # Equal items can't differ.
            return node
        method = ast.Attribute(ast.Name(_BREAKER, ast.Load()), "sort", ast.Load())
        return ast.Call(method, [ast.Constant(node not in self.second_passes), node.func, *node.args], node.keywords)


class TieBreaker:
    """Runs a solution's sorts with their ties broken in one `way`, which is one of the numbers above.

    `UPSIDE_DOWN` leaves ties alone and reverses what each sort gives, to show whether the order reaches an answer.
    """

    def __init__(self, way: int) -> None:
        self.way = way
        self.rng = np.random.default_rng(way)

    def sort(self, may_shuffle: bool, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        """Calls `function`, which is a sorting function or a bound method, with its ties broken in this object's
        way.
        """
        owner = getattr(function, "__self__", None)
        if self.way == UPSIDE_DOWN:
            result = function(*args, **options)
            return owner.reverse() if isinstance(owner, list) else result if result is None else result[::-1]
        if self.way == AS_WRITTEN or not may_shuffle:
            return function(*args, **options)
        return self._with_other_ties(function, owner, list(args), options)

    def _with_other_ties(self, function: Any, owner: Any, args: list[Any], options: dict[str, Any]) -> Any:
        """Calls the sorting function on its items in another order."""
        name = function.__name__
        if function in (sorted, heapq.nlargest, heapq.nsmallest) or (function in (max, min) and len(args) == 1):
            at = int(name.startswith("n"))
            args[at] = self._shuffled(list(args[at]))
        elif isinstance(owner, list):
            owner[:] = self._shuffled(owner)
        elif isinstance(owner, Counter):
            function = Counter(dict(self._shuffled(list(owner.items())))).most_common
        elif name == "argsort":
            keys = owner if hasattr(owner, "shape") else args[0] if args else None
            if keys is not None and np.ndim(keys) == 1 and not options.get("descending"):
                order = self._order(len(keys))
                order = order[np.argsort(np.asarray(keys)[order], kind="stable")]
                return type(keys)(order, keys.index) if hasattr(keys, "iloc") else order
        elif name in ("argmax", "argmin"):
            keys = np.asarray(owner if hasattr(owner, "shape") else args[0])
            if keys.ndim == 1 and (keys == keys).all():  # pandas skips a NaN, and NumPy picks it.
                order = self._order(len(keys))
                return order[getattr(keys[order], name)()]
        elif name == "mode" and hasattr(owner, "iloc"):
            modes = function(*args, **options)
            return modes.iloc[self._order(len(modes))].reset_index(drop=True)
        elif hasattr(owner, "iloc"):
            return self._of_pandas(name, owner, args, options)
        elif type(owner).__module__.startswith("polars") and name == "sort" and not hasattr(owner, "meta"):
            rows = owner.lazy().collect() if hasattr(owner, "lazy") else owner
            rows = rows[self._order(len(rows))]
            function = (rows.lazy() if hasattr(owner, "collect") else rows).sort
            options |= {"maintain_order": True} if hasattr(owner, "lazy") else {}
        return function(*args, **options)

    def _of_pandas(self, name: str, owner: Any, args: list[Any], options: dict[str, Any]) -> Any:
        """Calls a pandas sorting method, stably, on the rows in another order."""
        if options.get("axis") in (1, "columns") or options.get("sort") is False:
            return getattr(owner, name)(*args, **options)
        if name == "value_counts":
            owner, name = owner.value_counts(*args, **options), "sort_values"
            args, options = [], {"ascending": options.get("ascending", False)}
        stable = {"kind": "stable"} if name.startswith("sort_") else {}
        return getattr(owner.iloc[self._order(len(owner))], name)(*args, **options | stable)

    def _shuffled(self, items: list[Any]) -> list[Any]:
        return [items[at] for at in self._order(len(items))]

    def _order(self, size: int) -> np.ndarray[Any, Any]:
        if self.way in (FIRST_WINS, LAST_WINS):
            return np.arange(size)[:: 1 if self.way == FIRST_WINS else -1]
        return self.rng.permutation(size)
