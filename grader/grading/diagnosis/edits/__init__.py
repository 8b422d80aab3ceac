"""Proposes small edits of code.

Applied to a student's code they mend slips, and applied to the solution they make them.

`engine.py` walks the code. `expressions.py`, `calls.py` and `blocks.py` hold the rules, and `change.py` their helpers.
"""
