"""Tells a right method from a lucky one, by running the student's code and the solution's on samples of the data.

The station with the most trips is often the one that earns most, so the right label may come from a wrong method. The
same goes for `True` or `False`, and for a number with few digits. If the two codes often disagree on samples of the
rows, a person marks the answer. It isn't called wrong, since the student may have read something off an earlier output.
"""

import ast
import math
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction

from grader.common.base import digest
from grader.common.results import Mark
from grader.common.run_protocol import Answer
from grader.common.wording import code
from grader.execution.runner import Runner
from grader.grading.class_cache import ClassCache
from grader.grading.diagnosis.code_slice import CodeSlice, own_statements, slice_for
from grader.grading.diagnosis.shared_slips import MendedNotebook
from grader.grading.diagnosis.slice_runner import SliceRunner
from grader.grading.for_review.method_doubts import PICKS_AN_EXTREME
from grader.grading.for_review.sampled_slice import SampledSlice, with_other_ties
from grader.grading.for_review.undecided import for_a_person, is_full
from grader.grading.question_code import NotebookCode, SolutionCode
from grader.marking.feedback_lines import is_typed
from grader.notebooks.dataflow.statements import Statement, any_has
from grader.questions.base import Question
from grader.questions.kinds.value import is_distinctive
from grader.values import numbers
from grader.values.content import is_collection, sole_entry
from grader.values.conversion import content_of

_SAMPLES = 30
_SIZES = (40, 80)  # Small samples differ most from the whole, but a smaller one would often lack a category.
_FEWEST_DISAGREEMENTS = 2
_SMALLEST_COUNT = 25  # A whole number in the code may be a count of rows if it is at least this.
_FEWEST_ROWS, _MOST_ROWS = 40, 200_000
_LARGEST_DENOMINATOR = 50  # A share of so few rows, such as 10 of 18, often comes up by chance.
_PICKS_THE_TOP = re.compile(r"\bn(larg|small)est\(|\bsort_values\(.*\.head\(")
_SPLITS = re.compile(r"train_test_split|cross_val|KFold")
_REORDERS_AS_IT_LOADS = re.compile(r"\bread_\w+\(.*(\.sort_|\.sample\(|::-1)")  # Its samples would have other rows.
_WHY = "has the right value, but perhaps by luck: on samples of the data, it differs from the solution's."
_RULES = (None, numbers.ROUGHLY_RIGHT)  # Two digits may be enough for the whole data, and too few for a sample.


class SampledRuns:
    """Makes these runs for one exercise. Classmates with the same code share one, and threads may share this."""

    def __init__(self, runner: Runner, solution_code: SolutionCode, class_cache: ClassCache) -> None:
        self.runner = runner
        self.solution_code = solution_code
        self.class_cache = class_cache

    def reconsider(self, marks: Sequence[Mark], mended: MendedNotebook, files: Mapping[str, bytes]) -> tuple[Mark, ...]:
        """Returns the marks, with a correct one left to a person if its code goes wrong on samples.

        Slips that were found in earlier answers are mended first, so that they don't count against this one.
        """
        work, done = mended.work, list[Mark]()
        for mark in marks:
            question = self.solution_code.questions[mark.id]
            if (
                mark.verdict == "correct"
                and mark.max_score
                and _may_be_luck(question, work)
                and _can_be_compared(question, mended, [each.id for each in done if not is_full(each)])
                and self._has_another_method(question, mended, files)
            ):
                mark = for_a_person(mark, f"Your {code(mark.id)} {_WHY}", work.own_statements(question))
            done.append(mark)
        return tuple(done)

    def _has_another_method(self, question: Question, mended: MendedNotebook, files: Mapping[str, bytes]) -> bool:
        """Whether the two codes often disagree on samples where the tables that the answer builds on agree.

        A right earlier table can differ on a sample, as when the student has typed in the data's first and last date.
        """
        samples = {at for at, agrees in self._agreement(question, mended, files).items() if not agrees}
        for name in mended.work.excerpt(question, mended.work.before(question)).earlier:
            earlier = self.solution_code.questions[name]
            if len(samples) >= _FEWEST_DISAGREEMENTS and earlier.form == "a table":
                samples = set(filter(self._agreement(earlier, mended, files).get, samples))
        return len(samples) >= _FEWEST_DISAGREEMENTS

    def _agreement(self, question: Question, mended: MendedNotebook, files: Mapping[str, bytes]) -> dict[int, bool]:
        """Returns, for each sample on which both codes give an answer, whether it is the same."""
        found = slice_for(mended.work, question, (), 0, doubts_all=True, mends=mended.texts)
        if not found or found[0].failed or any(map(_REORDERS_AS_IT_LOADS.search, found[0].statements)):
            return {}
        rows, right = self.class_cache.get(("samples", question.id), lambda: self._right_answers(question))
        if sum(map(bool, right)) < _FEWEST_DISAGREEMENTS:
            return {}

        def compare() -> dict[int, bool]:
            student = self._slice(found[0], files)
            whole, (values,) = student.values(rows, self._sizes(question, rows), [student.as_written])
            if not (whole and question.is_right(whole.value, 0)):  # Apart from its notebook, it does something else.
                return {}
            return {
                at: any(question.matches(theirs.value, ours.value, rule) for rule in _RULES)
                for at, (theirs, ours) in enumerate(zip(values, right, strict=True))
                if theirs and ours
            }

        return self.class_cache.get(("samples", found[0], digest(dict(files))), compare)

    def _right_answers(self, question: Question) -> tuple[int, list[Answer | None]]:
        """Returns the number of rows in the data, and the solution's answer for each sample.

        A sample has no answer if the solution raises on it, or if a tie decides it: another method may break that
        differently.
        """
        found = slice_for(self.solution_code, question, (), 0, doubts_all=True)
        solution = found and self._slice(found[0], {})
        if not (solution and _FEWEST_ROWS <= (rows := solution.rows_in_data()) <= _MOST_ROWS):
            return 0, []
        _, by_version = solution.values(
            rows, self._sizes(question, rows), [solution.as_written, *with_other_ties(solution.as_written)]
        )
        return rows, [
            first if first and all(each and question.matches(each.value, first.value) for each in others) else None
            for first, *others in zip(*by_version, strict=True)
        ]

    def _sizes(self, question: Question, rows: int) -> list[int]:
        """Returns the size of each sample."""
        behind = (self.solution_code.flow.statements[at] for at in self.solution_code.excerpt(question, ()).behind)
        # Rows that are then split must be more. A verdict such as "significant" changes only with few rows.
        factor = 3 if any_has(_SPLITS, behind) else 0.5 if isinstance(content_of(question.right), bool) else 1
        return [min(rows // 2, int(factor * _SIZES[each % len(_SIZES)])) for each in range(_SAMPLES)]

    def _slice(self, code_slice: CodeSlice, files: Mapping[str, bytes]) -> SampledSlice:
        return SampledSlice(SliceRunner(self.runner, self.solution_code, code_slice, files))


def _may_be_luck(question: Question, work: NotebookCode) -> bool:
    """Whether the answer is a single value, or the top few rows, which a wrong method could well give too."""
    answer = work.run.answers.get(question.id)
    if not (answer and question.IS_CAPTURED_WHOLE and question.expected) or question.is_formula:
        return False
    value = sole_entry(content_of(answer.value))
    if question.bounds or question.has_tolerance or len(question.expected[0].right) > 1:
        return False
    if is_collection(value):
        return any_has(_PICKS_THE_TOP, work.solution_code.statements_for(question)[-1:])
    is_share = isinstance(value, float) and 0 < value < 1
    return (
        not is_distinctive(answer.value)
        or (is_share and math.isclose(Fraction(value).limit_denominator(_LARGEST_DENOMINATOR), value))
        or any_has(PICKS_AN_EXTREME, work.solution_code.statements_for(question)[-1:])
    )


def _can_be_compared(question: Question, mended: MendedNotebook, not_full: Sequence[str]) -> bool:
    """Whether the student has a method of their own here, and any disagreement would be the fault of that method.

    `not_full` are the earlier answers that lack full marks.
    """
    work = mended.work
    solution_code, everything = work.solution_code, work.own_statements(question)
    texts = [statement.text for statement in solution_code.own_statements(question)]
    if all(map(is_typed, everything)) or texts == [statement.text for statement in everything]:
        return False  # The next test covers this too, but takes far longer.
    own = own_statements(work, question)
    ours = {statement.text for statement in solution_code.statements_for(question)}
    if all(map(is_typed, own)) or ours == {statement.text for statement in own}:
        return False
    if _counts_in(everything) - _counts_in(solution_code.own_statements(question)):
        return False  # It may be the number of rows, or of a group's rows, which a sample doesn't have.
    if mended.shares_unmended(everything, not_full):
        return False
    used = work.excerpt(question, work.before(question)).earlier
    # An earlier label or count may have been read off the screen and typed in. It then doesn't follow the sample.
    earlier = (solution_code.questions[name] for name in solution_code.alone(question.id).earlier)
    short = (each for each in earlier if each.IS_CAPTURED_WHOLE and not is_collection(content_of(each.right)))
    return all(each.id in used and not all(map(is_typed, own_statements(work, each))) for each in short)


def _counts_in(statements: Sequence[Statement]) -> set[int]:
    """Returns the whole numbers in the code that are large enough to be counts of rows."""
    literals = (node.value for each in statements for node in ast.walk(each.tree) if isinstance(node, ast.Constant))
    return {each for each in literals if type(each) is int and each >= _SMALLEST_COUNT and each != 100}
