"""Nothing that an author marks as secret, in our way, nbgrader's or Otter's, is released."""

import base64
import json
import random
import re

import pytest
from msgspec.structs import replace

from grader.course.build.builder import build
from grader.course.folder import Course
from grader.course.release.contents import release_files, write_release
from grader.student import cards
from tests.support import imported_notebooks as peers
from tests.support.notebooks import everything_in

CANARY = "CANARY" + "5150"  # In two parts, so that a search for it can't find this line.
MODES = ["", ", mode='exam'", ", mode='practice'"]
BLOCK = "### BEGIN SOLUTION\n{}\n### END SOLUTION"


def code(source, **metadata):
    return {"cell_type": "code", "source": source, "metadata": metadata, "outputs": [], "execution_count": None}


def text(source, kind="markdown", metadata=None, **pictures):
    attachments = {name: {"image/png": base64.b64encode(each.encode()).decode()} for name, each in pictures.items()}
    return {"cell_type": kind, "source": source, "metadata": metadata or {}, "attachments": attachments}


def picture(name="image.png"):
    return f"![a picture](attachment:{name})"


def written(name, *cells):
    return [*cells, code(f"ask('{name}', kind='written', rubric='{CANARY}')")]


NBGRADER = {"nbgrader": {"solution": True, "grade": False, "grade_id": "a", "schema_version": 3}}
OUTPUT = {"output_type": "stream", "name": "stdout", "text": CANARY}
# These must be left out, and the exercise released.
OURS = {
    "a solution block": [code(BLOCK.format(f"hidden = '{CANARY}'"))],
    "a block in prose": [text("Before\n" + BLOCK.format(CANARY)), text(BLOCK.format(CANARY), "raw")],
    "a block in a cell of nbgrader's": [code("shown = 1\n" + BLOCK.format(f"# {CANARY}"), **NBGRADER)],
    "a marking cell": [code(f"helper = '{CANARY}'", tags=["marking"]), text(CANARY, metadata={"tags": ["marking"]})],
    "a saved output": [code("shown = 2") | {"outputs": [OUTPUT], "metadata": {"note": CANARY}}],
    "a hidden case": [
        code("def echo(x):\n    " + BLOCK.format("return x").replace("\n", "\n    ")),
        code(f"ask('echo', cases=[('a',), ('{CANARY}',)])"),
    ],
    "a measure": [code(BLOCK.format(f"word = '{CANARY}'")), code("ask('word', measure=lambda given: given == word)")],
    "a model answer's picture of the same name": written(
        "why", text(picture(), **{"image.png": "prompt"}), text(BLOCK.format(picture()), **{"image.png": CANARY})
    ),
    "a model answer's picture in the prompt's cell": written(
        "how",
        text(picture("a.png.png") + "\n" + BLOCK.format(picture("a.png")), **{"a.png.png": "prompt", "a.png": CANARY}),
    ),
    "a marking cell's picture": [
        text(picture("b.png"), **{"b.png": "prompt"}),
        text(picture("b.png"), metadata={"tags": ["marking"]}, **{"b.png": CANARY}),
    ],
}
# These go into the stub with mode="practice", and must otherwise be left out.
ANSWERS = {
    "a value": [code(BLOCK.format(f"value = ['{CANARY}']")), code("ask('value')")],
    "another right value": [code(BLOCK.format("other = 'a'")), code(f"ask('other', also=['{CANARY}'])")],
    "a label": [code(BLOCK.format(f"keyed = dict({CANARY}=1, b=2)")), code("ask('keyed')")],
    "a mistake": [code(BLOCK.format("slip = 1")), code(f"ask('slip', mistakes=[Mistake('a', 2, '{CANARY}')])")],
    "a public case's result": [
        code("def tag(x):\n    " + BLOCK.format(f"return x + '{CANARY}'").replace("\n", "\n    ")),
        code("ask('tag', cases=[('a',), ('b',)])"),
    ],
}
# These must be refused. Text is a helper module.
OTHERS = {
    "a mark scheme": [text(f"Task\n=== BEGIN MARK SCHEME ===\n{CANARY}\n=== END MARK SCHEME ===")],
    "hidden tests": [code(f"### BEGIN HIDDEN TESTS\nassert '{CANARY}'\n### END HIDDEN TESTS")],
    "an autotest": [code(f"### HASHED AUTOTEST {CANARY}")],
    "a solution cell of nbgrader's": [code(f"answer = '{CANARY}'", **NBGRADER)],
    "a written answer of nbgrader's": [text(CANARY, metadata=NBGRADER)],
    **{
        f"Otter's {marker}": [code(f"answer = '{CANARY}' {marker}")]
        for marker in ("# SOLUTION", "#SOLUTION", "# SOLUTION NO PROMPT", "# SEED", "# IGNORE")
    },
    **{
        f"Otter's {line}": [code(f"{line}\nanswer = '{CANARY}'")]
        for line in ("# HIDDEN", "## Hidden Test ##", "## Ignore ##")
    },
    "Otter's block": [code(f"# BEGIN SOLUTION\nanswer = '{CANARY}'\n# END SOLUTION")],
    "Otter's tests": [text("# BEGIN TESTS", "raw"), code(f"'{CANARY}'"), text("# END TESTS", "raw")],
    "Otter's written answer": [text(f"**SOLUTION:** {CANARY}")],
    "mistakes in an untagged cell": [code(f"slips = [Mistake('a', '{CANARY}', '')]")],
    "a redraw by another name": [
        code(f"import grader.author as a\n@a.redraw\ndef f(rng):\n    return dict(n='{CANARY}')")
    ],
    "our markers in a helper": "def f():\n    " + BLOCK.format(f"return '{CANARY}'").replace("\n", "\r\n    "),
    "Otter's markers in a helper": f"answer = '{CANARY}' # SOLUTION\r\n",
}


def released(root, runner, secrets, rng, mode=None):
    """Every byte of the release, or None if `build` refuses."""
    groups = [each for each in secrets if not isinstance(each, str)]
    groups.append([code(BLOCK.format("total = n + 1")), code("ask('total')")])
    rng.shuffle(groups)
    mode = rng.choice(MODES) if mode is None else mode
    opening = "from grader.author import Mistake, ask, exercise\n"
    opening += f"exercise(data=['helper.py'], private=['own.txt']{mode})"
    cells = [code(opening), code("n = 1"), *(cell for group in groups for cell in group)]
    files = {
        "solutions/quiz.ipynb": json.dumps(
            {"cells": cells, "metadata": {"note": CANARY}, "nbformat": 4, "nbformat_minor": 4}
        ),
        "data/helper.py": "".join(each for each in secrets if isinstance(each, str)),
        "data/own.txt": CANARY,
        "data/undeclared.txt": CANARY,
    }
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    (built,) = build(course := Course.open(root), ["quiz"], runner, 1)
    if built.problems:
        assert all(
            re.match(r"solutions/quiz.ipynb.*(students would get|looks like a marker)", each) for each in built.problems
        ), built.problems
        return None
    write_release(root / "release", release_files(course, [built]))
    held = b"\n".join(everything_in(root / "release"))
    return held + b"".join(map(base64.b64decode, re.findall(rb'"image/png": "([\w+/=]{8,})"', held)))


@pytest.mark.parametrize("seed", range(4))
def test_what_is_secret_in_our_way_is_left_out(tmp_path, runner, seed):
    rng = random.Random(seed)
    chosen = rng.sample(list(OURS), len(OURS) if seed < 2 else 5)
    held = released(tmp_path, runner, [OURS[each] for each in chosen], rng)
    assert CANARY.encode() not in held
    assert held.count(base64.b64encode(b"prompt")) == sum("picture" in each for each in chosen)


@pytest.mark.parametrize("mode", MODES)
def test_answers_are_released_only_in_practice_mode(tmp_path, runner, mode):
    held = released(tmp_path, runner, list(ANSWERS.values()), random.Random(mode), mode)
    assert (CANARY.encode() in held) == ("practice" in mode)


def test_an_import_keeps_its_public_tests_and_an_ask_added_to_it_gives_no_value(tmp_path, runner):
    cells = [
        peers.answer("word", f"word = '{CANARY}'"),
        peers.graded("is_text", "assert isinstance(word, str)"),
        peers.cell("from grader.author import ask\nask('word')"),
    ]
    peers.save(tmp_path / "solutions" / "quiz.ipynb", cells, {"quiz.toml": b'dialect = "nbgrader"'})
    (built,) = build(Course.open(tmp_path), ["quiz"], runner, 1)
    assert "isinstance(word, str)" in repr(built.key) and CANARY not in repr(built.key)
    assert "runs the public tests. Elsewhere it looks only at the form" in cards.ready(built.key, ()).text
    assert cards.ready(replace(built.key, questions=built.key.questions[:1]), ()).text == "Ready: quiz"


@pytest.mark.parametrize("secret", OTHERS)
def test_what_is_secret_in_any_other_way_is_refused(tmp_path, runner, secret):
    rng = random.Random(secret)
    held = released(tmp_path, runner, [OTHERS[secret], *rng.sample(list(OURS.values())[:5], 2)], rng)
    assert held is None, f"released, {'with' if CANARY.encode() in held else 'without'} the secret"


def test_ordinary_words_are_no_markers(tmp_path, runner):
    lesson = [
        code("# Solution of the system\n# hidden layer sizes\n# ignore warnings\nseed = 1  # seed"),
        text("## Solution"),
    ]
    assert released(tmp_path, runner, [lesson, "# The solution is saturated.\n"], random.Random(0))


def test_a_file_that_another_exercise_keeps_private_is_refused(tmp_path, runner):
    (tmp_path / "solutions").mkdir()
    (tmp_path / "solutions" / "exam.py").write_text("# %%\nexercise(private=['helper.py'])\nask('a')")
    assert released(tmp_path, runner, [], random.Random(0)) is None
