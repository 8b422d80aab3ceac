"""Finds a function that both the student and the solution call, and says if the student's has other or swapped data."""

import ast
from collections.abc import Mapping

from grader.common.wording import code, listed
from grader.grading.diagnosis.data_use import Clue, OpenSteps
from grader.grading.diagnosis.traces import Trace
from grader.notebooks.dataflow.names import called_name
from grader.values.summaries import Summary

# A curve may be drawn through any number of points, and the others aren't given the rows that are at fault.
_ANY_LENGTH = ("plot", "groupby", "max", "min")


def first_wrong_call(student: OpenSteps, solution: OpenSteps) -> Clue | None:
    """Returns the first call whose arguments plainly differ."""
    ours, theirs = _calls_among(solution.nodes), _calls_among(student.nodes)
    found = []
    for name in ours.keys() & theirs.keys():
        result, right = student.trace.summaries.get(theirs[name]), solution.trace.summaries.get(ours[name])
        if not _is_same(result, right) and (
            sentence := _difference(theirs[name], student.trace, ours[name], solution.trace)
        ):
            found.append(Clue(student.place_of(theirs[name]), sentence))
    return min(found, default=None)


def _calls_among(nodes: Mapping[ast.AST, int]) -> dict[str, ast.Call]:
    """Returns the calls by their function's name, without the functions that are called more than once."""
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    names = [called_name(call) for call in calls]
    return {name: call for name, call in zip(names, calls, strict=True) if name and names.count(name) == 1}


def _difference(theirs: ast.Call, student: Trace, ours: ast.Call, solution: Trace) -> str:
    """Returns a sentence on how the two calls differ, or "" if that may be only a matter of style."""
    name = code(called_name(theirs))
    given, needed = [*map(student.summaries.get, theirs.args)], [*map(solution.summaries.get, ours.args)]
    if len(given) == len(needed) == 2 and not _is_same(*given) and all(map(_is_same, given, reversed(needed))):
        return f"the two arguments of {name} are in the wrong order."
    other_rows = [
        code(ast.unparse(argument), 40)
        for argument, value, right in zip(theirs.args, given, needed, strict=False)
        if value and right and value.form == right.form and value.columns == right.columns and value.rows != right.rows
    ]
    # A step that works on each row alone may come before or after the rows are chosen.
    result = student.summaries.get(theirs)
    is_by_row = result and any(value and value.rows == result.rows for value in given)
    if other_rows and not is_by_row and called_name(theirs) not in _ANY_LENGTH:
        return f"{name} is given other rows than it should be, in {listed(other_rows)}."
    return ""


def _is_same(one: Summary | None, other: Summary | None) -> bool:
    return bool(one and other and one.holds(other))
