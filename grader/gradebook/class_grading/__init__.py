"""Grades a whole class into the gradebook, on this machine or on a cluster. Start at `grade_class.py`."""
