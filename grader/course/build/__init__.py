"""Builds the stub and the answer key of an exercise from its solution. Start at `builder.py`."""
