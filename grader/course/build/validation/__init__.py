"""Checks that a built exercise marks right, blank and mistaken answers as it should."""
