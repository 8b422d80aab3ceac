"""Rules for editing a call's arguments. From the solution's own calls they take only names and literals."""

import ast
from collections.abc import Iterator

from grader.grading.diagnosis.edits import confusable_names
from grader.grading.diagnosis.edits.change import (
    EVIDENT,
    POSSIBLE,
    EditContext,
    Replacement,
    adds,
    copy_with,
    drops,
    from_template,
    is_class,
    mends,
    swapped,
    swaps,
)
from grader.grading.diagnosis.edits.classics import has_truth_first
from grader.notebooks.dataflow.names import called_name


def replacements_for(call: ast.Call, context: EditContext) -> Iterator[Replacement]:
    """Yields the call with its arguments swapped, dropped, added or changed."""
    name, keywords_given = called_name(call), {keyword.arg: keyword for keyword in call.keywords if keyword.arg}
    if name == "print":
        return
    for at in () if has_truth_first(call) else range(1, len(call.args)):
        yield Replacement(copy_with(call, args=swapped(call.args, at - 1, at)), swaps("order"))
    if call.args and (len(call.args) > 1 or isinstance(call.args[0], ast.Constant)):
        yield Replacement(copy_with(call, args=call.args[:-1]), drops("argument", ast.unparse(call.args[-1])), POSSIBLE)
    if any(map(is_class, call.args)):
        args = [from_template("_0()", argument) if is_class(argument) else argument for argument in call.args]
        yield Replacement(copy_with(call, args=args), mends("missing-call"))
    for keyword, node in keywords_given.items():
        rest = [one for one in call.keywords if one is not node]
        meaning = drops(f"argument-{keyword}")
        if any(keyword == each.arg for ours in context.calls.get(name, ()) for each in ours.keywords):
            # The solution gives it too, so the default can only happen to be the right value.
            meaning = meaning._replace(mends=meaning.mends._replace(how="wrong"))
        yield Replacement(copy_with(call, keywords=rest), meaning, at=node)
    usual = (
        each for names, some in confusable_names.KEYWORDS.items() if name in names.split() for each in some.split()
    )
    for keyword, _, value in (each.partition("=") for each in usual):
        if keyword not in keywords_given:
            yield with_keyword(call, keyword, from_template(value))
    if name in ("sort", "sorted") and call.args and isinstance(call.args[-1], ast.Lambda):
        yield with_keyword(copy_with(call, args=call.args[:-1]), "key", call.args[-1])
    if name in ("sort", "sorted", "max", "min") and "key" not in keywords_given:
        yield with_keyword(call, "key", from_template("lambda each: each[1]"))._replace(rarity=POSSIBLE)
    for solution_call in context.calls.get(name, ()):
        yield from _as_in(solution_call, call, context)
    yield from _other_rows(call, context)


def _other_rows(call: ast.Call, context: EditContext) -> Iterator[Replacement]:
    """Yields a call such as `fit(X, y)` with other rows, such as `X_train, y_train`, going by their names."""
    match call.args:
        case [*model, ast.Name(first), ast.Name(second)] if first != second and first[1:] == second[1:]:
            endings = (each[1:] for each in sorted(context.known) if each[0] == first[0] and each != first)
            pairs = [
                (first[0] + ending, second[0] + ending) for ending in endings if second[0] + ending in context.known
            ]
            pairs += [(f"{first}.iloc[{counter}]", f"{second}.iloc[{counter}]") for counter in context.counters]
            pairs += [(f"{first}[{counter}]", f"{second}[{counter}]") for counter in context.counters]
            for pair in pairs:
                is_usual = called_name(call).startswith(("fit", "cross_val")) and "tr" in pair[0] and "tr" not in first
                yield Replacement(
                    copy_with(call, args=[*model, *map(from_template, pair)]),
                    swaps("rows"),
                    EVIDENT if is_usual else POSSIBLE,
                )


def _as_in(solution_call: ast.Call, call: ast.Call, context: EditContext) -> Iterator[Replacement]:
    """Yields the call with some arguments taken from the solution's call of the same function."""
    keywords_given = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
    wanted = {keyword.arg: keyword.value for keyword in solution_call.keywords if keyword.arg}
    for keyword, value in wanted.items():
        # Their loop's variable may have another name than the solution's.
        for each in [value] if _is_plain(value, context) else map(from_template, context.counters):
            if keywords_given.get(keyword) != ast.unparse(each):
                yield with_keyword(call, keyword, each)
    if all(_is_plain(expression, context) for expression in wanted.values()):
        keywords = [ast.keyword(keyword, from_template(ast.unparse(value))) for keyword, value in wanted.items()]
        yield Replacement(
            copy_with(call, args=call.args[: len(solution_call.args)], keywords=keywords),
            swaps("arguments", called_name(call)),
            POSSIBLE,
        )
    if solution_call.args and all(_is_plain(argument, context) for argument in solution_call.args):
        yield Replacement(
            copy_with(call, args=[from_template(ast.unparse(argument)) for argument in solution_call.args]),
            swaps("arguments", called_name(call)),
            POSSIBLE,
        )
    # Such as `X_train, y_train` for `X, y`, among arguments that aren't all plain.
    pairs = list(zip(call.args, solution_call.args, strict=False))
    mixed = [
        from_template(ast.unparse(solution_argument)) if _is_plain(solution_argument, context) else student_argument
        for student_argument, solution_argument in pairs
    ]
    yield Replacement(
        copy_with(call, args=[*mixed, *call.args[len(mixed) :]]), swaps("arguments", called_name(call)), POSSIBLE
    )


def with_keyword(call: ast.Call, keyword: str, value: ast.expr) -> Replacement:
    """Returns the call with this keyword argument added or changed."""
    old = next((node for node in call.keywords if node.arg == keyword), None)
    new = ast.keyword(keyword, value)
    keywords = [new if node is old else node for node in call.keywords] if old else [*call.keywords, new]
    return Replacement(copy_with(call, keywords=keywords), (swaps if old else adds)(f"argument-{keyword}"), at=old)


def _is_plain(node: ast.expr, context: EditContext) -> bool:
    """Whether the expression is a literal, or a name that the student's code also knows."""
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.operand, ast.Constant)
    return isinstance(node, ast.Constant) or (isinstance(node, ast.Name) and node.id in context.known)
