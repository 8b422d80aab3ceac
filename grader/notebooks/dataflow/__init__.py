"""Tells from a notebook's text, without running it, what each statement reads and sets.

Each module builds on the one before:

- `names`: which variables a piece of code may read or set at all.
- `effects`: what a statement needs beforehand, what it certainly sets, and what it changes in place.
- `statements`: a whole notebook as statements, and which of them an answer's value comes from.
"""
