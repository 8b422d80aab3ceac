"""Runs a notebook and returns plain data. `runner.py` is the way in.

`startup/` starts kernels, `sandbox/` confines them, and `client/` drives them. `kernel/` is the code that runs inside
one.
"""
