"""The shape of the package."""

import ast
import subprocess
import sys
from collections import Counter

from notebooks import ROOT

MODULES = [each for each in (ROOT / "grader").rglob("*.py") if each.stem != "__main__"]


def test_no_two_modules_or_classes_share_a_name():
    modules = [each.parent.name if each.stem == "__init__" else each.stem for each in MODULES]
    nodes = (node for each in MODULES for node in ast.parse(each.read_bytes()).body)
    classes = [node.name for node in nodes if isinstance(node, ast.ClassDef)]
    assert [name for name, count in Counter(modules + classes).items() if count > 1] == []


def test_a_students_check_needs_no_optional_library_and_nothing_that_runs_kernels():
    script = "import sys; from grader import check; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    packages = {name.split(".")[1] for name in imported if name.startswith("grader.")}
    assert packages == {"student", "marking", "questions", "values", "model", "paths", "wording"}
    assert not imported & {"pandas", "scipy", "sklearn", "matplotlib", "polars", "sympy", "plotly", "nbclient"}
