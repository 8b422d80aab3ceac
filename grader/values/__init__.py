"""Answers as bounded plain data, and the ways from Python objects and back."""
