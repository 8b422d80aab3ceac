"""Grades and autograders in the formats of other platforms. None was tried against a live service."""
