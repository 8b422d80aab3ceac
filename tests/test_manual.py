"""The manual's links lead somewhere, and its tutorial works as it is written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support.notebooks import ROOT, results_in

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def anchors_in(page):
    tokens = tokens_of(page)
    headings = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def local_links_in(page):
    spans = [span for token in tokens_of(page) for span in token.children or ()]
    links = [span.attrs.get("href") or span.attrs.get("src") for span in spans]
    return [link for link in links if link and "://" not in link]


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_in(target))


def test_every_link_leads_to_a_file_and_a_heading():
    links = [(page, link) for page in PAGES for link in local_links_in(page)]
    assert len(links) > 100
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def tutorial_blocks(language):
    tokens = tokens_of(ROOT / "docs" / "tutorial.md")
    return [token.content.strip() for token in tokens if token.type == "fence" and token.info == language]


def run_shell(commands, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "COLUMNS": "120"}
    return subprocess.check_output(["bash", "-ec", commands], cwd=folder, env=environment, encoding="utf-8")


@pytest.mark.slow
def test_the_tutorial_gives_the_marks_and_feedback_that_it_describes(tmp_path):
    _install, start, bring_in, grade, _review, _export = tutorial_blocks("sh")
    (tmp_path / "clone").mkdir()
    (tmp_path / "clone" / "docs").symlink_to(ROOT / "docs")
    run_shell(start, tmp_path / "clone")
    course = tmp_path / "my-course"
    assert tutorial_blocks("text")[0] in run_shell(f"{bring_in}\n{grade}", course)

    marks = {result["name"]: result["questions"] for result in results_in(course / "grades")}
    assert {name: [mark["verdict"] for mark in questions] for name, questions in marks.items()} == {
        "Doe, Alex": ["correct", "correct", "to_review"],
        "Roe, Sam": ["correct", "partial", "to_review"],
        "Poe, Kim": ["partial", "correct", "to_review"],
    }
    assert marks["Roe, Sam"][1]["where"]
