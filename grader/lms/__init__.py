"""Learning management systems, one module each. `interface.py` says what one offers, and `registry.py` lists them."""
