"""Whole jobs, which the command line and the tests call alike."""
