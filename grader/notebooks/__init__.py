"""Reads notebooks without running them: their cells, their data flow, and how they line up with the stub."""
