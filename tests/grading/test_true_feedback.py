"""A mutant of a solved notebook is told of its own edit, or of nothing."""

import ast
import random
import re
import textwrap

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.common.base import Cell
from grader.common.results import Location
from grader.common.wording import explain_error
from grader.grading.diagnosis.edits.change import EditContext
from grader.grading.diagnosis.edits.engine import edits_of
from grader.marking.slip_messages import in_general
from grader.notebooks.dataflow.statements import Flow
from tests.support.answer_styles import BEGINNER, FLUENT
from tests.support.mutants import plant_in
from tests.support.notebooks import ACCURACY, ERRORS, MULTICLASS, PRECISION, THRESHOLDS, NotebookCode, line_of, marks_of

QUICK = [(each, seed) for each in (ACCURACY, ERRORS, PRECISION, MULTICLASS) for seed in range(2)]
MUTANTS = [
    pytest.param(each, seed, marks=() if (each, seed) in QUICK else pytest.mark.slow)
    for each in BEGINNER
    for seed in range(8)
]


@pytest.mark.parametrize(("exercise", "seed"), MUTANTS)
def test_a_mutant_is_told_of_its_own_edit_or_of_nothing(grade, grader_for, exercise, seed):
    work = NotebookCode(exercise).solved()
    cell, mutant = plant_in(work, random.Random(f"{exercise} {seed}"))
    right_line = NotebookCode(exercise).solved().nodes[cell - 1]["source"].split("\n")[mutant.line - 1].strip()
    rights = {each.id: each.right for each in grader_for(exercise).bundle.key.questions if each.expected}
    marks = grade(work).questions
    if (exercise, seed) in QUICK and any(mark.verdict in ("wrong", "partial") for mark in marks):
        assert any(mark.where or mark.mistake for mark in marks), f"{mutant.old!r} became {mutant.new!r}"
    for mark in marks:
        said = f"{mutant.old!r} became {mutant.new!r} in {right_line!r}. {mark.id}: {mark.feedback}"
        has_raised = re.search(r" (stopped|raised) ", mark.feedback) and "small change" not in mark.feedback
        if mark.where and has_raised:
            assert line_of(mark, work)[:100] in mark.feedback, said
        elif mark.where:
            assert mark.where == Location(cell, mutant.line), said
        assert mark.mistake != "hard-coded", said
        assert f"`{right_line}`" not in mark.feedback or mutant.old.isspace() or not mutant.old, said
        if isinstance(right := rights.get(mark.id), float) and len(digits := f"{right:.5g}") > 5:
            assert digits not in mark.feedback, said


SOURCES = [textwrap.dedent(code) for style in (BEGINNER, FLUENT) for each in style.values() for code in each.values()]


@given(source=st.sampled_from(SOURCES), data=st.data())
def test_an_edit_has_a_line_and_words_and_leaves_no_trace(source, data):
    statements = dict(enumerate(Flow.of([Cell("code", source)]).statements))
    names = sorted(set(re.findall(r"\b[a-z]\w*", source)) & {"X", "y", "cm", "table", "total", "y_true", "y_pred"})
    edits = edits_of(statements, EditContext(variables=names, known=frozenset(names), labels=["A"], numbers=[7]))
    for edit in data.draw(st.lists(st.sampled_from(edits), max_size=20)) if edits else ():
        assert 1 <= edit.where.line <= len(source.split("\n"))
        assert edit.meaning.mends.description
        assert in_general(edit.meaning.mends.id)
        with edit.applied():
            ast.parse("\n".join(ast.unparse(each.tree) for each in statements.values()))
        assert all(ast.unparse(each.tree) == each.text for each in statements.values())


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        ("[1][1]", "past the end"),
        ("np.ones(2)[2]", "past the end"),
        ("pd.Series([1]).iloc[1]", "past the end"),
        ("np.ones(2)[np.ones(3) > 0]", "differ in length"),
        ("pd.Series([1, 2])[np.ones(3) > 0]", "differ in length"),
        ("pd.Series([1, 2]).loc[np.ones(3) > 0]", "differ in length"),
        ("np.ones(2)[0, 0]", "more indices"),
        ("np.ones(2)[0][0]", "more indices"),
        ("np.ones(2)[0.5]", ""),
        ("[].pop()", ""),
    ],
)
def test_an_index_error_is_explained_by_its_cause_or_not_at_all(slip, words):
    with pytest.raises((IndexError, ValueError)) as caught:
        eval(slip, {"np": np, "pd": pd})
    said = explain_error(f"{caught.typename}: {caught.value}")
    assert words in said if words else not said


@pytest.mark.slow
def test_a_reversed_result_and_a_tests_own_object_are_told_plainly(grade):
    work = NotebookCode(THRESHOLDS).solved().by("ada").edit(">= self.threshold_).astype", "< self.threshold_).astype")
    marks = marks_of(grade(work.edit("== 0].mean(), said_yes[y_true == 1]", "== 1].mean(), said_yes[y_true == 0]")))
    assert "right entries, but in the reverse order" in marks["roc_point"].feedback
    assert "is `[1, 0, 0]`" in marks["CostThreshold"].feedback and "__main__" not in marks["CostThreshold"].feedback
