"""Formulas as plain trees of operations, which the grader can compare at points of its own choice."""
