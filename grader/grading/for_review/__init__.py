"""Looks again at automatic marks, and sends an answer to a person where the student may not be at fault.

Each module covers one reason for doubt. None of them awards a mark.
"""
