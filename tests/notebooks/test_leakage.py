"""Leakage is found where rows that a transformer has learned from are then held out."""

import pytest

from grader.common.base import Cell
from grader.notebooks.dataflow.statements import Flow
from grader.notebooks.leakage import leak_in

SCALED = "scaler = StandardScaler()\nZ = scaler.fit_transform(X)\n"


@pytest.mark.parametrize(
    ("code", "leaks"),
    [
        ("cross_val_score(model, Z, y)", True),
        ("train_test_split(Z, y)", True),
        ("cross_val_score(make_pipeline(scaler, model), Z, y)", True),
        ("cross_val_score(make_pipeline(scaler, model), X, y)", False),  # The scaler is fitted anew in each fold.
    ],
)
def test_a_leak_needs_the_transformed_rows(code, leaks):
    assert bool(leak_in(Flow.of([Cell("code", SCALED + code)]).statements)) == leaks
