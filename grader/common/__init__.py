"""The frozen records that pass between the parts of the grader."""
