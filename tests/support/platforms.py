"""Mocks of where Gradescope and Classroom 50 run an autograder."""

import html
import json
import os
import re
import subprocess
import sys
import zipfile

from tests.support.notebooks import ROOT

CLASSROOM50 = {
    "RUNNER_ENVIRONMENT": "self-hosted",  # So that no test changes a setting of the machine.
    "CLASSROOM": "ml-101",
    "ASSIGNMENT": "hw",
    "USERNAME": "student",
    "SUBMISSION_TAG": "submit/2026-01-01T00-00-00Z-abc1234",
    "COMMIT_URL": "https://example.org/commit",
    "RELEASE_URL": "https://example.org/release",
}
RESULT_V1 = {
    **dict.fromkeys(("schema", "classroom", "assignment", "assignment_type", "owner", "submission"), str),
    **dict.fromkeys(("commit", "release", "review", "datetime"), str),
    "score": int,
    "max-score": int,
    "tests": list,
}


def lacking(what):
    """The start of a command that runs as on a weaker machine."""
    return [sys.executable, ROOT / "tests" / "support" / "weaker_machine.py", what]


def gradescope_layout(archive, root):
    with zipfile.ZipFile(archive) as opened:
        assert opened.getinfo("run_autograder").external_attr >> 16 & 0o111
        opened.extractall(root / "source")
    (root / "source" / "run_autograder").rename(root / "run_autograder").chmod(0o755)
    (root / "results").mkdir()
    return root


def gradescope_results(root, work):
    work.save(root / "submission" / "hw.ipynb")
    subprocess.run([root / "run_autograder"], check=True)
    return json.loads((root / "results" / "results.json").read_bytes())


def classroom50_result(checkout, *arguments):
    subprocess.run([sys.executable, *arguments], cwd=checkout, env=os.environ | CLASSROOM50, check=True)
    result = json.loads((checkout / "result.json").read_bytes())
    assert {name: type(value) for name, value in result.items()} == RESULT_V1
    for test in result["tests"]:
        assert [type(test[name]) for name in ("test-name", "passed", "score", "max-score")] == [str, bool, int, int]
    body = html.unescape(re.sub("</?code>", "`", (checkout / "release-body.md").read_text("utf-8")))
    assert all(" ".join(each["message"].split()) in body and each["test-name"] in body for each in result["tests"])
    return result
