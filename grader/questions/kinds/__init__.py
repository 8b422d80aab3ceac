"""One module for each kind of question. A new kind must also be listed in `grader/questions/registry.py`."""
