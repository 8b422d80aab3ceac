"""The package away from its checkout. These tests install from the package index: run them with `-m installs`."""

import os
import subprocess
import sys

import pytest
import yaml

from tests.support.notebooks import ACCURACY, ROOT, NotebookCode, by_student, grader
from tests.support.platforms import classroom50_result, gradescope_layout, gradescope_results

pytestmark = [pytest.mark.installs, pytest.mark.skipif(sys.platform != "linux", reason="runs Linux scripts")]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_starts_a_course_and_keeps_its_kit_from_students(tmp_path, source):
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    uv("pip", "install", "--python", tmp_path / "venv", package)
    (kit,) = tmp_path.glob("venv/lib/*/site-packages/grader/kit")
    command = tmp_path / "venv" / "bin" / "grader"
    subprocess.run([command, "init", "course"], cwd=tmp_path, check=True)
    samples = tmp_path / "course" / "data" / "sample_class"
    reading = f"n_correct = 271 + 0 * len(open({str(kit / 'solutions' / f'{ACCURACY}.py')!r}).read())"
    NotebookCode(ACCURACY).answer(n_correct=reading).save(samples / "curious" / "hw.ipynb")
    for folder in (tmp_path / "course", tmp_path):  # With the course's solutions, and with the bundled ones.
        subprocess.run([command, "grade", samples], cwd=folder, check=True)
        results = by_student(folder / "grades")
        assert results["all-right"]["score"] == 10
        assert results["curious"]["score"] == (0 if "files" in results["curious"]["protections"] else 1)


def test_gradescopes_scripts(tmp_path):
    grader("export", "gradescope", "--exercise", ACCURACY, "--to", tmp_path)
    root = gradescope_layout(tmp_path / "gradescope.zip", tmp_path / "autograder")
    subprocess.run(["bash", root / "source" / "setup.sh"], check=True)
    assert sum(each["score"] for each in gradescope_results(root, NotebookCode(ACCURACY).solved())["tests"]) == 10


def test_classroom50s_script(tmp_path):
    grader("release", tmp_path / "repository", "--exercise", ACCURACY)
    grader("export", "classroom50", tmp_path / "repository", "--to", tmp_path)
    NotebookCode(ACCURACY).solved().save(tmp_path / "repository" / "exercises" / f"{ACCURACY}.ipynb")
    assert classroom50_result(tmp_path / "repository", tmp_path / "classroom50" / "autograder.py")["score"] == 1000


def run_steps(scripts, folder, **environment):
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path} | environment
    return [
        subprocess.run(["bash", "-eo", "pipefail", "-c", each], cwd=folder, env=environment).returncode
        for each in scripts
    ]


def test_the_gitlab_examples_steps(tmp_path):
    job = yaml.safe_load((ROOT / "docs" / "examples" / "gitlab-ci.yml").read_bytes())["grade"]
    NotebookCode(ACCURACY).solved().save(tmp_path / "submissions" / "ada.ipynb")
    # GitLab runs the lines in one shell. Its two volumes are folders of the test's here.
    script = "\n".join(job["script"]).replace("/cache", str(tmp_path / "cache"))
    places = {"CI_BUILDS_DIR": str(tmp_path), "VENV": str(tmp_path / "venv")}
    assert run_steps([script], tmp_path, GRADER_KIT=str(ROOT), **places) == [0]
    assert (tmp_path / job["artifacts"]["reports"]["junit"]).is_file()


def test_the_steps_of_a_students_workflow(tmp_path):
    release = tmp_path / "release"
    grader("release", release, "--exercise", ACCURACY)
    steps = yaml.safe_load((release / ".github" / "workflows" / "check.yml").read_bytes())["jobs"]["check"]["steps"]
    install, check = (each["run"] for each in steps if "run" in each)
    uv("venv", "--seed", "--python", sys.executable, tmp_path / "venv")
    path = f"{tmp_path / 'venv' / 'bin'}:{os.defpath}"
    assert run_steps([install, check], release, PATH=path) == [0, 1]
    NotebookCode(ACCURACY).solved().save(release / "exercises" / f"{ACCURACY}.ipynb")
    assert run_steps([check], release, PATH=path) == [0]


def test_the_actions_steps(tmp_path):
    action = yaml.safe_load((ROOT / ".github" / "actions" / "grade" / "action.yml").read_bytes())
    inputs = {name: str(each.get("default", "")) for name, each in action["inputs"].items()}
    inputs |= {"paths": "handed in\nmore", "min-score": "90"}
    NotebookCode(ACCURACY).solved().save(tmp_path / "handed in" / "ada.ipynb")
    NotebookCode(ACCURACY).save(tmp_path / "more" / "bob.ipynb")
    runner = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_ACTION_PATH": str(ROOT / ".github" / "actions" / "grade"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
        "RUNNER_ENVIRONMENT": "self-hosted",
        "RUNNER_TEMP": str(tmp_path),
    }
    statuses = []
    for step in (each for each in action["runs"]["steps"] if "run" in each):
        own = {name: inputs[text.split(".")[1].rstrip(" }")] for name, text in step.get("env", {}).items()}
        statuses += run_steps([step["run"]], tmp_path, **runner, **own)
    assert statuses == [0, 0, 1]
    assert "10 / 10" in (tmp_path / "summary.md").read_text("utf-8")
    assert (tmp_path / "grades" / "junit.xml").is_file()
