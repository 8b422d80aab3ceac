"""Autograders that run the grader on other platforms. None was tried against a live service."""
