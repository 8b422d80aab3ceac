"""Puts a value, or the difference between two values, into words for a student's feedback."""
