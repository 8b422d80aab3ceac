"""Finds notebooks that may have been copied from each other."""
