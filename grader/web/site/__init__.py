"""The pages of the course's site, which `grader serve` runs. Start at `app.py`, which says who may use which."""
