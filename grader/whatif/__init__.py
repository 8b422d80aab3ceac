"""What an answer would have been: after right earlier answers, or after a small edit. Only grading asks this."""
