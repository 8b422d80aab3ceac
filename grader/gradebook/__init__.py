"""Stores a class's submissions and results in SQLite, and works out which results count.

`intake/` reads what was handed in, `class_grading/` grades it, and `store.py` keeps it. `journal.py` keeps what people
have decided, and `class_results.py` puts the two together. `similarity/` looks for copies.
"""
