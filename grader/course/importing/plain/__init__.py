"""Makes an exercise from a plain solution notebook and its handout, which have no markers and no tests.

`pairing.py` finds the answer cells, `probe.py` runs them, `inference.py` decides what each answer is, and `writing.py`
writes that down as an ordinary solution. `importer.py` leads these steps.
"""
