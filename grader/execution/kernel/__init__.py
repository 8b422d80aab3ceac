"""What runs inside a kernel, beside the code of a student. The grader trusts none of it."""
