"""Works out from a statement's text which variables it needs, which it sets, and which it changes in place.

Python can't be analysed exactly, so changes in place are guessed from the names of methods: `xs.append(1)` and
`model.fit(X, y)` change their object, and `table.head()` doesn't.
"""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from grader.notebooks.dataflow.names import names_in

# Stands for pyplot's current figure among the names of variables, since drawing changes that without naming it.
FIGURE = "<the current figure>"

_CHANGING_METHOD = re.compile(
    r"append|extend|insert|remove|pop\w*|sort|reverse|clear|update|discard|setdefault|\w*fit\w*|seed|shuffle"
    r"|set_(?!index|axis)\w+"  # Those two return a new table.
)
# Drawing a random number changes the generator.
_RANDOM_METHOD = re.compile(r"rand\w*|normal|uniform|integers|choice|permutation|binomial|poisson|standard_\w+")
_READ_ONLY_METHOD = re.compile(
    r"print|display|check|hint|len|type|repr|round|head|tail|info|describe|score|predict|mean|std|sum|min|max|show"
    r"|summary|value_counts|unique|assert\w*|allclose|isclose"
)
# Text that names variables: `np` in the model formula "np.log(y) ~ x", and `limit` in the query "km > @limit".
_NAME_IN_TEXT = re.compile(r"(?<![\w.])(?:@(\w+)|([^\W\d]\w*)(?=[.(]))")
_PLOTTING_MODULES = ("plt", "pyplot", "sns", "seaborn")
_LIBRARY_MODULES = ("np", "pd", *_PLOTTING_MODULES)
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Block = ast.stmt | ast.excepthandler | ast.match_case


@dataclass(kw_only=True)
class Effects:
    """What some statements do to the notebook's variables.

    For `total = sum(xs); log.append(total)`, `reads` is {sum, xs, log}, `sets` is {total} and `changes` is {log}.
    """

    reads: set[str] = field(default_factory=set)  # Read before the statements have set them.
    sets: set[str] = field(default_factory=set)  # Certainly set, if each loop runs at least once.
    changes: set[str] = field(default_factory=set)  # Changed in place, or set in only one branch of an `if`.
    passed_to: set[tuple[str, str]] = field(default_factory=set)  # ("f", "x") for the call `f(x)`.
    # For each function or class that the statements define, the effects of calling it.
    when_called: dict[str, "Effects"] = field(default_factory=dict)
    changes_arguments: bool = False  # Only in `when_called`: the function changes one of its arguments in place.

    @classmethod
    def of(cls, statements: Iterable[ast.stmt]) -> "Effects":
        """Returns the effects of running these statements in order."""
        effects = cls()
        for statement in statements:
            _add_statement(effects, statement)
        effects.changes.discard("")  # `_base_variable` gives this where no variable is changed.
        return effects

    def without_changes_to(self, names: set[str]) -> "Effects":
        """Returns a copy in which neither the statements nor their functions change these variables."""
        when_called = {name: each.without_changes_to(names) for name, each in self.when_called.items()}
        return replace(self, changes=self.changes - names, when_called=when_called)


def _add_statement(effects: Effects, statement: ast.AST) -> None:
    """Adds what one more statement (or `except` or `case` clause) does to the effects of the statements before it."""
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            _add_definition(effects, name, statement)
        case ast.Assign([ast.Name(name)], ast.Lambda() as function):
            _add_definition(effects, name, function)
        case ast.Import(aliases) | ast.ImportFrom(names=aliases):
            effects.sets |= {alias.asname or alias.name.partition(".")[0] for alias in aliases}
        case ast.If():
            _add_if(effects, statement)
        case ast.AugAssign(ast.Name(name)):
            effects.reads |= {name} - effects.sets
            _add_parts(effects, statement)
            effects.changes.add(name)
        case ast.Expr(ast.Call(ast.Attribute(_, "close"), [ast.Constant("all")])):
            _add_parts(effects, statement)
            effects.sets.add(FIGURE)
        case ast.Expr(ast.Call() as call):
            _add_parts(effects, statement)
            effects.changes |= _changed_by_bare_call(call)
        case ast.For(item, collection):
            _add_parts(effects, statement)
            if effects.changes & names_in(item):  # `for row in rows: row.append(0)` changes `rows`.
                effects.changes |= names_in(collection) - {"range", "enumerate", "zip"}
        case _:
            _add_parts(effects, statement)


def _add_parts(effects: Effects, statement: ast.AST) -> None:
    """Adds the effects of a statement's own expressions, and then those of the statements nested in it."""
    parts = list(ast.iter_child_nodes(statement))
    _add_expressions(effects, [part for part in parts if not isinstance(part, _Block)])
    for part in parts:
        if isinstance(part, _Block):
            _add_statement(effects, part)


def _add_if(effects: Effects, statement: ast.If) -> None:
    """Adds an `if`. A variable that both branches set is set; one that only one branch sets counts as changed."""
    _add_expressions(effects, [statement.test])
    set_before = effects.sets
    set_after = []
    for branch in (statement.body, statement.orelse):
        effects.sets = set(set_before)
        for inner in branch:
            _add_statement(effects, inner)
        set_after.append(effects.sets)
    effects.sets = set_after[0] & set_after[1]
    effects.changes |= set_after[0] ^ set_after[1]


def _add_expressions(effects: Effects, expressions: Iterable[ast.AST]) -> None:
    """Adds the effects of the expressions of one statement, such as both sides of an assignment."""
    loaded, stored = set[str](), set[str]()
    local = set[str]()  # The variables of comprehensions and the parameters of lambdas.
    for node in (node for expression in expressions for node in ast.walk(expression)):
        match node:
            case ast.Name(name, ast.Load()):
                loaded.add(name)
            case ast.Name(name):
                stored.add(name)
            case ast.comprehension(item, collection):
                local |= names_in(item) - names_in(collection)
            case ast.Constant(str(text)) if len(text) < 500 and ("~" in text or "@" in text):
                loaded.update(queried or called for queried, called in _NAME_IN_TEXT.findall(text))
            case ast.arg(name):
                local.add(name)
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store() | ast.Del()):
                effects.changes.add(_base_variable(node))
            case ast.Call(ast.Name(function), arguments):
                effects.passed_to |= {(function, arg.id) for arg in arguments if isinstance(arg, ast.Name)}
            case ast.Call(ast.Attribute(owner, method), keywords=keywords):
                is_in_place = any(keyword.arg == "inplace" for keyword in keywords)
                if is_in_place or _CHANGING_METHOD.fullmatch(method) or _RANDOM_METHOD.fullmatch(method):
                    effects.changes.add(_base_variable(owner))
    effects.reads |= loaded - local - effects.sets
    effects.sets |= stored - local


def _changed_by_bare_call(call: ast.Call) -> set[str]:
    """Guesses what a method call changes when its result is thrown away, since it was then made for its effect."""
    if not isinstance(call.func, ast.Attribute) or _READ_ONLY_METHOD.fullmatch(call.func.attr):
        return set()
    owner, method = _base_variable(call.func.value), call.func.attr
    changed = set()
    if owner in _PLOTTING_MODULES or "plot" in ast.unparse(call.func) or method == "hist":
        changed.add(FIGURE)
    if owner not in _LIBRARY_MODULES or _CHANGING_METHOD.fullmatch(method):
        changed.add(owner)
    if method == "shuffle":
        changed.update(map(_base_variable, call.args))
    return changed


def _add_definition(effects: Effects, name: str, definition: _Function | ast.ClassDef) -> None:
    """Adds the definition of a function or class: what defining it does now, and what calling it will do."""
    body = Effects.of([ast.Expr(definition.body)] if isinstance(definition, ast.Lambda) else definition.body)
    for inner in body.when_called.values():  # Any method or inner function may be called.
        body.reads |= inner.reads - body.sets
        body.changes |= inner.changes - body.sets

    evaluated_now: list[ast.AST] = list(getattr(definition, "decorator_list", ()))
    if isinstance(definition, ast.ClassDef):
        parameters = set()
        evaluated_now += definition.bases
        effects.reads |= body.reads
    else:
        parameters = {node.arg for node in ast.walk(definition.args) if isinstance(node, ast.arg)}
        evaluated_now.append(definition.args)
    _add_expressions(effects, evaluated_now)
    effects.sets.add(name)

    declared_global = {name for node in ast.walk(definition) if isinstance(node, ast.Global) for name in node.names}
    effects.when_called[name] = Effects(
        reads=(body.reads - parameters) | declared_global,
        changes=(body.changes - body.sets - parameters) | declared_global,
        changes_arguments=bool(body.changes & parameters),
    )


def _base_variable(node: ast.AST) -> str:
    """Returns "a" for `a.b[0].c`, and "" for an expression that starts with no variable, such as `f().c`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
