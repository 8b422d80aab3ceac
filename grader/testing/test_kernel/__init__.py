"""Tests run in a kernel of their own, the judge, which reaches the student's objects over a link."""
