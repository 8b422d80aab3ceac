"""The records that pass between the parts of the grader, and the few helpers that all parts use."""
