"""Runs a course's tests on a student's answers, and says why one failed. These aren't the grader's own tests."""
