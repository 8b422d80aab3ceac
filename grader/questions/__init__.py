"""The kinds of question. `base.py` says what a kind does, `kinds/` has a module for each, `registry.py` lists them."""
