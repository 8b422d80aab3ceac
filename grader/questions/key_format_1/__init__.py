"""Reads the practice keys of format 1, which are in stubs that students already have."""
