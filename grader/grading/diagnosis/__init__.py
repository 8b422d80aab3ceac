"""Diagnosis: finds the line and the kind of a wrong answer's slip, and the credit that the rest of the answer earns.

`diagnose.py` leads. `code_slice.py` picks out the statements behind an answer, and `search.py` looks into them:
`traces.py` and `step_comparison.py` find where their values part from the solution's, `edits/` proposes edits, and
`repairs.py` tries those until the answer is right. `generated_mistakes.py` edits the solution instead, until it gives
the student's value.
"""
