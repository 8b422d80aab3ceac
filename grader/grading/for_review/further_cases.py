"""Notices a function that passes all of an author's cases, but differs from the solution's on cases just like them.

A function that looks for outliers beyond 3 interquartile ranges, and not 1.5, passes any case with a wild outlier. The
further cases are the grader's own, and the prompt may not cover them. So a person marks such an answer.
"""

import ast
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, zip_longest
from typing import TypeGuard

from msgspec.structs import replace

from grader.common.base import digest
from grader.common.plain_values import Seq, Value
from grader.common.results import Mark
from grader.common.wording import code
from grader.execution.kernel import varied_arguments
from grader.execution.runner import Runner
from grader.grading.class_cache import ClassCache
from grader.grading.diagnosis.code_slice import CodeSlice, slice_for
from grader.grading.diagnosis.slice_runner import SliceRunner
from grader.grading.for_review.sampled_slice import with_other_ties
from grader.grading.for_review.undecided import for_a_person
from grader.grading.question_code import NotebookCode, SolutionCode
from grader.questions.kinds.function import FunctionQuestion
from grader.values import numbers
from grader.values.as_code import as_code
from grader.values.conversion import content_of, is_data

_CASES, _MOST_IN_A_ROW = 48, 10
_MOST_CALLS = 500_000  # for one student's further cases. Slow code gets fewer.
_VARIED = "__grader_varied__"
_EDGE_CASE = re.compile(r"\b(None|nan|inf)\b")
# These are defined for any numbers. Other tasks may take for granted that no entry repeats, as in the author's cases.
_A_STATISTIC = re.compile(r"(?i)\b(median|mean|average|variance|standard deviation|quartile|percentile|sum|total)\b")
_RULES = (None, numbers.ROUGHLY_RIGHT)


class FurtherCases:
    """Tries these cases for one exercise. Classmates with the same code share a run, and threads may share this."""

    def __init__(self, runner: Runner, solution_code: SolutionCode, class_cache: ClassCache) -> None:
        self.runner = runner
        self.solution_code = solution_code
        self.class_cache = class_cache

    def reconsider(self, marks: Sequence[Mark], work: NotebookCode, files: Mapping[str, bytes]) -> tuple[Mark, ...]:
        """Returns the marks, with a correct function left to a person if it fails a further case."""
        return tuple(self._reconsidered(mark, work, files) if mark.verdict == "correct" else mark for mark in marks)

    def _reconsidered(self, mark: Mark, work: NotebookCode, files: Mapping[str, bytes]) -> Mark:
        question = self.solution_code.questions[mark.id]
        if not (isinstance(question, FunctionQuestion) and mark.max_score and _has_one_right_result(question)):
            return mark
        own = work.own_statements(question)
        if [each.text for each in own] == [each.text for each in self.solution_code.own_statements(question)]:
            return mark
        found = slice_for(work, question, (), 0, doubts_all=True)
        if not found or found[0].failed:
            return mark
        key = "further cases", found[0], digest(dict(files))
        if not (self.class_cache.get(key, lambda: self._disagrees(question, found[0], files))):
            return mark
        why = f"Your {code(mark.id)} passes all the tests, but differs from the solution on other inputs like theirs."
        return for_a_person(mark, why, own)

    def _disagrees(self, question: FunctionQuestion, code_slice: CodeSlice, files: Mapping[str, bytes]) -> bool:
        right = self.class_cache.get(("further cases", question.id), lambda: self._right_results(question))
        if not right:
            return False
        (theirs,) = self._results(question, code_slice, files, tries_ties=False)
        return any(not _are_alike(question, theirs[case], right[case]) for case in theirs.keys() & right.keys())

    def _right_results(self, question: FunctionQuestion) -> dict[tuple[int, int], Value]:
        """Returns the solution's results, without those that a tie decides: another method may break it differently."""
        found = slice_for(self.solution_code, question, (), 0, doubts_all=True)
        first, *others = self._results(question, found[0], {}, tries_ties=True) if found else [{}]
        return {
            case: result
            for case, result in first.items()
            if all(case in each and _are_alike(question, each[case], result) for each in others)
        }

    def _results(
        self, question: FunctionQuestion, code_slice: CodeSlice, files: Mapping[str, bytes], tries_ties: bool
    ) -> list[dict[tuple[int, int], Value]]:
        """Returns the ordinary results, by seed and case, of the code as written and then with other ties."""
        runner = SliceRunner(self.runner, self.solution_code, code_slice, files)
        order = runner.flow.again(code_slice.editable, code_slice.names, len(code_slice.statements))
        written = [code_slice.statements[at] for at in order]
        versions = ["\n".join(each) for each in (written, *(with_other_ties(written) if tries_ties else ()))]
        seeds, options = range(0, _CASES, len(question.inputs)), self._options(question)
        prompt = " ".join(self.solution_code.bundle.prompts.get(question.id, "").split())
        relabels, repeats = "by position" in prompt, bool(_A_STATISTIC.search(prompt))
        calls = [
            f"from {varied_arguments.__name__} import on_varied_arguments as {_VARIED}\n"
            f"{_VARIED} = {_VARIED}({question.id}, {seed}, {options}, {relabels}, {repeats})"
            for seed in seeds
        ]
        trials = [(version, seed) for seed in range(len(seeds)) for version in range(len(versions))]
        series = replace(
            runner.series(0),
            statements=(*versions, *calls),
            experiments=tuple((version, len(versions) + seed) for version, seed in trials),
            answer_spec=replace(question.answer_spec(), name=_VARIED),
            budget=_MOST_CALLS * len(versions),
        )
        results: list[dict[tuple[int, int], Value]] = [{} for _ in versions]
        for number, result in runner.run(series, 0).items():
            if number < len(trials) and result.answer and isinstance(by_case := result.answer.value, Seq):
                version, seed = trials[number]
                results[version] |= {(seed, at): each for at, each in enumerate(by_case.items) if _is_ordinary(each)}
        return results

    def _options(self, question: FunctionQuestion) -> list[list[float | str]]:
        """Returns the numbers and texts to try for each parameter."""
        nodes = (node for each in self.solution_code.statements_for(question) for node in ast.walk(each.tree))
        compared = (part for node in nodes if isinstance(node, ast.Compare) for part in ast.walk(node))
        limits = [part.value for part in compared if isinstance(part, ast.Constant) and _is_number(part.value)]
        source = " ".join(each.text for each in self.solution_code.own_statements(question))
        return [
            [*sorted(set(_between(given, limits))), *_misspelt(given, source)]
            for given in zip_longest(*map(content_of, question.inputs))
        ]


def _misspelt(given: Sequence[object], source: str) -> Iterator[str]:
    """Yields each given text with an inner letter changed, unless the solution's `source` looks for such words."""
    texts = [each for each in given if isinstance(each, str)]
    quoted = set(re.findall(r"[a-z]{2,}", " ".join(re.findall(r"'([^']*)'", source.lower()))))
    if quoted.isdisjoint(re.findall(r"[a-z]{2,}", " ".join(texts).lower())):
        for text in texts:
            inner = [at for at in range(1, len(text) - 1) if text[at - 1 : at + 2].isalpha() and text[at].islower()]
            for at in inner[len(inner) // 3 :][:1]:
                other = next((each for each in text if each.islower() and each != text[at]), text[at])
                yield f"{text[:at]}{other}{text[at + 1 :]}"


def _between(given: Sequence[object], limits: Sequence[float]) -> Iterator[float]:
    """Yields numbers between the given ones: those halfway, the solution's limits, and the smallest whole ones."""
    known = sorted({each for each in given if _is_number(each)})
    if len(known) > 1 and all(each is None or _is_number(each) for each in given):
        is_whole = all(isinstance(each, int) for each in known)
        yield from ((low + high) // 2 if is_whole else (low + high) / 2 for low, high in pairwise(known))
        yield from (each for each in limits if known[0] <= each <= known[-1] and not (is_whole and each % 1))
        if is_whole:  # If all the given ones are odd, or multiples of 10, so are these.
            step = math.gcd(*(int(high - low) for low, high in pairwise(known)))
            yield from range(int(known[0]), int(known[-1]), step)[:_MOST_IN_A_ROW]


def _is_number(obj: object) -> TypeGuard[float]:
    return isinstance(obj, int | float) and not isinstance(obj, bool) and abs(obj) < 1e15


def _has_one_right_result(question: FunctionQuestion) -> bool:
    """Whether the solution's result is the only right one. An author's tolerance may suit only their own cases."""
    is_open = question.has_tolerance or question.bounds or question.is_measured or not question.inputs
    return not is_open and bool(question.expected) and len(question.expected[0].right) == 1


def _is_ordinary(result: Value) -> bool:
    """Whether a call gave a proper result. An error, `None` or NaN marks an edge case, where right answers differ."""
    return is_data(result) and not _EDGE_CASE.search(as_code(result))


def _are_alike(question: FunctionQuestion, one: Value, other: Value) -> bool:
    return any(question.matches(Seq((one,)), Seq((other,)), rule, numbers.TINY) for rule in _RULES)
