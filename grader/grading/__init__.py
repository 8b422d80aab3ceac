"""Grades one submission: runs its notebook, has `grader.marking` mark the answers, and explains the wrong ones.

Start reading at `submission_grader.py`. `for_review/` finds the answers that a person should mark after all, and
`diagnosis/` finds the line of a slip.
"""
