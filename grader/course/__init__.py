"""A course's folder: reads its solutions, and builds stubs, answer keys and releases from them.

`folder.py` opens a course, `dialects/` reads a solution, and `build/` makes the stub and the key. `importing/` brings
assignments in from nbgrader or Otter, and `release/` collects what students get.
"""
