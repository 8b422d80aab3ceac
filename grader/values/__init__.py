"""Takes an answer out of a kernel as data, compares it with the expected value, and says how they differ.

A value has three forms:

1. The live Python object, which exists only inside a kernel.
2. A *plain value*: the object as data, with all its types. `conversion.py` makes one from the object, and can restore
   the object from it. Only plain values are sent between processes or stored in keys.
3. Its *content*: the plain value without its container's type, so that a list, an array and a column are alike. See
   `content.py`. Only content is compared (`compare.py`) or shown (`display.py`).

Figures and SymPy formulas have rules of their own, in `figures/` and `symbolic/`.
"""
