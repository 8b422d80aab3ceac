"""What a student's notebook has to import."""

import subprocess
import sys


def test_a_students_check_needs_no_optional_library_and_nothing_that_runs_kernels():
    script = "import sys; from grader import check; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    packages = {name.split(".")[1] for name in imported if name.startswith("grader.")}
    assert packages == {"student", "marking", "questions", "testing", "notebooks", "values", "common"}
    assert not imported & {"pandas", "scipy", "sklearn", "matplotlib", "polars", "sympy", "plotly", "nbclient"}
