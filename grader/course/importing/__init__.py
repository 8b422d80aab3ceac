"""Brings assignments from nbgrader or Otter into a course. Start at `importer.py`."""
