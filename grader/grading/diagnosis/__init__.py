"""Diagnosis: finds the line of a slip, and its kind, by trying small edits. It changes feedback, and never a score.

`diagnose.py` leads. `code_slice.py` picks out the statements behind an answer, `edits/` proposes edits of them and
`edit_runner.py` runs those. `repairs.py` edits the student's code until it is right, and `generated_mistakes.py` edits
the solution until it gives the student's value.
"""
