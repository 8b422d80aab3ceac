"""One engine of small edits. On a student's code they mend slips, and on the solution they make them."""
