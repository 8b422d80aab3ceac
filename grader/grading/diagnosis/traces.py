"""Runs a slice once more, and notes a summary of the value of every expression in it. That is its trace.

Expressions inside functions, loops and comprehensions run many times, and are left out.
"""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from grader.common.run_protocol import AnswerSpec
from grader.grading.diagnosis.edits.change import copy_with, from_template
from grader.grading.diagnosis.slice_runner import SliceRunner
from grader.values.conversion import content_of
from grader.values.summaries import Summary

_LOG = "__grader_trace__"
_START = f"from grader.values.summaries import noted as __grader_noted__, rough_form as __grader_form__\n{_LOG} = []"
_TRACED = ast.Name | ast.Call | ast.Subscript | ast.Attribute | ast.BinOp | ast.UnaryOp | ast.Compare | ast.ListComp
_RUNS_OFTEN = ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp | ast.JoinedStr


@dataclass(frozen=True)
class Trace:
    """A slice, and what each of its expressions gave. Those that weren't traced, or weren't reached, are absent."""

    code: SliceRunner
    summaries: Mapping[ast.AST, Summary]
    forms: Mapping[str, str] = field(default_factory=dict)  # The rough form that each variable has at the end.

    def own_nodes(self) -> Iterator[tuple[int, ast.AST]]:
        """Yields each node of the statements that were written for this question, after its statement's index."""
        for at in self.code.code_slice.editable:
            yield from ((at, node) for node in ast.walk(self.code.flow.statements[at].tree))

    def inputs(self) -> list[Summary]:
        """Returns the values of the variables that the question starts from."""
        flow, own = self.code.flow, self.code.code_slice.editable
        names = ((at, node) for at, node in self.own_nodes() if isinstance(node, ast.Name) and node in self.summaries)
        return [self.summaries[node] for at, node in names if flow.last_touch(node.id, at) not in own]


def trace_of(code: SliceRunner) -> Trace:
    """Runs the slice and returns its trace. If it has nothing to trace, no kernel is started."""
    code_slice, nodes, texts = code.code_slice, list[ast.AST](), [_START]
    order = code.flow.again(code_slice.editable, code_slice.names, len(code_slice.statements))
    for at in order:
        tree, text = code.flow.statements[at].tree.body[0], code_slice.statements[at]
        if at in code_slice.editable and isinstance(tree, ast.Assign | ast.AugAssign | ast.Expr):
            text = f"try:\n    {ast.unparse(_traced(tree, nodes))}\nexcept Exception:\n    pass"
        texts.append(text)
    if not nodes or code_slice.draw:
        return Trace(code, {})
    texts.append(
        f"{_LOG} += [(name, __grader_form__(globals()[name])) for name in globals().keys() & {code_slice.variables}]"
    )
    series = replace(code.series(0), statements=tuple(texts), experiments=(tuple(range(len(texts))),))
    result = code.run(replace(series, answer_spec=AnswerSpec(_LOG), tests=()), 0).get(0)
    log = content_of(result.answer.value) if result and result.answer else []
    forms = (each for each in log if isinstance(each, tuple) and len(each) == 2) if isinstance(log, list) else ()
    return Trace(code, dict(_summaries(log, nodes)), {str(name): str(form) for name, form in forms})


def _traced(node: Any, nodes: list[ast.AST], is_called: bool = False) -> Any:
    """Returns a copy of the tree in which each expression is passed through `noted`, and adds those to `nodes`."""
    if isinstance(node, list):
        return [_traced(each, nodes) for each in node]
    if not isinstance(node, ast.AST):
        return node
    parts = () if isinstance(node, _RUNS_OFTEN) else ast.iter_fields(node)
    copy = copy_with(node, **{name: _traced(part, nodes, name == "func") for name, part in parts})
    if generators := getattr(node, "generators", None):  # What a comprehension runs through is worked out only once.
        copy.generators = [copy_with(generators[0], iter=_traced(generators[0].iter, nodes)), *generators[1:]]
    if is_called or not isinstance(node, _TRACED) or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        return copy
    nodes.append(node)
    return from_template(f"__grader_noted__({_LOG}, {len(nodes) - 1}, _0)", copy)


def _summaries(log: Any, nodes: list[ast.AST]) -> Iterator[tuple[ast.AST, Summary]]:
    """Yields the well-formed entries of a log, which comes from a student's kernel."""
    for item in log if isinstance(log, list) else ():
        match item:
            case (int(number), str(form), int(rows), tuple(columns), tuple(digests)) if 0 <= number < len(nodes):
                yield nodes[number], Summary(form, rows, tuple(map(str, columns)), tuple(map(str, digests)))
