"""What `check` and `hint` need in a student's own Jupyter. Nothing here starts a kernel."""
