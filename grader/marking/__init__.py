"""Turns an answer key and the answers found in a notebook into marks and feedback. Start reading at `marks.py`.

Grading and a student's own `check` both use this package, so nothing here starts a kernel or reads a file.
"""
