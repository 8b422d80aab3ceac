"""Works out for which of a solution's answers the order counts, for which it is free, and which rows are tied.

`sort_analysis.py` finds the sorts in the code. They are then run again with their ties broken in other ways, each of
which has a number, to see what changes.
"""

import ast
import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.experiments import ExperimentSeries
from grader.common.plain_values import Value, size_of
from grader.common.run_protocol import Run
from grader.course.build.prompt_text import prompt_for
from grader.course.build.sort_analysis import Order, SortAnalysis, keyword_code
from grader.execution.kernel import tie_breaking
from grader.execution.kernel.tie_breaking import SORTS
from grader.execution.runner import Runner
from grader.grading.question_code import SolutionCode
from grader.grading.submission_runner import SubmissionRunner
from grader.marking.keys import Bundle
from grader.notebooks.dataflow.names import called_name
from grader.questions.kinds.figure import FigureQuestion
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.value import ValueQuestion
from grader.questions.prompts import asks_for_an_order, frees_the_order, settles_ties
from grader.questions.registry import AnyQuestion
from grader.values.content import Grid, Unordered, is_collection
from grader.values.conversion import content_of, is_data
from grader.values.digests import digest_of

_FIRST_WAYS, _ALL_WAYS = range(7), range(60)  # Most answers have no ties, and the first few ways show that.
_LARGE = 100_000  # bytes. An answer of this size gets only the first ways.
_MOST_FIGURES = 8
# After one of these, another order of the rows gives other numbers, which are not the answer with its ties moved.
_SCRAMBLES = re.compile(r"\w*fit\w*|\w+_split|cross_val\w*|sample|shuffle|permutation|choice")


@dataclass(frozen=True)
class _Sorting:
    """The sorts behind one answer."""

    order: Order
    may_tie: bool
    statements: tuple[str, ...]  # What makes the answer again, with each sort going through a `TieBreaker`.


class Ranking:
    """Reads the solution once, and then serves for its original data and for each variant."""

    def __init__(
        self, solution_code: SolutionCode, stub: Sequence[Cell], runner: Runner, files: Mapping[str, bytes]
    ) -> None:
        self.solution_code = solution_code
        self.runner = runner
        self.files = files
        questions = [
            question
            for question in solution_code.questions.values()
            if isinstance(question, ValueQuestion) and not question.bounds
        ]
        prompts = {question.id: prompt_for(question.id, stub, question.is_unnamed) for question in questions}
        found = {question.id: _sorting_of(question, solution_code, prompts[question.id]) for question in questions}
        self.sortings = {
            name: sorting for name, sorting in found.items() if sorting.order > Order.EARLIER or sorting.may_tie
        }
        with_prompts = (each.id for each in questions if each.is_unnamed or f"`{each.id}" in prompts[each.id])
        self.without_order_words = {name for name in with_prompts if not asks_for_an_order(name, prompts[name])}
        self.unordered = {
            question.id
            for question in questions
            if _has_no_order(question, found[question.id].order, prompts[question.id])
        }

    def questions_of(self, bundle: Bundle, draws: Iterable[int]) -> tuple[AnyQuestion, ...]:
        """Returns the bundle's questions with `is_ranked` and `any_order` set, and with their ties under these
        draws.
        """
        questions = {key.id: key for key in bundle.key.questions}
        for name, each in questions.items():
            if name in self.unordered and isinstance(each, ValueQuestion):
                questions[name] = replace(each, any_order=True)
        for draw in draws:
            asked = [each for name in self.sortings if isinstance(each := questions[name], ValueQuestion)]
            asked = [
                question
                for question in asked
                if not draw or (question.is_formula and self.sortings[question.id].may_tie)
            ]
            results = self._results(bundle, asked, draw, _FIRST_WAYS)
            tied = [
                question for question in asked if _has_ties(results[question.id]) and size_of(question.right) < _LARGE
            ]
            results |= self._results(
                bundle, [question for question in tied if self.sortings[question.id].may_tie], draw, _ALL_WAYS
            )
            questions |= {
                question.id: self._with_order_and_ties(question, results[question.id], draw) for question in asked
            }
        return tuple(questions.values())

    def _with_order_and_ties(self, question: ValueQuestion, results: Mapping[int, Value], draw: int) -> ValueQuestion:
        """Returns the question with what its `results` show: whether the order counts, and where the ties are."""
        sorting, right = self.sortings[question.id], question.expected[draw].right[0]
        is_figure = isinstance(question, FigureQuestion)
        if not draw and sorting.order > Order.EARLIER and not question.any_order:
            is_unasked = question.id in self.without_order_words and not question.in_order
            ranked = replace(question, is_ranked=True, order_is_unasked=is_unasked)
            turned = results.get(tie_breaking.UPSIDE_DOWN)
            # Where the sort can be turned round and nothing changes, the answer doesn't show it.
            question = ranked if is_figure or turned is None or not ranked.matches(turned, right) else question
        again = results.get(tie_breaking.AS_WRITTEN)
        if not sorting.may_tie or again is None or not question.matches(again, right) or not _has_ties(results):
            return question
        others = [result for way, result in results.items() if way >= tie_breaking.FIRST_WINS]
        expected = question.expected[draw]
        if is_figure:
            for other in others:
                if len(expected.right) < _MOST_FIGURES and not any(question.matches(other, x) for x in expected.right):
                    expected = replace(expected, right=(*expected.right, other))
        else:
            expected = replace(expected, ties=question.ties_in(right, others))
        return replace(question, expected=(*question.expected[:draw], expected, *question.expected[draw + 1 :]))

    def _results(
        self, bundle: Bundle, questions: Sequence[ValueQuestion], draw: int, ways: range
    ) -> dict[str, dict[int, Value]]:
        """Returns each answer's value for each way of breaking ties. One run of the solution serves them all."""
        if not questions:
            return {}
        limits = bundle.key.limits
        seconds = limits.notebook_seconds * len(ways)
        key = replace(bundle.key, limits=replace(limits, cell_seconds=seconds, notebook_seconds=seconds))
        series = [self._series(bundle, question, ways) for question in questions]
        run = SubmissionRunner(self.runner, replace(bundle, key=key), bundle.solved, self.files).with_experiments(
            Run(), draw, series
        )
        return {
            name: {way: each.answer.value for way, each in tried.items() if each.answer and is_data(each.answer.value)}
            for name, tried in run.experiments.items()
        }

    def _series(self, bundle: Bundle, question: ValueQuestion, ways: range) -> ExperimentSeries:
        """Returns an experiment for each way, which makes a `TieBreaker` and then runs the answer's statements
        again.
        """
        statements = self.sortings[question.id].statements
        breakers = [tie_breaking.making_a_breaker(way) for way in ways]
        return ExperimentSeries(
            question.id,
            (*statements, *breakers),
            tuple((len(statements) + way, *range(len(statements))) for way in ways),
            replace(question.answer_spec(), names=())
            if isinstance(question, FunctionQuestion)
            else question.answer_spec(),
            bundle.inputs.get(question.id),
        )


def _has_ties(results: Mapping[int, Value]) -> bool:
    return len({digest_of(result) for way, result in results.items() if way != tie_breaking.UPSIDE_DOWN}) > 1


def _sorting_of(question: ValueQuestion, solution_code: SolutionCode, prompt: str) -> _Sorting:
    """Returns how an answer is sorted, whether it may have ties, and the statements that make it again."""
    flow, place, given = solution_code.flow, solution_code.place(question.id), solution_code.bundle.stub_statements
    behind = {at: flow.statements[at] for at in flow.behind([question.id], place)}
    sorts = [
        at
        for at, statement in behind.items()
        if (statement.text not in given or statement.effects.when_called)
        and any(SORTS.fullmatch(called_name(node)) for node in ast.walk(statement.tree))
    ]
    own, analysis = {id(statement.tree) for statement in solution_code.statements_for(question)}, SortAnalysis()
    trees = {at: copy.deepcopy(statement.tree) for at, statement in behind.items()}
    for at, each in behind.items():
        most = Order.RANKED if id(each.tree) in own else Order.NONE if each.text in given else Order.EARLIER
        analysis.read(trees[at].body, most)
    order = analysis.order_of(question.id)
    if isinstance(question, FigureQuestion):
        order = Order.RANKED if analysis.draws_sorted else Order.NONE
    elif asks_for_an_order(question.id, prompt) and order in (Order.DEDUPLICATED, Order.EARLIER):
        order = Order.RANKED
    again = flow.again(sorts, [question.id], place)
    calls = [node for at in again for node in ast.walk(flow.statements[at].tree) if isinstance(node, ast.Call)]
    may_tie = (
        any(map(_can_tie, calls))
        and not any(_SCRAMBLES.fullmatch(called_name(call)) for call in calls)
        and not (question.in_order or settles_ties(prompt))
    )
    rewriter = tie_breaking.ThroughTieBreaker(SORTS, analysis.second_passes)
    texts = (ast.unparse(rewriter.visit(trees[at])) if at in sorts else flow.statements[at].text for at in again)
    return _Sorting(order, may_tie, tuple(texts))


def _has_no_order(question: ValueQuestion, order: Order, prompt: str) -> bool:
    """Whether nobody asked for the order of the answer's rows, and each row says by itself what it is about."""
    if order and not question.in_order and frees_the_order(question.id, prompt):
        return True
    if (
        order not in (Order.GROUPED, Order.DISTINCT, Order.DEDUPLICATED)
        or question.in_order
        or asks_for_an_order(question.id, prompt)
    ):
        return False
    collections = list(filter(is_collection, map(content_of, question.right_values())))
    if order != Order.DISTINCT:
        fits = all(isinstance(grid, Grid) and len(grid.columns) > 1 and not grid.levels for grid in collections)
    else:
        fits = not any(isinstance(collection, Grid | Unordered) for collection in collections)
    mistakes = (value for values in question.expected[0].mistakes.values() for value in values)
    is_a_mistake = any(replace(question, any_order=True).matches(mistake, question.right) for mistake in mistakes)
    return fits and bool(collections) and not is_a_mistake


def _can_tie(call: ast.Call) -> bool:
    """Whether this call is a sort whose ties could show. Without a key, the tied items of a list are equal."""
    is_plain = called_name(call) == "sorted" or (
        called_name(call) == "sort" and not call.args and not keyword_code(call, "by")
    )
    return bool(SORTS.fullmatch(called_name(call)) and (keyword_code(call, "key") or not is_plain))
