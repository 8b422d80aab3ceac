"""Decides whether an answer has the expected content. `comparison.py` is the way in.

Throughout this package, `actual` is the student's value or a part of it, and `expected` is its counterpart in the key.
"""
