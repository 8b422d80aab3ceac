"""`grader review`: the web application in which people mark answers and settle doubts."""
