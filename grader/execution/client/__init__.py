"""The grader's side of a running kernel: it sends cells, reads the replies and enforces the limits."""
