"""Takes a SymPy expression apart into a plain tree, and puts it together again. Both happen only inside a kernel."""

import re
from typing import Any

from grader.values.symbolic.trees import Tree


def tree_of(node: Any) -> Tree:
    """Returns an expression as a flat list of steps in postfix order, so that its depth doesn't matter.

    A step is a symbol, a number, or an operation with the number of its arguments.
    """
    import sympy
    from sympy.core.function import AppliedUndef

    def steps(part: Any) -> Any:
        if isinstance(part, sympy.Symbol):
            yield ["Symbol", part.name, part.assumptions0]
        elif isinstance(part, sympy.Rational):
            yield ["Rational", int(part.p), int(part.q)]
        elif isinstance(part, sympy.Float):
            exact = sympy.Rational(part)
            yield ["Float", int(exact.p), int(exact.q), part._prec]
        else:
            for argument in part.args:
                yield from steps(argument)
            yield ["Function" if isinstance(part, AppliedUndef) else "", type(part).__name__, len(part.args)]

    return list(steps(node))


def expression_of(tree: Tree) -> Any:
    """Builds the expression from SymPy's own classes, so that no text is ever parsed."""
    import sympy

    stack: list[Any] = []
    for step in tree:
        # A measure may hand the expression to `lambdify`, which writes its names into code.
        if step[0] in ("Symbol", "Function") and not re.fullmatch(r"[\w\\{}^']+", step[1]):
            raise ValueError("no name")
        match step:
            case "Symbol", str(name), dict(assumptions):
                stack.append(sympy.Symbol(name, **assumptions))
            case "Rational", int(top), int(bottom):
                stack.append(sympy.Rational(top, bottom))
            case "Float", int(top), int(bottom), int(precision):
                stack.append(sympy.Float(sympy.Rational(top, bottom), precision=precision))
            case kind, str(name), int(count):
                arguments = [stack.pop() for _ in range(count)][::-1]
                stack.append(sympy.Function(name)(*arguments) if kind else _node(name, arguments))
    return stack.pop()


def _node(name: str, arguments: list[Any]) -> Any:
    """Returns SymPy's constant or operation of this name, applied to the arguments."""
    import sympy
    from sympy.core.singleton import Singleton
    from sympy.functions.elementary.piecewise import ExprCondPair

    kind: Any = ExprCondPair if name == "ExprCondPair" else vars(sympy).get(name)
    if not arguments and isinstance(type(constant := getattr(sympy.S, name.removeprefix("Boolean"), None)), Singleton):
        return constant
    if name in ("BooleanTrue", "BooleanFalse"):
        return sympy.true if name == "BooleanTrue" else sympy.false
    if not (isinstance(kind, type) and issubclass(kind, sympy.Basic)):
        raise ValueError(f"SymPy has no class {name}")
    # As the student wrote it: 2 * (x + 1) stays a product.
    return kind(*arguments, evaluate=False) if kind in (sympy.Add, sympy.Mul, sympy.Pow) else kind(*arguments)
