"""Finds leakage in a student's code: a scaler or the like that learns from all rows before some are held out."""

import ast
import re
from collections.abc import Sequence
from typing import NamedTuple

from grader.notebooks.dataflow.names import called_name, calls_in
from grader.notebooks.dataflow.statements import Flow, Statement

_LEARNS_FROM_ROWS = re.compile(r"Scaler|Imputer|PCA|Select|RFE|Quantile|PowerTransformer|TargetEncoder")
_HOLDS_OUT = ("train_test_split", "cross_val_score", "cross_validate", "cross_val_predict")


class Leak(NamedTuple):
    """The calls that make a leak, and the statement of the first."""

    statement: Statement
    learning: tuple[ast.Call, ...]  # Such as `scaler.fit_transform(X)`, or `X.mean()` and `X.std()`.
    holding_out: ast.Call


def leak_in(statements: Sequence[Statement]) -> Leak | None:
    """Returns the first leak in these statements, if there is one."""
    flow = Flow(statements)
    for at, statement in enumerate(statements):
        if learning := _learning_calls(statement, flow, at):
            later = [statements[each] for each in flow.after([at], range(at, len(statements)))]
            learnt = {name for each in later for name in each.effects.sets | each.effects.changes}
            calls = (call for each in later for call in calls_in(each.tree) if _holds_out_rows_of(call, learnt))
            if holding_out := next((call for call in calls if call not in ast.walk(learning[0])), None):
                return Leak(statement, learning, holding_out)
    return None


def _holds_out_rows_of(call: ast.Call, names: set[str]) -> bool:
    """Whether the call holds out rows that may depend on these names. Cross-validation fits its model anew."""
    match called_name(call), call.args:
        case name, [_, ast.Name(rows), *_] if name.startswith("cross_val"):
            return rows in names
    return called_name(call) in _HOLDS_OUT


def _learning_calls(statement: Statement, flow: Flow, at: int) -> tuple[ast.Call, ...]:
    """Returns a statement's call that fits a transformer, or its calls that standardise by hand."""
    calls = [call for call in calls_in(statement.tree) if isinstance(call.func, ast.Attribute)]
    for call in (call for call in calls if called_name(call) in ("fit", "fit_transform") and call.args):
        owner = ast.unparse(call.func).rpartition(".")[0]
        made_at = flow.last_touch(owner, at)
        text = owner if made_at is None else flow.statements[made_at].text
        if _LEARNS_FROM_ROWS.search(text) and "ipeline" not in text:
            return (call,)
    by_hand = tuple(call for call in calls if called_name(call) in ("mean", "std"))
    return by_hand if re.search(r" - [\w.\[\]']+\.mean\(.*\) / [\w.\[\]']+\.std\(", statement.text) else ()
