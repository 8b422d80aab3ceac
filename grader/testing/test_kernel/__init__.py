"""Runs tests in a second kernel, the test kernel, where a student's code can't tamper with them.

The test kernel reaches the student's objects over a socket. `session.py` runs the tests, `client.py` is the test
kernel's end of the socket, and `student_server.py` is the student's end.
"""
