"""Reads and analyses the text of notebooks. It knows nothing of questions or marks.

- From a file to cells: `ipynb` knows the file format, and `reading` opens a student's file or says what is wrong
  with it. `scripts` recovers the cells of a notebook that was downloaded as a .py file.
- Inside a cell: `parsing` gives its syntax tree, `check_calls` finds its `check("name")` calls, and `dataflow/` tells
  which statements a variable's value comes from.
- A submission against the stub (the notebook that was handed out): `layout` describes the stub's cells,
  `cell_matching` finds them again, and `alignment` works out from that where each answer is and each test runs.
- `overrides` rewrites cells as they run, so that a notebook works on other data than it loads.
"""
