"""Edits to a call's arguments. Of the solution's own call they take only names and typed-out values."""

import ast
from collections.abc import Iterator

from grader.grading.diagnosis.edits import confusable_names
from grader.grading.diagnosis.edits.change import (
    EVIDENT,
    POSSIBLE,
    Setting,
    Variant,
    adds,
    built,
    but,
    drops,
    is_class,
    mends,
    name_of,
    swapped,
    swaps,
)


def variants_of(call: ast.Call, setting: Setting) -> Iterator[Variant]:
    name, own = name_of(call), {each.arg: each for each in call.keywords if each.arg}
    if name == "print":
        return
    for at in range(1, len(call.args)):
        yield Variant(but(call, args=swapped(call.args, at - 1, at)), swaps("order"))
    if call.args and (len(call.args) > 1 or isinstance(call.args[0], ast.Constant)):
        yield Variant(but(call, args=call.args[:-1]), drops("argument", ast.unparse(call.args[-1])), POSSIBLE)
    if any(map(is_class, call.args)):
        args = [built("_0()", each) if is_class(each) else each for each in call.args]
        yield Variant(but(call, args=args), mends("missing-call"))
    if name == "range" and len(call.args) == 2:
        yield Variant(but(call, args=call.args[1:]), drops("argument", ast.unparse(call.args[0])), POSSIBLE)
    elif name == "range" and len(call.args) == 1:
        yield Variant(but(call, args=[built("1"), *call.args]), adds("argument"), POSSIBLE)
    for keyword, each in own.items():
        rest = [one for one in call.keywords if one is not each]
        yield Variant(but(call, keywords=rest), drops(f"argument-{keyword}"), at=each)
    usual = (
        each for names, some in confusable_names.KEYWORDS.items() if name in names.split() for each in some.split()
    )
    for keyword, _, value in (each.partition("=") for each in usual):
        if keyword not in own:
            yield _with(call, keyword, built(value))
    if name in ("sort", "sorted") and call.args and isinstance(call.args[-1], ast.Lambda):
        yield _with(but(call, args=call.args[:-1]), "key", call.args[-1])
    if name in ("sort", "sorted", "max", "min") and "key" not in own:
        yield _with(call, "key", built("lambda each: each[1]"))._replace(rarity=POSSIBLE)
        if call.args and isinstance(call.args[0], ast.Name):
            yield _with(call, "key", built("_0.get", call.args[0]))
    for model in setting.calls.get(name, ()):
        yield from _as_in(model, call, setting)
    yield from _other_rows(call, setting)


def _other_rows(call: ast.Call, setting: Setting) -> Iterator[Variant]:
    """Features and targets go together, and their names differ in the first letter alone."""
    match call.args:
        case [ast.Name(first), ast.Name(second)] if first != second and first[1:] == second[1:]:
            endings = (each[1:] for each in sorted(setting.known) if each[0] == first[0] and each != first)
            pairs = [(first[0] + each, second[0] + each) for each in endings if second[0] + each in setting.known]
            pairs += [(f"{first}.iloc[{each}]", f"{second}.iloc[{each}]") for each in setting.counters]
            pairs += [(f"{first}[{each}]", f"{second}[{each}]") for each in setting.counters]
            for pair in pairs:
                is_usual = name_of(call) == "fit" and "tr" in pair[0] and "tr" not in first
                yield Variant(but(call, args=list(map(built, pair))), swaps("rows"), EVIDENT if is_usual else POSSIBLE)


def _as_in(model: ast.Call, call: ast.Call, setting: Setting) -> Iterator[Variant]:
    own = {each.arg: ast.unparse(each.value) for each in call.keywords}
    wanted = {each.arg: each.value for each in model.keywords if each.arg}
    for keyword, value in wanted.items():
        # Their loop's variable may have another name than the solution's.
        for each in [value] if _is_plain(value, setting) else map(built, setting.counters):
            if own.get(keyword) != ast.unparse(each):
                yield _with(call, keyword, each)
    if all(_is_plain(each, setting) for each in wanted.values()):
        keywords = [ast.keyword(keyword, built(ast.unparse(value))) for keyword, value in wanted.items()]
        yield Variant(but(call, args=call.args[: len(model.args)], keywords=keywords), swaps("arguments"), POSSIBLE)
    if model.args and all(_is_plain(each, setting) for each in model.args):
        yield Variant(but(call, args=[built(ast.unparse(each)) for each in model.args]), swaps("arguments"), POSSIBLE)
    # Such as `X_train, y_train` for `X, y`, among arguments that aren't all plain.
    pairs = list(zip(call.args, model.args, strict=False))
    mixed = [built(ast.unparse(ours)) if _is_plain(ours, setting) else theirs for theirs, ours in pairs]
    yield Variant(but(call, args=[*mixed, *call.args[len(mixed) :]]), swaps("arguments"), POSSIBLE)


def _with(call: ast.Call, keyword: str, value: ast.expr) -> Variant:
    old = next((each for each in call.keywords if each.arg == keyword), None)
    new = ast.keyword(keyword, value)
    keywords = [new if each is old else each for each in call.keywords] if old else [*call.keywords, new]
    return Variant(but(call, keywords=keywords), (swaps if old else adds)(f"argument-{keyword}"), at=old)


def _is_plain(node: ast.expr, setting: Setting) -> bool:
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.operand, ast.Constant)
    return isinstance(node, ast.Constant) or (isinstance(node, ast.Name) and node.id in setting.known)
