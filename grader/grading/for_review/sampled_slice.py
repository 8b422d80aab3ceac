"""Runs a slice (the statements behind one answer) many times in one kernel, each time on a sample of its data.

Before each statement, any table that it reads and that still has all its rows is replaced by the sample. So it doesn't
matter how the data were loaded, or what they are called. `sampled_runs.py` compares the results with the solution's.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from grader.common.run_protocol import Answer, AnswerSpec
from grader.execution.kernel import row_samples
from grader.execution.kernel.tie_breaking import (
    FIRST_WINS,
    LAST_WINS,
    PICKS,
    SORTS,
    ThroughTieBreaker,
    making_a_breaker,
)
from grader.grading.diagnosis.slice_runner import SliceRunner
from grader.values.conversion import content_of

_MOST_CALLS = 1_500_000  # for one student's samples. Slow code gets fewer samples.
_NEEDS_ALL_ROWS = re.compile(r"\b(rng|random)\.|\[:\d\d+\]|\[\d\d+:\]")  # It makes data up, or splits them at a row.
_LOG = "__grader_log__"
_START = f"import {row_samples.__name__} as __grader_samples__\n{_LOG} = []"


def with_other_ties(statements: list[str]) -> Iterator[list[str]]:
    """Yields versions of the statements in which sorts, or calls such as `idxmax`, break their ties otherwise."""
    ways = (SORTS, FIRST_WINS), (SORTS, LAST_WINS), (PICKS, LAST_WINS)  # Reversing both at once would undo it.
    for names, way in ways:
        texts = [ast.unparse(ThroughTieBreaker(names).visit(ast.parse(text))) for text in statements]
        if texts != statements:
            yield [f"{making_a_breaker(way)}\n{texts[0]}", *texts[1:]]


class SampledSlice:
    """A slice, with the statements that must run again for each sample (`order`) and their texts (`as_written`)."""

    def __init__(self, code: SliceRunner) -> None:
        self.code, self.texts = code, code.code_slice.statements
        lesson = {at for at, text in enumerate(self.texts) if text in code.solution_code.bundle.stub_statements}
        self.givers = lesson | code.loads  # The statements that the data come from.
        # The first statement that is given samples.
        self.first = max((at + 1 for at in lesson if _NEEDS_ALL_ROWS.search(self.texts[at])), default=0)
        later = (at for at in range(self.first, len(self.texts)) if not code.flow.statements[at].is_import)
        self.order = code.flow.again(set(later) - code.loads, code.code_slice.names, len(self.texts))
        self.as_written = [self.texts[at] for at in self.order]

    def rows_in_data(self) -> int:
        """Returns the length of the longest table or array that the code is given or loads."""
        flow, statements = self.code.flow, [_START]
        for at in self.order:
            given = sorted(name for name in flow.reads[at] if flow.last_touch(name, at) in self.givers)
            statements += [f"{_LOG}.append(__grader_samples__.longest(globals(), {given}))", self.texts[at]]
        statements.append(f"{_LOG} = max({_LOG}, default=0)")
        series = replace(
            self.code.series(0),
            statements=tuple(statements),
            experiments=(tuple(range(len(statements))),),
            answer_spec=AnswerSpec(_LOG),
        )
        result = self.code.run(series, 0).get(0)
        return int(content_of(result.answer.value)) if result and result.answer else 0

    def values(
        self, rows: int, sizes: Sequence[int], versions: Sequence[list[str]]
    ) -> tuple[Answer | None, list[list[Answer | None]]]:
        """Returns the answer for the whole data and, for each version of the statements, the answer for each sample.

        There is no answer where the code raised, or the budget ran out.
        """
        on_samples = (
            list(self._on_sample(texts, (rows, size, at))) for at, size in enumerate(sizes) for texts in versions
        )
        experiments = [self.as_written, *on_samples]
        places = {text: at for at, text in enumerate(dict.fromkeys(chain(*experiments)))}
        pairs = (pair for texts in versions for pair in zip(texts, self.as_written, strict=True))
        series = replace(
            self.code.series(0),
            statements=tuple(places),
            experiments=tuple(tuple(places[text] for text in each) for each in experiments),
            budget=_MOST_CALLS * len(versions),
            originals={places[new]: places[old] for new, old in pairs},
        )
        results = self.code.run(series, 0)
        first, *answers = (results[at].answer if at in results else None for at in range(len(experiments)))
        return first, [answers[at :: len(versions)] for at in range(len(versions))]

    def _on_sample(self, texts: Sequence[str], sample: tuple[int, int, int]) -> Iterator[str]:
        """Yields the statements, each after one that samples the data which it reads."""
        yield f"{_START}\n__grader_sample__ = {sample}"
        for at, text in zip(self.order, texts, strict=True):
            if at >= self.first:
                names = sorted(self.code.flow.reads[at])
                yield f"{_LOG}.append(__grader_samples__.take_sample(globals(), {names}, *__grader_sample__))"
            yield text
        yield f"if not any({_LOG}): raise LookupError"  # The code got its data in some other way.
