"""Learning management systems, one module each. `interface.py` says what they offer, and `systems.py` lists them."""
