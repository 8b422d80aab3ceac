"""Answers as data: how an object leaves a kernel, when two values count as the same, and how to put them in words.

`conversion.py` turns an object into a plain value, with the help of one module in `adapters/` for each library.
`content.py` says what a value holds apart from its library, and `compare.py` compares that.
"""
