"""The kinds of question, one module each. `question.py` says what a kind does, and `kinds.py` lists them."""
